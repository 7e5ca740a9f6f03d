#include <signal.h>
#include <strings.h>

#include "cli/commands/commands.h"
#include "cli/options/flags.h"
#include "cli/postprocess/postprocess.h"

static bool postprocess(const settings *chosen) {
    postprocessing self = {.chosen = chosen, .started = seconds_now()};
    /* A warning to a pipe that nobody reads any more must not end the work halfway. */
    const sighandler_t on_broken_pipe = signal(SIGPIPE, SIG_IGN);
    const bool ok = open_inputs(&self) && create_products(&self) && load_maps(&self) &&
                    prepare_mask(&self) && measure_fsc(&self) && sharpen(&self) &&
                    write_products(&self);
    if (ok && !chosen->quiet) {
        summarise_postprocessing(&self);
    }
    close_products(&self);
    close_inputs(&self);
    signal(SIGPIPE, on_broken_pipe);
    return ok;
}

static bool read_bfactor(const char *text, void *field) {
    real_or_auto *bfactor = field;
    bfactor->automatic = strcmp(text, "auto") == 0;
    return bfactor->automatic || parse_real(text, &bfactor->value);
}

static bool read_limit(const char *text, void *field) {
    length_or_auto *resolution = field;
    resolution->automatic = strcmp(text, "auto") == 0;
    return resolution->automatic || resolution_value.read(text, &resolution->amount);
}

static const value_kind bfactor_value = {read_bfactor, "auto or a number, such as -80"};
static const value_kind limit_value = {read_limit, "auto or a resolution above 0, such as 3.5A"};

static const flag fsc_flags[] = {
    {"--mask", "FILE|auto", &path_value, FIELD(mask_file),
     "a mask file, or make one and write it to OUT_mask.mrc"},
    {"--randomize-from", "RES", &resolution_value, FIELD(randomize_from),
     "test the mask with random phases from here (FSC < 0.8)"},
    {"--force-mask", NULL, NULL, FIELD(force_mask), "use the masked FSC even if it is the worse"},
    {"--seed", "N", &seed_value, FIELD(seed), "of the random phases (0)"},
    {0}};

static const flag map_flags[] = {
    {"--mtf", "FILE.star", &path_value, FIELD(mtf), "divide by the detector's MTF"},
    {"--mtf-angpix", "A", &pixel_size_value, FIELD(mtf_angpix),
     "the detector's pixel size (the map's)"},
    {"--no-fsc-weighting", NULL, NULL, FIELD(no_fsc_weighting),
     "do not weight the shells by their FSC"},
    {"--bfactor", "B|auto", &bfactor_value, FIELD(sharpening),
     "in A^2, negative to sharpen, or fit one (none)"},
    {"--fit-from", "RES", &resolution_value, FIELD(fit_from), "the coarse end of that fit (10A)"},
    {"--fit-to", "RES|auto", &limit_value, FIELD(fit_to),
     "its fine end; auto is the resolution found (Nyquist)"},
    {"--lowpass", "RES|auto", &limit_value, FIELD(final_lowpass),
     "remove finer detail; auto is the resolution found"},
    {0}};

static const flag half_flags[] = {
    {"--angpix", "A", &pixel_size_value, FIELD(angpix), "pixel size in A, in place of the files'"},
    {"--volume", NULL, NULL, FIELD(volume),
     "take each file for a map, whatever its name or header"},
    {0}};

static const flag result_flags[] = {
    {"--float16", NULL, NULL, FIELD(float16), "write half precision (MRC mode 12)"},
    {"--report", "FILE.json", &path_value, FIELD(report),
     "write the findings, coverage and timing as JSON"},
    {"--verify", NULL, NULL, FIELD(verify), "compare every step with the reference back end"},
    {"--quiet", NULL, NULL, FIELD(quiet), "print only warnings and errors"},
    {0}};

static bool check(const settings *chosen) {
    const char *ending = strrchr(file_name(chosen->output), '.');
    if (!ending || (strcasecmp(ending, ".mrc") != 0 && strcasecmp(ending, ".map") != 0)) {
        return FAIL("%s: name the output map OUT.mrc; OUT_masked.mrc, OUT.star and OUT_fsc.xml go "
                    "beside it",
                    chosen->output);
    }
    const bool masks = chosen->mask_file != NULL, fits = chosen->sharpening.automatic;
    const rule rules[] = {
        {given(chosen->randomize_from), masks, "--randomize-from needs --mask"},
        {chosen->force_mask, masks, "--force-mask needs --mask"},
        {chosen->seed.given, masks, "--seed needs --mask, as only its test has random phases"},
        {chosen->mtf_angpix.given, chosen->mtf != NULL, "--mtf-angpix needs --mtf"},
        {given(chosen->fit_from), fits, "--fit-from needs --bfactor auto"},
        {given(chosen->fit_to.amount) || chosen->fit_to.automatic, fits,
         "--fit-to needs --bfactor auto"}};
    return check_rules(rules, sizeof rules / sizeof *rules);
}

static const usage form = {
    .operands = "HALF1 HALF2 OUT.mrc",
    .takes_input = true,
    .takes_second_input = true,
    .takes_output = true,
    .about =
        "Measures the FSC of two unfiltered half maps, gives the resolution and a verdict on the\n"
        "mask, and weights and sharpens their mean. Writes OUT.mrc, OUT_masked.mrc, OUT.star for\n"
        "RELION's later jobs and OUT_fsc.xml for EMDB. A bare resolution is in A.\n",
    .examples =
        "  cryokern postprocess half1.mrc half2.mrc post.mrc --mask auto --bfactor auto\n"
        "  cryokern postprocess half1.mrc half2.mrc post.mrc --mask mask.mrc --plot fsc.svg\n",
    .groups = {{"FSC", fsc_flags},
               {"Map", map_flags},
               {"Input", half_flags},
               {NULL, nonfinite_flags},
               {"Output", plot_flags},
               {NULL, result_flags},
               {"Running", running_flags}},
    .check = check};

int command_postprocess(int argc, char **argv) {
    return run_command(&form, argc, argv, postprocess);
}
