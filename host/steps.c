/* Validates the caller's steps and lays them out as stages. */
#include <math.h>
#include <stdlib.h>

#include "common/error.h"
#include "common/sized.h"
#include "host/plan.h"
#include "host/region.h"

/* Squared distances are kept in 32 bits. */
enum { MAX_DISTANCE_SIDE = 32768 };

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

static crk_stage *last_stage(crk_plan *plan) {
    crk_program *program = &plan->program;
    return program->stage_count > 0 ? &program->stages[program->stage_count - 1] : NULL;
}

static crk_stage *add_stage(crk_plan *plan, int index, crk_stage_kind kind) {
    crk_program *program = &plan->program;
    plan->step_of_stage[program->stage_count++] = index;
    crk_stage *stage = last_stage(plan);
    *stage = (crk_stage){.kind = kind,
                         .input = program->output,
                         .output = program->output,
                         .writes = true,
                         .per_image = -1};
    return stage;
}

/* Step `index` reports from the newest stage. */
static void set_view(crk_plan *plan, int index, int pass, crk_view_values values) {
    plan->program.views[index] = (crk_view){plan->program.stage_count - 1, pass, -1, values};
}

static crk_status set_region(crk_plan *plan, const crk_step *step, crk_stage *stage) {
    if (step->per_image != 0) {
        stage->per_image = plan->program.regions_per_image++;
    }
    return crk_region_of(step, NULL, stage->input, stage->ramp, &stage->region);
}

static crk_status copy_weights(crk_plan *plan, int index, crk_stage *stage) {
    const crk_step *step = &plan->steps[index];
    if (step->per_image != 0 || step->tube_radius != 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "a mask given as weights takes neither a tube nor per-image geometry");
    }
    const int64_t pixels = crk_pixels(stage->input);
    float *weights = malloc((size_t)pixels * sizeof *weights);
    if (weights == NULL) {
        return CRK_OUT_OF_MEMORY("the mask's weights");
    }
    stage->weights = plan->weights[index] = weights;
    for (int64_t i = 0; i < pixels; i++) {
        const float mask = step->weights[i];
        if (!(mask >= 0 && mask <= 1)) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "the mask's weights must lie in 0..1, but pixel %lld is %.9g",
                            (long long)i, mask);
        }
        weights[i] = step->invert ? mask : 1 - mask;
    }
    return CRK_OK;
}

static crk_status add_mask(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    crk_stage *stage = add_stage(plan, index, CRK_STAGE_MASK);
    stage->writes = step->kind == CRK_STEP_MASK;
    stage->fill = stage->writes ? step->fill : CRK_FILL_BACKGROUND;
    stage->fill_value = step->fill_value;
    stage->measures = stage->fill == CRK_FILL_BACKGROUND || stage->fill == CRK_FILL_NOISE;
    if ((unsigned)stage->fill > CRK_FILL_NOISE) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the fill %d is not a crk_fill", (int)stage->fill);
    }
    if (stage->fill == CRK_FILL_CONSTANT && !isfinite((float)step->fill_value)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the fill value %g is not a finite float32",
                        step->fill_value);
    }
    if (stage->fill == CRK_FILL_IMAGES) {
        plan->program.fill_pixels = crk_pixels(stage->input);
    }
    set_view(plan, index, stage->writes ? CRK_PASS_APPLY : CRK_PASS_MEASURE, CRK_VIEW_FILL);
    return step->weights != NULL ? copy_weights(plan, index, stage) : set_region(plan, step, stage);
}

static crk_status add_dust(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    crk_stage *stage = add_stage(plan, index, CRK_STAGE_DUST);
    stage->measures = true;
    stage->white_dust = step->white_dust;
    stage->black_dust = step->black_dust;
    return set_region(plan, step, stage);
}

static crk_status check_background(const crk_stage *stage) {
    if (stage->per_image >= 0) {
        return CRK_OK;
    }
    const uint64_t pixels = crk_region_count(&stage->region, stage->input).outside;
    const uint64_t needed = stage->ramp && isfinite(stage->region.tube_radius) ? 5 : 1;
    if (pixels < needed) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "a radius of %g px leaves %llu background pixels and at least %llu are "
                        "needed; give a smaller one",
                        fmin(stage->region.radius, stage->region.tube_radius),
                        (unsigned long long)pixels, (unsigned long long)needed);
    }
    return CRK_OK;
}

