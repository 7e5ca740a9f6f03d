/* Pixels too far above, then too far below, the background's mean become draws from its
 * distribution. */
#include "kernels/cuda/two_pass/normalize.cuh"
#include "kernels/shared/random.h"

struct crk_dust {
    static __device__ float redraw(const crk_two_pass_arguments &a, int64_t image, int64_t pixel,
                                   const crk_settings &settings, float value) {
#pragma unroll 1
        for (uint32_t stream = CRK_STREAM_WHITE_DUST; stream <= CRK_STREAM_BLACK_DUST; stream++) {
            if (stream == CRK_STREAM_WHITE_DUST ? value > settings.highest
                                                : value < settings.lowest) {
                const float normal = crk_normal(a.seed, stream, a.work.first_image + image, pixel);
                value = fmaf(settings.fill_deviation, normal, settings.fill);
                atomicAdd((unsigned long long *)&a.work.records.of(image)->dust, 1);
            }
        }
        return value;
    }

    /* Dust is rare, so the strand is copied whole and the few outliers are then written again. */
    template <int width>
    static __device__ void rewrite(const crk_two_pass_arguments &a, const crk_strand<width> &strand,
                                   const crk_settings &settings, crk_finite_watch &watch) {
        const auto particle = crk_look_up<crk_apply_tally>(a, a.particle, strand);
        const uint32_t all = particle.zones.all();
        const float *input = a.work.input.of(strand.image) + strand.first();
        float *output = a.work.output.of(strand.image) + strand.first();
        float values[CRK_STRAND_PIXELS] = {};
        crk_read_strand<width, CRK_LAST_USE>(input, all, a.aligned, values);
        crk_watch_all(watch, values);
        crk_write_strand<width>(output, all & a.writes_inside, a.aligned, values);
        uint32_t outliers = 0;
#pragma unroll
        for (int bit = 0; bit < CRK_STRAND_PIXELS; bit++) {
            outliers |= (uint32_t)(values[bit] > settings.highest || values[bit] < settings.lowest)
                        << bit;
        }
        for (outliers &= all; outliers != 0; outliers &= outliers - 1) {
            const int offset = crk_strand_offset(__ffs((int)outliers) - 1, width);
            output[offset] =
                redraw(a, strand.image, strand.first() + offset, settings, input[offset]);
            watch.see(output[offset]);
        }
    }
};

crk_status crk_cuda_dust(crk_context *context, crk_stage *stage, crk_operation *operation) {
    const crk_two_pass_kernels kernels = {crk_statistics::columns,
                                          0,
                                          0,
                                          crk_statistics_kernel(),
                                          CRK_BY_WIDTH("dust", crk_apply_kernel, crk_dust),
                                          {},
                                          {}};
    return crk_make_two_pass(context, stage, kernels, operation);
}
