/* Mask creation by an exact distance transform: one pass for each axis, one thread for each line.
 */
#include "kernels/cuda/runtime/coverage.cuh"
#include "kernels/shared/distance.h"

struct crk_distance_arguments {
    crk_work work;
    crk_shaping shaping;
    double threshold;
    int64_t pixels;
    uint32_t *squares;    /* [image][pixel] */
    crk_parabola *stacks; /* [depth][line], so that neighbouring threads share cache lines */
    int pass;
    int length;
    int64_t stride; /* between a line's pixels */
};

/* The line's values are read this many at a time, as each step depends on the one before. */
enum { READ_AHEAD = 8 };

static __device__ uint32_t height_at(const crk_distance_arguments &a, int64_t image, int64_t index,
                                     crk_finite_watch &watch) {
    if (a.pass != CRK_PASS_ALONG_X) {
        return a.squares[image * a.pixels + index];
    }
    const float value = a.work.input.of(image)[index];
    watch.see(value);
    return (value >= a.threshold) == a.shaping.to_solid ? 0 : a.shaping.reach;
}

static __device__ void build_envelope(const crk_distance_arguments &a, int64_t image, int64_t first,
                                      crk_envelope *envelope) {
    crk_finite_watch watch;
    for (int start = 0; start < a.length; start += READ_AHEAD) {
        uint32_t heights[READ_AHEAD];
#pragma unroll
        for (int i = 0; i < READ_AHEAD; i++) {
            const int64_t index = first + (start + i) * a.stride;
            heights[i] = start + i < a.length ? height_at(a, image, index, watch) : a.shaping.reach;
        }
#pragma unroll
        for (int i = 0; i < READ_AHEAD; i++) {
            if (heights[i] < a.shaping.reach) {
                crk_envelope_add(envelope, start + i, heights[i]);
            }
        }
    }
    crk_envelope_close(envelope);
    watch.report(a.work.records.of(image));
}

__global__ void crk_distance_kernel(const crk_distance_arguments a) {
    const int64_t lines_per_image = a.pixels / a.length;
    const int64_t lines = a.work.count * lines_per_image;
    for (int64_t line = crk_thread_index(); line < lines; line += crk_thread_count()) {
        const int64_t image = line / lines_per_image;
        const int64_t own = line % lines_per_image;
        const int64_t first = own / a.stride * a.stride * a.length + own % a.stride;
        crk_envelope envelope = crk_envelope_on(a.stacks + line, lines);
        build_envelope(a, image, first, &envelope);
        crk_thread_tally<uint32_t> tally;
        for (int position = 0; position < a.length; position++) {
            const int64_t index = first + position * a.stride;
            const uint32_t squared = crk_envelope_at(&envelope, position, a.shaping.reach);
            crk_zone zone = CRK_INSIDE;
            if (a.pass == CRK_PASS_ALONG_Z) {
                zone = crk_shaped_zone(a.shaping, squared);
                a.work.output.of(image)[index] = crk_shaped_value(a.shaping, zone, squared);
            } else {
                a.squares[image * a.pixels + index] = squared;
            }
            tally.visit(a.work, image, a.pass, zone, index, a.pixels);
        }
        /* In 2D the lines along z are single pixels, too many for a transaction each. */
        crk_counts *total = &a.work.records.of(image)->pass[a.pass];
        const int64_t warp_first = own - threadIdx.x % 32;
        if (warp_first >= 0 && warp_first + 32 <= lines_per_image) {
            tally.flush(total);
        } else {
            tally.flush_alone(total);
        }
    }
}

struct crk_distance_state {
    crk_status launch(const crk_work &work, cudaStream_t stream) const {
        const int64_t lengths[] = {shape.nx, shape.ny, shape.nz};
        crk_distance_arguments a = arguments;
        for (int64_t start = 0; start < work.count; start += most_images) {
            a.work = work.part(start, most_images);
            a.stride = 1;
            for (a.pass = CRK_PASS_ALONG_X; a.pass <= CRK_PASS_ALONG_Z; a.pass++) {
                a.length = (int)lengths[a.pass];
                CRK_TRY(kernel.launch_threads(a.work.count * a.pixels / a.length, a, stream));
                a.stride *= a.length;
            }
        }
        return CRK_OK;
    }

    crk_shape shape;
    int64_t most_images;
    crk_distance_arguments arguments;
    crk_kernel<crk_distance_arguments> kernel;
};

crk_status crk_cuda_distance(crk_context *context, crk_stage *stage, crk_operation *operation) {
    crk_distance_state *state = nullptr;
    CRK_TRY(crk_begin_operation(context, operation, "an exact distance transform, a thread a line",
                                &state));
    crk_distance_arguments &a = state->arguments;
    a.shaping = crk_shaping_of(stage);
    a.threshold = stage->threshold;
    a.pixels = crk_pixels(stage->input);
    state->shape = stage->input;
    state->most_images = crk_images_within(16 << 20, a.pixels * (int64_t)sizeof(float));
    const int64_t entries = state->most_images * a.pixels;
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &a.squares, entries, "a distance transform"));
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &a.stacks, entries, "a distance transform"));
    return state->kernel.prepare(context, crk_distance_kernel, "distance", 128);
}
