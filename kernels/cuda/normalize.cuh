/* The two halves of a normalisation, for one strand. */
#ifndef CRK_KERNELS_CUDA_NORMALIZE_CUH
#define CRK_KERNELS_CUDA_NORMALIZE_CUH

#include "kernels/cuda/mask.cuh"
#include "kernels/shared/fit.h"

enum { CRK_MOMENT_COLUMNS = 5 };

/* Adds the pixels in `background` to the sums of crk_moments. They are doubles throughout, as the
 * deviation about a steep ramp is a small difference of two large sums. */
template <int width>
static inline __device__ void
crk_add_moments(const crk_rows &rows, int64_t first, uint32_t background,
                const float (&values)[CRK_STRAND_PIXELS], float shift, double *sums) {
    crk_position<double> at(rows, first);
    sums[0] += __popc(background);
#pragma unroll
    for (int bit = 0; bit < CRK_STRAND_PIXELS; bit += width) {
        double group = 0;
#pragma unroll
        for (int i = 0; i < width; i++) {
            const double d =
                (double)(crk_has(background, bit + i) ? values[bit + i] : shift) - shift;
            group = i == 0 ? d : group + d;
            sums[2] = fma(d, d, sums[2]);
            sums[3] = i == 0 ? sums[3] : fma(d, (double)i, sums[3]);
        }
        sums[1] += group;
        sums[3] = fma(at.x, group, sums[3]);
        sums[4] = fma(at.y, group, sums[4]);
        at.to_next_group(rows);
    }
}

/* Fills the image's record, and returns the flags that it added. */
static inline __device__ uint32_t crk_settle_moments(const crk_two_pass_arguments &a, int64_t image,
                                                     float shift, const double *sums,
                                                     crk_record *fitted) {
    const crk_region region =
        a.work.regions.first != nullptr ? *a.work.regions.of(image) : a.region;
    const uint32_t flags =
        crk_fit_background(&region, {shift, sums[0], sums[1], sums[2], sums[3], sums[4]}, fitted);
    crk_record *record = a.work.records.of(image);
    record->mean = fitted->mean;
    record->deviation = fitted->deviation;
    record->residual = fitted->residual;
    record->ramp_x = fitted->ramp_x;
    record->ramp_y = fitted->ramp_y;
    record->ramp_offset = fitted->ramp_offset;
    if (flags != 0) {
        atomicOr(&record->flags, flags);
    }
    return flags;
}

/* The offset takes two floats, so that raw counts keep their small differences. */
static inline __device__ crk_settings crk_settings_of(const crk_leveling &leveling) {
    crk_settings settings = {};
    settings.offset = (float)leveling.offset;
    settings.offset_rest = (float)(leveling.offset - settings.offset);
    settings.slope_x = (float)leveling.slope_x;
    settings.slope_y = (float)leveling.slope_y;
    settings.scale = (float)leveling.scale;
    return settings;
}

/* Each operation is spelt out, so that no two kernels can round it differently. */
template <int width>
static inline __device__ void crk_level(const crk_rows &rows, int64_t first,
                                        const crk_settings &settings,
                                        float (&values)[CRK_STRAND_PIXELS]) {
    crk_position<float> at(rows, first);
#pragma unroll
    for (int bit = 0; bit < CRK_STRAND_PIXELS; bit += width) {
        const float plane =
            fmaf(at.x, settings.slope_x, fmaf(at.y, settings.slope_y, settings.offset_rest));
#pragma unroll
        for (int i = 0; i < width; i++) {
            const float here = i == 0 ? plane : fmaf((float)i, settings.slope_x, plane);
            values[bit + i] = __fmul_rn(values[bit + i] - settings.offset - here, settings.scale);
        }
        at.to_next_group(rows);
    }
}

/* The measuring pass of a normalisation and of a dust removal. */
struct crk_statistics {
    static constexpr int columns = CRK_MOMENT_COLUMNS;
    static constexpr bool measures_twice = false;

    template <int width>
    static __device__ void add(const crk_two_pass_arguments &a, const crk_strand &strand,
                               float shift, crk_measure_tallies &tallies, crk_finite_watch &,
                               double *sums) {
        const crk_strand_mask<width> particle(a.particle, strand, a.work, CRK_PASS_MEASURE,
                                              a.tiling.pixels, tallies.first);
        float values[CRK_STRAND_PIXELS] = {};
        crk_read_strand<width, false>(a.work.input.of(strand.image) + strand.first,
                                      particle.zones.weighted, a.aligned, values);
        crk_add_moments<width>(a.rows, strand.first, particle.zones.weighted, values, shift, sums);
    }

    static __device__ crk_settings settle(const crk_two_pass_arguments &a, int64_t image,
                                          float shift, const double *sums) {
        crk_record fitted = {};
        const uint32_t flags = crk_settle_moments(a, image, shift, sums, &fitted);
        crk_settings settings = crk_settings_of(crk_leveling_of(&fitted, flags, a.ramp, a.negate));
        /* Rounded inwards, the limits put every float on the side that doubles would. */
        const double deviation = flags == 0 ? fitted.deviation : INFINITY;
        const double below = a.black_dust > 0 ? a.black_dust * deviation : INFINITY;
        const double above = a.white_dust > 0 ? a.white_dust * deviation : INFINITY;
        settings.lowest = __double2float_ru(fitted.mean - below);
        settings.highest = __double2float_rd(fitted.mean + above);
        settings.fill = (float)fitted.mean;
        settings.fill_deviation = (float)fitted.deviation;
        return settings;
    }
};

/* The one copy of its kernel, in normalize.cu. */
crk_by_width crk_statistics_kernel();

#endif
