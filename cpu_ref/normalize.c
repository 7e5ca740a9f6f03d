/* v becomes (v - plane) / residual. */
#include "cpu_ref/reference.h"

bool crk_ref_normalize(crk_ref_image *image) {
    const crk_stage *stage = image->stage;
    const crk_ref_background b = crk_ref_measure_background(image, stage->ramp);
    if (!stage->writes) {
        return true;
    }
    const bool divides = (image->record->flags & (CRK_FLAG_BLANK | CRK_FLAG_NO_BACKGROUND)) == 0;
    const bool subtracts = divides || (stage->ramp && b.count > 0);
    for (int64_t i = 0; i < crk_pixels(stage->input); i++) {
        const crk_ref_point p = crk_ref_position(stage->input, i);
        double v = crk_ref_checked(image, image->pixels[i]);
        crk_ref_count(image, CRK_PASS_APPLY, crk_ref_region_weight(image, i).zone, i);
        if (subtracts) {
            v -= b.ramp_x * p.x + b.ramp_y * p.y + b.ramp_offset;
        }
        if (divides) {
            v /= b.residual;
        }
        image->pixels[i] = crk_ref_checked(image, stage->negate ? -v : v);
    }
    return true;
}
