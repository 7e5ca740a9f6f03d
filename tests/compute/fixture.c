/* The seeded data of a case. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/compute/harness.h"

const float random_weights[1] = {0};
const float random_table[1] = {0};

/* Keys that keep a case's arrays independent of one another. */
enum {
    KEY_PIXELS,
    KEY_DUST,
    KEY_HILLS,
    KEY_WEIGHTS,
    KEY_FILL,
    KEY_GEOMETRY,
    KEY_TABLE,
    KEY_SETTINGS
};

void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    if (memory == NULL) {
        perror("test data");
        abort();
    }
    return memory;
}

/* SplitMix64, as a hash. */
static uint64_t random_bits(int key, int64_t index) {
    uint64_t z = ((uint64_t)index * 8 + (uint64_t)key + 1) * 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31);
}

static double uniform(int key, int64_t index) {
    return (double)(random_bits(key, index) >> 11) * 0x1p-53;
}

/* A sum of three uniforms: near enough to Gaussian, and never beyond three deviations. */
static double noise(int key, int64_t index) {
    const uint64_t bits = random_bits(key, index);
    const uint64_t sum = (bits & 0x1FFFFF) + (bits >> 21 & 0x1FFFFF) + (bits >> 42 & 0x1FFFFF);
    return (double)sum * 0x1p-20 - 3;
}

/* `at` runs from 0 to 1 across the box. */
static double hills(int64_t image, const double at[3], bool flat) {
    double highest = 0;
    for (int64_t hill = 3 * image; hill < 3 * image + 3; hill++) {
        double squared = 0;
        for (int axis = 0; axis < (flat ? 2 : 3); axis++) {
            const double offset = at[axis] - uniform(KEY_HILLS, 4 * hill + axis);
            squared += offset * offset;
        }
        highest = fmax(highest, (1 + uniform(KEY_HILLS, 4 * hill + 3)) / (1 + 20 * squared));
    }
    return highest;
}

static double pixel_value(const test_case *spec, int64_t image, const int64_t index[3], int64_t n) {
    const crk_shape shape = spec->shape;
    const double at[3] = {(double)index[0] / (double)shape.nx, (double)index[1] / (double)shape.ny,
                          (double)index[2] / (double)shape.nz};
    const double sloped = noise(KEY_PIXELS, n) + at[0] - at[1] / 2;
    const double plain = (double)(image % 5) - 1.5 + (1 + (double)(image % 3) / 2) * sloped;
    switch (spec->data) {
    case DATA_DUSTY:
        return plain + (uniform(KEY_DUST, n) < 0.02 ? copysign(25, noise(KEY_FILL, n)) : 0);
    case DATA_COUNTS:
        return round(1000 + 32 * sloped);
    case DATA_BRIGHT:
        return round(30000 + 40 * sloped);
    case DATA_DETECTOR:
        return round(32768 + 8 * sloped);
    case DATA_BLANK:
        return image == 0 ? 7.3 : (image == 2 ? 0 : plain);
    case DATA_PLANE:
        return (double)image + 3 + (double)index[0] / 4 - (double)index[1] / 8;
    case DATA_BLOBS:
        return uniform(KEY_DUST, n) < 0.001 ? 1 : hills(image, at, shape.nz == 1);
    default:
        return plain;
    }
}

static float *make_pixels(const test_case *spec) {
    const crk_shape shape = spec->shape;
    const int64_t rows = spec->count * shape.ny * shape.nz;
    float *pixels = allocate(rows * shape.nx, sizeof *pixels);
#pragma omp parallel for if (rows * shape.nx > 1 << 22)
    for (int64_t row = 0; row < rows; row++) {
        const int64_t image = row / (shape.ny * shape.nz);
        int64_t index[3] = {0, row % shape.ny, row / shape.ny % shape.nz};
        for (; index[0] < shape.nx; index[0]++) {
            const int64_t n = row * shape.nx + index[0];
            pixels[n] = (float)pixel_value(spec, image, index, n);
        }
    }
    return pixels;
}

static float *make_noise(int64_t count) {
    float *values = allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) {
        values[i] = (float)noise(KEY_FILL, i);
    }
    return values;
}

/* The images plus the differences of noise along x, so that their FSC starts near 1 and then falls.
 */
static float *make_partners(const fixture *f) {
    const int64_t count = f->spec.count * pixels_of(f->spec.shape);
    const double deviation = f->spec.data == DATA_DETECTOR ? 16 : 2;
    float *values = allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) {
        values[i] =
            (float)(f->pixels[i] + deviation * (noise(KEY_FILL, i + 1) - noise(KEY_FILL, i)));
    }
    return values;
}

static float *make_weights(int64_t count) {
    float *weights = allocate(count, sizeof *weights);
    for (int64_t i = 0; i < count; i++) {
        const double run = uniform(KEY_WEIGHTS, 2 * (i / 11));
        weights[i] = run < 0.6 ? (float)(run < 0.3) : (float)uniform(KEY_WEIGHTS, 2 * i + 1);
    }
    return weights;
}

