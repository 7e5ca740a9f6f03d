/* The FSC above the Guinier plot. */
#include <math.h>
#include <stdlib.h>

#include "cli/plot/chart.h"
#include "cli/postprocess/postprocess.h"

enum { MAX_CURVES = 5 };

typedef struct curve_list {
    curve curves[MAX_CURVES];
    int count;
} curve_list;

static curve *add_curve(const postprocessing *self, curve_list *list, const char *label, pen drawn,
                        const double *values) {
    list->curves[list->count] =
        (curve){label, drawn, values, 0, self->shells - 1, self->box, false};
    return &list->curves[list->count++];
}

/* The curve that gives the resolution is black. `values` has room for all curves. */
static curve_list fsc_curves(const postprocessing *self, double *values) {
    const int32_t shells = self->shells;
    for (int32_t i = 0; i < CRK_FSC_CURVES * shells; i++) {
        values[i] = self->curves[i];
    }
    curve_list list = {0};
    const bool corrected = self->mask && !self->drops_mask;
    if (corrected) {
        add_curve(self, &list, "Corrected", PEN_BLACK, values + CRK_FSC_CORRECTED * shells);
    }
    add_curve(self, &list, "Unmasked", corrected ? PEN_GREEN : PEN_BLACK,
              values + CRK_FSC_UNMASKED * shells);
    if (self->drops_mask) {
        add_curve(self, &list, "Corrected, not used", PEN_ORANGE,
                  values + CRK_FSC_CORRECTED * shells);
    }
    if (self->mask) {
        add_curve(self, &list, "Masked", PEN_BLUE, values + CRK_FSC_MASKED * shells);
        add_curve(self, &list, "Phase-randomised", PEN_RED, values + CRK_FSC_RANDOMIZED * shells);
    }
    return list;
}

/* `line` has room for the fit. Shell 0 holds only the mean, and is left out. */
static curve_list guinier_curves(const postprocessing *self, double *line) {
    const settings *chosen = self->chosen;
    curve_list list = {0};
    if (self->bfactor != 0) {
        add_curve(self, &list, "Sharpened", PEN_BLACK, self->guinier[GUINIER_SHARPENED]);
    }
    add_curve(self, &list, "Mean of the halves", PEN_GREEN, self->guinier[GUINIER_ORIGINAL]);
    if (chosen->mtf) {
        add_curve(self, &list, "MTF-corrected", PEN_PURPLE, self->guinier[GUINIER_MTF_CORRECTED]);
    }
    if (!chosen->no_fsc_weighting) {
        add_curve(self, &list, "FSC-weighted", PEN_BLUE, self->guinier[GUINIER_WEIGHTED]);
    }
    for (int i = 0; i < list.count; i++) {
        list.curves[i].first = 1;
    }
    if (chosen->sharpening.automatic) {
        curve *fit = add_curve(self, &list, "Fit", PEN_ORANGE, line);
        fit->first = self->fit.first;
        fit->last = self->fit.last;
        for (int32_t shell = fit->first; shell <= fit->last; shell++) {
            line[shell] = self->fit.intercept + self->bfactor * pow(shell / self->box, 2) / 4;
        }
    }
    return list;
}

static phrase guinier_title(const postprocessing *self) {
    phrase title = phrase_of("Guinier plot");
    if (self->bfactor != 0) {
        phrase_append(&title, ": B = %s%.1f Å²", self->bfactor < 0 ? "−" : "", fabs(self->bfactor));
    }
    if (self->chosen->sharpening.automatic) {
        phrase_append(&title, ", fitted from %.1f to %.1f Å", self->box / self->fit.first,
                      self->box / self->fit.last);
    }
    return title;
}

void plot_postprocessing(const postprocessing *self, FILE *stream) {
    double *values = allocate((size_t)self->shells * CRK_FSC_CURVES, sizeof *values);
    double *line = allocate((size_t)self->shells, sizeof *line);
    const curve_list fsc = fsc_curves(self, values), guinier = guinier_curves(self, line);
    const phrase threshold = phrase_of("%g", CRK_FSC_THRESHOLD);
    const phrase resolution = phrase_of("%.2f Å", final_resolution(self));
    const phrase titles[] = {phrase_of("Fourier shell correlation (mask: %s)", verdict_name(self)),
                             guinier_title(self)};
    const chart charts[] = {{.title = titles[0].text,
                             .y_label = "FSC",
                             .unit = "Å",
                             .low = -0.2,
                             .high = 1.04,
                             .level = {threshold.text, CRK_FSC_THRESHOLD},
                             .resolution = {resolution.text, final_resolution(self)},
                             .curves = fsc.curves,
                             .curve_count = fsc.count},
                            {.title = titles[1].text,
                             .y_label = "ln(mean amplitude)",
                             .unit = "Å",
                             .squared = true,
                             .resolution = {resolution.text, final_resolution(self)},
                             .curves = guinier.curves,
                             .curve_count = guinier.count}};
    char *heading = format_text("%s and %s%s%s", self->chosen->input, self->chosen->second_input,
                                self->mask ? ", mask " : "", self->mask ? mask_name(self) : "");
    write_charts(stream, heading, charts, 2);
    free(heading);
    free(values);
    free(line);
}
