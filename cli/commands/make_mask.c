#include "cli/commands/commands.h"
#include "cli/options/flags.h"
#include "cli/run/execute.h"

static const flag mask_flags[] = {
    {"--lowpass", "RES", &diameter_value, FIELD(lowpass), "first remove detail finer than RES"},
    {"--threshold", "T", &real_value, FIELD(threshold), "voxels of T or more are solid (required)"},
    {"--extend", "X", &shift_value, FIELD(extend),
     "grow the solid by X; negative shrinks it (0px)"},
    {"--edge", "W", &edge_value, FIELD(edge), "width of the cosine edge beyond that (0px)"},
    {"--invert", NULL, NULL, FIELD(invert), "write one minus the mask"},
    {0}};

static bool check(const settings *chosen) {
    return chosen->threshold.given ? check_operands(chosen) : FAIL("make-mask needs --threshold");
}

static const usage form = {
    .operands = "IN OUT",
    .takes_input = true,
    .takes_output = true,
    .about =
        "Makes a soft mask from a map, or from each image of a stack: threshold, extend, cosine\n"
        "edge. A bare number means A for the resolution, and pixels for X and W.\n",
    .examples = "  cryokern make-mask map.mrc mask.mrc --threshold 0.02 --extend 3 --edge 6\n"
                "  cryokern make-mask map.mrc mask.mrc --lowpass 15A --threshold 0.01 --edge 8A\n",
    .groups = {{"Mask", mask_flags},
               {"Input", input_flags},
               {NULL, nonfinite_flags},
               {"Output", output_flags},
               {"Running", running_flags}},
    .check = check};

int command_make_mask(int argc, char **argv) {
    return run_command(&form, argc, argv, execute);
}
