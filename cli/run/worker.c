#include "cli/run/worker.h"

#include <math.h>
#include <stdlib.h>

#include "cli/run/deviation.h"

static bool on_gpu(const worker *self) {
    return self->job->options.backend == CRK_BACKEND_CUDA;
}

int64_t image_bytes(const recipe *steps) {
    return larger(shape_pixels(steps->input), shape_pixels(steps->output)) * (int64_t)sizeof(float);
}

int64_t chunk_images(const job *whole, const recipe *steps) {
    enum {
        MIB = 1 << 20,
        CPU_BYTES = MIB / 2,       /* with the tables and the spectrum, within a core's L2 cache */
        GPU_BYTES = 4 * MIB,       /* enough to hide the launches, and quick to pin */
        GPU_BOX_BYTES = 128 * MIB, /* each run uploads its micrograph, so one should take it all */
        MAX_IMAGES = 1024,
        MAX_GPU_BOXES = 8192
    };
    const bool gpu = whole->options.backend == CRK_BACKEND_CUDA;
    const int64_t each =
        steps->extracts ? stored_bytes(steps->output, 1, false) : image_bytes(steps);
    return larger(1, gpu && steps->extracts
                         ? smaller(GPU_BOX_BYTES / each, MAX_GPU_BOXES)
                         : smaller((gpu ? GPU_BYTES : CPU_BYTES) / each, MAX_IMAGES));
}

static void free_buffers(worker *self) {
    float **const buffers[] = {&self->input, &self->output, &self->fills, &self->spectra};
    self->output = self->output != self->input ? self->output : NULL;
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) {
        free_images(self->job, *buffers[i]);
        *buffers[i] = NULL;
    }
    free(self->last_pixels);
    self->last_pixels = NULL;
    self->last_stack = NULL;
    free(self->geometry);
    free(self->results);
    self->geometry = NULL;
    self->results = NULL;
    self->capacity = 0;
}

static void free_plans(worker *self) {
    free_buffers(self);
    crk_plan_destroy(self->plan);
    destroy_verifier(self->verifier);
    self->plan = NULL;
    self->verifier = NULL;
    self->recipe = NULL;
}

void worker_release(worker *self) {
    free_plans(self);
    close_stack(self->job, self->own_reader);
    free_micrograph(&self->own_micrograph, self->job);
    self->own_reader = NULL;
    self->fetched = NULL;
}

static bool make_plans(worker *self, const recipe *steps) {
    free_plans(self);
    self->recipe = steps;
    crk_options options = self->job->options;
    options.threads = self->threads;
    /* A worker hands over a few megabytes at a time, so its plan needs no room for long runs. On a
     * GPU boxes are the exception. */
    options.expected_images = steps->extracts && on_gpu(self) ? chunk_images(self->job, steps) : 1;
    return succeeded(plan_recipe(&self->plan, steps, &options)) &&
           (!self->verifies || create_verifier(&self->verifier, steps, options));
}

static bool make_buffers(worker *self, int64_t count) {
    const job *whole = self->job;
    const recipe *steps = self->recipe;
    free_buffers(self);
    self->capacity = count;
    self->geometry = allocate((size_t)count, sizeof *self->geometry);
    self->results = allocate((size_t)(count * steps->step_count), sizeof *self->results);
    const crk_shape shells = {crk_shell_count(steps->output), 1, 1};
    if ((find_step(steps, CRK_STEP_NOISE_SPECTRUM) &&
         !allocate_images(whole, shells, count, &self->spectra)) ||
        !(steps->extracts ? allocate_images(whole, (crk_shape){1, 1, 1}, count, &self->fills)
                          : allocate_images(whole, steps->input, count, &self->input))) {
        return false;
    }
    if (self->input && same_shape(steps->input, steps->output)) {
        self->output = self->input;
        return true;
    }
    return allocate_images(whole, steps->output, count, &self->output);
}

static bool make_ready(worker *self, range chunk) {
    const recipe *steps = chunk.stack->recipe;
    const bool ok = (self->recipe == steps || make_plans(self, steps)) &&
                    (self->capacity >= chunk.count || make_buffers(self, chunk.count));
    for (int64_t i = 0; ok && i < chunk.count; i++) {
        self->geometry[i] = geometry_at(self->job, chunk.stack, chunk.first + i);
    }
    return ok;
}

