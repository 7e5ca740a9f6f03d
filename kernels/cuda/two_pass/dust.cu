/* Pixels too far above, then too far below, the background's mean become draws from its
 * distribution. */
#include "kernels/cuda/two_pass/normalize.cuh"
#include "kernels/shared/random.h"

struct crk_dust {
    static __device__ float redraw(const crk_two_pass_arguments &a, int64_t image, int64_t pixel,
                                   const crk_image_terms &terms, float value) {
#pragma unroll 1
        for (uint32_t stream = CRK_STREAM_WHITE_DUST; stream <= CRK_STREAM_BLACK_DUST; stream++) {
            if (stream == CRK_STREAM_WHITE_DUST ? value > terms.highest : value < terms.lowest) {
                const float normal = crk_normal(a.seed, stream, a.job.first_image + image, pixel);
                value = fmaf(terms.fill_deviation, normal, terms.fill);
                atomicAdd((unsigned long long *)&crk_record_of(&a.job, image)->dust, 1);
            }
        }
        return value;
    }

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
#pragma unroll
        for (float &value : values) {
            value -= terms.level;
        }
        crk_watch_all(watch, values);
        const uint32_t unchanged = terms.level == 0 ? ~a.writes_inside : 0;
        const uint32_t stored =
            crk_write_fragment<width>(output, all & ~unchanged, a.aligned, values);
        uint32_t outliers = 0;
        uint32_t judged = 0;
#pragma unroll
        for (int bit = 0; bit < CRK_FRAGMENT_PIXELS; bit++) {
            outliers |= (uint32_t)(values[bit] > terms.highest || values[bit] < terms.lowest)
                        << bit;
            judged |= 1U << bit;
        }
        for (outliers &= all; outliers != 0; outliers &= outliers - 1) {
            const int offset = crk_fragment_offset(__ffs((int)outliers) - 1, width);
            output[offset] =
                redraw(a, fragment.image, fragment.first() + offset, terms, output[offset]);
            watch.see(output[offset]);
        }
        return particle.zones.only(loaded & judged & (stored | unchanged));
    }
};

crk_status crk_tuned_dust(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    const crk_two_pass_kernels kernels = {crk_statistics::columns,
                                          32, 32,
                                          crk_statistics_kernel(),
                                          CRK_BY_WIDTH("dust", crk_apply_kernel, crk_dust), {{nullptr, crk_both_passes_kernel<crk_statistics, crk_dust, 4>}, {nullptr, "dust_removal<4>"}},
                                          {}};
    return crk_make_two_pass(context, stage, kernels, op);
}
