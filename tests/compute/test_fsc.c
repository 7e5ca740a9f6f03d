/* What the FSC's curves must be, shown without a second implementation. */
#include <math.h>
#include <stdlib.h>

#include "cryokern_maps.h"
#include "tests/compute/suite.h"

enum { SIDE = 32, VOXELS = SIDE * SIDE * SIDE, SHELLS = SIDE / 2 + 1 };

static fixture halves_for(crk_step step) {
    return fixture_of(&(test_case){"halves", {SIDE, SIDE, SIDE}, 1, .steps = {step}});
}

typedef struct curves {
    float of[CRK_FSC_CURVES][SHELLS];
} curves;

static curves measure(const fixture *f, crk_options options) {
    outcome o = run_case(f, options, native_mode(options.backend));
    check_status(&o, CRK_OK);
    curves found;
    memcpy(&found, o.curves, sizeof found);
    outcome_free(&o);
    return found;
}

static void check_shells(const char *what, const float *found, const float *wanted, int shells) {
    for (int shell = 0; shell < shells; shell++) {
        check(fabsf(found[shell] - wanted[shell]) <= 2e-6F, what, "shell %d is %.7f, not %.7f",
              shell, found[shell], wanted[shell]);
    }
}

/* As RELION prints it for this pattern and its square. */
static void worked_example(crk_options options) {
    static const float wanted[] = {1, 0.991260F, 0.993086F, 0.992429F, 0.989843F};
    static const float none[SHELLS] = {1};
    fixture f = halves_for((crk_step)FSC(0));
    for (int i = 0; i < VOXELS; i++) {
        const int x = i % SIDE;
        const int y = i / SIDE % SIDE;
        const int z = i / SIDE / SIDE;
        f.pixels[i] = (float)((7 * x + 13 * y + 29 * z) % 17) + (float)x / 4 - (float)y / 8;
        f.partners[i] = f.pixels[i] * f.pixels[i];
    }
    const curves found = measure(&f, options);
    check_shells("unmasked", found.of[CRK_FSC_UNMASKED], wanted, COUNT_OF(wanted));
    check_shells("masked", found.of[CRK_FSC_MASKED], found.of[CRK_FSC_UNMASKED], SHELLS);
    check_shells("corrected", found.of[CRK_FSC_CORRECTED], found.of[CRK_FSC_UNMASKED], SHELLS);
    check_shells("randomised", found.of[CRK_FSC_RANDOMIZED], none, SHELLS);
    fixture_free(&f);
}

static float sphere_at(int i, double radius, double edge, crk_profile profile) {
    const int x = i % SIDE - SIDE / 2;
    const int y = i / SIDE % SIDE - SIDE / 2;
    const int z = i / SIDE / SIDE - SIDE / 2;
    const double t = fmin(fmax((sqrt(x * x + y * y + z * z) - radius) / edge, 0), 1);
    return (float)(profile == CRK_PROFILE_LINEAR ? 1 - t : (1 + cos(M_PI * t)) / 2);
}

static void masking_multiplies(crk_options options, crk_profile profile) {
    fixture f = halves_for((crk_step)FSC(9, .edge = 4, .profile = profile));
    fixture multiplied = halves_for((crk_step)FSC(0));
    for (int i = 0; i < VOXELS; i++) {
        multiplied.pixels[i] *= sphere_at(i, 9, 4, profile);
        multiplied.partners[i] *= sphere_at(i, 9, 4, profile);
    }
    const curves wanted = measure(&multiplied, options);
    const curves found = measure(&f, options);
    check_shells("masked", found.of[CRK_FSC_MASKED], wanted.of[CRK_FSC_UNMASKED], SHELLS);
    fixture_free(&multiplied);
    fixture_free(&f);
}

/* Under a mask of ones, equal halves stay equal below the shell and are unrelated beyond it. That
 * shell itself has coefficients on both sides. */
static void phases_are_random_from_a_shell(crk_options options) {
    enum { FIRST = 6 };
    fixture f = halves_for((crk_step)FSC(SIDE, .randomize_from = FIRST));
    memcpy(f.partners, f.pixels, VOXELS * sizeof *f.pixels);
    const curves found = measure(&f, options);
    options.seed++;
    const curves reseeded = measure(&f, options);
    const float *q = found.of[CRK_FSC_RANDOMIZED];
    check_shells("kept", q, found.of[CRK_FSC_UNMASKED], FIRST);
    check(q[FIRST] > 0.1 && q[FIRST] < 0.9, "parted", "it is %g", q[FIRST]);
    for (int shell = FIRST + 1; shell < SHELLS; shell++) {
        const double coefficients = 2 * M_PI * shell * shell;
        check(fabsf(q[shell]) < 4 / sqrt(coefficients), "random", "shell %d is %g", shell,
              q[shell]);
        check(fabsf(q[shell] - reseeded.of[CRK_FSC_RANDOMIZED][shell]) > 0, "seed",
              "shell %d ignores it", shell);
    }
    fixture_free(&f);
}

static void correction_starts_two_shells_later(crk_options options) {
    fixture f = halves_for((crk_step)FSC(7, .edge = 1));
    const curves found = measure(&f, options);
    int first = 1;
    while (found.of[CRK_FSC_UNMASKED][first] >= 0.8) {
        first++;
    }
    float wanted[SHELLS];
    for (int shell = 0; shell < SHELLS; shell++) {
        const double m = found.of[CRK_FSC_MASKED][shell];
        const double q = found.of[CRK_FSC_RANDOMIZED][shell];
        wanted[shell] = (float)(shell < first + 2 ? m : (m - q) / (1 - q));
    }
    check(first > 1 && first < SHELLS - 4, "start", "it is shell %d", first);
    check_shells("corrected", found.of[CRK_FSC_CORRECTED], wanted, SHELLS);
    f.spec.steps[0].randomize_from = first;
    const curves given = measure(&f, options);
    check_shells("start", given.of[CRK_FSC_RANDOMIZED], found.of[CRK_FSC_RANDOMIZED], SHELLS);
    fixture_free(&f);
}

