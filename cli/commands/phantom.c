#include "cli/commands/phantom.h"

#include <Random123/philox.h>
#include <math.h>
#include <stdlib.h>

#include "cli/text.h"

enum { RING_BLOBS = 7, STALK_BLOBS = 3, BLOBS = 2 * RING_BLOBS + STALK_BLOBS };
enum { POSE_STREAM, PLACE_STREAM, NOISE_STREAM, ATOM_STREAM };

/* Lengths are shares of the box's shortest side. All lies within 0.35 of the centre. */
typedef struct blob {
    double at[3], width;
} blob;

typedef struct draws {
    float value[4];
} draws;

/* In (0, 1]. */
static draws uniform(const phantom *self, int64_t image, uint32_t stream, int64_t index) {
    /* The last word sets these apart from the library's, which may fill the same image's mask. */
    const philox4x32_ctr_t counter = {
        {(uint32_t)index, (uint32_t)(index >> 32), (uint32_t)image, UINT32_MAX - stream}};
    const philox4x32_key_t key = {{(uint32_t)self->seed, (uint32_t)(self->seed >> 32)}};
    const philox4x32_ctr_t words = philox4x32(counter, key);
    draws result;
    for (int i = 0; i < 4; i++) {
        result.value[i] = (float)((words.v[i] >> 8) + 1) * 0x1p-24F;
    }
    return result;
}

/* Two unequal rings and a bent stalk, so that no two views look alike. */
static blob blob_at(int index) {
    if (index >= 2 * RING_BLOBS) {
        const double step = index - 2 * RING_BLOBS;
        return (blob){{0.025 * step * step, 0, 0.06 + 0.07 * step}, 0.04 - 0.004 * step};
    }
    const bool wide = index < RING_BLOBS;
    const double angle = 2 * M_PI * index / RING_BLOBS + (wide ? 0 : 0.45);
    const double radius = wide ? 0.19 : 0.12;
    return (blob){{radius * cos(angle), radius * sin(angle), wide ? -0.11 : 0.02},
                  wide ? 0.042 : 0.032};
}

static void turn(double *a, double *b, double angle) {
    const double turned = *a * cos(angle) - *b * sin(angle);
    *b = *a * sin(angle) + *b * cos(angle);
    *a = turned;
}

typedef struct profile {
    int64_t begin, end;
    float *value;
} profile;

/* A Gaussian along one axis, out to five widths. */
static profile profile_of(int64_t side, double centre, double width) {
    const int64_t origin = side / 2;
    centre = side > 1 ? centre + (double)origin : 0;
    profile along = {larger(0, (int64_t)ceil(centre - 5 * width)),
                     smaller(side, (int64_t)floor(centre + 5 * width) + 1),
                     allocate((size_t)side, sizeof(float))};
    for (int64_t i = along.begin; i < along.end; i++) {
        along.value[i] = (float)exp(-0.5 * pow(((double)i - centre) / width, 2));
    }
    return along;
}

static void add_blob(crk_shape shape, blob spot, float height, float *pixels) {
    const double side = (double)shortest_side(shape);
    const profile x = profile_of(shape.nx, spot.at[0] * side, spot.width * side);
    const profile y = profile_of(shape.ny, spot.at[1] * side, spot.width * side);
    const profile z = profile_of(shape.nz, spot.at[2] * side, spot.width * side);
    for (int64_t k = z.begin; k < z.end; k++) {
        for (int64_t j = y.begin; j < y.end; j++) {
            float *row = pixels + (k * shape.ny + j) * shape.nx;
            const float factor = height * z.value[k] * y.value[j];
            for (int64_t i = x.begin; i < x.end; i++) {
                row[i] += factor * x.value[i];
            }
        }
    }
    free(x.value);
    free(y.value);
    free(z.value);
}

/* Scatters atoms through a ball in the place of a blob. They lie at random, so that the map's
 * amplitudes fall by their B-factor alone, and alike for every seed. */
static void add_atoms(const phantom *self, int index, float *pixels) {
    enum { MOST_ATOMS = 5000 };
    const blob whole = blob_at(index);
    const double radius = 2 * whole.width;
    const double width = self->atom_width / (double)shortest_side(self->shape);
    /* About as many as would fill the ball. */
    const double atoms = fmin(MOST_ATOMS, 4 * M_PI / 3 * pow(radius / width / sqrt(2 * M_PI), 3));
    for (int atom = 0; atom < atoms; atom++) {
        const draws place = uniform(&(phantom){.seed = 0}, index, ATOM_STREAM, atom);
        blob spot = {{0, 0, radius * cbrt((double)place.value[0])}, width};
        turn(&spot.at[0], &spot.at[2], acos(2.0 * place.value[1] - 1));
        turn(&spot.at[0], &spot.at[1], 2 * M_PI * place.value[2]);
        for (int axis = 0; axis < 3; axis++) {
            spot.at[axis] += whole.at[axis];
        }
        add_blob(self->shape, spot, 0.15F, pixels);
    }
}

/* By the Box-Muller transform. */
static void fill_with_noise(const phantom *self, int64_t image, float *pixels) {
    const int64_t count = shape_pixels(self->shape);
    if (self->noise == 0) {
        memset(pixels, 0, (size_t)count * sizeof *pixels);
        return;
    }
    for (int64_t first = 0; first < count; first += 4) {
        draws next = uniform(self, image, NOISE_STREAM, first / 4);
        for (float *pair = next.value; pair < next.value + 4; pair += 2) {
            const float radius = (float)self->noise * sqrtf(-2 * logf(pair[0]));
            const float angle = 2 * (float)M_PI * pair[1];
            pair[0] = radius * cosf(angle);
            pair[1] = radius * sinf(angle);
        }
        memcpy(pixels + first, next.value, (size_t)smaller(4, count - first) * sizeof *pixels);
    }
}

/* Uneven ice: an offset and a slope, both in step with the noise. */
static void add_ramp(const phantom *self, draws place, float *pixels) {
    const crk_shape shape = self->shape;
    const float slope_x = (place.value[2] - 0.5F) * (float)self->noise / (float)shape.nx;
    const float slope_y = (place.value[3] - 0.5F) * (float)self->noise / (float)shape.ny;
    for (int64_t j = 0; j < shape.ny; j++) {
        for (int64_t i = 0; i < shape.nx; i++) {
            pixels[j * shape.nx + i] += slope_x * (float)i + slope_y * (float)j;
        }
    }
}

void draw_phantom(const phantom *self, int64_t image, float *pixels) {
    const bool projected = self->shape.nz == 1;
    const draws pose = uniform(self, image, POSE_STREAM, 0);
    const draws place = uniform(self, image, PLACE_STREAM, 0);
    fill_with_noise(self, image, pixels);
    for (int index = 0; index < BLOBS; index++) {
        if (self->atom_width > 0) {
            add_atoms(self, index, pixels);
            continue;
        }
        blob spot = blob_at(index);
        if (projected) {
            turn(&spot.at[0], &spot.at[1], 2 * M_PI * pose.value[0]);
            turn(&spot.at[0], &spot.at[2], acos(2.0 * pose.value[1] - 1));
            turn(&spot.at[0], &spot.at[1], 2 * M_PI * pose.value[2]);
            spot.at[0] += 0.04 * (place.value[0] - 0.5);
            spot.at[1] += 0.04 * (place.value[1] - 0.5);
        }
        add_blob(self->shape, spot, projected ? 0.6F : 1, pixels);
    }
    if (projected) {
        add_ramp(self, place, pixels);
    }
}
