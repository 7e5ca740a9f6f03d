/* The work of `cryokern postprocess`, which goes through the functions below in their order. */
#ifndef CRK_CLI_POSTPROCESS_POSTPROCESS_H
#define CRK_CLI_POSTPROCESS_POSTPROCESS_H

#include "cli/output/report.h"
#include "cli/recipe/builder.h"
#include "cryokern_maps.h"

/* The maps come first. The STAR file is last, as it describes the others. */
typedef enum product {
    SHARPENED_MAP,
    MASKED_MAP,
    MADE_MASK,
    MAP_PRODUCTS,
    FSC_XML = MAP_PRODUCTS,
    PLOT_FILE,
    REPORT_FILE,
    STAR_FILE,
    PRODUCTS
} product;

/* The logarithm of the mean amplitude in each shell, after each step. */
typedef enum guinier_curve {
    GUINIER_ORIGINAL,
    GUINIER_MTF_CORRECTED,
    GUINIER_WEIGHTED,
    GUINIER_SHARPENED,
    GUINIER_CURVES
} guinier_curve;

typedef struct postprocessing {
    const settings *chosen;
    double started;

    /* Each half is opened as a job without steps. The first also holds the mask's file, the MTF's
     * and the back end, and its recipe gains each step as that is run. */
    settings of_half[2];
    job halves[2];
    recipe_builder builder;
    crk_result results[MAX_RECIPE_STEPS];
    bool checked; /* against the reference */
    totals totals;

    crk_shape shape;
    int32_t shells; /* from 0 to the Nyquist limit */
    double box;     /* in Angstrom, so that shell i is at box / i */

    /* The halves. The first becomes their mean and then the result, and the second that masked. */
    float *maps[2];
    float *mask;  /* or NULL */
    crk_step mtf; /* a gain; its table is NULL without an MTF */

    float *curves; /* [crk_fsc_curve][shell] */
    crk_fsc_verdict verdict;
    bool drops_mask; /* it does harm, so the unmasked FSC stands for the corrected one */

    double *guinier[GUINIER_CURVES];
    crk_guinier_fit fit; /* zeros unless the B-factor is fitted */
    double bfactor;      /* as applied, in square Angstrom */

    char *paths[PRODUCTS]; /* NULL for those that are not written */
    crk_writer *writers[MAP_PRODUCTS];
    crk_output *outputs[PRODUCTS];
} postprocessing;

static inline bool makes_mask(const settings *chosen) {
    return chosen->mask_file && strcmp(chosen->mask_file, "auto") == 0;
}

/* As the STAR file has it, or NULL. */
static inline const char *mask_name(const postprocessing *self) {
    return makes_mask(self->chosen) ? self->paths[MADE_MASK] : self->chosen->mask_file;
}

static inline const float *curve_at(const postprocessing *self, crk_fsc_curve which) {
    return self->curves + which * self->shells;
}

/* The curve that gives the resolution and the weights, and the shell of that resolution. */
static inline const float *final_curve(const postprocessing *self) {
    return curve_at(self, self->drops_mask ? CRK_FSC_UNMASKED : CRK_FSC_CORRECTED);
}

static inline int32_t final_shell(const postprocessing *self) {
    return self->drops_mask ? self->verdict.unmasked_shell : self->verdict.corrected_shell;
}

static inline double final_resolution(const postprocessing *self) {
    return self->box / final_shell(self);
}

/* Unrounded. */
static inline double shell_of(const postprocessing *self, length resolution) {
    return (resolution.unit == UNIT_ANGSTROM ? self->box : (double)self->shape.nx) /
           resolution.value;
}

/* open.c: refuses whatever can be refused before a pixel is read, and chooses the back end.
 * close_inputs() is due even after a failure. */
bool open_inputs(postprocessing *self);
void close_inputs(postprocessing *self);

/* products.c: close_products() is due even after a failure, and removes what was not committed. */
bool create_products(postprocessing *self);
void close_products(postprocessing *self);

/* maps.c: reads the halves and a given mask. */
bool load_maps(postprocessing *self);

/* maps.c: `mean` may be the first half. */
void average_halves(const postprocessing *self, float *mean);

/* mask.c */
bool prepare_mask(postprocessing *self);

/* fsc.c: the first is part of open_inputs(). */
bool check_randomize_from(const postprocessing *self);
bool measure_fsc(postprocessing *self);

/* fsc.c: a word or two on the mask, and a sentence with the reason and what to do. */
const char *verdict_name(const postprocessing *self);
phrase verdict_advice(const postprocessing *self);

/* sharpen.c: the first two are part of open_inputs(). */
bool check_filters(const postprocessing *self);
bool read_mtf(postprocessing *self);
bool sharpen(postprocessing *self);

/* products.c: writes them all, and commits them as one. */
bool write_products(postprocessing *self);

/* run.c: runs the recipe's steps from `first` on as one plan, and checks them if that is due. The
 * second takes those of `part` in their place. With a `plan`, the caller destroys that. */
bool run_steps_from(postprocessing *self, int first, crk_batch batch, crk_plan **plan);
bool run_part(postprocessing *self, const recipe *part, int first, crk_batch batch,
              crk_plan **plan);

/* tables.c */
void write_postprocess_star(const postprocessing *self, FILE *stream);
void write_fsc_xml(const postprocessing *self, FILE *stream);

/* plot.c */
void plot_postprocessing(const postprocessing *self, FILE *stream);

/* account.c */
void report_postprocessing(const postprocessing *self, FILE *stream);
void summarise_postprocessing(const postprocessing *self);

#endif
