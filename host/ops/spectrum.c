/* The power or amplitude of an image, or the power of its background, by shell. */
#include <math.h>
#include <stdlib.h>

#include "host/ops/op.h"
#include "host/region.h"
#include "host/shells.h"
#include "host/weights.h"
#include "kernels/shared/fft_sizes.h"

const crk_stage *crk_spectrum_stage(const crk_program *program) {
    for (int index = 0; index < program->stage_count; index++) {
        if (program->stages[index].kind == CRK_OP_SPECTRUM) {
            return &program->stages[index];
        }
    }
    return NULL;
}

static crk_status check_plan(const crk_program *program) {
    CRK_TRY(crk_check_whole_shells(program->output, "a spectrum"));
    if (crk_spectrum_stage(program) != NULL) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the plan measures a spectrum already; give this one a plan of its own");
    }
    return CRK_OK;
}

static crk_stage *add_stage(crk_plan *plan, int index, crk_view_values values) {
    crk_stage *stage = crk_add_stage(plan, index, CRK_OP_SPECTRUM);
    stage->writes = false;
    stage->columns = crk_half_spectrum(stage->input).nx;
    crk_set_view(plan, index, CRK_PASS_SHELLS, values);
    return stage;
}

/* The table takes each shell's sum to its mean, over `mean_square`. Shell 0 has one coefficient, so
 * for a power spectrum crk_gain_of_mean() finds 1 there. */
static crk_status add_shells(crk_plan *plan, int index, crk_stage *stage, double mean_square) {
    CRK_TRY(crk_take_groups(plan, index, stage));
    CRK_TRY(crk_add_table(plan, index, stage, 0));
    CRK_TRY(crk_use_operand(plan, CRK_OPERAND_SPECTRA, stage->table.shells));
    crk_shell_size *sizes = crk_shell_sizes(stage->input);
    if (sizes == NULL) {
        return CRK_OUT_OF_MEMORY("a table of shells");
    }
    for (int32_t shell = 0; shell < stage->table.shells; shell++) {
        const double count = stage->shell_sums ? 1 : (double)crk_max(sizes[shell].all, 1);
        plan->tables[index][shell] = (float)(1 / (count * mean_square));
    }
    free(sizes);
    return CRK_OK;
}

static crk_status add_power(crk_plan *plan, int index) {
    CRK_TRY(check_plan(&plan->program));
    crk_stage *stage = add_stage(plan, index, CRK_VIEW_COVERAGE);
    stage->shell_sums = plan->steps[index].shell_sums != 0;
    return add_shells(plan, index, stage, 1);
}

static crk_status refuse_shell_sums(const crk_step *step) {
    return step->shell_sums == 0
               ? CRK_OK
               : CRK_FAIL(CRK_ERROR_ARGUMENT, "shell_sums is only for a power spectrum");
}

static crk_status add_amplitudes(crk_plan *plan, int index) {
    CRK_TRY(refuse_shell_sums(&plan->steps[index]));
    CRK_TRY(add_power(plan, index));
    crk_last_stage(plan)->amplitudes = true;
    return CRK_OK;
}

static crk_status add_noise(crk_plan *plan, int index) {
    CRK_TRY(check_plan(&plan->program));
    CRK_TRY(refuse_shell_sums(&plan->steps[index]));
    CRK_TRY(crk_add_background(plan, index));
    crk_stage *background = crk_last_stage(plan);
    crk_stage *stage = add_stage(plan, index, CRK_VIEW_LEAD_FILL);
    background->serves_next = stage->of_noise = true;
    stage->region = background->region;
    stage->weights = background->weights;
    if (stage->weights == NULL) {
        const crk_region measured = crk_region_measured(stage->region);
        CRK_TRY(crk_tabulate_weights(plan, index, stage->input, &measured, CRK_OF_BACKGROUND));
    }
    const float *weights = stage->pixel_weights = plan->weights[index];
    double squares = 0;
    for (int64_t i = 0; i < crk_pixels(stage->input); i++) {
        squares += (double)weights[i] * weights[i];
    }
    const double mean_square = squares / (double)crk_pixels(stage->input);
    if (!isfinite((float)(1 / mean_square))) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the mask leaves no background to measure; give a smaller one");
    }
    return add_shells(plan, index, stage, mean_square);
}

static void expect(const crk_stage *stage, const crk_region *region, crk_expectation *passes) {
    (void)region;
    const crk_shape shape = stage->input;
    const int64_t coefficients = crk_pixels(crk_half_spectrum(shape));
    const int64_t left_out = stage->shell_sums ? (shape.ny - 1) / 2 * shape.nz : 0;
    crk_expect_forward(stage, passes);
    passes[CRK_PASS_SHELLS] =
        crk_exactly((crk_coverage){(uint64_t)(coefficients - left_out), 0, (uint64_t)left_out});
    if (stage->method == CRK_CPU_VECTORS) {
        /* Each coefficient has the weight 1, whether it is left out or not. */
        passes[CRK_PASS_SHELLS].sums_weights = true;
        passes[CRK_PASS_SHELLS].weight = (double)coefficients;
    } else if (stage->method != CRK_BY_REFERENCE) {
        passes[CRK_PASS_POWERS] = crk_all_inside(coefficients);
        passes[CRK_PASS_SLAB_SUMS] = crk_all_inside(crk_slabs_of(shape) * stage->table.shells);
    }
}

static double cpu_seconds(const crk_stage *stage) {
    (void)stage;
    return 1.4e-9;
}

static crk_level_effect level_effect(const crk_stage *stage) {
    (void)stage;
    return CRK_PASSES_LEVEL;
}

const crk_op crk_op_spectrum = {
    .name = "spectrum",
    .steps = {{CRK_STEP_POWER_SPECTRUM, "power spectrum", add_power, 0},
              {CRK_STEP_NOISE_SPECTRUM, "noise spectrum", add_noise, 0},
              {CRK_STEP_AMPLITUDE_SPECTRUM, "amplitude spectrum", add_amplitudes, 0}},
    .passes = {CRK_FORWARD_PASSES, [CRK_PASS_POWERS] = "storing the powers",
               [CRK_PASS_SHELLS] = "summing the shells",
               [CRK_PASS_SLAB_SUMS] = "adding up the partial sums"},
    .expect = expect,
    .cpu_seconds = cpu_seconds,
    .level_effect = level_effect};

_Static_assert(CRK_PASS_FORWARD_Y + 1 == CRK_SPECTRUM_PASSES, "the spectrum follows the last pass");
