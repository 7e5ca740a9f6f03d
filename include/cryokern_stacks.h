/* cryokern: reading a batch of images that lie scattered over many stacks, as a shuffled table's
 * rows do. The conventions of cryokern_io.h hold. */
#ifndef CRK_CRYOKERN_STACKS_H
#define CRK_CRYOKERN_STACKS_H

#include "cryokern_star.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CRK_MAX_GATHER_THREADS 1024

/* Gives the `stack`, `image` and `optics_group` of crk_star_get_row() for every row at once. Each
 * array has room for all rows. */
CRK_API crk_status crk_star_list_rows(const crk_star *star, int64_t *stacks, int64_t *images,
                                      int64_t *optics_groups);

/* For each i below `count`, reads image images[i] of files[stacks[i]], or with -1 all of that
 * file's images. They follow one another in `pixels`, and must all have one number of pixels.
 *
 * Each of `files` is what crk_reader_info() gave under `options`, which may be NULL. Its reader may
 * have been closed since, if `path` points to a copy. A file that has changed since is refused.
 *
 * Each of the `threads`, from 1 to CRK_MAX_GATHER_THREADS, has one file open at a time, and none
 * stays open. So any thread or forked process may call this at any time. It gives no warnings, and
 * suits files that are quick to open, which gzip and TIFF of many pages are not. */
CRK_API crk_status crk_gather(const crk_file_info *files, int64_t file_count,
                              const crk_read_options *options, const int64_t *stacks,
                              const int64_t *images, int64_t count, int32_t threads, float *pixels);

/* Opens such a file again, to be read as it was then, and refuses it if it has changed. The reader
 * has the whole file, even if that was named as "12@file". On failure *reader is NULL. */
CRK_API crk_status crk_reader_reopen(crk_reader **reader, const crk_file_info *file,
                                     const crk_read_options *options);

#ifdef __cplusplus
}
#endif

#endif
