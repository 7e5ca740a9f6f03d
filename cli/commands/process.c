#include "cli/commands/commands.h"
#include "cli/options/steps.h"
#include "cli/run/execute.h"

static const usage form = {
    .operands = "IN OUT",
    .takes_input = true,
    .takes_output = true,
    .about = "Runs steps 1 to 4 over an MRC or TIFF stack, a map or a STAR or .cs table, in that\n"
             "order whatever the order of the flags. With no step it converts.\n\n"
             "A length takes a unit: 200A, or 150px or 85% of the output box. A bare number means\n"
             "A for diameters and resolutions, and pixels for edges.\n",
    .examples =
        "  cryokern process in.mrcs out.mrcs --angpix 1.34 --lowpass 8A --mask-diameter 200A\n"
        "  cryokern process particles.star small/particles.star --resize 128 --normalize\n"
        "  cryokern process particles.star white/particles.star --phase-flip --whiten\n"
        "  cryokern process J42/extracted_particles.cs small/particles.cs --resize 128\n"
        "  cryokern process map.mrc sharp.mrc --bfactor -80 --lowpass 3.5A --mask mask.mrc\n"
        "  cryokern process in.tif out.mrcs\n",
    .groups = {PROCESS_FLAG_GROUPS(cryosparc_flags)},
    .check = check_steps};

int command_process(int argc, char **argv) {
    return run_command(&form, argc, argv, execute);
}