static crk_status add_normalize(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    const bool writes = step->kind == CRK_STEP_NORMALIZE;
    if (writes && !(isfinite(step->white_dust) && isfinite(step->black_dust))) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the dust thresholds are %g and %g; give finite ones, or 0 for none",
                        step->white_dust, step->black_dust);
    }
    const bool dust = writes && (step->white_dust > 0 || step->black_dust > 0);
    if (dust) {
        CRK_TRY(add_dust(plan, index));
    }
    crk_stage *stage = add_stage(plan, index, CRK_STAGE_NORMALIZE);
    stage->measures = true;
    stage->writes = writes;
    stage->ramp = !step->no_ramp && stage->input.nz == 1;
    set_view(plan, index, CRK_PASS_MEASURE, CRK_VIEW_RAMP);
    plan->program.views[index].lead_stage = dust ? plan->program.stage_count - 2 : -1;
    CRK_TRY(set_region(plan, step, stage));
    return check_background(stage);
}

static crk_status add_invert(crk_plan *plan, int index) {
    if (index > 0 && plan->steps[index - 1].kind == CRK_STEP_NORMALIZE) {
        last_stage(plan)->negate = true;
    } else {
        add_stage(plan, index, CRK_STAGE_INVERT);
    }
    set_view(plan, index, CRK_PASS_APPLY, CRK_VIEW_ALL_INSIDE);
    return CRK_OK;
}

/* The Fourier stage that a filter or resize can still join, or a new one. */
static crk_stage *open_fourier_stage(crk_plan *plan, int index, bool adds_band) {
    crk_stage *stage = last_stage(plan);
    const bool open = stage != NULL && stage->kind == CRK_STAGE_FOURIER && !stage->resizes &&
                      !(adds_band && stage->filter.band_count == CRK_MAX_BANDS);
    return open ? stage : add_stage(plan, index, CRK_STAGE_FOURIER);
}

static crk_status add_filter(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    crk_stage *stage = open_fourier_stage(plan, index, step->kind != CRK_STEP_BFACTOR);
    stage->filters = true;
    set_view(plan, index, CRK_PASS_FILTER, CRK_VIEW_COVERAGE);
    return crk_filter_add(&stage->filter, step);
}

static crk_status add_resize(crk_plan *plan, int index) {
    const crk_shape from = plan->program.output;
    const crk_shape box = plan->steps[index].box;
    const crk_shape to = {box.nx, box.nx, from.nz == 1 ? 1 : box.nx};
    if (from.nx != from.ny || (from.nz != 1 && from.nz != from.nx)) {
        return CRK_FAIL(
            CRK_ERROR_ARGUMENT,
            "only squares and cubes can be resized, not %lld x %lld x %lld; window first",
            (long long)from.nx, (long long)from.ny, (long long)from.nz);
    }
    if (box.nx < 2 || box.nx % 2 != 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the new side is %lld px; it must be even and at least 2",
                        (long long)box.nx);
    }
    if ((box.ny != 0 && box.ny != to.ny) || (box.nz != 0 && box.nz != to.nz)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the new box %lld x %lld x %lld must stay a %s; box.nx alone is enough",
                        (long long)box.nx, (long long)box.ny, (long long)box.nz,
                        from.nz == 1 ? "square" : "cube");
    }
    CRK_TRY(crk_check_shape(to));
    crk_stage *stage = open_fourier_stage(plan, index, false);
    stage->resizes = true;
    stage->output = plan->program.output = to;
    set_view(plan, index, CRK_PASS_RESIZE, CRK_VIEW_COVERAGE);
    return CRK_OK;
}

static crk_status add_window(crk_plan *plan, int index) {
    const crk_shape box = plan->steps[index].box;
    CRK_TRY(crk_check_shape(box));
    crk_stage *stage = add_stage(plan, index, CRK_STAGE_WINDOW);
    stage->output = plan->program.output = box;
    set_view(plan, index, CRK_PASS_APPLY, CRK_VIEW_COVERAGE);
    return CRK_OK;
}

