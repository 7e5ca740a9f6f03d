/* More than 2^32 pixels, and a GPU with no memory left. These need the card to themselves and about
 * 40 GB of it, so they run only under CRYOKERN_HUGE=1, one at a time. */
#include <math.h>
#include <stdlib.h>

#include "tests/compute/gpu.h"
#include "tests/compute/suite.h"

static void require_request(void) {
    if (getenv("CRYOKERN_HUGE") == NULL) {
        cr_skip_test("run by make check-huge");
    }
}

#ifdef CRK_WITH_CUDA

static const int64_t two_32 = (int64_t)1 << 32;

static float *device_floats(int64_t count) {
    void *memory = NULL;
    CUDA(cudaMalloc(&memory, (size_t)count * sizeof(float)));
    CUDA(cudaMemset(memory, 0xFF, (size_t)count * sizeof(float)));
    return memory;
}

static void copy_floats(float *to, const float *from, int64_t count) {
    CUDA(cudaMemcpy(to, from, (size_t)count * sizeof(float), cudaMemcpyDefault));
}

static void run_on_device(crk_plan *plan, crk_batch batch, crk_result *results) {
    batch.memory = CRK_MEMORY_DEVICE;
    batch.results = results;
    SUCCEEDS(crk_run(plan, &batch));
    SUCCEEDS(crk_finish(plan, NULL));
}

/* ---- A stack that repeats a few images, so that every part must equal a small run ---- */

enum { PERIOD = 7, STACK_IMAGES = 9400 * PERIOD };

static float *repeated_stack(const fixture *f) {
    const int64_t total = STACK_IMAGES * pixels_of(f->spec.shape);
    float *stack = device_floats(total);
    int64_t filled = PERIOD * pixels_of(f->spec.shape);
    copy_floats(stack, f->pixels, filled);
    for (; filled < total; filled *= 2) {
        copy_floats(stack + filled, stack, filled < total - filled ? filled : total - filled);
    }
    return stack;
}

static void check_stack(const fixture *f, crk_options options) {
    const int64_t pixels = pixels_of(f->output);
    const bool in_place = f->step_count == 1;
    outcome small = run_case(f, options, native_mode(options.backend));
    outcome part = run_reference(f);
    check_close(&small, &part);

    options.max_pending = STACK_IMAGES;
    crk_plan *plan = must_plan(f, options);
    float *input = repeated_stack(f);
    float *output = in_place ? input : device_floats(STACK_IMAGES * pixels);
    crk_result *results = allocate(STACK_IMAGES * f->step_count, sizeof *results);
    run_on_device(plan, crk_batch_of(input, output, STACK_IMAGES), results);
    /* The start, the end, and wherever a count of bytes or pixels passes 2^31 or 2^32. */
    const int64_t places[] = {0,          two_32 / 8, two_32 / 4,
                              two_32 / 2, two_32,     STACK_IMAGES * pixels - 1};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const int64_t first = places[i] / pixels / PERIOD * PERIOD;
        copy_floats(part.pixels, output + first * pixels, PERIOD * pixels);
        memcpy(part.results, results + first * f->step_count,
               sizeof *results * PERIOD * f->step_count);
        check(check_same(&part, &small), f->name, "that was from image %lld on", (long long)first);
    }
    CUDA(cudaFree(input));
    CUDA(cudaFree(in_place ? NULL : output));
    free(results);
    crk_plan_destroy(plan);
    outcome_free(&part);
    outcome_free(&small);
}

static void stack(crk_options options) {
    const case_walk walk = {check_stack, options, {256, 256, 1}, PERIOD, false};
    cr_assert_gt(STACK_IMAGES * pixels_of(walk.shape), two_32);
    visit_case(&walk, (test_case){"huge/mask", .steps = {MASK(90, .edge = 5)}});
    visit_case(&walk, (test_case){"huge/prepare", .steps = {LOWPASS(60, .edge = 2), NORMALIZE(96),
                                                            INVERT, MASK(96, .edge = 5)}});
    visit_case(&walk, (test_case){"huge/cufft", .steps = {WINDOW(270, 250, 1), HIGHPASS(9),
                                                          WINDOW(256, 256, 1)}});
}

/* ---- A volume whose slices are constant, so that its background is known from the rows ---- */

static const crk_shape map = {1700, 1600, 1600};
static const double center_z = 300, radius = 600;

/* Four equal bytes, which cudaMemset can write: floats from 0.01 to 12. */
static int slice_byte(int64_t iz) {
    return 0x3C + (int)(iz * 6 / map.nz);
}

static double slice_value(int64_t iz) {
    float value = 0;
    memset(&value, slice_byte(iz), sizeof value);
    return value;
}

static double squared_to_row(int64_t iy, int64_t iz) {
    const double y = (double)iy - (double)map.ny / 2;
    const double z = (double)iz - (double)map.nz / 2 - center_z;
    return y * y + z * z;
}

static double weight_at(double x, double row, double edge) {
    const double past = sqrt(x * x + row) - radius;
    return past <= 0 ? 0 : past >= edge ? 1 : (1 - cos(M_PI * past / edge)) / 2;
}

static double row_weight(double row, double edge) {
    const int inside = row > radius * radius ? -1 : (int)sqrt(radius * radius - row);
    double kept = inside < 0 ? 0 : 2 * inside + 1;
    for (int x = inside + 1; weight_at(x, row, edge) < 1; x++) {
        kept += (x == 0 ? 1 : 2) * (1 - weight_at(x, row, edge));
    }
    return (double)map.nx - kept;
}

