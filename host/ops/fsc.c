/* The Fourier shell correlation of two halves: unmasked, masked, and masked after their phases have
 * been randomised. crk_fsc_part says how the stages share that. */
#include "host/ops/op.h"
#include "host/region.h"
#include "host/shells.h"
#include "host/weights.h"
#include "kernels/shared/fft_sizes.h"

static crk_status check_step(const crk_program *program, const crk_step *step) {
    if (program->step_count > 1) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "other steps would not reach the partners; give it a plan of its own");
    }
    CRK_TRY(crk_check_whole_shells(program->input, "an FSC"));
    if (step->randomize_from < 0 || step->randomize_from > program->input.nx / 2) {
        return CRK_FAIL(
            CRK_ERROR_ARGUMENT,
            "randomize_from is shell %d; give one from 1 to %lld, or 0 to have it chosen",
            step->randomize_from, (long long)program->input.nx / 2);
    }
    return CRK_OK;
}

/* Leaves plan->weights[index] NULL for a step without a mask. */
static crk_status make_mask(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    const crk_shape shape = plan->program.input;
    if (step->weights != NULL) {
        return crk_copy_weights(plan, index, shape, CRK_OF_PARTICLE);
    }
    if (step->radius == 0 && step->tube_radius == 0) {
        return CRK_OK;
    }
    crk_region region;
    CRK_TRY(crk_region_of(step, shape, false, &region));
    return crk_tabulate_weights(plan, index, shape, &region, CRK_OF_PARTICLE);
}

static void add_half(crk_plan *plan, int index, crk_fsc_part part) {
    if (part.curve == CRK_FSC_RANDOMIZED) {
        crk_add_phases(plan, index, part);
    }
    crk_stage *stage = crk_add_stage(plan, index, CRK_OP_FSC);
    stage->writes = false;
    stage->columns = crk_half_spectrum(stage->input).nx;
    stage->fsc = part;
    /* Shell 0 is 1 whatever the means are, but a mask spreads them over the other shells. */
    stage->removes_mean = part.curve == CRK_FSC_UNMASKED;
    stage->pixel_weights = part.curve == CRK_FSC_UNMASKED ? NULL : plan->weights[index];
    if (part.of_partner) {
        stage->table.shells = crk_shell_count(stage->input);
    } else {
        stage->side_array = CRK_TRANSFORM_SCRATCH;
        stage->side_floats = crk_transform_floats(stage->input);
    }
}

static crk_status add(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    const crk_shape shape = plan->program.input;
    CRK_TRY(crk_require_float32(plan, "its halves"));
    CRK_TRY(check_step(&plan->program, step));
    CRK_TRY(make_mask(plan, index));
    const bool has_mask = plan->weights[index] != NULL;
    for (int curve = 0; curve <= (has_mask ? CRK_FSC_RANDOMIZED : CRK_FSC_UNMASKED); curve++) {
        add_half(plan, index, (crk_fsc_part){curve, false, has_mask, step->randomize_from});
        add_half(plan, index, (crk_fsc_part){curve, true, has_mask, step->randomize_from});
    }
    crk_set_view(plan, index, CRK_PASS_SHELLS, CRK_VIEW_COVERAGE);
    CRK_TRY(crk_use_operand(plan, CRK_OPERAND_KEYS, 1));
    CRK_TRY(crk_use_operand(plan, CRK_OPERAND_PARTNERS, crk_pixels(shape)));
    return crk_use_operand(plan, CRK_OPERAND_CURVES, CRK_FSC_CURVES * crk_half_spectrum(shape).nx);
}

static void expect(const crk_stage *stage, const crk_region *region, crk_expectation *passes) {
    (void)region;
    const crk_shape half = crk_half_spectrum(stage->input);
    crk_expect_forward(stage, passes);
    if (!stage->fsc.of_partner) {
        passes[CRK_PASS_KEEP] = crk_all_inside(crk_pixels(half));
        return;
    }
    passes[CRK_PASS_SHELLS] = crk_all_inside(crk_pixels(half));
    passes[CRK_PASS_CURVE] = crk_all_inside(half.nx);
    if (stage->method == CRK_CPU_VECTORS) {
        passes[CRK_PASS_SHELLS].sums_weights = true;
        passes[CRK_PASS_SHELLS].weight = (double)crk_pixels(half);
    } else if (stage->method != CRK_BY_REFERENCE) {
        passes[CRK_PASS_SLAB_SUMS] = crk_all_inside(crk_fsc_slabs_of(stage->input) * half.nx);
    }
}

static double cpu_seconds(const crk_stage *stage) {
    (void)stage;
    return 2e-9;
}

const crk_op crk_op_fsc = {.name = "FSC",
                           .steps = {{CRK_STEP_FSC, "FSC", add, 0}},
                           .passes = {CRK_FORWARD_PASSES, [CRK_PASS_KEEP] = "keeping the transform",
                                      [CRK_PASS_SHELLS] = "summing the shells",
                                      [CRK_PASS_SLAB_SUMS] = "adding up the partial sums",
                                      [CRK_PASS_CURVE] = "writing the curve"},
                           .expect = expect,
                           .cpu_seconds = cpu_seconds};
