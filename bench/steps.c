#include "bench/steps.h"

#include <math.h>

#include "bench/pattern.h"
#include "bench/sides.h"

enum { GROUPS = 4, MICROGRAPH_SIDE = 4096 };

static double radius_of(crk_shape shape) {
    return 0.4 * (double)smaller(shape.nx, shape.ny);
}

/* RELION's spectra end at the Nyquist limit, and the other tables in the corners. */
static int32_t shells_of(const bench_operation *op, crk_shape shape) {
    return op->variant & WITH_GIVEN_NOISE ? (int32_t)(longest_side(shape) / 2 + 1)
                                          : crk_shell_count(shape);
}

/* The noise's power over that of white noise: 3 or more at low frequency, and 1 at high. */
static double color_at(int32_t shell, int group, crk_shape shape) {
    const double frequency = shell / (double)longest_side(shape);
    return 1 + (2 + group) / (1 + 64 * frequency * frequency);
}

float *table_of(const bench_operation *op, crk_shape shape) {
    if (!(op->steps & STEP_GAIN) && !(op->variant & (WITH_COLORED_NOISE | WITH_GIVEN_NOISE))) {
        return NULL;
    }
    /* The variance of each part of a coefficient of white noise with a deviation of 1/4. */
    const double white = 1 / (32 * (double)pixels_of(shape));
    const int32_t shells = shells_of(op, shape);
    float *table = allocate_pixels((int64_t)GROUPS * shells);
    for (int32_t i = 0; i < GROUPS * shells; i++) {
        const double color = color_at(i % shells, i / shells, shape);
        table[i] = (float)(op->steps & STEP_GAIN ? 1 / sqrt(color) : white * color);
    }
    return table;
}

static crk_step with_table(crk_step step, const bench_operation *op, crk_shape shape,
                           const float *table) {
    step.table = table;
    step.shells = shells_of(op, shape);
    step.groups = op->variant & WITH_GROUPS ? GROUPS : 0;
    return step;
}

static crk_step round_step(crk_step step, unsigned variant, crk_shape shape) {
    step.per_image = (variant & WITH_CENTERS ? CRK_PER_IMAGE_CENTER : 0) |
                     (variant & WITH_RADII ? CRK_PER_IMAGE_RADIUS : 0) |
                     (variant & WITH_TUBES ? CRK_PER_IMAGE_ANGLES : 0);
    step.tube_radius = variant & WITH_TUBES ? 0.25 * (double)smaller(shape.nx, shape.ny) : 0;
    return step;
}

static crk_step normalize_step(unsigned variant, crk_shape shape, bench_levels levels) {
    crk_step step = round_step(crk_step_normalize(floor(radius_of(shape))), variant, shape);
    if (variant & WITH_DUST) {
        step.white_dust = levels.white_dust;
        step.black_dust = levels.black_dust;
    }
    return step;
}

static crk_step mask_step(const bench_operation *op, crk_shape shape, const float *table) {
    crk_step step = round_step(crk_step_mask(radius_of(shape), 5), op->variant, shape);
    if (op->variant & (WITH_COLORED_NOISE | WITH_GIVEN_NOISE)) {
        step.fill = op->variant & WITH_GIVEN_NOISE ? CRK_FILL_SPECTRUM : CRK_FILL_COLORED;
        return with_table(step, op, shape, table);
    }
    step.fill = op->variant & WITH_NOISE ? CRK_FILL_NOISE : CRK_FILL_BACKGROUND;
    return step;
}

static crk_step box_step(crk_step_kind kind, crk_shape box) {
    crk_step step = crk_step_of(kind);
    step.box = box;
    return step;
}

static crk_step ctf_step(crk_step_kind kind) {
    crk_step step = crk_step_of(kind);
    step.pixel_size = 1;
    return step;
}

static crk_shape cropped_shape(const bench_operation *op, crk_shape shape, int64_t crop) {
    const int64_t usual = extracts(op) ? shape.nx * 128 / 360 / 2 * 2 : shape.nx / 4 * 2;
    const int64_t side = op->variant & TO_A_QUARTER ? quarter_of(shape.nx)
                         : crop > 0                 ? crop
                                                    : larger(2, usual);
    return (crk_shape){side, side, is_map(shape) ? side : 1};
}

