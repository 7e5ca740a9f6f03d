#include "cli/options/values.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_THREADS = 1024, MAX_SHARDS = 100000 };

static bool read_path(const char *text, void *field) {
    *(const char **)field = text;
    return text[0] != '\0';
}

static bool read_real(const char *text, void *field) {
    optional_real *real = field;
    real->given = true;
    return parse_real(text, &real->value);
}

static bool read_positive(const char *text, void *field) {
    return read_real(text, field) && as_relion_reads(((optional_real *)field)->value) > 0;
}

static bool read_width(const char *text, void *field) {
    return read_real(text, field) && ((optional_real *)field)->value >= 0;
}

static bool read_replacement(const char *text, void *field) {
    *(optional_real *)field = (optional_real){NAN, true};
    return strcmp(text, "mean") == 0 || read_real(text, field);
}

static bool read_diameter(const char *text, void *field) {
    return parse_length(text, UNIT_ANGSTROM, field) && ((length *)field)->value > 0;
}

static bool read_resolution(const char *text, void *field) {
    return read_diameter(text, field) && ((length *)field)->unit != UNIT_PERCENT;
}

static bool read_share(const char *text, void *field) {
    length share = {0};
    const bool ok = read_diameter(text, &share) && share.unit == UNIT_PERCENT;
    *(double *)field = share.value / 100;
    return ok && share.value <= 100;
}

static bool read_threshold(const char *text, void *field) {
    threshold_choice *threshold = field;
    threshold->given = true;
    threshold->automatic = strcmp(text, "auto") == 0;
    return threshold->automatic || parse_real(text, &threshold->value);
}

static bool read_pixel_size(const char *text, void *field) {
    length size;
    const bool ok = read_diameter(text, &size) && size.unit == UNIT_ANGSTROM;
    /* Unlike a length, it is kept as typed, since it may go into a STAR file. */
    *(optional_real *)field = (optional_real){strtod(text, NULL), true};
    return ok;
}

static bool read_shift(const char *text, void *field) {
    return parse_length(text, UNIT_PIXEL, field);
}

static bool read_edge(const char *text, void *field) {
    return read_shift(text, field) && ((length *)field)->value >= 0;
}

/* The unit, if any, follows the last of the three. */
static bool read_point(const char *text, void *field) {
    place_in_map *point = field;
    for (int axis = 0; axis < 2; axis++) {
        const size_t digits = strcspn(text, ",");
        if (!text[digits] ||
            !parse_real(phrase_of("%.*s", (int)digits, text).text, &point->value[axis])) {
            return false;
        }
        point->value[axis] = as_relion_reads(point->value[axis]);
        text += digits + 1;
    }
    length last = {0};
    const bool ok = read_shift(text, &last);
    point->value[2] = last.value;
    point->unit = last.unit;
    return ok && last.unit != UNIT_PERCENT;
}

/* Returns what follows a whole number from `least` to `most`, or NULL. */
static const char *read_whole(const char *text, uint64_t least, uint64_t most, void *field) {
    char *end = NULL;
    errno = 0;
    const uint64_t value = strtoull(text, &end, 10);
    *(uint64_t *)field = value;
    return isdigit((unsigned char)*text) && errno == 0 && value >= least && value <= most ? end
                                                                                          : NULL;
}

static bool is(const char *rest, const char *text) {
    return rest && strcmp(rest, text) == 0;
}

static bool read_side(const char *text, void *field) {
    const char *rest = read_whole(text, 1, CRK_MAX_SIDE, field);
    return is(rest, "") || is(rest, "px");
}

static bool read_count(const char *text, void *field) {
    return is(read_whole(text, 1, INT32_MAX, field), "");
}

static bool read_threads(const char *text, void *field) {
    return is(read_whole(text, 1, MAX_THREADS, field), "");
}

static bool read_device(const char *text, void *field) {
    return is(read_whole(text, 0, INT32_MAX, field), "");
}

static bool read_seed(const char *text, void *field) {
    seed_choice *seed = field;
    seed->given = true;
    return is(read_whole(text, 0, UINT64_MAX, &seed->value), "");
}

