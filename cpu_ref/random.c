/* Gaussian draws keyed by seed, image and pixel, as common/stage.h defines them. */
#include <Random123/philox.h>

#include "cpu_ref/reference.h"

double crk_ref_normal(const crk_ref_image *image, uint32_t stream, int64_t i) {
    const uint64_t seed = image->options->seed;
    const uint64_t number = (uint64_t)image->job.first_image;
    const uint64_t group = (uint64_t)i / 4;
    const philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    const philox4x32_ctr_t counter = {{(uint32_t)group, (uint32_t)(group >> 32) + (stream << 24),
                                       (uint32_t)number, (uint32_t)(number >> 32)}};
    const philox4x32_ctr_t words = philox4x32_R(10, counter, key);

    const uint32_t *pair = &words.v[i % 4 < 2 ? 0 : 2];
    const double a = ldexp((pair[0] >> 8) + 1, -24);
    const double b = ldexp(pair[1] >> 8, -24);
    return sqrt(-2 * log(a)) * (i % 2 == 0 ? cos(2 * M_PI * b) : sin(2 * M_PI * b));
}