static bool complain(worker *self, int64_t image, const char *fault) {
    char *name = name_image(self->job, image);
    self->complaint = format_text("%s %s", name, fault);
    self->bad_image = image;
    free(name);
    return false;
}

static bool check_finite(worker *self, float *pixels, int64_t image) {
    const crk_shape shape = self->recipe->input;
    const int64_t found = crk_find_nonfinite(pixels, shape_pixels(shape));
    if (found < 0) {
        return true;
    }
    const optional_real replacement = self->job->chosen->replacement;
    if (replacement.given) {
        self->totals.replaced +=
            (uint64_t)crk_replace_nonfinite(pixels, shape_pixels(shape), (float)replacement.value);
        return true;
    }
    if (self->job->chosen->measure) {
        /* Finding such images is what measuring is for. It reads only the background, so the NaN is
         * spread to have the library flag this one. */
        for (int64_t i = 0; i < shape_pixels(shape); i++) {
            pixels[i] = NAN;
        }
        return true;
    }
    return complain(self, image, nonfinite_phrase(pixels, found, shape).text);
}

static bool read_run(worker *self, crk_reader *reader, const stack *input, int64_t image,
                     int64_t count, float *pixels) {
    const int64_t size = shape_pixels(self->recipe->input);
    if (!input->read_sorted) {
        return succeeded(crk_reader_read(reader, image, count, pixels));
    }
    const int64_t repeated = self->last_stack == input && self->last_image == image;
    if (repeated) {
        memcpy(pixels, self->last_pixels, (size_t)size * sizeof *pixels);
    }
    if (!succeeded(crk_reader_read(reader, image + repeated, count - repeated,
                                   pixels + repeated * size))) {
        return false;
    }
    self->last_pixels =
        self->last_pixels ? self->last_pixels : allocate((size_t)size, sizeof *pixels);
    memcpy(self->last_pixels, pixels + (count - 1) * size, (size_t)size * sizeof *pixels);
    self->last_stack = input;
    self->last_image = image + count - 1;
    return true;
}

/* Rows that name consecutive images are read in one call. */
static bool read_images(worker *self, crk_reader *reader, range chunk) {
    const int64_t pixels = shape_pixels(self->recipe->input);
    for (int64_t done = 0, run = 0; done < chunk.count; done += run) {
        const int64_t position = chunk.first + done;
        const int64_t image = row_at(self->job, chunk.stack, position).image;
        run = 1;
        while (done + run < chunk.count &&
               row_at(self->job, chunk.stack, position + run).image == image + run) {
            run++;
        }
        if (!read_run(self, reader, chunk.stack, image, run, self->input + done * pixels)) {
            return false;
        }
    }
    return true;
}

bool worker_read(worker *self, crk_reader *reader, range chunk) {
    const recipe *steps = chunk.stack->recipe;
    bool ok = make_ready(self, chunk) && read_images(self, reader, chunk);
    for (int64_t i = 0; ok && i < chunk.count; i++) {
        ok = check_finite(self, self->input + i * shape_pixels(steps->input),
                          chunk.stack->first_image + chunk.first + i);
    }
    return ok;
}

bool worker_place_boxes(worker *self, const micrograph *source, range chunk) {
    const bool ok = make_ready(self, chunk);
    self->source = source;
    for (int64_t i = 0; ok && i < chunk.count; i++) {
        self->fills[i] = source->mean;
    }
    return ok;
}

bool worker_fetch(worker *self, range chunk) {
    const stack *input = chunk.stack;
    const bool boxes = input->recipe->extracts;
    if (self->fetched != input) {
        close_stack(self->job, self->own_reader);
        self->own_reader = NULL;
        self->fetched = input;
        if (!(boxes ? read_micrograph(&self->own_micrograph, self->job, input, &self->totals)
                    : open_stack(self->job, input, &self->own_reader))) {
            return false;
        }
    }
    return boxes ? worker_place_boxes(self, &self->own_micrograph, chunk)
                 : worker_read(self, self->own_reader, chunk);
}

/* The input was finite, so a step made the infinity. */
static bool complain_of_overflow(worker *self, const crk_batch *batch) {
    const int steps = self->recipe->step_count;
    int64_t at = 0;
    while (at + 1 < batch->count * steps && !(self->results[at].flags & CRK_FLAG_NONFINITE)) {
        at++;
    }
    return complain(self, batch->first_image + at / steps,
                    "overflows float32 in these steps: its values, or a negative B-factor, are too "
                    "large");
}

