/* The summary and the report, which add the findings to those of other commands. */
#include "cli/postprocess/postprocess.h"

static outcome outcome_of(const postprocessing *self, const targets *output) {
    return (outcome){
        .output = output, .totals = self->totals, .seconds = seconds_now() - self->started};
}

/* 0 if nothing is resolved. */
static double resolution_at(const postprocessing *self, int32_t shell) {
    return shell > 0 ? self->box / shell : 0;
}

void report_postprocessing(const postprocessing *self, FILE *stream) {
    const targets output = {.job = self->halves};
    const outcome run = outcome_of(self, &output);
    const json_field findings[] = {
        {"second_input", json_text(self->chosen->second_input)},
        {"resolution", json_real(final_resolution(self))},
        {"resolution_unmasked", json_size(resolution_at(self, self->verdict.unmasked_shell))},
        {"bfactor", json_real(self->bfactor)},
        {"mask_verdict", json_string(verdict_name(self))},
        {0}};
    json_t *report = report_of(&run);
    json_object_update_new(report, json_of_fields(findings));
    print_json(report, stream);
}

static void print_files(const postprocessing *self) {
    print_heading("input");
    print_result("%s and %s", self->chosen->input, self->chosen->second_input);
    print_heading("");
    puts(box_phrase(self->shape, self->builder.recipe->pixel_size).text);
    print_heading("output");
    for (int i = 0; i < PRODUCTS; i++) {
        if (self->paths[i]) {
            put_visible(stdout, self->paths[i], "");
            fputs(i + 1 < PRODUCTS ? ", " : "\n", stdout);
        }
    }
}

static phrase resolution_phrase(const postprocessing *self, int32_t shell) {
    return shell > 0 ? phrase_of("%.2f A", resolution_at(self, shell)) : phrase_of("nothing");
}

static void print_findings(const postprocessing *self) {
    const phrase masked = resolution_phrase(self, self->verdict.corrected_shell);
    const phrase unmasked = resolution_phrase(self, self->verdict.unmasked_shell);
    print_heading("resolution");
    printf("%.2f A at FSC = %g", final_resolution(self), CRK_FSC_THRESHOLD);
    if (self->mask) {
        printf(": %s masked and corrected, %s unmasked", masked.text, unmasked.text);
    }
    putchar('\n');
    print_heading("B-factor");
    if (self->chosen->sharpening.automatic) {
        printf("%.1f A^2, fitted from %.2f to %.2f A\n", self->bfactor, self->box / self->fit.first,
               self->box / self->fit.last);
    } else if (self->bfactor != 0) {
        printf("%g A^2, as given%s\n", self->bfactor,
               self->bfactor > 0 ? ", which blurs the map: a negative one sharpens it" : "");
    } else {
        puts("none: to sharpen the map, add --bfactor auto or a number");
    }
    print_heading("mask");
    printf("%s: %s\n", verdict_name(self), verdict_advice(self).text);
}

void summarise_postprocessing(const postprocessing *self) {
    const targets output = {.job = self->halves};
    const outcome run = outcome_of(self, &output);
    print_files(self);
    print_work(&run);
    print_findings(self);
}
