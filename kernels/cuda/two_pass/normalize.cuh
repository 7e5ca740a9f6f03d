/* The two halves of a normalisation, for one fragment. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_NORMALIZE_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_NORMALIZE_CUH

#include "kernels/cuda/two_pass/mask.cuh"
#include "kernels/shared/fit.h"

enum { CRK_MOMENT_COLUMNS = 5 };

/* The sums of crk_moments for the pixels in `background`; it uses up `values`.
 *
 * The deviation about a steep ramp is a small difference of two large sums, which floats would
 * lose, and most GPUs are slow in double precision. So the differences are rounded once, to whole
 * units about as fine as their own last bits, and the sums of those are exact. */
template <int width>
static inline __device__ void
crk_take_moments(const crk_rows &rows, int64_t first, uint32_t background,
                 float (&values)[CRK_FRAGMENT_PIXELS], float shift, double *sums) {
    const crk_units units = crk_to_units(values, background, shift);
    crk_position<int> at(rows, first);
    uint32_t added = 0;
    int total = 0;
    int within_groups = 0;
    int64_t squares = 0;
    int64_t along_x = 0;
    int64_t along_y = 0;
#pragma unroll
    for (int bit = 0; bit < CRK_FRAGMENT_PIXELS; bit += width) {
        int group = 0;
#pragma unroll
        for (int i = 0; i < width; i++) {
            const int d = __float2int_rn(values[bit + i] * units.scale);
            added |= 1U << (bit + i);
            group += d;
            squares += (int64_t)d * d;
            within_groups += d * i;
        }
        total += group;
        along_x += (int64_t)at.x * group;
        along_y += (int64_t)at.y * group;
        at.to_next_group(rows);
    }
    const double unit = units.unit();
    sums[0] = __popc(background & added);
    sums[1] = unit * total;
    sums[2] = unit * unit * (double)squares;
    sums[3] = unit * (double)(along_x + within_groups);
    sums[4] = unit * (double)along_y;
}

/* Fills the image's record, and returns the flags that it added. */
static inline __device__ uint32_t crk_fit_moments(const crk_two_pass_arguments &a, unsigned image,
                                                  double shift, const double *sums,
                                                  crk_record *fitted) {
    const crk_region region = crk_copy_region(a.job, image, a.region);
    const uint32_t flags =
        crk_fit_background(&region, {shift, sums[0], sums[1], sums[2], sums[3], sums[4]}, fitted);
    crk_record *record = crk_record_of(&a.job, image);
    record->weight[CRK_PASS_MEASURE] = sums[0];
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
static inline __device__ crk_image_terms crk_image_terms_of(const crk_normalizer &normalizer) {
    crk_image_terms terms = {};
    terms.offset = (float)normalizer.offset;
    terms.offset_rest = (float)(normalizer.offset - terms.offset);
    terms.slope_x = (float)normalizer.slope_x;
    terms.slope_y = (float)normalizer.slope_y;
    terms.scale = (float)normalizer.scale;
    return terms;
}

/* Each operation is spelt out, so that no two kernels can round it differently. */
template <int width>
static inline __device__ void crk_normalize_group(crk_position<float> at,
                                                  const crk_image_terms &terms, float *values) {
    const float plane = fmaf(at.x, terms.slope_x, fmaf(at.y, terms.slope_y, terms.offset_rest));
#pragma unroll
    for (int i = 0; i < width; i++) {
        const float here = i == 0 ? plane : fmaf((float)i, terms.slope_x, plane);
        values[i] = __fmul_rn(values[i] - terms.offset - here, terms.scale);
    }
}

/* Returns the pixels that it did. */
template <int width>
static inline __device__ uint32_t crk_normalize_fragment(const crk_rows &rows, int64_t first,
                                                         const crk_image_terms &terms,
                                                         float (&values)[CRK_FRAGMENT_PIXELS]) {
    crk_position<float> at(rows, first);
    uint32_t done = 0;
#pragma unroll
    for (int bit = 0; bit < CRK_FRAGMENT_PIXELS; bit += width) {
        crk_normalize_group<width>(at, terms, values + bit);
        done |= crk_group_of<width>(bit);
        at.to_next_group(rows);
    }
    return done;
}

/* The measuring pass of a normalisation and of a dust removal. */
struct crk_statistics {
    static constexpr int columns = CRK_MOMENT_COLUMNS;
    static constexpr bool measures_twice = false;

    template <class Fragment>
    static __device__ void take(const crk_two_pass_arguments &a, const Fragment &fragment,
                                crk_finite_watch &, double *sums) {
        const auto particle = crk_look_up(a.measured, fragment);
        const uint32_t background = particle.zones.weighted;
        const float shift = crk_shift_of(a, fragment);
        float values[CRK_FRAGMENT_PIXELS] = {};
        const uint32_t loaded = crk_read_first(a, fragment, background, values);
        crk_count_loads<crk_measure_counter>(a, fragment, particle.zones, loaded);
        crk_take_moments<Fragment::width>(a.rows, fragment.first(), background, values, shift,
                                          sums);
    }

    static __device__ crk_image_terms finish_sums(const crk_two_pass_arguments &a, unsigned image,
                                                  float shift, const double *sums) {
        crk_record fitted = {};
        const double level = crk_level_before(&a.job, image);
        const uint32_t flags = crk_fit_moments(a, image, shift + level, sums, &fitted);
        crk_image_terms terms =
            crk_image_terms_of(crk_normalizer_of(&fitted, flags, a.ramp, a.negate, level));
        if (a.withholds_level) {
            terms.level = crk_dust_level(&fitted, flags, level);
            crk_record_of(&a.job, image)->level = level + terms.level;
        }
        const double mean = fitted.mean - level - terms.level;
        /* Rounded inwards, the limits put every float on the side that doubles would. */
        const double deviation = flags == 0 ? fitted.deviation : INFINITY;
        const double below = a.black_dust > 0 ? a.black_dust * deviation : INFINITY;
        const double above = a.white_dust > 0 ? a.white_dust * deviation : INFINITY;
        terms.lowest = __double2float_ru(mean - below);
        terms.highest = __double2float_rd(mean + above);
        terms.fill = (float)mean;
        terms.fill_deviation = (float)fitted.deviation;
        return terms;
    }
};

/* The writing pass of a normalisation. */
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

/* The one copy of its kernel, in normalize.cu. */
crk_by_width crk_statistics_kernel();

/* normalize_mask.cu, for a fused stage. */
crk_cuda_op_maker crk_tuned_normalize_mask;

#endif
