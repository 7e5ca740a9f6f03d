/* A normalisation and a mask in the same two passes. Normalising is linear, so the mask's
 * background value after it follows from the weighted mean before it. */
#include "kernels/cuda/two_pass/normalize.cuh"

struct crk_statistics_and_background {
    static constexpr int columns = CRK_MOMENT_COLUMNS + 2;
    static constexpr bool measures_twice = true;

    template <class Fragment>
    static __device__ void take(const crk_two_pass_arguments &a, const Fragment &fragment,
                                crk_finite_watch &, double *sums) {
        const auto particle = crk_look_up(a.measured, fragment);
        const auto mask = crk_look_up(a.mask_measured, fragment);
        float values[CRK_FRAGMENT_PIXELS] = {};
        const uint32_t loaded = crk_read_first(
            a, fragment, particle.zones.weighted | mask.zones.weighted, mask.zones.kept, values);
        /* The shift is on its way while we count, as there is no register to hold it in yet. */
        crk_prefetch<CRK_TABLE>(Fragment::width == 4, 1, crk_input_of(&a.job, fragment.image));
        crk_count_loads<crk_measure_counter>(a, fragment, particle.zones, loaded);
        crk_count_loads<crk_mask_measure_counter>(a, fragment, mask.zones, loaded);
        const float shift = crk_shift_of(a, fragment);
        crk_take_mean<true>(mask, values, shift, sums + CRK_MOMENT_COLUMNS);
        crk_take_moments<Fragment::width>(a.rows, fragment.first(), particle.zones.weighted, values,
                                          shift, sums);
    }

    static __device__ crk_image_terms finish_sums(const crk_two_pass_arguments &a, unsigned image,
                                                  float shift, const double *sums) {
        crk_record fitted = {};
        const double level = crk_level_before(&a.job, image);
        const uint32_t flags = crk_fit_moments(a, image, shift + level, sums, &fitted);
        const crk_normalizer normalizer =
            crk_normalizer_of(&fitted, flags, a.ramp, a.negate, level);
        const double *weighted = sums + CRK_MOMENT_COLUMNS;
        const double background = crk_normalized(normalizer, shift + weighted[1] / weighted[0],
                                                 a.fused_centroid_x, a.fused_centroid_y);
        crk_record *record = crk_record_of(&a.job, image);
        record->weight[CRK_PASS_MEASURE_MASK] = weighted[0];
        if (!isfinite((float)background)) {
            atomicOr(&record->flags, CRK_FLAG_NONFINITE);
        }
        crk_image_terms terms = crk_image_terms_of(normalizer);
        terms.fill = a.fill_value;
        if (a.fill == CRK_FILL_BACKGROUND) {
            record->fill_mean = background;
            terms.fill = (float)background;
        }
        return terms;
    }
};

struct crk_normalize_and_blend {
    template <class Fragment>
    static __device__ crk_fragment_zones rewrite(const crk_two_pass_arguments &a,
                                                 const Fragment &fragment,
                                                 const crk_image_terms &terms,
                                                 crk_finite_watch &watch) {
        const auto mask = crk_look_up(a.applied, fragment);
        const uint32_t read = mask.zones.kept | (mask.zones.weighted & a.apply_reads_outside);
        float values[CRK_FRAGMENT_PIXELS] = {};
        const uint32_t loaded = crk_read_last(a, fragment, read, values);
        uint32_t made = crk_unhoisted((loaded | ~mask.zones.kept) & mask.zones.all());
        made &= crk_normalize_fragment<Fragment::width>(a.rows, fragment.first(), terms, values);
        crk_watch_all(watch, values);
        const float fill = terms.fill;
        watch.see(mask.zones.weighted != 0 ? fill : 0);
        made &= crk_blend(mask, values, watch, [=](int) { return fill; });
        const uint32_t stored = crk_write_output(a, fragment, mask.zones.all(), values);
        return mask.zones.only(made & stored);
    }
};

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
