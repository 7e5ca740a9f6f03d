/* cryokern-mpi on real Open MPI ranks, all on this machine. */
#include <limits.h>

#include "tests/cli/images.h"

static void set_up(void) {
    enter_scratch();
    setenv("OMPI_ALLOW_RUN_AS_ROOT", "1", 1);
    setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1", 1);
    /* Two runs of mpirun race to make and remove one folder there, so each test has its own. */
    char folder[PATH_MAX];
    cr_assert(realpath("..", folder) != NULL);
    setenv("TMPDIR", folder, 1);
    /* Shared memory alone, which also spares the search for network hardware. */
    setenv("OMPI_MCA_pml", "ob1", 1);
    setenv("OMPI_MCA_btl", "self,vader", 1);
    setenv("OMPI_MCA_odls_base_sigkill_timeout", "0", 1);
}

TestSuite(mpi, .init = set_up, .fini = leave_scratch);

static ran on_ranks(int ranks, int status, const char *arguments) {
    need_mpi();
    const ran run = shell("mpirun --oversubscribe -n %d \"$CRYOKERN_MPI_TOOL\" %s </dev/null",
                          ranks, arguments);
    cr_assert_eq(run.status, status, "`%s` on %d ranks: %s", arguments, ranks, run.err);
    return run;
}

static int occurrences(const char *text, const char *word) {
    int count = 0;
    for (; (text = strstr(text, word)); text++) {
        count++;
    }
    return count;
}

static void expect_same_report(int ranks) {
    const char *one = read_text("one.json");
    const char *many = read_text("many.json");
    cr_expect_eq(number_at(many, "ranks"), ranks);
    static const char *const keys[] = {"backend", "images", "steps", "verify", "dust_replaced"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        cr_expect(json_equal(json_at(one, keys[i]), json_at(many, keys[i])), "%s differs", keys[i]);
    }
}

static void compare_one_stack(const char *ending, int ranks, const char *flags) {
    succeeds("process in.mrcs one.%s --verify --report one.json %s " RANDOM_STEPS, ending, flags);
    const ran run = on_ranks(ranks, 0,
                             text_of("process in.mrcs many.%s --verify --report many.json "
                                     "--preview p.png %s " RANDOM_STEPS,
                                     ending, flags));
    cr_expect_eq(shell("cmp one.%s many.%s", ending, ending).status, 0, "on %d ranks", ranks);
    cr_expect_eq(occurrences(run.out, "back end"), 1);
    expect_same_report(ranks);
}

Test(mpi, one_stack_gives_the_same_bytes_on_any_number_of_ranks) {
    succeeds("simulate in.mrcs --count 101 --box 50");
    compare_one_stack("mrcs", 1, "");
    compare_one_stack("mrcs", 2, "--float16");
    compare_one_stack("tif", 3, "");
    succeeds("simulate in.mrcs --count 3 --box 50");
    compare_one_stack("mrcs", 5, "");
}

/* The kernel lists each lock with its file's inode and its first and last byte. The ranks' rows lie
 * all over both stacks, but each rank's part of the output is one run. */
Test(mpi, each_rank_writes_under_a_lock_on_its_own_range) {
    need_mpi();
    succeeds("simulate a.mrcs --count 200 --box 126");
    const ran seen = shell(
        "cp a.mrcs b.mrcs; printf 'data_\\nloop_\\n_rlnImageName\\n' >in.star; "
        "for i in $(seq 200); do echo $i@a.mrcs; echo $i@b.mrcs; done >>in.star; "
        "{ mpirun --oversubscribe -n 2 \"$CRYOKERN_MPI_TOOL\" process in.star o.mrcs --lowpass 8 "
        "--backend reference --quiet </dev/null; touch ended; } & "
        "until [ -e ended ]; do grep \":$(stat -c %%i *.partial || echo none) \" /proc/locks; done "
        "| "
        "awk '$4 == \"WRITE\" && $7 > 0 { print $7, $8 }' | sort -nu");
    const long half = 200L * 126 * 126 * 4;
    cr_expect_str_eq(seen.out,
                     text_of("1024 %ld\n%ld %ld\n", 1023 + half, 1024 + half, 1023 + 2 * half));
    cr_expect(exists("o.mrcs"));
}