size_t steps_of(const bench_operation *op, crk_shape shape, int64_t crop, bench_levels levels,
                const float *table, crk_step steps[MOST_STEPS]) {
    const crk_shape cropped = op->steps & STEP_CROP ? cropped_shape(op, shape, crop) : shape;
    crk_step shift = crk_step_of(CRK_STEP_SHIFT);
    shift.per_image = CRK_PER_IMAGE_SHIFT | CRK_PER_IMAGE_SCALE;
    crk_step make_mask = crk_step_round(CRK_STEP_MAKE_MASK, 0, 6);
    make_mask.threshold = levels.peak / 2;
    make_mask.extend = 3;
    const crk_step all[MOST_STEPS] = {box_step(CRK_STEP_EXTRACT, shape),
                                      shift,
                                      ctf_step(CRK_STEP_PHASE_FLIP),
                                      ctf_step(CRK_STEP_PREMULTIPLY_CTF),
                                      with_table(crk_step_of(CRK_STEP_GAIN), op, shape, table),
                                      crk_step_highpass(4, 2),
                                      crk_step_lowpass(round((double)longest_side(shape) / 4), 2),
                                      box_step(CRK_STEP_RESIZE, cropped),
                                      normalize_step(op->variant, cropped, levels),
                                      mask_step(op, cropped, table),
                                      make_mask,
                                      crk_step_round(CRK_STEP_NOISE_SPECTRUM, radius_of(shape), 5),
                                      crk_step_of(CRK_STEP_POWER_SPECTRUM),
                                      crk_step_round(CRK_STEP_FSC, radius_of(shape), 5)};
    size_t count = 0;
    for (unsigned i = 0; i < MOST_STEPS; i++) {
        if (op->steps >> i & 1) {
            steps[count++] = all[i];
        }
    }
    return count;
}

crk_shape micrograph_for(crk_shape box) {
    const int64_t side = larger(MICROGRAPH_SIDE, box.nx);
    return (crk_shape){side, side, 1};
}

/* The first settings of an image take one series of draws, and the rest another. */
enum { DRAWS = 6, MORE_DRAWS = 10 };
#define SECOND_SERIES ((uint64_t)1 << 40)

static void draw(double *draws, int count, uint64_t series, int64_t image) {
    for (int i = 0; i < count; i++) {
        draws[i] = pattern_noise(series + (uint64_t)(count * image + i));
    }
}

/* Up to 0.05 of each side, either way. */
static void set_offset(double offset[3], const double draws[3], crk_shape shape) {
    offset[0] = 0.1 * (draws[0] - 0.5) * (double)shape.nx;
    offset[1] = 0.1 * (draws[1] - 0.5) * (double)shape.ny;
    offset[2] = is_map(shape) ? 0.1 * (draws[2] - 0.5) * (double)shape.nz : 0;
}

static crk_ctf ctf_of(const double draws[3]) {
    const double defocus = 5000 + 25000 * draws[0];
    return (crk_ctf){.voltage = 300,
                     .spherical_aberration = 2.7,
                     .amplitude_contrast = 0.1,
                     .defocus_u = defocus,
                     .defocus_v = defocus - 1000 * draws[1],
                     .defocus_angle = 180 * draws[2]};
}

crk_geometry geometry_of(crk_shape shape, int64_t image) {
    double draws[DRAWS], more[MORE_DRAWS];
    draw(draws, DRAWS, 0, image);
    draw(more, MORE_DRAWS, SECOND_SERIES, image);
    /* The first box, which is one of those that are checked, lies in a corner. */
    const double side = image == 0 ? 1 : (double)micrograph_for(shape).nx;
    crk_geometry geometry = {.radius = radius_of(shape) * (1 - draws[3] / 8),
                             .psi = 360 * draws[4] - 180,
                             .tilt = is_map(shape) ? 180 * draws[5] : 0,
                             .scale = 0.9 + 0.2 * more[3],
                             .coordinate = {side * more[4], side * more[5]},
                             .group = (int64_t)(GROUPS * more[6]),
                             .ctf = ctf_of(more + 7)};
    set_offset(geometry.center, draws, shape);
    set_offset(geometry.shift, more, shape);
    for (int axis = 0; axis < 3; axis++) {
        geometry.shift[axis] = floor(geometry.shift[axis] + 0.5);
    }
    return geometry;
}
