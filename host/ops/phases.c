/* Random phases beyond a shell, for the FSC stage that follows. */
#include "host/ops/op.h"

void crk_add_phases(crk_plan *plan, int index, crk_fsc_part part) {
    crk_stage *stage = crk_add_stage(plan, index, CRK_OP_PHASES);
    stage->writes = false;
    stage->side_array = CRK_NOISE_SCRATCH;
    stage->side_floats = crk_pixels(stage->input);
    stage->columns = crk_half_spectrum(stage->input).nx;
    stage->fsc = part;
}

/* The shell that parts the zones may come from the images. */
static void expect(const crk_stage *stage, const crk_region *region, crk_expectation *passes) {
    (void)region;
    crk_expect_forward(stage, passes);
    passes[CRK_PASS_PHASES] = crk_in_any_zones(crk_pixels(crk_half_spectrum(stage->input)));
    crk_expect_inverse(stage, passes);
}

static double cpu_seconds(const crk_stage *stage) {
    (void)stage;
    return 3e-9;
}

const crk_op crk_op_phases = {
    .name = "phase randomisation",
    .passes = {CRK_FORWARD_PASSES,
               CRK_INVERSE_PASSES, [CRK_PASS_PHASES] = "turning the coefficients"},
    .expect = expect,
    .cpu_seconds = cpu_seconds};