Test(mpi, on_a_gpu) {
    need_mpi();
    need_gpu();
    succeeds("simulate in.mrcs --count 101 --box 64");
    compare_one_stack("mrcs", 3, "--backend cuda");
}

Test(mpi, the_stacks_of_a_star_file) {
    make_project();
    succeeds("process in.star one/p.star --verify --report one.json " RANDOM_STEPS);
    for (int ranks = 2; ranks <= 7; ranks += 5) {
        on_ranks(ranks, 0, "process in.star many/p.star --verify --report many.json " RANDOM_STEPS);
        expect_same_particles("one/p.star", "many/p.star");
        expect_same_report(ranks);
    }
    on_ranks(2, 0, "process in.star shards/p.star --shard 1/2 " RANDOM_STEPS);
    cr_expect_not(exists("shards/p.star"));
    on_ranks(3, 0, "process in.star shards/p.star --shard 2/2 " RANDOM_STEPS);
    expect_same_particles("one/p.star", "shards/p.star");
    succeeds("process in.star one.mrcs " RANDOM_STEPS);
    on_ranks(3, 0, "process in.star many.mrcs " RANDOM_STEPS);
    expect_same(load("one.mrcs"), load("many.mrcs"));
}

#define EXTRACTION "--coord-suffix .txt --box 32 --phase-flip --whiten --verify " RANDOM_STEPS

Test(mpi, the_boxes_of_many_micrographs_or_of_one) {
    make_micrographs();
    for (int round = 0; round < 2; round++) {
        succeeds("extract m.star one/p.star --report one.json " EXTRACTION);
        on_ranks(3, 0, "extract m.star many/p.star --report many.json " EXTRACTION);
        expect_same_particles("one/p.star", "many/p.star");
        expect_same_report(3);
        shell("rm -f mics/[1-5].txt");
    }
}

Test(mpi, a_failed_rank_fails_the_job_with_one_message) {
    const images input = pattern((crk_shape){32, 32, 1}, 9, 2);
    *pixel_of(input, 7, 1, 1) = NAN;
    save("in.mrcs", input);
    const ran run = on_ranks(3, 1, "process in.mrcs out.mrcs --mask-diameter 34px --report r.json");
    expect_words(run.err, "image 8 of in.mrcs");
    cr_expect_eq(occurrences(run.err, "cryokern: error"), 1);
    cr_expect_eq(occurrences(run.err, "cryokern: warning"), 1);
    cr_expect_eq(occurrences(on_ranks(3, 2, "process --wrong").err, "cryokern: error"), 1);
    cr_expect_eq(occurrences(on_ranks(3, 1, "process absent.mrcs out.mrcs").err, "cryokern: error"),
                 1);
    cr_expect_str_eq(listing(), "in.mrcs\n");
}

static const char *markers(void) {
    return shell("cd job && echo RELION_*").out;
}

Test(mpi, the_ranks_of_a_relion_job_leave_one_marker) {
    make_project();
    succeeds("process in.star p.star " RANDOM_STEPS);
    on_ranks(3, 0, "relion-job --o job --in_parts in.star --report r.json " RANDOM_STEPS);
    expect_same_particles("job/particles.star", "p.star");
    cr_expect_eq(number_at(read_text("job/r.json"), "ranks"), 3);
    cr_expect_str_eq(markers(), "RELION_JOB_EXIT_SUCCESS RELION_OUTPUT_NODES.star\n");

    const ran wrong = on_ranks(3, 2, "relion-job --o job --in_parts in.star --in_3dref a.mrc");
    cr_expect_eq(occurrences(wrong.err, "do not suit"), 1, "%s", wrong.err);
    cr_expect_str_eq(markers(), "RELION_JOB_EXIT_FAILURE\n");

    write_text("job/RELION_JOB_ABORT_NOW", "");
    on_ranks(3, 1, "relion-job --o job --in_parts in.star");
    cr_expect_str_eq(markers(), "RELION_JOB_EXIT_ABORTED\n");

    on_ranks(3, 1, "relion-job --o job --in_parts absent.star");
    cr_expect_str_eq(markers(), "RELION_JOB_EXIT_FAILURE\n");
}