static bool complain_of_comparison(worker *self, int64_t image, const char *check,
                                   comparison made) {
    char *fault = format_text("fails %s: %s", check, made.fault.text);
    if (made.verdict != NOT_COMPARED) {
        complain(self, image, fault);
    }
    free(fault);
    return false;
}

static bool verify_batch(worker *self, const crk_batch *batch) {
    for (int64_t i = 0; i < batch->count; i++) {
        const comparison made = verify_image(self->verifier, batch, i);
        if (made.verdict != AGREES) {
            return complain_of_comparison(self, batch->first_image + i, "--verify", made);
        }
        add_compared(&self->totals.verified, (compared){1, made.error});
    }
    return true;
}

static bool run_batch(worker *self, const crk_batch *batch, const stack *input) {
    const int steps = self->recipe->step_count;
    if (self->verifier) {
        keep_inputs(self->verifier, batch, 0, batch->count);
    }
    const crk_status status = steps > 0 ? crk_run(self->plan, batch) : CRK_OK;
    if (status == CRK_ERROR_NONFINITE && !self->job->chosen->measure) {
        return complain_of_overflow(self, batch);
    }
    if (status != CRK_OK && status != CRK_ERROR_NONFINITE) {
        return FAIL("%s: %s", input->source.path, crk_last_error());
    }
    for (int64_t i = 0; i < batch->count; i++) {
        add_results(&self->totals, self->results + i * steps, steps, batch->first_image + i,
                    is_hidden(input, batch->first_image + i - input->first_image));
    }
    return !self->verifier || verify_batch(self, batch);
}

/* Nobody asked for this check, so rounding that no float32 back end could avoid only warns. */
static bool accept_spot_check(worker *self, int64_t image, comparison made) {
    if (made.verdict == ILL_CONDITIONED) {
        char *name = name_image(self->job, image);
        print_warning("the spot check of %s is inconclusive: %s", name, made.fault.text);
        free(name);
    } else if (made.verdict != AGREES) {
        return complain_of_comparison(self, image, "the spot check", made);
    }
    add_compared(&self->totals.spot_checked, (compared){1, made.error});
    return true;
}

static bool run_and_spot_check(worker *self, const crk_batch *batch, const stack *input,
                               int64_t index) {
    crk_options options = self->job->options;
    options.threads = self->threads;
    verifier *checker = NULL;
    bool ok = create_verifier(&checker, self->recipe, options);
    if (ok) {
        keep_inputs(checker, batch, index, 1);
        ok =
            run_batch(self, batch, input) && accept_spot_check(self, batch->first_image + index,
                                                               verify_image(checker, batch, index));
    }
    destroy_verifier(checker);
    return ok;
}

static bool run_steps(worker *self, range chunk) {
    const recipe *steps = self->recipe;
    crk_batch batch = crk_batch_of(steps->extracts ? self->source->pixels : self->input,
                                   self->output, chunk.count);
    batch.first_image = chunk.stack->first_image + chunk.first;
    batch.memory = on_gpu(self) ? CRK_MEMORY_PINNED : CRK_MEMORY_HOST;
    batch.geometry = needs_geometry(steps) ? self->geometry : NULL;
    batch.fill_values = steps->steps[0].fill == CRK_FILL_VALUES ? self->fills : NULL;
    batch.spectra = self->spectra;
    batch.results = self->results;
    spot_check *check = self->spot_checks ? &self->spot_checks[steps->number] : NULL;
    const int64_t chosen = check ? begin_spot_check(check, &batch, steps) : -1;
    if (chosen < 0) {
        return run_batch(self, &batch, chunk.stack);
    }
    const bool ok = run_and_spot_check(self, &batch, chunk.stack, chosen);
    end_spot_check(check, !ok);
    return ok;
}

bool worker_run(worker *self, range chunk) {
    const stack *input = chunk.stack;
    const bool watched =
        chunk.first == 0 && is_resized_normalised(self->job, input, self->input, chunk.count);
    if (!run_steps(self, chunk)) {
        return false;
    }
    if (watched) {
        warn_of_deviation(input, self->output, chunk.count);
    }
    const int64_t pixels = shape_pixels(self->recipe->output);
    for (int64_t i = 0; i < chunk.count; i++) {
        if (is_hidden(input, chunk.first + i)) {
            memset(self->output + i * pixels, 0, (size_t)pixels * sizeof *self->output);
        }
    }
    return true;
}
