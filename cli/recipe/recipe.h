/* The settings turned into the library's steps, for images of one shape and pixel size. */
#ifndef CRK_CLI_RECIPE_RECIPE_H
#define CRK_CLI_RECIPE_RECIPE_H

#include "cli/options/settings.h"
#include "cryokern_io.h"

enum { MAX_RECIPE_STEPS = 12 };

/* The background lies outside this share of the box's shortest side, unless a diameter is given. */
#define DEFAULT_BACKGROUND_SHARE 0.75

/* The steps that give the figures of a job that only measures. Not every such job has the last. */
enum { BACKGROUND_STEP = 0, PARTICLE_STEP = 1, COARSE_STEP = 4 };

/* A step as the user sees it. All filters together make one. */
typedef struct entry {
    const char *name;
    int step;
    phrase description;
} entry;

/* A spectrum of the background, for each optics group, as the images come to a step. */
typedef struct noise_spectrum {
    int step; /* that uses it, or one past the last */
    crk_shape shape;
    int32_t shells;
    crk_step measure;
    phrase region;
    double *power; /* [group][shell] */
    float *table;  /* what the step makes of that */
} noise_spectrum;

typedef struct recipe {
    struct recipe *next;
    int number;
    bool extracts;
    crk_shape source; /* of a micrograph if boxes are cut, and otherwise the same as `input` */
    crk_shape input, output;
    crk_shape resized; /* zeros without a resize */
    double scale;      /* output pixels for each input pixel */
    double pixel_size, output_pixel_size;
    double exact_pixel_size; /* not rounded to float32, which would turn a CTF's finest rings */
    int32_t axes[3];

    crk_step steps[MAX_RECIPE_STEPS];
    entry entries[MAX_RECIPE_STEPS];
    int step_count, entry_count;
    bool of_particles; /* rather than of a lone map or an oblong micrograph */
    bool uses_priors;  /* a tube's angles differ by image */
    float *weights;    /* of a mask from a file */
    length mask_lowpass, mask_extend, mask_edge; /* of make-mask, as given or supplied */

    noise_spectrum spectra[2]; /* for whitening and for a fill */
    int spectrum_count;
    int64_t *groups; /* the numbers of the optics groups that they are for, in order */
    int32_t group_count;
} recipe;

/* The CRK_NEED_* bits of the steps asked for. */
uint32_t needs_of(const settings *chosen);

/* Refuses settings that make no sense for the file that `reader` has open. `mask` is that of
 * --mask. */
recipe *create_recipe(const settings *chosen, const crk_reader *reader, crk_reader *mask,
                      bool from_star);
void destroy_recipe(recipe *self);

/* Whether it was made for a file like this one. */
bool recipe_fits(const recipe *self, const crk_file_info *file);

/* NULL if there is none. */
const crk_step *find_step(const recipe *self, crk_step_kind kind);

crk_status plan_recipe(crk_plan **plan, const recipe *self, const crk_options *options);

/* Whether its steps read crk_batch.geometry. */
bool needs_geometry(const recipe *self);

/* The place in `groups` that an optics group has, or would have. */
int32_t find_group(const recipe *self, int64_t number);
void add_group(recipe *self, int64_t number);

/* boxes.c: a box that lies wholly within its micrograph has no edge to repeat after its CTF. With
 * those two steps exchanged, the CTF shares the transforms of the filters and the resize, which
 * halves the work. False if that would gain nothing. `inner` owns no memory. */
enum { CTF_STEP = 1, REPEAT_EDGE_STEP = 2 };
bool recipe_for_inner_boxes(const recipe *self, recipe *inner);

/* make_mask.c: whether --threshold auto has a length to supply. The second refuses that without a
 * pixel size. */
bool supplies_lengths(const settings *chosen);
bool can_supply_lengths(const settings *chosen, const char *path, double pixel_size);

/* make_mask.c: whether the tool replaces a map by its solid, as ones and zeros, ahead of the step
 * that makes the mask. One plan then serves any threshold, and any choice of pieces. */
bool draws_solid(const settings *chosen);

/* make_mask.c: the solid is found between the low-pass and the last step, so those are planned
 * apart. `filter` may have no step. Neither owns memory. */
void split_at_solid(const settings *chosen, const recipe *whole, recipe *filter, recipe *shaping);

/* noise.c: once all groups are added, gives the spectra and their steps a table for each. */
void size_spectra(recipe *self);

/* noise.c: makes a group's table from its power. Without any power the table stays flat. */
bool use_spectrum(const recipe *self, const noise_spectrum *noise, int32_t group, bool *powerless);

#endif
