/* The part of the case list in which images differ by their group, CTF, shift or place. */
#include <math.h>

#include "tests/compute/cases.h"

#define CIRCLE l.radius, .edge = l.edge
#define SMOOTH LOWPASS(round(0.4 * l.longest), .edge = 2)
#define COLORED .fill = CRK_FILL_COLORED, .table = random_table
#define FROM_SPECTRUM .fill = CRK_FILL_SPECTRUM, .table = random_table

/* There the phase passes 1000 radians, which a float could not hold. */
static const double fine_pixels = 0.6;

static int64_t half_of(crk_shape shape) {
    return shape.nx < 4 ? 2 : shape.nx / 4 * 2;
}

static void ctf_cases(const case_walk *walk, lengths l) {
    const double a = fine_pixels;
    CASE("ctf/flip", .steps = {PHASE_FLIP(a)}, .core = true);
    CASE("ctf/premultiply", .steps = {PREMULTIPLY(a)});
    CASE("ctf/first-peak", .steps = {PREMULTIPLY(3, .intact_first_peak = 1), INVERT,
                                     PHASE_FLIP(4, .intact_first_peak = 1)});
    CASE("ctf/twice", .steps = {PHASE_FLIP(a), PHASE_FLIP(a)}, .data = DATA_COUNTS);
    CASE("ctf/filtered", .steps = {LOWPASS(round(0.3 * l.longest), .edge = 4), PREMULTIPLY(a),
                                   GAIN(2), HIGHPASS(1)});
    if (can_resize(walk->shape)) {
        CASE("ctf/crop", .steps = {PREMULTIPLY(a), RESIZE(half_of(walk->shape))});
        CASE("ctf/enlarge", .steps = {PHASE_FLIP(a), RESIZE(walk->shape.nx / 2 * 2 + 6)});
    }
    if (l.tube > 0) {
        CASE("ctf/counts", .steps = {PREMULTIPLY(2), NORMALIZE(l.particle)}, .data = DATA_DETECTOR);
    }
}

void gain_cases(const case_walk *walk) {
    const lengths l = lengths_for(walk->shape);
    const int32_t to_nyquist = (int32_t)(l.longest / 2) + (l.longest < 2);
    CASE("gain", .steps = {GAIN(0)});
    CASE("gain/groups", .steps = {GAIN(3)}, .core = true);
    CASE("gain/short",
         .steps = {{.kind = CRK_STEP_GAIN, .table = random_table, .shells = to_nyquist}});
    CASE("gain/twice", .steps = {GAIN(0), BFACTOR(20), GAIN(2)}, .data = DATA_COUNTS);
    if (can_resize(walk->shape)) {
        CASE("gain/squared",
             .steps = {
                 {.kind = CRK_STEP_GAIN, .table = random_table, .groups = 2, .by_squared_shell = 1},
                 SMOOTH});
        CASE("gain/crop", .steps = {GAIN(2), LOWPASS(round(0.2 * l.longest), .edge = 4),
                                    RESIZE(half_of(walk->shape))});
    }
    if (l.tube > 0) {
        CASE("gain/counts", .steps = {GAIN(3), NORMALIZE(l.particle)}, .data = DATA_DETECTOR);
    }
    if (walk->shape.nz == 1) {
        ctf_cases(walk, l);
    }
}

void spectrum_cases(const case_walk *walk) {
    const lengths l = lengths_for(walk->shape);
    if (!can_resize(walk->shape)) {
        return;
    }
    CASE("power", .steps = {POWER_SPECTRUM(0)});
    CASE("power/sums", .steps = {POWER_SPECTRUM(2, .shell_sums = 1)}, .core = true);
    CASE("power/counts", .steps = {POWER_SPECTRUM(0)}, .data = DATA_DETECTOR);
    CASE("power/blank", .steps = {POWER_SPECTRUM(0)}, .data = DATA_BLANK);
    CASE("amplitude", .steps = {{.kind = CRK_STEP_AMPLITUDE_SPECTRUM}});
    CASE("noise-spectrum", .steps = {NOISE_SPECTRUM(CIRCLE, .groups = 2)}, .core = true);
    CASE("noise-spectrum/counts", .steps = {NOISE_SPECTRUM(CIRCLE)}, .data = DATA_DETECTOR);
    CASE("noise-spectrum/blank", .steps = {NOISE_SPECTRUM(CIRCLE)}, .data = DATA_BLANK);
    if (l.tube == 0) {
        return;
    }
    CASE("noise-spectrum/file", .steps = {NOISE_SPECTRUM(0, .weights = random_weights)});
    CASE("noise-spectrum/tube",
         .steps = {BACKGROUND(1), NOISE_SPECTRUM(l.sphere, .tube_radius = l.tube, .psi = 30,
                                                 .tilt = 70, .edge = 2, .center = {1, -0.5})});
    CASE("power/withheld", .steps = {SMOOTH, INVERT, POWER_SPECTRUM(0), NORMALIZE(l.particle)},
         .data = DATA_DETECTOR);
    CASE("noise-spectrum/withheld",
         .steps = {SMOOTH, NOISE_SPECTRUM(CIRCLE), NORMALIZE(l.particle)}, .data = DATA_DETECTOR);
}

