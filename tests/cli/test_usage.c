/* The command line itself. */
#include "tests/cli/images.h"

SCRATCH_SUITE(usage);

static const char *const commands[] = {"process",   "extract",     "background", "spectrum",
                                       "make-mask", "postprocess", "info",       "simulate",
                                       "selftest",  "relion-job",  "select"};
enum { COMMANDS = sizeof commands / sizeof *commands };

Test(usage, every_command_has_help_with_examples) {
    const ran overview = succeeds("--help");
    for (int i = 0; i < COMMANDS; i++) {
        expect_words(overview.out, commands[i]);
        expect_words(
            succeeds("%s --help", commands[i]).out,
            text_of("Usage: cryokern %s|Examples:\n  cryokern %s", commands[i], commands[i]));
        cr_expect_str_eq(succeeds("help %s", commands[i]).out, succeeds("%s -h", commands[i]).out);
    }
    expect_words(succeeds("--version").out, crk_version());
}

static const char *doc(const char *name) {
    const char *folder = getenv("CRYOKERN_DOCS_DIR");
    cr_assert(folder, "set CRYOKERN_DOCS_DIR, as `make check-cli` does");
    return text_of("%s/%s", folder, name);
}

Test(usage, the_readme_shows_the_real_loop) {
    const char *shown =
        shell("sed -n '/^```cuda/,/^```/{/^```/!s/^/    /p}' \"$CRYOKERN_DOCS_DIR\"/../README.md")
            .out;
    expect_words(shown, "crk_grid_size()");
    cr_expect_not_null(
        strstr(read_text(text_of("%s/../kernels/cuda/plain/mask.cu", getenv("CRYOKERN_DOCS_DIR"))),
               shown));
}

Test(usage, the_manuals_name_every_flag) {
    const char *manual = read_text(doc("cli.md"));
    const char *page = shell("tr -d '\\\\' <'%s'", doc("cryokern.1")).out;
    for (int i = 0; i < COMMANDS; i++) {
        const ran flags = shell(
            "cryokern %s --help | sed -n 's/^  \\(--[^ ]*\\).*/\\1/p' | paste -sd'|' | tr -d '\\n'",
            commands[i]);
        expect_words(flags.out, "--");
        expect_words(manual, flags.out);
        expect_words(page, flags.out);
    }
}

static const char *keys_of(const char *command) {
    const char *keys =
        shell("%s | sed -n 's/^  \"\\([a-z_]*\\)\".*/`\\1`/p' | sort | paste -sd'|' | tr -d '\\n'",
              command)
            .out;
    cr_assert_str_not_empty(keys, "%s", command);
    return keys;
}

Test(usage, the_manual_names_the_json_keys) {
    make_project();
    succeeds("process in.star p.star --report r.json");
    const ran table = shell("sed -n '/^### The report/,/^## /p' '%s' | cut -sd'|' -f2 | grep -o "
                            "'`[a-z_]*`' | sort | paste -sd'|' | tr -d '\\n'",
                            doc("cli.md"));
    cr_expect_str_eq(keys_of("cat r.json"), table.out);
    const char *section = shell("sed -n '/^## info/,/^## /p' '%s'", doc("cli.md")).out;
    expect_words(section, keys_of("cryokern info in.star --json"));
    expect_words(section, keys_of("cryokern info in/0.mrcs --json"));
}

Test(usage, the_job_script_of_the_manual_runs) {
    shell("mkdir Extract; printf 'data_\\nloop_\\n_rlnImageName\\n' >Extract/particles.star;"
          "for i in 1 2 3; do cryokern simulate Extract/$i.mrcs --count 2 --box 160 --seed $i "
          "--quiet;"
          "echo 2@Extract/$i.mrcs; done >>Extract/particles.star");
    shell("sed -n '/^#!.bin.bash/,/^```/p' '%s' | sed '$d' >job.sh", doc("cluster.md"));
    const ran tasks =
        shell("for i in $(seq 8); do SLURM_ARRAY_TASK_ID=$i bash job.sh || exit; done");
    cr_assert_eq(tasks.status, 0, "%s", tasks.err);
    succeeds(
        "process Extract/particles.star one/p.star --resize 128 --normalize --bg-diameter 200A");
    expect_same_particles("one/p.star", "Prepared/particles.star");
    cr_expect_null(strstr(listing(), "/."), "a hidden file is left");
}

