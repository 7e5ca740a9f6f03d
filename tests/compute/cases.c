#include "tests/compute/cases.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const int64_t fast_boxes[FAST_BOX_COUNT] = {64,  96,  100, 128, 160, 180, 192, 200, 220, 240,
                                            255, 256, 300, 320, 360, 384, 400, 440, 480, 512};

void visit_case(const case_walk *walk, test_case spec) {
    const char *only = getenv("CRYOKERN_CASE");
    if (walk->core_only && !spec.core) {
        return;
    }
    spec.shape = walk->shape;
    spec.count = walk->count;
    fixture f = fixture_of(&spec);
    if (only == NULL || strstr(f.name, only) != NULL) {
        walk->visit(&f, walk->options);
    }
    fixture_free(&f);
}

void walk_shapes(case_walk walk, case_family *family, const crk_shape *shapes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        walk.shape = shapes[i];
        family(&walk);
    }
}

lengths lengths_for(crk_shape shape) {
    const double nx = (double)shape.nx;
    const double ny = (double)shape.ny;
    const double nz = (double)shape.nz;
    const double longest = fmax(nx, fmax(ny, nz));
    const double thinnest = fmin(fmin(nx, ny), shape.nz == 1 ? ny : nz);
    const double sphere = thinnest < 8 ? 0 : floor((thinnest - 1) / 2);
    return (lengths){.longest = longest,
                     .radius = floor(0.32 * longest),
                     .edge = fmin(5, 1 + floor(longest / 12)),
                     .particle = floor(0.37 * nx),
                     .sphere = sphere,
                     .tube = 0.43 * sphere};
}

static void fill_cases(const case_walk *walk, lengths l) {
    const double r = l.radius;
    const double w = l.edge;
    CASE("background", .steps = {BACKGROUND(r, .edge = w)}, .core = true);
    CASE("mask", .steps = {MASK(r, .edge = w)}, .core = true);
    CASE("mask/counts", .steps = {MASK(r, .edge = w)}, .data = DATA_BRIGHT);
    CASE("mask/constant",
         .steps = {MASK(r, .edge = w, .fill = CRK_FILL_CONSTANT, .fill_value = 2.5)}, .core = true);
    CASE("mask/values", .steps = {MASK(r, .edge = w, .fill = CRK_FILL_VALUES)});
    CASE("mask/images", .steps = {MASK(r, .edge = w, .fill = CRK_FILL_IMAGES)}, .core = true);
    CASE("mask/noise", .steps = {MASK(r, .edge = w, .fill = CRK_FILL_NOISE)}, .core = true);
    CASE("mask/noise-keyed", .steps = {MASK(r, .edge = w, .fill = CRK_FILL_NOISE)}, .keyed = true);
    CASE("mask/noise-counts", .steps = {MASK(r, .edge = w, .fill = CRK_FILL_NOISE)},
         .data = DATA_BRIGHT);
    CASE("mask/noise-blank", .steps = {MASK(r, .edge = w, .fill = CRK_FILL_NOISE)},
         .data = DATA_BLANK);
}

