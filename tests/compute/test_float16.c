/* Float16 images in and out. */
#include <math.h>
#include <stdlib.h>

#include "tests/compute/suite.h"

enum { SIGN = 0x8000, ONE = 0x3c00, INFINITE = 0x7c00 };

/* The value of every pattern of bits, for free(). Each is its neighbour's plus one in the last
 * place, which starts at 2^-24 and from the second exponent on doubles with each. */
static float *check_values(crk_options options) {
    enum { PATTERNS = 1 << 16 };
    uint16_t *bits = allocate(PATTERNS, sizeof *bits);
    float *values = allocate(PATTERNS, sizeof *values);
    for (int i = 0; i < PATTERNS; i++) {
        bits[i] = (uint16_t)i;
    }
    SUCCEEDS(convert_row(options, false, bits, values, PATTERNS));
    int wrong = values[0] != 0 || values[ONE] != 1 || values[INFINITE - 1] != 65504;
    for (int i = 1; i < INFINITE; i++) {
        const int exponent = i <= 1024 ? 1 : (i - 1) / 1024;
        wrong += values[i] - values[i - 1] != ldexpf(1, exponent - 25);
        wrong += values[SIGN | i] != -values[i];
    }
    for (int i = INFINITE + 1; i < SIGN; i++) {
        wrong += !isnan(values[i]) || !isnan(values[SIGN | i]);
    }
    wrong += values[INFINITE] != INFINITY || values[SIGN | INFINITE] != -INFINITY;
    check(wrong == 0 && signbit(values[SIGN]), "from float16", "%d values are wrong", wrong);
    free(bits);
    return values;
}

/* Each finite value, and what lies at and on both sides of the middle between it and the next. */
static void check_rounding(crk_options options) {
    enum { TRIALS = 4, COUNT = TRIALS * (INFINITE - 1) };
    float *values = check_values(options);
    float *given = allocate(COUNT, sizeof *given);
    uint16_t *found = allocate(COUNT, sizeof *found);
    for (int sign = 0; sign <= SIGN; sign += SIGN) {
        for (int64_t i = 0; i < INFINITE - 1; i++) {
            const float *pair = values + sign + i;
            const float middle = (pair[0] + pair[1]) / 2;
            const float trials[TRIALS] = {pair[0], nextafterf(middle, pair[0]), middle,
                                          nextafterf(middle, pair[1])};
            memcpy(given + TRIALS * i, trials, sizeof trials);
        }
        SUCCEEDS(convert_row(options, true, given, found, COUNT));
        int wrong = 0;
        for (int k = 0; k < COUNT; k++) {
            const int i = k / TRIALS;
            const int up[TRIALS] = {0, 0, i % 2, 1};
            wrong += found[k] != sign + i + up[k % TRIALS];
        }
        check(wrong == 0, "to float16", "%d values are rounded wrongly", wrong);
    }
    free(found);
    free(given);
    free(values);
}

static void check_range(crk_options options) {
    const float beyond[] = {65520, -65520, 1e30F, INFINITY, NAN};
    float given[] = {1, nextafterf(65520, 0), 1};
    uint16_t found[3];
    SUCCEEDS(convert_row(options, true, given, found, 3));
    check(found[1] == INFINITE - 1, "to float16", "the largest value became %#x", found[1]);
    for (size_t i = 0; i < COUNT_OF(beyond); i++) {
        given[1] = beyond[i];
        REFUSES(convert_row(options, true, given, found, 3), CRK_ERROR_NONFINITE, "65504");
        check((found[1] & INFINITE) == INFINITE && found[2] == ONE, "to float16", "%g became %#x",
              beyond[i], found[1]);
    }
}

ON_ALL(float16_rounding, check_rounding(options))
ON_ALL(float16_range, check_range(options))

/* ---- With steps ---- */

typedef struct float16_mode {
    run_mode run;
    bool input, output, audit, on_host;
} float16_mode;

static const float16_mode modes[] = {
    {{.name = "float16 in", .no_output = true}, .input = true},
    {{.name = "float16 in, audit"}, .input = true, .audit = true},
    {{.name = "float16 out, in twos", .split = 2}, .output = true},
    {{.name = "float16, audit", .output_shift = 1}, .input = true, .output = true, .audit = true},
    {{.name = "float16, in place", .in_place = true}, .input = true, .output = true},
    {{.name = "float16, host"}, .input = true, .output = true, .on_host = true},
};

