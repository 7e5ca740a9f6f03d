/* Shares a job's images between threads, and takes each through the stages. */
#include <stdatomic.h>
#include <stdio.h>

#include "common/error.h"
#include "common/fault.h"
#include "kernels/cpu/fourier.h"
#include "kernels/cpu/loops.h"

enum {
    /* Less than this is not worth handing to a thread. */
    TURN_PIXELS = 1 << 16,
    /* So many turns for each thread let all finish at about the same time. */
    TURNS = 64,
    /* From here on, threads that would otherwise stand idle share an image. */
    LARGE_PIXELS = 1 << 18,
    /* From here on they share every image: none stays in cache, and one set of scratch will do. */
    HUGE_PIXELS = 1 << 22
};

static const struct {
    bool (*prepare)(crk_cpu_machine machine, crk_stage *stage, crk_cpu_prepared *prepared);
    void (*run)(const crk_cpu_image *image);
} operations[CRK_STAGE_KINDS] = {
    [CRK_STAGE_MASK] = {crk_cpu_prepare_zones, crk_cpu_mask},
    [CRK_STAGE_DUST] = {crk_cpu_prepare_zones, crk_cpu_dust},
    [CRK_STAGE_NORMALIZE] = {crk_cpu_prepare_zones, crk_cpu_normalize},
    [CRK_STAGE_NORMALIZE_MASK] = {crk_cpu_prepare_zones, crk_cpu_normalize_mask},
    [CRK_STAGE_FOURIER] = {crk_cpu_prepare_fourier, crk_cpu_transform},
    [CRK_STAGE_WINDOW] = {crk_cpu_prepare_zones, crk_cpu_window},
    [CRK_STAGE_INVERT] = {crk_cpu_prepare_zones, crk_cpu_invert},
    [CRK_STAGE_EXTEND] = {crk_cpu_prepare_distances, crk_cpu_make_mask},
    [CRK_STAGE_SOFTEN] = {crk_cpu_prepare_distances, crk_cpu_make_mask},
};

typedef struct backend {
    const crk_program *program;
    const crk_cpu_loops *loops;
    crk_cpu_prepared prepared[CRK_MAX_STAGES];
    char methods[CRK_MAX_STAGES][120];

    int reshapes;           /* stages that change the shape */
    int64_t largest_pixels; /* of an image at any stage */
    int64_t line_bytes, spectrum_bytes, between_bytes[2];

    crk_cpu_worker *workers; /* one for each thread, empty until a job needs it */
    crk_cpu_part *parts;
} backend;

/* The widest vectors that the CPU has, unless the environment names narrower ones. */
static crk_status choose_loops(const crk_cpu_loops **chosen) {
    const struct {
        const crk_cpu_loops *loops;
        bool runs_here;
    } choices[] = {
#ifdef __x86_64__
        {&crk_cpu_avx512_loops,
         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
             __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("bmi2")},
        {&crk_cpu_avx2_loops, __builtin_cpu_supports("avx2")},
#endif
        {&crk_cpu_baseline_loops, true}};
    const char *widest = getenv("CRYOKERN_CPU_VECTORS");
    bool allowed = widest == NULL || widest[0] == '\0';
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        allowed = allowed || strcmp(widest, choices[i].loops->name) == 0;
        if (allowed && choices[i].runs_here) {
            *chosen = choices[i].loops;
            return CRK_OK;
        }
    }
    return CRK_FAIL(CRK_ERROR_ARGUMENT,
                    "CRYOKERN_CPU_VECTORS is \"%.40s\"; unset it, or give baseline or, on x86-64, "
                    "avx2 or avx512",
                    widest);
}

static bool reshapes(const crk_stage *stage) {
    return memcmp(&stage->input, &stage->output, sizeof(crk_shape)) != 0;
}

/* An image lies in between[n % 2] after n changes of shape, and in the output after the last. */
static void size_scratch(backend *self) {
    const crk_program *program = self->program;
    self->largest_pixels = crk_pixels(program->input);
    for (int s = 0; s < program->stage_count; s++) {
        self->reshapes += reshapes(&program->stages[s]);
    }
    for (int s = 0, reshaped = 0; s < program->stage_count; s++) {
        const crk_stage *stage = &program->stages[s];
        const int64_t pixels = crk_pixels(stage->output);
        reshaped += reshapes(stage);
        if (stage->writes && reshaped < self->reshapes) {
            int64_t *bytes = &self->between_bytes[reshaped % 2];
            *bytes = crk_max(*bytes, pixels * (int64_t)sizeof(float));
        }
        self->largest_pixels = crk_max(self->largest_pixels, pixels);
        self->line_bytes = crk_max(self->line_bytes, self->prepared[s].line_bytes);
        self->spectrum_bytes = crk_max(self->spectrum_bytes, self->prepared[s].spectrum_bytes);
    }
}

static void describe(backend *self, int s) {
    char *text = self->methods[s];
    const size_t room = sizeof self->methods[s];
    const int length = snprintf(text, room, "%s vectors", self->loops->name);
    if (self->prepared[s].fourier != NULL) {
        crk_cpu_describe_fourier(self->prepared[s].fourier, text + length, room - (size_t)length);
    }
}

static crk_status create(crk_program *program, void **state) {
    backend *self = calloc(1, sizeof *self);
    *state = self;
    if (self == NULL) {
        return CRK_OUT_OF_MEMORY("the CPU back end");
    }
    self->program = program;
    CRK_TRY(choose_loops(&self->loops));
    self->workers = calloc((size_t)program->options.threads, sizeof *self->workers);
    if (self->workers == NULL) {
        return CRK_OUT_OF_MEMORY("the CPU back end's threads");
    }
    const crk_cpu_machine machine = {self->loops, program->options.threads};
    for (int s = 0; s < program->stage_count; s++) {
        crk_stage *stage = &program->stages[s];
        if (!operations[stage->kind].prepare(machine, stage, &self->prepared[s])) {
            return CRK_OUT_OF_MEMORY("the CPU back end's tables");
        }
        describe(self, s);
    }
    size_scratch(self);
    return CRK_OK;
}

