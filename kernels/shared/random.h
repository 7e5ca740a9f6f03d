/* Random numbers, keyed as common/stage.h lays down. */
#ifndef CRK_KERNELS_SHARED_RANDOM_H
#define CRK_KERNELS_SHARED_RANDOM_H

#include <math.h>

#include <Random123/philox.h>

#include "common/stage.h"

/* The words for pixels 4 group to 4 group + 3. */
CRK_INLINE philox4x32_ctr_t crk_random_words(uint64_t seed, uint32_t stream, int64_t image,
                                             int64_t group) {
    const philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    const philox4x32_ctr_t position = {{(uint32_t)group, (uint32_t)(group >> 32) + (stream << 24),
                                        (uint32_t)image, (uint32_t)(image >> 32)}};
    return philox4x32_R(10, position, key);
}

typedef struct crk_normal_pair {
    float even, odd;
} crk_normal_pair;

/* The GPU's own logarithm, sine and cosine are within 4e-7 of the true ones. The root would magnify
 * that where the logarithm is small, so there its series is taken. */
CRK_INLINE crk_normal_pair crk_box_muller(uint32_t first, uint32_t second) {
    const float uniform = (float)((first >> 8) + 1) * 0x1p-24F;
    const float angle = (float)M_PI * ((float)(second >> 8) * 0x1p-23F - 1);
#ifdef __CUDA_ARCH__
    const float rest = 1 - uniform;
    const float series = rest * (2 + rest * (1 + rest * (2.0F / 3 + rest * 0.5F)));
    const float squared = rest < 0x1p-5F ? series : -2 * __logf(uniform);
    const float length = squared * rsqrtf(fmaxf(squared, 0x1p-30F));
    const crk_normal_pair pair = {-length * __cosf(angle), -length * __sinf(angle)};
#else
    const float length = sqrtf(-2 * logf(uniform));
    const crk_normal_pair pair = {-length * cosf(angle), -length * sinf(angle)};
#endif
    return pair;
}

/* The words for coefficient `i`, from its image's words of group 0. */
CRK_INLINE philox2x32_ctr_t crk_coefficient_words(philox4x32_ctr_t image_words, int64_t i) {
    const philox2x32_key_t key = {{image_words.v[0]}};
    const philox2x32_ctr_t position = {
        {image_words.v[1] + (uint32_t)i, image_words.v[2] + (uint32_t)(i >> 32)}};
    return philox2x32_R(10, position, key);
}

/* Its real and its imaginary part, in CRK_STREAM_COEFFICIENTS. */
CRK_INLINE crk_normal_pair crk_normal_coefficient(philox4x32_ctr_t image_words, int64_t i) {
    const philox2x32_ctr_t drawn = crk_coefficient_words(image_words, i);
    return crk_box_muller(drawn.v[0], drawn.v[1]);
}

CRK_INLINE float crk_normal(uint64_t seed, uint32_t stream, int64_t image, int64_t pixel) {
    const philox4x32_ctr_t drawn = crk_random_words(seed, stream, image, pixel / 4);
    const bool later = pixel & 2;
    const crk_normal_pair pair =
        crk_box_muller(later ? drawn.v[2] : drawn.v[0], later ? drawn.v[3] : drawn.v[1]);
    return pixel & 1 ? pair.odd : pair.even;
}

#endif
