/* Goes from the job's images to the table's rows, and from those to their groups. */
#include <math.h>
#include <stdlib.h>

#include "cli/select/select.h"

/* The limit is the one by which the library calls a background blank. */
bool is_flat(const measurement *image) {
    const double *values = image->values;
    return image->flags & CRK_FLAG_BLANK &&
           values[STAT_INSIDE_DEVIATION] <= 1e-6 * fabs(values[STAT_INSIDE_MEAN]);
}

/* A row that names a whole file, such as a tilt series, has the mean of its images' statistics and
 * the furthest of their extremes. Flat images do not count, as they are frames that were left out.
 */
static measurement combine_images(const measurement *images, int64_t count) {
    measurement all = images[0];
    int64_t used = 0;
    for (const measurement *image = images; image < images + count; image++) {
        if (image->flags & CRK_FLAG_NONFINITE) {
            return *image;
        }
        if (is_flat(image)) {
            continue;
        }
        if (used++ == 0) {
            all = *image;
            continue;
        }
        for (statistic which = 0; which < STAT_COUNT; which++) {
            const double so_far = all.values[which], own = image->values[which];
            all.values[which] = which == STAT_MIN   ? fmin(so_far, own)
                                : which == STAT_MAX ? fmax(so_far, own)
                                                    : so_far + (own - so_far) / (double)used;
        }
        all.flags &= image->flags;
    }
    return all;
}

static void add_rows(selection *self, const stack *holder) {
    measurement *images = self->measured + holder->first_image;
    const bool in_table = self->job->star != NULL, combined = in_table && holder->whole_file;
    if (combined) {
        images[holder->images / 2] = combine_images(images, holder->images);
    }
    for (int64_t i = 0; i < (in_table ? holder->row_count : holder->images); i++) {
        const int64_t position = combined ? holder->images / 2 : i;
        self->rows[in_table ? holder->rows[i] : i] =
            (table_row){.stack = holder, .position = position, .measured = &images[position]};
    }
}

/* Two rows that name the same whole file may be in different groups. */
static int64_t optics_group_of(const job *input, int64_t index) {
    crk_star_row row = {.size = sizeof row};
    const bool known = input->star && crk_star_get_row(input->star, index, &row) == CRK_OK &&
                       (row.optics_group != 0 || input->star_info.optics_groups > 0);
    return known ? row.optics_group : 1;
}

/* What puts a row in its group. */
typedef struct group_key {
    int64_t optics_group;
    int recipe;
} group_key;

static int by_group(const void *left, const void *right, void *keys) {
    const group_key a = ((const group_key *)keys)[*(const int64_t *)left];
    const group_key b = ((const group_key *)keys)[*(const int64_t *)right];
    return a.optics_group != b.optics_group
               ? (a.optics_group > b.optics_group) - (a.optics_group < b.optics_group)
               : a.recipe - b.recipe;
}

static bool starts_group(group_key *keys, const int64_t *order, int64_t at) {
    return at == 0 || by_group(&order[at - 1], &order[at], keys) != 0;
}

int64_t *gather_rows(selection *self) {
    const job *input = self->job;
    self->row_count = input->star ? input->star_info.rows : input->images;
    self->rows = allocate((size_t)self->row_count, sizeof *self->rows);
    for (int64_t i = 0; i < input->stack_count; i++) {
        add_rows(self, &input->stacks[i]);
    }
    int64_t *order = allocate((size_t)self->row_count, sizeof *order);
    group_key *keys = allocate((size_t)self->row_count, sizeof *keys);
    for (int64_t i = 0; i < self->row_count; i++) {
        order[i] = i;
        keys[i] = (group_key){optics_group_of(input, i), self->rows[i].stack->recipe->number};
    }
    qsort_r(order, (size_t)self->row_count, sizeof *order, by_group, keys);
    for (int64_t at = 0; at < self->row_count; at++) {
        self->group_count += starts_group(keys, order, at);
    }
    self->groups = allocate((size_t)self->group_count, sizeof *self->groups);
    for (int64_t at = 0, index = -1; at < self->row_count; at++) {
        table_row *row = &self->rows[order[at]];
        index += starts_group(keys, order, at);
        row_group *group = &self->groups[index];
        group->number = keys[order[at]].optics_group;
        group->recipe = row->stack->recipe;
        group->rows++;
        row->group = group;
    }
    free(keys);
    return order;
}