static void check_mode(fixture f, crk_options options, float16_mode mode, const outcome *wanted) {
    f.spec.float16_input = mode.input;
    f.spec.float16_output = mode.output;
    options.audit = mode.audit;
    mode.run.memory = mode.on_host ? CRK_MEMORY_HOST : native_mode(options.backend).memory;
    mode.run.device_results = mode.run.memory == CRK_MEMORY_DEVICE;
    outcome found = run_case(&f, options, mode.run);
    check_same(&found, wanted);
    outcome_free(&found);
}

/* Float16 gives the very bits of the same values in float32, rounded at the end if asked. */
static void check_case(const fixture *original, crk_options options) {
    fixture f = *original;
    const int64_t pixels = f.spec.count * pixels_of(f.spec.shape);
    f.pixels = memcpy(allocate(pixels, sizeof(float)), f.pixels, (size_t)pixels * sizeof(float));
    f.float16_pixels = round_to_float16(f.pixels, pixels);
    outcome exact = run_case(&f, options, native_mode(options.backend));
    outcome rounded = run_case(&f, options, native_mode(options.backend));
    free(round_to_float16(rounded.pixels, f.spec.count * pixels_of(f.output)));
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (!modes[i].input || !(f.extracts || f.partners != NULL)) {
            check_mode(f, options, modes[i], modes[i].output ? &rounded : &exact);
        }
    }
    outcome_free(&exact);
    outcome_free(&rounded);
    free(f.float16_pixels);
    free(f.pixels);
}

static void check_cases(crk_options options) {
    const crk_shape shapes[] = {{33, 33, 1}, {12, 12, 12}};
    const case_walk walk = {check_case, options, .count = 3, .core_only = true};
    walk_shapes(walk, all_cases, shapes, COUNT_OF(shapes));
}

/* Threads share these, and a GPU takes them in several chunks. */
static void check_large_batches(crk_options options) {
    options.threads = 3;
    const case_walk large = {check_case, options, {521, 515, 1}, .count = 2};
    visit_case(&large, (test_case){"large", .steps = {MASK(200, .edge = 5)}});
    const case_walk many = {check_case, options, {15, 15, 1}, .count = 5000};
    visit_case(&many, (test_case){"many", .steps = {SHIFT(.shift = {1, 2}), MASK(5, .edge = 2)}});
}

/* Only the image that overflows is flagged, and in the last step. */
static void check_overflow(crk_options options) {
    fixture f = fixture_of(&(test_case){
        "overflow", {9, 9, 1}, 3, .steps = {INVERT, SHIFT(.scale = 4)}, .float16_output = true});
    f.pixels[81 + 40] = 20000;
    for (options.audit = 0; options.audit < 2; options.audit++) {
        outcome o = run_case(&f, options, native_mode(options.backend));
        check_status(&o, CRK_ERROR_NONFINITE);
        for (int result = 0; result < 6; result++) {
            check(o.results[result].flags == (result == 3 ? CRK_FLAG_NONFINITE : 0U), o.label,
                  "result %d has the flags %u", result, o.results[result].flags);
        }
        outcome_free(&o);
    }
    fixture_free(&f);
}

static void check_refusals(crk_options options) {
    const crk_shape shape = {8, 8, 1};
    crk_step step = crk_step_of(CRK_STEP_EXTRACT);
    crk_plan *plan = NULL;
    options.float16_input = options.float16_output = 1;
    step.box = (crk_shape){4, 4, 1};
    REFUSES(crk_plan_create(&plan, shape, &step, 1, &options), CRK_ERROR_ARGUMENT, "micrograph");
    step.kind = CRK_STEP_FSC;
    REFUSES(crk_plan_create(&plan, shape, &step, 1, &options), CRK_ERROR_ARGUMENT, "halves");
    step.kind = CRK_STEP_WINDOW;
    SUCCEEDS(crk_plan_create(&plan, shape, &step, 1, &options));
    float floats[64] = {0};
    uint16_t pixels[64] = {0};
    crk_batch batch = crk_batch_of(floats, floats, 1);
    REFUSES(crk_run(plan, &batch), CRK_ERROR_ARGUMENT, "float16_input is NULL");
    batch.float16_input = batch.float16_output = pixels;
    REFUSES(crk_run(plan, &batch), CRK_ERROR_ARGUMENT, "cannot run in place");
    crk_plan_destroy(plan);
}

ON_ALL(float16_cases, check_cases(options))
ON_FAST(float16_large_batches, check_large_batches(options))
ON_ALL(float16_overflow, check_overflow(options))
ON_CPU(float16_refusals, check_refusals(options))
