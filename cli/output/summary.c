#include <stdlib.h>

#include "cli/output/report.h"
#include "cli/run/ranks.h"
#include "cli/run/spot_check.h"

enum { NAMED_IMAGES = 10, DESCRIBED_RECIPES = 4 };

void print_heading(const char *heading) {
    printf("%-10s ", heading);
}

static void print_boxes(const job *input, bool of_output) {
    for (const recipe *steps = input->recipes; steps; steps = steps->next) {
        if (steps->number == DESCRIBED_RECIPES) {
            printf("%10s and other sizes\n", "");
            break;
        }
        print_heading("");
        puts(of_output ? box_phrase(steps->output, steps->output_pixel_size).text
                       : box_phrase(steps->source, steps->pixel_size).text);
    }
}

static void print_files(const outcome *run) {
    const job *input = run->output->job;
    const settings *chosen = input->chosen;
    print_heading("input");
    put_visible(stdout, chosen->input, "");
    printf(": %s", count_phrase(input->images, image_noun(input)).text);
    if (input->star) {
        printf(" in %s\n",
               count_phrase(input->stack_count, input->recipes->extracts ? "micrograph" : "stack")
                   .text);
    } else {
        crk_file_info file = {.size = sizeof file};
        (void)crk_reader_info(input->first_reader, &file);
        printf(", as %s\n", file.layout_reason);
    }
    print_boxes(input, false);
    print_heading("output");
    put_visible(stdout, chosen->output, "");
    printf(": %s", chosen->float16 ? "float16" : "float32");
    if (run->missing_stacks > 0) {
        printf(", not yet written: it waits for %s of other shards",
               count_phrase(run->missing_stacks, "stack").text);
    } else if (run->output->to_star) {
        printf(", with %s beside it", count_phrase(run->output->count, "stack").text);
    }
    putchar('\n');
    if (chosen->resize || chosen->window || input->recipes->extracts) {
        print_boxes(input, true);
    }
}

static void print_step(const outcome *run, int index) {
    const recipe *first = run->output->job->recipes;
    for (const recipe *steps = first; steps && steps->number < DESCRIBED_RECIPES;
         steps = steps->next) {
        const char *words = steps->entries[index].description.text;
        if (steps == first || strcmp(words, first->entries[index].description.text) != 0) {
            print_heading(steps == first ? steps->entries[index].name : "");
            print_result("%s", words);
        }
    }
    const entry *step = &first->entries[index];
    const crk_coverage zones = run->totals.coverage[step->step];
    print_heading("");
    printf("coverage %s: %" PRIu64 " inside, %" PRIu64 " edge, %" PRIu64 " outside\n",
           coverage_is_complete(run, step) ? "complete" : "INCOMPLETE", zones.inside, zones.edge,
           zones.outside);
}

static void print_images(const job *input, const char *heading, const image_list *list) {
    for (int64_t i = 0; i < smaller(list->count, NAMED_IMAGES); i++) {
        char *name = name_image(input, list->lowest[i]);
        print_heading(i == 0 ? heading : "");
        print_result("%s", name);
        free(name);
    }
    if (list->count > NAMED_IMAGES) {
        print_heading("");
        printf("and %" PRId64 " more\n", list->count - NAMED_IMAGES);
    }
}

static void print_count(const char *heading, uint64_t count, const char *noun, const char *fate) {
    if (count > 0) {
        print_heading(heading);
        printf("%s %s\n", count_phrase((int64_t)count, noun).text, fate);
    }
}

static void print_extraction(const job *input) {
    const crk_star_info *table = &input->star_info;
    print_count("skipped", (uint64_t)table->missing_micrographs, "micrograph", "not found");
    print_count("skipped", (uint64_t)table->empty_micrographs, "micrograph", "without coordinates");
    print_count("skipped", (uint64_t)table->stray_rows, "row", "without a micrograph");
    print_count("skipped", (uint64_t)table->dropped_segments, "segment",
                "within half a box of the border");
    print_count("border", (uint64_t)input->boxes_over_border, "image",
                "partly off the micrograph, whose edge pixels repeat");
}

static void print_speed(const outcome *run) {
    const job *input = run->output->job;
    print_heading("back end");
    printf("%s", crk_backend_name(input->options.backend));
    crk_device_info device = {.size = sizeof device};
    if (input->options.backend == CRK_BACKEND_CUDA &&
        crk_device_query(input->options.device, &device) == CRK_OK) {
        printf(" (%s)", device.name);
    }
    printf("%s", input->options.plain_kernels ? ", plain kernels" : "");
    printf(", %s", count_phrase(input->options.threads, "thread").text);
    if (this_rank().size > 1) {
        printf(" on each of %d ranks", this_rank().size);
    }
    putchar('\n');
    const double rate = (double)run->totals.images / run->seconds;
    print_heading("speed");
    printf("%s in %.3f s, %.*f %ss/s\n", count_phrase(run->totals.images, image_noun(input)).text,
           run->seconds, rate < 10 ? 2 : 0, rate, image_noun(input));
}

void print_work(const outcome *run) {
    const job *input = run->output->job;
    const totals *counts = &run->totals;
    for (int i = 0; counts->images > 0 && i < input->recipes->entry_count; i++) {
        print_step(run, i);
    }
    if (counts->masks.masks > 0) {
        print_mask_facts(input->chosen, input->recipes, &counts->masks);
    }
    print_extraction(input);
    print_count("resumed", (uint64_t)counts->kept_images, image_noun(input),
                "kept from an earlier run");
    print_count("non-finite", counts->replaced, "pixel", "replaced");
    print_count("hidden", counts->hidden, "frame", "written as zeros");
    print_count("dust", counts->dust, "pixel", "replaced");
    print_count("float16", counts->clamped, "value", "clamped");
    print_images(input, "blank", &counts->blank);
    print_images(input, "unmasked", &counts->no_background);
    if (counts->verified.images > 0) {
        print_heading("verify");
        puts(describe_comparisons(counts->verified, image_noun(input)).text);
    } else if (input->recipes->step_count > 0) {
        print_heading("spot check");
        puts(describe_spot_check(input, counts).text);
    }
    print_speed(run);
}

void print_summary(const outcome *run) {
    print_files(run);
    print_work(run);
}

/* "image 3 of a.mrcs and 7 more", to be freed. */
static char *name_images(const job *input, const image_list *list) {
    char *first = name_image(input, list->lowest[0]);
    char *all = format_text(
        "%s%s", first,
        list->count > 1 ? phrase_of(" and %" PRId64 " more", list->count - 1).text : "");
    free(first);
    return all;
}

static void warn_of_images(const job *input, const image_list *list, const char *fault) {
    if (list->count > 0) {
        char *names = name_images(input, list);
        print_warning("%s: %s", fault, names);
        free(names);
    }
}

static void warn_of_made_masks(const job *input, const totals *counts) {
    for (mask_flaw flaw = 0; flaw < MASK_FLAWS; flaw++) {
        const image_list *list = &counts->flawed_masks[flaw];
        if (list->count > 0) {
            char *names = name_images(input, list);
            warn_of_flaw(flaw, input->images > 1 ? names : input->chosen->input, &counts->masks,
                         stack_of(input, list->lowest[0])->recipe);
            free(names);
        }
    }
}

void warn_of_results(const outcome *run) {
    const job *input = run->output->job;
    warn_of_images(input, &run->totals.blank, "blank, so not scaled");
    warn_of_images(input, &run->totals.no_background, "without any background, so left unchanged");
    warn_of_made_masks(input, &run->totals);
}
