/* The reference takes the image through all the steps in double precision, so that no rounding
 * between two steps is excused. */
#include "cli/run/verify.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "cli/run/extraction.h"

/* Normalised raw counts are promised to 1e-4: ten deviations' worth of the tolerance. */
static const double largest_raw_scale = 10;

/* A pixel that crosses a dust threshold moves by whole deviations, which says nothing of rounding.
 * These are the least move that is taken for a crossing, and the mean if one in a hundred does. */
static const double least_crossing = 0.1, mean_of_crossings = 0.05;

static const char selftest[] = "`cryokern selftest` checks this machine";

struct verifier {
    const recipe *recipe;
    crk_options options;
    crk_plan *reference;
    int64_t first_kept;
    float *inputs;
    float *expected, *other; /* an output each */
    float *spectrum;
};

/* One image on its way through a comparison. */
typedef struct sample {
    const verifier *verifier;
    crk_batch exact; /* the reference's run */
    crk_result exact_results[MAX_RECIPE_STEPS];
    const float *found, *found_spectrum;
    const crk_result *found_results;
    int64_t input_pixels, output_pixels;
} sample;

bool create_verifier(verifier **created, const recipe *steps, crk_options options) {
    verifier *self = *created = allocate(1, sizeof *self);
    self->recipe = steps;
    self->options = options;
    self->options.backend = CRK_BACKEND_REFERENCE;
    self->options.audit = self->options.plain_kernels = 0;
    self->expected = allocate((size_t)shape_pixels(steps->output), sizeof(float));
    self->other = allocate((size_t)shape_pixels(steps->output), sizeof(float));
    self->spectrum = allocate((size_t)crk_shell_count(steps->output), sizeof(float));
    return succeeded(plan_recipe(&self->reference, steps, &self->options));
}

void destroy_verifier(verifier *self) {
    if (self) {
        crk_plan_destroy(self->reference);
        free(self->inputs);
        free(self->expected);
        free(self->other);
        free(self->spectrum);
        free(self);
    }
}

void keep_inputs(verifier *self, const crk_batch *batch, int64_t first, int64_t count) {
    if (self->recipe->extracts) {
        return;
    }
    const int64_t pixels = shape_pixels(self->recipe->input);
    const size_t bytes = (size_t)(count * pixels) * sizeof(float);
    self->first_kept = first;
    self->inputs = needed(realloc(self->inputs, bytes));
    memcpy(self->inputs, batch->input + first * pixels, bytes);
}

typedef struct extremes {
    double lowest, highest, magnitude;
} extremes;

static extremes extremes_in(const float *array, area part) {
    float lowest = array[part.first];
    float highest = lowest;
    for (int64_t row = 0; row < part.height; row++) {
        const float *pixels = array + part.first + row * part.stride;
        for (int64_t i = 0; i < part.width; i++) {
            lowest = pixels[i] < lowest ? pixels[i] : lowest;
            highest = pixels[i] > highest ? pixels[i] : highest;
        }
    }
    return (extremes){lowest, highest, fmaxf(-lowest, highest)};
}

static extremes extremes_of(const float *pixels, int64_t count) {
    return extremes_in(pixels, (area){.width = count, .height = 1});
}

static extremes input_extremes(const sample *image) {
    return extremes_in(image->exact.input,
                       area_of_image(image->verifier->recipe, &image->exact, 0));
}

/* The farthest that any of `pixels` lies outside its range. */
static double largest_excess(const float *pixels, const float *low, const float *high,
                             int64_t count) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++) {
        largest = worse(largest, worse((double)low[i] - pixels[i], (double)pixels[i] - high[i]));
    }
    return largest;
}

/* What an error is relative to: the largest magnitude in the output, or in the input once that is
 * brought to the output's units. Raw counts would otherwise excuse any error after normalising. */
