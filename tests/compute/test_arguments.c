/* Bad input gets a status and a message that names the cause, and nothing is written. */
#include <math.h>

#include "tests/compute/suite.h"

enum { SIDE = 16, PIXELS = SIDE * SIDE };
static const crk_shape box = {SIDE, SIDE, 1};

static crk_status try_plan(crk_shape shape, const crk_step *steps, size_t count,
                           const crk_options *options) {
    crk_plan *plan = NULL;
    const crk_status status = crk_plan_create(&plan, shape, steps, count, options);
    check((plan != NULL) == (status == CRK_OK), "plan", "it does not match the status %d", status);
    crk_plan_destroy(plan);
    return status;
}

static crk_status try_step(crk_shape shape, crk_step step) {
    const crk_options options = options_for(CRK_BACKEND_CPU);
    step.size = sizeof step;
    return try_plan(shape, &step, 1, &options);
}

#define BAD(call, words) REFUSES(call, CRK_ERROR_ARGUMENT, words)
#define BAD_STEP(words, ...) BAD(try_step(box, (crk_step)__VA_ARGS__), words)
#define BAD_SHAPE(words, ...) BAD(try_plan((crk_shape){__VA_ARGS__}, NULL, 0, NULL), words)
#define BAD_OPTION(field, value)                                                                   \
    BAD(try_plan(box, NULL, 0, &(crk_options){sizeof(crk_options), .field = (value)}), #field)

Test(arguments, shapes) {
    BAD_SHAPE("at least 1", 0, 4, 1);
    BAD_SHAPE("at least 1", 4, -4, 1);
    BAD_SHAPE("nz = 1 in 2D", 4, 4, 0);
    BAD_SHAPE("too large", CRK_MAX_SIDE + 1, 1, 1);
    BAD_SHAPE("too large", 1 << 14, 1 << 14, (1 << 12) + 1);
    BAD_SHAPE("too large", CRK_MAX_SIDE, CRK_MAX_SIDE, CRK_MAX_SIDE);
    BAD_SHAPE("too large", INT64_MAX, INT64_MAX, INT64_MAX);
    conclude();
}

Test(arguments, options) {
    BAD_OPTION(backend, (crk_backend)4);
    BAD_OPTION(threads, -1);
    BAD_OPTION(threads, 1 << 20);
    BAD_OPTION(expected_memory, (crk_memory)3);
    BAD_OPTION(expected_images, -1);
    BAD_OPTION(max_pending, -1);
    BAD_OPTION(grid_blocks, -1);
    BAD_OPTION(block_threads, -32);
    BAD_OPTION(reserved, 1);
    BAD_OPTION(reserved_2, 1);
    conclude();
}

Test(arguments, step_lists) {
    const crk_options options = options_for(CRK_BACKEND_CPU);
    crk_step steps[CRK_MAX_STEPS + 1];
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        steps[i] = crk_step_normalize(4);
        steps[i].white_dust = 3;
    }
    SUCCEEDS(try_plan(box, steps, CRK_MAX_STEPS, &options));
    BAD(try_plan(box, steps, CRK_MAX_STEPS + 1, NULL), "up to 32");
    BAD(try_plan(box, NULL, 1, NULL), "NULL");
    BAD(crk_plan_create(NULL, box, steps, 1, NULL), "NULL");
    steps[2] = crk_step_mask(4, -1);
    BAD(try_plan(box, steps, 3, NULL), "step 2 (mask)");
    BAD_STEP("crk_step_kind", {0});
    BAD_STEP("crk_step_kind", {.kind = (crk_step_kind)99});
    BAD_STEP("reserved", MASK(4, .reserved = 1));
    BAD_STEP("per_image", MASK(4, .per_image = 8));
    BAD_STEP("per_image", LOWPASS(4, .per_image = CRK_PER_IMAGE_RADIUS));
    conclude();
}

