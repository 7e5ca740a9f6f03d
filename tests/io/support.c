#include "tests/io/support.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>

void expect_words(const char *text, const char *const *words) {
    cr_assert_not_null(text, "there is no message with '%s'", words[0]);
    for (; text != NULL && *words != NULL; words++) {
        cr_assert_not_null(strstr(text, *words), "'%s' is not in: %s", *words, text);
    }
}

void expect_refusal(crk_status got, crk_status expected, const char *const *words) {
    cr_assert_eq(got, expected, "%s where '%s' was expected; last message: %s",
                 crk_status_name(got), words[0], crk_last_error());
    expect_words(crk_last_error(), words);
}

/* ---- What lasts until the test ends ---------------------------------------------------------- */

typedef struct kept {
    struct kept *next;
    crk_reader *reader;
    crk_writer *writer;
    max_align_t bytes[];
} kept;

static kept *newest;
static char *scratch;

void *allocate(size_t bytes) {
    kept *block = calloc(1, sizeof *block + bytes);
    if (block == NULL) {
        abort();
    }
    block->next = newest;
    newest = block;
    return block->bytes;
}

static kept *keep(void) {
    (void)allocate(0);
    return newest;
}

char *text_of(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    cr_assert_geq(length, 0);
    char *copy = memcpy(allocate((size_t)length + 1), text, (size_t)length);
    free(text);
    return copy;
}

void enter_scratch_in(const char *parent) {
    scratch = text_of("%s/cryokern-io-XXXXXX", parent);
    cr_assert(mkdtemp(scratch) != NULL && chdir(scratch) == 0);
}

