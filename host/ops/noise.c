/* An image of noise with a given spectrum, for the mask that follows to blend with. */
#include <math.h>
#include <stdlib.h>

#include "host/ops/op.h"
#include "host/shells.h"

/* The variance of an image whose coefficients have these mean squares. */
static double variance_of(const float *power, const crk_shell_size *sizes, int32_t shells) {
    double variance = 0;
    for (int32_t shell = 0; shell < shells; shell++) {
        variance += power[shell] * (double)(2 * sizes[shell].all - sizes[shell].mirrored);
    }
    return variance;
}

/* Turns a row of the step's table into the deviations of a coefficient's two parts. With `sizes` it
 * is a power spectrum, which those parts share and which is to add up to a variance of 1. */
static void to_deviations(float *row, const crk_shell_size *sizes, int32_t shells) {
    const double divisor = sizes != NULL ? 2 * variance_of(row, sizes, shells) : 1;
    for (int32_t shell = 0; divisor > 0 && shell < shells; shell++) {
        row[shell] = (float)sqrt(row[shell] / divisor);
    }
}

crk_status crk_add_noise(crk_plan *plan, int index) {
    const bool colored = plan->steps[index].fill == CRK_FILL_COLORED;
    crk_stage *stage = crk_add_stage(plan, index, CRK_OP_NOISE);
    stage->writes = false;
    stage->side_array = CRK_NOISE_SCRATCH;
    stage->side_floats = crk_pixels(stage->input);
    stage->columns = crk_half_spectrum(stage->input).nx;
    stage->mirror_gain = colored ? (float)M_SQRT2 : 1;
    CRK_TRY(crk_copy_table(plan, index, stage, 0));
    crk_shell_size *sizes = colored ? crk_shell_sizes(stage->input) : NULL;
    if (colored && sizes == NULL) {
        return CRK_OUT_OF_MEMORY("a table of shells");
    }
    for (int64_t row = 0; row < crk_table_rows(&stage->table); row++) {
        to_deviations(plan->tables[index] + row * stage->table.shells, sizes, stage->table.shells);
    }
    free(sizes);
    return crk_use_operand(plan, CRK_OPERAND_KEYS, 1);
}

static void expect(const crk_stage *stage, const crk_region *region, crk_expectation *passes) {
    (void)region;
    passes[CRK_PASS_DRAW] = crk_all_inside(crk_pixels(crk_half_spectrum(stage->output)));
    crk_expect_inverse(stage, passes);
}

static double cpu_seconds(const crk_stage *stage) {
    (void)stage;
    return 3e-9;
}

static crk_level_effect level_effect(const crk_stage *stage) {
    (void)stage;
    return CRK_PASSES_LEVEL;
}

const crk_op crk_op_noise = {
    .name = "noise",
    .passes = {CRK_INVERSE_PASSES, [CRK_PASS_DRAW] = "drawing the coefficients"},
    .expect = expect,
    .cpu_seconds = cpu_seconds,
    .level_effect = level_effect};
