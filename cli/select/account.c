/* Says what was dropped and why: in warnings, the summary, the list of reasons and the report. */
#include <stdlib.h>

#include "cli/output/report.h"
#include "cli/select/select.h"

static phrase group_phrase(const row_group *group) {
    return phrase_of("group %" PRId64 " (%s)", group->number,
                     box_phrase(group->recipe->input, group->recipe->pixel_size).text);
}

static void warn_of_group(const selection *self, const row_group *group) {
    enum { MANY_ROWS = 10 };
    const char *input = self->job->chosen->input;
    if (group->masked) {
        print_warning("%s: most backgrounds of %s are flat, as after a mask, so what lay there "
                      "cannot be judged; selecting before the mask finds more",
                      input, group_phrase(group).text);
    }
    if (group->judged > 0 && group->judged < LEAST_GROUP) {
        print_warning("%s: %s has too few rows to tell an outlier, %" PRId64
                      " where it takes %d, so only blank and non-finite ones were dropped",
                      input, group_phrase(group).text, group->judged, LEAST_GROUP);
    }
    if (group->dropped >= MANY_ROWS && 5 * group->dropped > group->rows) {
        print_warning("%s: %s lost %" PRId64 " of its %" PRId64 " rows, which are too many for "
                      "outliers; look at --preview, and if they are good, normalise all rows alike "
                      "or give them a group of their own",
                      input, group_phrase(group).text, group->dropped, group->rows);
    }
}

bool check_verdict(const selection *self) {
    const settings *chosen = self->job->chosen;
    const int64_t *counts = self->counts;
    if (counts[KEPT] == 0) {
        const int64_t outliers = self->row_count - counts[BLANK] - counts[NONFINITE];
        return FAIL("%s: no row would be left, with %" PRId64 " blank, %" PRId64
                    " not finite and %" PRId64 " beyond --max-z %g, so nothing was written; %s",
                    chosen->input, counts[BLANK], counts[NONFINITE], outliers, max_z_of(chosen),
                    outliers > 0 ? "raise that limit"
                                 : "`cryokern background` lists each image's figures");
    }
    for (int64_t i = 0; i < self->group_count; i++) {
        warn_of_group(self, &self->groups[i]);
    }
    if (self->totals.no_background.count > 0) {
        print_warning("%s: the tube leaves no background in %s, which were kept without being "
                      "judged; give a narrower one",
                      chosen->input, count_phrase(self->totals.no_background.count, "image").text);
    }
    return true;
}

void list_reasons(const selection *self, FILE *stream) {
    fputs("row,file,image,group,reason,z,value,median,robust_deviation\n", stream);
    for (int64_t i = 0; i < self->row_count; i++) {
        const table_row *row = &self->rows[i];
        if (row->reason == KEPT) {
            continue;
        }
        fprintf(stream, "%" PRId64 ",", i + 1);
        put_csv_path(stream, row->stack->source.path);
        fputc(',', stream);
        if (!self->job->star || !row->stack->whole_file) {
            fprintf(stream, "%" PRId64, row_at(self->job, row->stack, row->position).image + 1);
        }
        fprintf(stream, ",%" PRId64 ",%s", row->group->number, reason_name(row->reason));
        if (row->reason >= OUTLIER) {
            const statistic which = (statistic)(row->reason - OUTLIER);
            fprintf(stream, ",%.6g,%.9g,%.9g,%.9g\n", row->z, judged_value(row->measured, which),
                    row->group->medians[which], row->group->deviations[which]);
        } else {
            fputs(",,,,\n", stream);
        }
    }
}

static json_t *json_statistics(const row_group *group, const double *values) {
    if (group->judged < LEAST_GROUP) {
        return json_null();
    }
    json_t *object = needed(json_object());
    for (statistic which = 0; which < STAT_COUNT; which++) {
        json_object_set_new(object, statistic_names[which], json_real(values[which]));
    }
    return object;
}

static json_t *json_groups(const selection *self) {
    json_t *groups = needed(json_array());
    for (const row_group *group = self->groups; group < self->groups + self->group_count; group++) {
        const json_field fields[] = {
            {"group", json_integer(group->number)},
            {"shape", json_shape(group->recipe->input)},
            {"pixel_size", json_size(group->recipe->pixel_size)},
            {"rows", json_integer(group->rows)},
            {"rows_dropped", json_integer(group->dropped)},
            {"median", json_statistics(group, group->medians)},
            {"robust_deviation", json_statistics(group, group->deviations)},
            {0}};
        json_array_append_new(groups, json_of_fields(fields));
    }
    return groups;
}

static outcome outcome_of(const selection *self, const targets *output) {
    return (outcome){
        .output = output, .totals = self->totals, .seconds = seconds_now() - self->started};
}

void report_selection(const selection *self, FILE *stream) {
    const targets output = {.job = self->job};
    const outcome run = outcome_of(self, &output);
    json_t *reasons = needed(json_object());
    for (int reason = KEPT + 1; reason < REASONS; reason++) {
        json_object_set_new(reasons, reason_name(reason), json_integer(self->counts[reason]));
    }
    const json_field findings[] = {{"max_z", json_real(max_z_of(self->job->chosen))},
                                   {"rows", json_integer(self->row_count)},
                                   {"rows_kept", json_integer(self->counts[KEPT])},
                                   {"rows_dropped", json_integer(dropped_rows(self))},
                                   {"reasons", reasons},
                                   {"groups", json_groups(self)},
                                   {0}};
    json_t *report = report_of(&run);
    json_object_update_new(report, json_of_fields(findings));
    print_json(report, stream);
}

static void print_reason(const selection *self, int reason) {
    int64_t high = 0;
    for (int64_t i = 0; i < self->row_count; i++) {
        high += self->rows[i].reason == reason && self->rows[i].z > 0;
    }
    print_heading("");
    printf("%" PRId64 " %s", self->counts[reason], reason_name(reason));
    if (reason >= OUTLIER) {
        printf(": %" PRId64 " too high, %" PRId64 " too low", high, self->counts[reason] - high);
    }
    putchar('\n');
}

void summarise_selection(const selection *self) {
    const settings *chosen = self->job->chosen;
    const targets output = {.job = self->job};
    outcome run = outcome_of(self, &output);
    /* print_work() would name these as images that a step left alone. */
    run.totals.blank.count = run.totals.no_background.count = 0;
    print_heading("input");
    print_result("%s: %s in %s", chosen->input, count_phrase(self->row_count, "row").text,
                 count_phrase(self->group_count, "group").text);
    print_work(&run);
    print_heading("kept");
    print_result("%s, in %s", count_phrase(self->counts[KEPT], "row").text, chosen->output);
    print_heading("dropped");
    const char *whereabouts = self->outputs[REJECTED_TABLE] ? ", in " : ", so there is no ";
    print_result("%s (%.2f%%) at --max-z %g%s%s", count_phrase(dropped_rows(self), "row").text,
                 100 * (double)dropped_rows(self) / (double)self->row_count, max_z_of(chosen),
                 chosen->rejected ? whereabouts : "", chosen->rejected ? chosen->rejected : "");
    for (int reason = KEPT + 1; reason < REASONS; reason++) {
        if (self->counts[reason] > 0) {
            print_reason(self, reason);
        }
    }
}
