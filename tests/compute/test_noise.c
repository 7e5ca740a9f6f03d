/* Noise of a known spectrum is made, measured and whitened. */
#include <math.h>
#include <stdlib.h>

#include "tests/compute/suite.h"

enum { SIDE = 64, PIXELS = SIDE * SIDE, SHELLS = 46, IMAGES = 1000 };
static const crk_shape box = {SIDE, SIDE, 1};

static crk_plan *plan_of(crk_options options, crk_step step) {
    crk_plan *plan = NULL;
    step.size = sizeof step;
    SUCCEEDS(crk_plan_create(&plan, box, &step, 1, &options));
    return plan;
}

static void run_in_place(crk_options options, crk_step step, float *images, int64_t count) {
    crk_plan *plan = plan_of(options, step);
    const crk_batch batch = crk_batch_of(images, images, count);
    SUCCEEDS(crk_run(plan, &batch));
    crk_plan_destroy(plan);
}

static void measure(crk_options options, crk_step step, const float *images, double *power) {
    crk_plan *plan = plan_of(options, step);
    const crk_batch batch = crk_batch_of(images, NULL, IMAGES);
    int64_t counted = 0;
    SUCCEEDS(crk_run(plan, &batch));
    SUCCEEDS(crk_plan_spectrum(plan, 0, power, SHELLS, &counted));
    check(counted == IMAGES, "spectrum", "it is of %lld images", (long long)counted);
    crk_plan_destroy(plan);
}

/* Gaussian, with the variance 1, and made without the library. */
static float *white_noise(unsigned short seed) {
    unsigned short state[3] = {seed, 2, 3};
    float *pixels = allocate(IMAGES * PIXELS, sizeof *pixels);
    for (int i = 0; i < IMAGES * PIXELS; i += 2) {
        const double length = sqrt(-2 * log(1 - erand48(state)));
        const double angle = 2 * M_PI * erand48(state);
        pixels[i] = (float)(length * cos(angle));
        pixels[i + 1] = (float)(length * sin(angle));
    }
    return pixels;
}

static double colour_at(int shell) {
    return 1 + 9 / (1 + pow(shell / 8.0, 2));
}

static float *colored_noise(crk_options options, unsigned short seed) {
    float gain[SHELLS];
    for (int shell = 0; shell < SHELLS; shell++) {
        gain[shell] = (float)sqrt(colour_at(shell));
    }
    float *pixels = white_noise(seed);
    run_in_place(options, (crk_step){.kind = CRK_STEP_GAIN, .table = gain, .shells = SHELLS},
                 pixels, IMAGES);
    return pixels;
}

static double mean_square(const float *pixels, double about) {
    double sum = 0;
    for (int i = 0; i < IMAGES * PIXELS; i++) {
        sum += (pixels[i] - about) * (pixels[i] - about);
    }
    return sum / (IMAGES * PIXELS);
}

static void check_near(const char *what, double found, double wanted, double share) {
    check(fabs(found - wanted) <= share * wanted, what, "it is %.6g, not %.6g", found, wanted);
}

static void recover_and_whiten(crk_options options) {
    double power[SHELLS];
    float gain[SHELLS];
    float *images = colored_noise(options, 1);
    measure(options, (crk_step)NOISE_SPECTRUM(20, .edge = 5), images, power);
    for (int shell = 4; shell <= 40; shell++) {
        check_near("the recovered power", power[shell], colour_at(shell) / PIXELS, 0.05);
    }
    free(images);

    images = colored_noise(options, 2);
    SUCCEEDS(crk_whitening_gain(box, power, gain));
    run_in_place(options, (crk_step){.kind = CRK_STEP_GAIN, .table = gain, .shells = SHELLS},
                 images, IMAGES);
    check_near("the whitened variance", mean_square(images, 0), 1, 0.01);
    free(images);
}

ON_FAST(noise_is_recovered_and_whitened, recover_and_whiten(options))

/* Its weights keep no pixel. */
static crk_step fill_all(crk_fill fill, const float *table, int32_t shells) {
    static const float nothing[PIXELS];
    return (crk_step)MASK(0, .weights = nothing, .fill = fill, .table = table, .shells = shells);
}

static void fill_from_spectra(crk_options options) {
    float table[SHELLS];
    float *images = white_noise(3);
    for (int shell = 0; shell < SHELLS; shell++) {
        table[shell] = 0.5F / PIXELS;
    }
    run_in_place(options, fill_all(CRK_FILL_SPECTRUM, table, SIDE / 2 + 1), images, IMAGES);
    check_near("the variance of RELION's white fill", mean_square(images, 0), 0.794312, 0.003);
    free(images);

    /* Only the table's shape counts, and the images give the mean and the variance. */
    images = white_noise(4);
    for (int i = 0; i < IMAGES * PIXELS; i++) {
        images[i] = 100 + 3 * images[i];
    }
    for (int shell = 0; shell < SHELLS; shell++) {
        table[shell] = (float)(77 * colour_at(shell));
    }
    double power[SHELLS];
    run_in_place(options, fill_all(CRK_FILL_COLORED, table, SHELLS), images, IMAGES);
    check_near("the variance of a coloured fill", mean_square(images, 100), 9, 0.005);
    measure(options, (crk_step)POWER_SPECTRUM(0), images, power);
    for (int shell = 1; shell < SHELLS; shell++) {
        const double tolerance = shell < 4 || shell > 40 ? 0.1 : 0.03;
        check_near("the power of a coloured fill", power[shell] / power[20],
                   colour_at(shell) / colour_at(20), tolerance);
    }
    free(images);
}

