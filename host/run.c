/* Runs a batch through a plan's back end, and has every image's coverage checked. */
#include "common/error.h"
#include "host/plan.h"

static crk_claim claim_of(const crk_batch *batch, int64_t slot) {
    return (crk_claim){slot, batch->count, batch->first_image, (char *)batch->results,
                       batch->result_size};
}

crk_claim crk_claim_part(const crk_plan *plan, crk_claim claim, int64_t first, int64_t count) {
    if (claim.results != NULL) {
        claim.results += (size_t)(first * plan->program.step_count) * claim.result_size;
    }
    claim.slot += first;
    claim.first_image += first;
    claim.count = count;
    return claim;
}

static crk_status report_nonfinite(const crk_plan *plan) {
    if (plan->first_nonfinite < 0) {
        return CRK_OK;
    }
    return CRK_FAIL(CRK_ERROR_NONFINITE,
                    "image %lld holds a NaN or infinity, or a step overflowed %s in it; every "
                    "image without CRK_FLAG_NONFINITE in its result is done",
                    (long long)plan->first_nonfinite,
                    plan->program.options.float16_output ? "float16, whose limit is 65504,"
                                                         : "float32");
}

static crk_status run_part(crk_plan *plan, const crk_job *job, const crk_claim *claim) {
    if (plan->program.options.audit) {
        return crk_run_audited(plan, job, claim);
    }
    memset(plan->records, 0, crk_array_bytes(job->operands[CRK_OPERAND_RECORDS], job->count));
    CRK_TRY(plan->table->run(plan->state, job));
    return crk_check_coverage(plan, claim, plan->records);
}

static crk_status run_and_check(crk_plan *plan, const crk_batch *batch, const crk_job *whole) {
    const crk_program *program = &plan->program;
    const int64_t most = program->options.audit
                             ? crk_min(crk_audited_images(program), CRK_JOB_IMAGES)
                             : CRK_JOB_IMAGES;
    /* Bad geometry late in the batch must not leave its start overwritten. */
    CRK_TRY(crk_check_geometry(plan, batch));
    plan->first_nonfinite = -1;
    for (int64_t first = 0; first < batch->count; first += most) {
        crk_job job = crk_job_part(whole, first, most);
        job.operands[CRK_OPERAND_RECORDS].first = plan->records;
        const crk_claim claim = crk_claim_part(plan, claim_of(batch, -first), first, job.count);
        CRK_TRY(crk_read_geometry(plan, batch, first, 0, &job));
        crk_expect_regions(plan, 0, job.count);
        CRK_TRY(run_part(plan, &job, &claim));
        crk_report_results(plan, &claim, plan->records);
    }
    return report_nonfinite(plan);
}

/* The slots of the log that runs have claimed. */
static int64_t pending_images(const crk_plan *plan) {
    if (plan->claim_count == 0) {
        return 0;
    }
    const crk_claim *last = &plan->claims[plan->claim_count - 1];
    return last->slot + last->count;
}

static crk_status check_room(const crk_plan *plan, const crk_batch *batch, bool capturing) {
    const int64_t room = plan->program.options.max_pending;
    if (batch->count > room) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "a batch of %lld images on device memory is beyond the plan's max_pending "
                        "of %lld; raise that option or split the batch",
                        (long long)batch->count, (long long)room);
    }
    if (plan->claim_count > 0 && (batch->stream != plan->stream || capturing != plan->captured)) {
        return CRK_FAIL(CRK_ERROR_UNFINISHED,
                        "the plan has runs on another stream, or on the other side of a graph "
                        "capture, that are not yet checked; call crk_finish first");
    }
    if (pending_images(plan) + batch->count > room) {
        return CRK_FAIL(CRK_ERROR_UNFINISHED,
                        "%lld images are not yet checked and max_pending is %lld; call crk_finish "
                        "first, or raise that option",
                        (long long)pending_images(plan), (long long)room);
    }
    return CRK_OK;
}