/* Sides that are not given stay 0. */
static bool read_box(const char *text, void *field) {
    crk_shape *box = field;
    int64_t *const sides[] = {&box->nx, &box->ny, &box->nz};
    for (int axis = 0; axis < 3; axis++) {
        const char *rest = read_whole(text, 1, CRK_MAX_SIDE, sides[axis]);
        if (!rest || *rest != 'x') {
            return is(rest, "") || is(rest, "px");
        }
        text = rest + 1;
    }
    return false;
}

static bool read_fill(const char *text, void *field) {
    fill_choice *fill = field;
    fill->given = true;
    fill->kind = is(text, "background")                        ? CRK_FILL_BACKGROUND
                 : is(text, "noise")                           ? CRK_FILL_NOISE
                 : is(text, "colored") || is(text, "coloured") ? CRK_FILL_COLORED
                                                               : CRK_FILL_CONSTANT;
    return fill->kind != CRK_FILL_CONSTANT || parse_real(text, &fill->value);
}

static bool read_profile(const char *text, void *field) {
    *(crk_profile *)field = is(text, "linear") ? CRK_PROFILE_LINEAR : CRK_PROFILE_COSINE;
    return is(text, "linear") || is(text, "cosine");
}

static bool read_backend(const char *text, void *field) {
    for (crk_backend backend = CRK_BACKEND_AUTO; backend <= CRK_BACKEND_REFERENCE; backend++) {
        if (is(text, crk_backend_name(backend))) {
            *(crk_backend *)field = backend;
            return true;
        }
    }
    return false;
}

static bool read_shard(const char *text, void *field) {
    shard *part = field;
    const char *rest = read_whole(text, 0, MAX_SHARDS, &part->number);
    return rest && *rest == '/' && is(read_whole(rest + 1, 1, MAX_SHARDS, &part->count), "") &&
           part->number <= part->count;
}

const value_kind path_value = {read_path, "a file name"};
const value_kind real_value = {read_real, "a finite number, such as 0.5 or -80"};
const value_kind positive_value = {read_positive, "a number above 0, such as 5"};
const value_kind pixel_size_value = {read_pixel_size, "a size in A above 0, such as 1.34"};
const value_kind distance_value = {read_pixel_size, "a distance in A above 0, such as 14.25"};
const value_kind point_value = {
    read_point, "X,Y,Z in the particles' pixels or in A, such as 8,0,-20 or 10,0,-25A"};
const value_kind width_value = {read_width, "a number of 0 or more"};
const value_kind replacement_value = {read_replacement, "mean or a finite number"};
const value_kind diameter_value = {read_diameter, "a length above 0, such as 200A, 150px or 85%"};
const value_kind resolution_value = {read_resolution, "a resolution above 0, such as 8A or 6px"};
const value_kind share_value = {read_share, "a share above 0% and up to 100%, such as 10%"};
const value_kind threshold_value = {read_threshold, "auto or a finite number, such as 0.02"};
const value_kind edge_value = {read_edge, "a width of 0 or more, such as 5px, 7A or 3%"};
const value_kind shift_value = {read_shift, "a length, such as 3px, -2px, 4A or 2%"};
const value_kind side_value = {read_side, "a whole number of pixels from 1 to 16777216"};
const value_kind count_value = {read_count, "a whole number from 1 to 2147483647"};
const value_kind threads_value = {read_threads, "a whole number from 1 to 1024"};
const value_kind device_value = {read_device, "a GPU's number, counting from 0"};
const value_kind seed_value = {read_seed, "a whole number of 0 or more"};
const value_kind box_value = {read_box, "one to three sides in pixels, such as 128 or 96x64"};
const value_kind fill_value = {read_fill, "background, noise, colored or a finite number"};
const value_kind profile_value = {read_profile, "cosine or linear"};
const value_kind backend_value = {read_backend, "auto, cuda, cpu or reference"};
const value_kind shard_value = {read_shard,
                                "I/N such as 3/8, with I at most N and N from 1 to 100000"};