void fsc_cases(const case_walk *walk) {
    const lengths l = lengths_for(walk->shape);
    if (!can_resize(walk->shape)) {
        return;
    }
    CASE("fsc", .steps = {FSC(0)}, .data = DATA_DETECTOR);
    CASE("fsc/sphere", .steps = {FSC(CIRCLE)}, .keyed = true, .core = true);
    CASE("fsc/file", .steps = {FSC(0, .weights = random_weights,
                                   .randomize_from = (int32_t)(l.longest + 5) / 6)});
}

void colored_cases(const case_walk *walk) {
    const lengths l = lengths_for(walk->shape);
    CASE("colored", .steps = {MASK(CIRCLE, COLORED, .groups = 2)}, .keyed = true, .core = true);
    CASE("colored/counts", .steps = {MASK(CIRCLE, COLORED)}, .data = DATA_BRIGHT);
    CASE("colored/own", .steps = {MASK(CIRCLE, COLORED, .groups = 3, .per_image = OWN_CIRCLE)});
    CASE("colored/spectrum",
         .steps = {MASK(CIRCLE, FROM_SPECTRUM, .shells = (int32_t)(l.longest / 2) + 1)});
    CASE("colored/beside-images",
         .steps = {MASK(CIRCLE, FROM_SPECTRUM), MASK(l.radius + 2, .fill = CRK_FILL_IMAGES)});
    CASE("colored/shifted",
         .steps = {SHIFT(.per_image = OWN_SHIFT), MASK(CIRCLE, FROM_SPECTRUM, .groups = 2)});
    if (l.tube > 0) {
        CASE("colored/withheld", .data = DATA_DETECTOR,
             .steps = {SMOOTH, MASK(CIRCLE, COLORED), NORMALIZE(l.particle)});
    }
}

void shift_cases(const case_walk *walk) {
    const double lift = walk->shape.nz == 1 ? 0 : 1;
    CASE("shift", .steps = {SHIFT(.shift = {2, 1, lift}, .scale = -1.5)});
    CASE("shift/own", .steps = {SHIFT(.per_image = OWN_SHIFT)}, .core = true);
    CASE("shift/wild", .steps = {SHIFT(.per_image = CRK_PER_IMAGE_SHIFT)}, .wild_geometry = true);
    CASE("shift/scale-only", .steps = {SHIFT(.per_image = CRK_PER_IMAGE_SCALE)});
    CASE("shift/thrice", .steps = {SHIFT(.shift = {1}), SHIFT(.per_image = OWN_SHIFT), INVERT,
                                   SHIFT(.shift = {0, -1})});
}

void extract_cases(const case_walk *walk) {
    const crk_shape s = walk->shape;
    const lengths l = lengths_for(s);
    CASE("extract", .steps = {EXTRACT(0)}, .core = true);
    CASE("extract/constant", .steps = {EXTRACT(CRK_FILL_CONSTANT, .fill_value = 7), INVERT});
    CASE("extract/lowpass", .steps = {EXTRACT(0), SMOOTH}, .core = true);
    CASE("extract/trimmed", .steps = {EXTRACT(CRK_FILL_VALUES), HIGHPASS(1),
                                      REPEAT_EDGE((s.nx + 1) / 2, s.ny, (s.nz + 1) / 2)});
    if (s.nz == 1) {
        CASE("extract/flip", .steps = {EXTRACT(CRK_FILL_VALUES), PHASE_FLIP(fine_pixels),
                                       REPEAT_EDGE(s.nx, s.ny, 1)});
    }
    if (can_resize(s) && s.nx >= 16) {
        CASE("extract/counts", .steps = {EXTRACT(0), RESIZE(s.nx * 3 / 8 * 2), NORMALIZE(4)},
             .data = DATA_DETECTOR);
    }
}

void particle_cases(const case_walk *walk) {
    gain_cases(walk);
    spectrum_cases(walk);
    fsc_cases(walk);
    colored_cases(walk);
    shift_cases(walk);
    extract_cases(walk);
}
