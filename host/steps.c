/* Reads the caller's steps, and has each one's operation add its stages. */
#include <math.h>

#include "common/sized.h"
#include "host/ops/op.h"
#include "host/region.h"

crk_status crk_check_shape(crk_shape shape) {
    const int64_t least = crk_min(shape.nx, crk_min(shape.ny, shape.nz));
    const int64_t most = crk_max(shape.nx, crk_max(shape.ny, shape.nz));
    if (least < 1) {
        return CRK_FAIL(
            CRK_ERROR_ARGUMENT,
            "the shape is %lld x %lld x %lld; every side must be at least 1 (nz = 1 in 2D)",
            (long long)shape.nx, (long long)shape.ny, (long long)shape.nz);
    }
    if (most > CRK_MAX_SIDE || shape.nx * shape.ny > CRK_MAX_PIXELS / shape.nz) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the shape %lld x %lld x %lld is too large; the limits are 2^24 pixels a "
                        "side and 2^40 in all",
                        (long long)shape.nx, (long long)shape.ny, (long long)shape.nz);
    }
    return CRK_OK;
}

crk_status crk_check_edge(double width, const char *unit) {
    if (!(isfinite(width) && width >= 0)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the edge width is %g %s; give a finite one of 0 or more", width, unit);
    }
    return CRK_OK;
}

crk_stage *crk_last_stage(crk_plan *plan) {
    crk_program *program = &plan->program;
    return program->stage_count > 0 ? &program->stages[program->stage_count - 1] : NULL;
}

crk_stage *crk_add_stage(crk_plan *plan, int index, crk_op_kind kind) {
    crk_program *program = &plan->program;
    plan->step_of_stage[program->stage_count] = index;
    crk_stage *stage = &program->stages[program->stage_count++];
    *stage = (crk_stage){.kind = kind,
                         .input = program->output,
                         .output = program->output,
                         .writes = true,
                         .per_image = -1};
    return stage;
}

void crk_set_view(crk_plan *plan, int index, int pass, crk_view_values values) {
    const int stage = plan->program.stage_count - 1;
    const bool has_lead = stage > 0 && plan->step_of_stage[stage - 1] == index;
    plan->program.views[index] = (crk_view){
        .stage = stage, .pass = pass, .lead_stage = has_lead ? stage - 1 : -1, .values = values};
}

crk_status crk_set_region(crk_plan *plan, int index, crk_stage *stage) {
    const crk_step *step = &plan->steps[index];
    if (step->per_image != 0) {
        int64_t *stride = &plan->program.strides[CRK_OPERAND_REGIONS];
        stage->per_image = (int)(*stride / (int64_t)sizeof(crk_region));
        *stride += (int64_t)sizeof(crk_region);
    }
    return crk_region_of(step, stage->input, stage->ramp, &stage->region);
}

void crk_take_settings(crk_plan *plan, crk_stage *stage, uint32_t settings) {
    stage->takes |= settings;
    if (settings != 0) {
        int64_t *stride = &plan->program.strides[CRK_OPERAND_SETTINGS];
        *stride = crk_max(*stride, settings & CRK_TAKES_CTF ? (int64_t)sizeof(crk_settings)
                                                            : (int64_t)offsetof(crk_settings, ctf));
    }
}

crk_status crk_use_operand(crk_plan *plan, crk_operand_id id, int64_t elements) {
    const int64_t stride = elements * (int64_t)crk_operands[id].element_size;
    int64_t *planned = &plan->program.strides[id];
    if (*planned != 0 && *planned != stride) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "steps of two sizes cannot share the batch's %s",
                        crk_operands[id].name);
    }
    *planned = stride;
    return CRK_OK;
}

static crk_status add_step(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    const crk_step_type *type = crk_step_type_of(step->kind);
    const crk_shape input = plan->program.output;
    if (type == NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "step %d: the kind %d is not a crk_step_kind", index,
                        (int)step->kind);
    }
    crk_status status = CRK_OK;
    if (step->per_image & ~type->per_image) {
        status =
            CRK_FAIL(CRK_ERROR_ARGUMENT, "it cannot take the per_image bits %#x", step->per_image);
    } else if (step->reserved != 0 || step->reserved_2 != 0) {
        status = CRK_FAIL(CRK_ERROR_ARGUMENT, "its reserved fields must be 0");
    } else {
        status = type->add(plan, index);
    }
    if (status != CRK_OK) {
        crk_set_error("step %d (%s): %s", index, type->name, crk_last_error());
    }
    plan->summaries[index] =
        (crk_summary){.input = input, .output = plan->program.output, .first_flagged = -1};
    return status;
}

crk_status crk_read_steps(crk_plan *plan, crk_shape shape, const crk_step *steps,
                          size_t step_count) {
    crk_program *program = &plan->program;
    CRK_TRY(crk_check_shape(shape));
    if (step_count > CRK_MAX_STEPS) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "%zu steps are too many; a plan takes up to %d",
                        step_count, CRK_MAX_STEPS);
    }
    if (steps == NULL && step_count > 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the pointer to the steps is NULL");
    }
    program->input = program->output = shape;
    program->step_count = (int)step_count;
    CRK_TRY(program->options.float16_input ? crk_add_from_float16(plan) : CRK_OK);
    /* The caller's array has the stride of the caller's crk_step. */
    const char *next = (const char *)steps;
    for (int index = 0; index < (int)step_count; index++) {
        const size_t size = *(const size_t *)next;
        CRK_TRY(crk_sized_read(&plan->steps[index], sizeof(crk_step), next, size,
                               CRK_SIZE_THROUGH(crk_step, reserved), "crk_step"));
        CRK_TRY(add_step(plan, index));
        next += size;
    }
    CRK_TRY(program->options.float16_output ? crk_add_to_float16(plan) : CRK_OK);
    for (crk_stage *stage = program->stages; stage < program->stages + program->stage_count;
         stage++) {
        CRK_TRY(crk_op_of(stage)->close != NULL ? crk_op_of(stage)->close(stage) : CRK_OK);
    }
    if (!crk_extracts(program) && !program->options.float16_input) {
        CRK_TRY(crk_use_operand(plan, CRK_OPERAND_INPUT, crk_pixels(program->input)));
    }
    return program->options.float16_output
               ? CRK_OK
               : crk_use_operand(plan, CRK_OPERAND_OUTPUT, crk_pixels(program->output));
}