static double scale_of(const sample *image) {
    const recipe *steps = image->verifier->recipe;
    double input = input_extremes(image).magnitude;
    for (int i = 0; i < steps->step_count; i++) {
        const crk_result *result = &image->exact_results[i];
        if (steps->steps[i].kind == CRK_STEP_MAKE_MASK) {
            input = 1;
        } else if (steps->steps[i].kind == CRK_STEP_GAIN) {
            const crk_step *gain = &steps->steps[i];
            const crk_geometry *own = image->exact.geometry;
            const float *table = gain->table + (own ? own->group * gain->shells : 0);
            input = fmin(input * extremes_of(table, gain->shells).magnitude, largest_raw_scale);
        } else if (steps->steps[i].kind == CRK_STEP_NORMALIZE && result->flags == 0) {
            input = fmin(input / result->residual, largest_raw_scale);
        }
    }
    return fmax(input, extremes_of(image->exact.output, image->output_pixels).magnitude);
}

/* As a share of the deviation of the pixels that were measured. Fields that a step does not set are
 * 0 in both results. */
static double result_error(const crk_result *a, const crk_result *b, crk_shape shape) {
    const double differences[] = {a->mean - b->mean,
                                  a->deviation - b->deviation,
                                  a->residual - b->residual,
                                  a->ramp_offset - b->ramp_offset,
                                  (a->ramp_x - b->ramp_x) * (double)shape.nx,
                                  (a->ramp_y - b->ramp_y) * (double)shape.ny,
                                  a->minimum - b->minimum,
                                  a->maximum - b->maximum};
    double largest = 0;
    for (size_t i = 0; i < sizeof differences / sizeof *differences; i++) {
        largest = worse(largest, fabs(differences[i]));
    }
    return largest == 0 ? 0 : largest / fmax(b->deviation, FLT_EPSILON * fabs(b->mean));
}

static bool only_measures(const recipe *steps) {
    return find_step(steps, CRK_STEP_PARTICLE_STATISTICS) != NULL;
}

/* The figures of `cryokern background` that one of its steps gives. */
static double statistics_error(const sample *image, int step) {
    const recipe *steps = image->verifier->recipe;
    return only_measures(steps) ? result_error(&image->found_results[step],
                                               &image->exact_results[step], steps->input)
                                : 0;
}

/* This figure is of the output's pixels, so it is held to the same tolerance as they are. */
static double coarse_difference(const sample *image) {
    const recipe *steps = image->verifier->recipe;
    return only_measures(steps) && steps->step_count > COARSE_STEP
               ? fabs(image->found_results[COARSE_STEP].deviation -
                      image->exact_results[COARSE_STEP].deviation)
               : 0;
}

/* Amplitudes are compared, beside the largest or that of white noise as strong as the scale. */
static double spectrum_error(const sample *image, double scale) {
    if (!image->found_spectrum) {
        return 0;
    }
    const int32_t shells = crk_shell_count(image->verifier->recipe->output);
    const float *exact = image->exact.spectra;
    double largest = 0;
    for (int32_t i = 0; i < shells; i++) {
        largest =
            worse(largest, fabs(sqrt((double)image->found_spectrum[i]) - sqrt((double)exact[i])));
    }
    const double white = scale / sqrt((double)image->output_pixels);
    return largest == 0 ? 0 : largest / fmax(sqrt(extremes_of(exact, shells).magnitude), white);
}

/* A made mask's zones follow from its pixels, which are compared. */
static bool same_coverage(const sample *image) {
    const recipe *steps = image->verifier->recipe;
    bool same = true;
    for (int i = 0; i < steps->step_count; i++) {
        same &= steps->steps[i].kind == CRK_STEP_MAKE_MASK ||
                memcmp(&image->exact_results[i].coverage, &image->found_results[i].coverage,
                       sizeof(crk_coverage)) == 0;
    }
    return same;
}

/* Runs the reference once more, into `other`. */
static bool run_again(const sample *image, crk_plan *plan, const float *input) {
    crk_batch again = image->exact;
    again.input = input;
    again.output = image->verifier->other;
    again.results = NULL;
    again.spectra = NULL;
    return succeeded(crk_run(plan, &again));
}

/* ---- Ties ------------------------------------------------------------------------------------ */

/* The step that holds pixels against a dust threshold after an earlier one has rounded them, or
 * NULL. */
static const crk_step *step_with_ties(const recipe *steps) {
    for (const crk_step *step = steps->steps + 1; step < steps->steps + steps->step_count; step++) {
        if (step->white_dust > 0 || step->black_dust > 0) {
            return step;
        }
    }
    return NULL;
}

