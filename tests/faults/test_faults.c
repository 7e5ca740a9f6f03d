/* Faults planted in the back ends' own loops, and the check that must catch each. */
#include <stdio.h>

#include "common/fault.h"
#include "host/plan.h"
#include "tests/compute/suite.h"

crk_fault crk_planted_fault;

/* The words tell which guard caught the fault, so no guard can hide the loss of another. */
static const struct {
    crk_fault_kind kind;
    bool needs_audit;
    const char *name;
    const char *words;
} faults[] = {
    {CRK_FAULT_DROP_TAIL, false, "dropped tail", "missed or repeated"},
    {CRK_FAULT_DOUBLE, false, "doubled pixel", "missed or repeated"},
    {CRK_FAULT_MISS_AND_DOUBLE, false, "one missed, one doubled", "checksum"},
    {CRK_FAULT_NO_LAUNCH, false, "no launch", "did not run"},
    {CRK_FAULT_BALANCED, true, "two missed, two doubled", "audit failed"},
};

static bool makes_pass(const crk_plan *plan, int pass) {
    bool made = false;
    for (int stage = 0; stage < plan->program.stage_count; stage++) {
        made |= plan->expected[stage][pass].elements > 0;
    }
    return made;
}

static bool check_caught(crk_plan *plan, const fixture *f, size_t fault, int pass) {
    char name[64];
    (void)snprintf(name, sizeof name, "%s in pass %d", faults[fault].name, pass);
    /* Host memory is checked by crk_run(), and device memory by crk_finish(). */
    run_mode mode = fault % 2 ? (run_mode){0} : native_mode(crk_plan_backend(plan));
    mode.name = name;
    mode.in_place = (fault + (size_t)pass) % 2;
    crk_planted_fault = (crk_fault){faults[fault].kind, pass};
    outcome o = run_plan(plan, f, mode);
    crk_planted_fault.kind = CRK_FAULT_NONE;
    const bool caught = check_status(&o, CRK_ERROR_COVERAGE) &&
                        check(strstr(o.message, faults[fault].words) != NULL, o.label,
                              "\"%s\" is not in: %s", faults[fault].words, o.message);
    outcome_free(&o);
    return caught;
}

static void check_faults(const fixture *f, crk_options options) {
    crk_plan *plan = must_plan(f, options);
    if (plan == NULL) {
        return;
    }
    for (int pass = 0; pass < CRK_MAX_PASSES; pass++) {
        bool good = makes_pass(plan, pass);
        for (size_t fault = 0; good && fault < COUNT_OF(faults); fault++) {
            good = faults[fault].needs_audit != options.audit || check_caught(plan, f, fault, pass);
        }
    }
    /* With no fault this build is right, and the failures have left nothing behind. */
    outcome reference = run_reference(f);
    outcome sound = run_plan(plan, f, native_mode(options.backend));
    check_close(&sound, &reference);
    outcome_free(&sound);
    outcome_free(&reference);
    crk_plan_destroy(plan);
}

static void plant(crk_options options, int32_t audit) {
    const crk_shape shapes[] = {{33, 31, 1}, {64, 64, 1}, {12, 12, 12}};
    options.audit = audit;
    case_walk walk = {check_faults, options, .count = 2, .core_only = true};
    walk_shapes(walk, all_cases, shapes, COUNT_OF(shapes));
    walk.shape = (crk_shape){128, 128, 1};
    crop_cases(&walk);

    /* Rows that have no partner in their transform, and images that several blocks hold. */
    walk.shape = (crk_shape){255, 255, 1};
    visit_case(&walk, (test_case){"lowpass", .steps = {LOWPASS(60, .edge = 2)}, .core = true});
    walk.shape = (crk_shape){100, 100, 1};
    visit_case(&walk,
               (test_case){"cluster", .steps = {MASK(40, .edge = 5), NORMALIZE(30)}, .core = true});

    /* The paths for many images, and for one that all threads share. */
    all_cases(&(case_walk){check_faults, options, {16, 16, 1}, 610, true});
    options.threads = 2;
    all_cases(&(case_walk){check_faults, options, {66, 66, 66}, 1, true});
}

ON_FAST(coverage_catches_faults, plant(options, 0))
ON_FAST(audit_catches_the_rest, plant(options, 1))
