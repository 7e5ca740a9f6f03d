/* The background value b = sum(w v) / sum(w), and the blend (1 - w) v + w fill. */
#include "cpu_ref/reference.h"

static crk_ref_weight blend_weight(const crk_ref_image *image, int64_t i) {
    if (image->stage->weights == NULL) {
        return crk_ref_region_weight(image, i);
    }
    const double w = image->stage->weights[i];
    return (crk_ref_weight){w == 0 ? CRK_INSIDE : w == 1 ? CRK_OUTSIDE : CRK_EDGE, w};
}

/* Filament beyond the sphere is not background, so a tube measures with its own weight alone. */
crk_ref_weight crk_ref_background_weight(const crk_ref_image *image, int64_t i) {
    const bool tube = image->stage->weights == NULL && isfinite(image->region->tube_radius);
    return tube ? crk_ref_tube_weight(image, i) : blend_weight(image, i);
}

/* Flags the image if `pass` met nothing but the inside. */
static bool has_background(crk_ref_image *image, int pass) {
    const uint64_t *zone = crk_counts_of(image->record, pass)->zone;
    if (zone[CRK_EDGE] + zone[CRK_OUTSIDE] == 0) {
        image->record->flags |= CRK_FLAG_NO_BACKGROUND;
        return false;
    }
    return true;
}

static double weighted_squares(const crk_ref_image *image, double mean) {
    double sum = 0;
    for (int64_t i = 0; i < crk_pixels(image->stage->input); i++) {
        const crk_ref_weight weight = crk_ref_background_weight(image, i);
        if (weight.zone != CRK_INSIDE) {
            sum += weight.w * (image->pixels[i] - mean) * (image->pixels[i] - mean);
        }
    }
    return sum;
}

/* Returns whether there is a background. */
static bool measure(crk_ref_image *image) {
    double sum_w = 0;
    double sum_wv = 0;
    for (int64_t i = 0; i < crk_pixels(image->stage->input); i++) {
        const crk_ref_weight weight = crk_ref_background_weight(image, i);
        crk_ref_count(image, CRK_PASS_MEASURE, weight.zone, i);
        if (weight.zone != CRK_INSIDE) {
            sum_w += weight.w;
            sum_wv += weight.w * crk_ref_checked(image, image->pixels[i]);
        } else if (image->options->scan_all) {
            crk_ref_checked(image, image->pixels[i]);
        }
    }
    image->record->weight[CRK_PASS_MEASURE] = sum_w;
    if (!has_background(image, CRK_PASS_MEASURE)) {
        return false;
    }
    crk_record *record = image->record;
    record->fill_mean = sum_wv / sum_w;
    if (crk_fill_spreads(image->stage->fill)) {
        record->fill_deviation = sqrt(weighted_squares(image, record->fill_mean) / sum_w);
    }
    return true;
}

static double fill_at(const crk_ref_image *image, int64_t i) {
    const crk_record *record = image->record;
    switch (image->stage->fill) {
    case CRK_FILL_CONSTANT:
        return image->stage->fill_value;
    case CRK_FILL_VALUES:
        return *crk_floats_of(&image->job, CRK_OPERAND_FILL_VALUES, 0);
    case CRK_FILL_IMAGES:
        return image->stage->follows_noise
                   ? image->noise[i]
                   : crk_floats_of(&image->job, CRK_OPERAND_FILL_IMAGES, 0)[i];
    case CRK_FILL_COLORED:
        return record->fill_mean + record->fill_deviation * image->noise[i];
    case CRK_FILL_NOISE:
        return record->fill_mean +
               record->fill_deviation * crk_ref_normal(image, CRK_STREAM_FILL, i);
    default:
        return record->fill_mean;
    }
}

/* Whether the blend counts as reading a zone, and so flags a NaN in it. */
static bool reads(const crk_ref_image *image, crk_zone zone) {
    if (image->options->scan_all || zone == CRK_EDGE) {
        return true;
    }
    return zone == CRK_INSIDE ? !image->in_place : image->stage->measures;
}

static void blend(crk_ref_image *image, bool has_fill) {
    for (int64_t i = 0; i < crk_pixels(image->stage->input); i++) {
        const crk_ref_weight weight = blend_weight(image, i);
        const double v = image->pixels[i];
        crk_ref_count(image, CRK_PASS_APPLY, weight.zone, i);
        if (reads(image, weight.zone)) {
            crk_ref_checked(image, v);
        }
        if (has_fill && weight.zone != CRK_INSIDE) {
            const double fill = fill_at(image, i);
            const double blended = (1 - weight.w) * v + weight.w * fill;
            image->pixels[i] = crk_ref_checked(image, weight.zone == CRK_EDGE ? blended : fill);
        }
    }
}

bool crk_ref_mask(crk_ref_image *image) {
    const crk_stage *stage = image->stage;
    if (!stage->measures) {
        blend(image, true);
        has_background(image, CRK_PASS_APPLY);
        return true;
    }
    const bool measured = measure(image);
    if (stage->writes) {
        blend(image, measured);
    } else if (crk_has_operand(&image->job, CRK_OPERAND_BACKGROUND_VALUES)) {
        *crk_floats_of(&image->job, CRK_OPERAND_BACKGROUND_VALUES, 0) =
            (float)image->record->fill_mean;
    }
    return true;
}
