/* Cuts a pass into parts, runs them on one thread or on several, and adds them up in order. */
#include <math.h>
#include <stdatomic.h>

#include "kernels/cpu/cpu.h"

/* Enough to hide the cost of starting a part. */
enum { PART_PIXELS = 1 << 15 };

typedef struct pass {
    const crk_cpu_image *image;
    crk_cpu_loop *loop;
    const void *settings;
    int64_t items, items_per_part, parts;
} pass;

static void run_part(const pass *self, int64_t number, void *lines, crk_cpu_part *part) {
    const int64_t begin = number * self->items_per_part;
    *part = (crk_cpu_part){
        .begin = begin, .end = crk_min(begin + self->items_per_part, self->items), .lines = lines};
    if (self->image->job.audit != CRK_NO_AUDIT && lines != NULL) {
        memset(lines, crk_poison_of(self->image->job.audit),
               (size_t)self->image->prepared->line_bytes);
    }
    self->loop(self->image, self->settings, part);
}

static void run_shared(const pass *self) {
    const crk_cpu_image *image = self->image;
    atomic_long next = 0;
#pragma omp parallel for schedule(static, 1) num_threads(image->options->threads)
    for (int thread = 0; thread < image->threads; thread++) {
        for (int64_t number = next++; number < self->parts; number = next++) {
            /* Neighbouring parts share cache lines, so each is stored only when it is done. */
            crk_cpu_part part;
            run_part(self, number, image->worker[thread].lines, &part);
            image->parts[number] = part;
        }
    }
}

static void add_part(const crk_cpu_part *part, crk_record *record, crk_cpu_sums *sums) {
    for (int index = 0; index < CRK_MAX_PASSES; index++) {
        /* A record has room only for the passes of its own operation. */
        if (crk_counted(&part->pass[index]) > 0) {
            crk_add_counts(crk_counts_of(record, index), &part->pass[index]);
        }
    }
    record->dust += part->dust;
    record->flags |= part->nonfinite ? CRK_FLAG_NONFINITE : 0;
    sums->w += part->sums.w;
    sums->d += part->sums.d;
    sums->dd += part->sums.dd;
    sums->xd += part->sums.xd;
    sums->yd += part->sums.yd;
    sums->minimum = part->sums.minimum < sums->minimum ? part->sums.minimum : sums->minimum;
    sums->maximum = part->sums.maximum > sums->maximum ? part->sums.maximum : sums->maximum;
}

int64_t crk_cpu_part_items(int64_t items, int64_t item_pixels) {
    return crk_max(crk_ceil_div(PART_PIXELS, item_pixels), crk_ceil_div(items, CRK_CPU_MAX_PARTS));
}

crk_cpu_sums crk_cpu_pass(const crk_cpu_image *image, crk_cpu_loop *loop, const void *settings,
                          int64_t items, int64_t item_pixels) {
    const int64_t items_per_part = crk_cpu_part_items(items, item_pixels);
    const pass self = {image, loop,           settings,
                       items, items_per_part, crk_ceil_div(items, items_per_part)};
    const bool shared = image->threads > 1 && self.parts > 1;
    if (shared) {
        run_shared(&self);
    }
    crk_cpu_sums sums = {.minimum = INFINITY, .maximum = -INFINITY};
    for (int64_t number = 0; number < self.parts; number++) {
        crk_cpu_part part;
        if (!shared) {
            run_part(&self, number, image->worker->lines, &part);
        }
        add_part(shared ? &image->parts[number] : &part, image->record, &sums);
    }
    return sums;
}

crk_cpu_sums crk_cpu_pass_over_rows(const crk_cpu_image *image, crk_cpu_loop *loop,
                                    const void *settings) {
    const crk_shape shape = image->stage->output;
    return crk_cpu_pass(image, loop, settings, shape.ny * shape.nz, shape.nx);
}
