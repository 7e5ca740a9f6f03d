/* Comparisons. Each is written so that a NaN fails it, and names the first thing that differs. */
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

#include "tests/compute/harness.h"

enum { MOST_PRINTED = 40 };

/* The promised accuracy: relative to an image's largest magnitude, and for normalised raw counts
 * in deviations. */
static const double relative_tolerance = 1e-5;
static const double counts_tolerance = 1e-4;

static atomic_int made, failed;

bool check(bool holds, const char *label, const char *format, ...) {
    made++;
    if (!holds && failed++ < MOST_PRINTED) {
        char text[1024];
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
        (void)fprintf(stderr, "FAILED %s: %s\n", label, text);
    }
    return holds;
}

int checks_made(void) {
    return made;
}

int checks_failed(void) {
    return failed;
}

bool check_status(const outcome *o, crk_status wanted) {
    return check(o->status == wanted, o->label, "%s instead of %s: %s", crk_status_name(o->status),
                 crk_status_name(wanted), o->message);
}

static bool same_bits(const void *a, const void *b, size_t bytes) {
    return memcmp(a, b, bytes) == 0;
}

/* What two outcomes of one image may differ by. */
typedef struct margin {
    bool exact; /* nothing, not even the sign of a zero */
    double pixels;
    bool in_deviations; /* a step's results may differ by `pixels` times its residual */
} margin;

static bool agree(double found, double wanted, bool exact, double tolerance) {
    return exact ? same_bits(&found, &wanted, sizeof found) : fabs(found - wanted) <= tolerance;
}

static double largest(const float *images, crk_shape shape, int64_t image) {
    float most = 0;
    for (int64_t i = image * pixels_of(shape); i < (image + 1) * pixels_of(shape); i++) {
        most = fabsf(images[i]) > most ? fabsf(images[i]) : most;
    }
    return most;
}

static margin margin_for(const outcome *reference, int64_t image) {
    const fixture *f = reference->f;
    const bool counts =
        f->spec.data == DATA_COUNTS || f->spec.data == DATA_BRIGHT || f->spec.data == DATA_DETECTOR;
    for (int step = 0; counts && step < f->step_count; step++) {
        const crk_result *result = &reference->results[image * f->step_count + step];
        if (f->spec.steps[step].kind == CRK_STEP_NORMALIZE && result->flags == 0) {
            return (margin){.pixels = counts_tolerance, .in_deviations = true};
        }
    }
    /* The start of a micrograph is as bright as the rest, and far quicker to look through. */
    const double input = largest(f->pixels, f->spec.shape, f->extracts ? 0 : image);
    return (margin){.pixels = relative_tolerance *
                              fmax(input, largest(reference->pixels, f->output, image))};
}

static bool compare_pixels(const outcome *o, const outcome *other, int64_t image, margin m) {
    const crk_shape shape = o->f->output;
    const float *found = o->pixels + image * pixels_of(shape);
    const float *wanted = other->pixels + image * pixels_of(shape);
    int64_t wrong = 0;
    int64_t first = 0;
    for (int64_t i = pixels_of(shape) - 1; i >= 0; i--) {
        if (!agree(found[i], wanted[i], m.exact, m.pixels)) {
            wrong++;
            first = i;
        }
    }
    return check(wrong == 0, o->label,
                 "image %lld: %lld pixels off by over %.2g, first (%lld,%lld,%lld): %.9g, not %.9g",
                 (long long)image, (long long)wrong, m.pixels, (long long)(first % shape.nx),
                 (long long)(first / shape.nx % shape.ny), (long long)(first / shape.nx / shape.ny),
                 found[first], wanted[first]);
}