/* Each bit of `corner` moves one threshold up or down by the tolerance. */
static bool run_with_moved_thresholds(const sample *image, const crk_step *step, int corner) {
    const verifier *self = image->verifier;
    crk_step steps[MAX_RECIPE_STEPS];
    memcpy(steps, self->recipe->steps, sizeof steps);
    crk_step *moved = &steps[step - self->recipe->steps];
    const double first = corner & 1 ? VERIFY_TOLERANCE : -VERIFY_TOLERANCE;
    const double second = corner & 2 ? VERIFY_TOLERANCE : -VERIFY_TOLERANCE;
    moved->white_dust *= 1 + first;
    moved->black_dust *= 1 + second;
    crk_plan *plan = NULL;
    const bool ok = succeeded(crk_plan_create(&plan, self->recipe->source, steps,
                                              (size_t)self->recipe->step_count, &self->options)) &&
                    run_again(image, plan, image->exact.input);
    crk_plan_destroy(plan);
    return ok;
}

/* Rounding may put a pixel on either side of a threshold, and both results are right. So the output
 * may lie anywhere among the reference's at thresholds that are moved by the tolerance. A tie in
 * dust also moves the background, and two ties may cancel in part of the image where one alone
 * would not: there some widths of that range are allowed too. Without a tie it has no width. */
static bool allow_for_ties(const sample *image, const crk_step *step, double *difference) {
    enum { DUST_WIDTHS = 8 };
    const int64_t count = image->output_pixels;
    const float *other = image->verifier->other;
    float *low = allocate(2 * (size_t)count, sizeof *low);
    float *high = memcpy(low + count, image->exact.output, (size_t)count * sizeof *low);
    memcpy(low, high, (size_t)count * sizeof *low);
    double widths = 0;
    bool ok = true;
    for (int corner = 0; ok && corner < 4; corner++) {
        ok = run_with_moved_thresholds(image, step, corner);
        widths = 0;
        for (int64_t i = 0; i < count; i++) {
            low[i] = fminf(low[i], other[i]);
            high[i] = fmaxf(high[i], other[i]);
            widths += high[i] - low[i];
        }
    }
    const double allowed = DUST_WIDTHS * widths / (double)count;
    *difference = worse(largest_excess(image->found, low, high, count) - allowed, 0);
    free(low);
    return ok;
}

/* ---- Steps that magnify rounding ------------------------------------------------------------- */

typedef struct distances {
    double mean;
    double largest; /* of those below the limit */
} distances;

static distances distances_of(const float *a, const float *b, int64_t count, double limit) {
    distances found = {0, 0};
    for (int64_t i = 0; i < count; i++) {
        const double distance = fabs((double)a[i] - b[i]);
        found.mean += distance / (double)count;
        found.largest = distance < limit ? fmax(found.largest, distance) : found.largest;
    }
    return found;
}

/* Sees how far the reference's own output moves when the input changes in its last bit. */
static verdict judge_difference(const sample *image, double difference) {
    enum { MARGIN = 32 };
    const recipe *steps = image->verifier->recipe;
    const extremes input = input_extremes(image);
    float *shaken = allocate((size_t)image->input_pixels, sizeof *shaken);
    unsigned short state[3] = {0};
    for (int64_t i = 0; i < image->input_pixels; i++) {
        const double sign = erand48(state) < 0.5 ? -1 : 1;
        shaken[i] = (float)(image->exact.input[i] + sign * FLT_EPSILON * input.magnitude);
    }
    const bool ok = run_again(image, image->verifier->reference, shaken);
    free(shaken);
    if (!ok) {
        return NOT_COMPARED;
    }
    /* On the way to a normalisation the level is kept off, so only the range is rounded. */
    const double share = find_step(steps, CRK_STEP_NORMALIZE) && input.highest > input.lowest
                             ? fmin(1, (input.highest - input.lowest) / input.magnitude)
                             : 1;
    const float *exact = image->exact.output;
    const bool has_dust = step_with_ties(steps) != NULL;
    const distances moved = distances_of(image->verifier->other, exact, image->output_pixels,
                                         has_dust ? least_crossing : INFINITY);
    const distances wrong = distances_of(image->found, exact, image->output_pixels, INFINITY);
    /* Rounding beyond the tolerance makes more crossings than were allowed for as ties. */
    const bool many_cross = has_dust && share * moved.mean > VERIFY_TOLERANCE;
    const bool explained =
        difference <= MARGIN * share * moved.largest ||
        (many_cross && wrong.mean <= MARGIN * share * moved.mean + mean_of_crossings);
    return explained ? ILL_CONDITIONED : DIFFERS;
}

