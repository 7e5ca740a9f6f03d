/* The findings and files of postprocess, on halves whose truth is known. */
#include <signal.h>
#include <stdlib.h>

#include "tests/cli/images.h"

SCRATCH_SUITE(postprocess);

enum { SIDE = 48 };
#define HALF "--volume --box 48 --angpix 1.5 --bfactor 120"
#define JOB "postprocess a.mrc b.mrc p.mrc "

static void make_halves(double noise) {
    succeeds("simulate a.mrc " HALF " --noise %g --seed 1", noise);
    succeeds("simulate b.mrc " HALF " --noise %g --seed 2", noise);
}

static void make_mask(const char *flags) {
    succeeds("simulate true.mrc " HALF " --noise 0");
    succeeds("make-mask true.mrc m.mrc %s", flags);
}

static void make_all(void) {
    make_halves(0.04);
    make_mask("--lowpass 12 --threshold 0.05 --extend 2 --edge 6");
}

static double star_number(const char *label) {
    const char *line = strstr(read_text("p.star"), text_of("\n_rln%s ", label));
    cr_assert_not_null(line, "no %s", label);
    return strtod(strchr(line, ' '), NULL);
}

/* As a line of text, of the FSC table. */
static const char *fsc_column(int column) {
    return shell("awk 'NF == 7 { printf \"%%s \", $%d }' p.star", column).out;
}

enum { CORRECTED = 4, UNMASKED = 5 };

Test(postprocess, a_good_mask_is_fine_and_helps) {
    make_all();
    const ran done = succeeds(JOB "--mask m.mrc --bfactor auto --report r.json");
    const char *report = read_text("r.json");
    const double resolution = number_at(report, "resolution");
    cr_expect_str_empty(done.err);
    expect_words(done.out,
                 text_of("resolution %.2f A|%.2f A unmasked|B-factor   %.1f A^2|mask       "
                         "fine|coverage complete|spot check passed",
                         resolution, number_at(report, "resolution_unmasked"),
                         number_at(report, "bfactor")));
    cr_expect(resolution > 3 && resolution < number_at(report, "resolution_unmasked"));
    expect_near(star_number("FinalResolution"), resolution, 1e-5);
    expect_near(star_number("BfactorUsedForSharpening"), number_at(report, "bfactor"), 1e-3);
    cr_expect_str_eq(string_at(report, "mask_verdict"), "fine");
    cr_expect_eq(number_at(report, "steps.0.coverage.inside") +
                     number_at(report, "steps.0.coverage.outside"),
                 SIDE * SIDE * (SIDE + 2) / 2.0);
    cr_expect_str_eq(listing(), "a.mrc\nb.mrc\nm.mrc\np.mrc\np.star\np_fsc.xml\np_masked.mrc\n"
                                "r.json\ntrue.mrc\n");
    const images result = load("p.mrc"), mask = load("m.mrc");
    for (int64_t i = 0; i < pixel_count(result); i++) {
        result.pixels[i] *= mask.pixels[i];
    }
    expect_same(load("p_masked.mrc"), result);
}

Test(postprocess, the_fit_finds_the_atoms_bfactor) {
    make_halves(0.004);
    succeeds(JOB "--bfactor auto --fit-from 7 --fit-to 3.5");
    expect_near(star_number("BfactorUsedForSharpening"), -120, 10);
    expect_words(succeeds(JOB "--bfactor 120").out, "120 A^2, as given, which blurs");
}

Test(postprocess, without_steps_the_map_is_the_mean) {
    make_halves(0.04);
    expect_words(succeeds(JOB "--no-fsc-weighting").out, "mask       none|--mask auto");
    const images mean = load("a.mrc"), other = load("b.mrc");
    for (int64_t i = 0; i < pixel_count(mean); i++) {
        mean.pixels[i] = (mean.pixels[i] + other.pixels[i]) / 2;
    }
    expect_same(load("p.mrc"), mean);
    expect_same(load("p_masked.mrc"), mean);
    cr_expect_null(strstr(read_text("p.star"), "MaskName"));
}

Test(postprocess, a_tight_mask_gets_its_verdict) {
    make_halves(0.04);
    make_mask("--threshold 0.15");
    const ran done = succeeds(JOB "--mask m.mrc --force-mask");
    expect_words(done.out, "mask       too tight|--extend");
    expect_words(done.err, "warning: the mask m.mrc is too tight");
}

