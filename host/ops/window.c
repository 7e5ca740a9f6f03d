/* Steps that move whole pixels: a crop or pad, a shift, and the cut of boxes from a micrograph. */
#include "host/ops/op.h"
#include "host/settings.h"

/* As yet it copies, and puts zeros beyond its input. */
static crk_stage *add_stage(crk_plan *plan, int index, crk_shape box) {
    crk_stage *stage = crk_add_stage(plan, index, CRK_OP_WINDOW);
    stage->output = plan->program.output = box;
    stage->fill = CRK_FILL_CONSTANT;
    stage->window.scale = 1;
    stage->window.micrograph = plan->program.micrograph;
    crk_set_view(plan, index, CRK_PASS_WRITE, CRK_VIEW_COVERAGE);
    return stage;
}

static crk_status add_window(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    CRK_TRY(crk_check_shape(step->box));
    crk_stage *stage = add_stage(plan, index, step->box);
    return crk_read_whole_pixels(step->center, stage->input, "centre", stage->window.center);
}

static crk_status add_shift(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    crk_stage *stage = add_stage(plan, index, plan->program.output);
    int32_t shift[3];
    CRK_TRY(crk_read_whole_pixels(step->shift, stage->input, "shift", shift));
    CRK_TRY(crk_check_scale(step->scale));
    for (int axis = 0; axis < 3; axis++) {
        stage->window.center[axis] = -shift[axis];
    }
    stage->window.scale = step->scale == 0 ? 1 : step->scale;
    crk_take_settings(plan, stage,
                      (step->per_image & CRK_PER_IMAGE_SHIFT ? CRK_TAKES_SHIFT : 0) |
                          (step->per_image & CRK_PER_IMAGE_SCALE ? CRK_TAKES_SCALE : 0));
    return CRK_OK;
}

static crk_status add_extract(crk_plan *plan, int index) {
    const crk_step *step = &plan->steps[index];
    crk_program *program = &plan->program;
    if (index > 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "it must be the first step; do the earlier ones in a plan of their own");
    }
    CRK_TRY(crk_require_float32(plan, "its micrograph"));
    CRK_TRY(crk_check_shape(step->box));
    if (program->input.nz == 1 && step->box.nz != 1) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT, "the box has nz = %lld in a 2D micrograph; set it to 1",
                        (long long)step->box.nz);
    }
    program->micrograph = program->input;
    program->input = program->output = step->box;
    crk_stage *stage = add_stage(plan, index, step->box);
    stage->extracts = true;
    crk_take_settings(plan, stage, CRK_TAKES_ORIGIN);
    if (step->fill == CRK_FILL_BACKGROUND) {
        stage->window.repeats_edge = true;
        return CRK_OK;
    }
    if (step->fill != CRK_FILL_CONSTANT && step->fill != CRK_FILL_VALUES) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "its fill is %d; give CRK_FILL_CONSTANT or CRK_FILL_VALUES, or 0 to repeat "
                        "the edge",
                        (int)step->fill);
    }
    stage->fill = step->fill;
    stage->fill_value = step->fill_value;
    return crk_use_flat_fill(plan, stage);
}

/* Whether each pixel is still where the extraction put it. */
static bool holds_boxes(const crk_program *program) {
    bool holds = crk_extracts(program);
    for (int index = 1; index < program->stage_count; index++) {
        const crk_stage *stage = &program->stages[index];
        holds &= stage->kind != CRK_OP_WINDOW && crk_same_shape(stage->input, stage->output);
    }
    return holds;
}

static crk_status add_repeat_edge(crk_plan *plan, int index) {
    const crk_shape from = plan->program.output;
    const crk_shape to = plan->steps[index].box;
    if (!holds_boxes(&plan->program)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "it must follow an extraction, ahead of any resize, window or shift");
    }
    CRK_TRY(crk_check_shape(to));
    if (to.nx > from.nx || to.ny > from.ny || to.nz > from.nz) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "its box must fit in the %lld x %lld x %lld px that were extracted",
                        (long long)from.nx, (long long)from.ny, (long long)from.nz);
    }
    crk_stage *stage = add_stage(plan, index, to);
    stage->window.repeats_edge = true;
    crk_take_settings(plan, stage, CRK_TAKES_ORIGIN);
    return CRK_OK;
}

