/* The mean and deviation of the pixels inside a region, and the least and greatest of all. */
#include "cpu_ref/reference.h"

static double find_deviation(const crk_ref_image *image, double mean, double count) {
    double squares = 0;
    for (int64_t i = 0; i < crk_pixels(image->stage->input); i++) {
        if (crk_ref_region_weight(image, i).zone == CRK_INSIDE) {
            squares += (image->pixels[i] - mean) * (image->pixels[i] - mean);
        }
    }
    return sqrt(squares / count);
}

bool crk_ref_particle(crk_ref_image *image) {
    crk_record *record = image->record;
    double count = 0;
    double sum = 0;
    record->minimum = INFINITY;
    record->maximum = -INFINITY;
    for (int64_t i = 0; i < crk_pixels(image->stage->input); i++) {
        const crk_zone zone = crk_ref_region_weight(image, i).zone;
        const double v = crk_ref_checked(image, image->pixels[i]);
        crk_ref_count(image, CRK_PASS_MEASURE, zone, i);
        record->minimum = fminf(record->minimum, (float)v);
        record->maximum = fmaxf(record->maximum, (float)v);
        if (zone == CRK_INSIDE) {
            count++;
            sum += v;
        }
    }
    record->weight[CRK_PASS_MEASURE] = count;
    if (count > 0) {
        record->mean = sum / count;
        record->deviation = find_deviation(image, record->mean, count);
    }
    return true;
}
