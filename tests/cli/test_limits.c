/* What the machine cannot do is refused before the work, and no order of rows makes it slow. */
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "tests/cli/images.h"

SCRATCH_SUITE(limits);

/* A float32 MRC file of zeros, which take no space. */
static void write_hollow(const char *path, int32_t nx, int32_t ny, int32_t nz, int64_t bytes) {
    const int32_t header[256] = {nx, ny, nz, 2, [16] = 1, 2, 3};
    FILE *file = fopen(path, "w");
    cr_assert(file && fwrite(header, sizeof header, 1, file) == 1 && fclose(file) == 0);
    cr_assert_eq(shell("truncate -s +%lld %s", (long long)bytes, path).status, 0);
}

Test(limits, a_bad_value_in_the_last_row) {
    make_project();
    shell("sed -i 's/AnglePsiPrior/OriginX/; $s/ [0-9]*$/ 2,5/' in.star");
    fails("line 52|_rlnOriginX is 2,5", "process in.star out/p.star --resize 16");
    succeeds("process in.star out/p.star --invert");
}

Test(limits, an_output_beyond_the_free_space) {
    enum { SIDE = 4096, IMAGE = 4 * SIDE * SIDE };
    struct statvfs system;
    cr_assert_eq(statvfs(".", &system), 0);
    const int fitting = (int)(system.f_bavail * system.f_frsize / IMAGE);
    /* Either stack alone would fit. */
    const int each = fitting * 3 / 4 + 1;
    write_hollow("a.mrcs", 2, 2, each, 16 * each);
    shell("cp a.mrcs b.mrcs; printf 'data_\\nloop_\\n_rlnImageName\\na.mrcs\\nb.mrcs\\n' >in.star");
    fails("new/p.star|free space", "process in.star new/p.star --window %d", SIDE);
    write_hollow("c.mrcs", 2, 2, 2 * each, 32 * each);
    fails("o.mrcs|free space", "process c.mrcs o.mrcs --window %d", SIDE);
    fails("o.mrcs|free space", "simulate o.mrcs --box %d --count %d", SIDE, 2 * each);
}

Test(limits, a_later_stack_beyond_the_limit_on_file_size) {
    make_project();
    succeeds("simulate in/big.mrcs --count 100 --box 32");
    shell("for i in $(seq 100); do echo $i@in/big.mrcs 1 0; done >>in.star");
    const ran ended = shell("ulimit -f 200; cryokern process in.star out/p.star --threads 1");
    expect_words(ended.err, "out/p_big.mrcs|ulimit -f");
    cr_expect(ended.status == 1 && !exists("out"));
}

Test(limits, an_image_beyond_memory) {
    write_hollow("huge.map", 8192, 8192, 8192, (int64_t)4 << 39);
    fails("huge.map|2.2e+03 GB|memory", "process huge.map o.mrc --invert");
    expect_words(succeeds("info huge.map").out, "8192 x 8192 x 8192");
    /* Only unpacking would show that this is cut. The padding makes its claim possible. */
    shell("head -c 100000 huge.map | gzip | head -c -8 >huge.map.gz; truncate -s 3G huge.map.gz");
    fails("huge.map.gz|memory", "process huge.map.gz o.mrc --invert");
}

/* A sanitizer's own mappings do not fit under a limit. */
#ifndef WITH_ADDRESS_SANITIZER
Test(limits, work_beyond_a_limit_on_memory) {
    write_hollow("in.map", 640, 640, 640, (int64_t)4 * 640 * 640 * 640);
    const ran ended =
        shell("ulimit -d 1500000; cryokern process in.map o.mrc --highpass 50px --backend cpu");
    expect_words(ended.err, "in.map|takes 2.097 GB|only 1.54 GB");
    cr_expect(ended.status == 1 && !exists("o.mrc"));
}
#endif

Test(limits, threads_that_cannot_start_leave_no_file) {
    write_hollow("in.map", 256, 256, 256, (int64_t)4 * 256 * 256 * 256);
    static const char *const jobs[] = {"simulate o.mrcs",
                                       "process in.map o.mrc --lowpass 8px --backend cpu"};
    for (int i = 0; i < 2; i++) {
        const ran ended = shell("OMP_STACKSIZE=1000000G cryokern %s --threads 2", jobs[i]);
        cr_expect_neq(ended.status, 0);
        expect_words(ended.err, "error|--threads");
        cr_expect_str_eq(listing(), "in.map\n");
    }
}

static double seconds_of_children(void) {
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)usage.ru_utime.tv_sec + 1e-6 * (double)usage.ru_utime.tv_usec;
}

/* Row i names the image that this awk expression gives. Returns the processor time. */
static double process_rows(const char *expression, const char *stack, const char *output) {
    shell("awk 'BEGIN { print \"data_\\nloop_\\n_rlnImageName\"; for (i = 0; i < 6000; i++) "
          "print 1 + %s \"@%s\" }' >in.star",
          expression, stack);
    const double before = seconds_of_children();
    succeeds("process in.star %s --threads 2 --backend cpu " RANDOM_STEPS, output);
    return seconds_of_children() - before;
}

/* Unpacking from the nearest mark for each row would take over ten times as long. */
Test(limits, rows_in_any_order_over_a_gzipped_stack) {
    succeeds("simulate a.mrcs --count 6000 --box 32");
    shell("gzip -1 -k a.mrcs");
    const double in_order = process_rows("i", "a.mrcs.gz", "o.mrcs");
    static const char *const orders[] = {"i * 2477 % 6000", "5999 - i", "i % 60 * 64 + 62"};
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        cr_expect_lt(process_rows(orders[i], "a.mrcs.gz", "o.mrcs"), 4 * in_order, "%s", orders[i]);
        process_rows(orders[i], "a.mrcs", "plain.mrcs");
        expect_same(load("o.mrcs"), load("plain.mrcs"));
    }
}
