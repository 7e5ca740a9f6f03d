/* Pixels too far above, then too far below, the background's mean become draws from its
 * distribution. */
#include "cpu_ref/reference.h"

static double redraw(crk_ref_image *image, const crk_ref_background *b, uint32_t stream,
                     int64_t i) {
    image->record->dust++;
    return b->mean + b->deviation * crk_ref_normal(image, stream, i);
}

bool crk_ref_dust(crk_ref_image *image) {
    const crk_stage *stage = image->stage;
    const crk_ref_background b = crk_ref_measure_background(image, false);
    const bool replaces = (image->record->flags & (CRK_FLAG_BLANK | CRK_FLAG_NO_BACKGROUND)) == 0;
    for (int64_t i = 0; i < crk_pixels(stage->input); i++) {
        double v = crk_ref_checked(image, image->pixels[i]);
        crk_ref_count(image, CRK_PASS_APPLY, crk_ref_region_weight(image, i).zone, i);
        if (replaces && stage->white_dust > 0 && v - b.mean > stage->white_dust * b.deviation) {
            v = redraw(image, &b, CRK_STREAM_WHITE_DUST, i);
        }
        if (replaces && stage->black_dust > 0 && v - b.mean < -stage->black_dust * b.deviation) {
            v = redraw(image, &b, CRK_STREAM_BLACK_DUST, i);
        }
        image->pixels[i] = crk_ref_checked(image, v);
    }
    return true;
}
