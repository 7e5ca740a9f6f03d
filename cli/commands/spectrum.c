#include "cli/commands/commands.h"
#include "cli/options/flags.h"
#include "cli/output/targets.h"
#include "cli/output/temporary.h"
#include "cli/plot/spectra.h"
#include "cli/run/execute.h"
#include "cli/run/spectra.h"
#include "cli/run/spot_check.h"

/* Shell 0 has no resolution, and only repeats shell 1. */
static void print_group(const recipe *steps, int32_t group) {
    const noise_spectrum *noise = steps->spectra;
    const double box = (double)noise->shape.nx * steps->pixel_size;
    for (int32_t shell = 1; shell < noise->shells; shell++) {
        printf("%" PRId64 ",%d,%s,%.9g\n", steps->groups[group], shell,
               box > 0 ? phrase_of("%.7g", box / shell).text : "",
               noise->power[group * noise->shells + shell]);
    }
}

static void print_table(const recipe *first) {
    puts("group,shell,resolution,power");
    const recipe *steps = first;
    do {
        for (int32_t group = 0; group < steps->group_count; group++) {
            print_group(steps, group);
        }
    } while ((steps = steps->next));
}

static bool write_plot(const job *input) {
    crk_output *file = NULL;
    bool ok = create_output(&file, input->chosen->plot);
    if (ok) {
        plot_spectra(crk_output_stream(file), input);
        ok = succeeded(crk_output_commit(file));
    }
    close_output(file);
    return ok;
}

static bool measure(const job *input) {
    const recipe *first = input->recipes;
    const char *plot = input->chosen->plot;
    totals sum = {0};
    if ((plot && !(check_names(input, &plot, 1) && can_create(plot))) ||
        !measure_spectra(input, &sum) || !check_inputs(input) || (plot && !write_plot(input))) {
        return false;
    }
    print_table(first);
    if (first->next) {
        print_warning(
            "%s has images of several boxes or pixel sizes, and each kind has rows of its own",
            input->chosen->input);
    }
    if (!input->chosen->quiet) {
        print_note("measured %" PRId64 " of %s, %s", sum.images,
                   count_phrase(input->images, image_noun(input)).text,
                   first->spectra->region.text);
        print_note("spot check %s", describe_spot_check(input, &sum).text);
    }
    return true;
}

static bool spectrum(const settings *asked) {
    settings chosen = *asked;
    chosen.spectrum = true;
    return examine(&chosen, measure);
}

static const flag region_flags[] = {{"--bg-diameter", "D", &diameter_value, FIELD(bg_diameter),
                                     "the background lies outside D (75% of the box)"},
                                    {"--mask-edge", "W", &edge_value, FIELD(mask_edge),
                                     "and rises from there over this width (5px)"},
                                    {0}};

static const usage form = {
    .operands = "IN",
    .takes_input = true,
    .about =
        "Prints the power spectrum of the background of a stack, or of each optics group of a\n"
        "table, as CSV: group, shell, resolution in A, power. It is measured on an evenly\n"
        "spread sample, and is what --whiten and --mask-fill colored use.\n\n" DIAMETER_HELP,
    .examples = "  cryokern spectrum particles.star --bg-diameter 200A > spectrum.csv\n"
                "  cryokern spectrum particles.star --plot spectrum.svg > spectrum.csv\n",
    .groups = {{"Background", region_flags},
               {"Input", input_flags},
               {NULL, cryosparc_flags},
               {NULL, nonfinite_flags},
               {"Output", plot_flags},
               {"Running", running_flags},
               {NULL, quiet_flags}}};

int command_spectrum(int argc, char **argv) {
    return run_command(&form, argc, argv, spectrum);
}