static void circle_cases(const case_walk *walk, lengths l) {
    const double z = walk->shape.nz > 1 ? 0.75 : 0;
    CASE("mask/default", .steps = {MASK(-1, .edge = 3)});
    CASE("mask/hard", .steps = {MASK(l.radius, .edge = 0)});
    CASE("mask/point", .steps = {MASK(0, .edge = 0)});
    CASE("mask/all-edge", .steps = {MASK(0.5, .edge = 2 * l.longest)});
    CASE("mask/shifted", .steps = {MASK(l.radius + 0.3, .edge = 2.5, .center = {1.25, -2.5, z})});
    CASE("mask/too-wide", .steps = {MASK(l.longest, .edge = 3)});
    CASE("mask/too-wide-constant", .steps = {MASK(l.longest, .fill = CRK_FILL_CONSTANT)});
    CASE("background/too-wide", .steps = {BACKGROUND(l.longest)});
    CASE("mask/own", .steps = {MASK(l.radius, .edge = l.edge, .per_image = OWN_CIRCLE)},
         .core = true);
    CASE("mask/own-noise", .steps = {MASK(l.radius, .edge = l.edge, .fill = CRK_FILL_NOISE,
                                          .per_image = CRK_PER_IMAGE_CENTER)});
    CASE("mask/own-values", .steps = {MASK(l.radius, .edge = l.edge, .fill = CRK_FILL_VALUES,
                                           .per_image = CRK_PER_IMAGE_RADIUS)});
    CASE("mask/own-wild", .steps = {MASK(1.2 * l.longest, .edge = 2, .per_image = OWN_CIRCLE)},
         .wild_geometry = true);
    CASE("background/own", .steps = {BACKGROUND(l.radius, .edge = 2, .per_image = OWN_CIRCLE)});
}

static void tube_cases(const case_walk *walk, lengths l) {
#define HELIX l.sphere, .tube_radius = l.tube, .psi = 30, .tilt = 70
    CASE("background/tube", .steps = {BACKGROUND(HELIX, .edge = 2)});
    CASE("mask/tube", .steps = {MASK(HELIX, .edge = 2)}, .core = true);
    CASE("mask/tube-on-axis", .steps = {MASK(l.sphere, .tube_radius = 2, .psi = 90)});
    CASE("mask/tube-noise", .steps = {MASK(HELIX, .edge = 2, .fill = CRK_FILL_NOISE)});
    CASE("mask/tube-images", .steps = {MASK(HELIX, .edge = 2, .fill = CRK_FILL_IMAGES)});
    CASE("mask/tube-own", .steps = {MASK(HELIX, .edge = 2, .per_image = OWN_ALL)});
}

static void weight_cases(const case_walk *walk) {
#define FROM_FILE 0, .weights = random_weights
    CASE("background/file", .steps = {BACKGROUND(FROM_FILE)});
    CASE("mask/file", .steps = {MASK(FROM_FILE)}, .core = true);
    CASE("mask/file-inverted", .steps = {MASK(FROM_FILE, .invert = 1, .fill = CRK_FILL_CONSTANT)});
    CASE("mask/file-noise", .steps = {MASK(FROM_FILE, .fill = CRK_FILL_NOISE)});
    CASE("mask/linear", .steps = {MASK(lengths_for(walk->shape).radius, .edge = 2.5,
                                       .profile = CRK_PROFILE_LINEAR)});
}

void mask_cases(const case_walk *walk) {
    const lengths l = lengths_for(walk->shape);
    fill_cases(walk, l);
    circle_cases(walk, l);
    weight_cases(walk);
    if (l.tube > 0) {
        tube_cases(walk, l);
    }
}

/* With fewer pixels a plane fits the background all but exactly, and nothing is left to divide by.
 */
static bool has_room_to_normalize(crk_shape shape) {
    return pixels_of(shape) >= 24;
}

#define DUST .white_dust = 3.5, .black_dust = 3

