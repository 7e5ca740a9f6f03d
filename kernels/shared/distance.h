/* One line of an exact distance transform. Squared distance is separable: along each axis in turn,
 * g(i) becomes the least of g(j) + (i - j)^2, which is the lower envelope of a row of parabolas.
 * It takes linear time whatever the distances, and only integers. */
#ifndef CRK_KERNELS_SHARED_DISTANCE_H
#define CRK_KERNELS_SHARED_DISTANCE_H

#include "kernels/shared/geometry.h"

/* The least squared distance that is neither 0 nor below `distance`. All from there on are alike
 * to a mask, and are stored as this number. */
CRK_INLINE uint32_t crk_reach(double distance) {
    const double length = fabs(distance);
    if (length >= 65535) {
        return UINT32_MAX;
    }
    uint32_t reach = (uint32_t)fmax(1.0, length * length - 1);
    while (sqrt((double)reach) < length) {
        reach++;
    }
    return reach;
}

typedef struct crk_parabola {
    uint32_t apex, height;
} crk_parabola;

/* The parabolas that are lowest somewhere, in stack[0], stack[stride] and so on. The two in use
 * are also kept here: the last two while adding, and then the current one and the next. */
typedef struct crk_envelope {
    crk_parabola *stack;
    int64_t stride;
    int count, next;
    crk_parabola left, right;
} crk_envelope;

CRK_INLINE crk_envelope crk_envelope_on(crk_parabola *stack, int64_t stride) {
    const crk_envelope envelope = {stack, stride, 0, 0, {0, 0}, {0, 0}};
    return envelope;
}

/* Whether `middle` is nowhere below both its neighbours. */
CRK_INLINE bool crk_is_hidden(crk_parabola left, crk_parabola middle, crk_parabola right) {
    const int64_t a = middle.apex - left.apex;
    const int64_t b = right.apex - middle.apex;
    return (a + b) * (middle.height - a * b) >= b * left.height + a * right.height;
}

/* Apexes come in rising order. */
CRK_INLINE void crk_envelope_add(crk_envelope *envelope, int apex, uint32_t height) {
    const crk_parabola added = {(uint32_t)apex, height};
    while (envelope->count >= 2 && crk_is_hidden(envelope->left, envelope->right, added)) {
        envelope->count--;
        envelope->right = envelope->left;
        if (envelope->count >= 2) {
            envelope->left = envelope->stack[(envelope->count - 2) * envelope->stride];
        }
    }
    envelope->stack[envelope->count++ * envelope->stride] = added;
    envelope->left = envelope->right;
    envelope->right = added;
}

CRK_INLINE void crk_envelope_advance(crk_envelope *envelope) {
    envelope->left = envelope->right;
    if (++envelope->next < envelope->count) {
        envelope->right = envelope->stack[envelope->next * envelope->stride];
    }
}

/* Ends the adding. */
CRK_INLINE void crk_envelope_close(crk_envelope *envelope) {
    if (envelope->count > 0) {
        envelope->right = envelope->stack[0];
        crk_envelope_advance(envelope);
    }
}

CRK_INLINE uint32_t crk_parabola_at(crk_parabola parabola, int position) {
    const int across = position - (int)parabola.apex;
    return parabola.height + (uint32_t)(across * across);
}

/* The envelope's height, or `reach` if that is less. Positions come in rising order. */
CRK_INLINE uint32_t crk_envelope_at(crk_envelope *envelope, int position, uint32_t reach) {
    while (envelope->next < envelope->count && crk_parabola_at(envelope->right, position) <=
                                                   crk_parabola_at(envelope->left, position)) {
        crk_envelope_advance(envelope);
    }
    const uint32_t height = crk_parabola_at(envelope->left, position);
    return envelope->count > 0 && height < reach ? height : reach;
}

/* What a stage of mask creation makes of squared distances. */
typedef struct crk_shaping {
    double distance;
    uint32_t reach;
    bool softens;  /* rather than extends */
    bool to_solid; /* distances are to the solid set; when shrinking, to the empty one */
    bool negate;
} crk_shaping;

CRK_INLINE crk_shaping crk_shaping_of(const crk_stage *stage) {
    const crk_shaping shaping = {stage->distance, crk_reach(stage->distance), stage->softens,
                                 stage->softens || stage->distance >= 0, stage->negate};
    return shaping;
}

CRK_INLINE crk_zone crk_shaped_zone(crk_shaping shaping, uint32_t squared) {
    if (shaping.softens) {
        return (crk_zone)((squared > 0) + (squared >= shaping.reach));
    }
    return (squared < shaping.reach) == shaping.to_solid ? CRK_INSIDE : CRK_OUTSIDE;
}

CRK_INLINE float crk_shaped_value(crk_shaping shaping, crk_zone zone, uint32_t squared) {
    float weight = zone == CRK_INSIDE ? 0.0F : 1.0F;
    if (zone == CRK_EDGE) {
        weight = crk_edge_weight(sqrtf((float)squared) / (float)shaping.distance);
    }
    return shaping.negate ? weight : 1 - weight;
}

#endif
