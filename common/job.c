#include "common/job.h"

static void advance(crk_array *array, int64_t bytes) {
    if (array->first != NULL) {
        array->first += bytes;
    }
}

crk_job crk_job_part(const crk_job *job, int64_t first, int64_t most) {
    crk_job part = *job;
    part.count = crk_min(most, job->count - first);
    part.first_image += first;
    for (int id = 0; id < CRK_OPERANDS; id++) {
        advance(&part.operands[id], first * part.operands[id].stride);
    }
    return part;
}

static crk_array images_at(const float *first, crk_shape shape) {
    return (crk_array){(char *)first, crk_pixels(shape) * (int64_t)sizeof *first};
}

crk_job crk_job_at_stage(const crk_job *job, const crk_stage *stage, const float *input,
                         float *output) {
    crk_job own = *job;
    own.operands[CRK_OPERAND_INPUT] = images_at(input, stage->input);
    own.operands[CRK_OPERAND_OUTPUT] = images_at(output, stage->output);
    advance(&own.operands[CRK_OPERAND_RECORDS], stage->record_offset);
    advance(&own.operands[CRK_OPERAND_VISITS], stage->visit_offset);
    if (stage->per_image >= 0) {
        advance(&own.operands[CRK_OPERAND_REGIONS], stage->per_image * (int64_t)sizeof(crk_region));
    } else {
        own.operands[CRK_OPERAND_REGIONS].first = NULL;
    }
    own.level = stage->level;
    own.visits_per_pass = stage->visits_per_pass;
    return own;
}

float *crk_output_of_stage(const crk_job *job, const crk_stage *stage, float *const scratch[2]) {
    if (!stage->writes) {
        return NULL;
    }
    const int buffer = job->audit == CRK_AUDIT_APART ? stage->scratch_apart : stage->scratch;
    return buffer == CRK_NO_SCRATCH ? crk_output_of(job, 0) : scratch[buffer];
}
