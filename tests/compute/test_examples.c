/* Figures that were worked out apart from this library, in float64, and checked against RELION. */
#include <math.h>
#include <stdlib.h>

#include "tests/compute/suite.h"

static const crk_shape cube = {32, 32, 32};
static const crk_shape oblong = {33, 31, 1};
static const crk_shape square = {32, 32, 1};

typedef struct example {
    fixture f;
    outcome o;
} example;

static float pattern(int64_t x, int64_t y, int64_t z) {
    return (float)((7 * x + 13 * y + 29 * z) % 17) + (float)x / 4 - (float)y / 8;
}

static float one(int64_t x, int64_t y, int64_t z) {
    return x + y + z >= 0 ? 1 : 0;
}

static float middle_voxel(int64_t x, int64_t y, int64_t z) {
    return x == 16 && y == 16 && z == 16 ? 1 : 0;
}

static example *run_example(crk_options options, crk_shape shape, crk_step step,
                            float (*value)(int64_t, int64_t, int64_t)) {
    example *e = allocate(1, sizeof *e);
    e->f = fixture_of(&(test_case){.name = "example", .shape = shape, .count = 1, .steps = {step}});
    for (int64_t i = 0; i < pixels_of(shape); i++) {
        e->f.pixels[i] = value(i % shape.nx, i / shape.nx % shape.ny, i / shape.nx / shape.ny);
    }
    e->o = run_case(&e->f, options, native_mode(options.backend));
    check_status(&e->o, CRK_OK);
    return e;
}

static void example_free(example *e) {
    outcome_free(&e->o);
    fixture_free(&e->f);
    free(e);
}

/* The figures have six decimals, and come back through float32 pixels. */
#define FIGURE(e, found, wanted) check_figure((e), #found, (double)(found), (wanted))
static void check_figure(const example *e, const char *name, double found, double wanted) {
    check(fabs(found - wanted) <= 2e-6 * fmax(1, fabs(wanted)), e->o.label, "%s is %.7f, not %.7f",
          name, found, wanted);
}

static double sum_of_powers(const example *e, int power) {
    double sum = 0;
    for (int64_t i = 0; i < pixels_of(e->f.output); i++) {
        sum += e->o.pixels[i] == 0 ? 0 : pow(e->o.pixels[i], power);
    }
    return sum;
}

static void check_mask(crk_options options, crk_shape shape, crk_step step, double background,
                       double mean_square) {
    example *e = run_example(options, shape, step, pattern);
    FIGURE(e, e->o.results->mean, background);
    FIGURE(e, sum_of_powers(e, 2) / (double)pixels_of(shape), mean_square);
    example_free(e);

    step.kind = CRK_STEP_BACKGROUND;
    e = run_example(options, shape, step, pattern);
    FIGURE(e, e->o.background_values[0], background);
    example_free(e);
}

static void round_masks(crk_options options) {
    const struct {
        crk_shape shape;
        double radius, edge;
        crk_coverage zones;
        double weight, background, mean_square;
    } rows[] = {
        {cube, 10, 3, {4169, 4924, 23675}, 26335.155058, 9.922532, 103.359085},
        {cube, -1, 3, {17074, 8468, 7226}, 11148.724966, 9.845388, 116.655623},
        {oblong, 10, 3, {317, 200, 506}, 606.111840, 10.121159, 112.501633},
        {oblong, -1, 3, {843, 140, 40}, 98.313197, 10.034266, 128.923888},
        {square, 7.5, 2.5, {177, 128, 719}, 782.530650, 9.918499, 104.335707},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        crk_step step = crk_step_mask(rows[i].radius, rows[i].edge);
        check_mask(options, rows[i].shape, step, rows[i].background, rows[i].mean_square);

        /* Fading ones to zero leaves 1 - w. */
        step.fill = CRK_FILL_CONSTANT;
        example *e = run_example(options, rows[i].shape, step, one);
        FIGURE(e, (double)pixels_of(rows[i].shape) - sum_of_powers(e, 1), rows[i].weight);
        FIGURE(e, e->o.results->coverage.inside, (double)rows[i].zones.inside);
        FIGURE(e, e->o.results->coverage.edge, (double)rows[i].zones.edge);
        FIGURE(e, e->o.results->coverage.outside, (double)rows[i].zones.outside);
        example_free(e);
    }
}

static void helical_masks(crk_options options) {
    const crk_step helix = MASK(12, .edge = 3, .tube_radius = 5, .psi = 30, .tilt = 70);
    check_mask(options, oblong, helix, 10.111965, 110.880019);
    check_mask(options, cube, helix, 9.954191, 101.683482);
}

static void normalization(crk_options options) {
    example *e = run_example(options, oblong, crk_step_normalize(10), pattern);
    const crk_result *result = e->o.results;
    FIGURE(e, result->coverage.outside, 706);
    FIGURE(e, result->mean, 10.083924);
    FIGURE(e, result->deviation, 5.787195);
    FIGURE(e, result->ramp_x, 0.253493);
    FIGURE(e, result->ramp_y, -0.125163);
    FIGURE(e, result->ramp_offset, 10.083924);
    FIGURE(e, result->residual, 4.913238);
    FIGURE(e, e->o.pixels[0], -1.609016);
    example_free(e);

    e = run_example(options, oblong, (crk_step)NORMALIZE(10, .no_ramp = 1), pattern);
    FIGURE(e, e->o.pixels[0], -1.742454);
    example_free(e);

    e = run_example(options, oblong, (crk_step)PARTICLE_STATISTICS(10), pattern);
    result = e->o.results;
    FIGURE(e, result->coverage.inside, 317);
    FIGURE(e, result->mean, 10.203864);
    FIGURE(e, result->deviation, 5.044673);
    FIGURE(e, result->minimum, -3.125);
    FIGURE(e, result->maximum, 23.875);
    example_free(e);
}

