/* Results that the next program could not use get a warning, and ordinary input is accepted. */
#include "tests/cli/images.h"

static void set_up(void) {
    enter_scratch();
    succeeds("simulate in.mrcs --count 8 --box 64");
}

TestSuite(usable, .init = set_up, .fini = leave_scratch);

/* One line with those words, or with NULL none. */
static void expect_warning(const char *words, const char *arguments) {
    const char *printed = succeeds("%s", arguments).err;
    if (!words) {
        cr_expect_str_empty(printed, "`%s` gave %s", arguments, printed);
        return;
    }
    expect_words(printed, text_of("warning|%s", words));
    cr_expect_eq(strchr(printed, '\n'), strrchr(printed, '\n'), "`%s` gave %s", arguments, printed);
}

#define JOB "process in.mrcs out.mrcs "

Test(usable, a_flat_mask_after_normalising) {
    expect_warning("--mask-fill noise", JOB "--normalize --mask-diameter 40px");
    expect_warning("--mask-fill noise", JOB "--normalize --tube-diameter 20px --mask-fill 0");
    expect_warning(NULL, JOB "--normalize --mask-diameter 40px --mask-fill noise");
    expect_warning(NULL, JOB "--mask-diameter 40px");
}

Test(usable, a_resize_of_normalised_particles) {
    succeeds("process in.mrcs unit.mrcs --normalize");
    expect_warning("unit.mrcs|deviation of 0.5|--normalize",
                   "process unit.mrcs o.mrcs --resize 32");
    expect_warning(NULL, "process unit.mrcs o.mrcs --resize 32 --normalize");
    expect_warning(NULL, "process unit.mrcs o.mrcs --resize 56");
    expect_warning(NULL, JOB "--resize 16");
    write_text("in.star", "data_\nloop_\n_rlnImageName\n1@in.mrcs\n1@unit.mrcs\n2@./unit.mrcs\n");
    expect_warning("unit.mrcs|--normalize", "process in.star p.star --resize 16 --window 64");
}

Test(usable, a_placeholder_pixel_size_is_not_made_credible_in_silence) {
    succeeds("simulate one.mrcs --count 2 --box 32 --angpix 1");
    expect_warning("placeholder|--angpix", "process one.mrcs o.mrcs --resize 16");
    expect_warning(NULL, "process one.mrcs o.mrcs --resize 16 --angpix 1.1");
    write_text("in.star", "data_\nloop_\n_rlnImageName\n1@one.mrcs\n");
    expect_warning("placeholder", "process in.star p.star --resize 16");
    cr_expect_null(strstr(read_text("p.star"), "PixelSize"));
}

Test(usable, an_odd_box) {
    succeeds("simulate odd.mrcs --count 2 --box 33");
    expect_warning("odd|0.5 px (1 A)|--window 34", "process odd.mrcs o.mrcs --resize 16");
    expect_warning(NULL, "process odd.mrcs o.mrcs --window 34");
    succeeds("simulate oblong.mrcs --count 1 --box 56x40");
    write_text("in.star", "data_\nloop_\n_rlnImageName\n1@oblong.mrcs\n");
    expect_warning("odd|1.3333 px", "process in.star p.star --resize 21");
}

Test(usable, paths_that_relion_cannot_read) {
    write_text("in.star", "data_\nloop_\n_rlnImageName\n1@in.mrcs\n");
    expect_warning("RELION|':'", "process in.star T12:30/p.star");
    expect_warning("RELION|'%'", "process in.star 50%/p.star");
    expect_warning("RELION|'#'", "process in.mrcs run#2.mrcs");
    expect_warning(NULL, "process in.star 'a@b c/p:1.star'");
}

Test(usable, make_mask_does_not_guess_between_a_slab_and_a_stack) {
    succeeds("simulate slab.mrc --box 24x24x20");
    shell("head -c 4 /dev/zero | dd of=slab.mrc bs=1 seek=88 conv=notrunc");
    fails("slab.mrc|--stack|--volume", "make-mask slab.mrc m.mrc --threshold 0.5");
    const char *as_map = succeeds("make-mask slab.mrc m.rec --threshold 0.5 --volume").err;
    cr_expect_null(strstr(as_map, "--volume"), "%s", as_map);
    cr_expect_eq(load("m.rec").shape.nz, 20);
    succeeds("process in.mrcs pages.tif");
    expect_words(succeeds("make-mask pages.tif m.mrcs --threshold 0.5").err, "warning|--volume");
}

Test(usable, oblong_images_are_resized) {
    succeeds("simulate m.mrc --count 1 --box 30x40");
    succeeds("simulate t.rec --box 32x32x16");
    expect_warning(NULL, "process m.mrc a.mrc --resize 20 --lowpass 4px --verify");
    expect_warning(NULL, "process t.rec b.rec --resize 16 --verify");
    cr_expect(load("a.mrc").shape.nx == 15 && load("a.mrc").shape.ny == 20);
    cr_expect(load("b.rec").shape.nz == 8 && load("b.rec").pixel_size == 4);
    fails("m.mrc|--resize 18|16 or 20", "process m.mrc c.mrc --resize 18");
    /* 4092 / 5760 of 1000 is 710.4. */
    succeeds("simulate k3.mrc --count 1 --box 1440x1023");
    succeeds("process k3.mrc small.mrc --resize 1000");
    expect_warning(NULL, "process small.mrc c.mrc --lowpass 20");
}

Test(usable, the_mask_of_an_unbinned_map) {
    succeeds("simulate v.mrc --volume --box 32");
    succeeds("make-mask v.mrc m.mrc --threshold 0.3 --extend 2 --edge 1");
    expect_warning(NULL, "process v.mrc a.mrc --resize 16 --mask m.mrc --mask-fill 0");
    cr_expect(load("a.mrc").pixels[0] == 0 && mean_square(load("a.mrc")) > 0);
    succeeds("process m.mrc small.mrc --resize 16");
    expect_warning("small.mrc|clamped", "process v.mrc b.mrc --resize 16 --mask small.mrc");
}

Test(usable, relions_format_suffix) {
    succeeds("simulate cube.mrc --volume --box 8");
    expect_warning(NULL, "process cube.mrc:mrcs b.mrc:mrcs");
    cr_expect_eq(load("b.mrc").count, 8);
    expect_warning(NULL, "process 2@b.mrc:mrcs c.dat:mrc");
    expect_same(load("c.dat"), image_of(load("b.mrc"), 1));
}

Test(usable, control_characters_never_reach_the_terminal) {
    setenv("N", "a\033[2J\x7f\xc2\x9b\x9b\a\xc4\x9b", 1);
    const ran all =
        shell("exec 2>&1; cryokern simulate $N.mrcs --count 2 --box 32; "
              "cryokern make-mask 1@$N.mrcs $N.mrc --threshold 1; "
              "cryokern process $N.mrcs o$N.mrc --mask $N.mrc; "
              "cryokern info $N.mrcs; cryokern info $N.mrcs --json; "
              "cryokern background $N.mrcs; cryokern info $N; cryokern $N; "
              "printf 'data_%%s\\nloop_\\n_rlnImageName\\n1@in.mrcs\\n' \"\xc2\x9b\" >t.star; "
              "cryokern info t.star; cryokern info t.star --json");
    expect_words(all.out,
                 "a\\u001b[2J\\u007f\\u009b\\u009b\\u0007\xc4\x9b.mrcs|from a\\u001b|warning: oa");
    cr_expect(!strpbrk(all.out, "\033\x7f\a") && !strstr(all.out, "\xc2\x9b"), "%s", all.out);
}
