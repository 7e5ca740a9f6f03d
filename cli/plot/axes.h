/* The ranges and ticks of a chart's axes. */
#ifndef CRK_CLI_PLOT_AXES_H
#define CRK_CLI_PLOT_AXES_H

#include "cli/plot/chart.h"

enum { MAX_TICKS = 16 };

typedef struct axes {
    bool squared;
    double highest_frequency;
    double low, high, step;        /* of y, which has a tick at each multiple of the step */
    double resolutions[MAX_TICKS]; /* the ticks of x, in no order */
    int resolution_count;
} axes;

axes axes_of(const chart *shown);

/* Where a frequency or a value lies along its axis, from 0 to 1. */
double share_of_x(const axes *self, double frequency);
double share_of_y(const axes *self, double value);

#endif
