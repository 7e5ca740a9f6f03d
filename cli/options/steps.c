#include "cli/options/steps.h"

#include "cli/run/execute.h"

const flag fourier_flags[] = {
    {"--phase-flip", NULL, NULL, FIELD(phase_flip), "flip phases by the sign of each row's CTF"},
    {"--premultiply-ctf", NULL, NULL, FIELD(premultiply_ctf), "or multiply by that CTF"},
    {"--intact-first-peak", NULL, NULL, FIELD(intact_first_peak),
     "take the CTF as 1 up to its first peak"},
    {"--whiten", NULL, NULL, FIELD(whiten), "flatten each optics group's background spectrum"},
    {"--lowpass", "RES", &resolution_value, FIELD(lowpass), "remove detail finer than RES"},
    {"--highpass", "RES", &resolution_value, FIELD(highpass), "remove detail coarser than RES"},
    {"--filter-edge", "SHELLS", &width_value, FIELD(filter_edge), "width of their cosine edge (2)"},
    {"--bfactor", "B", &real_value, FIELD(bfactor), "in A^2: positive blurs, negative sharpens"},
    {0}};

const flag resize_flags[] = {
    {"--resize", "N", &side_value, FIELD(resize), "Fourier crop or pad; N is the new longest side"},
    {"--window", "N", &side_value, FIELD(window), "then crop or zero-pad to N pixels"},
    {0}};

const flag normalize_flags[] = {
    {"--normalize", NULL, NULL, FIELD(normalize), "give the background mean 0 and deviation 1"},
    {"--bg-diameter", "D", &diameter_value, FIELD(bg_diameter),
     "background lies outside D (the mask's, else 75% of the box)"},
    {"--bg-tube-diameter", "D", &diameter_value, FIELD(bg_tube_diameter),
     "or outside a helical tube (the mask's)"},
    {"--no-ramp", NULL, NULL, FIELD(no_ramp), "subtract its mean instead of a fitted plane"},
    {"--white-dust", "S", &positive_value, FIELD(white_dust),
     "replace pixels over S deviations above the mean"},
    {"--black-dust", "S", &positive_value, FIELD(black_dust), "and those that far below it"},
    {"--invert", NULL, NULL, FIELD(invert), "then reverse the contrast"},
    {0}};

const flag mask_flags[] = {
    {"--mask-diameter", "D", &diameter_value, FIELD(mask_diameter), "keep a circle or sphere"},
    {"--mask-edge", "W", &edge_value, FIELD(mask_edge), "width of the soft edge beyond it (5px)"},
    {"--mask-profile", "NAME", &profile_value, FIELD(mask_profile),
     "of that edge: cosine (default) or linear"},
    {"--mask", "FILE", &path_value, FIELD(mask_file), "or use this mask, resampled if need be"},
    {"--mask-fill", "FILL", &fill_value, FIELD(mask_fill),
     "background (default), noise, colored or a number"},
    {"--tube-diameter", "D", &diameter_value, FIELD(tube_diameter),
     "keep a helical tube, within that circle or sphere"},
    {0}};

const flag job_flags[] = {
    {"--seed", "N", &seed_value, FIELD(seed), "of noise fill and dust replacement (0)"},
    {"--shard", "I/N", &shard_value, FIELD(shard), "do share I of N of a table's stacks"},
    {"--resume", NULL, NULL, FIELD(resume), "keep stacks that the same job finished earlier"},
    {0}};

bool check_steps(const settings *chosen) {
    const bool drawn_mask = given(chosen->mask_diameter) || given(chosen->tube_diameter);
    const rule rules[] = {
        {chosen->phase_flip, !chosen->premultiply_ctf,
         "--phase-flip and --premultiply-ctf contradict each other"},
        {chosen->intact_first_peak, applies_ctf(chosen),
         "--intact-first-peak needs --phase-flip or --premultiply-ctf"},
        {applies_ctf(chosen), crk_names_table(chosen->input),
         "--phase-flip and --premultiply-ctf take each image's CTF from its row, so the input must "
         "be a STAR file or a .cs file"},
        {chosen->premultiply_ctf, !is_for_cryosparc(chosen),
         "a .cs file cannot record --premultiply-ctf, so cryoSPARC would apply the CTF twice; name "
         "a "
         "stack (.mrcs) as the output, or convert the table with pyem's csparc2star.py first"},
        {uses_spectrum(chosen) && draws_a_tube(chosen), given(chosen->bg_diameter),
         "--whiten and --mask-fill colored measure the background outside a circle, so beside a "
         "tube they need --bg-diameter"},
        {chosen->filter_edge.given, given(chosen->lowpass) || given(chosen->highpass),
         "--filter-edge needs --lowpass or --highpass"},
        {given(chosen->bg_diameter), chosen->normalize || uses_spectrum(chosen),
         "--bg-diameter needs --normalize, --whiten or --mask-fill colored"},
        {given(chosen->bg_tube_diameter), chosen->normalize,
         "--bg-tube-diameter needs --normalize"},
        {chosen->no_ramp, chosen->normalize, "--no-ramp needs --normalize"},
        {chosen->white_dust.given, chosen->normalize, "--white-dust needs --normalize"},
        {chosen->black_dust.given, chosen->normalize, "--black-dust needs --normalize"},
        {given(chosen->mask_edge), drawn_mask || uses_spectrum(chosen),
         "--mask-edge needs --mask-diameter, --tube-diameter, --whiten or --mask-fill colored"},
        {chosen->mask_profile == CRK_PROFILE_LINEAR,
         given(chosen->mask_diameter) && !given(chosen->tube_diameter),
         "--mask-profile linear is for a circle or sphere, so it needs --mask-diameter and no "
         "--tube-diameter"},
        {chosen->mask_fill.given, asks_for_mask(chosen),
         "--mask-fill needs --mask-diameter, --tube-diameter or --mask"},
        {chosen->mask_file != NULL, !drawn_mask,
         "--mask goes with neither --mask-diameter nor --tube-diameter"},
    };
    return check_rules(rules, sizeof rules / sizeof *rules) && check_operands(chosen);
}
