/* Gives a worker the input of its chunk. */
#include <math.h>
#include <stdlib.h>

#include "cli/run/worker.h"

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
        /* Finding such images is what measuring is for. The NaN is spread so that both steps flag
         * this one, and the spot check passes over it. */
        for (int64_t i = 0; i < shape_pixels(shape); i++) {
            pixels[i] = NAN;
        }
        return true;
    }
    return worker_complain(self, image, nonfinite_phrase(pixels, found, shape).text);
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
    bool ok = worker_prepare(self, chunk) && read_images(self, reader, chunk);
    for (int64_t i = 0; ok && i < chunk.count; i++) {
        ok = check_finite(self, self->input + i * shape_pixels(steps->input),
                          chunk.stack->first_image + chunk.first + i);
    }
    return ok;
}

bool worker_place_boxes(worker *self, const micrograph *source, range chunk) {
    const bool ok = worker_prepare(self, chunk);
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
