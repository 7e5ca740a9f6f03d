/* The audit, which trusts no counter.
 *
 * A job runs twice. The first time it works on copies of its operands, no stage runs in place, and
 * all that is to be written starts as NaNs: a pixel that is still one was never stored. The second
 * time it runs as the caller asked, over zeros. If a pass reads scratch that no pass wrote, or
 * skips a pixel in place that needed work, the two runs differ.
 *
 * A fault that mixes up a job's images, or input and output, would spoil both runs alike. So its
 * first and last image each run once more, alone and if possible in place, and must not differ.
 *
 * Each run also counts the visits to every single element, which shows faults whose indices cancel
 * in a checksum. */
#include <stdlib.h>

#include "host/ops/op.h"

#define AUDIT_FAILED(plan, image, format, ...)                                                     \
    CRK_FAIL(CRK_ERROR_COVERAGE,                                                                   \
             "the audit failed for image %lld on the %s back end: " format ". Discard the output", \
             (long long)(image), crk_backend_name((plan)->backend), __VA_ARGS__)

/* An audit takes as many images at once as have their visits and operands in this many bytes. */
enum { AUDIT_BYTES = 1 << 28 };

/* Some images as the caller asked for them, and a trial of the same on copies. */
typedef struct audit {
    crk_plan *plan;
    crk_claim claim;
    crk_job asked, trial;
    char *copies[CRK_OPERANDS];
    char *fetched; /* room for any one operand of the caller's */
} audit;

int64_t crk_audited_images(const crk_program *program) {
    int64_t bytes = 0;
    for (int id = 0; id < CRK_OPERANDS; id++) {
        bytes += program->strides[id];
    }
    return crk_ceil_div(AUDIT_BYTES, bytes);
}

/* One side is in the caller's memory. */
static crk_status copy(const audit *self, void *to, const void *from, size_t bytes) {
    if (self->asked.on_device) {
        return self->plan->table->copy(self->plan->state, self->asked.stream, to, from, bytes);
    }
    memcpy(to, from, bytes);
    return CRK_OK;
}

static size_t bytes_of(const audit *self, int id) {
    return crk_array_bytes(self->asked.operands[id], self->asked.count);
}

static bool give_own_array(audit *self, int id, size_t bytes) {
    self->trial.operands[id].first = self->copies[id] = malloc(bytes + 1);
    return self->copies[id] != NULL;
}

static crk_status allocate(audit *self) {
    const int64_t visits = self->plan->program.strides[CRK_OPERAND_VISITS];
    bool done = give_own_array(self, CRK_OPERAND_RECORDS, bytes_of(self, CRK_OPERAND_RECORDS)) &&
                give_own_array(self, CRK_OPERAND_VISITS, (size_t)(self->asked.count * visits));
    self->asked.operands[CRK_OPERAND_VISITS] = self->trial.operands[CRK_OPERAND_VISITS];
    const crk_program *program = &self->plan->program;
    const bool in_place = self->trial.audit != CRK_AUDIT_APART &&
                          crk_has_operand(&self->asked, CRK_OPERAND_OUTPUT) &&
                          crk_can_run_in_place(program);
    size_t largest = 0;
    for (int id = 0; done && id < CRK_BATCH_OPERANDS; id++) {
        const size_t bytes = bytes_of(self, id);
        largest = bytes > largest ? bytes : largest;
        /* Images can be set apart. Through any other shared array, one step feeds the next. */
        if (id == CRK_OPERAND_OUTPUT ? in_place : crk_is_shared(&self->asked, id)) {
            self->trial.operands[id] = self->trial.operands[crk_operands[id].shares];
        } else if (bytes > 0) {
            done = give_own_array(self, id, bytes);
        }
    }
    self->fetched = done ? malloc(largest + 1) : NULL;
    return self->fetched != NULL ? CRK_OK : CRK_OUT_OF_MEMORY("an audit's copies of the images");
}

