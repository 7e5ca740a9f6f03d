/* Reads a batch of images from many files, which it visits one after another. */
#include "cryokern_stacks.h"

#include "common/sized.h"
#include "host/io/reader.h"

#include <limits.h>
#include <stdlib.h>

crk_status crk_star_list_rows(const crk_star *star, int64_t *stacks, int64_t *images,
                              int64_t *optics_groups) {
    CRK_REQUIRE(stacks != NULL && images != NULL && optics_groups != NULL);
    crk_star_info info = {.size = sizeof info};
    CRK_TRY(crk_star_get_info(star, &info));
    for (int64_t i = 0; i < info.rows; i++) {
        crk_star_row row = {.size = sizeof row};
        CRK_TRY(crk_star_get_row(star, i, &row));
        stacks[i] = row.stack;
        images[i] = row.image;
        optics_groups[i] = row.optics_group;
    }
    return CRK_OK;
}

static crk_status check_description(const crk_file_info *file) {
    CRK_REQUIRE(file != NULL);
    CRK_TRY(
        crk_sized_check(file->size, CRK_SIZE_THROUGH(crk_file_info, modified), "crk_file_info"));
    CRK_REQUIRE(file->path != NULL);
    if (!crk_shape_fits(file->shape) || file->count < 1 ||
        file->count > INT64_MAX / crk_pixels_of(file->shape) ||
        (file->layout != CRK_LAYOUT_STACK && file->layout != CRK_LAYOUT_VOLUME)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the description of %s is not valid; take it from crk_reader_info()",
                        file->path);
    }
    return CRK_OK;
}

static bool is_unchanged(const crk_file_info *now, const crk_file_info *then) {
    return now->file_bytes == then->file_bytes && now->modified == then->modified &&
           memcmp(&now->shape, &then->shape, sizeof now->shape) == 0;
}

crk_status crk_reader_reopen(crk_reader **reader, const crk_file_info *file,
                             const crk_read_options *options) {
    CRK_REQUIRE(reader != NULL);
    *reader = NULL;
    CRK_TRY(check_description(file));
    crk_read_options settings;
    CRK_TRY(crk_copy_read_options(&settings, options));
    /* A table, or the way that the file was named, may have decided these two. */
    settings.layout = file->layout;
    const crk_hints hints = {.pixel_size =
                                 file->pixel_source == CRK_PIXEL_SIZE_STAR ? file->pixel_size : 0};
    CRK_TRY(crk_reader_open_file(reader, file->path, &settings, hints));
    if (is_unchanged(&(*reader)->info, file)) {
        return CRK_OK;
    }
    crk_reader_close(*reader);
    *reader = NULL;
    return CRK_FAIL(CRK_ERROR_FILE, "%s has changed since it was first opened; open it again",
                    file->path);
}

/* The images of one file that fill one place of the batch. */
typedef struct {
    const crk_file_info *file;
    int64_t first, count;
    float *pixels;
} request;

static int in_file_order(const void *left, const void *right) {
    const request *a = left, *b = right;
    if (a->file != b->file) {
        return a->file < b->file ? -1 : 1;
    }
    return (a->first > b->first) - (a->first < b->first);
}

static crk_status list_requests(const crk_file_info *files, int64_t file_count,
                                const int64_t *stacks, const int64_t *images, int64_t count,
                                float *pixels, request *requests) {
    int64_t pixels_each = 0;
    for (int64_t i = 0; i < count; i++) {
        if (stacks[i] < 0 || stacks[i] >= file_count) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "there are %" PRId64 " files, so none has index %" PRId64, file_count,
                            stacks[i]);
        }
        /* The caller's structs may be of another release, and so of another size. */
        const crk_file_info *file =
            (const crk_file_info *)((const char *)files + (size_t)stacks[i] * files->size);
        CRK_TRY(check_description(file));
        const bool whole_file = images[i] == -1;
        const int64_t image_count = whole_file ? file->count : 1;
        const int64_t own_pixels = image_count * crk_pixels_of(file->shape);
        if (i > 0 && own_pixels != pixels_each) {
            return CRK_FAIL(CRK_ERROR_ARGUMENT,
                            "%s and %s have images of different sizes; read each size in a batch "
                            "of its own",
                            requests[0].file->path, file->path);
        }
        pixels_each = own_pixels;
        requests[i] = (request){file, whole_file ? 0 : images[i], image_count, NULL};
        requests[i].pixels = pixels + i * pixels_each;
    }
    return CRK_OK;
}

/* The one file that a thread has open. */
typedef struct {
    const crk_file_info *file;
    crk_reader *reader;
} open_file;

static crk_status serve(const request *wanted, const crk_read_options *options,
                        open_file *current) {
    if (current->file != wanted->file) {
        crk_reader_close(current->reader);
        current->file = wanted->file;
        CRK_TRY(crk_reader_reopen(&current->reader, wanted->file, options));
    }
    return crk_reader_read(current->reader, wanted->first, wanted->count, wanted->pixels);
}

static crk_status serve_all(const request *requests, int64_t count, const crk_read_options *options,
                            int threads) {
    atomic_bool failed = false;
    crk_status status = CRK_OK;
    /* Each thread has its own last error, so the first one is copied. */
    char message[2 * PATH_MAX] = "";
    int cause = 0;
#pragma omp parallel num_threads(threads)
    {
        open_file current = {0};
#pragma omp for schedule(guided) nowait
        for (int64_t i = 0; i < count; i++) {
            const crk_status own = failed ? CRK_OK : serve(&requests[i], options, &current);
            if (own != CRK_OK && !atomic_exchange(&failed, true)) {
                status = own;
                cause = crk_last_errno();
                (void)snprintf(message, sizeof message, "%s", crk_last_error());
            }
        }
        crk_reader_close(current.reader);
    }
    if (status != CRK_OK) {
        crk_set_error("%s", message);
        crk_set_errno(cause);
    }
    return status;
}

crk_status crk_gather(const crk_file_info *files, int64_t file_count,
                      const crk_read_options *options, const int64_t *stacks, const int64_t *images,
                      int64_t count, int32_t threads, float *pixels) {
    if (count < 0 || threads < 1 || threads > CRK_MAX_GATHER_THREADS) {
        return CRK_FAIL(
            CRK_ERROR_ARGUMENT,
            "%" PRId64
            " images cannot be read on %d threads; give a count from 0 and 1 to %d threads",
            count, threads, CRK_MAX_GATHER_THREADS);
    }
    if (count == 0) {
        return CRK_OK;
    }
    CRK_REQUIRE(stacks != NULL && images != NULL && pixels != NULL);
    CRK_TRY(check_description(files));
    request *requests = calloc((size_t)count, sizeof *requests);
    if (requests == NULL) {
        return CRK_OUT_OF_MEMORY("a batch's list of images");
    }
    crk_status status = list_requests(files, file_count, stacks, images, count, pixels, requests);
    if (status == CRK_OK) {
        qsort(requests, (size_t)count, sizeof *requests, in_file_order);
        status = serve_all(requests, count, options, (int)crk_least(threads, count));
    }
    free(requests);
    return status;
}
