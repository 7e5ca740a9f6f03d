#include "cli/run/micrographs.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

/* ---- One micrograph -------------------------------------------------------------------------- */

/* Not finite if any pixel is not. */
static double mean_of(const float *pixels, int64_t count) {
    enum { LANES = 16 };
    double sums[LANES] = {0};
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            sums[lane] += pixels[at + lane];
        }
    }
    for (int lane = 0; at < count; lane++, at++) {
        sums[lane] += pixels[at];
    }
    for (int lane = 1; lane < LANES; lane++) {
        sums[0] += sums[lane];
    }
    return sums[0] / (double)count;
}

static bool holds_integers(crk_pixel_type type) {
    return type != CRK_PIXEL_FLOAT32 && type != CRK_PIXEL_FLOAT16 && type != CRK_PIXEL_FLOAT64;
}

/* A pass over the pixels costs a third of reading them, so one serves for both purposes. */
static bool survey(micrograph *self, const job *whole, const stack *input, totals *counts) {
    const int64_t count = shape_pixels(input->file.shape);
    const bool averages = applies_ctf(whole->chosen);
    self->mean = averages ? (float)mean_of(self->pixels, count) : 0;
    const bool finite = averages ? isfinite(self->mean) : holds_integers(input->file.type);
    const int64_t found = finite ? -1 : crk_find_nonfinite(self->pixels, count);
    if (found < 0) {
        return true;
    }
    const optional_real replacement = whole->chosen->replacement;
    if (!replacement.given) {
        return FAIL("%s %s", input->source.path,
                    nonfinite_phrase(self->pixels, found, input->file.shape).text);
    }
    counts->replaced +=
        (uint64_t)crk_replace_nonfinite(self->pixels, count, (float)replacement.value);
    self->mean = (float)mean_of(self->pixels, count);
    return true;
}

bool read_micrograph(micrograph *self, const job *whole, const stack *input, totals *counts) {
    const int64_t count = shape_pixels(input->file.shape);
    if (self->capacity < count) {
        free_micrograph(self, whole);
        if (!allocate_images(whole, input->file.shape, 1, &self->pixels)) {
            return false;
        }
        self->capacity = count;
    }
    crk_reader *reader = NULL;
    const bool ok =
        open_stack(whole, input, &reader) && succeeded(crk_reader_read(reader, 0, 1, self->pixels));
    close_stack(whole, reader);
    return ok && survey(self, whole, input, counts);
}

void free_micrograph(micrograph *self, const job *whole) {
    free_images(whole, self->pixels);
    *self = (micrograph){0};
}

/* ---- The queue ------------------------------------------------------------------------------- */

typedef struct place {
    enum { FREE, BEING_READ, READY } state;
    int64_t index;
    micrograph held;
} place;

struct micrograph_queue {
    const job *job;
    const stack **inputs;
    int64_t count;
    int place_count;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    place places[MAX_MICROGRAPHS];
    int64_t next; /* to be read */
    bool failed;
};

micrograph_queue *create_queue(const job *whole, const stack **inputs, int64_t count, int places) {
    micrograph_queue *self = allocate(1, sizeof *self);
    *self = (micrograph_queue){.job = whole,
                               .inputs = inputs,
                               .count = count,
                               .place_count = (int)smaller(places, MAX_MICROGRAPHS),
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER};
    return self;
}

void destroy_queue(micrograph_queue *self) {
    for (int i = 0; self && i < self->place_count; i++) {
        free_micrograph(&self->places[i].held, self->job);
    }
    free(self ? self->inputs : NULL);
    free(self);
}

/* The place of one of the inputs, or with -1 a free place. NULL for none. */
static place *place_of(micrograph_queue *self, int64_t index) {
    for (place *next = self->places; next < self->places + self->place_count; next++) {
        if (next->state == FREE ? index < 0 : next->index == index) {
            return next;
        }
    }
    return NULL;
}

/* Whether there was one to read. The caller holds the lock, which is let go meanwhile. */
static bool read_next(micrograph_queue *self, totals *counts) {
    place *free_place = place_of(self, -1);
    if (self->failed || self->next == self->count || !free_place) {
        return false;
    }
    free_place->state = BEING_READ;
    const stack *input = self->inputs[free_place->index = self->next++];
    pthread_mutex_unlock(&self->lock);
    const bool ok = read_micrograph(&free_place->held, self->job, input, counts);
    pthread_mutex_lock(&self->lock);
    free_place->state = READY;
    self->failed |= !ok;
    pthread_cond_broadcast(&self->changed);
    return true;
}

bool read_ahead(micrograph_queue *self, totals *counts) {
    pthread_mutex_lock(&self->lock);
    while (read_next(self, counts)) {
    }
    const bool ok = !self->failed;
    pthread_mutex_unlock(&self->lock);
    return ok;
}

const micrograph *await_micrograph(micrograph_queue *self, int64_t index, totals *counts) {
    const micrograph *found = NULL;
    pthread_mutex_lock(&self->lock);
    while (!found && !self->failed) {
        const place *own = place_of(self, index);
        if (own && own->state == READY) {
            found = &own->held;
        } else if (!read_next(self, counts)) {
            pthread_cond_wait(&self->changed, &self->lock);
        }
    }
    pthread_mutex_unlock(&self->lock);
    return found;
}

void release_micrograph(micrograph_queue *self, int64_t index) {
    pthread_mutex_lock(&self->lock);
    place_of(self, index)->state = FREE;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

void stop_queue(micrograph_queue *self) {
    pthread_mutex_lock(&self->lock);
    self->failed = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}
