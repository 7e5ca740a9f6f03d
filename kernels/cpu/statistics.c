/* The measuring passes of masks, dust removal and normalisation. */
#include "kernels/cpu/loops.h"

/* The first pixel that is not inside, or 0 if there is none. */
static double first_background(const crk_cpu_image *image, int pass) {
    const crk_shape shape = image->stage->input;
    for (int64_t index = 0; index < shape.ny * shape.nz; index++) {
        const crk_cpu_run *runs =
            crk_cpu_runs_of(image, pass, index, index + 1, image->worker->lines).runs;
        const int64_t skipped = runs->zone == CRK_INSIDE ? runs->count : 0;
        if (skipped < shape.nx) {
            return image->source[index * shape.nx + skipped];
        }
    }
    return 0;
}

static crk_moments measure(const crk_cpu_image *image, crk_cpu_measuring measuring) {
    measuring.shift = first_background(image, measuring.pass);
    const crk_cpu_sums sums = crk_cpu_pass_over_rows(image, image->loops->measure, &measuring);
    return (crk_moments){measuring.shift, sums.w, sums.d, sums.dd, sums.xd, sums.yd};
}

bool crk_cpu_has_background(const crk_cpu_image *image, int pass) {
    const uint64_t *zone = image->record->pass[pass].zone;
    const bool has = zone[CRK_EDGE] + zone[CRK_OUTSIDE] > 0;
    image->record->flags |= has ? 0 : CRK_FLAG_NO_BACKGROUND;
    return has;
}

double crk_cpu_measure_fill(const crk_cpu_image *image, int pass) {
    const crk_stage *stage = image->stage;
    const crk_cpu_measuring measuring = {
        .pass = pass,
        .squares = stage->fill == CRK_FILL_NOISE,
        .scans_inside = image->options->scan_all && !stage->writes, /* else the blend does */
    };
    const crk_moments sums = measure(image, measuring);
    if (!crk_cpu_has_background(image, pass)) {
        return 0;
    }
    const double mean = sums.d / sums.n;
    if (measuring.squares) {
        const double variance = sums.dd / sums.n - mean * mean;
        image->record->fill_deviation = variance < 0 ? 0 : sqrt(variance);
    }
    return sums.shift + mean;
}

void crk_cpu_measure_background(const crk_cpu_image *image) {
    const crk_cpu_measuring measuring = {
        .pass = CRK_PASS_MEASURE, .squares = true, .ramp = image->stage->ramp};
    const crk_moments sums = measure(image, measuring);
    image->record->flags |= crk_fit_background(image->region, sums, image->record);
}
