/* The soft mask: the background value b = sum(w v) / sum(w), then the blend (1 - w) v + w fill. */
#include "kernels/cuda/two_pass/mask.cuh"

#include "kernels/shared/random.h"

/* With three columns it also finds the deviation, for a noise fill. */
template <int column_count>
struct crk_background {
    static constexpr int columns = column_count;
    static constexpr bool measures_twice = false;

    template <class Fragment>
    static __device__ void take(const crk_two_pass_arguments &a, const Fragment &fragment,
                                crk_finite_watch &watch, double *sums) {
        const auto mask = crk_look_up(a.measured, fragment);
        const uint32_t read = mask.zones.weighted | (mask.zones.kept & a.measure_reads_inside);
        float values[CRK_FRAGMENT_PIXELS] = {};
        const uint32_t loaded = crk_read_first(a, fragment, read, mask.zones.kept, values);
        const float shift = crk_shift_of(a, fragment);
        crk_count_loads<crk_measure_counter>(a, fragment, mask.zones, loaded);
        if constexpr (columns == 2) {
            crk_take_mean(mask, values, shift, sums);
        }
        if (a.measure_reads_inside != 0) {
            crk_watch_all(watch, values);
        }
        if constexpr (columns == 3) {
            crk_take_spread(mask, values, shift, sums); /* last, as it uses up the values */
        }
    }

    static __device__ crk_image_terms finish_sums(const crk_two_pass_arguments &a, unsigned image,
                                                  float shift, const double *sums) {
        crk_record *record = crk_record_of(&a.job, image);
        crk_image_terms terms = {};
        record->weight[CRK_PASS_MEASURE] = sums[0];
        terms.no_background = sums[0] == 0;
        if (terms.no_background) {
            atomicOr(&record->flags, CRK_FLAG_NO_BACKGROUND);
        } else {
            const double offset = sums[1] / sums[0];
            record->fill_mean = shift + offset + crk_level_before(&a.job, image);
            terms.fill = (float)(shift + offset);
            if constexpr (columns == 3) {
                const double deviation = sqrt(fmax(sums[2] / sums[0] - offset * offset, 0.0));
                record->fill_deviation = deviation;
                terms.fill_deviation = (float)deviation;
            }
        }
        if (!isfinite(terms.fill)) {
            atomicOr(&record->flags, CRK_FLAG_NONFINITE);
        }
        if (!a.writes && crk_has_operand(&a.job, CRK_OPERAND_BACKGROUND_VALUES)) {
            *crk_floats_of(&a.job, CRK_OPERAND_BACKGROUND_VALUES, image) = (float)record->fill_mean;
        }
        return terms;
    }
};

template <>
inline constexpr bool crk_needs_registers<crk_background<3>> = true;

/* The second pass over one fragment. The inside is neither read nor written in place, and the
 * outside is not read, so each pixel crosses the memory bus at most once each way. */
template <int width>
struct crk_blending {
    crk_fragment_mask<width> mask;
    crk_fragment_zones zones; /* to count by, even if there is no background to blend to */
    uint32_t read, written;

    template <class Fragment>
    __device__ crk_blending(const crk_two_pass_arguments &a, const Fragment &fragment,
                            const crk_image_terms &terms)
        : mask(crk_look_up(a.applied, fragment)), zones(mask.zones) {
        const uint32_t all = mask.zones.all();
        if (terms.no_background) {
            mask.zones = {0, all};
        }
        const uint32_t changed = crk_in_whole_sectors<width>(mask.zones.weighted);
        written = (crk_in_whole_groups<width>(changed) | a.writes_inside) & all;
        read = (mask.zones.kept & (written | a.apply_reads_inside)) |
               (mask.zones.weighted & a.apply_reads_outside);
    }

    /* Nothing is written that needed a load and had none. */
    __device__ void note_loads(uint32_t loaded) {
        written = crk_unhoisted(written & (loaded | ~mask.zones.kept));
    }

    /* Blends the next `length` pixels, of which `values` holds those in `read`. */
    template <int length, class Fill>
    __device__ uint32_t blend(const crk_two_pass_arguments &a, float (&values)[length],
                              crk_finite_watch &watch, Fill fill) const {
        if ((a.apply_reads_inside | a.apply_reads_outside) != 0) {
            crk_watch_only(watch, values,
                           (mask.zones.kept & a.apply_reads_inside) |
                               (mask.zones.weighted & a.apply_reads_outside));
        }
        return crk_blend(mask, values, watch, fill);
    }

    /* A store takes its whole group, so each pixel of that must have been meant. In place, the rest
     * of the inside needs nothing. */
    __device__ uint32_t finished(const crk_two_pass_arguments &a, uint32_t made,
                                 uint32_t stored) const {
        const uint32_t changed = crk_in_whole_groups<width>(stored);
        return (made & stored) | (mask.zones.inside() & ~changed & ~a.writes_inside);
    }

    __device__ void skip(int bits) {
        mask.skip(bits);
        read >>= bits;
        written >>= bits;
    }
};

struct crk_blend_to_value {
    template <class Fragment>
    static __device__ crk_fragment_zones rewrite(const crk_two_pass_arguments &a,
                                                 const Fragment &fragment,
                                                 const crk_image_terms &terms,
                                                 crk_finite_watch &watch) {
        crk_blending<Fragment::width> blending(a, fragment, terms);
        float values[CRK_FRAGMENT_PIXELS] = {};
        blending.note_loads(crk_read_last(a, fragment, blending.read, values));
        const float fill = terms.fill;
        watch.see(blending.mask.zones.weighted != 0 ? fill : 0);
        const uint32_t made = blending.blend(a, values, watch, [=](int) { return fill; });
        const uint32_t stored = crk_write_output(a, fragment, blending.written, values);
        return blending.zones.only(blending.finished(a, made, stored));
    }
};

