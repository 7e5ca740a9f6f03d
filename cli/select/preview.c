/* The preview has three bands of rows: the worst, those that were only just dropped, and typical
 * ones. Each row is drawn as it is and smoothed, under its number, reason and z. */
#include "cli/output/preview.h"

#include <math.h>
#include <stdlib.h>

#include "cli/run/worker.h"
#include "cli/select/lettering.h"
#include "cli/select/select.h"

enum { COLUMNS = 6, GAP = 8, PITCH = PANEL_SIDE + GAP, WIDTH = COLUMNS * PITCH + GAP };
enum { TITLE_HEIGHT = LINE_HEIGHT + 2 * GAP, CAPTION_HEIGHT = 3 * LINE_HEIGHT };
enum { WORST, CLOSEST, TYPICAL, BANDS };

static const colour title_colour = {255, 255, 255};
static const colour dropped_colour = {255, 170, 60};
static const colour kept_colour = {150, 210, 255};

typedef struct band {
    phrase title;
    const table_row *rows[COLUMNS];
    int count;
} band;

/* ---- Which rows ------------------------------------------------------------------------------ */

static double badness(const table_row *row) {
    return row->reason == NONFINITE || row->reason == BLANK ? INFINITY : fabs(row->z);
}

/* The dropped rows come first, since all kept ones have a smaller z. */
static int worst_first(const void *left, const void *right) {
    const table_row *a = *(const table_row *const *)left, *b = *(const table_row *const *)right;
    return badness(a) != badness(b) ? (badness(a) < badness(b)) - (badness(a) > badness(b))
                                    : (a > b) - (a < b);
}

static bool holds(const band *self, const table_row *row) {
    bool found = false;
    for (int i = 0; i < self->count; i++) {
        found |= self->rows[i] == row;
    }
    return found;
}

/* The reasons take turns, so that many blank images do not crowd out the others. */
static void choose_worst(band *self, const table_row **dropped, int64_t count) {
    for (int turn = 0; turn < COLUMNS; turn++) {
        int64_t seen[REASONS] = {0};
        for (int64_t i = 0; i < count && self->count < COLUMNS; i++) {
            if (seen[dropped[i]->reason]++ == turn) {
                self->rows[self->count++] = dropped[i];
            }
        }
    }
    qsort(self->rows, (size_t)self->count, sizeof(table_row *), worst_first);
}

static void choose_rows(const selection *self, band *bands) {
    const table_row **sorted = allocate((size_t)self->row_count, sizeof(table_row *));
    for (int64_t i = 0; i < self->row_count; i++) {
        sorted[i] = &self->rows[i];
    }
    qsort(sorted, (size_t)self->row_count, sizeof(table_row *), worst_first);
    const int64_t dropped = dropped_rows(self), kept = self->counts[KEPT];
    choose_worst(&bands[WORST], sorted, dropped);
    for (int64_t i = larger(0, dropped - COLUMNS); i < dropped; i++) {
        if (sorted[i]->reason >= OUTLIER && !holds(&bands[WORST], sorted[i])) {
            bands[CLOSEST].rows[bands[CLOSEST].count++] = sorted[i];
        }
    }
    bands[TYPICAL].count = (int)smaller(kept, COLUMNS);
    for (int i = 0; i < bands[TYPICAL].count; i++) {
        bands[TYPICAL].rows[i] = sorted[dropped + (kept - bands[TYPICAL].count) / 2 + i];
    }
    free(sorted);
    bands[WORST].title = phrase_of("dropped: the worst of %" PRId64 " by reason", dropped);
    bands[CLOSEST].title = phrase_of("dropped: the closest to z = %g", max_z_of(self->job->chosen));
    bands[TYPICAL].title = phrase_of("kept: typical of %" PRId64, kept);
}

/* ---- Drawing --------------------------------------------------------------------------------- */

static int height_of(const band *self) {
    return self->count > 0 ? TITLE_HEIGHT + CAPTION_HEIGHT + 2 * PITCH : 0;
}

static void draw_caption(const selection *self, const table_row *row, colour *corner) {
    const colour ink = row->reason == KEPT ? kept_colour : dropped_colour;
    const phrase number = phrase_of("row %td", row - self->rows + 1);
    draw_text(corner, WIDTH, PANEL_SIDE, ink, number.text);
    draw_text(corner + LINE_HEIGHT * WIDTH, WIDTH, PANEL_SIDE, ink, reason_name(row->reason));
    if (row->z != 0) {
        const double size = fabs(row->z);
        const phrase z = size < 100   ? phrase_of("z = %+.1f", row->z)
                         : size < 1e6 ? phrase_of("z = %+.0f", row->z)
                                      : phrase_of("z = %+.1e", row->z);
        draw_text(corner + 2 * LINE_HEIGHT * WIDTH, WIDTH, PANEL_SIDE, ink, z.text);
    }
}

static int64_t find_extreme(const float *pixels, int64_t count, bool greatest) {
    int64_t found = 0;
    for (int64_t i = 1; i < count; i++) {
        found = (greatest ? pixels[i] > pixels[found] : pixels[i] < pixels[found]) ? i : found;
    }
    return found;
}

static bool draw_image(worker *mine, const table_row *row, colour *corner) {
    if (!worker_fetch(mine, (range){row->stack, row->position, 1})) {
        return false;
    }
    const recipe *steps = row->stack->recipe;
    const bool too_high = row->reason == OUTLIER + STAT_MAX && row->z > 0;
    const bool too_low = row->reason == OUTLIER + STAT_MIN && row->z < 0;
    panel picture = {.corner = corner, .stride = WIDTH, .shape = steps->input, .up = 1, .scale = 1};
    draw_pixels(&picture, mine->input, false);
    if ((too_high || too_low) && steps->input.nz == 1) {
        ring_pixel(&picture, find_extreme(mine->input, shape_pixels(steps->input), too_high));
    }
    picture.corner += PITCH * WIDTH;
    draw_pixels(&picture, mine->input, true);
    draw_outlines(&picture, steps, mine->geometry[0], NULL);
    return true;
}

static bool draw_band(const selection *self, const band *shown, worker *mine, colour *corner) {
    draw_text(corner + GAP * WIDTH, WIDTH, WIDTH - GAP, title_colour, shown->title.text);
    bool ok = true;
    for (int i = 0; ok && i < shown->count; i++) {
        colour *caption = corner + TITLE_HEIGHT * WIDTH + i * PITCH;
        draw_caption(self, shown->rows[i], caption);
        ok = draw_image(mine, shown->rows[i], caption + CAPTION_HEIGHT * WIDTH);
    }
    return ok;
}

bool preview_selection(const selection *self, FILE *stream) {
    band bands[BANDS] = {0};
    choose_rows(self, bands);
    int height = 0;
    for (int i = 0; i < BANDS; i++) {
        height += height_of(&bands[i]);
    }
    colour *dots = allocate((size_t)height * WIDTH, sizeof *dots);
    worker mine = {.job = self->job, .threads = self->job->options.threads};
    bool ok = true;
    for (int i = 0, top = 0; ok && i < BANDS; top += height_of(&bands[i++])) {
        ok = bands[i].count == 0 || draw_band(self, &bands[i], &mine, dots + top * WIDTH + GAP);
    }
    ok = ok && write_png(dots, WIDTH, height, self->paths[PREVIEW_IMAGE], stream);
    worker_release(&mine);
    free(dots);
    return ok;
}