ON_FAST(fills_have_their_spectrum, fill_from_spectra(options))

/* ---- Sums by group ---- */

enum { GROUPS = 3, FEW = 12 };

typedef struct group_means {
    double power[GROUPS][SHELLS];
    int64_t images[GROUPS];
} group_means;

static group_means means_of(const crk_plan *plan) {
    group_means means = {0};
    for (int group = 0; group < GROUPS; group++) {
        SUCCEEDS(crk_plan_spectrum(plan, group, means.power[group], SHELLS, &means.images[group]));
    }
    return means;
}

/* The images' scales are so far apart that a sum of doubles would depend on their order. */
static void sum_by_group(crk_options options) {
    fixture f = fixture_of(
        &(test_case){"groups", box, FEW, .steps = {NOISE_SPECTRUM(20, .edge = 5, .groups = 3)}});
    for (int i = 0; i < FEW * PIXELS; i++) {
        f.pixels[i] = ldexpf(f.pixels[i], i / PIXELS * 7 % FEW * 3 - 20);
        f.geometry[i / PIXELS].group = i / PIXELS % 2;
    }
    f.pixels[5 * PIXELS] = NAN;
    crk_plan *whole = must_plan(&f, options);
    outcome o = run_plan(whole, &f, native_mode(options.backend));
    check_status(&o, CRK_ERROR_NONFINITE);
    const group_means means = means_of(whole);
    check(means.images[0] == 6 && means.images[1] == 5 && means.images[2] == 0, o.label,
          "the groups have the wrong images");

    crk_plan *backwards = must_plan(&f, options);
    group_means added = {0};
    for (int image = FEW - 1; image >= 0; image--) {
        crk_batch one = crk_batch_of(f.pixels + image * PIXELS, NULL, 1);
        one.geometry = f.geometry + image;
        (void)crk_run(backwards, &one);
        for (int shell = 0; image != 5 && shell < SHELLS; shell++) {
            added.power[image % 2][shell] +=
                o.spectra[image * SHELLS + shell] / (double)means.images[image % 2];
        }
    }
    const group_means again = means_of(backwards);
    for (int i = 0; i < GROUPS * SHELLS; i++) {
        const double mean = means.power[i / SHELLS][i % SHELLS];
        check(again.power[i / SHELLS][i % SHELLS] == mean, o.label, "the order changes a sum");
        check_near("a group's mean", mean, added.power[i / SHELLS][i % SHELLS], 1e-14);
    }
    crk_plan_destroy(backwards);
    crk_plan_destroy(whole);
    outcome_free(&o);
    fixture_free(&f);
}

ON_ALL(spectra_are_summed_by_group, sum_by_group(options))

Test(noise, whitening_guards_empty_shells) {
    double power[SHELLS] = {[0] = NAN};
    float gain[SHELLS];
    SUCCEEDS(crk_whitening_gain(box, power, gain));
    cr_expect(gain[0] == 1 && gain[1] == 1 && gain[SHELLS - 1] == 1);
    power[3] = 4;
    SUCCEEDS(crk_whitening_gain(box, power, gain));
    cr_expect(gain[0] == 0 && gain[3] == 1.0F / 128 && gain[4] == 1000.0F / 128);
    power[7] = -1;
    REFUSES(crk_whitening_gain(box, power, gain), CRK_ERROR_ARGUMENT, "shell 7");
    conclude();
}

/* ---- Keys ---- */

/* An image whose key is its number gets the same bits as without one, wherever it is in a batch. */
static void check_keys(const fixture *f, crk_options options) {
    fixture numbered = *f;
    fixture reversed = *f;
    const int64_t pixels = pixels_of(f->spec.shape);
    numbered.keys = NULL;
    reversed.first_image = 5;
    reversed.pixels = allocate(f->spec.count * pixels, sizeof(float));
    for (int64_t image = 0, last = f->spec.count - 1; image <= last; image++) {
        memcpy(reversed.pixels + image * pixels, f->pixels + (last - image) * pixels,
               (size_t)pixels * sizeof(float));
        reversed.keys[image] = (uint64_t)(f->first_image + last - image);
    }
    outcome wanted = run_case(&numbered, options, native_mode(options.backend));
    outcome found = run_case(&reversed, options, native_mode(options.backend));
    const int64_t last = (f->spec.count - 1) * pixels;
    int64_t same = 0;
    for (int64_t i = 0; check_status(&found, CRK_OK) && i < pixels; i++) {
        same += found.pixels[i] == wanted.pixels[last + i];
        same += found.pixels[last + i] == wanted.pixels[i];
    }
    check(same == 2 * pixels, found.label, "an image's noise does not follow its key");
    outcome_free(&found);
    outcome_free(&wanted);
    free(reversed.pixels);
}

static void shuffle(crk_options options) {
    const crk_step steps[] = {MASK(9, .edge = 2, .fill = CRK_FILL_NOISE),
                              MASK(9, .edge = 2, .fill = CRK_FILL_COLORED, .table = random_table),
                              NORMALIZE(9, .white_dust = 1, .black_dust = 1)};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        visit_case(&(case_walk){check_keys, options, {32, 32, 1}, 3, false},
                   (test_case){"keys", .steps = {steps[i]}, .keyed = true});
    }
}

ON_ALL(keys_replace_numbers, shuffle(options))