/* Every third image has a whole centre and right angles, where pixels lie exactly on borders. */
static crk_geometry own_geometry(const test_case *spec, const crk_step *step, int64_t image) {
    const int64_t sides[3] = {spec->shape.nx, spec->shape.ny, spec->shape.nz};
    const bool whole = image % 3 == 2;
    const double least = fmax(step->radius / 2, step->tube_radius);
    crk_geometry own = {.radius = least + (step->radius - least) * uniform(KEY_GEOMETRY, 6 * image),
                        .psi = 720 * uniform(KEY_GEOMETRY, 6 * image + 1) - 360,
                        .tilt = 180 * uniform(KEY_GEOMETRY, 6 * image + 2)};
    for (int axis = 0; axis < (sides[2] == 1 ? 2 : 3); axis++) {
        const double reach = (double)sides[axis] * (spec->wild_geometry && image % 2 ? 3 : 0.25);
        const double center = reach * (uniform(KEY_GEOMETRY, 6 * image + 3 + axis) - 0.5);
        own.center[axis] = whole ? round(center) : center;
    }
    if (whole) {
        own.psi = 90 * round(own.psi / 90);
        own.tilt = 90 * round(own.tilt / 90);
    }
    if (spec->wild_geometry && image % 2 == 0) {
        own.radius = image % 4 == 0 ? step->radius : 0;
    }
    return own;
}

/* Every third has a phase plate, an envelope and a scale. */
static crk_ctf own_ctf(int64_t image, const double *draws) {
    const bool unusual = image % 3 == 1;
    return (crk_ctf){.voltage = image % 2 == 0 ? 300 : 200,
                     .spherical_aberration = 2.7,
                     .amplitude_contrast = 0.07,
                     .defocus_u = 5000 + 25000 * draws[0],
                     .defocus_v = 4000 + 25000 * draws[0] + 2000 * draws[1],
                     .defocus_angle = 360 * draws[2] - 180,
                     .phase_shift = unusual ? 360 * draws[3] - 180 : 0,
                     .bfactor = unusual ? 12 * draws[4] - 2 : 0,
                     .scale = unusual ? 0.8 : 0};
}

/* Of every three boxes, one lies within the micrograph if it fits there, and the others tend to its
 * two ends. A wild shift can leave nothing of the image. */
static void add_settings(const fixture *f, int32_t groups, int64_t image, crk_geometry *own) {
    enum { DRAWS = 12 };
    double draws[DRAWS];
    for (int i = 0; i < DRAWS; i++) {
        draws[i] = uniform(KEY_SETTINGS, DRAWS * image + i);
    }
    const int64_t box[3] = {f->spec.shape.nx, f->spec.shape.ny, f->spec.shape.nz};
    const int64_t whole[3] = {f->input.nx, f->input.ny, f->input.nz};
    for (int axis = 0; axis < (box[2] == 1 ? 2 : 3); axis++) {
        const double reach = (double)box[axis] * (f->spec.wild_geometry ? 2.5 : 0.3) + 2;
        const bool within = image % 3 == 0 && whole[axis] >= box[axis];
        const int64_t least = within ? box[axis] / 2 : 0;
        const int64_t room = within ? whole[axis] - box[axis] + 1 : whole[axis];
        const double share = within ? draws[8 + axis] : 0.001 + draws[8 + axis] / 6;
        own->shift[axis] = round(reach * (draws[5 + axis] - 0.5));
        own->coordinate[axis] = (double)least + (double)room * (image % 3 == 2 ? 1 - share : share);
    }
    own->scale = 0.5 + draws[11];
    own->group = groups > 0 ? (image + 1) % groups : 0;
    own->ctf = own_ctf(image, draws);
}

static bool takes_geometry(const crk_step *step) {
    return step->per_image != 0 || step->groups > 0 || step->kind == CRK_STEP_PHASE_FLIP ||
           step->kind == CRK_STEP_PREMULTIPLY_CTF || step->kind == CRK_STEP_EXTRACT;
}

/* The first step with a region for each image sets their sizes. */
static crk_geometry *make_geometry(const fixture *f) {
    const crk_step *region = f->spec.steps;
    int32_t groups = 0;
    bool wanted = false;
    for (int index = f->step_count - 1; index >= 0; index--) {
        const crk_step *step = &f->spec.steps[index];
        region = step->per_image & (CRK_PER_IMAGE_SHIFT - 1) ? step : region;
        groups = step->groups > 0 ? step->groups : groups;
        wanted |= takes_geometry(step);
    }
    crk_geometry *geometry = wanted ? allocate(f->spec.count, sizeof *geometry) : NULL;
    for (int64_t image = 0; wanted && image < f->spec.count; image++) {
        geometry[image] = own_geometry(&f->spec, region, image);
        add_settings(f, groups, image, &geometry[image]);
    }
    return geometry;
}

