/* Runs a worker's chunk through the steps, and checks it against the reference. */
#include <stdlib.h>

#include "cli/run/deviation.h"
#include "cli/run/extraction.h"
#include "cli/run/worker.h"

/* The input was finite, so a step made the infinity. */
static bool complain_of_overflow(worker *self, const route *way, const crk_batch *batch) {
    const int steps = way->recipe->step_count;
    int64_t at = 0;
    while (at + 1 < batch->count * steps && !(batch->results[at].flags & CRK_FLAG_NONFINITE)) {
        at++;
    }
    return worker_complain(
        self, batch->first_image + at / steps,
        "overflows float32 in these steps: its values, or a negative B-factor, are too "
        "large");
}

static bool complain_of_comparison(worker *self, int64_t image, const char *check,
                                   comparison made) {
    char *fault = format_text("fails %s: %s", check, made.fault.text);
    if (made.verdict != NOT_COMPARED) {
        worker_complain(self, image, fault);
    }
    free(fault);
    return false;
}

static bool verify_batch(worker *self, const route *way, const crk_batch *batch) {
    for (int64_t i = 0; i < batch->count; i++) {
        const comparison made = verify_image(way->verifier, batch, i);
        if (made.verdict != AGREES) {
            return complain_of_comparison(self, batch->first_image + i, "--verify", made);
        }
        add_compared(&self->totals.verified, (compared){!way->unfinished, made.error});
    }
    return true;
}

static bool run_batch(worker *self, const route *way, const crk_batch *batch, const stack *input) {
    if (way->verifier) {
        keep_inputs(way->verifier, batch, 0, batch->count);
    }
    const crk_status status = way->recipe->step_count > 0 ? crk_run(way->plan, batch) : CRK_OK;
    if (status == CRK_ERROR_NONFINITE && !self->job->chosen->measure) {
        return complain_of_overflow(self, way, batch);
    }
    if (status != CRK_OK && status != CRK_ERROR_NONFINITE) {
        return FAIL("%s: %s", input->source.path, crk_last_error());
    }
    return !way->verifier || verify_batch(self, way, batch);
}

/* Nobody asked for this check, so rounding that no float32 back end could avoid only warns. */
static bool accept_spot_check(worker *self, const route *way, int64_t image, comparison made) {
    if (made.verdict == ILL_CONDITIONED) {
        char *name = name_image(self->job, image);
        print_warning("the spot check of %s is inconclusive: %s", name, made.fault.text);
        free(name);
    } else if (made.verdict != AGREES) {
        return complain_of_comparison(self, image, "the spot check", made);
    }
    add_compared(&self->totals.spot_checked, (compared){!way->unfinished, made.error});
    return true;
}

static bool run_and_spot_check(worker *self, const route *way, const crk_batch *batch,
                               const stack *input, int64_t index) {
    crk_options options = self->job->options;
    options.threads = self->threads;
    verifier *checker = NULL;
    bool ok = create_verifier(&checker, way->recipe, options);
    if (ok) {
        keep_inputs(checker, batch, index, 1);
        ok = run_batch(self, way, batch, input) &&
             accept_spot_check(self, way, batch->first_image + index,
                               verify_image(checker, batch, index));
    }
    destroy_verifier(checker);
    return ok;
}

/* Some images of the worker's chunk, from `first` on. */
static crk_batch batch_of(const worker *self, range chunk, int64_t first, int64_t count) {
    const recipe *steps = self->recipe;
    crk_batch batch = crk_batch_of(
        steps->extracts ? self->source->pixels : self->input + first * shape_pixels(steps->input),
        self->output + first * shape_pixels(steps->output), count);
    batch.first_image = chunk.stack->first_image + chunk.first + first;
    batch.memory = on_gpu(self->job) ? CRK_MEMORY_PINNED : CRK_MEMORY_HOST;
    batch.geometry = needs_geometry(steps) ? self->geometry + first : NULL;
    batch.fill_values = steps->steps[0].fill == CRK_FILL_VALUES ? self->fills + first : NULL;
    batch.spectra = self->spectra ? self->spectra + first * crk_shell_count(steps->output) : NULL;
    batch.results = self->results + first * steps->step_count;
    return batch;
}

