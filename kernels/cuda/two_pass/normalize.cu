/* Normalisation: v becomes (v - plane) / residual, with both taken from the background. */
#include "kernels/cuda/two_pass/normalize.cuh"

struct crk_normalize {
    template <class Fragment>
    static __device__ crk_fragment_zones rewrite(const crk_two_pass_arguments &a,
                                                 const Fragment &fragment,
                                                 const crk_image_terms &terms,
                                                 crk_finite_watch &watch) {
        const auto particle = crk_look_up(a.applied, fragment);
        const uint32_t all = crk_unhoisted(particle.zones.all());
        float values[CRK_FRAGMENT_PIXELS] = {};
        const uint32_t loaded = crk_read_last(a, fragment, all, values);
        const uint32_t made =
            crk_normalize_fragment<Fragment::width>(a.rows, fragment.first(), terms, values);
        crk_watch_all(watch, values);
        const uint32_t stored = crk_write_output(a, fragment, all, values);
        const uint32_t finished = loaded & made & stored;
        return {particle.zones.weighted & finished, ~particle.zones.weighted & finished};
    }
};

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
