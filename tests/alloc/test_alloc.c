/* Whichever allocation fails, the library says so or does without, and leaks nothing. */
#include <stdio.h>

#include "cryokern_maps.h"
#include "tests/alloc/wrap.h"
#include "tests/compute/suite.h"

static bool is_out_of_memory(crk_status status, const char *message) {
    return (status == CRK_ERROR_MEMORY || status == CRK_ERROR_DEVICE_MEMORY) &&
           strstr(message, "memory") != NULL;
}

/* A run that failed leaves its plan fit for the next. */
static void check_run(crk_plan *plan, const outcome *usual, run_mode mode) {
    outcome o = run_plan(plan, usual->f, mode);
    if (o.status != CRK_OK) {
        check(is_out_of_memory(o.status, o.message), o.label, "%s: %s", crk_status_name(o.status),
              o.message);
        outcome_free(&o);
        o = run_plan(plan, usual->f, mode);
    }
    check_same(&o, usual);
    outcome_free(&o);
}

/* Returns whether the plan's life had an allocation of that number. */
static bool check_failure(const outcome *usual, crk_options options, int index) {
    char name[160];
    (void)snprintf(name, sizeof name, "allocation %d fails, audit %d", index, options.audit);
    const int live = allocations_live();
    crk_plan *plan = NULL;
    fail_allocation(index);
    const crk_status status = plan_case(&plan, usual->f, options);
    if (status == CRK_OK) {
        check_run(plan, usual, (run_mode){.name = name});
    } else {
        check(plan == NULL && is_out_of_memory(status, crk_last_error()), usual->label,
              "%s: %s: %s", name, crk_status_name(status), crk_last_error());
    }
    crk_plan_destroy(plan);
    const bool reached = allocations_tried() > index;
    fail_allocation(-1);
    check(allocations_live() == live, usual->label, "%s: %d are left", name,
          allocations_live() - live);
    return reached;
}

static void check_case(const fixture *f, crk_options options) {
    outcome usual = run_case(f, options, (run_mode){.name = "host"});
    int index = 0;
    while (check_failure(&usual, options, index)) {
        index++;
    }
    check(index >= 3, f->name, "only %d allocations were seen", index);
    outcome_free(&usual);
}

static void fail_each(crk_options options) {
    all_cases(&(case_walk){check_case, options, {64, 64, 1}, 2, .core_only = true});
    visit_case(&(case_walk){check_case, options, {520, 520, 1}, 1, false},
               (test_case){"large", .steps = {MASK(200, .edge = 5)}});
    options.audit = 1;
    options.threads = 2;
    all_cases(&(case_walk){check_case, options, {11, 11, 11}, 2, .core_only = true});
}

ON_ALL(each_allocation_fails, fail_each(options))

/* These take more memory to be faster, and do without if there is none. */
static void fail_each_for_long_runs(crk_options options) {
    visit_case(&(case_walk){check_case, options, {10, 10, 1}, 4100, false},
               (test_case){"two lanes", .steps = {LOWPASS(3)}});
    visit_case(&(case_walk){check_case, options, {40, 40, 40}, 1, false},
               (test_case){"map", .steps = {LOWPASS(9), RESIZE(20)}});
}

ON_CUDA(each_allocation_of_a_transform_fails, fail_each_for_long_runs(options))

static crk_status choose_and_count(const fixture *f) {
    crk_auto_mask chosen = {.size = sizeof chosen};
    crk_solid solid = {.size = sizeof solid};
    const crk_status status = crk_choose_mask(f->pixels, f->input, 1, &chosen);
    return status == CRK_OK ? crk_find_solid(f->pixels, f->input, chosen.threshold, 0, NULL, &solid)
                            : status;
}

static void fail_each_for_a_mask(const fixture *f, crk_options options) {
    (void)options;
    fail_allocation(-1);
    SUCCEEDS(choose_and_count(f));
    const int allocations = allocations_tried(), live = allocations_live();
    check(allocations >= 4, f->name, "only %d allocations were seen", allocations);
    for (int index = 0; index < allocations; index++) {
        fail_allocation(index);
        REFUSES(choose_and_count(f), CRK_ERROR_MEMORY, "memory");
        check(allocations_live() == live, f->name, "allocation %d fails, and some are left", index);
    }
    fail_allocation(-1);
}

ON_CPU(each_allocation_for_a_mask_fails,
       visit_case(&(case_walk){fail_each_for_a_mask, options, {20, 20, 20}, 1, false},
                  (test_case){"noise", .steps = {MAKE_MASK(0)}}))

static void check_run_allocates_nothing(const fixture *f, crk_options options) {
    crk_plan *plan = must_plan(f, options);
    staged s = stage_case(f, native_mode(options.backend));
    fail_allocation(-1);
    SUCCEEDS(crk_run(plan, &s.batch));
    check(allocations_tried() == 0, f->name, "a run made %d allocations", allocations_tried());
    SUCCEEDS(crk_finish(plan, s.batch.stream));
    unstage(&s, f->name);
    crk_plan_destroy(plan);
}

ON_CUDA(device_runs_allocate_nothing,
        all_cases(&(case_walk){check_run_allocates_nothing, options, {40, 40, 1}, 3, true}))