Test(postprocess, phases_beyond_the_resolution_test_nothing) {
    make_all();
    const ran done = succeeds(JOB "--mask m.mrc --randomize-from 3");
    expect_words(done.out, "mask       untested|only at 3.00 A|coarser --randomize-from");
    expect_words(done.err, "warning: the mask m.mrc is untested");
}

Test(postprocess, a_harmful_mask_is_dropped_unless_forced) {
    make_halves(0.04);
    make_mask("--lowpass 12 --threshold 0.05 --extend -3 --edge 6 --invert");
    const ran done = succeeds(JOB "--mask m.mrc");
    expect_words(done.out, "mask       worse than none|unmasked FSC was used");
    expect_words(done.err, "warning: the mask m.mrc is worse than none");
    cr_expect_str_eq(fsc_column(CORRECTED), fsc_column(UNMASKED));
    const double unmasked = star_number("FinalResolution");
    succeeds("postprocess a.mrc b.mrc none.mrc");
    expect_same(load("p.mrc"), load("none.mrc"));
    expect_words(succeeds(JOB "--mask m.mrc --force-mask").out, "worse than none|--force-mask");
    cr_expect_str_neq(fsc_column(CORRECTED), fsc_column(UNMASKED));
    cr_expect_gt(star_number("FinalResolution"), unmasked);
}

Test(postprocess, the_automatic_mask_is_that_of_make_mask) {
    make_halves(0.04);
    expect_words(succeeds(JOB "--mask auto --no-fsc-weighting").out, "--threshold|mask       fine");
    succeeds("make-mask p.mrc m.mrc --threshold auto");
    expect_same(load("p_mask.mrc"), load("m.mrc"));
    expect_words(read_text("p.star"), " p_mask.mrc\n");
    shell("for h in a b; do cryokern process $h.mrc n$h.mrc --invert; done");
    expect_words(succeeds("postprocess na.mrc nb.mrc p.mrc --mask auto").err,
                 "the mean of na.mrc and nb.mrc: the density seems to be negative");
}

Test(postprocess, only_the_seed_changes_the_result) {
    make_all();
    succeeds(JOB "--mask m.mrc --bfactor auto --threads 1");
    succeeds("postprocess a.mrc b.mrc q.mrc --mask m.mrc --bfactor auto --threads 3");
    cr_expect_eq(shell("cmp p.mrc q.mrc && cmp p.star q.star").status, 0);
    succeeds(JOB "--mask m.mrc --bfactor auto --seed 1");
    cr_expect_not(same_pixels(load("p.mrc"), load("q.mrc")));
}

Test(postprocess, every_step_is_compared_with_the_reference) {
    make_all();
    write_text("mtf.star",
               "data_\nloop_\n_rlnResolutionInversePixel\n_rlnMtfValue\n0 1\n0.5 0.4\n");
    expect_words(
        succeeds(JOB "--mask m.mrc --mtf mtf.star --bfactor -50 --lowpass auto --verify").out,
        "verify     passed");
    shell("rm p*");
    static const char *const cases[][2] = {{"curve", "its FSC differs"},
                                           {"spectrum", "its spectrum differs"},
                                           {"nudge", "it differs"}};
    const char *before = listing();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const ran ended = shell("HOOK=%s HOOK_IMAGE=0 hooked " JOB, cases[i][0]);
        cr_expect_eq(ended.status, 1);
        expect_words(ended.err, text_of("p.mrc fails the spot check|%s", cases[i][1]));
        cr_expect_str_eq(listing(), before);
    }
}

Test(postprocess, on_a_gpu) {
    need_gpu();
    make_halves(0.04);
    write_text("mtf.star",
               "data_\nloop_\n_rlnResolutionInversePixel\n_rlnMtfValue\n0 1\n0.5 0.4\n");
    static const char job[] =
        JOB "--mask auto --mtf mtf.star --bfactor auto --lowpass auto --verify";
    succeeds("%s --backend cpu", job);
    const double resolution = star_number("FinalResolution");
    const double bfactor = star_number("BfactorUsedForSharpening");
    for (int plain = 0; plain < 2; plain++) {
        expect_words(succeeds("%s --backend cuda %s", job, plain ? "--plain" : "").out,
                     "verify     passed|back end   cuda");
        expect_near(star_number("FinalResolution"), resolution, 0);
        expect_near(star_number("BfactorUsedForSharpening"), bfactor, 0.1);
    }
}

