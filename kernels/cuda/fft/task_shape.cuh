/* Chooses a launch's kernel, its block and the lines in each task.  */
#ifndef CRK_KERNELS_CUDA_FFT_TASK_SHAPE_CUH
#define CRK_KERNELS_CUDA_FFT_TASK_SHAPE_CUH

#include "kernels/cuda/fft/fft.cuh"

/* A number of lines for each step. */
struct crk_plane_lines {
    int of[CRK_ROLES];
};

struct crk_task_shape {
    crk_fft_form form;
    int block;
    crk_plane_lines lines; /* in a task */
    size_t shared_bytes;
};

static inline int crk_bundled(int64_t columns) {
    return (int)crk_round_up(columns, CRK_BUNDLE);
}

/* A pair of rows has each column at kx and at -kx. */
static inline int crk_slot_length(crk_plane_lines lines) {
    return 2 * lines.of[CRK_COLUMNS] * max(lines.of[CRK_ROWS], lines.of[CRK_INVERSE_ROWS]);
}

/* A step should be finished by the time that the next is handed out, so it runs ahead by at least
 * so many planes: one and a half times the tasks that the GPU holds at once. */
static inline int crk_least_lag(int resident, int tasks_per_plane) {
    return 3 * resident / 2 / tasks_per_plane + 1;
}

/* Whether the side has two factors, and the GPU the shared memory for a bundle of such lines. */
bool crk_has_room_for(const crk_context *context, int64_t side);

/* For images of `shape`, whose planes have so many `lines`. */
crk_task_shape crk_shape_tasks(const crk_context *context, crk_shape shape, crk_fft_work work,
                               crk_plane_lines lines);

#endif