static void destroy(void *state) {
    backend *self = state;
    if (self == NULL) {
        return;
    }
    for (int s = 0; s < CRK_MAX_STAGES; s++) {
        for (int pass = 0; pass < CRK_CPU_ZONED_PASSES; pass++) {
            crk_cpu_free_table(&self->prepared[s].tables[pass]);
        }
        crk_cpu_free_fourier(self->prepared[s].fourier);
    }
    for (int i = 0; self->workers != NULL && i < self->program->options.threads; i++) {
        free(self->workers[i].lines);
        free(self->workers[i].spectrum);
        free(self->workers[i].between[0]);
        free(self->workers[i].between[1]);
    }
    free(self->workers);
    free(self->parts);
    free(self);
}

static void *provided(void *memory, int64_t bytes, bool *done) {
    if (memory == NULL && bytes > 0) {
        memory = crk_cpu_alloc(bytes);
        *done &= memory != NULL;
    }
    return memory;
}

/* Gives scratch to `threads` workers, of which the first `owners` take images of their own. */
static crk_status equip(backend *self, int threads, int owners) {
    bool done = true;
    for (int i = 0; i < threads; i++) {
        crk_cpu_worker *worker = &self->workers[i];
        worker->lines = provided(worker->lines, self->line_bytes, &done);
        if (i < owners) {
            worker->spectrum = provided(worker->spectrum, self->spectrum_bytes, &done);
            worker->between[0] = provided(worker->between[0], self->between_bytes[0], &done);
            worker->between[1] = provided(worker->between[1], self->between_bytes[1], &done);
        }
    }
    if (threads > owners) {
        self->parts = provided(self->parts, CRK_CPU_MAX_PARTS * sizeof *self->parts, &done);
    }
    return done ? CRK_OK : CRK_OUT_OF_MEMORY("the CPU back end's scratch");
}

static void enter_stage(const backend *self, int s, crk_cpu_image *image) {
    const crk_program *program = self->program;
    const crk_job own = crk_job_part(program, image->job, image->index, 1);
    const crk_stage *stage = &program->stages[s];
    image->stage = stage;
    image->prepared = &self->prepared[s];
    image->region = stage->per_image < 0 ? &stage->region : &own.regions[stage->per_image];
    image->record = &own.records[s];
    image->visits = own.visits == NULL ? NULL : own.visits + stage->visit_offset;
}

static void run_image(const backend *self, const crk_job *job, int64_t index,
                      const crk_cpu_worker *worker, int threads) {
    const crk_program *program = self->program;
    const crk_job own = crk_job_part(program, job, index, 1);
    crk_cpu_image image = {.loops = self->loops,
                           .options = &program->options,
                           .job = job,
                           .index = index,
                           .worker = worker,
                           .threads = threads,
                           .parts = self->parts,
                           .source = own.input};
    for (int s = 0, reshaped = 0; s < program->stage_count; s++) {
        enter_stage(self, s, &image);
        reshaped += reshapes(image.stage);
        const bool in_output =
            reshaped == self->reshapes || (reshaped == 0 && own.input == own.output);
        image.target = in_output ? own.output : worker->between[reshaped % 2];
        operations[image.stage->kind].run(&image);
        image.source = image.stage->writes ? image.target : image.source;
    }
    if (own.output != NULL && image.source != own.output) {
        memcpy(own.output, image.source, (size_t)crk_pixels(program->output) * sizeof(float));
    }
}

/* Gives the first `count` images a thread each. The team is always whole, even with work for only
 * some, since OpenMP ends and restarts threads when its size changes. */
static crk_status run_apart(backend *self, const crk_job *job, int64_t count) {
    const int threads = self->program->options.threads;
    const int64_t turn =
        1 + crk_max((TURN_PIXELS - 1) / self->largest_pixels, count / (TURNS * threads));
    const int owners = (int)crk_min(threads, crk_ceil_div(count, turn));
    CRK_TRY(equip(self, owners, owners));
    atomic_long next = 0;
#pragma omp parallel for schedule(static, 1) num_threads(threads) if (owners > 1)
    for (int owner = 0; owner < owners; owner++) {
        for (int64_t first = next++ * turn; first < count; first = next++ * turn) {
            for (int64_t index = first; index < crk_min(first + turn, count); index++) {
                run_image(self, job, index, &self->workers[owner], 1);
            }
        }
    }
    return CRK_OK;
}

static crk_status run(void *state, const crk_job *job) {
    backend *self = state;
    const int threads = self->program->options.threads;
    if (CRK_PLANTED(CRK_FAULT_NO_LAUNCH)) {
        return CRK_OK;
    }
    int64_t apart = job->count;
    if (self->largest_pixels >= LARGE_PIXELS) {
        apart = self->largest_pixels >= HUGE_PIXELS ? 0 : apart - apart % threads;
    }
    CRK_TRY(run_apart(self, job, apart));
    for (int64_t index = apart; index < job->count; index++) {
        CRK_TRY(equip(self, threads, 1));
        run_image(self, job, index, self->workers, threads);
    }
    return CRK_OK;
}

static const char *method(const void *state, int stage) {
    const backend *self = state;
    return self->methods[stage];
}

const crk_backend_table crk_cpu_backend = {.fuses_normalize_mask = true,
                                           .create = create,
                                           .destroy = destroy,
                                           .run = run,
                                           .method = method};
