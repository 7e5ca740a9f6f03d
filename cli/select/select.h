/* The work of `cryokern select`: measure every image, judge each row beside the others of its
 * group, and write the table less the bad ones. docs/select.md explains the judgement. */
#ifndef CRK_CLI_SELECT_SELECT_H
#define CRK_CLI_SELECT_SELECT_H

#include "cli/run/measure.h"

#define DEFAULT_MAX_Z 5.0

/* A group of fewer rows has no outliers. */
enum { LEAST_GROUP = 5 };

/* What becomes of a row. An outlier's reason is OUTLIER plus the statistic that is furthest out. */
enum { KEPT, NONFINITE, BLANK, OUTLIER, REASONS = OUTLIER + STAT_COUNT };

/* The rows of one optics group, box and pixel size. */
typedef struct row_group {
    int64_t number;
    const recipe *recipe;
    int64_t rows, dropped;
    int64_t judged; /* rows that are finite, are not blank and have a background */
    bool masked;    /* most backgrounds are flat */
    double medians[STAT_COUNT], deviations[STAT_COUNT]; /* of judged_value(); zeros if too few */
} row_group;

/* A row of the table, or an image of a stack that has no table. */
typedef struct table_row {
    const stack *stack;
    int64_t position; /* of its image; the middle one if it names a whole file */
    const measurement *measured;
    const row_group *group;
    double z; /* the furthest of its statistics, in robust deviations; 0 if it was not judged */
    int reason;
} table_row;

/* In the order of their commit. The table of the kept rows appears last. */
enum { REJECTED_TABLE, REASON_LIST, PREVIEW_IMAGE, JSON_REPORT, KEPT_TABLE, SELECTION_FILES };

typedef struct selection {
    const job *job;
    double started;
    totals totals;
    measurement *measured; /* by image */
    table_row *rows;
    row_group *groups;
    int64_t row_count, group_count;
    int64_t counts[REASONS];
    const char *paths[SELECTION_FILES]; /* NULL for a file that is not wanted */
    crk_output *outputs[SELECTION_FILES];
} selection;

static inline double max_z_of(const settings *chosen) {
    return chosen->max_z.given ? chosen->max_z.value : DEFAULT_MAX_Z;
}

static inline int64_t dropped_rows(const selection *self) {
    return self->row_count - self->counts[KEPT];
}

static inline const char *reason_name(int reason) {
    return reason >= OUTLIER     ? statistic_names[reason - OUTLIER]
           : reason == NONFINITE ? "nonfinite"
           : reason == BLANK     ? "blank"
                                 : "kept";
}

/* files.c: refuses, before the work, outputs that could not be written. */
bool create_selection_files(selection *self);

/* rows.c: gives each row its measurement and its group. Returns the rows' indices with those of a
 * group together, in the order of the groups, to be freed. */
int64_t *gather_rows(selection *self);

/* rows.c: whether the whole image is flat, and not only its background. */
bool is_flat(const measurement *image);

/* judge.c: sets each row's reason and z, and the counts. */
void judge_rows(selection *self);

/* judge.c: a statistic as it is compared with those of the other rows. */
double judged_value(const measurement *image, statistic which);

/* account.c: warns of a verdict that needs a second look, and refuses one that keeps no row. */
bool check_verdict(const selection *self);

/* files.c: writes all and commits them as one. close_selection_files() is due in any case. */
bool write_selection_files(selection *self);
void close_selection_files(selection *self);

/* account.c */
void list_reasons(const selection *self, FILE *stream);
void report_selection(const selection *self, FILE *stream);
void summarise_selection(const selection *self);

/* preview.c */
bool preview_selection(const selection *self, FILE *stream);

#endif