static bool run_route(worker *self, const route *way, const crk_batch *batch, const stack *input) {
    spot_check *check = self->spot_checks
                            ? spot_check_of(self->spot_checks, self->recipe, way != &self->usual)
                            : NULL;
    const int64_t chosen = check ? begin_spot_check(check, batch, way->recipe) : -1;
    if (chosen < 0) {
        return run_batch(self, way, batch, input);
    }
    const bool ok = run_and_spot_check(self, way, batch, input, chosen);
    end_spot_check(check, !ok);
    return ok;
}

static bool is_inner(const worker *self, int64_t index) {
    return self->inner.plan && !crosses_border(self->recipe, &self->geometry[index]);
}

/* Leaves the results in the order of the usual steps. */
static void count_results(worker *self, range chunk) {
    const int steps = self->recipe->step_count;
    for (int64_t i = 0; i < chunk.count; i++) {
        crk_result *results = self->results + i * steps;
        if (is_inner(self, i)) {
            const crk_result of_ctf = results[REPEAT_EDGE_STEP];
            results[REPEAT_EDGE_STEP] = results[CTF_STEP];
            results[CTF_STEP] = of_ctf;
        }
        add_results(&self->totals, results, steps, chunk.stack->first_image + chunk.first + i,
                    is_hidden(chunk.stack, chunk.first + i));
    }
}

/* Neighbours that take the same route are one batch. */
static bool run_steps(worker *self, range chunk) {
    for (int64_t done = 0, run = 0; done < chunk.count; done += run) {
        const bool inner = is_inner(self, done);
        run = 1;
        while (done + run < chunk.count && is_inner(self, done + run) == inner) {
            run++;
        }
        const crk_batch batch = batch_of(self, chunk, done, run);
        if (!run_route(self, inner ? &self->inner : &self->usual, &batch, chunk.stack)) {
            return false;
        }
    }
    count_results(self, chunk);
    return true;
}

/* Runs in place one part of a recipe that makes masks, which is its step number `step`. */
static bool run_part(worker *self, const route *way, range chunk, int step) {
    crk_batch batch = batch_of(self, chunk, 0, chunk.count);
    batch.results = allocate((size_t)chunk.count, sizeof *batch.results);
    const bool ok = run_route(self, way, &batch, chunk.stack);
    for (int64_t i = 0; i < chunk.count; i++) {
        self->results[i * self->recipe->step_count + step] = batch.results[i];
    }
    free(batch.results);
    return ok;
}

static bool make_masks(worker *self, range chunk) {
    const settings *chosen = self->job->chosen;
    const recipe *steps = self->recipe;
    const int64_t pixels = shape_pixels(steps->output);
    const int64_t first = chunk.stack->first_image + chunk.first;
    mask_facts *facts = allocate((size_t)chunk.count, sizeof *facts);
    bool ok = !self->filter.plan || run_part(self, &self->filter, chunk, 0);
    for (int64_t i = 0; ok && i < chunk.count; i++) {
        phrase fault;
        ok = find_solid(chosen, steps, self->input + i * pixels, &facts[i], &fault) ||
             worker_complain(self, first + i, fault.text);
    }
    ok = ok && run_part(self, &self->usual, chunk, steps->step_count - 1);
    for (int64_t i = 0; ok && i < chunk.count; i++) {
        ok = inspect_mask(self->output + i * pixels, steps->output, chosen->invert, &facts[i]);
        add_mask_facts(&self->totals, &facts[i], first + i);
    }
    free(facts);
    if (ok) {
        count_results(self, chunk);
    }
    return ok;
}

bool worker_run(worker *self, range chunk) {
    const stack *input = chunk.stack;
    if (find_step(self->recipe, CRK_STEP_MAKE_MASK)) {
        return make_masks(self, chunk);
    }
    const bool watched =
        chunk.first == 0 && is_resized_normalised(self->job, input, self->input, chunk.count);
    if (!run_steps(self, chunk)) {
        return false;
    }
    if (watched) {
        warn_of_deviation(self->job, input, self->output, chunk.count);
    }
    const int64_t pixels = shape_pixels(self->recipe->output);
    for (int64_t i = 0; i < chunk.count; i++) {
        if (is_hidden(input, chunk.first + i)) {
            memset(self->output + i * pixels, 0, (size_t)pixels * sizeof *self->output);
        }
    }
    return true;
}
