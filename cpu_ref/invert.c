/* v becomes -v. */
#include "cpu_ref/reference.h"

bool crk_ref_invert(crk_ref_image *image) {
    for (int64_t i = 0; i < crk_pixels(image->stage->input); i++) {
        crk_ref_count(image, CRK_PASS_WRITE, CRK_INSIDE, i);
        image->pixels[i] = -crk_ref_checked(image, image->pixels[i]);
    }
    return true;
}
