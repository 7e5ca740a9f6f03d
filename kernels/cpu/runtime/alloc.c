#include <sys/mman.h>

#include "kernels/cpu/cpu.h"

enum { HUGE_PAGE = 2 << 20 };

void *crk_cpu_alloc(int64_t bytes) {
    const int64_t alignment = bytes >= 4 * HUGE_PAGE ? HUGE_PAGE : CRK_CPU_CACHE_LINE;
    const size_t size = (size_t)crk_round_up(bytes, alignment);
    void *memory = aligned_alloc((size_t)alignment, size);
#ifdef MADV_HUGEPAGE
    /* Faulting in a map's spectrum by small pages takes as long as transforming it. */
    if (memory != NULL && alignment == HUGE_PAGE) {
        (void)madvise(memory, size, MADV_HUGEPAGE);
    }
#endif
    return memory;
}
