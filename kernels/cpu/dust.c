/* Pixels too far from the background's mean become draws from its distribution. */
#include <float.h>
#include <math.h>

#include "kernels/cpu/loops.h"

void crk_cpu_dust(const crk_cpu_image *image) {
    const crk_stage *stage = image->stage;
    const crk_record *record = image->record;
    crk_cpu_measure_background(image);
    crk_cpu_dusting dusting = {(record->flags & (CRK_FLAG_BLANK | CRK_FLAG_NO_BACKGROUND)) == 0,
                               -FLT_MAX, FLT_MAX};
    /* Rounded inwards: a pixel beyond these is then judged in double precision. */
    if (dusting.replaces && stage->white_dust > 0) {
        const double high = record->mean + stage->white_dust * record->deviation;
        dusting.high = nextafterf((float)high, -INFINITY);
    }
    if (dusting.replaces && stage->black_dust > 0) {
        const double low = record->mean - stage->black_dust * record->deviation;
        dusting.low = nextafterf((float)low, INFINITY);
    }
    crk_cpu_pass_over_rows(image, image->loops->replace_dust, &dusting);
}
