/* The parts of open_job() for boxes and CTFs, and where a box lies. */
#ifndef CRK_CLI_RUN_EXTRACTION_H
#define CRK_CLI_RUN_EXTRACTION_H

#include "cli/run/job.h"

/* Sets the job's STAR table from the micrographs and their coordinates. */
bool open_picks(job *self, const crk_read_options *reading);

/* Counts the boxes that cross a micrograph's border, and refuses those that are wholly beyond it.
 */
bool check_boxes(job *self);

bool read_ctfs(job *self, int64_t rows);
bool check_ctfs(const job *self, const stack *input);

/* Some rows of pixels in an array. */
typedef struct area {
    int64_t first, width, height, stride;
} area;

/* The part of a box that lies on its micrograph. */
area area_of_box(const recipe *steps, const crk_geometry *box);

bool crosses_border(const recipe *steps, const crk_geometry *box);

/* The pixels of a batch's input that an image is made from. */
area area_of_image(const recipe *steps, const crk_batch *batch, int64_t index);

#endif
