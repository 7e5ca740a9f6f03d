/* Normalisation: v becomes (v - plane) / residual, with both taken from the background. */
#include "kernels/cuda/two_pass/normalize.cuh"

crk_by_width crk_statistics_kernel() {
    return CRK_BY_WIDTH("statistics", crk_measure_kernel, crk_statistics);
}

crk_status crk_tuned_normalize(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    if (stage->fused) {
        return crk_tuned_normalize_mask(context, stage, op);
    }
    const crk_two_pass_kernels kernels = {
        crk_statistics::columns,
        32,
        32,
        crk_statistics_kernel(),
        CRK_BY_WIDTH("normalize_apply", crk_apply_kernel, crk_normalize),
        CRK_BY_WIDTH("normalize", crk_both_passes_kernel, crk_statistics, crk_normalize),
        {crk_cluster_kernel<crk_statistics, crk_normalize>, "normalize<cluster>", CRK_SLOTS,
         CRK_SLOTS}};
    return crk_make_two_pass(context, stage, kernels, op);
}
