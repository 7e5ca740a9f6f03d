/* The inner loop of a reconstruction pipeline. Batches are prepared and summed on the GPU and their
 * average is masked there, all on the program's own stream, with no wait until the end. The result
 * is then compared with the library's double-precision reference.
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

enum { SIDE = 128, PIXELS = SIDE * SIDE, BATCH = 64, IMAGES = 4 * BATCH, RADIUS = 48, EDGE = 5 };
enum { LOWPASS, NORMALIZE, STEPS };

static const crk_shape shape = {SIDE, SIDE, 1};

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

static crk_plan *make_plan(crk_backend backend, const crk_step *steps, size_t count) {
    crk_options options = crk_default_options();
    options.backend = backend;
    crk_plan *plan = NULL;
    check(crk_plan_create(&plan, shape, steps, count, &options));
    return plan;
}

static crk_plan *plan_preparation(crk_backend backend) {
    const double pixel_size = 1.3, resolution = 8;
    const crk_step steps[STEPS] = {crk_step_lowpass(crk_shell(shape, pixel_size, resolution), 2),
                                   crk_step_normalize(RADIUS)};
    return make_plan(backend, steps, STEPS);
}

static crk_plan *plan_mask(crk_backend backend) {
    const crk_step mask = crk_step_mask(RADIUS, EDGE);
    return make_plan(backend, &mask, 1);
}

/* Stands for the pipeline's own work, such as back-projection. */
__global__ static void accumulate(const float *images, float *average) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < PIXELS; i += gridDim.x * blockDim.x) {
        float sum = 0;
        for (int image = 0; image < BATCH; image++) {
            sum += images[image * PIXELS + i];
        }
        average[i] += sum / IMAGES;
    }
}

static crk_batch in_place_on(cudaStream_t stream, float *images, int64_t count) {
    crk_batch batch = crk_batch_of(images, images, count);
    batch.memory = CRK_MEMORY_DEVICE;
    batch.stream = stream;
    return batch;
}

static void average_on_gpu(const float *particles, float *result, crk_result (*results)[STEPS]) {
    crk_plan *prepare = plan_preparation(CRK_BACKEND_CUDA);
    crk_plan *mask = plan_mask(CRK_BACKEND_CUDA);
    const size_t image_bytes = PIXELS * sizeof(float);
    cudaStream_t stream;
    float *images, *average;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&images, BATCH * image_bytes));
    check(cudaMalloc(&average, image_bytes));
    check(cudaMemsetAsync(average, 0, image_bytes, stream));

    for (int first = 0; first < IMAGES; first += BATCH) {
        check(cudaMemcpyAsync(images, particles + first * PIXELS, BATCH * image_bytes,
                              cudaMemcpyHostToDevice, stream));
        crk_batch batch = in_place_on(stream, images, BATCH);
        batch.first_image = first;
        batch.results = results[first];
        check(crk_run(prepare, &batch));
        accumulate<<<64, 256, 0, stream>>>(images, average);
        check(cudaGetLastError());
    }
    const crk_batch last = in_place_on(stream, average, 1);
    check(crk_run(mask, &last));

    /* These wait, and fail unless every pixel of every image was met exactly once. */
    check(crk_finish(prepare, stream));
    check(crk_finish(mask, stream));

    check(cudaMemcpy(result, average, image_bytes, cudaMemcpyDeviceToHost));
    crk_plan_destroy(prepare);
    crk_plan_destroy(mask);
    check(cudaFree(images));
    check(cudaFree(average));
    check(cudaStreamDestroy(stream));
}

/* The same on host memory, where a run returns when it is done and checked. */
static void average_by_reference(float *particles, float *result) {
    crk_plan *prepare = plan_preparation(CRK_BACKEND_REFERENCE);
    crk_plan *mask = plan_mask(CRK_BACKEND_REFERENCE);
    const crk_batch all = crk_batch_of(particles, particles, IMAGES);
    check(crk_run(prepare, &all));
    for (int i = 0; i < PIXELS; i++) {
        double sum = 0;
        for (int image = 0; image < IMAGES; image++) {
            sum += particles[image * PIXELS + i];
        }
        result[i] = (float)(sum / IMAGES);
    }
    const crk_batch average = crk_batch_of(result, result, 1);
    check(crk_run(mask, &average));
    crk_plan_destroy(prepare);
    crk_plan_destroy(mask);
}

/* A faint blob in noise. */
static void simulate(float *particles) {
    for (int i = 0; i < IMAGES * PIXELS; i++) {
        const int x = i % SIDE - SIDE / 2, y = i / SIDE % SIDE - SIDE / 2;
        particles[i] = (float)(0.3 * exp(-(x * x + y * y) / 400.0) + drand48() - 0.5);
    }
}

static void compare(const float *average, const float *expected) {
    const float peak = expected[SIDE / 2 * SIDE + SIDE / 2];
    for (int i = 0; i < PIXELS; i++) {
        require(fabsf(average[i] - expected[i]) <= 1e-5f * peak, "the average is wrong");
    }
    printf("the masked average peaks at %.3f and agrees with the reference\n", peak);
}

int main() {
    int32_t gpus = 0;
    if (crk_device_count(&gpus) != CRK_OK) {
        fprintf(stderr, "%s\n", crk_last_error());
        return 77;
    }
    static crk_result results[IMAGES][STEPS];
    static float average[PIXELS], expected[PIXELS];
    float *particles;
    check(cudaMallocHost(&particles, IMAGES * PIXELS * sizeof(float)));
    simulate(particles);

    average_on_gpu(particles, average, results);
    const crk_result *last = &results[IMAGES - 1][NORMALIZE];
    printf("image %d: %llu particle and %llu background pixels, deviation %.4f\n", IMAGES - 1,
           (unsigned long long)last->coverage.inside, (unsigned long long)last->coverage.outside,
           last->residual);

    average_by_reference(particles, expected);
    compare(average, expected);
    check(cudaFreeHost(particles));
    return 0;
}
