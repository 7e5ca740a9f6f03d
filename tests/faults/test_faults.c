/* Runs each fault of the .ini files (see plant.py), and sees that it changes the result and that
 * the guard named for it is the first to catch it. So no guard can hide the loss of another. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/compute/suite.h"

typedef struct fault {
    const char *table, *name, *case_name, *guard;
} fault;

static const fault faults[] = {
#if __has_include("tests/faults/list.inc")
#include "tests/faults/list.inc"
#else
    {"", "", "", ""} /* as a linter sees it */
#endif
};

typedef struct fault_case {
    test_case spec;
    const char *flags; /* that ask the tool for the same kernels */
    int threads;       /* if more than one */
    bool on_host;      /* even for the GPU */
} fault_case;

#define CIRCLE 20, .edge = 5
#define MASKED "--mask-diameter 40px"

/* On an H100 a few images with rows of whole groups of four are held by clusters. */
static const fault_case cases[] = {
    {{"mask", {68, 68, 1}, 3, .steps = {MASK(CIRCLE)}}, .flags = MASKED},
    {{"odd mask", {67, 67, 1}, 3, .steps = {MASK(CIRCLE)}}, .flags = MASKED},
    {{"large mask", {520, 520, 1}, 2, .steps = {MASK(200, .edge = 5)}},
     .flags = "--mask-diameter 400px"},
    {{"noise mask", {68, 68, 1}, 3, .steps = {MASK(CIRCLE, .fill = CRK_FILL_NOISE)}},
     .flags = MASKED " --mask-fill noise"},
    {{"odd noise mask", {67, 67, 1}, 3, .steps = {MASK(CIRCLE, .fill = CRK_FILL_NOISE)}},
     .flags = MASKED " --mask-fill noise"},
    {{"normalize", {68, 68, 1}, 3, .steps = {NORMALIZE(25)}}, .flags = "--normalize"},
    {{"odd normalize", {67, 67, 1}, 3, .steps = {NORMALIZE(25)}}, .flags = "--normalize"},
    {{"fused", {68, 68, 1}, 3, .steps = {NORMALIZE(20), MASK(CIRCLE)}},
     .flags = "--normalize " MASKED},
    {{"dust", {68, 68, 1}, 3, .steps = {NORMALIZE(25, .white_dust = 1.5)}},
     .flags = "--normalize --white-dust 1.5"},
    {{"odd dust", {67, 67, 1}, 3, .steps = {NORMALIZE(25, .white_dust = 1.5)}},
     .flags = "--normalize --white-dust 1.5"},
    {{"particle", {67, 67, 1}, 3, .steps = {PARTICLE_STATISTICS(25)}}, .flags = NULL},
    {{"invert", {67, 67, 1}, 3, .steps = {INVERT}}, .flags = "--invert"},
    {{"float16", {67, 67, 1}, 3, .steps = {INVERT}, .float16_input = true, .float16_output = true},
     .flags = NULL},
    {{"window", {67, 67, 1}, 3, .steps = {WINDOW(75, 75, 1)}}, .flags = "--window 75"},
    {{"lowpass", {128, 128, 1}, 3, .steps = {LOWPASS(43, .edge = 2)}}, .flags = "--lowpass 3px"},
    {{"odd lowpass", {67, 67, 1}, 3, .steps = {LOWPASS(22, .edge = 2)}}, .flags = "--lowpass 3px"},
    {{"map lowpass", {24, 24, 24}, 1, .steps = {LOWPASS(8, .edge = 2)}}, .flags = "--lowpass 3px"},
    {{"general lowpass", {133, 133, 1}, 3, .steps = {LOWPASS(44, .edge = 2)}},
     .flags = "--lowpass 3px"},
    {{"cube lowpass", {48, 48, 48}, 1, .steps = {LOWPASS(16, .edge = 2)}},
     .flags = "--lowpass 3px"},
    {{"crop", {128, 128, 1}, 3, .steps = {RESIZE(64)}}, .flags = "--resize 64"},
    {{"make mask", {35, 35, 35}, 1, .steps = {MAKE_MASK(0.5, .extend = 1, .edge = 4)}, DATA_BLOBS},
     .flags = NULL},
    {{"own mask",
      {67, 67, 1},
      3,
      .steps = {MASK(CIRCLE, .per_image = CRK_PER_IMAGE_CENTER | CRK_PER_IMAGE_RADIUS)}},
     .flags = NULL},
    {{"value mask", {68, 68, 1}, 3, .steps = {MASK(CIRCLE, .fill = CRK_FILL_VALUES)}},
     .flags = NULL},
    {{"background", {68, 68, 1}, 3, .steps = {BACKGROUND(CIRCLE)}}, .flags = NULL},
    {{"chain", {68, 68, 1}, 3, .steps = {LOWPASS(22, .edge = 2), MASK(CIRCLE)}},
     .flags = "--lowpass 3px " MASKED},
    {{"shared mask", {520, 520, 1}, 3, .steps = {MASK(200, .edge = 5)}},
     .flags = "--mask-diameter 400px --threads 2",
     .threads = 2},
    {{"host mask", {68, 68, 1}, 300, .steps = {MASK(CIRCLE)}}, .flags = MASKED, .on_host = true},
    {{"many masks", {68, 68, 1}, 4000, .steps = {MASK(CIRCLE)}}, .flags = MASKED},
    {{"many lowpasses", {128, 128, 1}, 520, .steps = {LOWPASS(43, .edge = 2)}},
     .flags = "--lowpass 3px"},
    {{"large map lowpass", {128, 128, 128}, 1, .steps = {LOWPASS(43, .edge = 2)}},
     .flags = "--lowpass 3px"},
    {{"boxes", {64, 64, 1}, 3, .steps = {EXTRACT(CRK_FILL_CONSTANT), LOWPASS(22, .edge = 2)}},
     .flags = NULL},
    {{"flip", {64, 64, 1}, 3, .steps = {PHASE_FLIP(1)}}, .flags = NULL},
    {{"gain", {64, 64, 1}, 3, .steps = {GAIN(2)}}, .flags = NULL},
    {{"spectrum", {64, 64, 1}, 3, .steps = {NOISE_SPECTRUM(CIRCLE)}}, .flags = NULL},
    {{"large spectrum", {256, 256, 1}, 1, .steps = {POWER_SPECTRUM(0)}}, .flags = NULL},
    {{"fsc", {24, 24, 24}, 1, .steps = {FSC(8, .edge = 3)}}, .flags = NULL},
    {{"colored mask",
      {64, 64, 1},
      3,
      .steps = {MASK(CIRCLE, .fill = CRK_FILL_COLORED, .table = random_table)}},
     .flags = NULL}};

