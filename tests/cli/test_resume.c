/* --resume and --shard. */
#include <signal.h>

#include "tests/cli/images.h"

static void set_up(void) {
    enter_scratch();
    make_project();
    succeeds("process in.star whole/p.star " RANDOM_STEPS);
}

TestSuite(resume, .init = set_up, .fini = leave_scratch);

#define JOB "process in.star out/p.star "
#define FINISHED "p.star\np_0.mrcs\np_1.mrcs\np_2.mrcs\np_3.mrcs\np_4.mrcs\n"

static double images_redone(const char *flags) {
    succeeds(JOB "--resume --report r.json %s", flags);
    const char *report = read_text("r.json");
    cr_expect_eq(number_at(report, "images") + number_at(report, "images_kept"),
                 number_at(succeeds("info in.star --json").out, "images"));
    return number_at(report, "images");
}

static void kill_in_stack(int stack, const char *steps) {
    const pid_t process = start_held(stack * PROJECT_IMAGES, text_of(JOB "--threads 1 %s", steps));
    kill(process, SIGKILL);
    await(process);
    remove("held");
}

Test(resume, after_a_kill_it_ends_as_an_unbroken_run) {
    kill_in_stack(3, RANDOM_STEPS);
    write_text("out/p.star.0123456789ab.partial", "of a kill at the very end");
    cr_expect(exists("out/p_2.mrcs") && !exists("out/p_3.mrcs") && !exists("out/p.star"));
    cr_expect_eq(images_redone(RANDOM_STEPS), 2 * PROJECT_IMAGES);
    expect_same_particles("whole/p.star", "out/p.star");
    cr_expect_str_eq(shell("ls -A out").out, FINISHED);
}

Test(resume, an_earlier_output_stays_whole_until_the_new_one_is) {
    succeeds(JOB);
    kill_in_stack(3, RANDOM_STEPS);
    expect_same_particles("in.star", "out/p.star");
    cr_expect_eq(images_redone(RANDOM_STEPS), 2 * PROJECT_IMAGES);
    expect_same_particles("whole/p.star", "out/p.star");
    cr_expect_str_eq(shell("ls -A out").out, FINISHED);
}

Test(resume, stacks_of_an_abandoned_run_are_not_used) {
    succeeds(JOB RANDOM_STEPS);
    kill_in_stack(3, "--invert");
    cr_expect_eq(images_redone(RANDOM_STEPS), 0);
    expect_same_particles("whole/p.star", "out/p.star");
    cr_expect_str_eq(shell("ls -A out").out, FINISHED);
}

Test(resume, only_what_changed_is_redone) {
    cr_expect_eq(images_redone("--normalize"), 40);
    cr_expect_eq(images_redone("--normalize --threads 1"), 0);
    succeeds("simulate in/1.mrcs --count 8 --box 32 --seed 99");
    cr_expect_eq(images_redone("--normalize"), 8);
    shell("truncate -s -4 out/p_2.mrcs; rm out/p_3.mrcs");
    cr_expect_eq(images_redone("--normalize"), 16);
    shell("sed -i s,^8@in/4,7@in/4, in.star");
    cr_expect_eq(images_redone("--normalize"), 8);
}

Test(resume, every_setting_counts) {
    succeeds("make-mask 1@in/0.mrcs mask.mrc --threshold 1");
    static const char *const settings[] = {
        "",
        "--float16",
        "--float16 --angpix 2.5",
        "--invert",
        "--invert --backend reference",
        "--mask-diameter 40 --mask-fill noise",
        "--mask-diameter 40 --mask-fill noise --seed 1",
        "--mask-diameter 40",
        "--mask-diameter 40 --mask-profile linear",
        "--mask mask.mrc",
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        cr_expect_eq(images_redone(settings[i]), 40, "with '%s'", settings[i]);
    }
    succeeds("make-mask 1@in/0.mrcs mask.mrc --threshold 0.5");
    cr_expect_eq(images_redone("--mask mask.mrc"), 40);
}

Test(resume, a_single_file) {
    succeeds("process in/0.mrcs out.mrcs --invert");
    expect_words(succeeds("process in/0.mrcs out.mrcs --invert --resume").out, "8 images kept");
    succeeds("process 1@in/0.mrcs out.mrcs --resume");
    succeeds("process 2@in/0.mrcs out.mrcs --resume");
    expect_same(load("out.mrcs"), image_of(load("in/0.mrcs"), 1));
}

Test(resume, the_star_file_appears_with_the_last_shard) {
    for (int shard = 3; shard >= 1; shard--) {
        cr_expect_not(exists("out/p.star"));
        succeeds(JOB "--shard %d/3 --report r.json " RANDOM_STEPS, shard);
        cr_expect(json_equal(json_at(read_text("r.json"), "complete"), json_boolean(shard == 1)));
    }
    expect_same_particles("whole/p.star", "out/p.star");
    cr_expect_str_eq(shell("ls -A out").out, FINISHED);
}

Test(resume, more_shards_than_stacks_at_once_over_an_earlier_output) {
    succeeds(JOB);
    const ran all = shell("seq 0 7 | xargs -P8 -I@ cryokern " JOB "--shard @/8 " RANDOM_STEPS);
    cr_assert_eq(all.status, 0, "%s", all.err);
    expect_same_particles("whole/p.star", "out/p.star");
    cr_expect_str_eq(shell("ls -A out").out, FINISHED);
}

Test(resume, shards_that_disagree_make_no_star_file) {
    succeeds(JOB "--shard 0/2 --invert");
    const ran last = succeeds(JOB "--shard 1/2 --invert --backend reference");
    expect_words(last.out, "waits for 2 stacks");
    expect_words(last.err, "warning|out/p_0.mrcs|other settings");
    cr_expect_not(exists("out/p.star"));
}

Test(resume, shards_that_disagree_over_an_earlier_output) {
    succeeds(JOB);
    cr_expect_str_empty(succeeds(JOB "--shard 0/2 --invert").err);
    expect_words(succeeds(JOB "--shard 1/2 --normalize").err, "warning|p_0.mrcs|other settings");
    expect_same_particles("in.star", "out/p.star");
}

#define NOTE "out/.backend-p.star"

Test(resume, the_first_shard_settles_auto) {
    succeeds(JOB "--shard 0/2 --invert");
    cr_expect_str_eq(shell("readlink " NOTE).out, "cpu\n");

    /* As if the first were still at work on a GPU, and this machine had none. */
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    shell("rm -r out; mkdir out; ln -s cuda " NOTE);
    fails("out/p.star|begun on a GPU|--backend cpu", JOB "--shard 1/2 --invert");

    /* Finished stacks outrank the note. */
    succeeds(JOB "--shard 0/2 --invert --backend cpu");
    succeeds(JOB "--shard 1/2 --invert");
    cr_expect_str_eq(shell("ls -A out").out, FINISHED);
}

/* Left to itself, `auto` would take the CPU for so small a job. */
Test(resume, auto_goes_on_with_a_gpu) {
    need_gpu();
    succeeds("process in.star gpu/p.star --backend cuda " RANDOM_STEPS);
    shell("mkdir out; ln -s cuda " NOTE);
    succeeds(JOB "--shard 0/2 " RANDOM_STEPS);
    remove(NOTE);
    cr_expect_eq(images_redone(RANDOM_STEPS), 3 * PROJECT_IMAGES);
    cr_expect_str_eq(string_at(read_text("r.json"), "backend"), "cuda");
    expect_same_particles("gpu/p.star", "out/p.star");
}
