#include <stdlib.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/options/flags.h"
#include "cli/run/execute.h"
#include "cli/run/pipeline.h"

/* Rows come in the input's order, and none from a run that fails, so all wait until the end. */
static bool keep_results(void *context, range chunk, const worker *done) {
    crk_result *results = context;
    memcpy(results + chunk.stack->first_image + chunk.first, done->results,
           (size_t)chunk.count * sizeof *results);
    return true;
}

/* A spreadsheet would run a cell that begins like a formula. "./" names the same file. CSV can hold
 * tabs and line breaks, so only a terminal is spared those. */
static void print_path(const char *path) {
    const bool quoted = strpbrk(path, ",\"\r\n") != NULL;
    const char *kept = strpbrk(path, "\t\r\n") && !isatty(STDOUT_FILENO) ? "\t\r\n" : "";
    printf("%s%s", quoted ? "\"" : "", strchr("=+-@\t\r", path[0]) ? "./" : "");
    for (const char *quote; (quote = strchr(path, '"')); path = quote + 1) {
        char *piece = format_text("%.*s\"\"", (int)(quote - path), path);
        put_visible(stdout, piece, kept);
        free(piece);
    }
    put_visible(stdout, path, kept);
    fputs(quoted ? "\"" : "", stdout);
}

static const char *flag_names(uint32_t flags) {
    return flags & CRK_FLAG_NONFINITE       ? "nonfinite"
           : flags & CRK_FLAG_NO_BACKGROUND ? "no_background"
           : flags & CRK_FLAG_BLANK         ? "blank"
                                            : "";
}

static void print_row(const job *input, const stack *holder, int64_t position, int64_t row,
                      const crk_result *results) {
    const crk_result *result = &results[holder->first_image + position];
    printf("%" PRId64 ",", row + 1);
    print_path(holder->source.path);
    printf(",%" PRId64, row_at(input, holder, position).image + 1);
    if (result->flags & CRK_FLAG_NONFINITE) {
        fputs(",,,,,,", stdout);
    } else {
        printf(",%.9g,%.9g,%.9g,%.9g,%.9g,%.9g", result->mean, result->deviation, result->ramp_x,
               result->ramp_y, result->ramp_offset, result->residual);
    }
    printf(",%s,%" PRIu64 ",%" PRIu64 "\n", flag_names(result->flags), result->coverage.inside,
           result->coverage.outside);
}

static void print_table(const job *input, const crk_result *results) {
    puts("row,file,image,mean,deviation,ramp_x,ramp_y,ramp_offset,residual,flags,inside,outside");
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

static bool measure(const job *input) {
    crk_result *results = allocate((size_t)input->images, sizeof *results);
    range *ranges = whole_ranges(input);
    totals sum = {0};
    const sink table = {.context = results, .take = keep_results};
    const bool ok =
        run_pipeline(input, ranges, input->stack_count, table, &sum) && check_inputs(input);
    if (ok) {
        print_table(input, results);
    }
    if (ok && !input->chosen->quiet) {
        print_note("spot check %s", describe_spot_check(input, &sum).text);
    }
    if (ok && sum.nonfinite.count > 0) {
        char *name = name_image(input, sum.nonfinite.lowest[0]);
        print_warning("%s flagged nonfinite, for a NaN or infinite pixel; the first is %s",
                      count_phrase(sum.nonfinite.count, "image").text, name);
        free(name);
    }
    free(ranges);
    free(results);
    return ok;
}

static bool background(const settings *asked) {
    settings chosen = *asked;
    chosen.measure = true;
    return examine(&chosen, measure);
}

static const flag region_flags[] = {{"--bg-diameter", "D", &diameter_value, FIELD(bg_diameter),
                                     "the background lies outside D (75% of the box)"},
                                    {"--bg-tube-diameter", "D", &diameter_value,
                                     FIELD(bg_tube_diameter), "or outside a helical tube"},
                                    {"--mask-diameter", "D", &diameter_value, FIELD(mask_diameter),
                                     "stands in for --bg-diameter, as in process"},
                                    {"--tube-diameter", "D", &diameter_value, FIELD(tube_diameter),
                                     "and this for --bg-tube-diameter"},
                                    {"--no-ramp", NULL, NULL, FIELD(no_ramp), "fit no plane"},
                                    {0}};

static const usage form = {
    .operands = "IN",
    .takes_input = true,
    .about =
        "Prints a CSV row for each image of a stack or STAR file: its background's mean and\n"
        "deviation, the plane fitted to it and the deviation left, flags (blank, nonfinite), and\n"
        "the pixels counted inside and outside. These are the figures that --normalize uses.\n",
    .examples = "  cryokern background particles.star --bg-diameter 200A > background.csv\n"
                "  cryokern background in.mrcs --bg-diameter 150px | sort -t, -g -k5 | tail\n",
    .groups = {{"Background", region_flags},
               {NULL, angle_flags},
               {"Input", input_flags},
               {NULL, nonfinite_flags},
               {"Running", running_flags},
               {NULL, quiet_flags}}};

int command_background(int argc, char **argv) {
    return run_command(&form, argc, argv, background);
}
