/* The coverage check: what the kernels counted against what the geometry demands. */
#include <math.h>

#include "host/ops/op.h"

static bool same_zones(const crk_counts *counts, crk_coverage zones) {
    return counts->zone[CRK_INSIDE] == zones.inside && counts->zone[CRK_EDGE] == zones.edge &&
           counts->zone[CRK_OUTSIDE] == zones.outside;
}

/* Whether it is 0 + 1 + ... + (n - 1). Where the indices fit in 32 bits, so many bits of their sum
 * tell one from another, and some kernels keep no more. */
static bool is_index_sum(uint64_t checksum, uint64_t n) {
    const uint64_t error = checksum - (n >> 1) * ((n - 1) | 1);
    return (n <= UINT32_MAX ? (uint32_t)error : error) == 0;
}

/* What is wrong with a pass, or NULL. */
static const char *fault_of(const crk_record *record, int pass, const crk_expectation *expected) {
    const crk_counts *counts = crk_counts_of(record, pass);
    const uint64_t counted = crk_counted(counts);
    if (counted != (uint64_t)expected->elements) {
        return counted == 0 ? "it did not run" : "it missed or repeated elements";
    }
    if (!is_index_sum(counts->checksum, counted)) {
        return "its index checksum shows that it missed some and repeated others";
    }
    if (expected->zones_known && !same_zones(counts, expected->zones)) {
        return "it put elements in the wrong zone";
    }
    if (expected->sums_weights &&
        !(fabs(record->weight[pass] - expected->weight) <= expected->weight_margin)) {
        return "its sum of weights shows that partial sums were lost or repeated";
    }
    return NULL;
}

static crk_expectation *own_expected(const crk_plan *plan, int64_t slot, const crk_stage *stage) {
    const int64_t region = crk_regions_at(plan, slot) + stage->per_image - plan->regions;
    return plan->own_expected + region * plan->own_passes;
}

static void expect_image(const crk_plan *plan, int64_t slot) {
    for (int index = 0; index < plan->program.stage_count; index++) {
        const crk_stage *stage = &plan->program.stages[index];
        if (stage->per_image >= 0) {
            crk_expectation *passes = own_expected(plan, slot, stage);
            memset(passes, 0, (size_t)plan->own_passes * sizeof *passes);
            crk_op_of(stage)->expect(stage, crk_regions_at(plan, slot) + stage->per_image, passes);
        }
    }
}

void crk_expect_regions(const crk_plan *plan, int64_t slot, int64_t count) {
    if (plan->regions == NULL) {
        return;
    }
    const crk_shape shape = plan->program.input;
    const double seconds = (double)count * (100e-9 + 4e-9 * (double)(shape.ny * shape.nz));
    const bool slow = count > 1 && seconds > CRK_WAKING_SECONDS;
#pragma omp parallel for num_threads(plan->program.options.threads) if (slow)
    for (int64_t i = 0; i < count; i++) {
        expect_image(plan, slot + i);
    }
}

static crk_status check_image(const crk_plan *plan, const crk_claim *claim, int64_t i,
                              const char *records) {
    const crk_program *program = &plan->program;
    records += i * program->strides[CRK_OPERAND_RECORDS];
    for (int index = 0; index < program->stage_count; index++) {
        const crk_stage *stage = &program->stages[index];
        const crk_record *record = crk_record_at(records, stage->record_offset);
        const int64_t slot = claim->slot + i;
        const crk_expectation *passes =
            stage->per_image < 0 ? plan->expected[index] : own_expected(plan, slot, stage);
        /* Only the first pass, which copies, depends on where an image's own window lies. */
        const crk_expectation first = stage->takes & (CRK_TAKES_SHIFT | CRK_TAKES_ORIGIN)
                                          ? crk_over_window(stage, crk_settings_at(plan, slot))
                                          : passes[0];
        for (int pass = 0; pass < plan->pass_counts[index]; pass++) {
            const crk_expectation *expected = pass == 0 ? &first : &passes[pass];
            const char *fault = fault_of(record, pass, expected);
            if (fault != NULL) {
                const uint64_t *zone = crk_counts_of(record, pass)->zone;
                return CRK_FAIL(
                    CRK_ERROR_COVERAGE,
                    "coverage failed for image %lld in the %s (%s) on the %s back end: "
                    "%s. It counted %llu inside, %llu edge and %llu outside of %lld "
                    "elements. Discard the output",
                    (long long)(claim->first_image + i), crk_op_of(stage)->name,
                    crk_pass_name(stage, pass), crk_backend_name(plan->backend), fault,
                    (unsigned long long)zone[CRK_INSIDE], (unsigned long long)zone[CRK_EDGE],
                    (unsigned long long)zone[CRK_OUTSIDE], (long long)expected->elements);
            }
        }
    }
    return CRK_OK;
}

crk_status crk_check_coverage(const crk_plan *plan, const crk_claim *claim, const char *records) {
    for (int64_t i = 0; i < claim->count; i++) {
        CRK_TRY(check_image(plan, claim, i, records));
    }
    return CRK_OK;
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

void crk_report_results(crk_plan *plan, const crk_claim *claim, const char *records) {
    const crk_program *program = &plan->program;
    const crk_stage *last = crk_last_stage(plan);
    for (int64_t i = 0; i < claim->count; i++) {
        const char *own = records + i * program->strides[CRK_OPERAND_RECORDS];
        /* A plan without steps has no results, but it may still convert. */
        uint32_t flags = last != NULL ? crk_record_at(own, last->record_offset)->flags : 0;
        for (int step = 0; step < program->step_count; step++) {
            const crk_result result = crk_result_of(own, program->views[step]);
            add_to_summary(&plan->summaries[step], &result, claim->first_image + i);
            if (claim->results != NULL) {
                hand_out(claim, i * program->step_count + step, &result);
            }
            flags |= result.flags;
        }
        if (flags & CRK_FLAG_NONFINITE && plan->first_nonfinite < 0) {
            plan->first_nonfinite = claim->first_image + i;
        }
    }
    crk_add_spectra(plan, claim, records);
}
