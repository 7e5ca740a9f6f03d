/* v becomes (v - plane) / residual, and then perhaps its blend with a mask's fill. */
#include "kernels/cpu/loops.h"
#include "kernels/shared/geometry.h"

static crk_cpu_scaling scaling_of(const crk_cpu_image *image) {
    const crk_record *record = image->record;
    return (crk_cpu_scaling){.normalizer = crk_normalizer_of(
                                 record, record->flags, image->stage->ramp, image->stage->negate)};
}

void crk_cpu_normalize(const crk_cpu_image *image) {
    crk_cpu_measure_background(image);
    if (image->stage->writes) {
        const crk_cpu_scaling scaling = scaling_of(image);
        crk_cpu_pass_over_rows(image, image->loops->scale, &scaling);
    }
}

void crk_cpu_normalize_mask(const crk_cpu_image *image) {
    const crk_stage *stage = image->stage;
    crk_cpu_measure_background(image);
    const double before = crk_cpu_measure_fill(image, CRK_PASS_MEASURE_MASK);
    crk_cpu_scaling scaling = scaling_of(image);
    scaling.fill = (float)stage->fill_value;
    scaling.scans_outside = crk_has_tube(&stage->fused_mask);
    if (stage->fill == CRK_FILL_BACKGROUND) {
        image->record->fill_mean = crk_normalized(scaling.normalizer, before,
                                                  stage->fused_centroid_x, stage->fused_centroid_y);
        scaling.fill = (float)image->record->fill_mean;
    }
    crk_cpu_pass_over_rows(image, image->loops->scale, &scaling);
}
