/* Memory, progress, and runs that are cut short. */
#include <pty.h>
#include <signal.h>
#include <unistd.h>

#include "tests/cli/images.h"

static void set_up(void) {
    enter_scratch();
    succeeds("simulate in.mrcs --count 200 --box 64");
    write_text("out.mrcs", "earlier");
}

TestSuite(streaming, .init = set_up, .fini = leave_scratch);

#define JOB "process in.mrcs out.mrcs --normalize --threads 1 --report r.json"

static void expect_nothing_lost(void) {
    remove("held");
    cr_expect_str_eq(listing(), "in.mrcs\nout.mrcs\n");
    cr_expect_str_eq(read_text("out.mrcs"), "earlier");
}

Test(streaming, a_signal_removes_what_was_begun) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        const pid_t process = start_held(100, JOB);
        kill(process, signals[i]);
        const ran ended = await(process);
        cr_expect_eq(ended.status, 128 + signals[i]);
        expect_words(ended.err, "stopped by a signal");
        expect_nothing_lost();
    }
}

/* As in `cryokern ... 2>&1 | tee log`, where Ctrl-C ends tee first. */
Test(streaming, a_log_that_nobody_reads_any_more) {
    static const char broken[] = "3<>../pipe 2>../pipe 3<&-";
    shell("mkfifo ../pipe");
    const pid_t process = start_held(100, text_of(JOB " %s", broken));
    kill(process, SIGINT);
    cr_expect_eq(await(process).status, 128 + SIGINT);
    expect_nothing_lost();
    succeeds("process in.mrcs warned.mrc %s", broken);
    expect_same(load("warned.mrc"), load("in.mrcs"));
}

Test(streaming, a_kill_leaves_nothing_that_can_be_read) {
    const pid_t process = start_held(199, JOB);
    kill(process, SIGKILL);
    await(process);
    cr_expect_str_eq(read_text("out.mrcs"), "earlier");
    expect_words(listing(), ".partial\n");
    fails(".partial", "info out.mrcs.*.partial");
    remove("held");
    succeeds(JOB " --resume");
    cr_expect_str_eq(listing(), "in.mrcs\nout.mrcs\nr.json\n");
}

Test(streaming, an_input_that_shrinks) {
    const pid_t process = start_held(0, JOB);
    cr_assert(truncate("in.mrcs", 1000000) == 0 && remove("held") == 0);
    const ran ended = await(process);
    cr_expect_eq(ended.status, 1);
    expect_words(ended.err, "error|in.mrcs");
    expect_nothing_lost();
}

Test(streaming, no_room_for_the_output) {
    const ran ended = shell("ulimit -f 1000; cryokern " JOB);
    cr_expect_eq(ended.status, 1);
    expect_words(ended.err, "error|out.mrcs");
    expect_nothing_lost();
}

Test(streaming, memory_is_flat_in_the_image_count) {
    long peak[2];
    for (int i = 0; i < 2; i++) {
        succeeds("simulate in.mrcs --box 128 --noise 0 --count %d", i == 0 ? 100 : 1000);
        /* A sanitizer keeps freed memory aside, unless told not to. */
        setenv("ASAN_OPTIONS", "quarantine_size_mb=0", 1);
        peak[i] = succeeds("process in.mrcs out.mrcs --threads 2 " RANDOM_STEPS).peak_kilobytes;
    }
    cr_expect_lt(peak[1] - peak[0], 8000, "%ld KB grew to %ld KB for 59 MB more", peak[0], peak[1]);
}

Test(streaming, a_terminal_gets_a_progress_bar_and_a_log_none) {
    int terminal = -1;
    int other_side = -1;
    cr_assert_eq(openpty(&terminal, &other_side, NULL, NULL, NULL), 0);
    pid_t process = start_held(100, text_of(JOB " 2>%s", ttyname(other_side)));
    alarm(60); /* the reads would wait for ever for a bar that never comes */
    char seen[4096] = "";
    while (!strstr(seen, "] 96/200")) {
        memset(seen, 0, sizeof seen);
        cr_assert_gt(read(terminal, seen, sizeof seen - 1), 0);
    }
    expect_words(seen, "\r[=========  |images/s|left");
    remove("held");
    cr_expect_eq(await(process).status, 0);

    process = start_held(100, JOB);
    usleep(300000);
    remove("held");
    cr_expect_str_empty(await(process).err);
}
