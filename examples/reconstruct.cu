/* The image preparation of a refinement, as relion_refine does it. Batches of particles are
 * recentred, masked with noise, measured and cropped, and a map's solvent is flattened: all on the
 * GPU, on the program's own stream, with no wait until the end. The same code then runs on the
 * library's double-precision reference, and the results are compared.
 *
 *     nvcc reconstruct.cu $(pkg-config --cflags --libs cryokern-compute) -o reconstruct
 *
 * It exits with 77 where there is no GPU.
 */
#include <cryokern.h>
#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 128, CURRENT_SIDE = 64, RADIUS = 48, EDGE = 5, BATCH = 64, IMAGES = 2 * BATCH };
enum { PIXELS = SIDE * SIDE, CROPPED = CURRENT_SIDE * CURRENT_SIDE, VOXELS = SIDE * PIXELS };
enum { GROUPS = 2, NOISE_SHELLS = SIDE / 2 + 1, SHELLS = 92 /* out to the corners */ };

static const crk_shape square = {SIDE, SIDE, 1}, cube = {SIDE, SIDE, SIDE};

/* What lies where the work is done: on the GPU, or for the reference on the host. */
struct arrays {
    float particles[IMAGES * PIXELS];
    uint64_t keys[IMAGES];            /* each particle's number, in whatever order they come */
    float unmasked[IMAGES * CROPPED]; /* for reconstruction */
    float masked[IMAGES * CROPPED];   /* for alignment */
    float power[IMAGES * SHELLS];     /* the masked image's sums, before the crop */
    float map[VOXELS];
};

/* What is always on the host. */
static crk_geometry geometry[IMAGES];
static float sigma2_noise[GROUPS * NOISE_SHELLS], solvent_mask[VOXELS];

static void require(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        exit(1);
    }
}

static void check(crk_status status) {
    require(status == CRK_OK, crk_last_error());
}

static void check(cudaError_t error) {
    require(error == cudaSuccess, cudaGetErrorString(error));
}

struct plans {
    crk_plan *unmasked, *masked, *flatten;
};

static plans make_plans(crk_backend backend) {
    crk_step recenter = crk_step_of(CRK_STEP_SHIFT);
    recenter.per_image = CRK_PER_IMAGE_SHIFT | CRK_PER_IMAGE_SCALE;

    crk_step mask = crk_step_mask(RADIUS, EDGE);
    mask.fill = CRK_FILL_SPECTRUM;
    mask.table = sigma2_noise;
    mask.shells = NOISE_SHELLS;
    mask.groups = GROUPS;

    crk_step power = crk_step_of(CRK_STEP_POWER_SPECTRUM);
    power.shell_sums = 1;

    crk_step crop = crk_step_of(CRK_STEP_RESIZE);
    crop.box = {CURRENT_SIDE, CURRENT_SIDE, 1};

    crk_step flatten = crk_step_of(CRK_STEP_MASK);
    flatten.weights = solvent_mask;
    flatten.fill = CRK_FILL_CONSTANT; /* of 0 */

    crk_options options = crk_default_options();
    options.backend = backend;
    options.max_pending = IMAGES;
    options.seed = 1; /* such as the iteration's number */

    const crk_step unmasked[] = {recenter, crop}, masked[] = {recenter, mask, power, crop};
    plans made;
    check(crk_plan_create(&made.unmasked, square, unmasked, 2, &options));
    check(crk_plan_create(&made.masked, square, masked, 4, &options));
    check(crk_plan_create(&made.flatten, cube, &flatten, 1, &options));
    return made;
}

