#include "cli/plot/chart.h"

#include <math.h>

#include "cli/plot/axes.h"
#include "cli/plot/xml.h"
#include "cli/text.h"

/* In SVG's pixels. Each chart has its origin at the top left corner of its frame. */
enum {
    FRAME_WIDTH = 500,
    FRAME_HEIGHT = 280,
    LEFT = 70,
    LEGEND_WIDTH = 190,
    ABOVE = 44,
    BELOW = 52,
    HEADING_HEIGHT = 24,
    HEADING_CHARACTERS = 96,
    TICK = 5,
    LINE_HEIGHT = 20,
    PAGE_WIDTH = LEFT + FRAME_WIDTH + LEGEND_WIDTH,
    CHART_HEIGHT = ABOVE + FRAME_HEIGHT + BELOW
};

/* The colours are Okabe and Ito's, which the colour-blind can tell apart. */
static const char *const pens[] = {
    [PEN_BLACK] = "stroke='#000000' stroke-width='2'",
    [PEN_BLUE] = "stroke='#0072b2' stroke-width='1.6' stroke-dasharray='7 3'",
    [PEN_RED] = "stroke='#d55e00' stroke-width='1.8' stroke-dasharray='2 2.5'",
    [PEN_GREEN] = "stroke='#009e73' stroke-width='1.6' stroke-dasharray='9 3 2 3'",
    [PEN_PURPLE] = "stroke='#cc79a7' stroke-width='1.8' stroke-dasharray='14 4'",
    [PEN_ORANGE] = "stroke='#e69f00' stroke-width='1.8'",
    [PEN_FAINT] = "stroke='#b8b8b8' stroke-width='0.7'"};
static const char axis_pen[] = "stroke='#000000'";
static const char guide_pen[] = "stroke='#606060' stroke-width='0.8'";
static const char grid_pen[] = "stroke='#ebebeb'";

static double x_of(const axes *scale, double frequency) {
    return FRAME_WIDTH * share_of_x(scale, frequency);
}

/* The frame clips what lies beyond it, but viewers fail on huge numbers. */
static double y_of(const axes *scale, double value) {
    return FRAME_HEIGHT * (1 - fmax(-100, fmin(100, share_of_y(scale, value))));
}

static void put_line(FILE *stream, double x, double y, double dx, double dy, const char *stroke) {
    fprintf(stream, "<path d='M%.1f %.1fl%.1f %.1f' %s/>\n", x, y, dx, dy, stroke);
}

static void put_text(FILE *stream, double x, double y, const char *anchor, const char *text) {
    fprintf(stream, "<text x='%.1f' y='%.1f' text-anchor='%s'>", x, y, anchor);
    put_xml(stream, text, 0);
    fputs("</text>\n", stream);
}

static void draw_x_axis(FILE *stream, const chart *shown, const axes *scale) {
    put_line(stream, 0, FRAME_HEIGHT, 0, TICK, axis_pen);
    put_text(stream, 0, FRAME_HEIGHT + 19, "middle", "∞");
    for (int i = 0; i < scale->resolution_count; i++) {
        const double x = x_of(scale, 1 / scale->resolutions[i]);
        put_line(stream, x, 0, 0, FRAME_HEIGHT, grid_pen);
        put_line(stream, x, FRAME_HEIGHT, 0, TICK, axis_pen);
        put_text(stream, x, FRAME_HEIGHT + 19, "middle",
                 phrase_of("%g", scale->resolutions[i]).text);
    }
    put_text(stream, 0.5 * FRAME_WIDTH, FRAME_HEIGHT + 39, "middle",
             phrase_of("Resolution (%s)%s", shown->unit,
                       shown->squared ? ", on a scale of its inverse square" : "")
                 .text);
}

static void draw_y_tick(FILE *stream, const chart *shown, const axes *scale, double value) {
    const double y = y_of(scale, value);
    const char *sign = value < 0 ? "−" : "";
    put_line(stream, 0, y, FRAME_WIDTH, 0, grid_pen);
    put_line(stream, 0, y, -TICK, 0, axis_pen);
    fprintf(stream, "<text x='%d' y='%.1f' text-anchor='end'>", -TICK - 3, y + 4.5);
    fprintf(stream,
            shown->decades ? "10<tspan dy='-6' font-size='10'>%s%g</tspan></text>\n"
                           : "%s%g</text>\n",
            sign, fabs(value));
    for (int times = 2; shown->decades && scale->step == 1 && times < 10; times++) {
        if (value + log10(times) < scale->high) {
            put_line(stream, 0, y_of(scale, value + log10(times)), -0.5 * TICK, 0, axis_pen);
        }
    }
}

