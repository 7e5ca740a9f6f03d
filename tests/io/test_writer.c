/* Round trips, writers in many threads and processes, and what a failure leaves behind. */
#include "tests/io/support.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

IO_SUITE(writer);

/* The writer takes another route on tmpfs. */
static void enter_memory(void) {
    if (access("/dev/shm", W_OK) == 0) {
        enter_scratch_in("/dev/shm");
    } else {
        enter_scratch();
    }
}

TestSuite(writer_in_memory, .init = enter_memory, .fini = leave_scratch, .timeout = 300);

typedef struct {
    crk_writer *writer;
    const float *pixels;
    int64_t image, count, step;
} job;

static bool write_part(void *context, int index) {
    const job *work = context;
    const int64_t first = index * work->step, left = work->count - first;
    return crk_writer_write(work->writer, first, left < work->step ? left : work->step,
                            work->pixels + first * work->image) == CRK_OK;
}

static void expect_split_to_match(const char *whole, crk_write_options options, const float *pixels,
                                  int64_t step) {
    const char *path = text_of("split-%s", whole);
    job work = {create(path, options), pixels,
                options.shape.nx * options.shape.ny * options.shape.nz, options.count, step};
    in_any_order((int)((options.count + step - 1) / step), write_part, &work);
    OK(crk_writer_commit(work.writer));
    cr_assert(same_bytes(whole, path), "%s differs in parts of %ld", whole, step);
}

Test(writer, any_shape_and_type_reads_back_and_splits_alike) {
    static const float limits[][2] = {{-1e6F, 1e6F}, {-2048, 2048},   {-128, 127},
                                      {0, 255},      {-32768, 32767}, {0, 65535}};
    for (int trial = 0; trial < 72; trial++) {
        const crk_pixel_type type = (crk_pixel_type)(trial % 6);
        const bool tiff = trial / 6 % 2 != 0 || type == CRK_PIXEL_UINT8, map = trial / 12 % 3 == 0;
        const crk_write_options options =
            WRITE_OPTIONS(.shape = {1 + random_below(150), 1 + random_below(150),
                                    map ? 2 + random_below(5) : 1},
                          .count = map ? 1 : 1 + random_below(12), .type = type,
                          .no_flip = trial >= 36, .pixel_size = 0.3 + random_below(5000) * 0.01);
        const int64_t count =
            options.shape.nx * options.shape.ny * options.shape.nz * options.count;
        float *pixels = random_pixels(count, limits[type][0], limits[type][1]);
        for (int64_t i = 0; type != CRK_PIXEL_FLOAT32 && i < count; i++) {
            pixels[i] = rintf(pixels[i]);
        }
        const char *path = tiff ? "a.tif" : "a.mrc";
        (void)save(path, options, pixels);
        const loaded file =
            load(path, READ_OPTIONS(.no_flip = options.no_flip,
                                    .layout = map ? CRK_LAYOUT_VOLUME : CRK_LAYOUT_AUTO));
        expect_pixels(file, pixels, count);
        cr_assert(file.info.type == type && file.info.count == options.count &&
                  file.info.shape.nx == options.shape.nx);
        NEAR(file.info.pixel_size, options.pixel_size, 3e-7 * options.pixel_size);
        expect_any_range(file, 2);
        expect_split_to_match(path, options, pixels, 1 + random_below(4));
    }
}

Test(writer_in_memory, threads_that_meet_write_the_same_bytes) {
    const crk_write_options options = crk_write_options_of((crk_shape){333, 301, 1}, 40);
    const float *pixels = random_pixels(333 * 301 * 40, -1, 1);
    (void)save("a.mrcs", options, pixels);
    expect_pixels(load("a.mrcs", NULL), pixels, 333 * 301 * 40);
    for (int step = 1; step <= 3; step++) {
        expect_split_to_match("a.mrcs", options, pixels, step);
    }
}

static int status_of_child(void) {
    int status = -1;
    cr_assert_gt(wait(&status), 0);
    return status;
}

static bool write_share(const char *path, const char *temporary, const crk_write_options *options,
                        job work, int part, crk_share *share) {
    const bool done = crk_writer_join(&work.writer, path, temporary, options) == CRK_OK &&
                      (part * work.step >= work.count || write_part(&work, part)) &&
                      crk_writer_share(work.writer, share) == CRK_OK &&
                      crk_writer_commit(work.writer) == CRK_ERROR_ARGUMENT;
    crk_writer_close(work.writer);
    return done;
}

