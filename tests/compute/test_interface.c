/* The promises of the public header that are not about pixels. */
#include <math.h>

#include "common/architecture.h"
#include "tests/compute/suite.h"

static const crk_shape box = {24, 24, 1};

/* A struct may grow; these fields, the last of the first release, may never move. */
Test(interface, layout_is_fixed) {
    cr_assert_eq(sizeof(void *), 8);
    cr_expect_eq(sizeof(crk_shape), 24);
    cr_expect_eq(sizeof(crk_coverage), 24);
    cr_expect_eq(offsetof(crk_step, reserved), 172);
    cr_expect_eq(offsetof(crk_options, reserved), 68);
    cr_expect_eq(offsetof(crk_options, plain_kernels), 72);
    cr_expect_eq(offsetof(crk_result, reserved), 84);
    cr_expect_eq(offsetof(crk_geometry, tilt), 40);
    cr_expect_eq(offsetof(crk_batch, reserved), 116);
    cr_expect_eq(offsetof(crk_step, shell_sums), 236);
    cr_expect_eq(sizeof(crk_ctf), 72);
    cr_expect_eq(offsetof(crk_geometry, ctf), 112);
    cr_expect_eq(offsetof(crk_batch, spectra), 128);
    cr_expect_eq(offsetof(crk_summary, reserved), 132);
    cr_expect_eq(offsetof(crk_device_info, l2_bytes), 288);
    cr_expect_eq(offsetof(crk_kernel_info, occupancy), 32);
}

Test(interface, names) {
    for (int status = CRK_OK; status <= CRK_ERROR_FORMAT; status++) {
        cr_expect_eq(strncmp(crk_status_name((crk_status)status), "CRK_", 4), 0);
    }
    cr_expect_str_eq(crk_status_name((crk_status)11), "CRK_ERROR_COVERAGE");
    cr_expect_str_eq(crk_status_name((crk_status)99), "unknown status");
    cr_expect_str_eq(crk_backend_name(CRK_BACKEND_REFERENCE), "reference");
    cr_expect_str_eq(crk_backend_name((crk_backend)9), "unknown");
    cr_expect_eq(crk_version()[0], '0' + CRK_VERSION_MAJOR);
    cr_expect_str_eq(crk_last_error(), "");
}

Test(interface, shells_round_halves_up) {
    cr_expect_eq(crk_shell((crk_shape){256, 256, 1}, 1.338, 8), 43);
    cr_expect_eq(crk_shell((crk_shape){10, 30, 1}, 1, 4), 8);
    /* 32.5 in decimal, but RELION reads the pixel size as a float32 that is just under 1.3. */
    cr_expect_eq(crk_shell((crk_shape){200, 200, 1}, 1.3, 8), 32);
    cr_expect(isnan(crk_shell(box, 1, 0)));
    cr_expect(isnan(crk_shell(box, NAN, 4)));
}

Test(interface, a_cutoff_may_round_to_nyquist_but_not_past_it) {
    const crk_shape shape = {200, 200, 1};
    double shell = 0;
    SUCCEEDS(crk_cutoff(shape, 1.3, 2.595, &shell));
    cr_expect_eq(shell, 100);
    REFUSES(crk_cutoff(shape, 1.3, 2.58, &shell), CRK_ERROR_ARGUMENT, "Nyquist, which is 2.6 A");
    REFUSES(crk_cutoff(shape, 0, 8, &shell), CRK_ERROR_ARGUMENT, "positive");
    REFUSES(crk_cutoff(shape, 1.3, 8, NULL), CRK_ERROR_ARGUMENT, "NULL");
    conclude();
}

static crk_status refuse(int32_t major, int32_t minor) {
    const crk_device_info card = {.name = "a card", .major = major, .minor = minor};
    return crk_refuse_architecture(0, &card, "sm_90", (crk_toolkit){13000, 75, 121});
}