Test(arguments, masks) {
    float weights[PIXELS] = {[17] = 1.5F};
    BAD_STEP("edge width is -1", MASK(4, .edge = -1));
    BAD_STEP("edge width is nan", MASK(4, .edge = NAN));
    BAD_STEP("edge width is inf", BACKGROUND(4, .edge = INFINITY));
    BAD_STEP("radius is nan", MASK(NAN));
    BAD_STEP("radius is -inf", MASK(-INFINITY));
    BAD_STEP("centre's y", MASK(4, .center = {0, NAN}));
    BAD_STEP("centre's z", MASK(4, .center = {0, 0, 1}));
    BAD_STEP("angles", MASK(6, .tube_radius = 2, .psi = NAN));
    BAD_STEP("tube radius is -2", MASK(6, .tube_radius = -2));
    BAD_STEP("tube radius <= radius", MASK(3, .tube_radius = 4));
    BAD_STEP("<= 7 px", MASK(8, .tube_radius = 4));
    BAD_STEP("crk_fill", MASK(4, .fill = (crk_fill)7));
    BAD_STEP("fill value", MASK(4, .fill = CRK_FILL_CONSTANT, .fill_value = 1e39));
    BAD_STEP("pixel 17 is 1.5", MASK(0, .weights = weights));
    weights[17] = NAN;
    BAD_STEP("pixel 17 is nan", MASK(0, .weights = weights));
    BAD_STEP("neither a tube", MASK(6, .tube_radius = 2, .weights = weights));
    conclude();
}

Test(arguments, other_steps) {
    BAD_STEP("diameter of 18 px is beyond the box of 16", NORMALIZE(9));
    BAD_STEP("radius is -1", NORMALIZE(-1));
    BAD_STEP("dust", NORMALIZE(4, .white_dust = NAN));
    BAD_STEP("no background", NORMALIZE(4, .tube_radius = 7.5));
    BAD(try_step((crk_shape){9, 1, 1}, crk_step_normalize(4)), "leaves 0 background");
    BAD_STEP("cut-off", LOWPASS(crk_shell(box, 0, 8)));
    BAD_STEP("cut-off", HIGHPASS(-1));
    BAD_STEP("edge width", LOWPASS(4, .edge = -2));
    BAD_STEP("B-factor is nan", BFACTOR(NAN));
    BAD_STEP("overflows", BFACTOR(-2000));
    BAD_STEP("even", RESIZE(9));
    BAD_STEP("even", RESIZE(0));
    BAD_STEP("too large", RESIZE(2 * CRK_MAX_SIDE));
    BAD_STEP("stay a square", {.kind = CRK_STEP_RESIZE, .box = {8, 6, 1}});
    BAD(try_step((crk_shape){16, 12, 1}, (crk_step)RESIZE(8)), "squares and cubes");
    BAD_STEP("at least 1", WINDOW(8, 8, 0));
    BAD_STEP("whole pixels", {.kind = CRK_STEP_WINDOW, .box = {8, 8, 1}, .center = {0, 0.5}});
    BAD_STEP("centre's z", {.kind = CRK_STEP_WINDOW, .box = {8, 8, 1}, .center = {0, 0, 1}});
    BAD_STEP("threshold is nan", MAKE_MASK(NAN));
    BAD_STEP("edge width", MAKE_MASK(0, .edge = -1));
    BAD(try_step((crk_shape){40000, 1, 1}, (crk_step)MAKE_MASK(0)), "32768");
    conclude();
}

/* Room for an input of two images, and after it for their output. */
static float arena[4 * PIXELS];

static crk_status try_steps(const crk_step *steps, size_t count, const crk_batch *batch) {
    const crk_options options = options_for(CRK_BACKEND_CPU);
    crk_plan *plan = NULL;
    cr_assert_eq(crk_plan_create(&plan, box, steps, count, &options), CRK_OK);
    for (size_t i = 0; i < COUNT_OF(arena); i++) {
        arena[i] = (float)i;
    }
    const crk_status status = crk_run(plan, batch);
    crk_plan_destroy(plan);
    size_t kept = 0;
    while (kept < COUNT_OF(arena) && arena[kept] == (float)kept) {
        kept++;
    }
    check(kept == COUNT_OF(arena), crk_last_error(), "a refused run wrote to float %zu", kept);
    return status;
}

static crk_status try_batch(crk_step step, const crk_batch *batch) {
    step.size = sizeof step;
    return try_steps(&step, 1, batch);
}

