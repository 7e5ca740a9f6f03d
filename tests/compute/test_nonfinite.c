/* A NaN or infinity stays in its own image, and is reported with that image's number. */
#include <math.h>
#include <stdio.h>

#include "tests/compute/suite.h"

enum { IMAGES = 4, SPOILED = 1 };

static bool is_flagged(const outcome *o, int64_t image) {
    uint32_t flags = 0;
    for (int step = 0; step < o->f->step_count; step++) {
        flags |= o->results[image * o->f->step_count + step].flags;
    }
    return flags & CRK_FLAG_NONFINITE;
}

/* Whether the bad pixel is read at all depends on the case: the reference says. */
static bool check_spoiled(const outcome *o, const outcome *reference, const outcome *clean) {
    const bool read = reference->status == CRK_ERROR_NONFINITE;
    char number[32];
    (void)snprintf(number, sizeof number, "image %lld ", (long long)o->f->first_image + SPOILED);
    bool good = check_status(o, reference->status) &&
                check(is_flagged(o, SPOILED) == read, o->label, "the flag and the status differ") &&
                check(!read || strstr(o->message, number) != NULL, o->label, "\"%s\" is not in: %s",
                      number, o->message);
    for (int64_t image = 0; good && image < IMAGES; image++) {
        good = image == SPOILED || check_same_image(o, clean, image);
    }
    return good;
}

static bool check_pixel(crk_plan *plan, const outcome *clean, int32_t scan_all, int64_t index,
                        float value) {
    const fixture *f = clean->f;
    float *pixel = &f->pixels[SPOILED * pixels_of(f->spec.shape) + index];
    const float saved = *pixel;
    crk_options options = options_for(CRK_BACKEND_REFERENCE);
    options.scan_all = scan_all;
    bool good = true;
    *pixel = value;
    for (int in_place = 0; good && in_place < 2; in_place++) {
        char name[64];
        (void)snprintf(name, sizeof name, "%g at %lld, in_place %d, scan_all %d", value,
                       (long long)index, in_place, scan_all);
        run_mode mode = {.name = name, .in_place = in_place};
        outcome reference = run_case(f, options, mode);
        mode.memory = native_mode(crk_plan_backend(plan)).memory;
        outcome o = run_plan(plan, f, mode);
        good = check_spoiled(&o, &reference, clean);
        outcome_free(&o);
        outcome_free(&reference);
    }
    *pixel = saved;
    return good;
}

static void check_isolation(const fixture *f, crk_options options) {
    const crk_shape s = f->spec.shape;
    const int64_t middle = (s.nz / 2 * s.ny + s.ny / 2) * s.nx + s.nx / 2;
    /* Boxes share their micrograph's pixels: see test_particles.c. */
    bool good = !f->extracts;
    for (options.scan_all = 0; good && options.scan_all < 2; options.scan_all++) {
        crk_plan *plan = must_plan(f, options);
        if (plan == NULL) {
            return;
        }
        outcome clean = run_plan(plan, f, native_mode(options.backend));
        good = check_pixel(plan, &clean, options.scan_all, middle, NAN) &&
               check_pixel(plan, &clean, options.scan_all, 0, INFINITY) &&
               check_pixel(plan, &clean, options.scan_all, pixels_of(s) - 1, -NAN);
        /* Nothing of it stays behind in the plan. */
        outcome after = run_plan(plan, f, native_mode(options.backend));
        check_same(&after, &clean);
        outcome_free(&after);
        outcome_free(&clean);
        crk_plan_destroy(plan);
    }
}

/* Odd boxes matter most: a transform may be tempted to pair the last row of one image with the
 * first of the next. */
static void isolate(crk_options options) {
    const crk_shape shapes[] = {{33, 31, 1}, {64, 64, 1}, {9, 9, 9}, {45, 1, 1}};
    case_walk walk = {check_isolation, options, {21, 21, 1}, IMAGES, false};
    all_cases(&walk);
    walk.core_only = true;
    walk_shapes(walk, all_cases, shapes, COUNT_OF(shapes));
}

ON_FAST(nonfinite_isolation, isolate(options))

/* A row through the middle crosses every border between what is read and what is not, and a vector
 * load reaches over those. */
