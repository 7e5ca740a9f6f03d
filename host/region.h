/* Turns a step's geometry into a region, and works out what a pass over it must count. */
#ifndef CRK_HOST_REGION_H
#define CRK_HOST_REGION_H

#include "common/record.h"

/* The largest s with sqrt(s) <= radius. */
double crk_squared_inside(double radius);

/* The least s with sqrt(s) > radius and sqrt(s) >= limit. */
double crk_squared_outside(double radius, double limit);

/* Validates the geometry of a mask or normalisation step. With `ramp` it also fills in the moments
 * of the background. */
crk_status crk_region_of(const crk_step *step, crk_shape shape, bool ramp, crk_region *region);

/* The same with an image's own settings, starting from the stage's region. With `region` NULL it
 * only validates. */
crk_status crk_own_region_of(const crk_step *step, const crk_stage *stage, const crk_geometry *own,
                             crk_region *region);

/* The part of a mask that its background value is measured with. */
crk_region crk_region_measured(crk_region mask);

/* The pixels in each zone. It shares no code and no threshold with the kernels, so
 * that the two agree only if both are right. */
crk_coverage crk_region_count(const crk_region *region, crk_shape shape);

/* The sum of the weights of the pixels in the edge. */
double crk_region_edge_weight(const crk_region *region, crk_shape shape);

/* The centroid of a 2D mask's weight, from the image's origin. */
void crk_region_centroid(const crk_region *region, crk_shape shape, double *x, double *y);

#endif