/* Waves along x lie before, between and beyond the rows of the table, and at the Nyquist limit. */
Test(postprocess, the_mtf_is_interpolated_and_held) {
    make_halves(0.04);
    write_text("mtf.star", "data_\nloop_\n_rlnResolutionInversePixel\n_rlnMtfValue\n"
                           "0.1 0.8\n0.2 0.7\n0.3 0.2\n");
    succeeds(JOB "--no-fsc-weighting --mtf mtf.star");
    succeeds("postprocess a.mrc b.mrc mean.mrc --no-fsc-weighting");
    const images divided = load("p.mrc"), mean = load("mean.mrc");
    static const double cases[][2] = {{2, 0.8}, {6, 0.775}, {12, 0.45}, {20, 0.2}, {24, 1}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        double before = 0, after = 0;
        for (int64_t at = 0; at < pixel_count(mean); at++) {
            const double wave = cos(2 * M_PI * cases[i][0] * (double)(at % SIDE) / SIDE);
            before += wave * mean.pixels[at];
            after += wave * divided.pixels[at];
        }
        expect_near(before / after, cases[i][1], 1e-4);
    }
}

/* Puts bytes into the header of an MRC file. */
static void set_header(const char *path, long offset, const void *value, size_t bytes) {
    FILE *file = fopen(path, "r+");
    cr_assert(file && fseek(file, offset, SEEK_SET) == 0 && fwrite(value, bytes, 1, file) == 1 &&
              fclose(file) == 0);
}

static void place(const char *path) {
    enum { START = 16, AXES = 64, ORIGIN = 196 };
    set_header(path, START, (int32_t[]){-7, 3, 11}, 12);
    set_header(path, AXES, (int32_t[]){3, 1, 2}, 12);
    set_header(path, ORIGIN, (float[]){10.5F, -20, 30}, 12);
}

Test(postprocess, maps_keep_their_placement) {
    make_all();
    place("a.mrc");
    fails("a.mrc (origin 10.5, -20, 30 A; start -7, 3, 11; axes 3, 1, 2)|b.mrc|placed differently",
          JOB);
    place("b.mrc");
    succeeds(JOB "--mask auto");
    static const char *const files[] = {"p.mrc", "p_masked.mrc", "p_mask.mrc"};
    static const char *const keys[] = {"origin", "start", "axes", "voxel_size"};
    const char *half = succeeds("info a.mrc --json").out;
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        const char *written = succeeds("info %s --json", files[i]).out;
        for (size_t key = 0; key < sizeof keys / sizeof *keys; key++) {
            cr_expect(json_equal(json_at(written, keys[key]), json_at(half, keys[key])), "%s of %s",
                      keys[key], files[i]);
        }
    }
    make_halves(0.04);
    place("m.mrc");
    expect_words(succeeds(JOB "--mask m.mrc").err, "the mask m.mrc|is not placed as a.mrc");
}

Test(postprocess, a_mask_of_another_box_is_resampled_or_refused) {
    make_all();
    succeeds("process m.mrc small.mrc --resize 32");
    const ran resampled = succeeds(JOB "--mask small.mrc");
    expect_words(resampled.out, "mask       fine");
    expect_words(resampled.err, "RELION's later jobs cannot use small.mrc|48 x 48 x 48");
    succeeds("process m.mrc cut.mrc --window 40");
    fails("cut.mrc|40 x 40 x 40|resize or window", JOB "--mask cut.mrc");
    fails("a.mrc|outside 0..1", JOB "--mask a.mrc");
    const images empty = load("m.mrc");
    memset(empty.pixels, 0, (size_t)pixel_count(empty) * sizeof(float));
    save("m.mrc", empty);
    fails("m.mrc|0 all over", JOB "--mask m.mrc");
}