/* A fill from a spectrum gets a variance of about 1. */
static float *make_table(crk_step *step, crk_shape shape) {
    const int64_t corner = (shape.nz == 1 ? 2 : 3) * (shape.nx / 2) * (shape.nx / 2);
    const int32_t all = step->by_squared_shell ? (int32_t)corner + 1 : crk_shell_count(shape);
    step->shells = step->shells > 0 ? step->shells : all;
    const int64_t count = (int64_t)step->shells * (step->groups > 0 ? step->groups : 1);
    float *table = allocate(count, sizeof *table);
    for (int64_t i = 0; i < count; i++) {
        const double draw = uniform(KEY_TABLE, i);
        table[i] = (float)(step->kind == CRK_STEP_GAIN ? 2.5 * draw - 0.5
                                                       : draw / (double)pixels_of(shape));
    }
    return table;
}

static uint64_t *make_keys(int64_t count) {
    uint64_t *keys = allocate(count, sizeof *keys);
    for (int64_t image = 0; image < count; image++) {
        keys[image] = random_bits(KEY_TABLE, -1 - image);
    }
    return keys;
}

static crk_shape micrograph_of(const test_case *spec) {
    const int64_t area = spec->count * spec->shape.nx * spec->shape.ny;
    const int64_t nx = spec->shape.nx + 3 < area ? spec->shape.nx + 3 : area;
    return (crk_shape){nx, area / nx, spec->shape.nz};
}

static void add_step(fixture *f, crk_step *step) {
    step->size = sizeof *step;
    const bool spectrum = step->kind == CRK_STEP_POWER_SPECTRUM ||
                          step->kind == CRK_STEP_NOISE_SPECTRUM ||
                          step->kind == CRK_STEP_AMPLITUDE_SPECTRUM;
    f->only_measures &= step->kind == CRK_STEP_BACKGROUND || step->kind == CRK_STEP_STATISTICS ||
                        step->kind == CRK_STEP_PARTICLE_STATISTICS || step->kind == CRK_STEP_FSC ||
                        spectrum;
    f->shells = spectrum ? crk_shell_count(f->output) : f->shells;
    if (step->kind == CRK_STEP_FSC) {
        f->curve_values = CRK_FSC_CURVES * (f->output.nx / 2 + 1);
        f->partners = make_partners(f);
    }
    if (step->kind == CRK_STEP_EXTRACT) {
        f->extracts = true;
        f->input = micrograph_of(&f->spec);
        step->box = f->spec.shape;
    }
    if (step->table == random_table) {
        step->table = f->tables[f->step_count] = make_table(step, f->output);
    }
    if (step->weights == random_weights) {
        f->weights = f->weights != NULL ? f->weights : make_weights(pixels_of(f->output));
        step->weights = f->weights;
    }
    if (step->fill == CRK_FILL_VALUES && f->fill_values == NULL) {
        f->fill_values = make_noise(f->spec.count);
    }
    if (step->fill == CRK_FILL_IMAGES && f->fill_images == NULL) {
        f->fill_pixels = pixels_of(f->output);
        f->fill_images = make_noise(f->spec.count * f->fill_pixels);
    }
    if (step->kind == CRK_STEP_RESIZE && step->box.ny == 0) {
        f->output = (crk_shape){step->box.nx, step->box.nx, f->output.nz == 1 ? 1 : step->box.nx};
    } else if (step->box.nx > 0) {
        f->output = step->box;
    }
}

fixture fixture_of(const test_case *spec) {
    /* The images' numbers cross 2^32, as do the counters of their random numbers. */
    fixture f = {.spec = *spec,
                 .input = spec->shape,
                 .output = spec->shape,
                 .first_image = ((int64_t)1 << 32) - 2,
                 .only_measures = spec->steps[0].kind != 0,
                 .pixels = make_pixels(spec),
                 .keys = spec->keyed ? make_keys(spec->count) : NULL};
    (void)snprintf(f.name, sizeof f.name, "%s %lldx%lldx%lld*%lld", spec->name,
                   (long long)spec->shape.nx, (long long)spec->shape.ny, (long long)spec->shape.nz,
                   (long long)spec->count);
    if (spec->float16_input) {
        f.float16_pixels = round_to_float16(f.pixels, spec->count * pixels_of(spec->shape));
    }
    for (; f.step_count < MAX_CASE_STEPS && spec->steps[f.step_count].kind != 0; f.step_count++) {
        add_step(&f, &f.spec.steps[f.step_count]);
    }
    f.geometry = make_geometry(&f);
    return f;
}

void fixture_free(fixture *f) {
    free(f->pixels);
    free(f->float16_pixels);
    free(f->weights);
    free(f->fill_values);
    free(f->fill_images);
    free(f->partners);
    free(f->keys);
    free(f->geometry);
    for (int step = 0; step < f->step_count; step++) {
        free(f->tables[step]);
    }
}
