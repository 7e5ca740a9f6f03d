/* The pieces that sharpen a map: its amplitudes, their fit, the weights and an exact gain. */
#include <math.h>

#include "cryokern_maps.h"
#include "tests/compute/suite.h"

enum { SIDE = 16, SHELLS = SIDE / 2 + 1 };
static const crk_shape cube = {SIDE, SIDE, SIDE};

/* One voxel has the same amplitude at every frequency, even one whose square no float can hold. */
static void check_amplitudes(crk_options options, float amplitude) {
    fixture f = fixture_of(
        &(test_case){"voxel", cube, 1, .steps = {{.kind = CRK_STEP_AMPLITUDE_SPECTRUM}}});
    memset(f.pixels, 0, (size_t)pixels_of(cube) * sizeof *f.pixels);
    f.pixels[1234] = -amplitude * (float)pixels_of(cube);
    outcome o = run_case(&f, options, native_mode(options.backend));
    for (int shell = 0; check_status(&o, CRK_OK) && shell < f.shells; shell++) {
        check(fabsf(o.spectra[shell] / amplitude - 1) < 1e-5F, o.label, "shell %d is %g", shell,
              o.spectra[shell]);
    }
    outcome_free(&o);
    fixture_free(&f);
}

/* A table by squared shell can be a B-factor, which one by rounded shell cannot. */
static void check_squared_shells(crk_options options) {
    float table[SIDE * SIDE / 4 + 1];
    for (size_t squared = 0; squared < COUNT_OF(table); squared++) {
        table[squared] = (float)exp(-30.0 * (double)squared / (4 * SIDE * SIDE));
    }
    const crk_step gain = {
        .kind = CRK_STEP_GAIN, .table = table, .shells = COUNT_OF(table), .by_squared_shell = 1};
    fixture f = fixture_of(&(test_case){"squared", cube, 1, .steps = {gain}});
    fixture blurred = fixture_of(&(test_case){"B-factor", cube, 1, .steps = {BFACTOR(30)}});
    outcome found = run_case(&f, options, native_mode(options.backend));
    outcome wanted = run_reference(&blurred);
    int64_t near = 0;
    for (int64_t i = 0; i < pixels_of(cube); i++) {
        near += fabsf(found.pixels[i] - wanted.pixels[i]) < 1e-5F;
    }
    check(check_status(&found, CRK_OK) && near == pixels_of(cube), found.label, "pixels differ");
    outcome_free(&wanted);
    outcome_free(&found);
    fixture_free(&blurred);
    fixture_free(&f);
}

ON_ALL(sharpening, (check_amplitudes(options, 3e-25F), check_amplitudes(options, 3e25F),
                    check_squared_shells(options)))

Test(sharpen, weights_end_where_the_fsc_first_vanishes) {
    float fsc[] = {1, 0.6F, 1.0F / 7, 2e-4F, 9e-5F, 0.5F};
    const double wanted[] = {1, sqrt(0.75), 0.5, 0.019998, 0, 0};
    float weights[COUNT_OF(fsc)];
    SUCCEEDS(crk_fsc_weights(fsc, COUNT_OF(fsc), weights));
    for (size_t shell = 0; shell < COUNT_OF(fsc); shell++) {
        cr_expect(fabs(weights[shell] - wanted[shell]) < 1e-6, "shell %zu", shell);
    }
    fsc[5] = NAN;
    REFUSES(crk_fsc_weights(fsc, COUNT_OF(fsc), weights), CRK_ERROR_ARGUMENT, "shell 5");
    conclude();
}

Test(sharpen, a_bfactor_is_fitted_to_the_shells_with_signal) {
    float amplitudes[SHELLS] = {100, 100};
    for (int shell = 3; shell < 8; shell++) {
        amplitudes[shell] = (float)exp(2 - 80.0 * shell * shell / (4 * SIDE * SIDE));
    }
    amplitudes[5] = 0;
    crk_guinier_fit fit = {.size = sizeof fit};
    SUCCEEDS(crk_fit_bfactor(amplitudes, SIDE, 2, 8, &fit));
    cr_expect(fabs(fit.bfactor + 80) < 1e-4 && fabs(fit.intercept - 2) < 1e-6);
    cr_expect(fit.first == 3 && fit.last == 7);
    REFUSES(crk_fit_bfactor(amplitudes, SIDE, 2, 5, &fit), CRK_ERROR_ARGUMENT, "have 2");
    REFUSES(crk_fit_bfactor(amplitudes, SIDE, 2, 9, &fit), CRK_ERROR_ARGUMENT, "half the side");
    amplitudes[4] = NAN;
    REFUSES(crk_fit_bfactor(amplitudes, SIDE, 2, 8, &fit), CRK_ERROR_ARGUMENT, "shell 4");
    conclude();
}
