/* All that the host knows of an operation is in one descriptor, in that operation's file here. */
#ifndef CRK_HOST_OPS_OP_H
#define CRK_HOST_OPS_OP_H

#include "common/error.h"
#include "host/plan.h"

/* A public step. */
typedef struct crk_step_type {
    crk_step_kind kind;
    const char *name;
    /* Validates plan->steps[index], adds stages for it or joins it to the last, and sets its view.
     */
    crk_status (*add)(crk_plan *plan, int index);
    uint32_t per_image; /* the CRK_PER_IMAGE_* bits that it can have */
} crk_step_type;

enum { CRK_OWN_REGION = CRK_PER_IMAGE_CENTER | CRK_PER_IMAGE_RADIUS | CRK_PER_IMAGE_ANGLES };

/* What a constant added to a stage's input does to its output: see crk_stage.withholds_level. */
typedef enum crk_level_effect {
    CRK_NEEDS_LEVEL, /* anything else, so the stage must get the true pixels */
    CRK_PASSES_LEVEL,
    CRK_NEGATES_LEVEL,
    CRK_MAY_WITHHOLD_LEVEL, /* it passes through, and the stage can also keep more of it off */
    CRK_REMOVES_LEVEL
} crk_level_effect;

enum { CRK_MOST_STEP_TYPES = 7 };

typedef struct crk_op {
    const char *name;                         /* in messages, after "the" */
    crk_step_type steps[CRK_MOST_STEP_TYPES]; /* that it serves */
    const char *passes[CRK_MAX_PASSES];       /* the names of those that it can make */

    /* Works out what each pass must count in an image, from the geometry alone. `region` is the
     * stage's or the image's own, and NULL for a stage whose images are not known yet. `passes`
     * starts as zeros, which stand for a pass that is not made. */
    void (*expect)(const crk_stage *stage, const crk_region *region, crk_expectation *passes);

    /* The rough time for a pixel on one CPU core, from which CRK_BACKEND_AUTO decides. */
    double (*cpu_seconds)(const crk_stage *stage);

    /* The rest is optional. */

    /* Derives what depends on all of the stage's steps together. */
    crk_status (*close)(crk_stage *stage);
    crk_level_effect (*level_effect)(const crk_stage *stage);
    /* Makes `stage` do the work of `next` too, if tuned code can do that in the same passes. */
    bool (*fuse)(crk_stage *stage, const crk_stage *next);
} crk_op;

#define CRK_DECLARE(NAME, name) extern const crk_op crk_op_##name;
CRK_FOR_EACH_OPERATION(CRK_DECLARE)
#undef CRK_DECLARE

const crk_op *crk_op_of(const crk_stage *stage);

const char *crk_pass_name(const crk_stage *stage, int pass);

/* NULL for a kind that no operation serves. */
const crk_step_type *crk_step_type_of(crk_step_kind kind);

/* ---- For an operation's `add` (host/steps.c) ---- */

enum { CRK_NO_STEP = -1 };

/* A new stage for step `index`, which writes images of the shape that it gets. */
crk_stage *crk_add_stage(crk_plan *plan, int index, crk_op_kind kind);

/* NULL if there is none yet. */
crk_stage *crk_last_stage(crk_plan *plan);

/* Step `index` reports from the newest stage. */
void crk_set_view(crk_plan *plan, int index, int pass, crk_view_values values);

/* Gives a stage the sphere or tube of step `index`, or a place among each image's regions. */
crk_status crk_set_region(crk_plan *plan, int index, crk_stage *stage);

/* Has a stage take these CRK_TAKES_* settings from each image. */
void crk_take_settings(crk_plan *plan, crk_stage *stage, uint32_t settings);

/* Has runs take one of the batch's operands, with this many elements for each image. */
crk_status crk_use_operand(crk_plan *plan, crk_operand_id id, int64_t elements);

