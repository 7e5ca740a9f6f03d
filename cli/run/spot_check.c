#include "cli/run/spot_check.h"

#include <math.h>

#include "cli/run/extraction.h"
#include "cli/run/verify.h"

/* Seconds of one core: for the reference to take a pixel through a step, and for the job to read,
 * process and write one. */
static const double reference_seconds = 25e-9;
static const double job_seconds = 2.5e-9;

/* A check is made if it costs less than either. */
static const double unnoticed_seconds = 0.05;
static const double unnoticed_share = 1.0 / 20;

/* An FSC is eight transforms where a filter is two, and a spectrum and a filter follow it. */
enum { STEPS_WITH_AN_FSC = 5 };

#define NO_MORE INT64_MAX

static double pixels_of(const recipe *steps) {
    return (double)larger(shape_pixels(steps->input), shape_pixels(steps->output));
}

static double job_cost(const job *input) {
    double pixels = 0;
    for (int64_t i = 0; i < input->stack_count; i++) {
        pixels += (double)input->stacks[i].images * pixels_of(input->stacks[i].recipe);
    }
    return job_seconds * pixels;
}

static bool is_affordable(const recipe *steps, double whole_job) {
    const int work = steps->step_count + (find_step(steps, CRK_STEP_FSC) ? STEPS_WITH_AN_FSC : 0);
    const double cost = reference_seconds * work * pixels_of(steps);
    return cost < fmax(unnoticed_seconds, unnoticed_share * whole_job);
}

static const char *why_needless(const job *input) {
    if (input->recipes->step_count == 0 && !input->chosen->spectrum) {
        return "there is no step to check";
    }
    if (input->options.backend == CRK_BACKEND_REFERENCE) {
        return "the back end is the reference";
    }
    return input->chosen->verify ? "--verify compares every image" : NULL;
}

bool spot_check_is_due(const job *input, const recipe *steps) {
    return !why_needless(input) && is_affordable(steps, job_cost(input));
}

spot_check *create_spot_checks(const job *input) {
    spot_check *checks = allocate(2 * (size_t)larger(1, input->stack_count), sizeof *checks);
    const double whole_job = job_cost(input);
    for (const recipe *steps = input->recipes; steps; steps = steps->next) {
        const bool due = !why_needless(input) && is_affordable(steps, whole_job);
        for (int other = 0; other < 2; other++) {
            *spot_check_of(checks, steps, other) =
                (spot_check){.lock = PTHREAD_MUTEX_INITIALIZER, .least_place = due ? 0 : NO_MORE};
        }
    }
    return checks;
}

/* An image of one value, or of NaNs, would show nothing. */
static bool varies(const float *input, area image) {
    const float *pixels = input + image.first;
    for (int64_t row = 0; row < image.height; row++) {
        for (int64_t i = 0; i < image.width; i++) {
            if (islessgreater(pixels[row * image.stride + i], pixels[0])) {
                return true;
            }
        }
    }
    return false;
}

/* The last image, because a kernel that takes every image's figures from the first gets that one
 * right. For the same reason a batch of one image does not vouch for longer ones. */
int64_t begin_spot_check(spot_check *self, const crk_batch *batch, const recipe *steps) {
    if (pthread_mutex_trylock(&self->lock) != 0) {
        return -1;
    }
    for (int64_t image = batch->count - 1; image >= self->least_place; image--) {
        if (varies(batch->input, area_of_image(steps, batch, image))) {
            self->least_place = image == 0 ? 1 : NO_MORE;
            return image;
        }
    }
    pthread_mutex_unlock(&self->lock);
    return -1;
}

void end_spot_check(spot_check *self, bool failed) {
    self->failed |= failed;
    pthread_mutex_unlock(&self->lock);
}

bool spot_checks_allow_commit(spot_check *all, const recipe *steps) {
    bool failed = false;
    for (int other = 0; other < 2; other++) {
        spot_check *self = spot_check_of(all, steps, other);
        pthread_mutex_lock(&self->lock);
        failed |= self->failed;
        pthread_mutex_unlock(&self->lock);
    }
    return !failed;
}

const char *why_no_spot_check(const job *input, const totals *counts) {
    if (why_needless(input)) {
        return why_needless(input);
    }
    if (counts->images == 0) {
        return "this run had no image to process";
    }
    const double whole_job = job_cost(input);
    for (const recipe *steps = input->recipes; steps; steps = steps->next) {
        if (!is_affordable(steps, whole_job)) {
            return "it would add over a twentieth to this job";
        }
    }
    return "no image varies";
}

phrase describe_spot_check(const job *input, const totals *counts) {
    const compared made = counts->spot_checked;
    if (made.images == 0) {
        return phrase_of("not made: %s", why_no_spot_check(input, counts));
    }
    return describe_comparisons(made, image_noun(input));
}