static bool compare_result(const outcome *o, const outcome *other, int64_t image, int step,
                           margin m) {
    const crk_result *a = &o->results[image * o->f->step_count + step];
    const crk_result *b = &other->results[image * o->f->step_count + step];
    const double value = m.pixels * (m.in_deviations ? fmax(1, b->residual) : 1);
    /* These two are pixels, which are floats even where they are raw counts. */
    const double range = value + FLT_EPSILON * fmax(fabs(b->minimum), fabs(b->maximum));
    /* A slope is judged by what it does at the side of the box. */
    const crk_shape shape = o->f->output;
    const struct {
        const char *name;
        double found, wanted, tolerance;
    } fields[] = {
        {"inside", (double)a->coverage.inside, (double)b->coverage.inside, 0},
        {"edge", (double)a->coverage.edge, (double)b->coverage.edge, 0},
        {"outside", (double)a->coverage.outside, (double)b->coverage.outside, 0},
        {"flags", a->flags, b->flags, 0},
        {"dust", (double)a->dust, (double)b->dust, 0},
        {"mean", a->mean, b->mean, value},
        {"deviation", a->deviation, b->deviation, value},
        {"residual", a->residual, b->residual, value},
        {"ramp_x", a->ramp_x, b->ramp_x, 2 * value / (double)shape.nx},
        {"ramp_y", a->ramp_y, b->ramp_y, 2 * value / (double)shape.ny},
        {"ramp_offset", a->ramp_offset, b->ramp_offset, value},
        {"minimum", a->minimum, b->minimum, range},
        {"maximum", a->maximum, b->maximum, range},
        {"background value", o->background_values[image], other->background_values[image], value},
    };
    size_t i = 0;
    while (i + 1 < COUNT_OF(fields) &&
           agree(fields[i].found, fields[i].wanted, m.exact, fields[i].tolerance)) {
        i++;
    }
    return check(agree(fields[i].found, fields[i].wanted, m.exact, fields[i].tolerance), o->label,
                 "image %lld, step %d: %s is %.17g, not %.17g%s", (long long)image, step,
                 fields[i].name, fields[i].found, fields[i].wanted, m.exact ? " to the bit" : "");
}

/* Amplitudes are held to the strongest shell's, apart from the mean, which may dwarf them all. The
 * floor allows for the reference's own rounding in a blank image. */
static bool compare_spectra(const outcome *o, const outcome *other, int64_t image, margin m) {
    const int32_t shells = o->f->shells;
    const float *found = o->spectra + image * shells;
    const float *wanted = other->spectra + image * shells;
    double strongest = 1e-3 * m.pixels;
    for (int32_t shell = 1; shell < shells; shell++) {
        strongest = fmax(strongest, sqrt((double)wanted[shell]));
    }
    for (int32_t shell = 0; shell < shells; shell++) {
        const double amplitude = sqrt((double)wanted[shell]);
        if (!agree(sqrt((double)found[shell]), amplitude, m.exact,
                   relative_tolerance * fmax(strongest, amplitude))) {
            return check(false, o->label, "image %lld: the power in shell %d is %.9g, not %.9g",
                         (long long)image, shell, found[shell], wanted[shell]);
        }
    }
    return true;
}

/* A correlation is held to 1. The corrected one divides by 1 - Q, and so magnifies the errors of M
 * and Q by its derivatives. */
static bool compare_curves(const outcome *o, const outcome *other, int64_t image, margin m) {
    const int64_t shells = o->f->curve_values / CRK_FSC_CURVES;
    const float *found = o->curves + image * o->f->curve_values;
    const float *wanted = other->curves + image * o->f->curve_values;
    for (int64_t i = 0; i < o->f->curve_values; i++) {
        double tolerance = relative_tolerance;
        if (i / shells == CRK_FSC_CORRECTED && wanted[i] != wanted[i - 2 * shells]) {
            tolerance *= (1 + fabs(1.0 - wanted[i])) / (1 - wanted[i - shells]);
        }
        if (!agree(found[i], wanted[i], m.exact, tolerance)) {
            return check(false, o->label, "image %lld: FSC curve %d is %.9g at shell %d, not %.9g",
                         (long long)image, (int)(i / shells), found[i], (int)(i % shells),
                         wanted[i]);
        }
    }
    return true;
}

static bool compare_image(const outcome *o, const outcome *other, int64_t image, margin m) {
    for (int step = 0; step < o->f->step_count; step++) {
        if (!compare_result(o, other, image, step, m)) {
            return false;
        }
    }
    return compare_spectra(o, other, image, m) && compare_curves(o, other, image, m) &&
           compare_pixels(o, other, image, m);
}

bool check_close(const outcome *o, const outcome *reference) {
    bool good = check_status(reference, CRK_OK) && check_status(o, CRK_OK);
    for (int64_t image = 0; good && image < o->f->spec.count; image++) {
        good = compare_image(o, reference, image, margin_for(reference, image));
    }
    return good;
}

bool check_same_image(const outcome *o, const outcome *other, int64_t image) {
    return compare_image(o, other, image, (margin){.exact = true});
}

bool check_same(const outcome *o, const outcome *other) {
    bool good = check_status(other, CRK_OK) && check_status(o, CRK_OK);
    for (int64_t image = 0; good && image < o->f->spec.count; image++) {
        good = check_same_image(o, other, image);
    }
    return good;
}