crk_status crk_check_shape(crk_shape shape);
crk_status crk_check_edge(double width, const char *unit);

/* ---- For its `expect` ---- */

static inline crk_expectation crk_exactly(crk_coverage zones) {
    return (crk_expectation){.elements = (int64_t)(zones.inside + zones.edge + zones.outside),
                             .zones_known = true,
                             .zones = zones};
}

static inline crk_expectation crk_all_inside(int64_t elements) {
    return crk_exactly((crk_coverage){(uint64_t)elements, 0, 0});
}

static inline crk_expectation crk_in_any_zones(int64_t elements) {
    return (crk_expectation){.elements = elements};
}

/* The same elements as another pass, without its sum of weights. */
static inline crk_expectation crk_in_zones_of(crk_expectation other) {
    return (crk_expectation){
        .elements = other.elements, .zones_known = other.zones_known, .zones = other.zones};
}

/* op.c: the whole `expect` of an operation whose one pass has every pixel inside. */
void crk_expect_one_pass(const crk_stage *stage, const crk_region *region, crk_expectation *passes);

/* mask.c: a pass over the zones of a stage's weights or of `region`, and one that also adds up the
 * background there. */
crk_expectation crk_over_region(const crk_stage *stage, const crk_region *region);
crk_expectation crk_over_background(const crk_stage *stage, const crk_region *region);

/* window.c: the pass that copies. `own` is NULL for a stage whose images are not known yet. */
crk_expectation crk_over_window(const crk_stage *stage, const crk_settings *own);

/* fourier.c: the passes of a stage's forward transform, and those of its inverse one. */
void crk_expect_forward(const crk_stage *stage, crk_expectation *passes);
void crk_expect_inverse(const crk_stage *stage, crk_expectation *passes);

/* Their names, for crk_op.passes. */
#define CRK_FORWARD_PASSES                                                                         \
    [CRK_PASS_PIXELS_IN] = "loading the pixels", [CRK_PASS_ROWS_OUT] = "storing the rows",         \
    [CRK_PASS_COLUMNS_IN] = "loading the columns", [CRK_PASS_FORWARD_Y] = "transforming along y"
#define CRK_INVERSE_PASSES                                                                         \
    [CRK_PASS_PIXELS_OUT] = "writing the pixels", [CRK_PASS_COLUMNS_OUT] = "storing the columns",  \
    [CRK_PASS_INVERSE_ROWS_IN] = "loading the rows",                                               \
    [CRK_PASS_INVERSE_Y] = "transforming back along y"

/* ---- What one operation does for another ---- */

/* mask.c: a stage that measures the background value, as step `index` describes it. */
crk_status crk_add_background(crk_plan *plan, int index);

/* mask.c: validates a stage's constant fill, or has runs bring its values. */
crk_status crk_use_flat_fill(crk_plan *plan, const crk_stage *stage);

/* noise.c: the stage before a mask whose fill has a spectrum. */
crk_status crk_add_noise(crk_plan *plan, int index);

/* phases.c: the stage before each half of a randomised FSC. */
void crk_add_phases(crk_plan *plan, int index, crk_fsc_part part);

/* spectrum.c: NULL if there is none. */
const crk_stage *crk_spectrum_stage(const crk_program *program);

/* dust.c: the stage before a normalisation that has dust thresholds. */
crk_status crk_add_dust(crk_plan *plan, int index);

/* float16.c: the stages before the first step and after the last, and the refusal of a step whose
 * `input` is more than the batch's images. */
crk_status crk_add_from_float16(crk_plan *plan);
crk_status crk_add_to_float16(crk_plan *plan);
crk_status crk_require_float32(const crk_plan *plan, const char *input);

/* Tracing each image's own zones, on top of the work in them. It takes about 40 ns for a row. */
static inline double crk_cpu_geometry_seconds(const crk_stage *stage) {
    return stage->per_image >= 0 ? 40e-9 / (double)stage->input.nx : 0;
}

#endif
