/* Conversions from and to float16. */
#include <cuda_fp16.h>

#include "kernels/cuda/plain/plain.cuh"

/* A NaN is for the steps to flag, if they read it. */
static __device__ float converted(__half value, crk_coverage_counter &) {
    return __half2float(value);
}

static __device__ __half converted(float value, crk_coverage_counter &coverage) {
    const __half rounded = __float2half_rn(value);
    coverage.checked(__half2float(rounded));
    return rounded;
}

/* A thread asks for several of its pixels before it stores the first. With one at a time, too few
 * bytes are on their way to hide the memory's latency. */
template <class From, class To>
static __device__ void convert(const crk_plain_arguments &a, const From *in, To *out) {
    enum { AT_ONCE = 8 };
    const int64_t pixels = crk_pixels(a.stage.input);
    const int64_t stride = crk_grid_size();

    crk_coverage_counter coverage(a, CRK_PASS_WRITE);
    for (int64_t first = crk_first_index(); first < pixels; first += AT_ONCE * stride) {
        From values[AT_ONCE];
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) {
            values[k] = in[crk_min(first + k * stride, pixels - 1)];
        }
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) {
            const int64_t i = first + k * stride;
            if (i < pixels) {
                coverage.store<To>(out, i, converted(values[k], coverage), CRK_INSIDE);
            }
        }
    }
    coverage.report();
}

__global__ void crk_plain_from_float16(const crk_plain_arguments a) {
    const void *in = crk_operand_of(&a.job, CRK_OPERAND_FLOAT16_INPUT, blockIdx.y);
    convert(a, (const __half *)in, a.output());
}

__global__ void crk_plain_to_float16(const crk_plain_arguments a) {
    void *out = crk_operand_of(&a.job, CRK_OPERAND_FLOAT16_OUTPUT, blockIdx.y);
    convert(a, a.input(), (__half *)out);
}

crk_status crk_plain_float16(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    return crk_make_plain(
        context, stage, op,
        {{crk_plain_from_float16, "plain_from_float16", CRK_OVER_PIXELS, !stage->to_float16},
         {crk_plain_to_float16, "plain_to_float16", CRK_OVER_PIXELS, stage->to_float16}});
}
