/* Filters, gains, CTFs and resizing. Neighbours among them, up to a resize, are one stage. */
#include <math.h>

#include "host/filter.h"
#include "host/ops/op.h"
#include "host/resize.h"
#include "host/shells.h"
#include "kernels/shared/fft_sizes.h"
#include "kernels/shared/gain.h"

/* A stage has one table and one CTF. A CTF leaves the column at Nyquist to be made Hermitian by the
 * inverse transform, so a resize may join it only if it crops that column away. */
static bool has_room(const crk_stage *stage, const crk_step *step) {
    switch (step->kind) {
    case CRK_STEP_LOWPASS:
    case CRK_STEP_HIGHPASS:
        return stage->filter.band_count < CRK_MAX_BANDS;
    case CRK_STEP_GAIN:
        return stage->table.values == NULL;
    case CRK_STEP_PHASE_FLIP:
    case CRK_STEP_PREMULTIPLY_CTF:
        return stage->ctf.use == CRK_NO_CTF;
    case CRK_STEP_RESIZE:
        return stage->ctf.use == CRK_NO_CTF || step->box.nx < stage->input.nx;
    default:
        return true;
    }
}

/* The stage that step `index` can still join, or a new one. */
static crk_stage *open_stage(crk_plan *plan, int index) {
    crk_stage *stage = crk_last_stage(plan);
    const bool open = stage != NULL && stage->kind == CRK_OP_FOURIER && !stage->resizes &&
                      has_room(stage, &plan->steps[index]);
    return open ? stage : crk_add_stage(plan, index, CRK_OP_FOURIER);
}

static crk_stage *open_filter(crk_plan *plan, int index) {
    crk_stage *stage = open_stage(plan, index);
    stage->filters = true;
    stage->removes_mean |= plan->steps[index].kind == CRK_STEP_HIGHPASS;
    crk_set_view(plan, index, CRK_PASS_FILTER, CRK_VIEW_COVERAGE);
    return stage;
}

static crk_status add_band(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    if (!(isfinite(step->radius) && step->radius >= 0)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the cut-off is shell %g; give a finite radius of 0 or more", step->radius);
    }
    CRK_TRY(crk_check_edge(step->edge, "shells"));
    const double half = floor(step->edge / 2);
    crk_filter *filter = &open_filter(plan, index)->filter;
    filter->bands[filter->band_count++] = (crk_band){
        fmax(0, step->radius - half), step->radius + half, step->kind == CRK_STEP_HIGHPASS};
    return CRK_OK;
}

static crk_status add_bfactor(crk_plan *plan, int index) {
    const double bfactor = plan->steps[index].bfactor;
    if (!isfinite(bfactor)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the B-factor is %g; give a finite one", bfactor);
    }
    crk_filter *filter = &open_filter(plan, index)->filter;
    filter->has_bfactor |= bfactor != 0;
    filter->bfactor += bfactor;
    return CRK_OK;
}

static crk_status add_gain(crk_plan *plan, int index) {
    crk_stage *stage = open_filter(plan, index);
    if (plan->steps[index].by_squared_shell) {
        CRK_TRY(crk_check_whole_shells(stage->input, "a table by squared shell"));
        stage->table.by_squared_shell = true;
    }
    CRK_TRY(crk_copy_table(plan, index, stage, -INFINITY));
    bool keeps_a_mean = false;
    for (int64_t row = 0; row < crk_table_rows(&stage->table); row++) {
        keeps_a_mean |= stage->table.values[row * stage->table.shells] != 0;
    }
    stage->removes_mean |= !keeps_a_mean;
    return CRK_OK;
}

static crk_status add_ctf(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    const crk_shape shape = plan->program.output;
    if (shape.nz > 1) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "a CTF is for 2D images, and these have nz = %lld",
                        (long long)shape.nz);
    }
    if (!(isfinite(step->pixel_size) && step->pixel_size > 0)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the pixel size is %g A; give a positive, finite one",
                        step->pixel_size);
    }
    crk_stage *stage = open_filter(plan, index);
    stage->ctf =
        (crk_ctf_step){step->kind == CRK_STEP_PHASE_FLIP ? CRK_FLIP_PHASES : CRK_PREMULTIPLY,
                       step->intact_first_peak != 0, 1 / ((double)shape.nx * step->pixel_size),
                       1 / ((double)shape.ny * step->pixel_size)};
    crk_take_settings(plan, stage, CRK_TAKES_CTF);
    return CRK_OK;
}

static crk_status add_resize(crk_plan *plan, int index) {
    const crk_shape from = plan->program.output;
    crk_shape to = plan->steps[index].box;
    CRK_TRY(crk_check_resize(from, &to));
    crk_stage *stage = open_stage(plan, index);
    stage->resizes = true;
    stage->output = plan->program.output = to;
    crk_set_view(plan, index, CRK_PASS_RESIZE, CRK_VIEW_COVERAGE);
    return CRK_OK;
}

/* There is always one column, to carry a NaN through. */
static crk_status close_stage(crk_stage *stage) {
    CRK_TRY(crk_filter_close(&stage->filter, stage->input));
    const double side = crk_longest_side(stage->input);
    int64_t last = crk_min(stage->input.nx, stage->output.nx) / 2;
    while (last > 0 &&
           crk_squared_shell_along(last, stage->input.nx, side) >= stage->filter.stop_above) {
        last--;
    }
    stage->columns = last + 1;
    return CRK_OK;
}

static bool has_middle_axis(crk_shape shape) {
    return shape.nz > 1 && shape.ny > 1;
}

/* Of the CPU's passes along the outer axis of a map, in which those that are all stop band count as
 * outside. See kernels/cpu/fft/tables.h. */