Test(writer, processes_write_the_bytes_that_one_would) {
    enum { RANKS = 5 }; /* the last has no image */
    crk_share *shares = mmap(NULL, RANKS * sizeof *shares, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int tiff = 0; tiff < 2; tiff++) {
        const char *whole = tiff ? "a.tif" : "a.mrcs", *path = tiff ? "b.tif" : "b.mrcs";
        const crk_write_options options =
            WRITE_OPTIONS(.shape = {97, 99, 1}, .count = 7, .type = CRK_PIXEL_FLOAT16);
        job work = {create(path, options), random_pixels(97 * 99 * 7, -7e4F, 7e4F), 97 * 99, 7, 2};
        const crk_writer *alone = save(whole, options, work.pixels);
        for (int rank = 1; rank < RANKS; rank++) {
            if (fork() == 0) {
                _exit(!write_share(path, crk_writer_temporary_path(work.writer), &options, work,
                                   rank, &shares[rank]));
            }
        }
        cr_assert(write_part(&work, 0));
        for (int rank = 1; rank < RANKS; rank++) {
            cr_assert_eq(status_of_child(), 0);
        }
        REFUSED(crk_writer_commit(work.writer), CRK_ERROR_COVERAGE, "7 images");
        REFUSED(crk_writer_merge(create("other.mrcs", options), &shares[1]), CRK_ERROR_ARGUMENT,
                "another file");
        for (int rank = RANKS - 1; rank > 0; rank--) {
            OK(crk_writer_merge(work.writer, &shares[rank]));
        }
        OK(crk_writer_commit(work.writer));
        cr_assert(same_bytes(whole, path));
        cr_assert_str_eq(strchr(crk_writer_warning(alone, 0), ':'),
                         strchr(crk_writer_warning(work.writer, 0), ':'));
    }
}

Test(writer, joining_needs_the_owners_options) {
    crk_write_options options = crk_write_options_of((crk_shape){4, 4, 1}, 3);
    const char *temporary = crk_writer_temporary_path(create("a.mrcs", options));
    crk_writer *other = NULL;
    options.count++;
    REFUSED(crk_writer_join(&other, "a.mrcs", temporary, &options), CRK_ERROR_ARGUMENT, "1216",
            "1280");
    REFUSED(crk_writer_join(&other, "a.mrcs", "absent", &options), CRK_ERROR_FILE, "every process");
    cr_assert_eq(size_of(temporary), 1216);
}

Test(writer, one_image_missed_and_one_doubled_do_not_cancel) {
    crk_writer *writer = create("a.mrcs", crk_write_options_of((crk_shape){1, 1, 1}, 4));
    const float pixels[2] = {0};
    OK(crk_writer_write(writer, 0, 2, pixels));
    OK(crk_writer_write(writer, 1, 2, pixels));
    REFUSED(crk_writer_write(writer, 3, 2, pixels), CRK_ERROR_ARGUMENT, "4 images");
    REFUSED(crk_writer_commit(writer), CRK_ERROR_COVERAGE, "a.mrcs");
    cr_assert_eq(size_of("a.mrcs"), -1);
}

Test(writer, a_full_disk_leaves_the_earlier_output) {
    const crk_write_options options = crk_write_options_of((crk_shape){64, 64, 1}, 4);
    const float *pixels = random_pixels(64 * 64 * 4, 0, 1);
    crk_writer *writer = NULL;
    put_text("a.tif", "earlier");
    for (int stage = 0; stage < 3; stage++) {
        limit_file_size(stage == 0 ? 20000 : -1);
        crk_status status = crk_writer_create(&writer, "a.tif", &options);
        limit_file_size(stage == 1 ? 20000 : 16 + 65536 + 200);
        status = status == CRK_OK ? crk_writer_write(writer, 0, 4, pixels) : status;
        cr_assert_eq(status == CRK_OK, stage == 2);
        REFUSED(status == CRK_OK ? crk_writer_commit(writer) : status, CRK_ERROR_FILE,
                "write a.tif", "too large");
        limit_file_size(-1);
        cr_assert_neq(crk_writer_commit(writer), CRK_OK);
        crk_writer_close(writer);
        cr_assert_str_eq(get_file("a.tif", NULL), "earlier");
        cr_assert_eq(files_here(), 1);
    }
}

Test(writer, an_unfinished_file_does_not_look_complete) {
    const char *names[] = {"a.mrcs", "a.tif"};
    for (int i = 0; i < 2; i++) {
        crk_writer *writer = create(names[i], crk_write_options_of((crk_shape){32, 32, 1}, 2));
        OK(crk_writer_write(writer, 0, 2, random_pixels(2048, 0, 1)));
        cr_assert_eq(try_open(crk_writer_temporary_path(writer), NULL), CRK_ERROR_FORMAT);
        cr_assert_eq(size_of(names[i]), -1);
    }
}

