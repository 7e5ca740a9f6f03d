#include "bench/check.h"

#include <math.h>
#include <stdlib.h>

#include "bench/wave_check.h"
#include "cryokern_maps.h"

#define TOLERANCE 1e-5

/* Raw counts would excuse any error in a normalised image, which must also be within 1e-4. */
#define NORMALIZED_SCALE 10

/* The first, the middle and the last image, or in a quick check only the last. */
static int64_t sample_count(const bench_row *row) {
    return row->quick ? 1 : smaller(row->count, 3);
}

static int64_t sample_image(const bench_row *row, int64_t sample) {
    const int64_t last = sample_count(row) - 1;
    return sample == last ? row->count - 1 : sample * (row->count - 1) / last;
}

static float *fetch_samples(const bench_row *row, const float *images, int64_t pixels) {
    float *samples = allocate_pixels(sample_count(row) * pixels);
    poison_on_host(samples, sample_count(row) * pixels);
    for (int64_t i = 0; i < sample_count(row); i++) {
        row->work->site->move(samples + i * pixels, images + sample_image(row, i) * pixels, pixels);
    }
    return samples;
}

double largest_difference(const float *a, const float *b, int64_t count) {
    double largest = 0;
#pragma omp parallel for reduction(max : largest) if (count > MIB)
    for (int64_t i = 0; i < count; i++) {
        const double difference = fabs((double)a[i] - (b != NULL ? b[i] : 0));
        if (!(difference <= largest)) {
            largest = isnan(difference) ? INFINITY : difference;
        }
    }
    return largest;
}

void forget_answer(bench_answer *answer) {
    free(answer->images);
    answer->images = NULL;
    answer->batch = 0;
}

/* The pixels from one sample's input to the next. All boxes share their micrograph. */
static int64_t input_stride(const bench_row *row) {
    return extracts(row->op) ? 0 : pixels_of(row->work->source->shape);
}

static float *fetch_inputs(const bench_row *row) {
    const int64_t pixels = pixels_of(planned_shape(row));
    if (!extracts(row->op)) {
        return fetch_samples(row, row->work->input.pixels, pixels);
    }
    float *micrograph = allocate_pixels(pixels);
    row->work->site->move(micrograph, row->work->micrograph.pixels, pixels);
    return micrograph;
}

static bool run_reference(bench_row *row, const float *inputs, float *outputs) {
    crk_options options = crk_default_options();
    options.backend = CRK_BACKEND_REFERENCE;
    crk_plan *plan = NULL;
    float *partners =
        row->partners != NULL ? fetch_samples(row, row->partners, input_stride(row)) : NULL;
    bool done = succeeded(
        row, crk_plan_create(&plan, planned_shape(row), row->steps, row->step_count, &options));
    for (int64_t i = 0; done && i < sample_count(row); i++) {
        crk_batch batch = batch_of(row, inputs + i * input_stride(row),
                                   outputs + i * pixels_of(row->output), sample_image(row, i), 1);
        batch.partners = partners != NULL ? partners + i * input_stride(row) : NULL;
        /* An image's number keys its random numbers. */
        batch.first_image = sample_image(row, i);
        done = succeeded(row, crk_run(plan, &batch));
    }
    crk_plan_destroy(plan);
    free(partners);
    return done;
}

/* For curves it is 1. For a spectrum it is the amplitude of a coefficient of white noise as large
 * as the input. */
static double scale_of(const bench_row *row, const float *input, const float *output) {
    if (correlates(row->op)) {
        return 1;
    }
    const int64_t pixels = pixels_of(planned_shape(row));
    const double before = largest_difference(input, NULL, pixels);
    if (measures_spectra(row->op)) {
        return before / sqrt((double)pixels);
    }
    const double most = row->op->steps & STEP_NORMALIZE ? NORMALIZED_SCALE : INFINITY;
    return fmax(fmin(before, most), largest_difference(output, NULL, pixels_of(row->output)));
}