/* A good batch, with one field changed. */
#define BAD_BATCH(step, field, value, words)                                                       \
    do {                                                                                           \
        crk_batch batch = crk_batch_of(arena, arena + 2 * PIXELS, 2);                              \
        batch.field = (value);                                                                     \
        BAD(try_batch(step, &batch), words);                                                       \
    } while (0)

Test(arguments, batches) {
    const crk_step mask = crk_step_mask(4, 2);
    crk_result results[2];
    BAD(try_batch(mask, NULL), "batch is NULL");
    BAD_BATCH(mask, input, NULL, "input is NULL");
    BAD_BATCH(mask, output, NULL, "output is NULL");
    BAD_BATCH(mask, count, 0, "count is 0");
    BAD_BATCH(mask, count, -1, "count is -1");
    BAD_BATCH(mask, count, INT64_MAX / PIXELS, "count");
    BAD_BATCH(mask, first_image, -1, "first_image");
    BAD_BATCH(mask, first_image, INT64_MAX, "first_image");
    BAD_BATCH(mask, output, arena + 2 * PIXELS - 1, "overlap");
    BAD_BATCH(mask, memory, CRK_MEMORY_DEVICE, "cannot run on device memory");
    BAD_BATCH(mask, memory, (crk_memory)3, "crk_memory");
    BAD_BATCH(mask, reserved, 1, "reserved");
    BAD_BATCH(mask, device_results, results, "device_results");
    BAD_BATCH(mask, size, 0, "sizeof(crk_batch)");
    BAD_BATCH((crk_step)RESIZE(8), output, arena, "cannot run in place");
    conclude();
}

Test(arguments, fills_and_geometry) {
    const crk_step values = MASK(4, .fill = CRK_FILL_VALUES);
    const crk_step images = MASK(4, .fill = CRK_FILL_IMAGES);
    const crk_step own = MASK(4, .per_image = CRK_PER_IMAGE_RADIUS);
    const crk_geometry geometry[2] = {{.radius = 3}, {.radius = NAN}};
    BAD_BATCH(values, fill_values, NULL, "fill_values");
    BAD_BATCH(images, fill_images, NULL, "fill_images");
    BAD_BATCH(images, fill_images, arena + PIXELS, "overlap");
    BAD_BATCH(own, geometry, NULL, "geometry");
    BAD_BATCH(own, geometry, geometry, "image 1: the radius is nan");
    BAD_BATCH(crk_step_mask(4, 2), geometry, geometry, "per_image");

    float fills[3] = {0};
    crk_batch shifted = crk_batch_of(arena, arena, 2);
    shifted.fill_values = fills;
    shifted.background_values = fills + 1;
    crk_step fed[] = {crk_step_background(4, 2), crk_step_mask(4, 2)};
    fed[1].fill = CRK_FILL_VALUES;
    BAD(try_steps(fed, 2, &shifted), "background_values overlap");
    BAD_BATCH(crk_step_background(4, 2), background_values, arena + 3 * PIXELS, "overlap");
    BAD_BATCH(values, fill_values, arena + 3 * PIXELS, "overlap");
    conclude();
}