/* A pixel that repeats the edge reads one that stays, so that alone is no move. */
static crk_status close_stage(crk_stage *stage) {
    const int32_t *center = stage->window.center;
    stage->moves = stage->takes & CRK_TAKES_SHIFT || (center[0] | center[1] | center[2]) != 0;
    return CRK_OK;
}

/* How many of a box's pixels along one axis lie within a source that has its origin at `origin`. */
static int64_t overlap(int64_t box, int64_t source, int64_t origin) {
    const int64_t first = origin - box / 2;
    return crk_max(0, crk_min(first + box, source) - crk_max(first, 0));
}

crk_expectation crk_over_window(const crk_stage *stage, const crk_settings *own) {
    const crk_shape box = stage->extracts ? stage->input : stage->output;
    if (own == NULL && stage->takes & (CRK_TAKES_SHIFT | CRK_TAKES_ORIGIN)) {
        return crk_in_any_zones(crk_pixels(box));
    }
    const bool in_micrograph = own != NULL && stage->takes & CRK_TAKES_ORIGIN;
    const bool own_shift = own != NULL && stage->takes & CRK_TAKES_SHIFT;
    const crk_shape from = in_micrograph ? stage->window.micrograph : stage->input;
    const int64_t sides[][2] = {{box.nx, from.nx}, {box.ny, from.ny}, {box.nz, from.nz}};
    uint64_t copied = 1;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t center = own_shift ? -own->shift[axis] : stage->window.center[axis];
        const int64_t origin = in_micrograph ? own->origin[axis] : sides[axis][1] / 2 + center;
        copied *= (uint64_t)overlap(sides[axis][0], sides[axis][1], origin);
    }
    return crk_exactly((crk_coverage){copied, 0, (uint64_t)crk_pixels(box) - copied});
}

static void expect(const crk_stage *stage, const crk_region *region, crk_expectation *passes) {
    (void)region;
    passes[CRK_PASS_WRITE] = crk_over_window(stage, NULL);
}

static double cpu_seconds(const crk_stage *stage) {
    (void)stage;
    return 0.3e-9;
}

static crk_level_effect level_effect(const crk_stage *stage) {
    const crk_expectation copy = crk_over_window(stage, NULL);
    const bool fills = !stage->window.repeats_edge && (!copy.zones_known || copy.zones.outside > 0);
    const bool scales = stage->takes & CRK_TAKES_SCALE || stage->window.scale != 1;
    return fills || scales ? CRK_NEEDS_LEVEL : CRK_PASSES_LEVEL;
}

/* The GPU's own transform can load its boxes straight from a micrograph. The CPU gains nothing by
 * that, as it takes one box at a time through all stages while it is in cache. */
static bool fuse(crk_stage *stage, const crk_stage *next) {
    if (stage->method != CRK_CUDA_TUNED || !stage->extracts || next->kind != CRK_OP_FOURIER) {
        return false;
    }
    const crk_stage cut = *stage;
    *stage = *next;
    stage->method = cut.method;
    stage->extracts = true;
    stage->takes |= cut.takes;
    stage->window = cut.window;
    stage->fill = cut.fill;
    stage->fill_value = cut.fill_value;
    return true;
}

const crk_op crk_op_window = {
    .name = "window",
    .steps = {{CRK_STEP_WINDOW, "window", add_window, 0},
              {CRK_STEP_SHIFT, "shift", add_shift, CRK_PER_IMAGE_SHIFT | CRK_PER_IMAGE_SCALE},
              {CRK_STEP_EXTRACT, "extract", add_extract, 0},
              {CRK_STEP_REPEAT_EDGE, "repeat edge", add_repeat_edge, 0}},
    .passes = {"writing the pixels"},
    .expect = expect,
    .cpu_seconds = cpu_seconds,
    .close = close_stage,
    .level_effect = level_effect,
    .fuse = fuse};
