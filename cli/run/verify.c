/* Normalising divides an earlier step's rounding by the deviation, and a threshold may turn it into
 * a whole pixel. So a chain is checked in two parts that meet before such a step: the head from the
 * input, and the tail from what the back end under test made of the head. */
#include "cli/run/verify.h"

#include <math.h>
#include <stdlib.h>

/* Normalised raw counts are promised to 1e-4: ten deviations' worth of the tolerance. */
static const double largest_raw_scale = 10;

typedef struct part {
    crk_plan *reference;
    int first_step, step_count;
    crk_shape input, output;
} part;

struct verifier {
    const recipe *recipe;
    part head, tail;
    crk_plan *tested_head; /* NULL if the chain is all tail */
    float *inputs, *middle, *expected;
};

static int first_tail_step(const recipe *steps) {
    for (int i = 0; i < steps->step_count; i++) {
        const crk_step_kind kind = steps->steps[i].kind;
        if (kind == CRK_STEP_NORMALIZE || kind == CRK_STEP_MAKE_MASK) {
            return i;
        }
    }
    return 0;
}

static bool plan_part(const verifier *self, const part *which, const crk_options *options,
                      crk_plan **plan) {
    return succeeded(crk_plan_create(plan, which->input, self->recipe->steps + which->first_step,
                                     (size_t)which->step_count, options));
}

bool create_verifier(verifier **created, const recipe *steps, crk_options options) {
    verifier *self = *created = allocate(1, sizeof *self);
    /* The reference does not round between steps, so it has no middle to meet at. */
    const int split = options.backend == CRK_BACKEND_REFERENCE ? 0 : first_tail_step(steps);
    const crk_shape middle = split > 0 ? steps->output : steps->input;
    self->recipe = steps;
    self->head = (part){NULL, 0, split, steps->input, middle};
    self->tail = (part){NULL, split, steps->step_count - split, middle, steps->output};
    self->expected = allocate((size_t)shape_pixels(steps->output), sizeof(float));
    crk_options exact = options;
    exact.backend = CRK_BACKEND_REFERENCE;
    if (split > 0) {
        self->middle = allocate((size_t)shape_pixels(middle), sizeof(float));
        if (!plan_part(self, &self->head, &options, &self->tested_head) ||
            !plan_part(self, &self->head, &exact, &self->head.reference)) {
            return false;
        }
    }
    return plan_part(self, &self->tail, &exact, &self->tail.reference);
}

void destroy_verifier(verifier *self) {
    if (self) {
        crk_plan_destroy(self->tested_head);
        crk_plan_destroy(self->head.reference);
        crk_plan_destroy(self->tail.reference);
        free(self->inputs);
        free(self->middle);
        free(self->expected);
        free(self);
    }
}

void keep_input(verifier *self, const crk_batch *batch) {
    const size_t bytes = (size_t)(batch->count * shape_pixels(self->recipe->input)) * sizeof(float);
    self->inputs = needed(realloc(self->inputs, bytes));
    memcpy(self->inputs, batch->input, bytes);
}

static double largest_magnitude(const float *pixels, crk_shape shape) {
    float largest = 0;
    for (int64_t i = 0; i < shape_pixels(shape); i++) {
        largest = fabsf(pixels[i]) > largest ? fabsf(pixels[i]) : largest;
    }
    return largest;
}

/* NaN if either holds one. */
static double largest_difference(const float *a, const float *b, crk_shape shape) {
    double largest = 0;
    for (int64_t i = 0; i < shape_pixels(shape) && !isnan(largest); i++) {
        const double difference = fabs((double)a[i] - b[i]);
        largest = difference <= largest ? largest : difference;
    }
    return largest;
}

/* What the error is relative to: the largest magnitude in the output, or in the input once that is
 * brought to the output's units. Raw counts would otherwise excuse any error after normalising. */
static double error_scale(const verifier *self, const part *which, const crk_batch *exact) {
    const crk_step_kind first = self->recipe->steps[which->first_step].kind;
    double input = largest_magnitude(exact->input, which->input);
    if (first == CRK_STEP_MAKE_MASK) {
        input = 1;
    } else if (first == CRK_STEP_NORMALIZE && !(exact->results[0].flags & CRK_FLAG_BLANK)) {
        input = fmin(input / exact->results[0].residual, largest_raw_scale);
    }
    return fmax(input, largest_magnitude(exact->output, which->output));
}

/* `tested` is a batch of one image that has been through the part. */
static bool check_part(const verifier *self, const part *which, const crk_batch *tested,
                       double *worst, phrase *fault) {
    crk_result results[MAX_RECIPE_STEPS];
    crk_batch exact = *tested;
    exact.output = self->expected;
    exact.results = results;
    if (!succeeded(crk_run(which->reference, &exact))) {
        return false;
    }
    for (int i = 0; i < which->step_count; i++) {
        if (memcmp(&results[i].coverage, &tested->results[i].coverage, sizeof(crk_coverage)) != 0) {
            *fault = phrase_of("fails --verify: its coverage differs from the reference's");
            return false;
        }
    }
    const double difference = largest_difference(tested->output, exact.output, which->output);
    const double error = difference == 0 ? 0 : difference / error_scale(self, which, &exact);
    if (!(error <= VERIFY_TOLERANCE)) {
        *fault =
            phrase_of("fails --verify: it differs from the reference by %.3g, which is %.3g of "
                      "its scale and beyond the tolerance of %g; `cryokern selftest` checks "
                      "this machine",
                      difference, error, VERIFY_TOLERANCE);
        return false;
    }
    *worst = fmax(*worst, error);
    return true;
}

bool verify_image(verifier *self, const crk_batch *batch, int64_t index, double *worst,
                  phrase *fault) {
    const recipe *steps = self->recipe;
    crk_batch one =
        crk_batch_of(self->inputs + index * shape_pixels(steps->input), self->middle, 1);
    one.first_image = batch->first_image + index;
    if (self->tested_head) {
        crk_result results[MAX_RECIPE_STEPS];
        crk_batch head = one;
        head.results = results;
        if (!succeeded(crk_run(self->tested_head, &head)) ||
            !check_part(self, &self->head, &head, worst, fault)) {
            return false;
        }
        one.input = self->middle;
    }
    one.output = batch->output + index * shape_pixels(steps->output);
    one.geometry = batch->geometry ? batch->geometry + index : NULL;
    one.results = batch->results + index * steps->step_count + self->tail.first_step;
    return check_part(self, &self->tail, &one, worst, fault);
}