Test(arguments, tables_and_spectra) {
    float table[2 * 12] = {[13] = NAN, [3] = -1};
#define TABLE(count) .table = table, .shells = (count)
    BAD_STEP("table is NULL", {.kind = CRK_STEP_GAIN, .shells = 3});
    BAD_STEP("room for 1 to 12", {.kind = CRK_STEP_GAIN, TABLE(13)});
    BAD_STEP("room for 1 to 12", {.kind = CRK_STEP_GAIN, TABLE(0)});
    BAD_STEP("-1 groups", {.kind = CRK_STEP_GAIN, TABLE(3), .groups = -1});
    BAD_STEP("nan at shell 1 of group 1", {.kind = CRK_STEP_GAIN, TABLE(12), .groups = 2});
    BAD_STEP("-1 at shell 3", MASK(4, .fill = CRK_FILL_SPECTRUM, TABLE(12)));
    BAD_STEP("no background", NOISE_SPECTRUM(12));
    BAD_STEP("shell_sums", NOISE_SPECTRUM(4, .shell_sums = 1));
    BAD_STEP("per_image", NOISE_SPECTRUM(4, .per_image = CRK_PER_IMAGE_CENTER));
    BAD(try_step((crk_shape){16, 18, 1}, (crk_step)POWER_SPECTRUM(0)), "square or cube");
    BAD(try_step((crk_shape){1 << 16, 1 << 16, 1}, (crk_step)POWER_SPECTRUM(0)), "2 to 32768 px");
    const crk_step twice[] = {crk_step_of(CRK_STEP_POWER_SPECTRUM),
                              crk_step_round(CRK_STEP_NOISE_SPECTRUM, 4, 2)};
    BAD(try_plan(box, twice, 2, NULL), "a plan of its own");

    const crk_geometry geometry[2] = {{.group = 1}, {.group = 2}};
    BAD_BATCH((crk_step)POWER_SPECTRUM(2), geometry, NULL, "geometry");
    BAD_BATCH((crk_step)POWER_SPECTRUM(2), geometry, geometry, "image 1: its group is 2");
    BAD_BATCH((crk_step)POWER_SPECTRUM(0), spectra, arena + PIXELS, "overlap");
    BAD_BATCH((crk_step)MASK(4, .fill = CRK_FILL_NOISE), keys, (const void *)((char *)geometry + 4),
              "aligned to 8");

    double power[12];
    int64_t images = 0;
    crk_plan *plan = NULL;
    SUCCEEDS(crk_plan_create(&plan, box, twice, 1, NULL));
    BAD(crk_plan_spectrum(plan, 1, power, 12, &images), "no group 1");
    BAD(crk_plan_spectrum(plan, 0, power, 9, &images), "the spectrum has 12");
    BAD(crk_plan_spectrum(plan, 0, NULL, 12, &images), "NULL");
    crk_plan_destroy(plan);
    SUCCEEDS(crk_plan_create(&plan, box, NULL, 0, NULL));
    BAD(crk_plan_spectrum(plan, 0, power, 12, &images), "no step");
    crk_plan_destroy(plan);
    cr_expect_eq(crk_shell_count((crk_shape){0, 4, 1}), 0);
    conclude();
}

Test(arguments, fsc_and_profiles) {
    const crk_shape oblong = {16, 18, 1};
    const crk_step filtered[] = {crk_step_lowpass(4, 2), crk_step_of(CRK_STEP_FSC)};
    BAD(try_plan(box, filtered, 2, NULL), "a plan of its own");
    BAD(try_step(oblong, (crk_step)FSC(0)), "square or cube");
    BAD_STEP("from 1 to 8", FSC(4, .randomize_from = 9));
    BAD_STEP("from 1 to 8", FSC(4, .randomize_from = -1));
    BAD_STEP("edge width", FSC(4, .edge = -1));
    BAD_STEP("per_image", FSC(4, .per_image = CRK_PER_IMAGE_CENTER));
    BAD_BATCH((crk_step)FSC(4), partners, NULL, "partners is NULL");
    BAD_BATCH((crk_step)FSC(4), partners, arena, "curves is NULL");

    BAD_STEP("crk_profile", MASK(4, .profile = (crk_profile)2));
    BAD_STEP("linear edge", MASK(4, .profile = CRK_PROFILE_LINEAR, .tube_radius = 2));
    BAD_STEP("linear edge", MASK(4, .profile = CRK_PROFILE_LINEAR, .per_image = OWN_CIRCLE));
    BAD_STEP("reserved", MASK(4, .reserved_2 = 1));
    BAD_STEP("shell_sums", {.kind = CRK_STEP_AMPLITUDE_SPECTRUM, .shell_sums = 1});
    const crk_step gain = {
        .kind = CRK_STEP_GAIN, .table = arena, .shells = 130, .by_squared_shell = 1};
    BAD(try_step(box, gain), "room for 1 to 129");
    BAD(try_step(oblong, gain), "square or cube");
    conclude();
}

/* The first image is good, and the second has one field changed. */
#define BAD_IMAGE(step, field, value, words)                                                       \
    do {                                                                                           \
        const crk_geometry good = {.ctf = {300, 2.7, 0.1, 1e4, 1e4, 0, 0, 0, 0}};                  \
        crk_geometry geometry[2] = {good, good};                                                   \
        geometry[1].field = (value);                                                               \
        BAD_BATCH(step, geometry, geometry, words);                                                \
    } while (0)

