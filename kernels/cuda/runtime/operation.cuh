/* What the CUDA back end asks of each operation. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_OPERATION_CUH
#define CRK_KERNELS_CUDA_RUNTIME_OPERATION_CUH

#include "common/fault.h"
#include "kernels/cuda/runtime/launcher.cuh"

/* One array for each image, a fixed distance apart. */
template <class T>
struct crk_strided {
    T *first;
    int64_t stride;

    __host__ __device__ T *of(int64_t image) const {
        return first + image * stride;
    }
    __host__ __device__ T *of_or_null(int64_t image) const {
        return first == nullptr ? nullptr : of(image);
    }
    crk_strided from(int64_t image) const {
        return {of_or_null(image), stride};
    }
};

/* One stage over some images, all in device memory. */
struct crk_work {
    int64_t count, first_image;
    crk_strided<const float> input, fill_values, fill_images;
    crk_strided<float> output, background_values;
    crk_strided<const crk_region> regions; /* if the stage has per-image geometry */
    crk_strided<crk_record> records;
    crk_strided<uint32_t> visits; /* if auditing */
    crk_fault fault;

    /* Up to `most` images from `start` on. */
    crk_work part(int64_t start, int64_t most) const {
        return {crk_min(most, count - start),
                first_image + start,
                input.from(start),
                fill_values.from(start),
                fill_images.from(start),
                output.from(start),
                background_values.from(start),
                regions.from(start),
                records.from(start),
                visits.from(start),
                fault};
    }
};

/* A stage that is ready to run. Its state is memory of the context. */
struct crk_operation {
    void *state;
    const char *method;
    /* Only queues work. The output is the input or apart from it. */
    crk_status (*launch)(const void *state, const crk_work &work, cudaStream_t stream);
    void (*destroy)(void *state); /* optional */
};

typedef crk_status crk_operation_maker(crk_context *context, crk_stage *stage,
                                       crk_operation *operation);

crk_operation_maker crk_cuda_mask, crk_cuda_dust, crk_cuda_normalize, crk_cuda_normalize_mask,
    crk_cuda_fourier, crk_cuda_window, crk_cuda_invert, crk_cuda_distance;

/* The two ways of crk_cuda_fourier(). The first leaves `operation` alone if it lacks the size. */
crk_operation_maker crk_cuda_own_fourier, crk_cuda_cufft_fourier;

/* Gives `operation` a zeroed state, whose launch() method it will call. */
template <class State>
crk_status crk_begin_operation(crk_context *context, crk_operation *operation, const char *method,
                               State **state) {
    CRK_TRY(crk_own(context, CRK_ON_HOST, state, 1, "a plan"));
    operation->state = *state;
    operation->method = method;
    operation->launch = [](const void *self, const crk_work &work, cudaStream_t stream) {
        return ((const State *)self)->launch(work, stream);
    };
    return CRK_OK;
}

/* How many images of `image_bytes` fit in `budget`; at least one. */
static inline int64_t crk_images_within(int64_t budget, int64_t image_bytes) {
    return image_bytes > 0 && image_bytes < budget ? budget / image_bytes : 1;
}

#endif