static const char in_place[] = " in place";

static const fault_case *case_of(const fault *planted) {
    for (const fault_case *next = cases; next < cases + COUNT_OF(cases); next++) {
        const size_t length = strlen(next->spec.name);
        if (strncmp(planted->case_name, next->spec.name, length) == 0 &&
            (planted->case_name[length] == '\0' ||
             strcmp(planted->case_name + length, in_place) == 0)) {
            return next;
        }
    }
    cr_assert_fail("there is no case '%s'", planted->case_name);
    return NULL;
}

static void switch_on(size_t number) {
    char text[24];
    (void)snprintf(text, sizeof text, "%zu", number);
    cr_assert_eq(setenv("CRYOKERN_FAULT", text, 1), 0);
}

static bool succeeds(const char *command) {
    /* NOLINTNEXTLINE(cert-env33-c): the command is ours */
    return system(command) == 0;
}

/* The tool has the same faults in it, and must pass with none of them on. */
static bool fails_spot_check(const fault_case *which, crk_options options) {
    char command[512];
    const bool map = which->spec.shape.nz > 1;
    (void)snprintf(
        command, sizeof command,
        "d=$(mktemp -d) && cd \"$d\" && trap 'rm -r \"$d\"' EXIT && t=$CRYOKERN_FAULTY_TOOL && "
        "\"$t\" simulate in.mrc %s --count %d --box %d --quiet 2>/dev/null && "
        "run() { \"$t\" process in.mrc out.mrc %s %s --backend %s %s 2>&1; } && "
        "run | grep -q 'fails the spot check' && export CRYOKERN_FAULT=0 && run | grep -q 'spot "
        "check passed'",
        map ? "--volume" : "", (int)which->spec.count, (int)which->spec.shape.nx,
        map ? "--volume" : "--stack", which->flags, crk_backend_name(options.backend),
        options.plain_kernels ? "--plain" : "");
    return which->flags != NULL && succeeds(command);
}

