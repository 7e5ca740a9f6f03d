/* Runs on device memory: streams, graphs, and the checks that wait for crk_finish(). */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tests/compute/gpu.h"
#include "tests/compute/suite.h"

#ifdef CRK_WITH_CUDA

static void check_outcome(const staged *s, crk_status status, const outcome *usual) {
    outcome o = outcome_of(s, CRK_BACKEND_CUDA, status);
    check_same(&o, usual);
    outcome_free(&o);
}

static void walk_core(crk_options options, void (*visit)(const fixture *, crk_options)) {
    const crk_shape shapes[] = {{33, 31, 1}, {64, 64, 1}, {12, 12, 12}};
    case_walk walk = {visit, options, .count = 3, .core_only = true};
    walk_shapes(walk, all_cases, shapes, COUNT_OF(shapes));
    walk.count = 610;
    walk_shapes(walk, all_cases, &shapes[1], 1);
}

/* ---- Streams ---- */

typedef struct gate {
    sem_t opened;
    bool timed_out;
} gate;

static void wait_at_gate(void *argument) {
    gate *g = argument;
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += 3;
    g->timed_out = sem_timedwait(&g->opened, &limit) != 0;
}

/* The stream is held shut while crk_run() is called, and only then delivers the input. A run that
 * waits meets the gate's time limit, and one on another stream reads the wrong pixels. */
static void check_stream_order(const fixture *f, crk_options options) {
    crk_plan *plan = checks_failed() < 3 ? must_plan(f, options) : NULL;
    if (plan == NULL) {
        return;
    }
    outcome usual = run_plan(plan, f, native_mode(options.backend));
    staged s = stage_case(f, (run_mode){.name = "behind a gate", .memory = CRK_MEMORY_DEVICE});
    buffer source = buffer_of(CRK_MEMORY_DEVICE, f->pixels, s.input.bytes, 0, true);
    crk_geometry *geometry = allocate(f->spec.count, sizeof *geometry);
    if (f->geometry != NULL) {
        s.batch.geometry = memcpy(geometry, f->geometry, (size_t)f->spec.count * sizeof *geometry);
    }
    buffer_write(&s.input, NULL);
    gate g;
    sem_init(&g.opened, 0, 0);
    CUDA(cudaLaunchHostFunc(s.batch.stream, wait_at_gate, &g));
    CUDA(cudaMemcpyAsync(s.input.data, source.data, source.bytes, cudaMemcpyDefault,
                         s.batch.stream));
    SUCCEEDS(crk_run(plan, &s.batch));
    /* The caller's geometry has been read by now. */
    memset(geometry, 0, (size_t)f->spec.count * sizeof *geometry);
    sem_post(&g.opened);
    check_outcome(&s, crk_finish(plan, s.batch.stream), &usual);
    CUDA(cudaStreamSynchronize(s.batch.stream));
    check(!g.timed_out, f->name, "crk_run waited for its stream");
    sem_destroy(&g.opened);
    free(geometry);
    buffer_close(&source);
    unstage(&s, f->name);
    outcome_free(&usual);
    crk_plan_destroy(plan);
}

static void streams(crk_options options) {
    walk_core(options, check_stream_order);
}

/* ---- Graphs ---- */

/* In this mode of capture, CUDA itself refuses any allocation or wait. */
static cudaGraphExec_t capture(crk_plan *plan, const staged *s) {
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    CUDA(cudaStreamBeginCapture(s->batch.stream, cudaStreamCaptureModeGlobal));
    check(crk_run(plan, &s->batch) == CRK_OK, s->f->name, "in a capture: %s", crk_last_error());
    REFUSES(crk_finish(plan, s->batch.stream), CRK_ERROR_ARGUMENT, "after a replay");
    CUDA(cudaStreamEndCapture(s->batch.stream, &graph));
    CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    CUDA(cudaGraphDestroy(graph));
    return executable;
}

