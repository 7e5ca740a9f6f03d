/* Pixels too far above, then too far below, the background's mean become draws from its
 * distribution. */
#include "kernels/cuda/two_pass/normalize.cuh"
#include "kernels/shared/random.h"

static __device__ float redraw(const crk_two_pass_arguments &a, int64_t image, int64_t pixel,
                               const crk_image_terms &terms, float value, bool counts = true) {
#pragma unroll 1
    for (uint32_t stream = CRK_STREAM_WHITE_DUST; stream <= CRK_STREAM_BLACK_DUST; stream++) {
        if (stream == CRK_STREAM_WHITE_DUST ? value > terms.highest : value < terms.lowest) {
            const float normal = crk_normal(a.job.seed, stream, crk_key_of(&a.job, image), pixel);
            value = fmaf(terms.fill_deviation, normal, terms.fill);
            if (counts) {
                atomicAdd((unsigned long long *)&crk_record_of(&a.job, image)->dust, 1);
            }
        }
    }
    return value;
}

static __device__ void take_off_level(float (&values)[CRK_FRAGMENT_PIXELS],
                                      const crk_image_terms &terms, crk_finite_watch &watch) {
#pragma unroll
    for (float &value : values) {
        value -= terms.level;
    }
    crk_watch_all(watch, values);
}

/* Redraws the outliers among `values`, of which `pixels` has a copy from the fragment's pixel 0 on.
 * Returns the pixels that it judged. */
template <int width>
static __device__ uint32_t redraw_outliers(const crk_two_pass_arguments &a,
                                           const crk_fragment<width> &fragment, uint32_t all,
                                           const float (&values)[CRK_FRAGMENT_PIXELS],
                                           float *pixels, const crk_image_terms &terms,
                                           crk_finite_watch &watch) {
    uint32_t outliers = 0;
    uint32_t judged = 0;
#pragma unroll
    for (int bit = 0; bit < CRK_FRAGMENT_PIXELS; bit++) {
        outliers |= (uint32_t)(values[bit] > terms.highest || values[bit] < terms.lowest) << bit;
        judged |= 1U << bit;
    }
    for (outliers &= all; outliers != 0; outliers &= outliers - 1) {
        const int offset = crk_fragment_offset(__ffs((int)outliers) - 1, width);
        pixels[offset] =
            redraw(a, fragment.image, fragment.first() + offset, terms, pixels[offset]);
        watch.see(pixels[offset]);
    }
    return judged;
}

struct crk_dust {
    /* Dust is rare, so the fragment is copied whole and the few outliers are then written again. */
    template <int width>
    static __device__ crk_fragment_zones rewrite(const crk_two_pass_arguments &a,
                                                 const crk_fragment<width> &fragment,
                                                 const crk_image_terms &terms,
                                                 crk_finite_watch &watch) {
        const auto particle = crk_look_up(a.applied, fragment);
        const uint32_t all = particle.zones.all();
        const float *input = crk_input_of(&a.job, fragment.image) + fragment.first();
        float *output = crk_output_of(&a.job, fragment.image) + fragment.first();
        float values[CRK_FRAGMENT_PIXELS] = {};
        const uint32_t loaded =
            crk_read_fragment<width, CRK_LAST_USE>(input, all, a.aligned, values);
        take_off_level(values, terms, watch);
        const uint32_t unchanged = terms.level == 0 ? ~a.writes_inside : 0;
        const uint32_t stored =
            crk_write_fragment<width>(output, all & ~unchanged, a.aligned, values);
        const uint32_t judged = redraw_outliers(a, fragment, all, values, output, terms, watch);
        return particle.zones.only(loaded & judged & (stored | unchanged));
    }
};

/* For an image that a cluster holds, and that stays there. */
struct crk_dust_on_chip {
    static __device__ crk_fragment_zones rewrite(const crk_two_pass_arguments &a,
                                                 const crk_shared_fragment &fragment,
                                                 const crk_image_terms &terms,
                                                 crk_finite_watch &watch) {
        const auto particle = crk_look_up(a.applied, fragment);
        const uint32_t all = particle.zones.all();
        float *pixels = crk_shared_span(fragment.warp) + fragment.offset();
        float values[CRK_FRAGMENT_PIXELS] = {};
        const uint32_t loaded = fragment.read(all, values) & crk_present(fragment);
        take_off_level(values, terms, watch);
        const uint32_t stored = terms.level != 0 ? fragment.write(all, values) : all;
        const uint32_t judged = redraw_outliers(a, fragment, all, values, pixels, terms, watch);
        /* Sums are taken about the first pixel, of which each warp has a copy. Its own thread has
         * counted it. */
        __syncwarp();
        if (fragment.lane == 0) {
            float &first = fragment.corner()->x;
            first = redraw(a, fragment.image, 0, terms, first - terms.level, false);
        }
        return particle.zones.only(loaded & judged & stored);
    }
};

/* With the normalisation after it, so that the image crosses the memory bus once. */
__global__ void __launch_bounds__(1024, 1) crk_cluster_dust_kernel(const crk_two_stages both) {
#if CRK_ON_HOPPER
    const crk_two_pass_arguments &a = both.first;
    for (crk_cluster_warp own(a); own.image < (unsigned)a.job.count; own.image += a.clusters) {
        const unsigned turn = own.image / a.clusters * 2;
        own.run<crk_statistics, crk_dust_on_chip>(a, turn);
        own.run<crk_statistics, crk_normalize>(both.second, turn + 1);
    }
#else
    (void)both;
#endif
}

static crk_status join_normalization(crk_context *context, crk_cuda_op *op, const crk_stage *next) {
    return next->fused ? CRK_OK
                       : crk_join_clustered(context, op, crk_cluster_dust_kernel,
                                            "dust_normalize<cluster>");
}

crk_status crk_tuned_dust(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    const crk_two_pass_kernels kernels = {
        crk_statistics::columns,
        32,
        32,
        crk_statistics_kernel(),
        CRK_BY_WIDTH("dust", crk_apply_kernel, crk_dust),
        {{nullptr, crk_both_passes_kernel<crk_statistics, crk_dust, 4>},
         {nullptr, "dust_removal<4>"}},
        {}};
    op->join = join_normalization;
    return crk_make_two_pass(context, stage, kernels, op);
}
