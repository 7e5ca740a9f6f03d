/* Where an image's pixels come from: the stage's input, or a box in the micrograph. */
#ifndef CRK_KERNELS_CUDA_FFT_BOX_CUH
#define CRK_KERNELS_CUDA_FFT_BOX_CUH

#include "kernels/cuda/fft/task.cuh"
#include "kernels/cuda/runtime/level.cuh"
#include "kernels/shared/window.h"

/* For a stage that extracts. Indices in its micrograph have 31 bits. */
struct crk_box {
    crk_window_axis x, y;
    int side;

    __device__ __forceinline__ crk_box(const crk_fft_arguments &a, int image, int box_side)
        : side(box_side) {
        const auto *own = (const crk_settings *)crk_operand_of(&a.job, CRK_OPERAND_SETTINGS, image);
        const int2 origin = {__ldg(own->origin), __ldg(own->origin + 1)};
        x = crk_box_axis(origin.x, side, a.window.micrograph.nx);
        y = crk_box_axis(origin.y, side, a.window.micrograph.ny);
    }

    __device__ __forceinline__ bool is_whole() const {
        return min(x.corner, y.corner) >= 0 && x.corner + side <= x.end && y.corner + side <= y.end;
    }

    __device__ __forceinline__ bool holds(int column, int row) const {
        return crk_is_within(x, column) && crk_is_within(y, row);
    }

    /* The micrograph's pixel that is the box's, or nearest to it. */
    __device__ __forceinline__ int nearest(int column, int row) const {
        return crk_nearest_index(y, row) * x.end + crk_nearest_index(x, column);
    }
};

/* It is taken from the image's own pixels alone. */
template <class Factors>
static __device__ __forceinline__ float crk_level_of_image(const crk_fft_arguments &a, int image,
                                                           int side) {
    const float *pixels = crk_input_of(&a.job, image);
    int count = side;
    if (crk_does<Factors>(a, CRK_EXTRACTS)) {
        const crk_box box(a, image, side);
        pixels += box.nearest(0, 0);
        count = box.nearest(side - 1, 0) - box.nearest(0, 0) + 1;
    }
    return crk_level_of(pixels, count);
}

#endif