static int64_t outer_lines(const crk_stage *stage) {
    return stage->columns * crk_max(stage->input.ny, stage->output.ny);
}

/* Of the GPU's own transform: see kernels/cuda/fft/fft.cuh. */
static int64_t band_slice(const crk_stage *stage) {
    return stage->columns * crk_band_rows(stage);
}

void crk_expect_forward(const crk_stage *stage, crk_expectation *passes) {
    const crk_shape in = stage->input;
    /* Where it can, cuFFT reads and writes the images itself. */
    if (stage->method != CRK_CUDA_PLAIN || crk_cufft_route_of(stage).loads_pixels) {
        passes[CRK_PASS_PIXELS_IN] =
            stage->extracts ? crk_over_window(stage, NULL) : crk_all_inside(crk_pixels(in));
    }
    if (stage->method == CRK_CPU_VECTORS) {
        passes[CRK_PASS_ROWS_OUT] = crk_all_inside(stage->columns * in.ny * in.nz);
        if (has_middle_axis(in)) {
            passes[CRK_PASS_FORWARD_Y] = passes[CRK_PASS_ROWS_OUT];
            passes[CRK_PASS_COLUMNS_IN] = crk_in_any_zones(outer_lines(stage) * in.nz);
        }
    } else if (stage->method == CRK_CUDA_TUNED) {
        /* A pair of rows has its columns at kx and at -kx. */
        passes[CRK_PASS_ROWS_OUT] = passes[CRK_PASS_COLUMNS_IN] =
            crk_all_inside(2 * stage->columns * crk_fft_pairs(in.nx) * in.nz);
        if (in.nz > 1) {
            passes[CRK_PASS_FORWARD_Y] = passes[CRK_PASS_SLICES_IN] =
                crk_all_inside(band_slice(stage) * in.nz);
        }
    }
}

void crk_expect_inverse(const crk_stage *stage, crk_expectation *passes) {
    const crk_shape out = stage->output;
    if (stage->method != CRK_CUDA_PLAIN || crk_cufft_route_of(stage).complex_inverse) {
        passes[CRK_PASS_PIXELS_OUT] = crk_all_inside(crk_pixels(out));
    }
    if (stage->method == CRK_CPU_VECTORS) {
        passes[CRK_PASS_INVERSE_ROWS_IN] = passes[CRK_PASS_COLUMNS_OUT] =
            crk_all_inside(stage->columns * out.ny * out.nz);
        if (has_middle_axis(stage->input)) {
            passes[CRK_PASS_COLUMNS_OUT] = crk_in_any_zones(outer_lines(stage) * out.nz);
            passes[CRK_PASS_INVERSE_Y] = passes[CRK_PASS_INVERSE_ROWS_IN];
        }
    } else if (stage->method == CRK_CUDA_TUNED) {
        /* The inverse rows read those columns only once that are their own mirror images. */
        const int64_t lines = crk_fft_pairs(out.nx) * out.nz;
        passes[CRK_PASS_COLUMNS_OUT] = crk_all_inside(2 * stage->columns * lines);
        passes[CRK_PASS_INVERSE_ROWS_IN] =
            crk_all_inside(crk_min(2 * stage->columns - 1, out.nx) * lines);
        if (stage->resizes) {
            passes[CRK_PASS_CROPPED_OUT] = crk_all_inside(band_slice(stage) * out.nz);
        }
        if (out.nz > 1) {
            passes[CRK_PASS_INVERSE_Y] = passes[CRK_PASS_SLICES_OUT] =
                crk_all_inside(band_slice(stage) * out.nz);
        }
    }
}

static void expect(const crk_stage *stage, const crk_region *region, crk_expectation *passes) {
    (void)region;
    if (stage->filters) {
        passes[CRK_PASS_FILTER] = crk_exactly(crk_filter_count(&stage->filter, stage->input));
    }
    if (stage->resizes) {
        passes[CRK_PASS_RESIZE] = crk_exactly(crk_resize_count(stage->input, stage->output));
    }
    crk_expect_forward(stage, passes);
    crk_expect_inverse(stage, passes);
}

static double cpu_seconds(const crk_stage *stage) {
    return 1.8e-9 + (stage->table.values != NULL ? 0.3e-9 : 0) +
           (stage->ctf.use != CRK_NO_CTF ? 0.6e-9 : 0);
}

static crk_level_effect level_effect(const crk_stage *stage) {
    return stage->removes_mean ? CRK_REMOVES_LEVEL : CRK_MAY_WITHHOLD_LEVEL;
}

const crk_op crk_op_fourier = {
    .name = "Fourier steps",
    .steps = {{CRK_STEP_LOWPASS, "low-pass", add_band, 0},
              {CRK_STEP_HIGHPASS, "high-pass", add_band, 0},
              {CRK_STEP_BFACTOR, "B-factor", add_bfactor, 0},
              {CRK_STEP_GAIN, "gain", add_gain, 0},
              {CRK_STEP_PHASE_FLIP, "phase flip", add_ctf, 0},
              {CRK_STEP_PREMULTIPLY_CTF, "CTF", add_ctf, 0},
              {CRK_STEP_RESIZE, "resize", add_resize, 0}},
    .passes = {CRK_FORWARD_PASSES, CRK_INVERSE_PASSES, [CRK_PASS_FILTER] = "applying the gain",
               [CRK_PASS_RESIZE] = "resizing the spectrum",
               [CRK_PASS_CROPPED_OUT] = "storing the cropped spectrum",
               [CRK_PASS_SLICES_IN] = "loading the columns along z",
               [CRK_PASS_SLICES_OUT] = "storing the columns along z"},
    .expect = expect,
    .cpu_seconds = cpu_seconds,
    .close = close_stage,
    .level_effect = level_effect};
