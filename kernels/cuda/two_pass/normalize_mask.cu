/* The kernels of normalize_mask.cuh. */
#include "kernels/cuda/two_pass/normalize_mask.cuh"

template <>
inline constexpr bool crk_needs_registers<crk_normalize_and_blend> = true;

crk_status crk_tuned_normalize_mask(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    using measure = crk_statistics_and_background;
    const crk_two_pass_kernels kernels = {
        measure::columns,
        16,
        16,
        CRK_BY_WIDTH("statistics_and_background", crk_measure_kernel, measure),
        CRK_BY_WIDTH("normalize_and_blend", crk_apply_kernel, crk_normalize_and_blend),
        CRK_BY_WIDTH("normalize_mask", crk_both_passes_kernel, measure, crk_normalize_and_blend),
        {}};
    return crk_make_two_pass(context, stage, kernels, op);
}
