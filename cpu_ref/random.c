/* Random draws keyed by seed, image and pixel, as common/stage.h defines them. */
#include <Random123/philox.h>

#include "cpu_ref/reference.h"

static philox4x32_ctr_t words_of(const crk_ref_image *image, uint32_t stream, uint64_t group) {
    const uint64_t seed = image->job.seed;
    const uint64_t number = (uint64_t)crk_key_of(&image->job, 0);
    const philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    const philox4x32_ctr_t counter = {{(uint32_t)group, (uint32_t)(group >> 32) + (stream << 24),
                                       (uint32_t)number, (uint32_t)(number >> 32)}};
    return philox4x32_R(10, counter, key);
}

static double draw_from(const uint32_t pair[2], bool odd) {
    const double a = ldexp((pair[0] >> 8) + 1, -24);
    const double b = ldexp(pair[1] >> 8, -24);
    return sqrt(-2 * log(a)) * (odd ? sin(2 * M_PI * b) : cos(2 * M_PI * b));
}

double crk_ref_normal(const crk_ref_image *image, uint32_t stream, int64_t i) {
    const philox4x32_ctr_t words = words_of(image, stream, (uint64_t)i / 4);
    return draw_from(&words.v[i % 4 < 2 ? 0 : 2], i % 2 == 1);
}

static philox2x32_ctr_t coefficient_words(const crk_ref_image *image, uint32_t stream, int64_t i) {
    const philox4x32_ctr_t own = words_of(image, stream, 0);
    const philox2x32_ctr_t counter = {{own.v[1] + (uint32_t)i, own.v[2] + (uint32_t)(i >> 32)}};
    return philox2x32_R(10, counter, (philox2x32_key_t){{own.v[0]}});
}

void crk_ref_normal_coefficient(const crk_ref_image *image, int64_t i, fftw_complex drawn) {
    const philox2x32_ctr_t words = coefficient_words(image, CRK_STREAM_COEFFICIENTS, i);
    drawn[0] = draw_from(words.v, false);
    drawn[1] = draw_from(words.v, true);
}

double crk_ref_random_angle(const crk_ref_image *image, int64_t i) {
    const uint32_t stream =
        image->stage->fsc.of_partner ? CRK_STREAM_PARTNER_PHASES : CRK_STREAM_PHASES;
    return 2 * M_PI * ldexp(coefficient_words(image, stream, i).v[1] >> 8, -24);
}