Test(usage, wrong_commands_and_operands) {
    is_misuse("no command", "%s", "");
    is_misuse("'mask'", "mask");
    is_misuse("needs IN OUT", "process a.mrcs");
    is_misuse("'c.mrcs'", "process a.mrcs b.mrcs c.mrcs");
    is_misuse("empty", "process a.mrcs ''");
    is_misuse("--threshold", "make-mask a.mrc b.mrc");
    is_misuse("STAR", "process a.mrcs b.star");
    is_misuse("b.PNG|no .PNG files|.mrcs", "process a.mrcs b.PNG");
    is_misuse("b.star.gz|uncompressed", "process a.star b.star.gz");
    is_misuse("b.star", "simulate b.star");
    is_misuse("--box", "simulate b.mrcs --box 4x4x4x4");
}

Test(usage, wrong_flags_are_named) {
    static const char *const cases[][2] = {
        {"--frobnicate", "--frobnicate"},
        {"--lowpas 8", "did you mean --lowpass?"},
        {"--mask_diameter 8", "did you mean --mask-diameter?"},
        {"--lowpass", "--lowpass needs a value"},
        {"--lowpass --normalize", "--lowpass needs a value"},
        {"--lowpass 8 --lowpass 9", "twice"},
        {"--lowpass 8nm", "'8nm'|8A or 6px"},
        {"--lowpass 0", "--lowpass"},
        {"--lowpass 0x1A", "--lowpass"},
        {"--angpix 1,34", "'1,34'"},
        {"--angpix 1e-60", "--angpix"},
        {"--angpix 2px", "--angpix"},
        {"--bfactor inf", "--bfactor"},
        {"--mask-diameter 9 --mask-edge -1", "--mask-edge"},
        {"--mask-diameter 9 --mask-edge nan", "--mask-edge"},
        {"--mask-diameter 9 --mask-fill zero", "background, noise"},
        {"--resize 12.5", "--resize"},
        {"--window 99999999999999999999", "--window"},
        {"--threads 0", "--threads"},
        {"--seed -1", "--seed"},
        {"--backend gpu", "auto, cuda"},
        {"--normalize=1", "takes no value"},
        {"--shard 3/2", "--shard"},
        {"--shard 1/2", "STAR"},
        {"--stack --volume", "contradict"},
        {"--normalize --bg-diameter 9 --bg-tube-diameter 9", "contradict"},
        {"--white-dust 3", "needs --normalize"},
        {"--mask-edge 3", "needs --mask-diameter"},
        {"--lowpass 10%", "a resolution"},
        {"--highpass 10%", "a resolution"},
        {"--angpix 2%", "--angpix"},
        {"--mask-diameter 9 --mask-profile gaussian", "cosine or linear"},
        {"--mask m.mrc --mask-profile linear", "needs --mask-diameter"},
        {"--mask-diameter 9 --tube-diameter 5 --mask-profile linear", "circle or sphere"},
        {"--tube-psi 3", "--tube-diameter"},
        {"--mask m.mrc --mask-diameter 9", "neither"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        is_misuse(cases[i][1], "process a.mrcs b.mrcs %s", cases[i][0]);
    }
}

Test(usage, values_may_be_attached_and_names_may_begin_with_a_dash) {
    save("-a.mrcs", pattern((crk_shape){16, 16, 1}, 2, 2));
    succeeds("process --lowpass=8 --bfactor=-10 -- -a.mrcs -b.mrcs");
    succeeds("process ./-a.mrcs --lowpass '8 Å' c.mrcs --bfactor -10 --angpix 2A");
    expect_same(load("-b.mrcs"), load("c.mrcs"));
}

Test(usage, output_that_cannot_be_printed_is_a_failure) {
    save("a.mrcs", pattern((crk_shape){16, 16, 1}, 2, 2));
    fails("standard output", "background a.mrcs >/dev/full");
}
