#include <stdlib.h>

#include "cli/commands/background.h"
#include "cli/commands/commands.h"
#include "cli/run/execute.h"
#include "cli/run/measure.h"
#include "cli/run/spot_check.h"

static const char *flag_names(uint32_t flags) {
    return flags & CRK_FLAG_NONFINITE       ? "nonfinite"
           : flags & CRK_FLAG_NO_BACKGROUND ? "no_background"
           : flags & CRK_FLAG_BLANK         ? "blank"
                                            : "";
}

static void print_values(const measurement *image, statistic first, statistic end) {
    for (statistic which = first; which < end; which++) {
        putchar(',');
        if (!(image->flags & CRK_FLAG_NONFINITE)) {
            printf("%.9g", image->values[which]);
        }
    }
}

static void print_row(const job *input, const stack *holder, int64_t position, int64_t row,
                      const measurement *results) {
    const measurement *image = &results[holder->first_image + position];
    printf("%" PRId64 ",", row + 1);
    put_csv_path(stdout, holder->source.path);
    printf(",%" PRId64, row_at(input, holder, position).image + 1);
    print_values(image, STAT_MEAN, STAT_INSIDE_MEAN);
    printf(",%s,%" PRIu64 ",%" PRIu64, flag_names(image->flags), image->inside, image->outside);
    print_values(image, STAT_INSIDE_MEAN, STAT_COARSE);
    putchar('\n');
}

static void print_table(const job *input, const measurement *results) {
    puts("row,file,image,mean,deviation,ramp_x,ramp_y,ramp_offset,residual,flags,inside,outside,"
         "inside_mean,inside_deviation,min,max");
    if (!input->star) {
        for (int64_t image = 0; image < input->images; image++) {
            print_row(input, input->stacks, image, image, results);
        }
        return;
    }
    crk_star_row row = {.size = sizeof row};
    for (int64_t index = 0; crk_star_get_row(input->star, index, &row) == CRK_OK; index++) {
        const stack *holder = &input->stacks[row.stack];
        for (int64_t i = 0; i < (holder->whole_file ? holder->images : 1); i++) {
            print_row(input, holder, holder->whole_file ? i : row.position, index, results);
        }
    }
}

/* Rows come in the input's order, and none from a run that fails, so all wait until the end. */
static bool measure(const job *input) {
    totals sum = {0};
    measurement *results = measure_images(input, &sum);
    if (!results) {
        return false;
    }
    print_table(input, results);
    if (!input->chosen->quiet && input->chosen->verify) {
        print_note("verify %s", describe_comparisons(sum.verified, image_noun(input)).text);
    } else if (!input->chosen->quiet) {
        print_note("spot check %s", describe_spot_check(input, &sum).text);
    }
    if (sum.nonfinite.count > 0) {
        char *name = name_image(input, sum.nonfinite.lowest[0]);
        print_warning("%s flagged nonfinite, for a NaN or infinite pixel; the first is %s",
                      count_phrase(sum.nonfinite.count, "image").text, name);
        free(name);
    }
    free(results);
    return true;
}

static bool background(const settings *asked) {
    settings chosen = *asked;
    chosen.measure = true;
    return examine(&chosen, measure);
}

const flag region_flags[] = {{"--bg-diameter", "D", &diameter_value, FIELD(bg_diameter),
                              "the background lies outside D (75% of the box)"},
                             {"--bg-tube-diameter", "D", &diameter_value, FIELD(bg_tube_diameter),
                              "or outside a helical tube"},
                             {"--mask-diameter", "D", &diameter_value, FIELD(mask_diameter),
                              "stands in for --bg-diameter, as in process"},
                             {"--tube-diameter", "D", &diameter_value, FIELD(tube_diameter),
                              "and this for --bg-tube-diameter"},
                             {"--no-ramp", NULL, NULL, FIELD(no_ramp), "fit no plane"},
                             {0}};

const flag verify_flags[] = {
    {"--verify", NULL, NULL, FIELD(verify), "compare every image with the reference back end"},
    {0}};

static const usage form = {
    .operands = "IN",
    .takes_input = true,
    .about =
        "Prints a CSV row for each image of a stack, or of a STAR or .cs table: its background's\n"
        "mean and deviation, the plane fitted to it and the deviation left, flags (blank,\n"
        "nonfinite), and the pixels counted inside and outside. These are the figures that\n"
        "--normalize uses. Then come the mean and deviation inside, and the image's least and\n"
        "greatest pixel. `cryokern select` drops the rows that stand out in any of "
        "them.\n\n" DIAMETER_HELP,
    .examples = "  cryokern background particles.star --bg-diameter 200A > background.csv\n"
                "  cryokern background in.mrcs --bg-diameter 150px | sort -t, -g -k14 | tail\n",
    .groups = {{"Background", region_flags},
               {NULL, angle_flags},
               {"Input", input_flags},
               {NULL, cryosparc_flags},
               {NULL, nonfinite_flags},
               {"Running", running_flags},
               {NULL, verify_flags},
               {NULL, quiet_flags}}};

int command_background(int argc, char **argv) {
    return run_command(&form, argc, argv, background);
}