static crk_status add_make_mask(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    const crk_shape shape = plan->program.output;
    if (!isfinite(step->threshold) || !isfinite(step->extend)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the threshold is %g and the extension %g px; both must be finite",
                        step->threshold, step->extend);
    }
    if (!(isfinite(step->edge) && step->edge >= 0)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the edge width is %g px; give a finite one of 0 or more", step->edge);
    }
    if (crk_max(shape.nx, crk_max(shape.ny, shape.nz)) > MAX_DISTANCE_SIDE) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "masks can be made for sides of up to %d px",
                        MAX_DISTANCE_SIDE);
    }
    /* No other voxel is nearer than 1, so a shorter extension changes nothing. */
    const bool extends = fabs(step->extend) > 1;
    if (extends) {
        crk_stage *extend = add_stage(plan, index, CRK_STAGE_EXTEND);
        extend->threshold = step->threshold;
        extend->distance = step->extend;
    }
    crk_stage *soften = add_stage(plan, index, CRK_STAGE_SOFTEN);
    soften->threshold = extends ? 0.5 : step->threshold;
    soften->distance = step->edge;
    soften->negate = step->invert != 0;
    set_view(plan, index, CRK_PASS_ALONG_Z, CRK_VIEW_COVERAGE);
    plan->program.views[index].lead_stage = extends ? plan->program.stage_count - 2 : -1;
    return CRK_OK;
}

static const struct {
    const char *name;
    crk_status (*add)(crk_plan *plan, int index);
    bool takes_geometry;
} kinds[] = {
    [CRK_STEP_BACKGROUND] = {"background", add_mask, true},
    [CRK_STEP_MASK] = {"mask", add_mask, true},
    [CRK_STEP_LOWPASS] = {"low-pass", add_filter, false},
    [CRK_STEP_HIGHPASS] = {"high-pass", add_filter, false},
    [CRK_STEP_BFACTOR] = {"B-factor", add_filter, false},
    [CRK_STEP_RESIZE] = {"resize", add_resize, false},
    [CRK_STEP_WINDOW] = {"window", add_window, false},
    [CRK_STEP_STATISTICS] = {"statistics", add_normalize, true},
    [CRK_STEP_NORMALIZE] = {"normalize", add_normalize, true},
    [CRK_STEP_INVERT] = {"invert", add_invert, false},
    [CRK_STEP_MAKE_MASK] = {"make mask", add_make_mask, false},
};

const char *crk_step_name(crk_step_kind kind) {
    return kinds[kind].name;
}

static crk_status add_step(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    const uint32_t geometry = CRK_PER_IMAGE_CENTER | CRK_PER_IMAGE_RADIUS | CRK_PER_IMAGE_ANGLES;
    if (step->kind == 0 || (size_t)step->kind >= sizeof kinds / sizeof *kinds) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "step %d: the kind %d is not a crk_step_kind", index,
                        (int)step->kind);
    }
    crk_status status = CRK_OK;
    if (step->per_image & ~(kinds[step->kind].takes_geometry ? geometry : 0)) {
        status =
            CRK_FAIL(CRK_ERROR_ARGUMENT, "it cannot take the per_image bits %#x", step->per_image);
    } else if (step->reserved != 0) {
        status = CRK_FAIL(CRK_ERROR_ARGUMENT, "its reserved field must be 0");
    } else {
        status = kinds[step->kind].add(plan, index);
    }
    if (status != CRK_OK) {
        crk_set_error("step %d (%s): %s", index, crk_step_name(step->kind), crk_last_error());
    }
    return status;
}

crk_status crk_read_steps(crk_plan *plan, const crk_step *steps, size_t step_count) {
    if (step_count > CRK_MAX_STEPS) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "%zu steps are too many; a plan takes up to %d",
                        step_count, CRK_MAX_STEPS);
    }
    if (steps == NULL && step_count > 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the pointer to the steps is NULL");
    }
    plan->program.step_count = (int)step_count;
    /* The caller's array has the stride of the caller's crk_step. */
    const char *next = (const char *)steps;
    for (int index = 0; index < plan->program.step_count; index++) {
        const size_t size = *(const size_t *)next;
        CRK_TRY(crk_sized_read(&plan->steps[index], sizeof(crk_step), next, size,
                               CRK_SIZE_THROUGH(crk_step, reserved), "crk_step"));
        CRK_TRY(add_step(plan, index));
        next += size;
    }
    for (int index = 0; index < plan->program.stage_count; index++) {
        crk_stage *stage = &plan->program.stages[index];
        if (stage->kind == CRK_STAGE_FOURIER) {
            CRK_TRY(crk_filter_close(&stage->filter, stage->input));
        }
    }
    return CRK_OK;
}