void enter_scratch(void) {
    const char *parent = getenv("TMPDIR");
    enter_scratch_in(parent == NULL ? "/tmp" : parent);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void leave_scratch(void) {
    limit_file_size(-1);
    (void)nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    while (newest != NULL) {
        kept *block = newest;
        newest = block->next;
        crk_reader_close(block->reader);
        crk_writer_close(block->writer);
        free(block);
    }
}

/* ---- Files ----------------------------------------------------------------------------------- */

const char *sample(const char *name) {
    const char *folder = getenv("CRYOKERN_DATA_DIR");
    const char *path = text_of("%s/%s", folder == NULL ? "" : folder, name);
    if (access(path, R_OK) != 0) {
        cr_skip_test("%s is not in CRYOKERN_DATA_DIR", name);
    }
    return path;
}

void patch_file(const char *path, int64_t offset, const void *bytes, size_t count) {
    const int descriptor = open(path, O_WRONLY | O_CREAT, 0644);
    cr_assert_eq(pwrite(descriptor, bytes, count, offset), (ssize_t)count, "writing %s", path);
    cr_assert_eq(close(descriptor), 0);
}

void put_file(const char *path, const void *bytes, size_t count) {
    (void)unlink(path);
    patch_file(path, 0, bytes, count);
}

void put_text(const char *path, const char *text) {
    put_file(path, text, strlen(text));
}

void gzip_file(const char *from, const char *to, const char *mode) {
    size_t count = 0;
    const char *bytes = get_file(from, &count);
    gzFile file = gzopen(to, mode);
    cr_assert_eq(gzwrite(file, bytes, (unsigned)count), (int)count);
    cr_assert_eq(gzclose(file), Z_OK);
}

int64_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

char *get_file(const char *path, size_t *count) {
    cr_assert_geq(size_of(path), 0, "%s does not exist", path);
    const size_t size = (size_t)size_of(path);
    char *bytes = allocate(size + 1);
    const int descriptor = open(path, O_RDONLY);
    cr_assert(read(descriptor, bytes, size) == (ssize_t)size && close(descriptor) == 0);
    if (count != NULL) {
        *count = size;
    }
    return bytes;
}

bool same_bytes(const char *a, const char *b) {
    return size_of(a) == size_of(b) &&
           memcmp(get_file(a, NULL), get_file(b, NULL), (size_t)size_of(a)) == 0;
}

int files_here(void) {
    DIR *folder = opendir(".");
    int count = 0;
    while (folder != NULL && readdir(folder) != NULL) {
        count++;
    }
    cr_assert(folder != NULL && closedir(folder) == 0);
    return count - 2;
}

void limit_file_size(int64_t bytes) {
    struct rlimit limit;
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = bytes < 0 ? limit.rlim_max : (rlim_t)bytes;
    (void)setrlimit(RLIMIT_FSIZE, &limit);
}

/* ---- Chance ---------------------------------------------------------------------------------- */

uint32_t random_below(uint32_t bound) {
    static unsigned short state[3] = {2014, 1, 12};
    return (uint32_t)(erand48(state) * bound);
}

float *random_pixels(int64_t count, float lowest, float highest) {
    float *pixels = allocate((size_t)count * sizeof(float));
    for (int64_t i = 0; i < count; i++) {
        pixels[i] = lowest + (highest - lowest) * ((float)random_below(1 << 24) * 0x1p-24F);
    }
    return pixels;
}

typedef struct {
    bool (*work)(void *context, int index);
    void *context;
    int *order, count;
    atomic_int next, failures;
} queue;

static void *drain(void *argument) {
    queue *jobs = argument;
    for (int at = jobs->next++; at < jobs->count; at = jobs->next++) {
        if (!jobs->work(jobs->context, jobs->order[at])) {
            (void)fprintf(stderr, "part %d failed; last message: %s\n", jobs->order[at],
                          crk_last_error());
            jobs->failures++;
        }
    }
    return NULL;
}

void in_any_order(int count, bool (*work)(void *context, int index), void *context) {
    queue jobs = {work, context, allocate((size_t)count * sizeof(int)), count, 0, 0};
    for (int i = 0; i < count; i++) {
        const uint32_t other = random_below((uint32_t)i + 1);
        jobs.order[i] = jobs.order[other];
        jobs.order[other] = i;
    }
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        cr_assert_eq(pthread_create(&threads[i], NULL, drain, &jobs), 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        cr_assert_eq(pthread_join(threads[i], NULL), 0);
    }
    cr_assert_eq(jobs.failures, 0);
}

/* ---- Images ---------------------------------------------------------------------------------- */

loaded inspect(const char *path, const crk_read_options *options) {
    loaded file = {.info.size = sizeof file.info};
    OK(crk_reader_open(&file.reader, path, options));
    keep()->reader = file.reader;
    OK(crk_reader_info(file.reader, &file.info));
    file.count = file.info.shape.nx * file.info.shape.ny * file.info.shape.nz * file.info.count;
    return file;
}

loaded load(const char *path, const crk_read_options *options) {
    loaded file = inspect(path, options);
    file.pixels = allocate((size_t)file.count * sizeof(float));
    OK(crk_reader_read(file.reader, 0, file.info.count, file.pixels));
    return file;
}

crk_status try_open(const char *path, const crk_read_options *options) {
    crk_reader *reader = NULL;
    const crk_status status = crk_reader_open(&reader, path, options);
    cr_assert_eq(reader == NULL, status != CRK_OK);
    crk_reader_close(reader);
    return status;
}

void expect_pixels(loaded file, const float *pixels, int64_t count) {
    cr_assert_eq(file.count, count, "%s has %ld pixels, not %ld", file.info.path, file.count,
                 count);
    for (int64_t i = 0; i < count; i++) {
        if (file.pixels[i] != pixels[i]) {
            cr_assert_fail("pixel %ld of %s is %.9g, not %.9g", i, file.info.path, file.pixels[i],
                           pixels[i]);
        }
    }
}

typedef struct {
    loaded file;
    int images;
} ranges;

static bool read_range(void *context, int index) {
    const ranges *job = context;
    const int64_t first = index * job->images, left = job->file.info.count - first;
    const int64_t count = left < job->images ? left : job->images;
    const int64_t image = job->file.count / job->file.info.count;
    const size_t bytes = (size_t)(count * image) * sizeof(float);
    void *pixels = malloc(bytes);
    const bool same = pixels != NULL &&
                      crk_reader_read(job->file.reader, first, count, pixels) == CRK_OK &&
                      memcmp(pixels, (const void *)(job->file.pixels + first * image), bytes) == 0;
    free(pixels);
    return same;
}

void expect_any_range(loaded file, int images) {
    in_any_order((int)(file.info.count + images - 1) / images, read_range, &(ranges){file, images});
}

crk_writer *create(const char *path, crk_write_options options) {
    crk_writer *writer = NULL;
    OK(crk_writer_create(&writer, path, &options));
    return keep()->writer = writer;
}

crk_writer *save(const char *path, crk_write_options options, const float *pixels) {
    const crk_shape shape = options.shape;
    const size_t bytes = (size_t)(shape.nx * shape.ny * shape.nz * options.count) * sizeof(float);
    crk_writer *writer = create(path, options);
    OK(crk_writer_write(writer, 0, options.count, pixels == NULL ? allocate(bytes) : pixels));
    OK(crk_writer_commit(writer));
    return writer;
}

void save_stack(const char *path, int64_t side, int64_t count, double pixel_size) {
    crk_write_options options = crk_write_options_of((crk_shape){side, side, 1}, count);
    options.pixel_size = pixel_size;
    (void)save(path, options, random_pixels(side * side * count, -1, 1));
}

header header_of(int32_t nx, int32_t ny, int32_t nz, int32_t mode) {
    header head = {.words = {nx, ny, nz, mode, [SPACE_GROUP] = 1}};
    for (int i = 0; i < 3; i++) {
        head.words[SAMPLING + i] = head.words[i];
        head.reals[CELL + i] = 2.0F * (float)head.words[i];
        head.reals[ANGLES + i] = 90;
        head.words[AXES + i] = i + 1;
    }
    return head;
}

header header_in(const char *path) {
    header head;
    const int descriptor = open(path, O_RDONLY);
    cr_assert(read(descriptor, &head, sizeof head) == sizeof head && close(descriptor) == 0);
    return head;
}

void put_mrc(const char *path, header head, const void *data, int64_t bytes) {
    put_file(path, &head, sizeof head);
    if (data == NULL) {
        cr_assert_eq(truncate(path, (int64_t)sizeof head + bytes), 0);
    } else {
        patch_file(path, sizeof head, data, (size_t)bytes);
    }
}

void reverse_bytes(void *items, size_t count, size_t width) {
    for (char *item = items; count > 0; count--, item += width) {
        for (size_t i = 0; i < width / 2; i++) {
            const char byte = item[i];
            item[i] = item[width - 1 - i];
            item[width - 1 - i] = byte;
        }
    }
}
