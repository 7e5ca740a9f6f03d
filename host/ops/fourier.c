/* Filters and resizing. Neighbouring filters, and a resize after them, are one stage. */
#include <math.h>

#include "host/filter.h"
#include "host/ops/op.h"
#include "host/resize.h"
#include "kernels/shared/fft_sizes.h"
#include "kernels/shared/gain.h"

/* The stage that a filter or resize can still join, or a new one. */
static crk_stage *open_stage(crk_plan *plan, int index, bool adds_band) {
    crk_stage *stage = crk_last_stage(plan);
    const bool open = stage != NULL && stage->kind == CRK_OP_FOURIER && !stage->resizes &&
                      !(adds_band && stage->filter.band_count == CRK_MAX_BANDS);
    return open ? stage : crk_add_stage(plan, index, CRK_OP_FOURIER);
}

static crk_filter *open_filter(crk_plan *plan, int index, bool adds_band) {
    crk_stage *stage = open_stage(plan, index, adds_band);
    stage->filters = true;
    stage->removes_mean |= plan->steps[index].kind == CRK_STEP_HIGHPASS;
    crk_set_view(plan, index, CRK_PASS_FILTER, CRK_VIEW_COVERAGE);
    return &stage->filter;
}

static crk_status add_band(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    if (!(isfinite(step->radius) && step->radius >= 0)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the cut-off is shell %g; give a finite radius of 0 or more", step->radius);
    }
    CRK_TRY(crk_check_edge(step->edge, "shells"));
    const double half = floor(step->edge / 2);
    crk_filter *filter = open_filter(plan, index, true);
    filter->bands[filter->band_count++] = (crk_band){
        fmax(0, step->radius - half), step->radius + half, step->kind == CRK_STEP_HIGHPASS};
    return CRK_OK;
}

static crk_status add_bfactor(crk_plan *plan, int index) {
    const double bfactor = plan->steps[index].bfactor;
    if (!isfinite(bfactor)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the B-factor is %g; give a finite one", bfactor);
    }
    crk_filter *filter = open_filter(plan, index, false);
    filter->has_bfactor |= bfactor != 0;
    filter->bfactor += bfactor;
    return CRK_OK;
}

