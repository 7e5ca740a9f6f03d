/* GPUs, and parts of one, that cannot launch every tuned kernel. */
#include <dlfcn.h>

#include "tests/compute/gpu.h"
#include "tests/compute/suite.h"
#include "tests/compute/views.h"

#ifdef CRK_WITH_CUDA
#include <cuda.h>

/* ---- No room for a kernel's shared memory ---- */

static void check_only_plain_kernels(const fixture *f, crk_options options) {
    crk_plan *plan = must_plan(f, options);
    for (size_t i = 0; i < crk_plan_kernel_count(plan); i++) {
        crk_kernel_info info = {.size = sizeof info};
        SUCCEEDS(crk_plan_kernel(plan, i, &info));
        check(strncmp(info.name, "plain_", 6) == 0 || strcmp(info.name, "drain") == 0 ||
                  strcmp(info.name, "publish") == 0,
              f->name, "the plan has the kernel %s", info.name);
    }
    crk_plan_destroy(plan);
}

static void check_fallback(const fixture *f, crk_options options) {
    has_no_room = true;
    check_only_plain_kernels(f, options);
    outcome cramped = run_case(f, options, native_mode(options.backend));
    has_no_room = false;
    options.plain_kernels = 1;
    outcome plain = run_case(f, options, native_mode(options.backend));
    check_same(&cramped, &plain);
    outcome_free(&cramped);
    outcome_free(&plain);
}

static void plain_kernels_stand_in(crk_options options) {
    const case_walk walk = {check_fallback, options, {128, 128, 1}, 3, false};
    visit_case(&walk, (test_case){"chain", .data = DATA_DETECTOR,
                                  .steps = {LOWPASS(30, .edge = 2), RESIZE(64),
                                            NORMALIZE(20, .white_dust = 2), INVERT,
                                            MASK(25, .edge = 3), MASK(20, .edge = 3)}});
}

static void plain_means_plain(crk_options options) {
    options.plain_kernels = 1;
    all_cases(&(case_walk){check_only_plain_kernels, options, {64, 64, 1}, 1, true});
}

/* ---- The cards that laboratories own ---- */

static void check_within_view(const fixture *f, crk_options options) {
    options.audit = 1;
    crk_plan *plan = must_plan(f, options);
    for (size_t i = 0; i < crk_plan_kernel_count(plan); i++) {
        crk_kernel_info info = {.size = sizeof info};
        SUCCEEDS(crk_plan_kernel(plan, i, &info));
        check(info.shared_bytes <= current_view()->shared_bytes &&
                  strstr(info.name, "cluster") == NULL &&
                  (strncmp(info.name, "fft", 3) != 0 || strstr(info.name, "up to") != NULL),
              f->name, "the plan has the kernel %s, with %d bytes of shared memory", info.name,
              info.shared_bytes);
    }
    outcome reference = run_reference(f);
    outcome found = run_plan(plan, f, native_mode(options.backend));
    check_close(&found, &reference);
    outcome_free(&found);
    outcome_free(&reference);
    crk_plan_destroy(plan);
}

static void check_view(crk_options options, const gpu_view *view) {
    set_view(view);
    const crk_shape shapes[] = {{64, 64, 1}, {255, 255, 1}, {520, 520, 1}, {64, 64, 64}};
    walk_shapes((case_walk){check_within_view, options, .count = 3, .core_only = true}, all_cases,
                shapes, COUNT_OF(shapes));
    const crk_shape large[] = {{512, 512, 1}, {768, 768, 1}, {1024, 1024, 1}};
    walk_shapes((case_walk){check_within_view, options, .count = 2, .core_only = true},
                fourier_cases, large, COUNT_OF(large));
    all_cases(&(case_walk){check_within_view, options, {96, 96, 1}, 150, .core_only = true});
}

static void shared_memory_of_64k(crk_options options) {
    check_view(options, &view_64k);
}

static void shared_memory_of_99k(crk_options options) {
    check_view(options, &view_99k);
}

/* The ring between a filter's steps is the largest thing that its plan allocates. */
static size_t ring_bytes(crk_options options, int64_t side, int l2_bytes) {
    gpu_view view = view_99k;
    view.l2_bytes = l2_bytes;
    set_view(&view);
    const test_case spec = {"ring", {side, side, 1}, 1, .steps = {HIGHPASS(3)}};
    fixture f = fixture_of(&spec);
    largest_allocation = 0;
    crk_plan_destroy(must_plan(&f, options));
    fixture_free(&f);
    set_view(NULL);
    return largest_allocation;
}

static void the_ring_fits_the_cache(crk_options options) {
    const int64_t sides[] = {64, 128, 200, 256};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const size_t small = ring_bytes(options, sides[i], 4 << 20);
        const size_t large = ring_bytes(options, sides[i], 48 << 20);
        check(small <= 4 << 20 && small < large, "ring", "%zu and %zu bytes at %lld px", small,
              large, (long long)sides[i]);
    }
}

/* ---- A stream with 8 multiprocessors ---- */

#if CUDA_VERSION >= 12050
/* The driver is looked up, so that this program also starts where there is none. */
#define DRIVER(function, ...)                                                                      \
    do {                                                                                           \
        __typeof__(function) *call = NULL;                                                         \
        *(void **)&call = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #function);                     \
        cr_assert(call != NULL && call(__VA_ARGS__) == CUDA_SUCCESS, #function " failed");         \
    } while (0)

static CUstream green_stream;

static void open_green_stream(void) {
    CUdevResource all;
    CUdevResource part;
    CUdevResourceDesc description = NULL;
    CUgreenCtx context = NULL;
    unsigned groups = 1;
    CUDA(cudaSetDevice(0));
    DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
    DRIVER(cuDevSmResourceSplitByCount, &part, &groups, &all, NULL, 0, 8);
    DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
    DRIVER(cuGreenCtxCreate, &context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    DRIVER(cuGreenCtxStreamCreate, &green_stream, context, CU_STREAM_NON_BLOCKING, 0);
}

static void check_on_green_stream(const fixture *f, crk_options options) {
    crk_plan *plan = must_plan(f, options);
    outcome usual = run_plan(plan, f, native_mode(options.backend));
    staged s = stage_case(f, (run_mode){.name = "green context", .memory = CRK_MEMORY_DEVICE});
    crk_batch batch = s.batch;
    batch.stream = green_stream;
    const crk_status status = crk_run(plan, &batch);
    outcome o = outcome_of(&s, CRK_BACKEND_CUDA,
                           status == CRK_OK ? crk_finish(plan, green_stream) : status);
    check_same(&o, &usual);
    unstage(&s, o.label);
    outcome_free(&o);
    outcome_free(&usual);
    crk_plan_destroy(plan);
}

/* On the whole GPU two such images take clusters of 16 blocks, or a cooperative launch. */
static void green_contexts(crk_options options) {
    open_green_stream();
    all_cases(&(case_walk){check_on_green_stream, options, {500, 500, 1}, 2, true});
    fourier_cases(&(case_walk){check_on_green_stream, options, {256, 256, 1}, 9, true});
}
#else
static void green_contexts(crk_options options) {
    (void)options;
    cr_skip_test("this toolkit has no green contexts");
}
#endif

#endif

ON_CUDA_RUNTIME(plain_kernels_stand_in)
ON_CUDA_RUNTIME(plain_means_plain)
ON_CUDA_RUNTIME(shared_memory_of_64k)
ON_CUDA_RUNTIME(shared_memory_of_99k)
ON_CUDA_RUNTIME(the_ring_fits_the_cache)
ON_CUDA_RUNTIME(green_contexts)
