#include "cli/plot/spectra.h"

#include <math.h>
#include <stdlib.h>

#include "cli/plot/chart.h"

/* Its label and values are to be freed. A shell without power leaves a gap. */
static curve curve_of(const recipe *steps, int32_t group, bool in_angstrom, bool names_box) {
    const noise_spectrum *noise = steps->spectra;
    double *values = allocate((size_t)noise->shells, sizeof *values);
    bool flat = true;
    for (int32_t shell = 1; shell < noise->shells; shell++) {
        values[shell] = log10(noise->power[group * noise->shells + shell]);
        flat &= !isfinite(values[shell]);
    }
    const phrase remark = flat        ? phrase_of(" (no power)")
                          : names_box ? phrase_of(" (%" PRId64 " px)", noise->shape.nx)
                                      : (phrase){""};
    return (curve){.label = format_text("Group %" PRId64 "%s", steps->groups[group], remark.text),
                   .values = values,
                   .first = 1,
                   .last = noise->shells - 1,
                   .box = (double)noise->shape.nx * (in_angstrom ? steps->pixel_size : 1)};
}

/* Of the logarithms; minus infinity without any power. */
static double mean_of(const curve *line) {
    double sum = 0;
    int count = 0;
    for (int shell = line->first; shell <= line->last; shell++) {
        if (isfinite(line->values[shell])) {
            sum += line->values[shell];
            count++;
        }
    }
    return count > 0 ? sum / count : -INFINITY;
}

static int by_falling_power(const void *left, const void *right) {
    const double a = mean_of(left), b = mean_of(right);
    return (a < b) - (a > b);
}

/* With more groups than pens, the two strongest and the two weakest get a pen, and the others form
 * a crowd with one line in the legend. `curves` has room for that line. Returns the new count. */
static int choose_pens(curve *curves, int count) {
    enum { NAMED = 4 };
    const bool crowded = count > PEN_FAINT;
    if (crowded) {
        qsort(curves, (size_t)count, sizeof *curves, by_falling_power);
        for (int i = NAMED / 2; i < NAMED; i++) {
            const curve weak = curves[count - NAMED + i];
            curves[count - NAMED + i] = curves[i];
            curves[i] = weak;
        }
        curves[count] = (curve){.label = format_text("%d groups between", count - NAMED),
                                .pen = PEN_FAINT,
                                .first = 1,
                                .box = 1};
    }
    for (int i = 0; i < count; i++) {
        curves[i].unlisted = crowded && i >= NAMED;
        curves[i].pen = curves[i].unlisted ? PEN_FAINT : (pen)i;
    }
    return count + crowded;
}

void plot_spectra(FILE *stream, const job *input) {
    const recipe *first = input->recipes;
    const double pixel_size = first->pixel_size;
    int count = 0;
    bool in_angstrom = true, one_pixel_size = true;
    for (const recipe *steps = first; steps; steps = steps->next) {
        count += steps->group_count;
        in_angstrom &= steps->pixel_size > 0;
        one_pixel_size &= steps->pixel_size == pixel_size;
    }
    curve *curves = allocate((size_t)count + 1, sizeof *curves);
    curve *next = curves;
    for (const recipe *steps = first; steps; steps = steps->next) {
        for (int32_t group = 0; group < steps->group_count; group++) {
            *next++ = curve_of(steps, group, in_angstrom, first->next != NULL);
        }
    }
    count = choose_pens(curves, count);
    const chart shown = {.title = "Power spectrum of the background",
                         .y_label = "Power",
                         .unit = in_angstrom ? "Å" : "px",
                         .decades = true,
                         .resolution = {one_pixel_size || !in_angstrom ? "Nyquist" : NULL,
                                        2 * (in_angstrom ? pixel_size : 1)},
                         .curves = curves,
                         .curve_count = count};
    write_charts(stream, input->chosen->input, &shown, 1);
    for (int i = 0; i < count; i++) {
        free((void *)curves[i].label);
        free((void *)curves[i].values);
    }
    free(curves);
}