static void check_graph(const fixture *f, crk_options options) {
    crk_plan *plan = must_plan(f, options);
    if (plan == NULL) {
        return;
    }
    outcome usual = run_case(f, options, native_mode(options.backend));
    staged s = stage_case(f, (run_mode){"graph", CRK_MEMORY_DEVICE, .device_results = true});
    cudaGraphExec_t graph = capture(plan, &s);
    if (f->step_count > 0) {
        REFUSES(crk_finish(plan, s.batch.stream), CRK_ERROR_COVERAGE, "did not run");
        buffer_write(&s.input, NULL);
        CUDA(cudaGraphLaunch(graph, s.batch.stream));
        REFUSES(crk_finish(plan, s.batch.stream), CRK_ERROR_NONFINITE, "NaN");
        buffer_write(&s.input, f->pixels);
    }
    void *other_stream = stream_open();
    for (int replays = 1; replays <= 2; replays++) {
        s.mode.name = replays == 1 ? "graph" : "graph, replayed twice before crk_finish";
        buffer_write(&s.output, NULL);
        for (int i = 0; i < replays; i++) {
            CUDA(cudaGraphLaunch(graph, other_stream));
        }
        check_outcome(&s, crk_finish(plan, other_stream), &usual);
    }
    stream_close(other_stream);
    CUDA(cudaGraphExecDestroy(graph));

    s.mode.name = "after a graph";
    SUCCEEDS(crk_run(plan, &s.batch));
    check_outcome(&s, crk_finish(plan, s.batch.stream), &usual);
    unstage(&s, f->name);
    outcome_free(&usual);
    crk_plan_destroy(plan);
}

static void graphs(crk_options options) {
    walk_core(options, check_graph);
    /* Several of cuFFT's batches, which fork to a second stream. */
    visit_case(&(case_walk){check_graph, options, {10, 10, 1}, 9000, false},
               (test_case){"two lanes", .steps = {LOWPASS(3)}});
}

/* A graph keeps the geometry that it was captured with, whatever the plan runs after it. */
static void graph_geometry(crk_options options) {
    fixture f = fixture_of(&(test_case){
        "own radii", {32, 32, 1}, 3, .steps = {MASK(9, .per_image = CRK_PER_IMAGE_RADIUS)}});
    const crk_geometry others[] = {{.radius = 2}, {.radius = 3}, {.radius = 4}};
    options.max_pending = 6;
    crk_plan *plan = must_plan(&f, options);
    outcome usual = run_plan(plan, &f, native_mode(options.backend));
    staged s = stage_case(&f, (run_mode){.name = "first graph", .memory = CRK_MEMORY_DEVICE});
    cudaStream_t stream = s.batch.stream;
    cudaGraphExec_t graphs[2];
    for (int i = 0; i < 2; i++) {
        graphs[i] = capture(plan, &s);
        CUDA(cudaGraphLaunch(graphs[i], stream));
        SUCCEEDS(crk_finish(plan, stream));
        s.batch.geometry = others;
    }
    SUCCEEDS(crk_run(plan, &s.batch));
    SUCCEEDS(crk_finish(plan, stream));

    buffer_write(&s.output, NULL);
    CUDA(cudaGraphLaunch(graphs[0], stream));
    CUDA(cudaStreamSynchronize(stream));
    outcome replayed = outcome_of(&s, CRK_BACKEND_CUDA, CRK_OK);
    check(memcmp((void *)replayed.pixels, (void *)usual.pixels, s.output.bytes) == 0, f.name,
          "the first graph took a later run's geometry");

    cudaGraph_t refused = NULL;
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    REFUSES(crk_run(plan, &s.batch), CRK_ERROR_ARGUMENT, "geometry of 6 images");
    CUDA(cudaStreamEndCapture(stream, &refused));
    CUDA(cudaGraphDestroy(refused));
    CUDA(cudaGraphExecDestroy(graphs[0]));
    CUDA(cudaGraphExecDestroy(graphs[1]));
    unstage(&s, f.name);
    outcome_free(&replayed);
    outcome_free(&usual);
    crk_plan_destroy(plan);
    fixture_free(&f);
}

/* ---- Runs that are not yet checked ---- */

static void pending_runs(crk_options options) {
    fixture f = fixture_of(&(test_case){"pending", {32, 32, 1}, 4, .steps = {MASK(9, .edge = 3)}});
    options.max_pending = 8;
    crk_plan *plan = must_plan(&f, options);
    outcome usual = run_plan(plan, &f, native_mode(options.backend));
    staged s = stage_case(&f, (run_mode){.name = "default stream", .memory = CRK_MEMORY_DEVICE});
    const crk_batch on_host = crk_batch_of(f.pixels, f.pixels, 4);
    crk_batch batch = s.batch;
    batch.stream = NULL;
    SUCCEEDS(crk_finish(plan, NULL));
    SUCCEEDS(crk_run(plan, &batch));
    REFUSES(crk_run(plan, &s.batch), CRK_ERROR_UNFINISHED, "another stream");
    REFUSES(crk_run(plan, &on_host), CRK_ERROR_UNFINISHED, "crk_finish");
    SUCCEEDS(crk_run(plan, &batch));
    REFUSES(crk_run(plan, &batch), CRK_ERROR_UNFINISHED, "max_pending is 8");
    check_outcome(&s, crk_finish(plan, NULL), &usual);
    batch.count = 9;
    batch.output = s.input.data;
    REFUSES(crk_run(plan, &batch), CRK_ERROR_ARGUMENT, "max_pending");

    /* Destroying a plan waits for its work. */
    buffer_write(&s.output, NULL);
    SUCCEEDS(crk_run(plan, &s.batch));
    crk_plan_destroy(plan);
    check_outcome(&s, CRK_OK, &usual);
    unstage(&s, f.name);
    outcome_free(&usual);
    fixture_free(&f);
}

