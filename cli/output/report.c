#include "cli/output/report.h"

#include "cli/run/ranks.h"
#include "cli/run/spot_check.h"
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
        json_array_append_new(first, json_pack("{so sI}", "file", json_text(holder->source.path),
                                               "image", (json_int_t)row.image + 1));
    }
    return json_pack("{sI so}", "count", (json_int_t)list->count, "first", first);
}

/* A run that fails a comparison writes no report, but an inconclusive spot check only warns. */
static json_t *json_compared(compared made) {
    return json_pack("{sb sI sf sf}", "passed", made.images > 0 && made.error <= VERIFY_TOLERANCE,
                     "images", (json_int_t)made.images, "error", made.error, "tolerance",
                     VERIFY_TOLERANCE);
}

static json_t *json_spot_check(const job *input, const totals *counts) {
    json_t *check = json_compared(counts->spot_checked);
    json_object_set_new(check, "skipped",
                        counts->spot_checked.images > 0
                            ? json_null()
                            : json_string(why_no_spot_check(input, counts)));
    return check;
}

static json_t *json_extraction(const job *input) {
    const crk_star_info *table = &input->star_info;
    const json_field fields[] = {
        {"micrographs", json_integer(input->stack_count)},
        {"micrographs_missing", json_integer(table->missing_micrographs)},
        {"micrographs_without_coordinates", json_integer(table->empty_micrographs)},
        {"rows_without_micrograph", json_integer(table->stray_rows)},
        {"segments_dropped", json_integer(table->dropped_segments)},
        {"boxes_over_border", json_integer(input->boxes_over_border)},
        {0}};
    return json_of_fields(fields);
}

static json_t *json_solid(const mask_facts *made) {
    const json_field fields[] = {{"lowest_threshold", json_real(made->lowest_threshold)},
                                 {"highest_threshold", json_real(made->highest_threshold)},
                                 {"share", json_real(solid_share(made))},
                                 {"pieces", json_integer(made->pieces)},
                                 {"pieces_dropped", json_integer(made->dropped_pieces)},
                                 {0}};
    return json_of_fields(fields);
}

json_t *report_of(const outcome *run) {
    const job *input = run->output->job;
    const totals *counts = &run->totals;
    const json_field fields[] = {
        {"version", json_string(crk_version())},
        {"input", json_text(input->chosen->input)},
        {"output", json_text(input->chosen->output)},
        {"complete", json_boolean(run->missing_stacks == 0)},
        {"backend", json_string(crk_backend_name(input->options.backend))},
        {"plain_kernels", json_boolean(input->options.plain_kernels)},
        {"ranks", json_integer(this_rank().size)},
        {"threads", json_integer(input->options.threads)},
        {"images", json_integer(counts->images)},
        {"images_kept", json_integer(counts->kept_images)},
        {"seconds", json_real(run->seconds)},
        {"boxes", json_boxes(input)},
        {"extraction", input->recipes->extracts ? json_extraction(input) : json_null()},
        {"steps", json_steps(run)},
        {"solid", counts->masks.masks > 0 ? json_solid(&counts->masks) : json_null()},
        {"verify", counts->verified.images > 0 ? json_compared(counts->verified) : json_null()},
        {"spot_check", json_spot_check(input, counts)},
        {"blank", json_images(input, &counts->blank)},
        {"no_background", json_images(input, &counts->no_background)},
        {"hidden_frames", json_integer((json_int_t)counts->hidden)},
        {"dust_replaced", json_integer((json_int_t)counts->dust)},
        {"nonfinite_replaced", json_integer((json_int_t)counts->replaced)},
        {"clamped", json_integer((json_int_t)counts->clamped)},
        {"warnings", json_warnings()},
        {0}};
    return json_of_fields(fields);
}