static crk_status fill_copies(const audit *self) {
    for (int id = 0; id < CRK_BATCH_OPERANDS; id++) {
        if (self->copies[id] != NULL && crk_operands[id].direction == CRK_READ) {
            CRK_TRY(
                copy(self, self->copies[id], self->asked.operands[id].first, bytes_of(self, id)));
        } else if (self->copies[id] != NULL) {
            memset(self->copies[id], crk_poison_of(CRK_AUDIT_APART), bytes_of(self, id));
        }
    }
    return CRK_OK;
}

static crk_status poison_outputs(const audit *self) {
    for (int id = 0; id < CRK_BATCH_OPERANDS; id++) {
        const size_t bytes = bytes_of(self, id);
        if (bytes > 0 && crk_operands[id].direction == CRK_WRITTEN &&
            !crk_is_shared(&self->asked, id)) {
            memset(self->fetched, crk_poison_of(CRK_AUDIT_AS_ASKED), bytes);
            CRK_TRY(copy(self, self->asked.operands[id].first, self->fetched, bytes));
        }
    }
    return CRK_OK;
}

static crk_status check_stage(const crk_plan *plan, const crk_job *job, int64_t i, int index) {
    const crk_stage *stage = &plan->program.stages[index];
    const crk_op *op = crk_op_of(stage);
    const crk_job own = crk_job_at_stage(job, stage, NULL, NULL);
    for (int pass = 0; pass < plan->pass_counts[index]; pass++) {
        const uint8_t *visits = crk_visits_of(&own, i, pass);
        for (int64_t element = 0; element < plan->expected[index][pass].elements; element++) {
            if (visits[element] != 1) {
                return AUDIT_FAILED(
                    plan, job->first_image + i, "the %s (%s) met element %lld %d times", op->name,
                    crk_pass_name(stage, pass), (long long)element, visits[element]);
            }
        }
    }
    /* An image that holds NaNs of its own may pass them on. */
    const crk_record *record = crk_record_of(&own, i);
    if (record->poison_left > 0 && !(record->flags & CRK_FLAG_NONFINITE)) {
        return AUDIT_FAILED(plan, job->first_image + i, "the %s left %llu pixels unwritten",
                            op->name, (unsigned long long)record->poison_left);
    }
    return CRK_OK;
}

static crk_status run_and_check(const audit *self, const crk_job *job) {
    crk_plan *plan = self->plan;
    memset(job->operands[CRK_OPERAND_RECORDS].first, 0, bytes_of(self, CRK_OPERAND_RECORDS));
    memset(job->operands[CRK_OPERAND_VISITS].first, 0, bytes_of(self, CRK_OPERAND_VISITS));
    CRK_TRY(plan->table->run(plan->state, job));
    CRK_TRY(crk_check_coverage(plan, &self->claim, job->operands[CRK_OPERAND_RECORDS].first));
    for (int64_t i = 0; i < job->count; i++) {
        for (int index = 0; index < plan->program.stage_count; index++) {
            CRK_TRY(check_stage(plan, job, i, index));
        }
    }
    return CRK_OK;
}

static const crk_record *record_of(const audit *self, const crk_job *job, int64_t i, int index) {
    return crk_record_at(crk_operand_of(job, CRK_OPERAND_RECORDS, i),
                         self->plan->program.stages[index].record_offset);
}

/* The pixels of an image that is flagged as not finite are undefined. */
static bool is_defined(const audit *self, int64_t i) {
    uint32_t flags = 0;
    for (int index = 0; index < self->plan->program.stage_count; index++) {
        flags |= record_of(self, &self->asked, i, index)->flags;
    }
    return !(flags & CRK_FLAG_NONFINITE);
}

