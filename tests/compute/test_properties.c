/* What must hold of each operation, with no second implementation to compare with. */
#include <math.h>
#include <stdlib.h>

#include "tests/compute/suite.h"

static const crk_shape shapes[] = {{64, 64, 1}, {35, 29, 1}, {17, 17, 17}};

static outcome run_native(const fixture *f, crk_options options) {
    const outcome o = run_case(f, options, native_mode(options.backend));
    check_status(&o, CRK_OK);
    return o;
}

static fixture fixture_with(const char *name, crk_shape shape, int64_t count, crk_step step) {
    return fixture_of(&(test_case){name, shape, count, .steps = {step}});
}

static void finish(outcome *o, fixture *f) {
    outcome_free(o);
    fixture_free(f);
}

static double radius_at(crk_shape s, int64_t i) {
    const int64_t x = i % s.nx - s.nx / 2;
    const int64_t y = i / s.nx % s.ny - s.ny / 2;
    const int64_t z = i / s.nx / s.ny % s.nz - s.nz / 2;
    return sqrt((double)(x * x + y * y + z * z));
}

/* Of data that stays below 10. */
static bool near(double a, double b) {
    return fabs(a - b) <= 1e-5;
}

static bool same_float(float a, float b) {
    return a == b && signbit(a) == signbit(b);
}

