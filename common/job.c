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

static crk_array floats_at(const float *first, int64_t floats) {
    return (crk_array){(char *)first, floats * (int64_t)sizeof *first, 0};
}

static crk_array images_at(const float *first, crk_shape shape) {
    return floats_at(first, crk_pixels(shape));
}

crk_job crk_job_at_stage(const crk_job *job, const crk_stage *stage, const float *input,
                         float *output) {
    crk_job own = *job;
    if (!stage->extracts) {
        own.operands[CRK_OPERAND_INPUT] = images_at(input, stage->input);
    }
    if (stage->serves_next) {
        own.operands[CRK_OPERAND_BACKGROUND_VALUES].first = NULL;
    }
    own.operands[CRK_OPERAND_OUTPUT] = images_at(output, stage->output);
    advance(&own.operands[CRK_OPERAND_RECORDS], stage->record_offset);
    advance(&own.operands[CRK_OPERAND_VISITS], stage->visit_offset);
    if (stage->per_image >= 0) {
        advance(&own.operands[CRK_OPERAND_REGIONS], stage->per_image * (int64_t)sizeof(crk_region));
    } else {
        own.operands[CRK_OPERAND_REGIONS].first = NULL;
    }
    own.level = stage->level;
    own.previous_record = stage->previous_record;
    own.visits_per_pass = stage->visits_per_pass;
    return own;
}

static float *output_of_stage(const crk_job *job, const crk_stage *stage, const float *images,
                              float *const scratch[CRK_SCRATCH_ARRAYS]) {
    if (!stage->writes) {
        return NULL;
    }
    const int buffer = job->audit == CRK_AUDIT_APART ? stage->scratch_apart : stage->scratch;
    if (buffer != CRK_NO_SCRATCH) {
        return scratch[buffer];
    }
    /* In a run in place, the next stage that writes brings the images back, or else a copy does. */
    return stage->moves && images == crk_output_of(job, 0) ? scratch[0] : crk_output_of(job, 0);
}

static const float *input_of_stage(const crk_job *job, const crk_stage *stage, const float *images,
                                   float *const scratch[CRK_SCRATCH_ARRAYS]) {
    if (stage->kind == CRK_OP_FSC && stage->fsc.curve == CRK_FSC_RANDOMIZED) {
        return scratch[CRK_NOISE_SCRATCH];
    }
    return stage->fsc.of_partner ? crk_floats_of(job, CRK_OPERAND_PARTNERS, 0) : images;
}

crk_job crk_routed_job(const crk_job *job, const crk_stage *stage, const float *images,
                       float *const scratch[CRK_SCRATCH_ARRAYS]) {
    crk_job own = crk_job_at_stage(job, stage, input_of_stage(job, stage, images, scratch),
                                   output_of_stage(job, stage, images, scratch));
    if (stage->side_floats > 0) {
        own.operands[CRK_OPERAND_OUTPUT] =
            floats_at(scratch[stage->side_array], stage->side_floats);
    }
    if (stage->kind == CRK_OP_FSC && stage->fsc.of_partner) {
        own.operands[CRK_OPERAND_PARTNERS] =
            floats_at(scratch[CRK_TRANSFORM_SCRATCH], crk_transform_floats(stage->input));
    }
    if (stage->follows_noise) {
        own.operands[CRK_OPERAND_FILL_IMAGES] = images_at(scratch[CRK_NOISE_SCRATCH], stage->input);
    }
    return own;
}