Test(postprocess, halves_that_do_not_belong_together) {
    make_halves(0.04);
    shell(
        "ln -s a.mrc link.mrc; ln a.mrc hard.mrc; cryokern process a.mrc copy.mrc;"
        "cryokern process b.mrc small.mrc --window 40; cryokern process b.mrc fine.mrc --angpix "
        "1.4;"
        "cryokern simulate slab.mrc --box 48x48x40; cryokern simulate s.mrcs --box 48 --count 48");
    images other = load("b.mrc");
    other.pixel_size = 0;
    save("unknown.mrc", other);
    other.pixel_size = 1.5;
    for (int64_t i = 0; i < pixel_count(other); i++) {
        other.pixels[i] *= -1;
    }
    save("negative.mrc", other);
    *pixel_of(other, 0, 5, 6) = NAN;
    save("nan.mrc", other);
    static const char *const cases[][2] = {
        {"a.mrc", "same file|independent"},
        {"link.mrc", "same file"},
        {"hard.mrc", "same file"},
        {"copy.mrc", "identical pixels|independent"},
        {"small.mrc", "40 x 40 x 40|one refinement"},
        {"fine.mrc", "1.5 A|1.4 A|--angpix"},
        {"slab.mrc", "40 images|--volume"},
        {"s.mrcs", "48 images|--volume"},
        {"x.star", "STAR file|half maps"},
        {"unknown.mrc", "pixel size|--angpix"},
        {"nan.mrc", "NaN|x = 5, y = 6, z = 0|--replace-nonfinite"},
        {"negative.mrc", "nothing is resolved|aligned"},
        {"missing.mrc", "No such file"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fails(text_of("%s|%s", cases[i][0], cases[i][1]), "postprocess a.mrc %s p.mrc",
              cases[i][0]);
    }
    fails("slab.mrc|needs a cube|--window 48", "postprocess a.mrc slab.mrc p.mrc --volume");
    succeeds("postprocess a.mrc fine.mrc p.mrc --angpix 1.5");
}

Test(postprocess, halves_that_were_masked_or_filtered) {
    make_all();
    shell("for h in a b; do cryokern process $h.mrc m$h.mrc --mask-diameter 28px --mask-fill 0;"
          "cryokern process $h.mrc f$h.mrc --lowpass 6;"
          "cryokern process f$h.mrc c$h.mrc --mask-diameter 46px --mask-edge 3; done");
    expect_words(succeeds("postprocess ma.mrc mb.mrc p.mrc").err, "ma.mrc is flat|mb.mrc|unmasked");
    expect_words(succeeds("postprocess fa.mrc fb.mrc p.mrc --mask m.mrc").err,
                 "fa.mrc and fb.mrc|low-passed|unfiltered");
    expect_words(succeeds("postprocess ca.mrc cb.mrc p.mrc --mask m.mrc").err,
                 "ca.mrc and cb.mrc|low-passed");
    make_halves(0.0002);
    fails("a.mrc and b.mrc|never falls below 0.8|--randomize-from", JOB "--mask m.mrc");
    expect_words(succeeds(JOB "--mask m.mrc --randomize-from 6").err, "only the Nyquist limit");
    expect_near(star_number("RandomiseFrom"), 6, 1e-6);
    expect_words(succeeds(JOB).err, "never falls below 0.143|unfiltered");
}

Test(postprocess, flattened_corners_are_not_taken_for_a_mask) {
    shell("for s in 1 2; do cryokern simulate $s.mrc --volume --box 101 --noise 0.2 --seed $s;"
          "cryokern process $s.mrc f$s.mrc --mask-diameter 98px --mask-edge 3 --mask-fill 0; done");
    cr_expect_str_empty(succeeds("postprocess f1.mrc f2.mrc p.mrc").err);
}

Test(postprocess, a_large_mean_is_named_and_its_remedy_works) {
    make_all();
    succeeds(JOB "--mask m.mrc");
    const double resolution = star_number("FinalResolution");
    for (const char *name = "ab"; *name; name++) {
        const images half = load(text_of("%c.mrc", *name));
        for (int64_t i = 0; i < pixel_count(half); i++) {
            half.pixels[i] += 100;
        }
        save(text_of("%c.mrc", *name), half);
        succeeds("process %c.mrc n%c.mrc --normalize", *name, *name);
    }
    expect_words(succeeds(JOB "--mask m.mrc").err, "a.mrc has a mean of 100|b.mrc|--normalize");
    cr_expect_str_empty(succeeds(JOB).err);
    cr_expect_str_empty(succeeds("postprocess na.mrc nb.mrc p.mrc --mask m.mrc").err);
    expect_near(star_number("FinalResolution"), resolution, 0);
}

Test(postprocess, settings_that_cannot_be_met) {
    make_halves(0.04);
    fails("a.mrc|under three shells|--fit-from", JOB "--bfactor auto --fit-from 5 --fit-to 4.7");
    fails("under three shells", JOB "--bfactor auto --fit-from 1e-30");
    fails("--randomize-from|72 to 3 A", JOB "--mask auto --randomize-from 2");
    fails("--lowpass|Nyquist", JOB "--lowpass 2");
    fails("--bfactor|overflows", JOB "--bfactor -9000");
    static const char *const tables[][2] = {{"0 1\n0.5 0\n", "row 2|value 0"},
                                            {"0.5 1\n0.5 1\n", "row 2|each frequency once"},
                                            {"0 one\n", "line 5|not a number"},
                                            {"", "_rlnMtfValue"}};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        write_text("mtf.star", text_of("data_\nloop_\n_rlnResolutionInversePixel\n_rlnMtfValue\n%s",
                                       tables[i][0]));
        fails(text_of("mtf.star|%s", tables[i][1]), JOB "--mtf mtf.star");
    }
    is_misuse("needs HALF1 HALF2 OUT.mrc", "postprocess a.mrc b.mrc");
    is_misuse("p.star|OUT.mrc", "postprocess a.mrc b.mrc p.star");
    is_misuse("--bfactor|auto or a number", JOB "--bfactor sharp");
    is_misuse("--force-mask needs --mask", JOB "--force-mask");
    is_misuse("--seed needs --mask", JOB "--seed 0");
    is_misuse("--fit-to needs --bfactor auto", JOB "--fit-to auto");
}