static crk_result expected_background(double edge) {
    double sums[3] = {0, 0, 0};
    for (int64_t iz = 0; iz < map.nz; iz++) {
        for (int64_t iy = 0; iy < map.ny; iy++) {
            const double weight = row_weight(squared_to_row(iy, iz), edge);
            sums[0] += weight;
            sums[1] += weight * slice_value(iz);
            sums[2] += weight * slice_value(iz) * slice_value(iz);
        }
    }
    const double mean = sums[1] / sums[0];
    return (crk_result){.mean = mean, .deviation = sqrt(sums[2] / sums[0] - mean * mean)};
}

static void check_slice(const float *volume, int64_t iz, const crk_step *step, crk_result b) {
    const int64_t pixels = map.nx * map.ny;
    const double v = slice_value(iz);
    float *slice = allocate(pixels, sizeof *slice);
    copy_floats(slice, volume + iz * pixels, pixels);
    int64_t wrong = 0;
    for (int64_t i = 0; i < pixels; i++) {
        const double w = weight_at((double)(i % map.nx) - (double)map.nx / 2,
                                   squared_to_row(i / map.nx, iz), step->edge);
        const double wanted =
            step->kind == CRK_STEP_MASK ? (1 - w) * v + w * b.mean : (v - b.mean) / b.deviation;
        wrong += !(fabs(slice[i] - wanted) <= 1e-5);
    }
    check(wrong == 0, "huge volume", "step kind %d: %lld pixels of slice %lld are wrong",
          step->kind, (long long)wrong, (long long)iz);
    free(slice);
}

static void check_volume(crk_options options, crk_step step, float *input, float *output) {
    const int64_t pixels = map.nx * map.ny;
    crk_plan *plan = NULL;
    crk_result result = {0};
    step.center[2] = center_z;
    SUCCEEDS(crk_plan_create(&plan, map, &step, 1, &options));
    run_on_device(plan, crk_batch_of(input, output, 1), &result);
    const crk_result wanted = expected_background(step.edge);
    check(fabs(result.mean - wanted.mean) <= 1e-5, "huge volume", "the mean is %.9g, not %.9g",
          result.mean, wanted.mean);
    cr_expect_eq(result.coverage.inside + result.coverage.edge + result.coverage.outside,
                 (uint64_t)pixels_of(map));
    const int64_t slices[] = {0, two_32 / 2 / pixels, 1100, two_32 / pixels, map.nz - 1};
    for (size_t i = 0; i < COUNT_OF(slices); i++) {
        check_slice(output, slices[i], &step, wanted);
    }
    crk_plan_destroy(plan);
}

static void volume(crk_options options) {
    const int64_t pixels = map.nx * map.ny;
    cr_assert_gt(pixels_of(map), two_32);
    float *input = device_floats(pixels_of(map));
    float *output = device_floats(pixels_of(map));
    for (int64_t iz = 0; iz < map.nz; iz++) {
        CUDA(cudaMemset(input + iz * pixels, slice_byte(iz), (size_t)pixels * sizeof(float)));
    }
    options.max_pending = options.expected_images = 1;
    options.expected_memory = CRK_MEMORY_DEVICE;
    check_volume(options, crk_step_normalize(radius), input, output);
    CUDA(cudaFree(output)); /* a mask's weights take as much */
    check_volume(options, crk_step_mask(radius, 4), input, input);
    CUDA(cudaFree(input));
}

/* ---- A full card ---- */

/* Takes all but `spare` bytes, in as many pieces as it needs. Returns their number. */
static int fill_card(void **pieces, int most, size_t spare) {
    void *kept_free = NULL;
    int count = 0;
    CUDA(cudaMalloc(&kept_free, spare));
    for (size_t bytes = (size_t)1 << 36; count < most && bytes >= 1 << 20;) {
        if (cudaMalloc(&pieces[count], bytes) == cudaSuccess) {
            count++;
        } else {
            bytes /= 2;
        }
    }
    (void)cudaGetLastError();
    CUDA(cudaFree(kept_free));
    return count;
}

/* The stack is 500 MB: it goes through in chunks if there is some room, or is refused clearly. */
static void full_card(crk_options options) {
    const size_t spare_megabytes[] = {0, 24, 96, 400};
    const run_mode host = {.name = "host"};
    fixture f = fixture_of(&(test_case){
        "full card", {250, 250, 1}, 2000, .steps = {LOWPASS(60, .edge = 2), MASK(90, .edge = 5)}});
    outcome usual = run_case(&f, options, host);
    for (size_t i = 0; i < COUNT_OF(spare_megabytes); i++) {
        void *pieces[64];
        int count = fill_card(pieces, COUNT_OF(pieces), spare_megabytes[i] << 20);
        outcome o = run_case(&f, options, host);
        if (i == 0 || (o.status != CRK_OK && i + 1 < COUNT_OF(spare_megabytes))) {
            check_status(&o, CRK_ERROR_DEVICE_MEMORY);
            check(strstr(o.message, "memory") != NULL, o.label, "the message is: %s", o.message);
        } else {
            check_same(&o, &usual);
        }
        outcome_free(&o);
        while (count > 0) {
            CUDA(cudaFree(pieces[--count]));
        }
    }
    outcome_free(&usual);
    fixture_free(&f);
}

#endif

TestSuite(huge, .init = require_request);
ON_BACKEND(huge, CRK_BACKEND_CUDA, stack, WITH_CUDA_RUNTIME(stack))
ON_BACKEND(huge, CRK_BACKEND_CUDA, volume, WITH_CUDA_RUNTIME(volume))
ON_BACKEND(huge, CRK_BACKEND_CUDA, plain_volume,
           (options.plain_kernels = 1, WITH_CUDA_RUNTIME(volume)))
ON_BACKEND(huge, CRK_BACKEND_CUDA, full_card, WITH_CUDA_RUNTIME(full_card))