static void deviation_cases(const case_walk *walk, lengths l) {
    const double r = l.particle;
    CASE("normalize", .steps = {NORMALIZE(r)}, .core = true);
    CASE("normalize/no-ramp", .steps = {NORMALIZE(r, .no_ramp = 1)});
    CASE("normalize/shifted", .steps = {NORMALIZE(0.9 * r, .center = {-1.5, 0.25})});
    CASE("normalize/invert", .steps = {NORMALIZE(r), INVERT});
    CASE("normalize/counts", .steps = {NORMALIZE(r)}, .data = DATA_BRIGHT);
    CASE("normalize/counts-no-ramp", .steps = {NORMALIZE(r, .no_ramp = 1)}, .data = DATA_BRIGHT);
    CASE("normalize/blank", .steps = {NORMALIZE(r, DUST), INVERT}, .data = DATA_BLANK);
    CASE("normalize/blank-no-ramp", .steps = {NORMALIZE(r, .no_ramp = 1)}, .data = DATA_BLANK);
    CASE("normalize/plane", .steps = {NORMALIZE(r)}, .data = DATA_PLANE);
    CASE("normalize/dust", .steps = {NORMALIZE(r, DUST)}, .data = DATA_DUSTY, .core = true);
    CASE("normalize/dust-keyed", .steps = {NORMALIZE(r, DUST)}, .data = DATA_DUSTY, .keyed = true);
    CASE("normalize/white-dust", .steps = {NORMALIZE(r, .white_dust = 1)}, .data = DATA_DUSTY);
    CASE("normalize/black-dust", .steps = {NORMALIZE(r, .black_dust = 3)}, .data = DATA_DUSTY);
    CASE("normalize/own", .steps = {NORMALIZE(r, DUST, .per_image = OWN_CIRCLE)},
         .data = DATA_DUSTY, .core = true);
    CASE("normalize/own-wild", .steps = {NORMALIZE(r, .per_image = OWN_CIRCLE), INVERT},
         .wild_geometry = true);
}

void normalize_cases(const case_walk *walk) {
    const lengths l = lengths_for(walk->shape);
    CASE("invert", .steps = {INVERT}, .core = true);
    if (pixels_of(walk->shape) > 1) {
        CASE("particle", .data = DATA_DUSTY, .steps = {PARTICLE_STATISTICS(l.particle)},
             .core = true);
        CASE("particle/own", .data = DATA_DETECTOR, .wild_geometry = true,
             .steps = {PARTICLE_STATISTICS(l.particle, .per_image = OWN_CIRCLE)});
    }
    if (has_room_to_normalize(walk->shape)) {
        CASE("statistics", .steps = {STATISTICS(l.particle)}, .core = true);
        CASE("statistics/own", .steps = {STATISTICS(l.particle, .per_image = OWN_CIRCLE)});
        deviation_cases(walk, l);
    } else if (pixels_of(walk->shape) > 1) {
        CASE("statistics", .steps = {STATISTICS(0, .no_ramp = 1)}, .core = true);
    }
    if (l.tube > 0) {
        CASE("particle/tube",
             .steps = {PARTICLE_STATISTICS(HELIX, .per_image = CRK_PER_IMAGE_ANGLES)});
        CASE("normalize/tube", .steps = {NORMALIZE(HELIX)});
        CASE("normalize/tube-own", .steps = {NORMALIZE(HELIX, DUST, .per_image = OWN_ALL)},
             .data = DATA_DUSTY);
    }
}

bool can_resize(crk_shape shape) {
    return shape.nx > 1 && shape.nx == shape.ny && (shape.nz == 1 || shape.nz == shape.nx);
}

static void resize_cases(const case_walk *walk) {
    const int64_t side = walk->shape.nx;
    const int64_t smaller = side < 4 ? 2 : side / 4 * 2;
    const int64_t larger = side / 2 * 2 + 6;
    CASE("resize/down", .steps = {RESIZE(smaller)}, .core = true);
    CASE("resize/up", .steps = {RESIZE(larger)}, .core = true);
    CASE("resize/nearest", .steps = {RESIZE(side / 2 * 2)});
    CASE("resize/filtered", .steps = {BFACTOR(10), HIGHPASS(2, .edge = 2), RESIZE(smaller)});
    CASE("resize/twice", .steps = {RESIZE(larger), LOWPASS(4, .edge = 2), RESIZE(smaller)});
}

