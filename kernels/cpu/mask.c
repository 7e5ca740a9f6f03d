/* The background value b = sum(w v) / sum(w), and the blend (1 - w) v + w fill. */
#include "kernels/cpu/loops.h"
#include "kernels/shared/geometry.h"

static crk_cpu_blending blending_of(const crk_cpu_image *image) {
    const crk_stage *stage = image->stage;
    const crk_job *job = image->job;
    crk_cpu_blending blending = {.has_fill = (image->record->flags & CRK_FLAG_NO_BACKGROUND) == 0,
                                 .value = (float)image->record->fill_mean,
                                 .deviation = (float)image->record->fill_deviation,
                                 /* A measuring pass has read the outside, except within a tube. */
                                 .scans_outside = stage->measures ? crk_has_tube(image->region)
                                                                  : image->options->scan_all};
    if (stage->fill == CRK_FILL_CONSTANT) {
        blending.value = (float)stage->fill_value;
    } else if (stage->fill == CRK_FILL_VALUES) {
        blending.value = job->fill_values[image->index];
    } else if (stage->fill == CRK_FILL_IMAGES) {
        blending.fill = job->fill_images + image->index * crk_pixels(stage->input);
    }
    return blending;
}

void crk_cpu_mask(const crk_cpu_image *image) {
    const crk_stage *stage = image->stage;
    if (stage->measures) {
        image->record->fill_mean = crk_cpu_measure_fill(image, CRK_PASS_MEASURE);
    }
    if (stage->writes) {
        const crk_cpu_blending blending = blending_of(image);
        crk_cpu_pass_over_rows(image, image->loops->blend, &blending);
    } else if (image->job->background_values != NULL) {
        image->job->background_values[image->index] = (float)image->record->fill_mean;
    }
    if (!stage->measures) {
        crk_cpu_has_background(image, CRK_PASS_APPLY);
    }
}