static comparison compare(const sample *image) {
    if (!same_coverage(image)) {
        return (comparison){DIFFERS, NAN,
                            phrase_of("its coverage is not the reference's; %s", selftest)};
    }
    const double of_background = statistics_error(image, BACKGROUND_STEP);
    const double of_statistics = worse(of_background, statistics_error(image, PARTICLE_STEP));
    if (!(of_statistics <= VERIFY_TOLERANCE)) {
        return (comparison){
            DIFFERS, of_statistics,
            phrase_of("its %s differs from the reference's by %.3g deviations; %s",
                      of_background <= VERIFY_TOLERANCE ? "particle or range" : "background",
                      of_statistics, selftest)};
    }
    const double scale = scale_of(image);
    const float *exact = image->exact.output;
    double difference = largest_excess(image->found, exact, exact, image->output_pixels);
    difference = worse(difference, coarse_difference(image));
    const crk_step *tied = step_with_ties(image->verifier->recipe);
    if (difference > VERIFY_TOLERANCE * scale && tied &&
        !allow_for_ties(image, tied, &difference)) {
        return (comparison){.verdict = NOT_COMPARED};
    }
    const double error = difference == 0 ? 0 : difference / scale;
    /* A tie in dust would move the spectrum too. */
    const double of_spectrum = tied ? 0 : spectrum_error(image, scale);
    if (error <= VERIFY_TOLERANCE) {
        return (comparison){
            of_spectrum <= VERIFY_TOLERANCE ? AGREES : DIFFERS,
            worse(fmax(error, of_statistics), of_spectrum),
            phrase_of("its spectrum differs from the reference's by %.3g of its scale; %s",
                      of_spectrum, selftest)};
    }
    /* A mask is made by a plan of its own, from the very pixels that the reference gets. */
    const verdict found = find_step(image->verifier->recipe, CRK_STEP_MAKE_MASK)
                              ? DIFFERS
                              : judge_difference(image, difference);
    return (comparison){found, error,
                        phrase_of("it differs from the reference by %.3g, which is %.3g of its "
                                  "scale and beyond the tolerance of %g; %s",
                                  difference, error, VERIFY_TOLERANCE,
                                  found == DIFFERS ? selftest
                                                   : "these steps magnify float32's rounding that "
                                                     "much, which --backend reference avoids")};
}

comparison verify_image(verifier *self, const crk_batch *batch, int64_t index) {
    const recipe *steps = self->recipe;
    sample image = {.verifier = self,
                    .exact = *batch,
                    .found_results = batch->results + index * steps->step_count,
                    .input_pixels = shape_pixels(steps->source),
                    .output_pixels = shape_pixels(steps->output)};
    image.found = batch->output + index * image.output_pixels;
    if (!steps->extracts) {
        image.exact.input = self->inputs + (index - self->first_kept) * image.input_pixels;
    }
    if (batch->spectra) {
        image.found_spectrum = batch->spectra + index * crk_shell_count(steps->output);
        image.exact.spectra = self->spectrum;
    }
    image.exact.fill_values = batch->fill_values ? batch->fill_values + index : NULL;
    image.exact.output = self->expected;
    image.exact.count = 1;
    image.exact.first_image += index;
    image.exact.memory = CRK_MEMORY_HOST;
    image.exact.geometry = batch->geometry ? batch->geometry + index : NULL;
    image.exact.results = image.exact_results;
    const crk_status status = crk_run(self->reference, &image.exact);
    if (status == CRK_ERROR_NONFINITE && only_measures(steps)) {
        /* Such an image has no figures, only its flag. */
        return (comparison){image.found_results->flags & CRK_FLAG_NONFINITE ? AGREES : DIFFERS, 0,
                            phrase_of("its NaN was not flagged; %s", selftest)};
    }
    return succeeded(status) ? compare(&image) : (comparison){.verdict = NOT_COMPARED};
}
