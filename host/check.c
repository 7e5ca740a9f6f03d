/* The coverage check: what the kernels counted against what the geometry demands. */
#include "common/error.h"
#include "host/plan.h"
#include "host/region.h"

static bool same_zones(const crk_counts *tally, crk_coverage zones) {
    return tally->zone[CRK_INSIDE] == zones.inside && tally->zone[CRK_EDGE] == zones.edge &&
           tally->zone[CRK_OUTSIDE] == zones.outside;
}

/* 0 + 1 + ... + (n - 1), modulo 2^64. */
static uint64_t index_sum(uint64_t n) {
    return (n >> 1) * ((n - 1) | 1);
}

static bool is_complete(const crk_counts *tally, const crk_expectation *expected) {
    const uint64_t elements = (uint64_t)expected->elements;
    return tally->zone[0] + tally->zone[1] + tally->zone[2] == elements &&
           tally->checksum == index_sum(elements) &&
           (!expected->zones_known || same_zones(tally, expected->zones));
}

static crk_expectation expectation_for(const crk_plan *plan, int64_t slot, int index, int pass) {
    const crk_stage *stage = &plan->program.stages[index];
    crk_expectation expected = plan->expected[index][pass];
    if (stage->per_image >= 0 && expected.elements > 0) {
        const crk_region own =
            plan->regions[slot * plan->program.regions_per_image + stage->per_image];
        const crk_region region = pass == CRK_PASS_MEASURE ? crk_region_measured(own) : own;
        expected.zones = crk_region_count(&region, stage->input);
        expected.zones_known = true;
    }
    return expected;
}

/* The first of an image's tallies that is wrong, as stage * CRK_MAX_PASSES + pass, or -1. */
static int first_mismatch(const crk_plan *plan, int64_t slot, const crk_record *records) {
    for (int stage = 0; stage < plan->program.stage_count; stage++) {
        for (int pass = 0; pass < CRK_MAX_PASSES; pass++) {
            const crk_expectation expected = expectation_for(plan, slot, stage, pass);
            if (!is_complete(&records[stage].pass[pass], &expected)) {
                return stage * CRK_MAX_PASSES + pass;
            }
        }
    }
    return -1;
}

static crk_status explain_mismatch(const crk_plan *plan, int64_t slot, int64_t image,
                                   const crk_record *records) {
    const int mismatch = first_mismatch(plan, slot, records);
    const int stage = mismatch / CRK_MAX_PASSES;
    const int pass = mismatch % CRK_MAX_PASSES;
    const crk_counts *tally = &records[stage].pass[pass];
    const crk_expectation expected = expectation_for(plan, slot, stage, pass);
    const uint64_t counted = tally->zone[0] + tally->zone[1] + tally->zone[2];
    const char *cause = "it put elements in the wrong zone";
    if (counted == 0) {
        cause = "it did not run";
    } else if (counted != (uint64_t)expected.elements) {
        cause = "it missed or repeated elements";
    } else if (tally->checksum != index_sum(counted)) {
        cause = "its index checksum shows that it missed some and repeated others";
    }
    return CRK_FAIL(
        CRK_ERROR_COVERAGE,
        "coverage failed for image %lld: pass %d of %s on the %s back end counted %llu "
        "inside, %llu edge and %llu outside of %lld elements, so %s. Discard the output",
        (long long)image, pass, crk_stage_name(&plan->program.stages[stage]),
        crk_backend_name(plan->backend), (unsigned long long)tally->zone[0],
        (unsigned long long)tally->zone[1], (unsigned long long)tally->zone[2],
        (long long)expected.elements, cause);
}

static crk_status check_coverage(const crk_plan *plan, const crk_claim *claim,
                                 const crk_record *records) {
    const int stages = plan->program.stage_count;
    int64_t failed = claim->count;
    /* Only per-image geometry, with intervals to find, is worth waking threads for. */
#pragma omp parallel for reduction(min                                                             \
                                   : failed)                                                       \
    num_threads(plan->program.options.threads) if (plan->program.regions_per_image > 0 &&          \
                                                   claim->count > 1)
    for (int64_t i = 0; i < claim->count; i++) {
        if (first_mismatch(plan, claim->slot + i, records + i * stages) >= 0) {
            failed = crk_min(failed, i);
        }
    }
    if (failed == claim->count) {
        return CRK_OK;
    }
    return explain_mismatch(plan, claim->slot + failed, claim->first_image + failed,
                            records + failed * stages);
}

static void add_to_summary(crk_summary *summary, const crk_result *result, int64_t image) {
    summary->total.inside += result->coverage.inside;
    summary->total.edge += result->coverage.edge;
    summary->total.outside += result->coverage.outside;
    summary->images++;
    if (result->flags != 0 && summary->flags == 0) {
        summary->first_flagged = image;
    }
    summary->flags |= result->flags;
}

static void hand_out(const crk_claim *claim, int64_t position, const crk_result *result) {
    char *theirs = claim->results + (size_t)position * claim->result_size;
    memset(theirs, 0, claim->result_size);
    memcpy(theirs, result, (size_t)crk_min((int64_t)claim->result_size, sizeof *result));
}

crk_status crk_check_records(crk_plan *plan, const crk_claim *claim, const crk_record *records) {
    CRK_TRY(check_coverage(plan, claim, records));
    const crk_program *program = &plan->program;
    for (int64_t i = 0; i < claim->count; i++) {
        for (int step = 0; step < program->step_count; step++) {
            const crk_result result =
                crk_result_of(records + i * program->stage_count, program->views[step]);
            add_to_summary(&plan->summaries[step], &result, claim->first_image + i);
            if (claim->results != NULL) {
                hand_out(claim, i * program->step_count + step, &result);
            }
            if (result.flags & CRK_FLAG_NONFINITE && plan->first_nonfinite < 0) {
                plan->first_nonfinite = claim->first_image + i;
            }
        }
    }
    return CRK_OK;
}

static crk_status check_stage_visits(const crk_plan *plan, int index, const uint32_t *visits,
                                     int64_t image) {
    for (int pass = 0; pass < CRK_MAX_PASSES; pass++) {
        const int64_t elements = plan->expected[index][pass].elements;
        for (int64_t i = 0; i < elements; i++) {
            const unsigned count = visits[i] >> (8 * pass) & 0xFF;
            if (count != 1) {
                return CRK_FAIL(CRK_ERROR_COVERAGE,
                                "the audit failed for image %lld: pass %d of %s on the %s back end "
                                "met element %lld %u times. Discard the output",
                                (long long)image, pass,
                                crk_stage_name(&plan->program.stages[index]),
                                crk_backend_name(plan->backend), (long long)i, count);
            }
        }
    }
    return CRK_OK;
}

crk_status crk_check_visits(crk_plan *plan, const uint32_t *visits, int64_t first_image,
                            int64_t count) {
    const crk_program *program = &plan->program;
    for (int64_t i = 0; i < count; i++) {
        for (int stage = 0; stage < program->stage_count; stage++) {
            const int64_t offset =
                i * program->visits_per_image + program->stages[stage].visit_offset;
            CRK_TRY(check_stage_visits(plan, stage, visits + offset, first_image + i));
        }
    }
    for (int step = 0; step < program->step_count; step++) {
        const crk_view view = program->views[step];
        plan->summaries[step].audited +=
            (uint64_t)(count * plan->expected[view.stage][view.pass].elements);
    }
    return CRK_OK;
}
