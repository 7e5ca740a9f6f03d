/* A recipe in the making, to which the add_ functions add what the settings ask for. */
#ifndef CRK_CLI_RECIPE_BUILDER_H
#define CRK_CLI_RECIPE_BUILDER_H

#include "cli/recipe/recipe.h"

typedef struct recipe_builder {
    const settings *chosen;
    const crk_reader *reader;
    crk_reader *mask;
    const char *path;
    recipe *recipe;
} recipe_builder;

/* Returns the description of the step's entry, for the caller to extend. */
phrase *add_step(const recipe_builder *self, const char *name, crk_step step);

/* Plans `count` steps, and gives the zones that the last one will find in an image. */
crk_status coverage_of(crk_shape shape, const crk_step *steps, int count, crk_coverage *zones);

/* The same for the recipe's last `count` steps. */
crk_status expect_coverage(const recipe_builder *self, crk_shape shape, int count,
                           crk_coverage *zones);

/* Refuses the box that the last step makes `from` into, if it is too large. */
bool check_new_box(const recipe_builder *self, const char *option, crk_shape from);

/* boxes.c */
bool add_extraction(const recipe_builder *self);
bool add_ctf(const recipe_builder *self);

/* noise.c */
bool add_whitening(const recipe_builder *self);

/* noise.c: has the images measured as they now are, for `user` (or NULL) to be the next step. */
bool add_spectrum(const recipe_builder *self, const char *option, crk_step *user);

/* noise.c: sets the spectra's regions, whose lengths depend on the last step's box. */
bool finish_spectra(const recipe_builder *self);

/* fourier.c */
bool add_filters(const recipe_builder *self);
bool add_resize(const recipe_builder *self);

/* make_mask.c: with its low-pass. */
bool add_make_mask(const recipe_builder *self);

/* masks.c */
bool add_normalize(const recipe_builder *self);
void add_further_statistics(const recipe_builder *self); /* in the background's region */
bool add_mask(const recipe_builder *self);

/* masks.c: in the output's pixels, as given or by default. */
double background_diameter(const recipe_builder *self);
double mask_edge(const recipe_builder *self);

#endif