static void check_row(const fixture *f, crk_options options) {
    const crk_shape s = f->spec.shape;
    crk_plan *plan = must_plan(f, options);
    if (plan == NULL) {
        return;
    }
    outcome clean = run_plan(plan, f, native_mode(options.backend));
    for (int64_t x = 0; x < s.nx && check_pixel(plan, &clean, 0, s.ny / 2 * s.nx + x, NAN);) {
        x++;
    }
    outcome_free(&clean);
    crk_plan_destroy(plan);
}

static void borders(crk_options options) {
    const case_walk walk = {check_row, options, {20, 20, 1}, IMAGES, false};
    mask_cases(&walk);
    normalize_cases(&walk);
}

ON_FAST(nonfinite_borders, borders(options))

/* Which pixels count as read, stated outright. */
static void check_reading(crk_options options) {
    enum { CORNER = 0, MIDDLE = 8 * 16 + 8 };
    const struct {
        crk_step step;
        int pixel;
        bool in_place, scan_all, flagged;
    } rows[] = {
        {MASK(4, .edge = 2), CORNER, true, false, true},
        {MASK(4, .edge = 2), MIDDLE + 5, true, false, true},
        {MASK(4, .edge = 2), MIDDLE, true, false, false},
        {MASK(4, .edge = 2), MIDDLE, false, false, true},
        {MASK(4, .edge = 2), MIDDLE, true, true, true},
        {MASK(4, .edge = 2, .fill = CRK_FILL_CONSTANT), CORNER, false, false, false},
        {MASK(4, .edge = 2, .fill = CRK_FILL_CONSTANT), CORNER, false, true, true},
        {MASK(4, .edge = 2, .fill = CRK_FILL_CONSTANT), MIDDLE + 6, false, false, false},
        {BACKGROUND(4), MIDDLE, true, false, false},
        {STATISTICS(4), MIDDLE, true, false, false},
        {STATISTICS(4), CORNER, true, false, true},
        {PARTICLE_STATISTICS(4), MIDDLE, true, false, true},
        {PARTICLE_STATISTICS(4), CORNER, true, false, true},
        {NORMALIZE(4), MIDDLE, true, false, true},
        {LOWPASS(4), MIDDLE, true, false, true},
        {MAKE_MASK(0), MIDDLE, true, false, true},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "row %zu", i);
        fixture f = fixture_of(&(test_case){name, {16, 16, 1}, 2, .steps = {rows[i].step}});
        f.pixels[256 + rows[i].pixel] = NAN;
        run_mode mode = native_mode(options.backend);
        mode.in_place = rows[i].in_place;
        options.scan_all = rows[i].scan_all;
        outcome o = run_case(&f, options, mode);
        check_status(&o, rows[i].flagged ? CRK_ERROR_NONFINITE : CRK_OK);
        check(!is_flagged(&o, 0) && is_flagged(&o, 1) == rows[i].flagged, o.label, "wrong flags");
        outcome_free(&o);
        fixture_free(&f);
    }
}

/* A NaN that a step makes, or takes from the caller's fill, is flagged like one in the input. */
static void check_made(crk_options options) {
    const crk_step steps[] = {MASK(4, .edge = 2, .fill = CRK_FILL_VALUES),
                              MASK(4, .edge = 2, .fill = CRK_FILL_IMAGES), BFACTOR(-1000)};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        fixture f = fixture_of(&(test_case){"made", {16, 16, 1}, 2, .steps = {steps[i]}});
        float *source = f.fill_values != NULL   ? &f.fill_values[1]
                        : f.fill_images != NULL ? &f.fill_images[256]
                                                : &f.pixels[256];
        *source = steps[i].kind == CRK_STEP_BFACTOR ? 1e30F : NAN;
        outcome o = run_case(&f, options, native_mode(options.backend));
        check_status(&o, CRK_ERROR_NONFINITE);
        check(!is_flagged(&o, 0) && is_flagged(&o, 1), o.label, "wrong flags in case %zu", i);
        outcome_free(&o);
        fixture_free(&f);
    }
}

ON_ALL(nonfinite_rules, (check_reading(options), check_made(options)))
