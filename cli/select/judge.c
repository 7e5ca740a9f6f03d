/* Finds each group's blank rows and outliers. A row's z in a statistic is its distance from the
 * group's median, in robust deviations. */
#include <math.h>
#include <stdlib.h>

#include "cli/select/select.h"

/* Makes the median absolute deviation of normal values their standard deviation. */
static const double mad_to_deviation = 1.4826;

/* An extreme's tail is longer than a normal one, so that z = 5 would take 1 good row in 400. */
static const double long_tail_factor = 1.5;

/* The least robust deviation of STAT_COARSE. At z = 5, coarse detail must then hold over 2% of the
 * background's variance, which the rim of a neighbouring particle seldom does. */
static const double least_coarse_deviation = 0.03;

static bool is_extreme(statistic which) {
    return which == STAT_MIN || which == STAT_MAX;
}

/* The level of raw images follows their micrograph's ice, and would hide a hot pixel among them. */
double judged_value(const measurement *image, statistic which) {
    const bool is_level = which == STAT_INSIDE_MEAN || is_extreme(which);
    return image->values[which] - (is_level ? image->values[STAT_MEAN] : 0);
}

static int by_value(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_of(double *values, int64_t count) {
    qsort(values, (size_t)count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* A few values give a deviation that is often far too small. This factor, fitted to simulations,
 * keeps the share of normal values beyond z = 5 under 0.05% from five values on. */
static double small_sample_factor(int64_t count) {
    return 1 + 200 / ((double)count * (double)count);
}

static void measure_spread(row_group *group, table_row *const *rows, statistic which) {
    double *values = allocate((size_t)group->judged, sizeof *values);
    for (int64_t i = 0; i < group->judged; i++) {
        values[i] = judged_value(rows[i]->measured, which);
    }
    const double median = group->medians[which] = median_of(values, group->judged);
    for (int64_t i = 0; i < group->judged; i++) {
        values[i] = fabs(values[i] - median);
    }
    group->deviations[which] = mad_to_deviation * median_of(values, group->judged) *
                               small_sample_factor(group->judged) *
                               (is_extreme(which) ? long_tail_factor : 1);
    free(values);
}

/* How much a statistic would vary among images of nothing but white noise of this deviation. No
 * robust deviation is taken as smaller, since normalising leaves a background's statistics constant
 * but for rounding, which says nothing about a particle. */
static double least_deviation(statistic which, const table_row *row, double noise) {
    const crk_shape shape = row->stack->recipe->input;
    const double outside = (double)row->measured->outside;
    const double inside = fmax(1, (double)row->measured->inside);
    switch (which) {
    case STAT_MEAN:
    case STAT_RAMP_OFFSET:
        return noise / sqrt(outside);
    case STAT_DEVIATION:
    case STAT_RESIDUAL:
        return noise / sqrt(2 * outside);
    case STAT_RAMP_X:
        return noise * sqrt(12 / outside) / (double)shape.nx;
    case STAT_RAMP_Y:
        return noise * sqrt(12 / outside) / (double)shape.ny;
    case STAT_INSIDE_MEAN:
        return noise / sqrt(inside);
    case STAT_INSIDE_DEVIATION:
        return noise / sqrt(2 * inside);
    case STAT_MIN:
    case STAT_MAX:
        /* In boxes of 64 to 256 px, z = 5 is then about as rare as in a normal statistic. */
        return noise / 2;
    default:
        return least_coarse_deviation;
    }
}

/* Sparse counts have little noise, yet their extremes move by whole counts. */
static bool holds_counts(table_row *const *rows, int64_t count) {
    bool whole = true;
    for (int64_t i = 0; whole && i < count; i++) {
        const double *values = rows[i]->measured->values;
        whole = values[STAT_MIN] == floor(values[STAT_MIN]) &&
                values[STAT_MAX] == floor(values[STAT_MAX]);
    }
    return whole;
}

static void measure_group(row_group *group, table_row *const *rows) {
    for (statistic which = 0; which < STAT_COUNT; which++) {
        measure_spread(group, rows, which);
    }
    const double noise = fmax(group->medians[STAT_RESIDUAL], group->medians[STAT_INSIDE_DEVIATION]);
    const bool counts = holds_counts(rows, group->judged);
    for (statistic which = 0; which < STAT_COUNT; which++) {
        const double least =
            fmax(least_deviation(which, rows[0], noise), counts && is_extreme(which) ? 1 : 0);
        group->deviations[which] = fmax(group->deviations[which], least);
    }
}

static void judge_row(table_row *row, double max_z) {
    const row_group *group = row->group;
    statistic furthest = 0;
    for (statistic which = 0; which < STAT_COUNT; which++) {
        const double z =
            (judged_value(row->measured, which) - group->medians[which]) / group->deviations[which];
        if (fabs(z) > fabs(row->z)) {
            row->z = z;
            furthest = which;
        }
    }
    row->reason = fabs(row->z) > max_z ? OUTLIER + (int)furthest : KEPT;
}

/* A flat background around a particle is a flaw, unless a mask has given one to most rows. */
static bool is_masked(const selection *self, const int64_t *members, int64_t count) {
    int64_t usable = 0, masked = 0;
    for (int64_t i = 0; i < count; i++) {
        const measurement *image = self->rows[members[i]].measured;
        if (!(image->flags & CRK_FLAG_NONFINITE) && !is_flat(image)) {
            usable++;
            masked += (image->flags & CRK_FLAG_BLANK) != 0;
        }
    }
    return 2 * masked > usable;
}

static void judge_group(selection *self, row_group *group, const int64_t *members) {
    table_row **judged = allocate((size_t)group->rows, sizeof(table_row *));
    group->masked = is_masked(self, members, group->rows);
    for (int64_t i = 0; i < group->rows; i++) {
        table_row *row = &self->rows[members[i]];
        const uint32_t flags = row->measured->flags;
        if (flags & CRK_FLAG_NONFINITE) {
            row->reason = NONFINITE;
        } else if (group->masked ? is_flat(row->measured) : flags & CRK_FLAG_BLANK) {
            row->reason = BLANK;
        } else if (!(flags & CRK_FLAG_NO_BACKGROUND)) {
            judged[group->judged++] = row;
        }
    }
    if (group->judged >= LEAST_GROUP) {
        measure_group(group, judged);
        for (int64_t i = 0; i < group->judged; i++) {
            judge_row(judged[i], max_z_of(self->job->chosen));
        }
    }
    for (int64_t i = 0; i < group->rows; i++) {
        const int reason = self->rows[members[i]].reason;
        self->counts[reason]++;
        group->dropped += reason != KEPT;
    }
    free(judged);
}

void judge_rows(selection *self) {
    int64_t *order = gather_rows(self);
    const int64_t *members = order;
    for (row_group *group = self->groups; group < self->groups + self->group_count; group++) {
        judge_group(self, group, members);
        members += group->rows;
    }
    free(order);
}
