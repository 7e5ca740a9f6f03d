/* Chooses a launch's kernel, its block and the lines in each task. None of them changes any bit of
 * the result. */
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

/* For images of `shape`, whose planes have so many `lines`. */
crk_task_shape crk_shape_tasks(const crk_context *context, crk_shape shape, crk_fft_work work,
                               crk_plane_lines lines);

#endif