static void filters(crk_options options) {
    const double shell = crk_shell(square, 1, 4);
    const crk_step steps[] = {LOWPASS(shell, .edge = 2), HIGHPASS(shell, .edge = 2), BFACTOR(50),
                              RESIZE(16)};
    const double wanted[] = {8.945890, -2.070890, 9.065246, 10.854815};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        example *e = run_example(options, square, steps[i], pattern);
        FIGURE(e, e->o.pixels[3 * e->f.output.nx + 5], wanted[i]);
        example_free(e);
    }
}

static float impulse(int64_t x, int64_t y, int64_t z) {
    return x + y + z == 0 ? 1 : 0;
}

/* The transform of a filtered impulse is the gain. */
static double gain_at(const example *e, int kx, int ky) {
    double sum = 0;
    for (int y = 0; y < 32; y++) {
        for (int x = 0; x < 32; x++) {
            sum += e->o.pixels[32 * y + x] * cos(2 * M_PI * (kx * x + ky * y) / 32);
        }
    }
    return sum;
}

static void gains(crk_options options) {
    example *e = run_example(options, square, crk_step_lowpass(8, 2), impulse);
    FIGURE(e, gain_at(e, 7, 0), 1);
    FIGURE(e, gain_at(e, 5, -5), 0.996888);
    FIGURE(e, gain_at(e, 0, 8), 0.5);
    FIGURE(e, gain_at(e, 8, 3), 0.122872);
    FIGURE(e, gain_at(e, 9, 0), 0);
    example_free(e);
}

static void made_masks(crk_options options) {
    const double solid[] = {1, 27, 93};
    for (int extend = 1; extend <= 3; extend++) {
        example *e =
            run_example(options, cube, (crk_step)MAKE_MASK(0.5, .extend = extend), middle_voxel);
        FIGURE(e, sum_of_powers(e, 1), solid[extend - 1]);
        example_free(e);
    }
    example *e =
        run_example(options, cube, (crk_step)MAKE_MASK(0.5, .extend = 3, .edge = 6), middle_voxel);
    FIGURE(e, sum_of_powers(e, 0), 2499);
    FIGURE(e, sum_of_powers(e, 1), 794.091611);
    example_free(e);
}

/* Runs it again with a CTF in place of the fixture's own. */
static example *run_ctf_example(crk_options options, crk_step step,
                                float (*value)(int64_t, int64_t, int64_t)) {
    example *e = run_example(options, square, step, value);
    e->f.geometry->ctf = (crk_ctf){300, 2.7, 0.1, 20000, 19000, 30, 0, 0, 0};
    outcome_free(&e->o);
    e->o = run_case(&e->f, options, native_mode(options.backend));
    return e;
}

static void ctfs(crk_options options) {
    example *e = run_ctf_example(options, (crk_step)PREMULTIPLY(1.5), impulse);
    FIGURE(e, gain_at(e, 0, 0), 0.1);
    FIGURE(e, gain_at(e, 3, 2), 0.706745);
    FIGURE(e, gain_at(e, 3, -2), 0.484601);
    example_free(e);
    e = run_ctf_example(options, (crk_step)PREMULTIPLY(1.5), pattern);
    FIGURE(e, e->o.pixels[3 * 32 + 5], 0.174613);
    example_free(e);
    e = run_ctf_example(options, (crk_step)PHASE_FLIP(1.5), pattern);
    FIGURE(e, e->o.pixels[3 * 32 + 5], 10.442576);
    example_free(e);
}

static void spectra(crk_options options) {
    example *e = run_example(options, cube, (crk_step)POWER_SPECTRUM(0), pattern);
    FIGURE(e, e->o.spectra[0], 98.757546);
    FIGURE(e, e->o.spectra[1], 0.187667);
    FIGURE(e, e->o.spectra[2], 0.016636);
    example_free(e);

    enum { SHELLS = 24 };
    double power[SHELLS];
    float gain[SHELLS];
    e = run_example(options, square, (crk_step)NOISE_SPECTRUM(10, .edge = 3), pattern);
    FIGURE(e, crk_shell_count(square), SHELLS);
    for (int shell = 0; shell < SHELLS; shell++) {
        power[shell] = e->o.spectra[shell];
    }
    FIGURE(e, power[0], 0.444107);
    FIGURE(e, power[1], 0.444107);
    FIGURE(e, power[2], 0.209671);
    FIGURE(e, power[3], 0.087717);
    example_free(e);
    SUCCEEDS(crk_whitening_gain(square, power, gain));
    e = run_example(options, square,
                    (crk_step){.kind = CRK_STEP_GAIN, .table = gain, .shells = SHELLS}, pattern);
    FIGURE(e, e->o.pixels[3 * 32 + 5], -0.245299);
    example_free(e);
}

static void worked_examples(crk_options options) {
    round_masks(options);
    helical_masks(options);
    normalization(options);
    filters(options);
    gains(options);
    made_masks(options);
    ctfs(options);
    spectra(options);
}

ON_ALL(worked_examples, worked_examples(options))