/* The fill is an image or white noise. That is much code for a pixel, so it goes four at a
 * time. */
struct crk_blend_to_pixels {
    /* Returns the pixels that have their fill. */
    template <int width>
    static __device__ uint32_t fetch(const crk_two_pass_arguments &a, int64_t image, int64_t key,
                                     int64_t first, uint32_t wanted, const crk_image_terms &terms,
                                     float (&fills)[4]) {
        if (a.fill != CRK_FILL_NOISE) {
            const uint32_t fetched = crk_read_fragment<width, CRK_LAST_USE>(
                crk_floats_of(&a.job, CRK_OPERAND_FILL_IMAGES, image) + first, wanted,
                a.fill_is_aligned, fills);
#pragma unroll
            for (int i = 0; i < 4 && a.fill == CRK_FILL_COLORED; i++) {
                fills[i] = fmaf(terms.fill_deviation, fills[i], terms.fill);
            }
            return fetched;
        }
        if (width == 4 && (wanted & 0xF) != 0) {
            const philox4x32_ctr_t words =
                crk_random_words(a.job.seed, CRK_STREAM_FILL, key, first / 4);
            const crk_normal_pair low = crk_box_muller(words.v[0], words.v[1]);
            const crk_normal_pair high = crk_box_muller(words.v[2], words.v[3]);
            fills[0] = low.even, fills[1] = low.odd, fills[2] = high.even, fills[3] = high.odd;
        }
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (width == 1 && crk_has(wanted, i)) {
                fills[i] = crk_normal(a.job.seed, CRK_STREAM_FILL, key, first + i * CRK_LANES);
            }
            fills[i] = fmaf(terms.fill_deviation, fills[i], terms.fill);
        }
        return wanted;
    }

    template <int width>
    static __device__ crk_fragment_zones rewrite(const crk_two_pass_arguments &a,
                                                 const crk_fragment<width> &fragment,
                                                 const crk_image_terms &terms,
                                                 crk_finite_watch &watch) {
        crk_blending<width> blending(a, fragment, terms);
        if constexpr (width == 4) {
            /* Otherwise each turn of the loop would wait for memory. */
            crk_prefetch_fragment<CRK_USED_AGAIN>(
                crk_input_of(&a.job, fragment.image) + fragment.first(), blending.read);
            if (a.fill != CRK_FILL_NOISE) {
                crk_prefetch_fragment<CRK_USED_AGAIN>(
                    crk_floats_of(&a.job, CRK_OPERAND_FILL_IMAGES, fragment.image) +
                        fragment.first(),
                    blending.mask.zones.weighted);
            }
        }
        const int64_t key = crk_key_of(&a.job, fragment.image);
        uint32_t finished = 0;
#pragma unroll 1
        for (int start = 0; start < CRK_FRAGMENT_PIXELS; start += 4, blending.skip(4)) {
            const uint32_t wanted = blending.mask.zones.weighted;
            const int64_t first = fragment.first() + start * CRK_LANES;
            float fills[4] = {};
            const uint32_t has_fill =
                fetch<width>(a, fragment.image, key, first, wanted, terms, fills);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                watch.see(crk_has(wanted, i) ? fills[i] : 0);
            }
            float values[4] = {};
            blending.note_loads(
                crk_read_fragment<width, CRK_LAST_USE>(crk_input_of(&a.job, fragment.image) + first,
                                                       blending.read, a.aligned, values) |
                ~0xFU);
            const uint32_t made = blending.blend(a, values, watch, [&](int i) {
                return fills[i];
            }) & (has_fill | ~wanted);
            const uint32_t stored = crk_write_fragment<width>(
                crk_output_of(&a.job, fragment.image) + first, blending.written, a.aligned, values);
            finished |= (blending.finished(a, made, stored) & 0xF) << start;
        }
        return blending.zones.only(finished);
    }
};

crk_status crk_tuned_mask(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    using mean = crk_background<2>;
    using spread = crk_background<3>;
    const crk_two_pass_kernels to_value = {
        mean::columns,
        16,
        32,
        CRK_BY_WIDTH("background", crk_measure_kernel, mean),
        CRK_BY_WIDTH("blend", crk_apply_kernel, crk_blend_to_value),
        CRK_BY_WIDTH("soft_mask", crk_both_passes_kernel, mean, crk_blend_to_value),
        {crk_cluster_kernel<mean, crk_blend_to_value>, "soft_mask<cluster>", 0, 128}};
    const crk_two_pass_kernels to_pixels = {
        spread::columns,
        8,
        8,
        CRK_BY_WIDTH("background_spread", crk_measure_kernel, spread),
        CRK_BY_WIDTH("blend_to_pixels", crk_apply_kernel, crk_blend_to_pixels),
        {{nullptr, crk_both_passes_kernel<spread, crk_blend_to_pixels, 4>},
         {nullptr, "soft_mask_to_pixels<4>"}},
        {}};
    const bool varies = crk_fill_has_image(stage->fill) || stage->fill == CRK_FILL_NOISE;
    return crk_make_two_pass(context, stage, varies ? to_pixels : to_value, op);
}
