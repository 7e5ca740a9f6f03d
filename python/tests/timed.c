/* The C side of test_speed.py: a soft mask as a C program would run it, timed from C. */
#include <cryokern.h>
#include <time.h>

crk_plan *plan_mask(int side, int radius, int on_gpu);
double seconds_of_run(crk_plan *plan, const float *input, float *output, int count);

crk_plan *plan_mask(int side, int radius, int on_gpu) {
    const crk_step mask = crk_step_mask(radius, 5);
    crk_options options = crk_default_options();
    options.backend = on_gpu ? CRK_BACKEND_CUDA : CRK_BACKEND_CPU;
    options.threads = on_gpu ? 0 : 1;
    crk_plan *plan = NULL;
    (void)crk_plan_create(&plan, (crk_shape){side, side, 1}, &mask, 1, &options);
    return plan;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* From the call to the checked result; negative on failure. */
double seconds_of_run(crk_plan *plan, const float *input, float *output, int count) {
    crk_batch batch = crk_batch_of(input, output, count);
    batch.memory = crk_plan_backend(plan) == CRK_BACKEND_CUDA ? CRK_MEMORY_DEVICE : CRK_MEMORY_HOST;
    const double start = now();
    if (crk_run(plan, &batch) != CRK_OK || crk_finish(plan, NULL) != CRK_OK) {
        return -1;
    }
    return now() - start;
}
