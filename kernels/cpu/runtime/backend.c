/* Shares a job's images between threads, and takes each through the stages. */
#include <stdatomic.h>
#include <stdio.h>

#include "common/error.h"
#include "kernels/cpu/cpu.h"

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

typedef struct instruction_set {
    const char *name;
    const crk_cpu_op *const *ops;
    bool runs_here;
} instruction_set;

typedef struct backend {
    const crk_program *program;
    instruction_set vectors;
    crk_cpu_prepared prepared[CRK_MAX_STAGES];

    int64_t largest_pixels; /* of an image at any stage */
    int64_t line_bytes, spectrum_bytes;

    crk_cpu_worker *workers; /* one for each thread, empty until a job needs it */
    crk_cpu_part *parts;
} backend;

/* The widest vectors that the CPU has, unless the environment names narrower ones. */
static crk_status choose_vectors(instruction_set *chosen) {
    const instruction_set choices[] = {
#ifdef __x86_64__
        {"avx512", crk_cpu_ops_avx512,
         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
             __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("bmi2")},
        {"avx2", crk_cpu_ops_avx2, __builtin_cpu_supports("avx2")},
#endif
        {"baseline", crk_cpu_ops_baseline, true}};
    const char *widest = getenv("CRYOKERN_CPU_VECTORS");
    bool allowed = widest == NULL || widest[0] == '\0';
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        allowed = allowed || strcmp(widest, choices[i].name) == 0;
        if (allowed && choices[i].runs_here) {
            *chosen = choices[i];
            return CRK_OK;
        }
    }
    return CRK_FAIL(CRK_ERROR_ARGUMENT,
                    "CRYOKERN_CPU_VECTORS is \"%.40s\"; unset it, or give baseline or, on x86-64, "
                    "avx2 or avx512",
                    widest);
}

static crk_status create(const crk_program *program, void **state) {
    backend *self = calloc(1, sizeof *self);
    *state = self;
    if (self == NULL) {
        return CRK_OUT_OF_MEMORY("the CPU back end");
    }
    self->program = program;
    self->largest_pixels = crk_pixels(program->input);
    CRK_TRY(choose_vectors(&self->vectors));
    self->workers = calloc((size_t)program->options.threads, sizeof *self->workers);
    return self->workers != NULL ? CRK_OK : CRK_OUT_OF_MEMORY("the CPU back end's threads");
}

static crk_status prepare(void *state, int index, bool *declined) {
    backend *self = state;
    const crk_stage *stage = &self->program->stages[index];
    const crk_cpu_op *op = self->vectors.ops[stage->kind];
    crk_cpu_prepared *prepared = &self->prepared[index];
    *declined = false;
    (void)snprintf(prepared->description, sizeof prepared->description, "%s vectors",
                   self->vectors.name);
    if (op->prepare != NULL && !op->prepare(stage, self->program->options.threads, prepared)) {
        return CRK_OUT_OF_MEMORY("the CPU back end's tables");
    }
    self->largest_pixels = crk_max(self->largest_pixels, crk_pixels(stage->output));
    self->line_bytes = crk_max(self->line_bytes, prepared->line_bytes);
    self->spectrum_bytes = crk_max(self->spectrum_bytes, prepared->spectrum_bytes);
    return CRK_OK;
}

static void destroy(void *state) {
    backend *self = state;
    if (self == NULL) {
        return;
    }
    for (int s = 0; s < self->program->stage_count; s++) {
        if (self->prepared[s].tables != NULL) {
            self->vectors.ops[self->program->stages[s].kind]->release(self->prepared[s].tables);
        }
    }
    for (int i = 0; self->workers != NULL && i < self->program->options.threads; i++) {
        free(self->workers[i].lines);
        free(self->workers[i].spectrum);
        for (int n = 0; n < CRK_SCRATCH_ARRAYS; n++) {
            free(self->workers[i].between[n]);
        }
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
            for (int n = 0; n < CRK_SCRATCH_ARRAYS; n++) {
                const int64_t bytes = self->program->scratch_pixels[n] * (int64_t)sizeof(float);
                worker->between[n] = provided(worker->between[n], bytes, &done);
            }
        }
    }
    if (threads > owners) {
        self->parts = provided(self->parts, CRK_CPU_MAX_PARTS * sizeof *self->parts, &done);
    }
    return done ? CRK_OK : CRK_OUT_OF_MEMORY("the CPU back end's scratch");
}

static size_t bytes_of(crk_shape shape) {
    return (size_t)crk_pixels(shape) * sizeof(float);
}

/* The threads' lines are poisoned in pass.c, as each part starts. */
static void audit_stage(const crk_cpu_op *op, const crk_cpu_image *image) {
    const int poison = crk_poison_of(image->job.audit);
    const bool apart = image->target != NULL && image->target != image->source;
    const int64_t target_bytes = image->job.operands[CRK_OPERAND_OUTPUT].stride;
    if (image->prepared->spectrum_bytes > 0) {
        memset(image->worker->spectrum, poison, (size_t)image->prepared->spectrum_bytes);
    }
    if (apart) {
        memset(image->target, poison, (size_t)target_bytes);
    }
    op->run(image);
    if (apart && image->job.audit == CRK_AUDIT_APART) {
        for (int64_t i = 0; i < target_bytes / (int64_t)sizeof(float); i++) {
            uint32_t bits = 0;
            memcpy(&bits, &image->target[i], sizeof bits);
            image->record->poison_left += bits == UINT32_MAX;
        }
    }
}

static void run_image(const backend *self, const crk_job *job, int64_t index,
                      const crk_cpu_worker *worker, int threads) {
    const crk_program *program = self->program;
    const crk_job own = crk_job_part(job, index, 1);
    crk_cpu_image image = {
        .options = &program->options, .worker = worker, .threads = threads, .parts = self->parts};
    const float *pixels = crk_first_floats(&own, CRK_OPERAND_INPUT);
    for (int s = 0; s < program->stage_count; s++) {
        const crk_stage *stage = image.stage = &program->stages[s];
        image.job = crk_routed_job(&own, stage, pixels, worker->between);
        image.source = crk_first_floats(&image.job, CRK_OPERAND_INPUT);
        image.target = crk_first_floats(&image.job, CRK_OPERAND_OUTPUT);
        image.prepared = &self->prepared[s];
        image.region = crk_region_for(&image.job, 0, &stage->region);
        image.record = crk_record_of(&image.job, 0);
        if (job->audit != CRK_NO_AUDIT) {
            audit_stage(self->vectors.ops[stage->kind], &image);
        } else {
            self->vectors.ops[stage->kind]->run(&image);
        }
        pixels = stage->writes ? image.target : pixels;
    }
    if (crk_has_operand(&own, CRK_OPERAND_OUTPUT) && pixels != crk_output_of(&own, 0)) {
        memcpy(crk_output_of(&own, 0), pixels, bytes_of(program->output));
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

static const char *describe(const void *state, int stage) {
    const backend *self = state;
    return self->prepared[stage].description;
}

const crk_backend_table crk_cpu_backend = {
    .create = create, .destroy = destroy, .prepare = prepare, .run = run, .describe = describe};
