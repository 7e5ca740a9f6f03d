/* Mask creation by an exact distance transform: one pass for each axis, and a grid-stride loop over
 * the lines along it. kernels/shared/distance.h has the arithmetic of a line. */
#include "kernels/cuda/plain/plain.cuh"
#include "kernels/shared/distance.h"

struct crk_distance_arguments : crk_plain_arguments {
    crk_shaping shaping;
    uint32_t *squares;    /* [image][pixel]: the squared distances so far */
    crk_parabola *stacks; /* [image][depth][line], so that neighbouring threads share cache lines */
    int pass;
    int length;     /* of a line */
    int64_t stride; /* between its pixels */
};

/* The first pass starts from 0 in the set that distances are measured to, and from afar elsewhere.
 */
static __device__ uint32_t height_at(const crk_distance_arguments &a, const uint32_t *squares,
                                     int64_t i, crk_coverage_counter &coverage) {
    if (a.pass != CRK_PASS_ALONG_X) {
        return squares[i];
    }
    const bool solid = coverage.checked(a.input()[i]) >= a.stage.threshold;
    return solid == a.shaping.to_solid ? 0 : a.shaping.reach;
}

/* Returns how many heights it took. Each step depends on the one before, so it reads a few ahead.
 */
static __device__ int build_envelope(const crk_distance_arguments &a, const uint32_t *squares,
                                     int64_t first, crk_envelope *envelope,
                                     crk_coverage_counter &coverage) {
    enum { AHEAD = 8 };
    int taken = 0;
    for (int start = 0; start < a.length; start += AHEAD) {
        uint32_t heights[AHEAD];
#pragma unroll
        for (int j = 0; j < AHEAD; j++) {
            heights[j] = a.shaping.reach;
            if (start + j < a.length) {
                heights[j] = height_at(a, squares, first + (start + j) * a.stride, coverage);
                taken++;
            }
        }
#pragma unroll
        for (int j = 0; j < AHEAD; j++) {
            if (heights[j] < a.shaping.reach) {
                crk_envelope_add(envelope, start + j, heights[j]);
            }
        }
    }
    crk_envelope_close(envelope);
    return taken;
}

__global__ void crk_plain_distances(const crk_distance_arguments a) {
    const int64_t pixels = crk_pixels(a.stage.input);
    const int64_t lines = pixels / a.length;
    uint32_t *squares = a.squares + blockIdx.y * pixels;

    crk_coverage_counter coverage(a, a.pass);
    for (int64_t line = crk_first_index(); line < lines; line += crk_grid_size()) {
        const int64_t first = line / a.stride * a.stride * a.length + line % a.stride;
        crk_envelope envelope = crk_envelope_on(a.stacks + blockIdx.y * pixels + line, lines);
        const int length = build_envelope(a, squares, first, &envelope, coverage);
        for (int position = 0; position < length; position++) {
            const int64_t i = first + position * a.stride;
            const uint32_t squared = crk_envelope_at(&envelope, position, a.shaping.reach);
            if (a.pass == CRK_PASS_ALONG_Z) {
                const crk_zone zone = crk_shaped_zone(a.shaping, squared);
                coverage.store(a.output(), i, crk_shaped_value(a.shaping, zone, squared), zone);
            } else {
                coverage.store(squares, i, squared, CRK_INSIDE);
            }
        }
    }
    coverage.report();
}

struct crk_distance_state {
    crk_status launch(const crk_job &job, cudaStream_t stream) const {
        crk_distance_arguments a = arguments;
        const crk_shape shape = a.stage.input;
        const int64_t lengths[] = {shape.nx, shape.ny, shape.nz};
        a.job = job;
        a.stride = 1;
        for (a.pass = CRK_PASS_ALONG_X; a.pass <= CRK_PASS_ALONG_Z; a.pass++) {
            a.length = (int)lengths[a.pass];
            const dim3 grid =
                crk_plain_grid(kernel.launcher, job.count, crk_pixels(shape) / a.length,
                               crk_ceil_div(CRK_ELEMENTS_PER_THREAD, a.length));
            CRK_TRY(crk_launch_grid(kernel.launcher, grid, &a, stream));
            a.stride *= a.length;
        }
        return CRK_OK;
    }

    crk_distance_arguments arguments;
    crk_kernel<crk_distance_arguments> kernel;
};

crk_status crk_plain_distance(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    crk_distance_state *state = nullptr;
    CRK_TRY(
        crk_begin_op(context, op, "a plain grid-stride kernel, a thread for each line", &state));
    crk_distance_arguments &a = state->arguments;
    CRK_TRY(crk_set_plain_arguments(context, stage, &a));
    a.shaping = crk_shaping_of(stage);
    const int64_t pixels = crk_pixels(stage->input);
    op->most_images = crk_min(crk_images_within(16 << 20, pixels * 4), CRK_MOST_PLAIN_IMAGES);
    const int64_t entries = op->most_images * pixels;
    CRK_TRY(crk_own(context, CRK_SCRATCH, &a.squares, entries, "a distance transform"));
    CRK_TRY(crk_own(context, CRK_SCRATCH, &a.stacks, entries, "a distance transform"));
    return state->kernel.prepare(context, crk_plain_distances, "plain_distances", 128);
}
