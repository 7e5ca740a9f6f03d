/* Charts of values against resolution, drawn as SVG. The viewer supplies the font. */
#ifndef CRK_CLI_PLOT_CHART_H
#define CRK_CLI_PLOT_CHART_H

#include <stdbool.h>
#include <stdio.h>

/* Each has its own colour and its own dashes, so that neither is needed to tell them apart. */
typedef enum pen {
    PEN_BLACK,
    PEN_BLUE,
    PEN_RED,
    PEN_GREEN,
    PEN_PURPLE,
    PEN_ORANGE,
    PEN_FAINT /* for a crowd of curves; also the number of the others */
} pen;

/* Values by shell. A curve has a gap wherever its value is not finite. */
typedef struct curve {
    const char *label;
    pen pen;
    const double *values; /* from shell 0 on */
    int first, last;      /* the shells to draw */
    double box;           /* its side in the chart's unit, so that shell i is at box / i */
    bool unlisted;        /* in the legend */
} curve;

/* A thin line across the chart. Without a label there is none. */
typedef struct guide {
    const char *label;
    double at;
} guide;

typedef struct chart {
    const char *title, *y_label;
    const char *unit; /* of resolution: "Å" or "px" */
    bool squared;     /* x is linear in the square of the frequency, as in a Guinier plot */
    bool decades;     /* the values are base-10 logarithms, to be labelled as powers */
    double low, high; /* the range of y; with both 0, that of the values */
    guide level;      /* at a value */
    guide resolution; /* at a resolution */
    const curve *curves;
    int curve_count;
} chart;

/* The charts go one below the other, under a heading that may hold any bytes. */
void write_charts(FILE *stream, const char *heading, const chart *charts, int count);

#endif
