/* Normalisation: v becomes (v - plane) / residual, with both taken from the background. */
#include "kernels/cuda/two_pass/normalize.cuh"

struct crk_normalize {
    template <class Fragment>
    static __device__ void rewrite(const crk_two_pass_arguments &a, const Fragment &fragment,
                                   const crk_image_terms &terms, crk_finite_watch &watch) {
        const auto particle = crk_look_up<crk_apply_tally>(a, a.particle, fragment);
        const uint32_t all = particle.zones.all();
        float values[CRK_FRAGMENT_PIXELS] = {};
        crk_read_last(a, fragment, all, values);
        crk_normalize_fragment<Fragment::width>(a.rows, fragment.first(), terms, values);
        crk_watch_all(watch, values);
        crk_write_output(a, fragment, all, values);
    }
};

crk_by_width crk_statistics_kernel() {
    return CRK_BY_WIDTH("statistics", crk_measure_kernel, crk_statistics);
}

crk_status crk_cuda_normalize(crk_context *context, crk_stage *stage, crk_operation *operation) {
    const crk_two_pass_kernels kernels = {
        crk_statistics::columns,
        32,
        32,
        crk_statistics_kernel(),
        CRK_BY_WIDTH("normalize_apply", crk_apply_kernel, crk_normalize),
        CRK_BY_WIDTH("normalize", crk_both_passes_kernel, crk_statistics, crk_normalize),
        {crk_cluster_kernel<crk_statistics, crk_normalize>, "normalize<cluster>", CRK_SLOTS,
         CRK_SLOTS}};
    return crk_make_two_pass(context, stage, kernels, operation);
}
