/* Mask creation from exact Euclidean distances. The squared distance to a set is separable: along
 * each axis in turn, g(i) becomes the least of g(j) + (i - j)^2. */
#include "cpu_ref/reference.h"

/* The lower envelope of a line's parabolas: number k has its apex at `apex[k]`, `height[k]` up, and
 * is the lowest from `from[k]` on. */
typedef struct envelope {
    double *apex, *height, *from;
    int64_t count;
} envelope;

static void add_parabola(envelope *e, double apex, double height) {
    double from = -INFINITY;
    for (; e->count > 0; e->count--) {
        const int64_t k = e->count - 1;
        from = ((height + apex * apex) - (e->height[k] + e->apex[k] * e->apex[k])) /
               (2 * (apex - e->apex[k]));
        if (from > e->from[k]) {
            break;
        }
    }
    e->apex[e->count] = apex;
    e->height[e->count] = height;
    e->from[e->count] = from;
    e->count++;
}

static void transform_line(envelope *e, double *line, int64_t length, int64_t stride) {
    e->count = 0;
    for (int64_t j = 0; j < length; j++) {
        if (isfinite(line[j * stride])) {
            add_parabola(e, (double)j, line[j * stride]);
        }
    }
    for (int64_t i = 0, k = 0; i < length && e->count > 0; i++) {
        while (k + 1 < e->count && e->from[k + 1] < (double)i) {
            k++;
        }
        line[i * stride] = e->height[k] + ((double)i - e->apex[k]) * ((double)i - e->apex[k]);
    }
}

static bool transform_axis(crk_ref_image *image, int pass, int64_t length, int64_t stride) {
    double *memory = crk_ref_alloc(3 * length);
    if (memory == NULL) {
        return false;
    }
    envelope e = {memory, memory + length, memory + 2 * length, 0};
    for (int64_t line = 0; line < crk_pixels(image->stage->input) / length; line++) {
        const int64_t first = line / stride * stride * length + line % stride;
        transform_line(&e, &image->pixels[first], length, stride);
        /* The last pass is counted by zone, as its result is written. */
        for (int64_t i = 0; i < length && pass != CRK_PASS_ALONG_Z; i++) {
            crk_ref_count(image, pass, CRK_INSIDE, first + i * stride);
        }
    }
    fftw_free(memory);
    return true;
}

/* Replaces each pixel by its squared distance to the solid set, or else to the empty one. */
static bool squared_distances(crk_ref_image *image, bool to_solid) {
    const crk_shape shape = image->stage->input;
    for (int64_t i = 0; i < crk_pixels(shape); i++) {
        const bool solid = crk_ref_checked(image, image->pixels[i]) >= image->stage->threshold;
        image->pixels[i] = solid == to_solid ? 0 : INFINITY;
    }
    return transform_axis(image, CRK_PASS_ALONG_X, shape.nx, 1) &&
           transform_axis(image, CRK_PASS_ALONG_Y, shape.ny, shape.nx) &&
           transform_axis(image, CRK_PASS_ALONG_Z, shape.nz, shape.nx * shape.ny);
}

static bool extend(crk_ref_image *image) {
    const bool grows = image->stage->distance >= 0;
    if (!squared_distances(image, grows)) {
        return false;
    }
    for (int64_t i = 0; i < crk_pixels(image->stage->input); i++) {
        const double d = sqrt(image->pixels[i]);
        const bool reached = d == 0 || d < fabs(image->stage->distance);
        const bool solid = reached == grows;
        crk_ref_count(image, CRK_PASS_ALONG_Z, solid ? CRK_INSIDE : CRK_OUTSIDE, i);
        image->pixels[i] = solid;
    }
    return true;
}

static bool soften(crk_ref_image *image) {
    if (!squared_distances(image, true)) {
        return false;
    }
    for (int64_t i = 0; i < crk_pixels(image->stage->input); i++) {
        const crk_ref_weight edge = crk_ref_edge(sqrt(image->pixels[i]), 0, image->stage->distance);
        crk_ref_count(image, CRK_PASS_ALONG_Z, edge.zone, i);
        image->pixels[i] = image->stage->negate ? edge.w : 1 - edge.w;
    }
    return true;
}

bool crk_ref_distance(crk_ref_image *image) {
    return image->stage->softens ? soften(image) : extend(image);
}