/* The squares of these would vanish or overflow in floats. */
static void scale_does_not_matter(crk_options options) {
    fixture f = halves_for((crk_step)FSC(9, .edge = 4));
    const curves wanted = measure(&f, options);
    for (int i = 0; i < VOXELS; i++) {
        f.pixels[i] = ldexpf(f.pixels[i], -80);
        f.partners[i] = ldexpf(f.partners[i], 80);
    }
    const curves found = measure(&f, options);
    for (int curve = 0; curve < CRK_FSC_CURVES; curve++) {
        check_shells("scaled", found.of[curve], wanted.of[curve], SHELLS);
    }
    fixture_free(&f);
}

/* The means have opposite signs too. */
static void a_flat_half_gives_zeros(crk_options options) {
    static const float wanted[SHELLS] = {1};
    fixture f = halves_for((crk_step)FSC(0));
    for (int i = 0; i < VOXELS; i++) {
        f.partners[i] = 7.3F;
    }
    const curves found = measure(&f, options);
    check_shells("flat", found.of[CRK_FSC_CORRECTED], wanted, SHELLS);
    fixture_free(&f);
}

static void a_bad_partner_is_flagged(crk_options options, double radius, float value) {
    fixture f = halves_for((crk_step)FSC(radius));
    f.partners[0] = value;
    outcome o = run_case(&f, options, native_mode(options.backend));
    check_status(&o, CRK_ERROR_NONFINITE);
    outcome_free(&o);
    fixture_free(&f);
}

static void check_properties(crk_options options) {
    worked_example(options);
    masking_multiplies(options, CRK_PROFILE_COSINE);
    masking_multiplies(options, CRK_PROFILE_LINEAR);
    phases_are_random_from_a_shell(options);
    correction_starts_two_shells_later(options);
    scale_does_not_matter(options);
    a_flat_half_gives_zeros(options);
    a_bad_partner_is_flagged(options, 0, INFINITY);
    a_bad_partner_is_flagged(options, 9, NAN);
}

ON_ALL(fsc_properties, check_properties(options))

/* ---- Verdicts ---- */

/* 1 up to shell `high`, then `middle` up to shell `last`, and 0 beyond. */
static void set_steps(float *curve, int high, float middle, int last) {
    for (int shell = 0; shell < SHELLS; shell++) {
        curve[shell] = shell <= high ? 1 : shell <= last ? middle : 0;
    }
}

static crk_status judge(crk_step step, const curves *given, crk_fsc_verdict *verdict) {
    fixture f = halves_for(step);
    crk_plan *plan = must_plan(&f, options_for(CRK_BACKEND_CPU));
    *verdict = (crk_fsc_verdict){.size = sizeof *verdict};
    const crk_status status = crk_judge_fsc(plan, given->of[0], verdict);
    crk_plan_destroy(plan);
    fixture_free(&f);
    return status;
}

Test(fsc, verdicts) {
    const struct {
        crk_step step;
        int high, unmasked, corrected;
        float randomized;
        int from;
        crk_mask_verdict mask;
    } rows[] = {{FSC(9), 4, 8, 10, 0.09F, 5, CRK_MASK_FINE},
                {FSC(9), 4, 10, 10, 0, 5, CRK_MASK_FINE},
                {FSC(9), 4, 8, 10, 0.11F, 5, CRK_MASK_TOO_TIGHT},
                {FSC(9), 4, 11, 10, 0.11F, 5, CRK_MASK_HARMFUL},
                {FSC(9), 16, 16, 16, 1, 17, CRK_MASK_UNTESTED},
                {FSC(9, .randomize_from = 9), 4, 8, 10, 0.11F, 9, CRK_MASK_TOO_TIGHT},
                {FSC(9, .randomize_from = 10), 4, 8, 10, 0.11F, 10, CRK_MASK_UNTESTED},
                {FSC(9, .randomize_from = 3), 16, 16, 16, 0, 3, CRK_MASK_FINE},
                {FSC(0), 4, 8, 8, 0, 0, CRK_MASK_ABSENT}};
    curves given = {0};
    crk_fsc_verdict verdict;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        set_steps(given.of[CRK_FSC_UNMASKED], rows[i].high, 0.79F, rows[i].unmasked);
        set_steps(given.of[CRK_FSC_CORRECTED], 2, 0.144F, rows[i].corrected);
        set_steps(given.of[CRK_FSC_RANDOMIZED], 2, rows[i].randomized, rows[i].corrected);
        /* A curve that rises again has fallen all the same. */
        given.of[CRK_FSC_CORRECTED][SHELLS - 1] = 0.5F;
        SUCCEEDS(judge(rows[i].step, &given, &verdict));
        cr_expect(verdict.mask == rows[i].mask && verdict.randomized_from == rows[i].from &&
                      verdict.unmasked_shell == rows[i].unmasked &&
                      verdict.corrected_shell == rows[i].corrected,
                  "row %zu", i);
    }
    REFUSES(judge((crk_step)INVERT, &given, &verdict), CRK_ERROR_ARGUMENT, "no FSC step");
    given.of[CRK_FSC_MASKED][3] = NAN;
    REFUSES(judge((crk_step)FSC(9), &given, &verdict), CRK_ERROR_NONFINITE, "shell 3");
    conclude();
}
