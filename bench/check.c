#include "bench/check.h"

#include <math.h>
#include <stdlib.h>

#include "bench/wave_check.h"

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

static bool run_reference(bench_row *row, const float *inputs, float *outputs) {
    crk_options options = crk_default_options();
    options.backend = CRK_BACKEND_REFERENCE;
    const crk_shape shape = row->work->source->shape;
    crk_plan *plan = NULL;
    bool done =
        succeeded(row, crk_plan_create(&plan, shape, row->steps, row->step_count, &options));
    for (int64_t i = 0; done && i < sample_count(row); i++) {
        /* An image's number keys its random numbers. */
        crk_batch batch =
            crk_batch_of(inputs + i * pixels_of(shape), outputs + i * pixels_of(row->output), 1);
        batch.first_image = sample_image(row, i);
        batch.geometry = row->geometry != NULL ? row->geometry + batch.first_image : NULL;
        done = succeeded(row, crk_run(plan, &batch));
    }
    crk_plan_destroy(plan);
    return done;
}

static bool find_answer(bench_row *row, bench_answer *answer) {
    if (answer->batch == row->count && answer->steps == row->op->steps &&
        answer->variant == row->op->variant) {
        return true;
    }
    const int64_t in = pixels_of(row->work->source->shape), out = pixels_of(row->output);
    float *inputs = fetch_samples(row, row->work->input.pixels, in);
    forget_answer(answer);
    answer->images = allocate_pixels(sample_count(row) * out);
    poison_on_host(answer->images, sample_count(row) * out);
    const bool done = run_reference(row, inputs, answer->images);
    const double most = row->op->steps & STEP_NORMALIZE ? NORMALIZED_SCALE : INFINITY;
    for (int64_t i = 0; done && i < sample_count(row); i++) {
        const double before = largest_difference(inputs + i * in, NULL, in);
        answer->scales[i] =
            fmax(fmin(before, most), largest_difference(answer->images + i * out, NULL, out));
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
        judge_image(row, sample_image(row, i),
                    largest_difference(outputs + i * pixels, answer->images + i * pixels, pixels),
                    answer->scales[i]);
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
