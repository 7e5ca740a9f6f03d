/* Shifts and boxes take the pixels that their rules name. */
#include <math.h>

#include "tests/compute/suite.h"

static void check_row(const outcome *o, const float *wanted, int count) {
    for (int x = 0; check_status(o, CRK_OK) && x < count; x++) {
        check(o->pixels[x] == wanted[x], o->label, "pixel %d is %g, not %g", x, o->pixels[x],
              wanted[x]);
    }
}

/* Each pixel of the input is one more than its index. */
static void check_line(crk_options options, test_case spec, crk_geometry own, const float *wanted) {
    spec.shape = (crk_shape){6, 1, 1};
    spec.count = 2;
    fixture f = fixture_of(&spec);
    for (int i = 0; i < 12; i++) {
        f.pixels[i] = (float)i + 1;
    }
    f.geometry[0] = f.geometry[1] = own;
    run_mode mode = native_mode(options.backend);
    mode.in_place = true;
    outcome o = run_case(&f, options, mode);
    check_row(&o, wanted, (int)f.output.nx);
    outcome_free(&o);
    fixture_free(&f);
}

/* The micrograph is 9 px wide. */
static void check_rules(crk_options options) {
    const test_case repeated = {"repeated", .steps = {EXTRACT(0)}};
    const test_case filled = {"filled", .steps = {EXTRACT(CRK_FILL_CONSTANT, .fill_value = -1)}};
    const test_case restored = {"restored",
                                .steps = {EXTRACT(CRK_FILL_CONSTANT), REPEAT_EDGE(4, 1, 1)}};
    const test_case shifted = {"shifted", .steps = {SHIFT(.per_image = OWN_SHIFT)}};
#define AT(x) ((crk_geometry){.coordinate = {(x)}})
    check_line(options, repeated, AT(1.9), (float[]){1, 1, 1, 2, 3, 4});
    check_line(options, repeated, AT(-1.9), (float[]){1, 1, 1, 1, 1, 2});
    check_line(options, repeated, AT(11), (float[]){9, 9, 9, 9, 9, 9});
    check_line(options, filled, AT(8), (float[]){6, 7, 8, 9, -1, -1});
    check_line(options, restored, AT(0), (float[]){1, 1, 1, 2});
    check_line(options, shifted, (crk_geometry){.shift = {2}, .scale = 3},
               (float[]){0, 0, 3, 6, 9, 12});
    check_line(options, shifted, (crk_geometry){.shift = {-1}, .scale = 1},
               (float[]){2, 3, 4, 5, 6, 0});
}

ON_ALL(boxes_and_shifts_follow_their_rules, check_rules(options))

enum { SIDE = 64 };

/* It would be the third pixel of the row of a box that ends in the micrograph's first two. */
static void confine_nan(crk_options options) {
    fixture f = fixture_of(&(test_case){"boxes",
                                        {SIDE, SIDE, 1},
                                        3,
                                        .data = DATA_COUNTS,
                                        .steps = {EXTRACT(0), HIGHPASS(2), NORMALIZE(20)}});
    f.geometry[0] = (crk_geometry){.coordinate = {2 - SIDE / 2.0, SIDE / 2.0}};
    f.geometry[1] = (crk_geometry){.coordinate = {SIDE / 2.0, SIDE / 2.0}};
    f.geometry[2] = (crk_geometry){.coordinate = {3 + SIDE / 2.0, SIDE / 2.0}};
    outcome clean = run_case(&f, options, native_mode(options.backend));
    f.pixels[2] = NAN;
    outcome o = run_case(&f, options, native_mode(options.backend));
    if (check_status(&clean, CRK_OK) && check_status(&o, CRK_ERROR_NONFINITE)) {
        check(o.results[f.step_count].flags & CRK_FLAG_NONFINITE, o.label, "box 1 has no flag");
        check_same_image(&o, &clean, 0);
        check_same_image(&o, &clean, 2);
    }
    outcome_free(&o);
    outcome_free(&clean);
    fixture_free(&f);
}

ON_ALL(a_nan_spoils_only_the_boxes_that_hold_it, confine_nan(options))

/* A stage is a line of the description. */
static void check_stages(crk_options options, test_case spec, const char *words) {
    spec.shape = (crk_shape){96, 96, 1};
    spec.count = 2;
    fixture f = fixture_of(&spec);
    crk_plan *plan = must_plan(&f, options);
    check(strstr(crk_plan_describe(plan), words) != NULL, f.name, "it is planned as %s",
          crk_plan_describe(plan));
    crk_summary summary = {.size = sizeof summary};
    SUCCEEDS(crk_plan_summary(plan, 0, &summary));
    check(summary.input.nx == f.input.nx && summary.output.nx == 96, f.name,
          "the first step's shapes are wrong");
    crk_plan_destroy(plan);
    fixture_free(&f);
}

static void share_transforms(crk_options options) {
    check_stages(options,
                 (test_case){"gains", .steps = {PHASE_FLIP(1), GAIN(2), LOWPASS(9), RESIZE(64)}},
                 "phase flip + gain + low-pass + resize,");
    const bool fuses = options.backend == CRK_BACKEND_CUDA && !options.plain_kernels;
    check_stages(options, (test_case){"boxes", .steps = {EXTRACT(0), RESIZE(64)}},
                 fuses ? "extract + resize," : "extract,");
}

ON_FAST(steps_share_their_transforms, share_transforms(options))
