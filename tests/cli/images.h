/* Image and STAR files for the tool's tests. */
#ifndef CRK_TESTS_CLI_IMAGES_H
#define CRK_TESTS_CLI_IMAGES_H

#include <math.h>

#include "tests/cli/tool.h"

typedef struct images {
    crk_shape shape;
    int64_t count;
    double pixel_size;
    float *pixels;
} images;

/* Copies of the image of the worked examples in docs/operations.md, the nth scaled by n + 1. */
images pattern(crk_shape shape, int64_t count, double pixel_size);

void save(const char *path, images saved);
images load(const char *path);

int64_t pixel_count(images all);
images image_of(images all, int64_t index);
float *pixel_of(images all, int64_t index, int64_t x, int64_t y);
double mean_square(images all);

/* What the library's CPU back end makes of them. */
images through(images input, const crk_step *steps, size_t step_count);

bool same_pixels(images a, images b);
#define expect_same(a, b) cr_expect(same_pixels(a, b), "%s and %s differ", #a, #b)
#define expect_near(value, expected, tolerance)                                                    \
    cr_expect(fabs((double)(value) - (expected)) <= (tolerance), "%s is %.9g, not %.9g", #value,   \
              (double)(value), (double)(expected))

/* Writes in.star, whose 40 rows go round in/0.mrcs to in/4.mrcs (32 px at 2 A/px), backwards
 * through each. Image 8 s + p of the job is thus image 7 - p of stack s. */
enum { PROJECT_STACKS = 5, PROJECT_IMAGES = 8 };
void make_project(void);

/* Writes m.star, with CTFs and two optics groups, for mics/0.mrc to mics/5.mrc (96 x 80 px at 2
 * A/px) and beside each a .txt of coordinates, of which some are near the border. */
enum { MICROGRAPHS = 6, MICROGRAPH_BOXES = 9 };
void make_micrographs(void);

/* Expects that two STAR files name the same pixels, row by row. */
void expect_same_particles(const char *a, const char *b);

/* Steps whose result depends on each image's number in the job. */
#define RANDOM_STEPS                                                                               \
    "--lowpass 8 --normalize --white-dust 2 --mask-diameter 40 --mask-fill noise --seed 7"

#endif