static crk_status try_create(const char *path, crk_write_options options) {
    crk_writer *writer = NULL;
    const crk_status status = crk_writer_create(&writer, path, &options);
    crk_writer_close(writer);
    return status;
}

Test(writer, the_input_is_not_overwritten_through_any_link) {
    save_stack("in.mrcs", 4, 2, 0);
    cr_assert(symlink("in.mrcs", "soft.mrcs") == 0 && link("in.mrcs", "hard.mrcs") == 0);
    const crk_write_options options =
        WRITE_OPTIONS(.shape = {4, 4, 1}, .count = 2, .like = inspect("in.mrcs", NULL).reader);
    const char *names[] = {"./in.mrcs", "soft.mrcs", "hard.mrcs"};
    for (int i = 0; i < 3; i++) {
        REFUSED(try_create(names[i], options), CRK_ERROR_ARGUMENT, names[i], "same file");
        cr_assert(crk_same_file("in.mrcs", names[i]));
    }
    cr_assert_eq(symlink("future", "dangling"), 0);
    cr_assert(crk_same_file("dangling", "./future") && !crk_same_file("future", "in.mrcs"));
}

Test(writer, bad_options_make_no_file) {
    const struct {
        const char *path, *words;
        crk_write_options options;
    } cases[] = {
        {"a.mrc", "0 images", WRITE_OPTIONS(.shape = {1, 1, 1})},
        {"a.mrc", "4 x 0 x 1", WRITE_OPTIONS(.shape = {4, 0, 1}, .count = 1)},
        {"a.mrc", "cannot hold", WRITE_OPTIONS(.shape = {1 << 20, 1 << 20, 1}, .count = 1 << 30)},
        {"a.mrc", "uint8", WRITE_OPTIONS(.shape = {1, 1, 1}, .count = 1, .type = CRK_PIXEL_UINT8)},
        {"a.tif", "float64",
         WRITE_OPTIONS(.shape = {1, 1, 1}, .count = 1, .type = CRK_PIXEL_FLOAT64)},
        {"a.mrc", "nan", WRITE_OPTIONS(.shape = {1, 1, 1}, .count = 1, .pixel_size = NAN)},
        {"a.mrc", "printable", WRITE_OPTIONS(.shape = {1, 1, 1}, .count = 1, .label = "a\nb")},
        {"a.tif", "1000000", WRITE_OPTIONS(.shape = {1, 1, 1}, .count = 1000001)},
        {"a.star", "STAR", WRITE_OPTIONS(.shape = {1, 1, 1}, .count = 1)},
        {"a.mrc.gz", "gzip", WRITE_OPTIONS(.shape = {1, 1, 1}, .count = 1)}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REFUSED(try_create(cases[i].path, cases[i].options), CRK_ERROR_ARGUMENT, cases[i].path,
                cases[i].words);
    }
    cr_assert_eq(files_here(), 0);
}

static crk_status put_output(const char *path, const char *text) {
    crk_output *output = NULL;
    crk_status status = crk_output_create(&output, path);
    if (status == CRK_OK) {
        (void)fputs(text, crk_output_stream(output));
        status = crk_output_commit(output);
    }
    crk_output_close(output);
    return status;
}

Test(writer, an_output_follows_links_and_keeps_permissions) {
    struct stat status;
    (void)umask(022);
    cr_assert(mkdir("sub", 0755) == 0 && symlink("../real", "sub/link") == 0);
    OK(put_output("sub/link", "one"));
    cr_assert(stat("real", &status) == 0 && (status.st_mode & 0777) == 0644 &&
              chmod("real", 0640) == 0);
    OK(put_output("sub/link", "two"));
    cr_assert(stat("real", &status) == 0 && (status.st_mode & 0777) == 0640);
    cr_assert_str_eq(get_file("real", NULL), "two");
    OK(put_output(text_of("%0255d", 1), "the longest name"));
    cr_assert_eq(files_here(), 3);
}

Test(writer, an_output_that_fails_leaves_nothing) {
    cr_assert(mkfifo("pipe", 0600) == 0 && symlink("loop", "loop") == 0);
    REFUSED(put_output("pipe", ""), CRK_ERROR_FILE, "a pipe");
    REFUSED(put_output("loop", ""), CRK_ERROR_FILE, "symbolic links");
    REFUSED(put_output(".", ""), CRK_ERROR_FILE, "a folder");
    REFUSED(put_output("absent/a", ""), CRK_ERROR_FILE, "absent/a", "folder");
    limit_file_size(100);
    const crk_status small = put_output("a", text_of("%200s", "")),
                     large = put_output("a", text_of("%65536s", ""));
    limit_file_size(-1);
    cr_assert(small == CRK_ERROR_FILE && large == CRK_ERROR_FILE && files_here() == 2);
}