static void iterate(crk_backend backend, crk_memory memory, arrays *data, cudaStream_t stream) {
    const plans plan = make_plans(backend);
    for (int first = 0; first < IMAGES; first += BATCH) {
        crk_batch batch = crk_batch_of(data->particles + first * PIXELS, NULL, BATCH);
        batch.memory = memory;
        batch.stream = stream;
        batch.first_image = first;
        batch.geometry = geometry + first;

        batch.output = data->unmasked + first * CROPPED;
        check(crk_run(plan.unmasked, &batch));

        batch.output = data->masked + first * CROPPED;
        batch.keys = data->keys + first;
        batch.spectra = data->power + first * SHELLS;
        check(crk_run(plan.masked, &batch));

        /* The program's own alignment and back-projection go here, on the same stream. */
    }
    crk_batch map = crk_batch_of(data->map, data->map, 1);
    map.memory = memory;
    map.stream = stream;
    check(crk_run(plan.flatten, &map));

    /* These wait, and fail unless every pixel of every image was met exactly once. */
    crk_plan *const all[] = {plan.unmasked, plan.masked, plan.flatten};
    for (crk_plan *each : all) {
        check(crk_finish(each, stream));
        crk_plan_destroy(each);
    }
}

static void iterate_on_gpu(const arrays *given, arrays *result) {
    cudaStream_t stream;
    arrays *data;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&data, sizeof *data));
    check(cudaMemcpyAsync(data, given, sizeof *data, cudaMemcpyHostToDevice, stream));
    iterate(CRK_BACKEND_CUDA, CRK_MEMORY_DEVICE, data, stream);
    check(cudaMemcpy(result, data, sizeof *data, cudaMemcpyDeviceToHost));
    check(cudaFree(data));
    check(cudaStreamDestroy(stream));
}

/* Noise stands in for the particles, the map and its mask. */
static void simulate(arrays *data) {
    for (float &pixel : data->particles) {
        pixel = (float)(drand48() - 0.5);
    }
    for (int i = 0; i < VOXELS; i++) {
        data->map[i] = (float)drand48();
        solvent_mask[i] = (float)fmin(fmax(3 * drand48() - 1, 0.0), 1.0);
    }
    for (int i = 0; i < GROUPS * NOISE_SHELLS; i++) {
        const int group = i / NOISE_SHELLS, shell = i % NOISE_SHELLS;
        sigma2_noise[i] = (float)((1 + (group + 2) * exp(-shell / 8.0)) / (24 * PIXELS));
    }
    for (int image = 0; image < IMAGES; image++) {
        data->keys[image] = (uint64_t)(37 * image % IMAGES);
        geometry[image].shift[0] = round(12 * drand48() - 6); /* round(origin / pixel size) */
        geometry[image].shift[1] = round(12 * drand48() - 6);
        geometry[image].scale = 0.9 + 0.2 * drand48(); /* the mean norm correction over its own */
        geometry[image].group = image % GROUPS;
    }
}

static void compare(const char *name, const float *found, const float *expected, int count) {
    float largest = 0;
    for (int i = 0; i < count; i++) {
        largest = fmaxf(largest, fabsf(expected[i]));
    }
    bool agrees = largest > 0;
    for (int i = 0; i < count; i++) {
        agrees = agrees && fabsf(found[i] - expected[i]) <= 1e-5f * largest;
    }
    printf("%s: %s\n", name, agrees ? "as the reference has them" : "WRONG");
    require(agrees, "the GPU differs from the reference");
}

int main() {
    require(crk_shell_count(square) == SHELLS, "SHELLS does not suit SIDE");
    int32_t gpus = 0;
    if (crk_device_count(&gpus) != CRK_OK) {
        fprintf(stderr, "%s\n", crk_last_error());
        return 77;
    }
    static arrays found, expected;
    simulate(&expected);
    iterate_on_gpu(&expected, &found);
    iterate(CRK_BACKEND_REFERENCE, CRK_MEMORY_HOST, &expected, NULL);

    compare("unmasked images", found.unmasked, expected.unmasked, IMAGES * CROPPED);
    compare("masked images", found.masked, expected.masked, IMAGES * CROPPED);
    compare("power sums", found.power, expected.power, IMAGES * SHELLS);
    compare("flattened voxels", found.map, expected.map, VOXELS);
    return 0;
}
