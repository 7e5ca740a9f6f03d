#include "cli/commands/statistics.h"

#include <math.h>
#include <stdlib.h>

statistics measure_pixels(const float *pixels, int64_t count) {
    statistics found = {.minimum = NAN, .maximum = NAN};
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(pixels[i])) {
            found.minimum = found.minimum < pixels[i] ? found.minimum : pixels[i];
            found.maximum = found.maximum > pixels[i] ? found.maximum : pixels[i];
            sum += pixels[i];
            found.finite++;
        }
    }
    found.nonfinite = count - found.finite;
    found.mean = sum / (double)found.finite;
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        const double offset = pixels[i] - found.mean;
        squares += isfinite(offset) ? offset * offset : 0;
    }
    found.deviation = sqrt(squares / (double)found.finite);
    return found;
}

static statistics combine(statistics a, statistics b) {
    statistics both = a.finite > 0 ? a : b;
    both.finite = a.finite + b.finite;
    both.nonfinite = a.nonfinite + b.nonfinite;
    if (a.finite > 0 && b.finite > 0) {
        const double share = (double)b.finite / (double)both.finite;
        const double gap = b.mean - a.mean;
        both.minimum = fmin(a.minimum, b.minimum);
        both.maximum = fmax(a.maximum, b.maximum);
        both.mean = a.mean + share * gap;
        both.deviation = sqrt((1 - share) * a.deviation * a.deviation +
                              share * b.deviation * b.deviation + share * (1 - share) * gap * gap);
    }
    return both;
}

bool measure_file(crk_reader *reader, const crk_file_info *file, statistics *found) {
    const int64_t count = shape_pixels(file->shape);
    float *pixels = allocate((size_t)count, sizeof *pixels);
    *found = (statistics){0};
    bool ok = true;
    for (int64_t image = 0; ok && image < file->count; image++) {
        ok = succeeded(crk_reader_read(reader, image, 1, pixels));
        *found = combine(*found, measure_pixels(pixels, count));
    }
    free(pixels);
    return ok;
}