void fourier_cases(const case_walk *walk) {
    const double n = lengths_for(walk->shape).longest;
    const double s = round(n / 4);
    CASE("lowpass", .steps = {LOWPASS(s, .edge = 2)}, .core = true);
    CASE("lowpass/hard", .steps = {LOWPASS(s)});
    CASE("lowpass/mean", .steps = {LOWPASS(0)});
    CASE("lowpass/corners", .steps = {LOWPASS(round(0.6 * n), .edge = 5)});
    CASE("lowpass/counts", .steps = {LOWPASS(s + 0.4, .edge = 6)}, .data = DATA_COUNTS);
    CASE("highpass", .steps = {HIGHPASS(1, .edge = 4)}, .core = true);
    CASE("bandpass", .steps = {LOWPASS(s, .edge = 4), HIGHPASS(round(s / 2), .edge = 2)});
    CASE("bandpass/empty", .steps = {LOWPASS(1), HIGHPASS(3)});
    CASE("bandpass/five", .steps = {LOWPASS(s + 2, .edge = 4), HIGHPASS(1, .edge = 2),
                                    LOWPASS(s, .edge = 6), HIGHPASS(2, .edge = 4), LOWPASS(s + 1)});
    CASE("bfactor/blur", .steps = {BFACTOR(50)});
    CASE("bfactor/sharpen", .steps = {BFACTOR(-40), LOWPASS(round(0.4 * n), .edge = 2)});
    CASE("bfactor/zero", .steps = {BFACTOR(0)});
    if (can_resize(walk->shape)) {
        resize_cases(walk);
    }
}

void crop_cases(const case_walk *walk) {
    for (int i = 0; i < FAST_BOX_COUNT && fast_boxes[i] <= walk->shape.nx; i++) {
        const int64_t side = fast_boxes[i];
        if (side % 2 != 0) {
            continue;
        }
        char name[32];
        (void)snprintf(name, sizeof name, "crop/%lld", (long long)side);
        CASE(name, .steps = {RESIZE(side)}, .core = side == 64);
        (void)snprintf(name, sizeof name, "crop/%lld-filtered", (long long)side);
        CASE(name, .steps = {LOWPASS(0.3 * (double)side, .edge = 4), BFACTOR(-20), RESIZE(side)});
        if (side == 64) {
            CASE("crop/64-counts", .steps = {RESIZE(side), NORMALIZE(20)}, .data = DATA_DETECTOR);
        }
    }
}

void oblong_resize_cases(const case_walk *walk) {
    static const crk_shape pairs[][2] = {
        {{56, 40, 1}, {28, 20, 1}},  {{40, 30, 1}, {20, 15, 1}},  {{30, 40, 1}, {15, 20, 1}},
        {{63, 45, 1}, {21, 15, 1}},  {{21, 35, 1}, {12, 20, 1}},  {{32, 32, 16}, {16, 16, 8}},
        {{18, 30, 42}, {9, 15, 21}}, {{15, 9, 21}, {10, 6, 14}},  {{41, 1, 1}, {12, 1, 1}},
        {{1, 40, 1}, {1, 13, 1}},    {{1200, 3, 1}, {1199, 3, 1}}};
    for (size_t i = 0; i < 2 * sizeof pairs / sizeof *pairs; i++) {
        const crk_step resize = {.kind = CRK_STEP_RESIZE, .box = pairs[i / 2][1 - i % 2]};
        case_walk own = *walk;
        own.shape = pairs[i / 2][i % 2];
        visit_case(&own, (test_case){"oblong", .steps = {resize}, .core = true});
        visit_case(&own, (test_case){"oblong/filtered",
                                     .steps = {LOWPASS(5, .edge = 4), HIGHPASS(1), resize}});
    }
}

void distance_cases(const case_walk *walk) {
#define BLOBS(...) .steps = {MAKE_MASK(__VA_ARGS__)}, .data = DATA_BLOBS
    CASE("make-mask/binary", BLOBS(1));
    CASE("make-mask/edge", BLOBS(1, .edge = 4.5));
    CASE("make-mask/extend", BLOBS(1, .extend = 3, .edge = 6), .core = true);
    CASE("make-mask/shrink", BLOBS(0.5, .extend = -2.5, .edge = 2, .invert = 1));
    CASE("make-mask/far", BLOBS(1.2, .extend = 1.5, .edge = 300));
    CASE("make-mask/empty", BLOBS(9, .extend = 2, .edge = 3));
    CASE("make-mask/full", BLOBS(-9, .extend = -2, .edge = 3));
    CASE("make-mask/speckle", .steps = {MAKE_MASK(2, .extend = 2, .edge = 3)});
}

