/* What the command line asked for. A command leaves alone the fields that it has no flag for. */
#ifndef CRK_CLI_OPTIONS_SETTINGS_H
#define CRK_CLI_OPTIONS_SETTINGS_H

#include "cli/options/units.h"
#include "cryokern_images.h"

typedef struct optional_real {
    double value;
    bool given;
} optional_real;

typedef struct seed_choice {
    uint64_t value;
    bool given;
} seed_choice;

typedef struct fill_choice {
    crk_fill kind;
    double value;
    bool given;
} fill_choice;

typedef struct threshold_choice {
    double value;
    bool given, automatic;
} threshold_choice;

typedef struct place_in_map {
    double value[3];
    unit unit;
} place_in_map;

/* Zeros if the flag is not given. */
typedef struct real_or_auto {
    double value;
    bool automatic;
} real_or_auto;

typedef struct length_or_auto {
    length amount;
    bool automatic;
} length_or_auto;

/* A count of 0 means that the job is not split. */
typedef struct shard {
    int64_t number, count;
} shard;

typedef struct settings {
    const char *command, *input, *output;

    int64_t box_side, ctf_box; /* the first is 0 unless boxes are cut */
    const char *coords, *coord_dir, *coord_suffix, *reextract;
    bool recenter, reset_offsets, micrograph_ctfs, helix, bimodal_priors;
    place_in_map recenter_at;
    optional_real helical_step;

    bool phase_flip, premultiply_ctf, intact_first_peak, whiten;
    length lowpass, highpass;
    optional_real filter_edge, bfactor;
    int64_t resize, window;

    bool headers_only; /* no image need fit in memory */
    bool measure;      /* find each image's statistics and change nothing */
    bool coarse;       /* and those of its smoothed background, for select */
    bool spectrum;     /* or find the background's spectrum */
    bool normalize, no_ramp, invert;
    length bg_diameter, bg_tube_diameter;
    optional_real white_dust, black_dust;

    length mask_diameter, mask_edge, tube_diameter;
    optional_real tube_psi, tube_tilt;
    const char *mask_file;
    crk_profile mask_profile;
    fill_choice mask_fill;

    threshold_choice threshold;
    double min_piece; /* as a share of the largest; 0 keeps all */
    length extend, edge;

    optional_real angpix;
    optional_real replacement; /* of non-finite pixels; NaN for each image's mean */
    bool stack, volume, signed_bytes, unsigned_bytes, no_flip, unpack_4bit;
    const char *stack_dir;
    const char *passthrough; /* a cryoSPARC job's second table of the same particles */

    bool float16, quiet, json, statistics;
    const char *report, *preview;

    crk_backend backend;
    bool plain;
    int64_t device; /* -1 if not given */
    int64_t threads;
    seed_choice seed;
    bool verify, resume;
    shard shard;

    int64_t count; /* of simulated images */
    crk_shape box;
    optional_real noise;

    const char *second_input, *plot, *mtf;
    length randomize_from, fit_from;
    length_or_auto fit_to, final_lowpass;
    real_or_auto sharpening; /* the B-factor of postprocess */
    optional_real mtf_angpix;
    bool force_mask, no_fsc_weighting;

    optional_real max_z;
    const char *rejected, *reasons; /* the rows that select drops, as a table and as CSV */
} settings;

/* Whether the next program is cryoSPARC, so that advice about RELION would be of no use. */
static inline bool is_for_cryosparc(const settings *chosen) {
    return crk_format_of_name(chosen->output) == CRK_FORMAT_CS;
}

static inline bool asks_for_mask(const settings *chosen) {
    return given(chosen->mask_diameter) || given(chosen->tube_diameter) || chosen->mask_file;
}

static inline bool draws_a_tube(const settings *chosen) {
    return given(chosen->tube_diameter) || given(chosen->bg_tube_diameter);
}

static inline bool cuts_segments(const settings *chosen) {
    return chosen->helix || chosen->helical_step.given;
}

static inline bool applies_ctf(const settings *chosen) {
    return chosen->phase_flip || chosen->premultiply_ctf;
}

static inline const char *ctf_option(const settings *chosen) {
    return chosen->phase_flip ? "--phase-flip" : "--premultiply-ctf";
}

static inline bool fills_with_noise(const settings *chosen) {
    return chosen->mask_fill.kind == CRK_FILL_NOISE || chosen->mask_fill.kind == CRK_FILL_COLORED;
}

static inline bool uses_spectrum(const settings *chosen) {
    return chosen->spectrum || chosen->whiten || chosen->mask_fill.kind == CRK_FILL_COLORED;
}

#endif