Test(arguments, ctfs) {
    const crk_step flip = PHASE_FLIP(1);
    BAD_STEP("pixel size is 0", PREMULTIPLY(0));
    BAD(try_step((crk_shape){8, 8, 8}, flip), "2D images");
    BAD_BATCH(flip, geometry, NULL, "geometry");
    BAD_IMAGE(flip, ctf.voltage, 0, "image 1: its CTF's voltage is 0");
    BAD_IMAGE(flip, ctf.voltage, 300000, "in kV");
    BAD_IMAGE(flip, ctf.amplitude_contrast, 10, "from 0 to 1");
    BAD_IMAGE(flip, ctf.defocus_v, NAN, "defocus_v is nan");
    BAD_IMAGE(flip, ctf.spherical_aberration, 2.7e7, "the aberration in mm");
    conclude();
}

Test(arguments, shifts_and_boxes) {
    const crk_step shift = SHIFT(.per_image = OWN_SHIFT);
    BAD_STEP("whole pixels", SHIFT(.shift = {0, 0.5}));
    BAD_STEP("2D image", SHIFT(.shift = {0, 0, 1}));
    BAD_STEP("scale inf", SHIFT(.scale = INFINITY));
    BAD_IMAGE(shift, shift[0], 1.5, "image 1: the shift's x is 1.5");
    BAD_IMAGE(shift, scale, NAN, "image 1: the scale nan");

    crk_step steps[] = {crk_step_of(CRK_STEP_EXTRACT), crk_step_of(CRK_STEP_REPEAT_EDGE),
                        crk_step_of(CRK_STEP_EXTRACT)};
    BAD(try_plan(box, steps, 1, NULL), "at least 1");
    steps[0].box = steps[2].box = box;
    steps[1].box = (crk_shape){SIDE, SIDE + 1, 1};
    BAD(try_plan(box, steps, 2, NULL), "must fit");
    steps[1].box = box;
    BAD(try_plan(box, steps, 3, NULL), "first step");
    BAD(try_plan(box, steps + 1, 1, NULL), "follow an extraction");
    BAD_STEP("its fill is 4", EXTRACT(CRK_FILL_NOISE, .box = {4, 4, 1}));
    BAD_STEP("2D micrograph", EXTRACT(0, .box = {4, 4, 4}));
    BAD_BATCH(steps[0], output, arena, "cannot run in place");
    BAD_IMAGE(steps[0], coordinate[0], -8, "image 1: its box at (-8, 0, 0) lies wholly outside");
    BAD_IMAGE(steps[0], coordinate[1], 24, "wholly outside");
    BAD_IMAGE(steps[0], coordinate[1], 1e30, "finite and within");
    conclude();
}

Test(arguments, null_plans) {
    const crk_batch batch = crk_batch_of(arena, arena, 1);
    crk_summary summary = {.size = sizeof summary};
    crk_kernel_info kernel = {.size = sizeof kernel};
    BAD(crk_run(NULL, &batch), "plan is NULL");
    BAD(crk_finish(NULL, NULL), "plan is NULL");
    BAD(crk_plan_summary(NULL, 0, &summary), "plan is NULL");
    BAD(crk_plan_kernel(NULL, 0, &kernel), "no kernel 0");
    BAD(crk_device_count(NULL), "NULL");
    cr_expect_eq(crk_plan_backend(NULL), CRK_BACKEND_AUTO);
    cr_expect_eq(crk_plan_output_shape(NULL).nx, 0);
    cr_expect_str_eq(crk_plan_describe(NULL), "");
    crk_plan_destroy(NULL);
    crk_pinned_free(NULL);
    conclude();
}

Test(arguments, simple_call) {
    BAD(crk_soft_mask(NULL, box, 1, 4, 2), "input is NULL");
    BAD(crk_soft_mask(arena, box, 0, 4, 2), "count is 0");
    BAD(crk_soft_mask(arena, box, 1, 4, NAN), "edge width");
    BAD(crk_soft_mask(arena, box, 1, 12, 2), "leaves no background");
    arena[PIXELS + PIXELS / 2 + SIDE / 2] = NAN;
    REFUSES(crk_soft_mask(arena, box, 2, 4, 2), CRK_ERROR_NONFINITE, "image 1 ");
    conclude();
}