static void fused_cases(const case_walk *walk, lengths l) {
#define PARTICLE NORMALIZE(l.particle)
#define CIRCLE l.radius, .edge = l.edge
    CASE("fused", .steps = {PARTICLE, MASK(CIRCLE)}, .core = true);
    CASE("fused/counts", .steps = {PARTICLE, INVERT, MASK(CIRCLE)}, .data = DATA_BRIGHT);
    CASE("fused/blank", .steps = {PARTICLE, INVERT, MASK(CIRCLE)}, .data = DATA_BLANK);
    CASE("fused/blank-no-ramp", .steps = {NORMALIZE(l.particle, .no_ramp = 1), MASK(CIRCLE)},
         .data = DATA_BLANK);
    CASE("fused/constant",
         .steps = {PARTICLE, INVERT, MASK(CIRCLE, .fill = CRK_FILL_CONSTANT, .fill_value = -1)});
    CASE("fused/shifted", .steps = {NORMALIZE(l.particle / 2, .center = {1, 0.5}),
                                    MASK(CIRCLE, .center = {-2.25, 1})});
    CASE("fused/dust", .steps = {NORMALIZE(l.particle, DUST), MASK(CIRCLE)}, .data = DATA_DUSTY);
    CASE("chain/noise", .steps = {PARTICLE, INVERT, MASK(CIRCLE, .fill = CRK_FILL_NOISE)});
    CASE("chain/own", .steps = {NORMALIZE(l.particle, .per_image = OWN_CIRCLE),
                                MASK(CIRCLE, .per_image = CRK_PER_IMAGE_CENTER)});
    CASE("chain/measures", .steps = {STATISTICS(l.particle), BACKGROUND(CIRCLE)});
    CASE("chain/measure-first", .steps = {BACKGROUND(CIRCLE), MASK(CIRCLE), INVERT, STATISTICS(0)});
    if (l.tube > 0) {
        CASE("fused/tube", .steps = {NORMALIZE(HELIX), INVERT, MASK(HELIX, .edge = 2)});
        CASE("chain/prepare", .data = DATA_COUNTS,
             .steps = {LOWPASS(round(0.4 * l.longest), .edge = 2), PARTICLE, INVERT, MASK(CIRCLE)});
    }
}

/* Float32 holds these counts only to 0.002, and a filter leaves them a deviation of a few. */
static void raw_count_cases(const case_walk *walk, lengths l) {
#define COUNTS(case_name, ...) CASE(case_name, .data = DATA_DETECTOR, __VA_ARGS__)
#define SMOOTH LOWPASS(round(0.2 * l.longest), .edge = 2)
    const crk_shape s = walk->shape;
    COUNTS("counts/lowpass", .steps = {SMOOTH, PARTICLE}, .core = true);
    COUNTS("counts/fused", .steps = {SMOOTH, INVERT, PARTICLE, INVERT, MASK(CIRCLE)});
    COUNTS("counts/dust", .steps = {NORMALIZE(l.particle, .white_dust = 2, .black_dust = 2)});
    COUNTS("counts/lowpass-dust", .steps = {SMOOTH, NORMALIZE(l.particle, .white_dust = 2)});
    COUNTS("counts/own", .steps = {BFACTOR(30), NORMALIZE(l.particle, .per_image = OWN_CIRCLE)});
    COUNTS("counts/measured", .steps = {SMOOTH, BACKGROUND(CIRCLE), STATISTICS(l.particle),
                                        MASK(CIRCLE, .fill = CRK_FILL_NOISE), NORMALIZE(2)});
    COUNTS("counts/particle", .steps = {SMOOTH, PARTICLE_STATISTICS(l.particle), NORMALIZE(2)});
    COUNTS("counts/cropped", .steps = {SMOOTH, WINDOW(s.nx - 1, s.ny, s.nz), NORMALIZE(2)});
    COUNTS("counts/padded", .steps = {SMOOTH, WINDOW(s.nx + 2, s.ny, s.nz), PARTICLE});
    COUNTS("counts/constant-fill",
           .steps = {SMOOTH, MASK(CIRCLE, .fill = CRK_FILL_CONSTANT), NORMALIZE(2)});
    COUNTS("counts/highpass", .steps = {SMOOTH, INVERT, HIGHPASS(1), PARTICLE});
    CASE("chain/blank-filtered", .data = DATA_BLANK,
         .steps = {SMOOTH, INVERT, NORMALIZE(l.particle, DUST, .no_ramp = 1)});
    if (can_resize(s)) {
        const int64_t side = s.nx * 3 / 8 * 2;
        COUNTS("counts/resize", .steps = {RESIZE(side), NORMALIZE(4)});
        COUNTS("counts/two-transforms", .steps = {RESIZE(side), INVERT, SMOOTH, NORMALIZE(4)});
    }
}