static void draw_y_axis(FILE *stream, const chart *shown, const axes *scale) {
    const long last = lround(floor(scale->high / scale->step + 1e-6));
    for (long tick = lround(ceil(scale->low / scale->step - 1e-6)); tick <= last; tick++) {
        draw_y_tick(stream, shown, scale, (double)tick * scale->step);
    }
    fputs("<g transform='rotate(-90)'>", stream);
    put_text(stream, -0.5 * FRAME_HEIGHT, 20 - LEFT, "middle", shown->y_label);
    fputs("</g>\n", stream);
}

static void draw_guides(FILE *stream, const chart *shown, const axes *scale) {
    if (shown->level.label) {
        const double y = y_of(scale, shown->level.at);
        put_line(stream, 0, y, FRAME_WIDTH + TICK, 0, guide_pen);
        put_text(stream, FRAME_WIDTH + TICK + 3, y + 4.5, "start", shown->level.label);
    }
    if (shown->resolution.label) {
        const double x = x_of(scale, 1 / shown->resolution.at);
        put_line(stream, x, -TICK, 0, FRAME_HEIGHT + TICK, guide_pen);
        put_text(stream, x, -TICK - 3, "middle", shown->resolution.label);
    }
}

/* A value between two gaps is drawn as a short dash. */
static void draw_curve(FILE *stream, const curve *line, const axes *scale) {
    bool joined = false;
    fprintf(stream, "<path %s d='", pens[line->pen]);
    for (int shell = line->first; shell <= line->last; shell++) {
        const bool known = isfinite(line->values[shell]);
        const bool goes_on = shell < line->last && isfinite(line->values[shell + 1]);
        if (known) {
            fprintf(stream, "%c%.1f %.1f%s", joined ? 'L' : 'M', x_of(scale, shell / line->box),
                    y_of(scale, line->values[shell]), joined || goes_on ? "" : "m-1 0h2");
        }
        joined = known;
    }
    fputs("'><title>", stream);
    put_xml(stream, line->label, 0);
    fputs("</title></path>\n", stream);
}

static void draw_legend(FILE *stream, const chart *shown) {
    enum { MARGIN = 14, SAMPLE = 32 };
    double y = 10;
    for (const curve *line = shown->curves; line < shown->curves + shown->curve_count; line++) {
        if (!line->unlisted) {
            put_line(stream, FRAME_WIDTH + MARGIN, y, SAMPLE, 0, pens[line->pen]);
            put_text(stream, FRAME_WIDTH + MARGIN + SAMPLE + 6, y + 4.5, "start", line->label);
            y += LINE_HEIGHT;
        }
    }
}

static void draw_chart(FILE *stream, const chart *shown) {
    const axes scale = axes_of(shown);
    fputs("<g font-weight='bold'>", stream);
    put_text(stream, 0, -28, "start", shown->title);
    fputs("</g>\n", stream);
    draw_x_axis(stream, shown, &scale);
    draw_y_axis(stream, shown, &scale);
    draw_guides(stream, shown, &scale);
    fputs("<g clip-path='url(#frame)' fill='none' stroke-linejoin='round'>\n", stream);
    /* The first curve lies on top. */
    for (int i = shown->curve_count - 1; i >= 0; i--) {
        draw_curve(stream, &shown->curves[i], &scale);
    }
    fprintf(stream, "</g>\n<rect width='%d' height='%d' fill='none' %s/>\n", FRAME_WIDTH,
            FRAME_HEIGHT, axis_pen);
    draw_legend(stream, shown);
}

void write_charts(FILE *stream, const char *heading, const chart *charts, int count) {
    const int height = HEADING_HEIGHT + count * CHART_HEIGHT;
    fprintf(stream,
            "<?xml version='1.0' encoding='UTF-8'?>\n"
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='Helvetica, Arial, sans-serif' font-size='13'>\n<title>",
            PAGE_WIDTH, height, PAGE_WIDTH, height);
    put_xml(stream, heading, 0);
    fprintf(stream,
            "</title>\n<clipPath id='frame'><rect width='%d' height='%d'/></clipPath>\n"
            "<rect width='100%%' height='100%%' fill='#ffffff'/>\n"
            "<text x='%d' y='17' font-size='12' fill='#505050'>",
            FRAME_WIDTH, FRAME_HEIGHT, LEFT);
    put_xml(stream, heading, HEADING_CHARACTERS);
    fputs("</text>\n", stream);
    for (int i = 0; i < count; i++) {
        fprintf(stream, "<g transform='translate(%d %d)'>\n", LEFT,
                HEADING_HEIGHT + i * CHART_HEIGHT + ABOVE);
        draw_chart(stream, &charts[i]);
        fputs("</g>\n", stream);
    }
    fputs("</svg>\n", stream);
}
