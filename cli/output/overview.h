/* The picture of a whole micrograph in the preview, with y upwards and its boxes drawn in. */
#ifndef CRK_CLI_OUTPUT_OVERVIEW_H
#define CRK_CLI_OUTPUT_OVERVIEW_H

#include "cli/output/panel.h"
#include "cli/run/job.h"

typedef struct overview {
    colour *corner; /* top left, in the sheet */
    int stride;     /* the sheet's width */
    int width, height;
} overview;

/* The size at which a micrograph's longer side takes `side` pixels. */
overview size_overview(crk_shape shape, int side);

void draw_overview(const overview *self, const job *whole, const stack *input, const float *pixels);

#endif