void chain_cases(const case_walk *walk) {
    const crk_shape s = walk->shape;
    const lengths l = lengths_for(s);
    const int64_t deeper = s.nz == 1 ? 1 : s.nz + 3;
    CASE("copy", .core = true);
    CASE("window/crop", .steps = {WINDOW((s.nx + 1) / 2, (2 * s.ny + 2) / 3, (s.nz + 1) / 2)});
    CASE("window/pad", .steps = {WINDOW(s.nx + 5, s.ny + 2, deeper)});
    CASE("window/mixed", .steps = {WINDOW(s.nx + 3, (s.ny + 1) / 2, s.nz)}, .core = true);
    const double lift = s.nz == 1 ? 0 : -1;
    CASE("window/moved",
         .steps = {
             {.kind = CRK_STEP_WINDOW, .box = {s.nx, s.ny + 1, s.nz}, .center = {3, -2, lift}}});
    CASE("window/slid",
         .steps = {{.kind = CRK_STEP_WINDOW, .box = s, .center = {-1, -2, lift}}, INVERT});
    CASE("window/beside",
         .steps = {{.kind = CRK_STEP_WINDOW, .box = s, .center = {-3 * l.longest, 1}}});
    CASE("window/same", .steps = {WINDOW(s.nx, s.ny, s.nz)});
    CASE("chain/pad-filter-crop", .steps = {INVERT, WINDOW(s.nx + 4, s.ny + 1, deeper),
                                            LOWPASS(5, .edge = 2), WINDOW(s.nx, s.ny, s.nz)});
    CASE("chain/window-images",
         .steps = {WINDOW(s.nx + 1, s.ny + 1, s.nz), MASK(CIRCLE, .fill = CRK_FILL_IMAGES)});
    if (has_room_to_normalize(s)) {
        fused_cases(walk, l);
    }
    if (l.tube > 0) {
        raw_count_cases(walk, l);
    }
    if (can_resize(s) && s.nx >= 16) {
        const int64_t side = s.nx * 3 / 8 * 2;
        CASE("chain/everything", .data = DATA_DUSTY,
             .steps = {BFACTOR(-5), HIGHPASS(1, .edge = 2), RESIZE(side),
                       WINDOW(side - 1, side - 2, s.nz == 1 ? 1 : side), NORMALIZE(4), INVERT,
                       MASK(4, .edge = 2, .fill = CRK_FILL_NOISE)});
    }
}

void all_cases(const case_walk *walk) {
    mask_cases(walk);
    normalize_cases(walk);
    fourier_cases(walk);
    distance_cases(walk);
    chain_cases(walk);
    particle_cases(walk);
}
