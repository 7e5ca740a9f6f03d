/* Shows the library a lesser GPU than the one that is there. mk/test.mk has the linker send its
 * questions about the device to views.c.
 *
 * With CRYOKERN_GPU_VIEW set to a view's name, the whole suite runs on that one. */
#ifndef CRK_TESTS_COMPUTE_VIEWS_H
#define CRK_TESTS_COMPUTE_VIEWS_H

#include <stdbool.h>
#include <stddef.h>

/* None has clusters, or kernels of its own for any box. */
typedef struct gpu_view {
    const char *name;
    int shared_bytes; /* of one block */
    int multiprocessors;
    int l2_bytes;
} gpu_view;

/* "64k" is a few multiprocessors of a Turing card, and "99k" a GeForce RTX 3070. */
extern const gpu_view view_64k, view_99k;

/* NULL for the GPU as it is. */
const gpu_view *current_view(void);
void set_view(const gpu_view *view);

/* While this is set, no kernel with dynamic shared memory fits. */
extern bool has_no_room;

/* The largest request for device memory since this was last set to 0. */
extern _Atomic size_t largest_allocation;

#endif