static crk_status add_resize(crk_plan *plan, int index) {
    const crk_shape from = plan->program.output;
    crk_shape to = plan->steps[index].box;
    CRK_TRY(crk_check_resize(from, &to));
    crk_stage *stage = open_stage(plan, index, false);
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

/* See kernels/cpu/fft/tables.h. In a map, the columns that are all stop band count as outside. */
static void expect_cpu_transform(const crk_stage *stage, crk_expectation *passes) {
    const crk_shape in = stage->input;
    const crk_shape out = stage->output;
    passes[CRK_PASS_ROWS_OUT] = crk_all_inside(stage->columns * in.ny * in.nz);
    passes[CRK_PASS_INVERSE_ROWS_IN] = crk_all_inside(stage->columns * out.ny * out.nz);
    if (in.nz == 1 || in.ny == 1) {
        passes[CRK_PASS_COLUMNS_OUT] = passes[CRK_PASS_INVERSE_ROWS_IN];
        return;
    }
    const int64_t lines = stage->columns * crk_max(in.ny, out.ny);
    passes[CRK_PASS_FORWARD_Y] = passes[CRK_PASS_ROWS_OUT];
    passes[CRK_PASS_COLUMNS_IN] = crk_in_any_zones(lines * in.nz);
    passes[CRK_PASS_COLUMNS_OUT] = crk_in_any_zones(lines * out.nz);
    passes[CRK_PASS_INVERSE_Y] = passes[CRK_PASS_INVERSE_ROWS_IN];
}

/* See kernels/cuda/fft/fft.cuh. A pair of rows has its columns at kx and at -kx, and the inverse
 * rows read those only once that are their own mirror images. */
static void expect_fused_transform(const crk_stage *stage, crk_expectation *passes) {
    const crk_shape in = stage->input;
    const crk_shape out = stage->output;
    const int64_t lines_out = crk_fft_pairs(out.nx) * out.nz;
    const int64_t band_slice = stage->columns * crk_band_rows(stage);
    passes[CRK_PASS_ROWS_OUT] = passes[CRK_PASS_COLUMNS_IN] =
        crk_all_inside(2 * stage->columns * crk_fft_pairs(in.nx) * in.nz);
    passes[CRK_PASS_COLUMNS_OUT] = crk_all_inside(2 * stage->columns * lines_out);
    passes[CRK_PASS_INVERSE_ROWS_IN] =
        crk_all_inside(crk_min(2 * stage->columns - 1, out.nx) * lines_out);
    if (stage->resizes) {
        passes[CRK_PASS_CROPPED_OUT] = crk_all_inside(band_slice * out.nz);
    }
    if (in.nz > 1) {
        passes[CRK_PASS_FORWARD_Y] = passes[CRK_PASS_SLICES_IN] =
            crk_all_inside(band_slice * in.nz);
        passes[CRK_PASS_INVERSE_Y] = passes[CRK_PASS_SLICES_OUT] =
            crk_all_inside(band_slice * out.nz);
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
    /* Where it can, cuFFT reads and writes the images itself. */
    const crk_cufft_route cufft = crk_cufft_route_of(stage);
    if (stage->method != CRK_CUDA_PLAIN || cufft.loads_pixels) {
        passes[CRK_PASS_PIXELS_IN] = crk_all_inside(crk_pixels(stage->input));
    }
    if (stage->method != CRK_CUDA_PLAIN || cufft.complex_inverse) {
        passes[CRK_PASS_PIXELS_OUT] = crk_all_inside(crk_pixels(stage->output));
    }
    if (stage->method == CRK_CPU_VECTORS) {
        expect_cpu_transform(stage, passes);
    } else if (stage->method == CRK_CUDA_TUNED) {
        expect_fused_transform(stage, passes);
    }
}

static double cpu_seconds(const crk_stage *stage) {
    (void)stage;
    return 1.8e-9;
}

static crk_level_effect level_effect(const crk_stage *stage) {
    return stage->removes_mean ? CRK_REMOVES_LEVEL : CRK_MAY_WITHHOLD_LEVEL;
}

const crk_op crk_op_fourier = {.name = "Fourier steps",
                               .steps = {{CRK_STEP_LOWPASS, "low-pass", add_band, false},
                                         {CRK_STEP_HIGHPASS, "high-pass", add_band, false},
                                         {CRK_STEP_BFACTOR, "B-factor", add_bfactor, false},
                                         {CRK_STEP_RESIZE, "resize", add_resize, false}},
                               .passes = {[CRK_PASS_FILTER] = "applying the gain",
                                          [CRK_PASS_RESIZE] = "resizing the spectrum",
                                          [CRK_PASS_PIXELS_IN] = "loading the pixels",
                                          [CRK_PASS_PIXELS_OUT] = "writing the pixels",
                                          [CRK_PASS_ROWS_OUT] = "storing the rows",
                                          [CRK_PASS_COLUMNS_IN] = "loading the columns",
                                          [CRK_PASS_COLUMNS_OUT] = "storing the columns",
                                          [CRK_PASS_INVERSE_ROWS_IN] = "loading the rows",
                                          [CRK_PASS_FORWARD_Y] = "transforming along y",
                                          [CRK_PASS_INVERSE_Y] = "transforming back along y",
                                          [CRK_PASS_CROPPED_OUT] = "storing the cropped spectrum",
                                          [CRK_PASS_SLICES_IN] = "loading the columns along z",
                                          [CRK_PASS_SLICES_OUT] = "storing the columns along z"},
                               .expect = expect,
                               .cpu_seconds = cpu_seconds,
                               .close = close_stage,
                               .level_effect = level_effect};