static bool fails_selftest(void) {
    return succeeds("\"$CRYOKERN_FAULTY_TOOL\" selftest 2>&1 | grep -q '^  FAIL'");
}

static const char *first_guard(const outcome *usual, const fault_case *which, crk_options options,
                               run_mode mode) {
    if (usual->status != CRK_OK) {
        return usual->status == CRK_ERROR_COVERAGE ? "counts" : crk_status_name(usual->status);
    }
    options.audit = 1;
    outcome audited = run_case(usual->f, options, mode);
    const crk_status status = audited.status;
    outcome_free(&audited);
    if (status != CRK_OK) {
        return status == CRK_ERROR_COVERAGE ? "audit" : crk_status_name(status);
    }
    return fails_spot_check(which, options) ? "spot check"
           : fails_selftest()               ? "selftest"
                                            : "nothing";
}

static void check_fault(const fault *planted, crk_options options) {
    const fault_case *which = case_of(planted);
    fixture f = fixture_of(&which->spec);
    run_mode mode = native_mode(options.backend);
    mode.in_place = strstr(planted->case_name, in_place) != NULL;
    mode.memory = which->on_host ? CRK_MEMORY_HOST : mode.memory;
    options.threads = which->threads > 0 ? which->threads : options.threads;

    switch_on((size_t)(planted - faults) + 1);
    outcome faulty = run_case(&f, options, mode);
    const char *guard = first_guard(&faulty, which, options, mode);
    if (strcmp(guard, "audit") == 0 && strcmp(planted->guard, "both") == 0 &&
        fails_spot_check(which, options)) {
        guard = "both";
    }
    printf("%-6s %-11s %s\n", planted->table, guard, planted->name);
    (void)fflush(stdout);
    check(strcmp(guard, planted->guard) == 0, planted->name, "caught by %s, not %s", guard,
          planted->guard);

    switch_on(0);
    outcome sound = run_case(&f, options, mode);
    outcome reference = run_reference(&f);
    check_close(&sound, &reference);
    const size_t bytes = (size_t)(f.spec.count * pixels_of(f.output)) * sizeof(float);
    const size_t spectra_bytes = (size_t)(f.spec.count * f.shells) * sizeof(float);
    const size_t curve_bytes = (size_t)(f.spec.count * f.curve_values) * sizeof(float);
    check(memcmp(faulty.pixels, sound.pixels, bytes) != 0 ||
              memcmp(faulty.spectra, sound.spectra, spectra_bytes) != 0 ||
              memcmp(faulty.curves, sound.curves, curve_bytes) != 0,
          planted->name, "it changed no pixel, spectrum or curve");
    outcome_free(&reference);
    outcome_free(&sound);
    outcome_free(&faulty);
    fixture_free(&f);
}

static void check_table(const char *table, crk_options options) {
    for (const fault *planted = faults; planted < faults + COUNT_OF(faults); planted++) {
        if (strcmp(planted->table, table) == 0) {
            check_fault(planted, options);
        }
    }
}

ON_CPU(planted_faults, check_table("cpu", options))
ON_CUDA(planted_faults, check_table("tuned", options))
ON_PLAIN(planted_faults, check_table("plain", options))
