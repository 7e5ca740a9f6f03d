/* The soft mask: the background value b = sum(w v) / sum(w), then the blend (1 - w) v + w fill. */
#include "kernels/cuda/mask.cuh"

#include "kernels/shared/random.h"

/* With three columns it also finds the deviation, for a noise fill. */
template <int column_count>
struct crk_background {
    static constexpr int columns = column_count;
    static constexpr bool measures_twice = false;

    template <int width>
    static __device__ void add(const crk_two_pass_arguments &a, const crk_strand &strand,
                               float shift, crk_measure_tallies &tallies, crk_finite_watch &watch,
                               double *sums) {
        crk_strand_mask<width> mask(a.measured, strand, a.work, CRK_PASS_MEASURE, a.tiling.pixels,
                                    tallies.first);
        const uint32_t read = mask.zones.weighted | (mask.zones.kept & a.measure_reads_inside);
        float values[CRK_STRAND_PIXELS] = {};
        crk_read_strand<width, false>(a.work.input.of(strand.image) + strand.first, read, a.aligned,
                                      values);
        crk_add_weighted<columns>(mask, values, shift, sums);
        if (a.measure_reads_inside != 0) {
            crk_watch_all(watch, values);
        }
    }

    static __device__ crk_settings settle(const crk_two_pass_arguments &a, int64_t image,
                                          float shift, const double *sums) {
        crk_record *record = a.work.records.of(image);
        crk_settings settings = {};
        settings.no_background = sums[0] == 0;
        if (settings.no_background) {
            atomicOr(&record->flags, CRK_FLAG_NO_BACKGROUND);
        } else {
            const double offset = sums[1] / sums[0];
            record->fill_mean = shift + offset;
            settings.fill = (float)(shift + offset);
            if constexpr (columns == 3) {
                const double deviation = sqrt(fmax(sums[2] / sums[0] - offset * offset, 0.0));
                record->fill_deviation = deviation;
                settings.fill_deviation = (float)deviation;
            }
        }
        if (!isfinite(settings.fill)) {
            atomicOr(&record->flags, CRK_FLAG_NONFINITE);
        }
        if (!a.writes && a.work.background_values.first != nullptr) {
            *a.work.background_values.of(image) = settings.fill;
        }
        return settings;
    }
};

/* Blends `length` pixels of a strand from `first` on. The inside is neither read nor written in
 * place, and the outside is not read, so each pixel crosses the memory bus at most once each way.
 */
template <int length, int width, class FillOfGroup>
static __device__ void blend(const crk_two_pass_arguments &a, int64_t image, int64_t first,
                             crk_strand_mask<width> &mask, crk_finite_watch &watch,
                             FillOfGroup fill_of_group) {
    const crk_strand_zones zones = mask.zones;
    const uint32_t read =
        mask.mixed | (zones.kept & a.apply_reads_inside) | (zones.weighted & a.apply_reads_outside);
    float values[length] = {};
    crk_read_strand<width, true>(a.work.input.of(image) + first, read, a.aligned, values);
    if (a.apply_reads_outside != 0) {
        crk_watch_all(watch, values);
    }
#pragma unroll
    for (int bit = 0; bit < length; bit += width) {
        crk_blend_group(mask, bit, values, fill_of_group(bit));
    }
    crk_watch_all(watch, values);
    crk_write_strand<width>(a.work.output.of(image) + first,
                            zones.weighted | (zones.kept & a.writes_inside), a.aligned, values);
}

template <int width>
static __device__ crk_strand_mask<width>
applied_mask(const crk_two_pass_arguments &a, const crk_strand &strand,
             const crk_settings &settings, crk_thread_tally<uint32_t> &tally) {
    crk_strand_mask<width> mask(a.applied, strand, a.work, CRK_PASS_APPLY, a.tiling.pixels, tally);
    if (settings.no_background) {
        mask.zones = {0, mask.zones.all()};
        mask.mixed = 0;
    }
    return mask;
}

struct crk_blend_to_value {
    template <int width>
    static __device__ void rewrite(const crk_two_pass_arguments &a, const crk_strand &strand,
                                   const crk_settings &settings, crk_thread_tally<uint32_t> &tally,
                                   crk_finite_watch &watch) {
        crk_strand_mask<width> mask = applied_mask<width>(a, strand, settings, tally);
        const float fill = settings.fill;
        blend<CRK_STRAND_PIXELS>(a, strand.image, strand.first, mask, watch,
                                 [=](int) { return [=](int) { return fill; }; });
    }
};

/* The fill is the caller's image or noise. That is much code for a pixel, so it goes four at a
 * time. */
struct crk_blend_to_pixels {
    template <int width>
    static __device__ void fetch(const crk_two_pass_arguments &a, int64_t image, int64_t first,
                                 uint32_t wanted, const crk_settings &settings, float (&fills)[4]) {
        if (a.fill == CRK_FILL_IMAGES) {
            crk_read_strand<width, true>(a.work.fill_images.of(image) + first, wanted, false,
                                         fills);
            return;
        }
        const int64_t number = a.work.first_image + image;
        if (width == 4 && crk_group_has<4>(wanted, 0)) {
            const philox4x32_ctr_t words =
                crk_random_words(a.seed, CRK_STREAM_FILL, number, first / 4);
            const crk_normal_pair low = crk_box_muller(words.v[0], words.v[1]);
            const crk_normal_pair high = crk_box_muller(words.v[2], words.v[3]);
            fills[0] = low.even, fills[1] = low.odd, fills[2] = high.even, fills[3] = high.odd;
        }
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (width == 1 && crk_has(wanted, i)) {
                fills[i] = crk_normal(a.seed, CRK_STREAM_FILL, number, first + i * CRK_LANES);
            }
            fills[i] = fmaf(settings.fill_deviation, fills[i], settings.fill);
        }
    }

    template <int width>
    static __device__ void rewrite(const crk_two_pass_arguments &a, const crk_strand &strand,
                                   const crk_settings &settings, crk_thread_tally<uint32_t> &tally,
                                   crk_finite_watch &watch) {
        crk_strand_mask<width> mask = applied_mask<width>(a, strand, settings, tally);
#pragma unroll 1
        for (int start = 0; start < CRK_STRAND_PIXELS; start += 4, mask.skip(4)) {
            const int64_t first = strand.first + crk_strand_offset(start, width);
            float fills[4] = {};
            fetch<width>(a, strand.image, first, mask.zones.weighted, settings, fills);
            blend<4>(a, strand.image, first, mask, watch,
                     [&](int bit) { return [&fills, bit](int i) { return fills[bit + i]; }; });
        }
    }
};

crk_status crk_cuda_mask(crk_context *context, crk_stage *stage, crk_operation *operation) {
    using mean = crk_background<2>;
    using spread = crk_background<3>;
    const crk_two_pass_kernels to_value = {
        mean::columns, CRK_BY_WIDTH("background", crk_measure_kernel, mean),
        CRK_BY_WIDTH("blend", crk_apply_kernel, crk_blend_to_value),
        CRK_BY_WIDTH("soft_mask", crk_both_passes_kernel, mean, crk_blend_to_value)};
    const crk_two_pass_kernels to_pixels = {
        spread::columns,
        CRK_BY_WIDTH("background_spread", crk_measure_kernel, spread),
        CRK_BY_WIDTH("blend_to_pixels", crk_apply_kernel, crk_blend_to_pixels),
        {}};
    const bool varies = stage->fill == CRK_FILL_IMAGES || stage->fill == CRK_FILL_NOISE;
    return crk_make_two_pass(context, stage, varies ? to_pixels : to_value, operation);
}