static bool find_answer(bench_row *row, bench_answer *answer) {
    if (answer->batch == row->count && answer->steps == row->op->steps &&
        answer->variant == row->op->variant) {
        return true;
    }
    const int64_t out = pixels_of(row->output);
    float *inputs = fetch_inputs(row);
    forget_answer(answer);
    answer->images = allocate_pixels(sample_count(row) * out);
    poison_on_host(answer->images, sample_count(row) * out);
    const bool done = run_reference(row, inputs, answer->images);
    for (int64_t i = 0; done && i < sample_count(row); i++) {
        answer->scales[i] = scale_of(row, inputs + i * input_stride(row), answer->images + i * out);
    }
    free(inputs);
    answer->steps = row->op->steps;
    answer->variant = row->op->variant;
    answer->batch = done ? row->count : 0;
    return done;
}

bool judge_image(bench_row *row, int64_t image, double difference, double scale) {
    const double error = difference == 0 ? 0 : difference / scale;
    row->error = fmax(row->error, error);
    const long long number = image + 1, count = row->count;
    if (isinf(difference)) {
        snprintf(row->failure, sizeof row->failure,
                 "image %lld of %lld has a pixel that is unwritten or not finite", number, count);
    } else if (!(error <= TOLERANCE)) {
        snprintf(row->failure, sizeof row->failure,
                 "image %lld of %lld differs from the reference by %.2g of its largest "
                 "magnitude, where %g is allowed",
                 number, count, error, TOLERANCE);
    }
    return !has_failed(row);
}

/* The strongest shell would excuse any error in the others. So each shell's amplitude is set
 * against its own, or against `least` if that is more. Infinite if any is a NaN. */
static double largest_shell_error(const float *found, const float *due, int64_t shells,
                                  double least) {
    double largest = 0;
    for (int64_t shell = 0; shell < shells; shell++) {
        const double amplitude = sqrt((double)due[shell]);
        const double difference = fabs(sqrt((double)found[shell]) - amplitude);
        const double error = difference == 0 ? 0 : difference / fmax(amplitude, least);
        largest = fmax(largest, isnan(error) ? INFINITY : error);
    }
    return largest;
}

/* Halves whose FSC never falls have no phase randomised, which would be less work. */
static void check_fsc_falls(bench_row *row, const float *curves) {
    crk_fsc_verdict verdict = {.size = sizeof verdict};
    if (succeeded(row, crk_judge_fsc(row->plan, curves, &verdict)) &&
        verdict.randomized_from == row->output.nx) {
        snprintf(row->failure, sizeof row->failure,
                 "the FSC never falls, so no phase is randomised; choose a larger box");
    }
}

bool check_pixels(bench_row *row, bench_answer *answer) {
    if (suits_waves(row)) {
        forget_answer(answer);
        plant_waves(row);
        return run_once(row) && check_waves(row);
    }
    if (!run_once(row) || !find_answer(row, answer)) {
        return false;
    }
    const int64_t pixels = pixels_of(row->output);
    float *outputs = fetch_samples(row, row->work->output.pixels, pixels);
    for (int64_t i = 0; i < sample_count(row) && !has_failed(row); i++) {
        const float *found = outputs + i * pixels, *due = answer->images + i * pixels;
        const double scale = answer->scales[i];
        if (measures_spectra(row->op)) {
            judge_image(row, sample_image(row, i), largest_shell_error(found, due, pixels, scale),
                        1);
        } else {
            judge_image(row, sample_image(row, i), largest_difference(found, due, pixels), scale);
        }
    }
    if (correlates(row->op) && !has_failed(row)) {
        check_fsc_falls(row, outputs);
    }
    free(outputs);
    return !has_failed(row);
}

static uint64_t sum_of(crk_coverage coverage) {
    return coverage.inside + coverage.edge + coverage.outside;
}

bool check_coverage(bench_row *row) {
    for (size_t step = 0; row->plan != NULL && step < row->step_count; step++) {
        crk_summary summary = {.size = sizeof summary};
        if (!succeeded(row, crk_plan_summary(row->plan, step, &summary))) {
            return false;
        }
        /* Zones that depend on the image still add up to all of its pixels. */
        const uint64_t each = sum_of(summary.expected) > 0 ? sum_of(summary.expected)
                                                           : (uint64_t)pixels_of(summary.output);
        const unsigned long long due = each * (uint64_t)row->images_run;
        if (sum_of(summary.total) != due) {
            snprintf(row->failure, sizeof row->failure, "step %zu covered %llu pixels of %llu",
                     step + 1, (unsigned long long)sum_of(summary.total), due);
            return false;
        }
        row->coverage[step] = summary.total;
    }
    return true;
}
