#include "cli/output/report.h"

#include "cli/run/ranks.h"
#include "cli/run/verify.h"

static json_t *json_steps(const outcome *run) {
    const recipe *first = run->output->job->recipes;
    json_t *steps = json_array();
    for (const entry *step = first->entries; step < first->entries + first->entry_count; step++) {
        const crk_coverage zones = run->totals.coverage[step->step];
        json_array_append_new(steps,
                              json_pack("{ss so s{sI sI sI sb}}", "name", step->name, "description",
                                        json_text(step->description.text), "coverage", "inside",
                                        (json_int_t)zones.inside, "edge", (json_int_t)zones.edge,
                                        "outside", (json_int_t)zones.outside, "complete",
                                        coverage_is_complete(run, step)));
    }
    return steps;
}

static json_t *json_boxes(const job *input) {
    json_t *boxes = json_array();
    for (const recipe *steps = input->recipes; steps; steps = steps->next) {
        json_array_append_new(boxes,
                              json_pack("{so so so so}", "input_shape", json_shape(steps->input),
                                        "input_pixel_size", json_size(steps->pixel_size),
                                        "output_shape", json_shape(steps->output),
                                        "output_pixel_size", json_size(steps->output_pixel_size)));
    }
    return boxes;
}

static json_t *json_images(const job *input, const image_list *list) {
    json_t *first = json_array();
    for (int64_t i = 0; i < smaller(list->count, LISTED_IMAGES); i++) {
        const stack *holder = stack_of(input, list->lowest[i]);
        const crk_star_row row = row_at(input, holder, list->lowest[i] - holder->first_image);
        json_array_append_new(first, json_pack("{so sI}", "file", json_text(holder->path), "image",
                                               (json_int_t)row.image + 1));
    }
    return json_pack("{sI so}", "count", (json_int_t)list->count, "first", first);
}

/* A run that fails the check writes no report. */
static json_t *json_verify(const totals *counts) {
    return counts->verified == 0
               ? json_null()
               : json_pack("{sb sI sf sf}", "passed", counts->worst_error <= VERIFY_TOLERANCE,
                           "images", (json_int_t)counts->verified, "error", counts->worst_error,
                           "tolerance", VERIFY_TOLERANCE);
}

void write_report(const outcome *run, FILE *stream) {
    const job *input = run->output->job;
    const totals *counts = &run->totals;
    const json_field fields[] = {{"version", json_string(crk_version())},
                                 {"input", json_text(input->chosen->input)},
                                 {"output", json_text(input->chosen->output)},
                                 {"complete", json_boolean(run->missing_stacks == 0)},
                                 {"backend", json_string(crk_backend_name(input->options.backend))},
                                 {"ranks", json_integer(this_rank().size)},
                                 {"threads", json_integer(input->options.threads)},
                                 {"images", json_integer(counts->images)},
                                 {"images_kept", json_integer(counts->kept_images)},
                                 {"seconds", json_real(run->seconds)},
                                 {"boxes", json_boxes(input)},
                                 {"steps", json_steps(run)},
                                 {"verify", json_verify(counts)},
                                 {"blank", json_images(input, &counts->blank)},
                                 {"no_background", json_images(input, &counts->no_background)},
                                 {"dust_replaced", json_integer((json_int_t)counts->dust)},
                                 {"nonfinite_replaced", json_integer((json_int_t)counts->replaced)},
                                 {"clamped", json_integer((json_int_t)counts->clamped)},
                                 {"warnings", json_warnings()},
                                 {0}};
    print_json(json_of_fields(fields), stream);
}
