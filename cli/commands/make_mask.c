#include "cli/commands/commands.h"
#include "cli/options/flags.h"
#include "cli/run/execute.h"

static const flag mask_flags[] = {
    {"--lowpass", "RES", &resolution_value, FIELD(lowpass), "first remove detail finer than RES"},
    {"--threshold", "T", &threshold_value, FIELD(threshold),
     "voxels of T or more are solid; a number or auto (required)"},
    {"--min-piece", "SHARE", &share_value, FIELD(min_piece),
     "drop pieces under this share of the largest, such as 10%"},
    {"--extend", "X", &shift_value, FIELD(extend),
     "grow the solid by X; negative shrinks it (0px)"},
    {"--edge", "W", &edge_value, FIELD(edge), "width of the cosine edge beyond that (0px)"},
    {"--invert", NULL, NULL, FIELD(invert), "write one minus the mask"},
    {0}};

static bool check(const settings *chosen) {
    return chosen->threshold.given ? check_operands(chosen)
                                   : FAIL("make-mask needs --threshold: give auto or a number");
}

static const usage form = {
    .operands = "IN OUT",
    .takes_input = true,
    .takes_output = true,
    .about =
        "Makes a soft mask from a map, or from each image of a stack: threshold, extend, cosine\n"
        "edge. A bare number means A for the resolution, and pixels for X and W.\n\n"
        "--threshold auto chooses T from the map, and supplies RES, X and W where none is given.\n",
    .examples =
        "  cryokern make-mask map.mrc mask.mrc --threshold auto\n"
        "  cryokern make-mask map.mrc mask.mrc --threshold auto --min-piece 10% --edge 20A\n"
        "  cryokern make-mask map.mrc mask.mrc --lowpass 15A --threshold 0.02 --extend 3 --edge "
        "6\n",
    .groups = {{"Mask", mask_flags},
               {"Input", input_flags},
               {NULL, cryosparc_flags},
               {NULL, nonfinite_flags},
               {"Output", output_flags},
               {"Running", running_flags}},
    .check = check};

int command_make_mask(int argc, char **argv) {
    return run_command(&form, argc, argv, execute);
}
