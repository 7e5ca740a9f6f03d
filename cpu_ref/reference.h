/* The reference back end: each operation as its formula reads, in double precision. It shares no
 * arithmetic with the fast back ends, so that agreement with it means something. */
#ifndef CRK_CPU_REF_REFERENCE_H
#define CRK_CPU_REF_REFERENCE_H

#include <fftw3.h>
#include <math.h>

#include "common/backend.h"

/* The two transforms of a stage that has any. */
typedef struct crk_ref_transforms {
    fftw_plan forward, inverse;
} crk_ref_transforms;

/* One image at one stage. */
typedef struct crk_ref_image {
    const crk_options *options;
    crk_job job;        /* of this image alone, at this stage */
    double *pixels;     /* from fftw_malloc; a stage may replace the array */
    double *noise;      /* from the latest noise or phases stage, or NULL */
    fftw_complex *kept; /* by the latest FSC stage, or NULL */
    bool in_place;      /* the output holds the stage's input already */

    const crk_stage *stage;
    const crk_region *region;
    const crk_ref_transforms *transforms;
    crk_record *record;
} crk_ref_image;

typedef struct crk_ref_point {
    double x, y, z;
} crk_ref_point;

/* What an element counts as, and the value of the edge function there. */
typedef struct crk_ref_weight {
    crk_zone zone;
    double w;
} crk_ref_weight;

/* The statistics of the pixels outside a region, with the plane that fits them. */
typedef struct crk_ref_background {
    double count, mean, deviation, residual;
    double ramp_x, ramp_y, ramp_offset;
} crk_ref_background;

/* The operations. Each returns false if it runs out of memory. */
#define CRK_DECLARE(NAME, name) bool crk_ref_##name(crk_ref_image *image);
CRK_FOR_EACH_OPERATION(CRK_DECLARE)
#undef CRK_DECLARE

/* The coordinates of pixel `i` from the image's origin. */
crk_ref_point crk_ref_position(crk_shape shape, int64_t i);

/* E(distance; start, width). */
crk_ref_weight crk_ref_edge(double distance, double start, double width);

/* At pixel `i`: the weight of the region's tube, and the larger of that and its sphere's. */
crk_ref_weight crk_ref_tube_weight(const crk_ref_image *image, int64_t i);
crk_ref_weight crk_ref_region_weight(const crk_ref_image *image, int64_t i);

/* The weight of pixel `i` in a mask's background value. */
crk_ref_weight crk_ref_background_weight(const crk_ref_image *image, int64_t i);

/* Makes the measuring pass of dust removal or normalisation, and fills the record from it. */
crk_ref_background crk_ref_measure_background(crk_ref_image *image, bool ramp);

/* The standard normal draw of pixel `i`. */
double crk_ref_normal(const crk_ref_image *image, uint32_t stream, int64_t i);

/* Those of coefficient `i` of a half spectrum. */
void crk_ref_normal_coefficient(const crk_ref_image *image, int64_t i, fftw_complex drawn);

/* The random angle, in radians, by which a phases stage turns that coefficient. */
double crk_ref_random_angle(const crk_ref_image *image, int64_t i);

/* fsc.c: a copy of the half that the stage is to work on, for fftw_free(); NULL without memory. */
double *crk_ref_copy_half(const crk_ref_image *image);

/* fsc.c: the shell from which phases are random. */
int64_t crk_ref_first_random_shell(const crk_ref_image *image);

static inline void crk_ref_count(crk_ref_image *image, int pass, crk_zone zone, int64_t i) {
    crk_counts *counts = crk_counts_of(image->record, pass);
    counts->zone[zone]++;
    counts->checksum += (uint64_t)i;
    uint8_t *visits = crk_visits_of(&image->job, 0, pass);
    if (visits != NULL) {
        visits[i]++;
    }
}

/* Passes on a value that the stage reads or makes, and flags it unless float32 can hold it. */
static inline double crk_ref_checked(crk_ref_image *image, double value) {
    if (!isfinite((float)value)) {
        image->record->flags |= CRK_FLAG_NONFINITE;
    }
    return value;
}

static inline double *crk_ref_alloc(int64_t count) {
    return fftw_malloc((size_t)count * sizeof(double));
}

static inline void crk_ref_replace_pixels(crk_ref_image *image, double *pixels) {
    fftw_free(image->pixels);
    image->pixels = pixels;
}

#endif