/* An error of the caller's own, left unread, is not the library's to report. */
static void earlier_errors(crk_options options) {
    fixture f =
        fixture_of(&(test_case){"earlier error", {32, 32, 1}, 2, .steps = {MASK(9), LOWPASS(5)}});
    void *memory = NULL;
    cr_assert_eq(cudaMalloc(&memory, (size_t)1 << 50), cudaErrorMemoryAllocation);
    outcome o = run_case(&f, options, native_mode(options.backend));
    check_status(&o, CRK_OK);
    outcome_free(&o);
    fixture_free(&f);
}

/* ---- Devices ---- */

static void check_device(crk_options options, int32_t count) {
    struct cudaDeviceProp properties;
    crk_device_info info = {.size = sizeof info};
    CUDA(cudaGetDeviceProperties(&properties, options.device));
    SUCCEEDS(crk_device_query(options.device, &info));
    cr_expect_str_eq(info.name, properties.name);
    cr_expect(info.major == properties.major && info.memory_bytes == properties.totalGlobalMem);

    const int callers = (options.device + 1) % count;
    int current = -1;
    fixture f = fixture_of(&(test_case){"device", {32, 32, 1}, 2, .steps = {MASK(9), LOWPASS(5)}});
    CUDA(cudaSetDevice(callers));
    outcome o = run_case(&f, options, (run_mode){.name = "host"});
    outcome reference = run_reference(&f);
    check_close(&o, &reference);
    CUDA(cudaGetDevice(&current));
    cr_expect_eq(current, callers);
    outcome_free(&reference);
    outcome_free(&o);
    fixture_free(&f);
}

static void devices(crk_options options) {
    int32_t count = 0;
    SUCCEEDS(crk_device_count(&count));
    for (options.device = 0; options.device < count; options.device++) {
        check_device(options, count);
    }
    char number[32];
    crk_device_info info = {.size = sizeof info};
    crk_plan *plan = NULL;
    void *memory = NULL;
    options.device = count + 76;
    (void)snprintf(number, sizeof number, "%d", options.device);
    REFUSES(crk_plan_create(&plan, (crk_shape){8, 8, 1}, NULL, 0, &options), CRK_ERROR_NO_DEVICE,
            number);
    REFUSES(crk_device_query(options.device, &info), CRK_ERROR_NO_DEVICE, number);
    REFUSES(crk_device_query(-1, &info), CRK_ERROR_NO_DEVICE, "-1");
    REFUSES(crk_pinned_alloc(&memory, 64, options.device), CRK_ERROR_NO_DEVICE, number);
    cr_expect_str_not_empty(crk_built_for());
}

/* A thread that had no context must be left with none, or work on any GPU would also open GPU 0. */
static void *work_on_fresh_thread(void *options) {
    fixture f = fixture_of(&(test_case){"fresh", {30, 30, 1}, 2, .steps = {MASK(9), LOWPASS(5)}});
    void *memory = NULL;
    SUCCEEDS(crk_pinned_alloc(&memory, 64, 0));
    crk_pinned_free(memory);
    crk_plan *plan = must_plan(&f, *(crk_options *)options);
    const crk_batch batch = crk_batch_of(f.pixels, f.pixels, 2);
    SUCCEEDS(crk_run(plan, &batch));
    crk_plan_destroy(plan);

    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    int (*get_context)(void **) = NULL;
    *(void **)&get_context = dlsym(driver, "cuCtxGetCurrent");
    void *context = NULL;
    check(get_context(&context) == 0 && context == NULL, f.name, "the thread has a context");
    dlclose(driver);
    fixture_free(&f);
    return NULL;
}

static void no_context_left(crk_options options) {
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, work_on_fresh_thread, &options), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
}

#endif

ON_CUDA_RUNTIME(streams)
ON_CUDA_RUNTIME(graphs)
ON_PLAIN(graphs, WITH_CUDA_RUNTIME(graphs))
ON_CUDA_RUNTIME(graph_geometry)
ON_CUDA_RUNTIME(pending_runs)
ON_CUDA_RUNTIME(earlier_errors)
ON_CUDA_RUNTIME(devices)
ON_CUDA_RUNTIME(no_context_left)