Test(interface, a_foreign_gpu_is_told_what_can_build_for_it) {
    REFUSES(refuse(8, 6), CRK_ERROR_ARCHITECTURE, "rebuild with: make CUDA_ARCHS=86");
    REFUSES(refuse(7, 0), CRK_ERROR_ARCHITECTURE,
            "CUDA 13.0 cannot compile for it, so install a CUDA 12");
    REFUSES(refuse(13, 0), CRK_ERROR_ARCHITECTURE, "install a newer toolkit");
    REFUSES(refuse(5, 2), CRK_ERROR_ARCHITECTURE, "use the cpu back end");
    conclude();
}

/* A struct as a later release might declare it. */
#define LATER(type)                                                                                \
    struct {                                                                                       \
        type known;                                                                                \
        uint64_t added;                                                                            \
    }

Test(interface, later_structs_work_until_they_set_a_new_field) {
    LATER(crk_options) options = {options_for(CRK_BACKEND_CPU), 0};
    LATER(crk_step) steps[2] = {{crk_step_normalize(8), 0}, {crk_step_mask(9, 2), 0}};
    options.known.size = sizeof options;
    steps[0].known.size = steps[1].known.size = sizeof *steps;
    crk_plan *plan = NULL;
    SUCCEEDS(crk_plan_create(&plan, box, &steps->known, 2, &options.known));
    cr_expect_not_null(strstr(crk_plan_describe(plan), "mask"));
    crk_plan_destroy(plan);

    steps[1].added = 1;
    REFUSES(crk_plan_create(&plan, box, &steps->known, 2, NULL), CRK_ERROR_ARGUMENT,
            "does not know");
    options.added = 1;
    REFUSES(crk_plan_create(&plan, box, NULL, 0, &options.known), CRK_ERROR_ARGUMENT,
            "does not know");
    options.known.size = 16;
    REFUSES(crk_plan_create(&plan, box, NULL, 0, &options.known), CRK_ERROR_ARGUMENT,
            "sizeof(crk_options)");
    steps->known.size = 0;
    REFUSES(crk_plan_create(&plan, box, &steps->known, 1, NULL), CRK_ERROR_ARGUMENT,
            "sizeof(crk_step)");
    conclude();
}

static void check_later_arrays(crk_options options) {
    fixture f = fixture_of(&(test_case){
        "later arrays", box, 2, .steps = {MASK(9, .edge = 2, .per_image = CRK_PER_IMAGE_RADIUS)}});
    crk_plan *plan = must_plan(&f, options);
    outcome usual = run_plan(plan, &f, (run_mode){.name = "host"});
    LATER(crk_geometry) geometry[2] = {{f.geometry[0], 0}, {f.geometry[1], 0}};
    LATER(crk_result) results[2] = {{.added = 1}, {.added = 1}};
    crk_batch batch = crk_batch_of(f.pixels, f.pixels, 2);
    batch.geometry = &geometry->known;
    batch.geometry_size = sizeof *geometry;
    batch.results = &results->known;
    batch.result_size = sizeof *results;
    SUCCEEDS(crk_run(plan, &batch));
    check(results[1].known.mean == usual.results[1].mean &&
              results[0].added + results[1].added == 0,
          usual.label, "results of a later size are misplaced");
    batch.result_size = 8;
    REFUSES(crk_run(plan, &batch), CRK_ERROR_ARGUMENT, "sizeof(crk_result)");

    LATER(crk_summary) summary = {{.size = sizeof summary}, 1};
    SUCCEEDS(crk_plan_summary(plan, 0, &summary.known));
    check(summary.known.size == sizeof summary && summary.known.images == 4 && summary.added == 0,
          usual.label, "a summary of a later size is wrong");
    outcome_free(&usual);
    crk_plan_destroy(plan);
    fixture_free(&f);
}

ON_FAST(later_arrays, check_later_arrays(options))