static crk_status enqueue(crk_plan *plan, const crk_batch *batch, crk_job job, bool capturing) {
    CRK_TRY(check_room(plan, batch, capturing));
    const int64_t slot = pending_images(plan);
    job.captured = capturing;
    CRK_TRY(crk_read_geometry(plan, batch, 0, slot, &job));
    CRK_TRY(plan->table->enqueue(plan->state, &job, slot));
    plan->claims[plan->claim_count++] = claim_of(batch, slot);
    plan->stream = batch->stream;
    plan->captured = capturing;
    plan->checked = false;
    return CRK_OK;
}

crk_status crk_run(crk_plan *plan, const crk_batch *batch) {
    if (plan == NULL || batch == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the %s is NULL", plan == NULL ? "plan" : "batch");
    }
    crk_batch ours;
    crk_job job;
    CRK_TRY(crk_read_batch(plan, batch, &ours, &job));
    if (plan->checked) {
        plan->claim_count = 0;
    }
    if (ours.memory == CRK_MEMORY_DEVICE) {
        bool capturing = false;
        CRK_TRY(plan->table->is_capturing(plan->state, ours.stream, &capturing));
        if (!plan->program.options.audit) {
            return enqueue(plan, &ours, job, capturing);
        }
        if (capturing) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "an audit waits, so it cannot be captured in a graph");
        }
    }
    if (plan->claim_count > 0) {
        return CRK_FAIL(CRK_ERROR_UNFINISHED,
                        "the plan has runs on device memory that are not yet checked; call "
                        "crk_finish first");
    }
    return run_and_check(plan, &ours, &job);
}

/* Checks the claims, from *next on, that lie in the slots `begin` to `end - 1`. */
static crk_status check_claims(crk_plan *plan, int64_t *next, int64_t begin, int64_t end,
                               const char *records) {
    for (int64_t slot = begin; slot < end;) {
        const crk_claim claim = plan->claims[*next];
        const int64_t count = crk_min(end, claim.slot + claim.count) - slot;
        const crk_claim part = crk_claim_part(plan, claim, slot - claim.slot, count);
        const char *theirs = records + (slot - begin) * plan->program.strides[CRK_OPERAND_RECORDS];
        CRK_TRY(crk_check_coverage(plan, &part, theirs));
        crk_report_results(plan, &part, theirs);
        slot += count;
        *next += slot == claim.slot + claim.count;
    }
    return CRK_OK;
}

static crk_status collect_and_check(crk_plan *plan, void *stream) {
    const int64_t pending = pending_images(plan);
    crk_status status = CRK_OK;
    int64_t next = 0;
    /* The device is still at work, and the first collection waits for it. */
    crk_expect_regions(plan, 0, pending);
    /* After a mismatch the rest is still collected, which leaves the log empty. */
    for (int64_t slot = 0; slot < pending; slot += CRK_JOB_IMAGES) {
        const int64_t count = crk_min(CRK_JOB_IMAGES, pending - slot);
        const char *records = NULL;
        CRK_TRY(plan->table->collect(plan->state, stream, slot, count, &records));
        if (status == CRK_OK) {
            status = check_claims(plan, &next, slot, slot + count, records);
        }
    }
    return status == CRK_OK ? report_nonfinite(plan) : status;
}

crk_status crk_finish(crk_plan *plan, void *stream) {
    if (plan == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the plan is NULL");
    }
    if (plan->claim_count == 0) {
        return CRK_OK;
    }
    void *waited_on = plan->captured ? stream : plan->stream;
    bool capturing = false;
    CRK_TRY(plan->table->is_capturing(plan->state, waited_on, &capturing));
    if (capturing) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "crk_finish waits, so it cannot be captured; call it after a replay");
    }
    plan->first_nonfinite = -1;
    const crk_status status = collect_and_check(plan, waited_on);
    plan->checked = true;
    if (!plan->captured) {
        plan->claim_count = 0;
    }
    return status;
}
