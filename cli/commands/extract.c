#include "cli/commands/commands.h"
#include "cli/options/steps.h"
#include "cli/run/execute.h"

static const flag box_flags[] = {{"--box", "N", &side_value, FIELD(box_side),
                                  "the even side to cut, in micrograph pixels (required)"},
                                 {"--ctf-box", "P", &side_value, FIELD(ctf_box),
                                  "apply the CTF in this larger box, then crop to N"},
                                 {0}};

static const flag coordinate_flags[] = {
    {"--coord-suffix", "S", &path_value, FIELD(coord_suffix),
     "a file for each micrograph: its stem and S (.star, .box, text)"},
    {"--coord-dir", "DIR", &path_value, FIELD(coord_dir),
     "where those files are (beside the micrographs)"},
    {"--coords", "FILE", &path_value, FIELD(coords),
     "or a STAR list of such files, or one file for all"},
    {"--reextract", "FILE.star", &path_value, FIELD(reextract), "or the rows of a particle table"},
    {"--recenter", NULL, NULL, FIELD(recenter), "move each box by its row's refined origin"},
    {"--recenter-at", "X,Y,Z", &point_value, FIELD(recenter_at),
     "and onto this point of the reference (0,0,0)"},
    {"--reset-offsets", NULL, NULL, FIELD(reset_offsets), "or set the origins to 0"},
    {"--micrograph-ctfs", NULL, NULL, FIELD(micrograph_ctfs),
     "take the micrographs' CTFs and optics, not the rows'"},
    {"--helix", NULL, NULL, FIELD(helix), "rows are helical segments; drop those near the border"},
    {"--helical-step", "D", &distance_value, FIELD(helical_step),
     "or the two ends of tubes, to cut a segment every D A"},
    {"--bimodal-priors", NULL, NULL, FIELD(bimodal_priors), "segments may point either way"},
    {0}};

static const flag no_flags[] = {{0}};

static bool names_cs_file(const settings *chosen) {
    const char *const names[] = {chosen->input, chosen->output, chosen->coords, chosen->reextract,
                                 chosen->coord_suffix};
    bool found = false;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        found |= crk_format_of_name(names[i]) == CRK_FORMAT_CS;
    }
    return found;
}

static bool check(const settings *chosen) {
    const int sources = !!chosen->coord_suffix + !!chosen->coords + !!chosen->reextract;
    const rule rules[] = {
        {true, chosen->box_side > 0, "extract needs --box"},
        {true, chosen->box_side % 2 == 0, "--box must be even"},
        {chosen->coord_dir != NULL, chosen->coord_suffix != NULL,
         "--coord-dir needs --coord-suffix"},
        {true, sources == 1, "extract needs one of --coord-suffix, --coords and --reextract"},
        {true, !names_cs_file(chosen),
         "extract works on STAR files, not on cryoSPARC's; convert those with pyem's "
         "csparc2star.py, and take the output back with cryoSPARC's Import Particle Stack job"},
        {true,
         crk_format_of_name(chosen->input) == CRK_FORMAT_STAR &&
             crk_format_of_name(chosen->output) == CRK_FORMAT_STAR,
         "extract reads a STAR file that lists micrographs and writes one of particles, so both "
         "names must end in .star"},
        {chosen->ctf_box > 0, applies_ctf(chosen),
         "--ctf-box needs --phase-flip or --premultiply-ctf"},
        {chosen->ctf_box > 0, chosen->ctf_box % 2 == 0 && chosen->ctf_box >= chosen->box_side,
         "--ctf-box must be even, and no smaller than --box"},
        {chosen->recenter || chosen->reset_offsets || chosen->micrograph_ctfs,
         chosen->reextract != NULL,
         "--recenter, --reset-offsets and --micrograph-ctfs need --reextract"},
        {chosen->recenter_at.unit != UNIT_NOT_GIVEN, chosen->recenter,
         "--recenter-at needs --recenter"},
        {chosen->helical_step.given, !chosen->reextract,
         "--helical-step takes the ends of tubes, which --reextract does not have"},
        {chosen->bimodal_priors, cuts_segments(chosen),
         "--bimodal-priors needs --helix or --helical-step"},
    };
    return check_rules(rules, sizeof rules / sizeof *rules) && check_steps(chosen);
}

static const usage form = {
    .operands = "MICROGRAPHS.star OUT.star",
    .takes_input = true,
    .takes_output = true,
    .about = "Cuts boxes from MRC or TIFF micrographs and runs steps 1 to 4 of process over them.\n"
             "Writes a stack for each micrograph, and a particle table for RELION.\n\n"
             "A length takes a unit: 200A, or 150px of the output box. A bare number means A for\n"
             "diameters and resolutions, and pixels for edges.\n",
    .examples =
        "  cryokern extract micrographs_ctf.star Extract/p.star --coords AutoPick/autopick.star "
        "\\\n"
        "      --box 360 --resize 128 --normalize --invert --preview check.png\n"
        "  cryokern extract micrographs_ctf.star Big/p.star --reextract run_data.star --recenter "
        "\\\n"
        "      --box 360 --normalize --invert\n"
        "  cryokern extract micrographs_ctf.star Tubes/p.star --coord-suffix _ends.star \\\n"
        "      --helical-step 14.25 --box 256 --normalize --bg-tube-diameter 200A\n",
    .groups = {{"Boxes", box_flags},
               {"Coordinates", coordinate_flags},
               PROCESS_FLAG_GROUPS(no_flags)},
    .check = check};

int command_extract(int argc, char **argv) {
    return run_command(&form, argc, argv, execute);
}
