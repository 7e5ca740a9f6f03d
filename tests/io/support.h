/* What the tests of files share. Each test is a process of its own, in a fresh folder. */
#ifndef CRK_TESTS_IO_SUPPORT_H
#define CRK_TESTS_IO_SUPPORT_H

#include "cryokern_io.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdbool.h>

#define IO_SUITE(name) TestSuite(name, .init = enter_scratch, .fini = leave_scratch, .timeout = 300)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define READ_OPTIONS(...) (&(crk_read_options){.size = sizeof(crk_read_options), __VA_ARGS__})
#define WRITE_OPTIONS(...) ((crk_write_options){.size = sizeof(crk_write_options), __VA_ARGS__})

#define OK(call) cr_assert_eq((call), CRK_OK, "%s: %s", #call, crk_last_error())
#define NEAR(value, expected, tolerance)                                                           \
    cr_assert(fabs((double)(value) - (expected)) <= (tolerance), "%s is %.10g, not %.10g", #value, \
              (double)(value), (double)(expected))

/* The arguments after the status are pieces of text that the message must have. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define REFUSED(call, status, ...) expect_refusal((call), (status), WORDS(__VA_ARGS__))
#define UNREADABLE(path, ...) REFUSED(try_open((path), NULL), CRK_ERROR_FORMAT, (path), __VA_ARGS__)
#define MENTIONS(text, ...) expect_words((text), WORDS(__VA_ARGS__))

void expect_words(const char *text, const char *const *words);
void expect_refusal(crk_status got, crk_status expected, const char *const *words);

void enter_scratch(void);
void enter_scratch_in(const char *parent);
void leave_scratch(void);

/* Each result lasts until the test ends. */
void *allocate(size_t bytes);
char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A public sample file. Skips the test if it is absent. */
const char *sample(const char *name);

void put_file(const char *path, const void *bytes, size_t count);
void put_text(const char *path, const char *text);
void patch_file(const char *path, int64_t offset, const void *bytes, size_t count);
void gzip_file(const char *from, const char *to, const char *mode);
char *get_file(const char *path, size_t *count); /* ends in a NUL; `count` may be NULL */
bool same_bytes(const char *a, const char *b);
int64_t size_of(const char *path);
int files_here(void);

/* Makes any write past `bytes` fail, as on a full disk; -1 lifts the limit. */
void limit_file_size(int64_t bytes);

/* Seeded, and the same in every run. */
uint32_t random_below(uint32_t bound);
float *random_pixels(int64_t count, float lowest, float highest);

/* Calls `work` for 0 .. count - 1 in a random order from eight threads; each must return true. */
void in_any_order(int count, bool (*work)(void *context, int index), void *context);

typedef struct {
    crk_reader *reader;
    crk_file_info info;
    int64_t count; /* of pixels */
    float *pixels;
} loaded;

/* Both leave the reader open until the test ends; only load() reads the pixels. */
loaded inspect(const char *path, const crk_read_options *options);
loaded load(const char *path, const crk_read_options *options);
crk_status try_open(const char *path, const crk_read_options *options);
void expect_pixels(loaded file, const float *pixels, int64_t count);

/* Reads `images` at a time in any order, and compares with what load() read. */
void expect_any_range(loaded file, int images);

/* The writer stays open until the test ends. save() writes a whole file, of zeros with NULL pixels,
 * and commits it. */
crk_writer *create(const char *path, crk_write_options options);
crk_writer *save(const char *path, crk_write_options options, const float *pixels);
void save_stack(const char *path, int64_t side, int64_t count, double pixel_size);

/* An MRC header made word by word from the standard's offsets, and not from the library's struct.
 */
typedef union {
    int32_t words[256];
    float reals[256];
    char bytes[1024];
} header;

enum {
    MODE = 3,
    START = 4,
    SAMPLING = 7,
    CELL = 10,
    ANGLES = 13,
    AXES = 16,
    MINIMUM = 19,
    MAXIMUM = 20,
    MEAN = 21,
    SPACE_GROUP = 22,
    EXTENDED = 23,
    EXTENDED_TYPE = 26,
    VERSION = 27,
    EXTENDED_ITEMS = 32,
    IMOD_STAMP = 38,
    IMOD_FLAGS = 39,
    ORIGIN = 49,
    MAP = 52,
    STAMP = 53,
    DEVIATION = 54,
    LABEL_COUNT = 55,
    LABELS = 56
};

/* With voxels of 2 A and space group 1, and with neither "MAP " nor a stamp. */
header header_of(int32_t nx, int32_t ny, int32_t nz, int32_t mode);
header header_in(const char *path);

/* With NULL `data`, that many zeros follow the header. */
void put_mrc(const char *path, header head, const void *data, int64_t bytes);
void reverse_bytes(void *items, size_t count, size_t width);

#endif