static void check_summary(crk_options options) {
    fixture f =
        fixture_of(&(test_case){"summary", box, 3, {RESIZE(16), NORMALIZE(5)}, .data = DATA_BLANK});
    crk_plan *plan = must_plan(&f, options);
    for (int run = 0; run < 2; run++) {
        outcome o = run_plan(plan, &f, native_mode(options.backend));
        check_status(&o, CRK_OK);
        outcome_free(&o);
    }
    crk_summary s = {.size = sizeof s};
    SUCCEEDS(crk_plan_summary(plan, 1, &s));
    /* 81 lattice points lie within 5 of the origin. */
    cr_expect(s.expected.inside == 81 && s.expected.edge == 0 && s.expected.outside == 175);
    cr_expect(s.images == 6 && s.total.inside == 6 * 81 && s.total.outside == 6 * 175);
    cr_expect(s.flags == CRK_FLAG_BLANK && s.first_flagged == f.first_image && s.audited == 0);
    SUCCEEDS(crk_plan_summary(plan, 0, &s));
    cr_expect(s.input.nx == 24 && s.output.nx == 16 && s.first_flagged == -1);
    cr_expect_eq(crk_plan_output_shape(plan).ny, 16);
    cr_expect_eq(crk_plan_backend(plan), options.backend);
    cr_expect_eq(crk_plan_kernel_count(plan) > 0, options.backend == CRK_BACKEND_CUDA);
    REFUSES(crk_plan_summary(plan, 2, &s), CRK_ERROR_ARGUMENT, "no step 2");
    REFUSES(crk_plan_summary(plan, 0, NULL), CRK_ERROR_ARGUMENT, "NULL");
    crk_plan_destroy(plan);
    fixture_free(&f);
}

ON_ALL(summary, check_summary(options))

static void check_fusion(crk_options options) {
    fixture f = fixture_of(
        &(test_case){"fusion", box, 1,
                     .steps = {LOWPASS(6), BFACTOR(9), RESIZE(16), NORMALIZE(5), INVERT, MASK(6)}});
    crk_plan *plan = must_plan(&f, options);
    const char *text = crk_plan_describe(plan);
    check(strstr(text, "low-pass + B-factor + resize") != NULL &&
              strstr(text, "normalize + invert + mask") != NULL,
          f.name, "the plan is %s", text);
    crk_plan_destroy(plan);
    fixture_free(&f);
}

ON_CPU(fusion, check_fusion(options))
ON_CUDA(fusion, check_fusion(options))

Test(interface, simple_call_masks_in_place) {
    fixture f = fixture_of(&(test_case){"simple call", box, 3, .steps = {MASK(8, .edge = 3)}});
    outcome reference = run_reference(&f);
    outcome simple = run_reference(&f);
    memcpy(simple.pixels, f.pixels, 3 * (size_t)pixels_of(box) * sizeof(float));
    SUCCEEDS(crk_soft_mask(simple.pixels, box, 3, 8, 3));
    check_close(&simple, &reference);
    outcome_free(&simple);
    outcome_free(&reference);
    fixture_free(&f);
    conclude();
}

Test(interface, auto_keeps_a_small_job_on_the_cpu) {
    fixture f = fixture_of(&(test_case){"auto", box, 17, .steps = {MASK(8, .edge = 3)}});
    crk_plan *plan = must_plan(&f, crk_default_options());
    cr_expect_eq(crk_plan_backend(plan), CRK_BACKEND_CPU);
    cr_expect_not_null(strstr(crk_plan_describe(plan), "back end cpu, as "));
    crk_plan_destroy(plan);
    fixture_free(&f);
    conclude();
}

/* With a GPU or without: the plan is on the GPU, or it fails for the reason that there is none. */
Test(interface, cuda_never_falls_back) {
    int32_t count = 0;
    const crk_status present = crk_device_count(&count);
    const crk_step step = crk_step_lowpass(8, 2);
    crk_options options = options_for(CRK_BACKEND_CUDA);
    crk_plan *plan = NULL;
    cr_expect_eq(crk_plan_create(&plan, box, &step, 1, &options), present);
    cr_expect_eq(crk_plan_backend(plan), count > 0 ? CRK_BACKEND_CUDA : CRK_BACKEND_AUTO);
    crk_plan_destroy(plan);

    /* Left to choose for an endless job, it takes the GPU if there is one. */
    options.backend = CRK_BACKEND_AUTO;
    cr_expect_eq(crk_plan_create(&plan, box, &step, 1, &options), CRK_OK);
    cr_expect_eq(crk_plan_backend(plan), count > 0 ? CRK_BACKEND_CUDA : CRK_BACKEND_CPU);
    crk_plan_destroy(plan);
}