/* Checks `condition` for each i below `count`. */
#define EVERYWHERE(o, count, condition)                                                            \
    do {                                                                                           \
        int64_t i = 0;                                                                             \
        while (i < (count) && (condition)) {                                                       \
            i++;                                                                                   \
        }                                                                                          \
        check(i == (count), (o).label, "at pixel %lld, not %s", (long long)i, #condition);         \
    } while (0)

static void constant_is_kept(crk_options options, crk_shape shape) {
    const crk_step steps[] = {MASK(5, .edge = 3),
                              MASK(5, .fill = CRK_FILL_NOISE),
                              LOWPASS(4, .edge = 2),
                              BFACTOR(30),
                              RESIZE(12),
                              HIGHPASS(0)};
    for (size_t s = 0; s < COUNT_OF(steps); s++) {
        if (steps[s].kind == CRK_STEP_RESIZE && shape.nx != shape.ny) {
            continue;
        }
        fixture f = fixture_of(&(test_case){"constant", shape, 1, {steps[s]}, .data = DATA_BLANK});
        outcome o = run_native(&f, options);
        const double wanted = steps[s].kind == CRK_STEP_HIGHPASS ? 0 : f.pixels[0];
        EVERYWHERE(o, pixels_of(f.output), near(o.pixels[i], wanted));
        finish(&o, &f);
    }
}

static void zones_are_exact(crk_options options, crk_shape shape) {
    const float awkward[] = {-0.0F, 1e-42F, 3e38F};
    const int64_t n = pixels_of(shape);
    for (crk_fill fill = CRK_FILL_BACKGROUND; fill <= CRK_FILL_IMAGES; fill++) {
        fixture f = fixture_with("exact", shape, 1,
                                 (crk_step)MASK(5, .edge = 2, .fill = fill, .fill_value = 0.1));
        for (int64_t i = 0; i < n; i += 2) {
            f.pixels[i] = radius_at(shape, i) <= 5 ? awkward[i % 3] : f.pixels[i];
        }
        outcome o = run_native(&f, options);
        const float value = fill == CRK_FILL_VALUES     ? f.fill_values[0]
                            : fill == CRK_FILL_CONSTANT ? 0.1F
                                                        : (float)o.results->mean;
        EVERYWHERE(o, n, radius_at(shape, i) > 5 || same_float(o.pixels[i], f.pixels[i]));
        EVERYWHERE(o, n,
                   radius_at(shape, i) < 7 ||
                       o.pixels[i] == (fill == CRK_FILL_IMAGES ? f.fill_images[i] : value));
        finish(&o, &f);
    }
}

/* Image 2 is a combination of the other two, before and after. */
static void steps_are_linear(crk_options options, crk_shape shape) {
    const crk_step steps[] = {MASK(5, .edge = 3), MASK(0, .weights = random_weights),
                              LOWPASS(6, .edge = 4), BFACTOR(20), WINDOW(20, 30, shape.nz)};
    const int64_t n = pixels_of(shape);
    for (size_t s = 0; s < COUNT_OF(steps); s++) {
        fixture f = fixture_with("linear", shape, 3, steps[s]);
        for (int64_t i = 0; i < n; i++) {
            f.pixels[2 * n + i] = 0.5F * f.pixels[i] - 0.75F * f.pixels[n + i];
        }
        outcome o = run_native(&f, options);
        const int64_t m = pixels_of(f.output);
        EVERYWHERE(o, m, near(o.pixels[2 * m + i], 0.5 * o.pixels[i] - 0.75 * o.pixels[m + i]));
        finish(&o, &f);
    }
}

static void passes_add_up(crk_options options, crk_shape shape) {
    for (int edge = 0; edge <= 12; edge += 4) {
        fixture f = fixture_with("complement", shape, 1, crk_step_lowpass(5, edge));
        outcome low = run_native(&f, options);
        f.spec.steps[0].kind = CRK_STEP_HIGHPASS;
        outcome high = run_native(&f, options);
        EVERYWHERE(low, pixels_of(shape), near(low.pixels[i] + high.pixels[i], f.pixels[i]));
        outcome_free(&high);
        finish(&low, &f);
    }
}

static void halves_make_the_mask(crk_options options, crk_shape shape) {
    fixture f =
        fixture_with("halves", shape, 3, (crk_step)MASK(6, .edge = 2, .fill = CRK_FILL_VALUES));
    f.spec.steps[0].kind = CRK_STEP_BACKGROUND;
    outcome measured = run_native(&f, options);
    memcpy(f.fill_values, measured.background_values, 3 * sizeof(float));
    f.spec.steps[0].kind = CRK_STEP_MASK;
    outcome blended = run_native(&f, options);
    f.spec.steps[0].fill = CRK_FILL_BACKGROUND;
    outcome whole = run_native(&f, options);
    EVERYWHERE(whole, 3 * pixels_of(shape), near(whole.pixels[i], blended.pixels[i]));
    outcome_free(&measured);
    outcome_free(&blended);
    finish(&whole, &f);
}

static void steps_undo(crk_options options, crk_shape s) {
    fixture f = fixture_of(&(test_case){
        "undo", s, 2,
        .steps = {INVERT, WINDOW(s.nx + 3, s.ny + 4, s.nz + 1), INVERT, WINDOW(s.nx, s.ny, s.nz)}});
    outcome o = run_native(&f, options);
    EVERYWHERE(o, 2 * pixels_of(s), same_float(o.pixels[i], f.pixels[i]));
    finish(&o, &f);
}

static void no_background_changes_nothing(crk_options options, crk_shape shape) {
    /* The radius of the farthest corner, exactly. */
    fixture f = fixture_with("no background", shape, 1, crk_step_mask(radius_at(shape, 0), 3));
    outcome o = run_native(&f, options);
    EVERYWHERE(o, pixels_of(shape), same_float(o.pixels[i], f.pixels[i]));
    check(o.results->flags == CRK_FLAG_NO_BACKGROUND && o.results->mean == 0 &&
              o.results->coverage.inside == (uint64_t)pixels_of(shape),
          o.label, "the flags are %u", o.results->flags);
    finish(&o, &f);
}

static void background_is_standard(crk_options options, crk_shape shape) {
    fixture f = fixture_of(
        &(test_case){"standard", shape, 3, {NORMALIZE(6), STATISTICS(6)}, .data = DATA_BLANK});
    outcome o = run_native(&f, options);
    const crk_result *after = &o.results[3];
    check(near(after->mean, 0) && near(after->deviation, 1) && near(after->ramp_x, 0) &&
              near(after->ramp_y, 0),
          o.label, "the background has mean %g and deviation %g", after->mean, after->deviation);
    check(o.results[0].flags == CRK_FLAG_BLANK && o.results[2].flags == 0 &&
              o.results[4].flags == CRK_FLAG_BLANK,
          o.label, "the wrong images are blank");
    EVERYWHERE(o, pixels_of(shape), near(o.pixels[i], shape.nz == 1 ? 0 : f.pixels[i]));
    finish(&o, &f);
}

/* Squares of such pixels are beyond float32. The answer is the same, or there is a flag. */
static void units_do_not_matter(crk_options options, crk_shape shape) {
    const int64_t n = pixels_of(shape);
    fixture f = fixture_with("units", shape, 3, crk_step_normalize(6));
    for (int64_t i = 0; i < n; i++) {
        f.pixels[n + i] = ldexpf(f.pixels[i], 80);
        f.pixels[2 * n + i] = ldexpf(f.pixels[i], -72);
    }
    outcome o = run_case(&f, options, native_mode(options.backend));
    check(o.results[0].flags == 0 && o.results[0].residual > 0, o.label, "%s", o.message);
    EVERYWHERE(o, 3 * n, o.results[i / n].flags != 0 || near(o.pixels[i], o.pixels[i % n]));
    finish(&o, &f);
}

static void dust_is_found(crk_options options, crk_shape shape) {
    fixture f =
        fixture_with("dust", shape, 1, (crk_step)NORMALIZE(6, .white_dust = 6, .black_dust = 6));
    const int64_t middle = (shape.nz / 2 * shape.ny + shape.ny / 2) * shape.nx + shape.nx / 2;
    f.pixels[middle] = f.pixels[middle + 1] = 1000;
    f.pixels[middle + 2] = -1000;
    outcome o = run_native(&f, options);
    check(o.results->dust == 3, o.label, "%llu pixels were replaced",
          (unsigned long long)o.results->dust);
    EVERYWHERE(o, pixels_of(shape), fabsf(o.pixels[i]) < 6);
    finish(&o, &f);
}

/* In the background of one image: the mean of z to the `power`, and of z times another's z. */
static double moment(const outcome *o, int power, const outcome *other, int64_t other_image) {
    const int64_t n = pixels_of(o->f->output);
    double sum = 0;
    for (int64_t i = 0; i < n; i++) {
        const double z = (o->pixels[i] - o->results->mean) / o->results->deviation;
        const crk_result *result = other == NULL ? NULL : &other->results[other_image];
        sum += pow(z, power) *
               (other == NULL
                    ? 1
                    : (other->pixels[other_image * n + i] - result->mean) / result->deviation);
    }
    return sum / (double)n;
}

/* Each margin is five standard errors of 65536 draws. */
static void noise_is_gaussian(crk_options options) {
    fixture f = fixture_with("noise", (crk_shape){256, 256, 1}, 2,
                             (crk_step)MASK(0, .fill = CRK_FILL_NOISE));
    outcome o = run_native(&f, options);
    options.seed += (uint64_t)1 << 32;
    outcome reseeded = run_native(&f, options);
    check(fabs(moment(&o, 1, NULL, 0)) < 0.02, o.label, "the mean is off");
    check(fabs(moment(&o, 2, NULL, 0) - 1) < 0.028, o.label, "the variance is off");
    check(fabs(moment(&o, 4, NULL, 0) - 3) < 0.2, o.label, "the tails are off");
    check(fabs(moment(&o, 1, &o, 1)) < 0.02, o.label, "two images share their noise");
    check(fabs(moment(&o, 1, &reseeded, 0)) < 0.02, o.label, "two seeds give the same noise");
    outcome_free(&reseeded);
    finish(&o, &f);
}

/* A flat particle has no deviation, wherever it lies and however far the background is from it. */
static void flat_particle(crk_options options) {
    fixture f = fixture_with("flat", (crk_shape){32, 32, 1}, 1,
                             (crk_step)PARTICLE_STATISTICS(4, .center = {9, -7}));
    for (int64_t i = 0; i < 32 * 32; i++) {
        f.pixels[i] = llabs(i % 32 - 25) <= 4 && llabs(i / 32 - 9) <= 4 ? 0.1F : 1e7F;
    }
    outcome o = run_native(&f, options);
    check(fabs(o.results->mean - 0.1F) <= 1e-15 && o.results->deviation <= 1e-15, o.label,
          "the mean is %.17g and the deviation %g", o.results->mean, o.results->deviation);
    finish(&o, &f);
}

ON_ALL(flat_particle, flat_particle(options))

/* Each kernel that draws takes the run's seed in place of the plan's. */
static void check_seed_of_run(const fixture *f, crk_options options) {
    outcome wanted = run_native(f, options);
    const uint64_t seed = options.seed;
    options.seed = 1;
    crk_plan *plan = must_plan(f, options);
    staged s = stage_case(f, native_mode(options.backend));
    s.batch.seed = &seed;
    const crk_status status = crk_run(plan, &s.batch);
    outcome found = outcome_of(&s, options.backend,
                               status == CRK_OK ? crk_finish(plan, s.batch.stream) : status);
    check_same(&found, &wanted);
    unstage(&s, found.label);
    crk_plan_destroy(plan);
    outcome_free(&found);
    outcome_free(&wanted);
}

ON_ALL(seed_of_a_run,
       all_cases(&(case_walk){check_seed_of_run, options, {32, 32, 1}, 2, .core_only = true}))

/* By trying every pixel. */
static double distance_to_solid(const fixture *f, int64_t from) {
    const crk_shape s = f->spec.shape;
    double least = INFINITY;
    for (int64_t to = 0; to < pixels_of(s); to++) {
        if (f->pixels[to] >= f->spec.steps[0].threshold) {
            const int64_t x = to % s.nx - from % s.nx;
            const int64_t y = to / s.nx % s.ny - from / s.nx % s.ny;
            const int64_t z = to / s.nx / s.ny - from / s.nx / s.ny;
            least = fmin(least, (double)(x * x + y * y + z * z));
        }
    }
    return sqrt(least);
}

static void distances_are_exact(crk_options options, crk_shape shape) {
    fixture f = fixture_with("distances", shape, 1, (crk_step)MAKE_MASK(0.9, .edge = 100));
    outcome o = run_native(&f, options);
    EVERYWHERE(o, pixels_of(shape),
               near(o.pixels[i], (1 + cos(M_PI * distance_to_solid(&f, i) / 100)) / 2));
    finish(&o, &f);
}

static void check_properties(crk_options options) {
    void (*const properties[])(crk_options, crk_shape) = {constant_is_kept,
                                                          zones_are_exact,
                                                          steps_are_linear,
                                                          passes_add_up,
                                                          halves_make_the_mask,
                                                          steps_undo,
                                                          no_background_changes_nothing,
                                                          background_is_standard,
                                                          units_do_not_matter,
                                                          dust_is_found,
                                                          distances_are_exact};
    for (size_t i = 0; i < COUNT_OF(properties) * COUNT_OF(shapes); i++) {
        properties[i / COUNT_OF(shapes)](options, shapes[i % COUNT_OF(shapes)]);
    }
    noise_is_gaussian(options);
}

ON_ALL(properties, check_properties(options))

/* Normalising would raise whatever rounding the transforms left to a deviation of 1. */
static void blank_survives_highpass(crk_options options) {
    const crk_shape boxes[] = {{64, 64, 1},   {200, 200, 1}, {74, 74, 1},
                               {100, 100, 1}, {35, 29, 1},   {17, 17, 17}};
    for (size_t b = 0; b < COUNT_OF(boxes); b++) {
        fixture f = fixture_of(&(test_case){
            "blank", boxes[b], 1, {HIGHPASS(3, .edge = 2), NORMALIZE(6)}, .data = DATA_BLANK});
        outcome o = run_native(&f, options);
        check(o.results[1].flags == CRK_FLAG_BLANK, o.label, "the image is not flagged as blank");
        EVERYWHERE(o, pixels_of(boxes[b]), near(o.pixels[i], 0));
        finish(&o, &f);
    }
}

ON_ALL(blank_survives_highpass, blank_survives_highpass(options))

static double wave_at(crk_shape s, int64_t i) {
    const int64_t x = i % s.nx, y = i / s.nx % s.ny, z = i / s.nx / s.ny;
    return 1 + cos(0.3 + 2 * M_PI *
                             (3 * (double)x / (double)s.nx - 2 * (double)y / (double)s.ny +
                              (double)z / (double)s.nz));
}

static void a_wave_survives_an_oblong_resize(crk_options options) {
    static const crk_shape boxes[][2] = {{{56, 40, 1}, {28, 20, 1}},
                                         {{30, 40, 1}, {15, 20, 1}},
                                         {{15, 9, 21}, {20, 12, 28}},
                                         {{32, 32, 16}, {16, 16, 8}}};
    for (size_t b = 0; b < COUNT_OF(boxes); b++) {
        fixture f = fixture_with("wave", boxes[b][0], 1,
                                 (crk_step){.kind = CRK_STEP_RESIZE, .box = boxes[b][1]});
        for (int64_t i = 0; i < pixels_of(boxes[b][0]); i++) {
            f.pixels[i] = (float)wave_at(boxes[b][0], i);
        }
        outcome o = run_native(&f, options);
        EVERYWHERE(o, pixels_of(f.output), near(o.pixels[i], wave_at(f.output, i)));
        finish(&o, &f);
    }
}

ON_ALL(a_wave_survives_an_oblong_resize, a_wave_survives_an_oblong_resize(options))

/* With one array for both, a background step feeds a later mask, in any memory. */
static void background_feeds_a_mask(crk_options options, crk_memory memory) {
    fixture f = fixture_of(&(test_case){
        "fed", shapes[0], 3,
        .steps = {BACKGROUND(6, .edge = 2), MASK(6, .edge = 2, .fill = CRK_FILL_VALUES)}});
    crk_plan *plan = must_plan(&f, options);
    staged s = stage_case(&f, (run_mode){.name = "one array", .memory = memory});
    s.batch.fill_values = s.batch.background_values;
    SUCCEEDS(crk_run(plan, &s.batch));
    outcome fed = outcome_of(&s, options.backend, crk_finish(plan, s.batch.stream));
    unstage(&s, fed.label);
    crk_plan_destroy(plan);

    f.spec.steps[1].fill = CRK_FILL_BACKGROUND;
    outcome whole = run_native(&f, options);
    EVERYWHERE(whole, 3 * pixels_of(shapes[0]), near(whole.pixels[i], fed.pixels[i]));
    outcome_free(&fed);
    finish(&whole, &f);
}

ON_ALL(background_feeds_a_mask, background_feeds_a_mask(options, CRK_MEMORY_HOST))
ON_CUDA(background_feeds_a_mask_on_the_device, background_feeds_a_mask(options, CRK_MEMORY_DEVICE))

/* The squares of such pixels are far beyond a float. */
static void any_magnitude_will_do(crk_options options, crk_shape shape) {
    const crk_step steps[] = {NORMALIZE(6), MASK(6, .edge = 2, .fill = CRK_FILL_NOISE)};
    const int powers[] = {-115, -70, 70, 115};
    for (size_t n = 0; n < COUNT_OF(steps) * COUNT_OF(powers); n++) {
        const int power = powers[n / COUNT_OF(steps)];
        fixture f = fixture_with("magnitude", shape, 1, steps[n % COUNT_OF(steps)]);
        outcome usual = run_native(&f, options);
        for (int64_t i = 0; i < pixels_of(shape); i++) {
            f.pixels[i] = ldexpf(f.pixels[i], power);
        }
        outcome o = run_native(&f, options);
        const int back = f.spec.steps[0].kind == CRK_STEP_MASK ? -power : 0;
        EVERYWHERE(o, pixels_of(shape), near(ldexpf(o.pixels[i], back), usual.pixels[i]));
        outcome_free(&usual);
        finish(&o, &f);
    }
}

ON_FAST(any_magnitude_will_do,
        (any_magnitude_will_do(options, shapes[0]), any_magnitude_will_do(options, shapes[1])))

/* Sums are taken about the first pixel, which here is hot and no part of the background. */
static void a_hot_first_pixel_does_no_harm(crk_options options) {
    const crk_step steps[] = {NORMALIZE(20, .center = {-28, -28}),
                              MASK(20, .center = {-28, -28}, .fill = CRK_FILL_NOISE)};
    for (size_t s = 0; s < COUNT_OF(steps); s++) {
        fixture f = fixture_with("hot", shapes[0], 1, steps[s]);
        outcome usual = run_native(&f, options);
        f.pixels[0] = 100;
        outcome o = run_native(&f, options);
        EVERYWHERE(o, pixels_of(shapes[0]), i == 0 || near(o.pixels[i], usual.pixels[i]));
        outcome_free(&usual);
        finish(&o, &f);
    }
}

ON_FAST(a_hot_first_pixel_does_no_harm, a_hot_first_pixel_does_no_harm(options))