static crk_status runs_differ(const audit *self, int64_t i, const char *what) {
    return AUDIT_FAILED(
        self->plan, self->asked.first_image + i, "two runs differ in the %s, so a pass %s", what,
        self->trial.audit == CRK_AUDIT_APART ? "skipped some work or read memory that nothing wrote"
                                             : "took its pixels or figures from the wrong place");
}

static bool same_values(const crk_stage *stage, const void *first, const void *second) {
    return memcmp(first, second, offsetof(crk_record, poison_left)) == 0 &&
           (stage->kind != CRK_OP_SPECTRUM ||
            memcmp((const char *)crk_spectrum_of(first), (const char *)crk_spectrum_of(second),
                   (size_t)stage->table.shells * sizeof(float)) == 0);
}

static crk_status compare_runs(const audit *self) {
    for (int id = 0; id < CRK_BATCH_OPERANDS; id++) {
        const crk_array theirs = self->asked.operands[id];
        if (theirs.first == NULL || crk_operands[id].direction != CRK_WRITTEN) {
            continue;
        }
        CRK_TRY(copy(self, self->fetched, theirs.first, bytes_of(self, id)));
        for (int64_t i = 0; i < self->asked.count; i++) {
            if (is_defined(self, i) &&
                memcmp(self->fetched + i * theirs.stride, crk_operand_of(&self->trial, id, i),
                       (size_t)theirs.stride) != 0) {
                return runs_differ(self, i, crk_operands[id].name);
            }
        }
    }
    for (int64_t i = 0; i < self->asked.count; i++) {
        for (int index = 0; index < self->plan->program.stage_count; index++) {
            if (is_defined(self, i) && !same_values(&self->plan->program.stages[index],
                                                    record_of(self, &self->trial, i, index),
                                                    record_of(self, &self->asked, i, index))) {
                return runs_differ(self, i, "measured values");
            }
        }
    }
    return CRK_OK;
}

static audit audit_of(crk_plan *plan, const crk_job *job, const crk_claim *claim, int64_t first,
                      int64_t count, crk_audit_run trial) {
    audit self = {.plan = plan, .claim = crk_claim_part(plan, *claim, first, count)};
    self.asked = self.trial = crk_job_part(job, first, count);
    self.asked.audit = CRK_AUDIT_AS_ASKED;
    self.trial.audit = trial;
    self.trial.on_device = false;
    self.trial.operands[CRK_OPERAND_DEVICE_RESULTS].first = NULL;
    return self;
}

/* The trials come first, as the caller's run may overwrite what they copy. */
static crk_status run_all(audit *audits, int count) {
    for (audit *self = audits; self < audits + count; self++) {
        CRK_TRY(allocate(self));
        CRK_TRY(fill_copies(self));
        CRK_TRY(run_and_check(self, &self->trial));
    }
    CRK_TRY(poison_outputs(audits));
    CRK_TRY(run_and_check(audits, &audits->asked));
    for (const audit *self = audits; self < audits + count; self++) {
        CRK_TRY(compare_runs(self));
    }
    return CRK_OK;
}

crk_status crk_run_audited(crk_plan *plan, const crk_job *job, const crk_claim *claim) {
    audit audits[] = {audit_of(plan, job, claim, 0, job->count, CRK_AUDIT_APART),
                      audit_of(plan, job, claim, 0, 1, CRK_AUDIT_AS_ASKED),
                      audit_of(plan, job, claim, job->count - 1, 1, CRK_AUDIT_AS_ASKED)};
    const int count = job->count > 1 ? 3 : 2;
    const crk_status status = run_all(audits, count);
    for (audit *self = audits; self < audits + count; self++) {
        for (int id = 0; id < CRK_OPERANDS; id++) {
            free(self->copies[id]);
        }
        free(self->fetched);
    }
    for (int step = 0; status == CRK_OK && step < plan->program.step_count; step++) {
        const crk_view view = plan->program.views[step];
        plan->summaries[step].audited +=
            (uint64_t)(job->count * plan->expected[view.stage][view.pass].elements);
    }
    return status;
}
