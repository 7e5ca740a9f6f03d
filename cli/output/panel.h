/* One picture of the preview: an image, or a central slice of a map, with y upwards. */
#ifndef CRK_CLI_OUTPUT_PANEL_H
#define CRK_CLI_OUTPUT_PANEL_H

#include "cli/recipe/recipe.h"

enum { PANEL_SIDE = 192 };

typedef struct colour {
    uint8_t red, green, blue;
} colour;

colour blend(colour under, colour over, double opacity);

/* The values that are drawn black and white. */
typedef struct grey_scale {
    double black, white;
} grey_scale;

/* At most so many deviations below and above the mean, since a few hot pixels must not take the
 * contrast from the rest. */
grey_scale grey_scale_of(const float *values, int64_t count, double below, double above);
colour grey_of(grey_scale scale, float value);

typedef struct panel {
    colour *corner; /* top left, in the sheet */
    int stride;     /* the sheet's width */
    crk_shape shape;
    int across, up; /* which of the axes x, y, z (0, 1, 2) run in these directions */
    double scale;   /* output pixels for each of this image's */
} panel;

/* Smoothing brings a particle out of its noise. */
void draw_pixels(const panel *self, const float *pixels, bool smoothed);

/* Draws a ring around a pixel of a 2D image, which may be too small to be seen. */
void ring_pixel(const panel *self, int64_t index);

/* Draws the edges of the recipe's mask and background. `weights` is a mask of the output's shape
 * that stands for them if it is not NULL. */
void draw_outlines(const panel *self, const recipe *steps, crk_geometry angles,
                   const float *weights);

#endif