Test(postprocess, names_stay_text_in_the_star_file) {
    make_halves(0.04);
    shell("mv a.mrc '#a.mrc'; mv b.mrc 'b\" 2.mrc'; cp ./#a.mrc \"$(printf 'x\\ny.mrc')\"");
    const ran done = succeeds("postprocess '#a.mrc' 'b\" 2.mrc' 'new folder/p.mrc' --mask auto");
    expect_words(read_text("new folder/p.star"),
                 " \"#a.mrc\"\n| 'b\" 2.mrc'\n| \"new folder/p_mask.mrc\"\n");
    expect_words(done.err, "RELION|#a.mrc");
    fails("p.star|x\\u000ay.mrc|rename", "postprocess x*y.mrc b*2.mrc p.mrc");
}

Test(postprocess, files_that_relion_cannot_read_are_named) {
    make_all();
    shell("cp a.mrc a.map; gzip -k b.mrc");
    expect_words(succeeds("postprocess a.map b.mrc.gz p.mrc --mask m.mrc").err,
                 "as a.map:mrc|cannot read b.mrc.gz|unpack");
    cr_expect_str_empty(succeeds("postprocess a.map:mrc b.mrc p.mrc --mask m.mrc").err);
    expect_words(read_text("p.star"), " a.map:mrc\n");
}

Test(postprocess, no_output_replaces_an_input_or_another) {
    make_all();
    shell("cp b.mrc q_masked.mrc; cp m.mrc r_masked.mrc; ln -s a.mrc s_fsc.xml;"
          "printf 'data_\\n_rlnResolutionInversePixel 0\\n_rlnMtfValue 1\\n' >p.star");
    fails("b.mrc|same file as the input", "postprocess a.mrc b.mrc b.mrc");
    fails("q_masked.mrc|the input", "postprocess a.mrc q_masked.mrc q.mrc");
    fails("r_masked.mrc|the input", "postprocess a.mrc b.mrc r.mrc --mask r_masked.mrc");
    fails("b.mrc|same file", "postprocess a.mrc b.mrc new/p.mrc --report b.mrc");
    fails("s_fsc.xml|the input a.mrc", "postprocess a.mrc b.mrc s.mrc");
    fails("p.star|the input", JOB "--mtf p.star");
    fails("p.star|same file", JOB "--report p.star");
}

#define WHOLE_JOB JOB "--mask m.mrc --plot p.svg --report p.json"

Test(postprocess, a_failure_leaves_the_earlier_outputs) {
    make_all();
    shell("for f in p.mrc p_masked.mrc p.star p_fsc.xml p.svg p.json; do echo earlier >$f; done");
    const char *before = shell("cksum *").out;
    int renames = 0;
    while (shell("HOOK=rename HOOK_RENAME=%d hooked " WHOLE_JOB, ++renames).status != 0) {
        cr_assert_str_eq(shell("cksum *").out, before, "after rename %d", renames);
        cr_assert_lt(renames, 20);
    }
    cr_expect_gt(renames, 6);
    before = shell("cksum *").out;
    expect_words(shell("ulimit -f 100; cryokern " WHOLE_JOB).err, "p.mrc|ulimit -f");
    fails("missing/p.svg", JOB "--plot missing/p.svg");

    const pid_t process = start_held(0, WHOLE_JOB " --seed 1");
    kill(process, SIGTERM);
    cr_expect_eq(await(process).status, 128 + SIGTERM);
    remove("held");
    cr_expect_str_eq(shell("cksum *").out, before);
}
