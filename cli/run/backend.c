/* Back ends differ in the last bits, so one is chosen for the whole job, by its whole size. */
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/limits.h"
#include "cli/run/micrographs.h"
#include "cli/run/ranks.h"

static int64_t machine_cores(void) {
    return larger(1, sysconf(_SC_NPROCESSORS_ONLN));
}

int default_threads(void) {
    return (int)smaller(omp_get_max_threads(), larger(1, machine_cores() / this_rank().node_size));
}

/* Asks the library, as if all the job's pixels were in images like its first. */
static bool resolve_auto(job *self) {
    const recipe *first = self->recipes;
    if (first->step_count == 0 || crk_built_for()[0] == '\0') {
        self->options.backend = CRK_BACKEND_CPU;
        return true;
    }
    int64_t pixels = 0;
    for (int64_t i = 0; i < self->stack_count; i++) {
        pixels += self->stacks[i].images * shape_pixels(self->stacks[i].recipe->input);
    }
    crk_options options = self->options;
    options.expected_images = pixels / shape_pixels(first->input);
    if (this_rank().launched && self->chosen->threads == 0) {
        options.threads = (int32_t)machine_cores();
    }
    crk_plan *plan = NULL;
    const crk_status status = plan_recipe(&plan, first, &options);
    self->options.backend = crk_plan_backend(plan);
    crk_plan_destroy(plan);
    return succeeded(status);
}

/* Refuses a GPU that is not there, before any output is made. */
static bool choose_device(job *self) {
    const bool uses_gpu = self->options.backend == CRK_BACKEND_CUDA;
    if (uses_gpu && self->chosen->device < 0) {
        int32_t count = 0;
        if (!succeeded(crk_device_count(&count))) {
            return false;
        }
        self->options.device = this_rank().node_rank % count;
    }
    const bool may_use_gpu = self->chosen->backend == CRK_BACKEND_AUTO && self->chosen->device > 0;
    crk_device_info info = {.size = sizeof info};
    return !(uses_gpu || may_use_gpu) || succeeded(crk_device_query(self->options.device, &info));
}

/* The least that one worker needs. The CPU's spectrum has only the columns that are kept, and the
 * reference holds the image and all of its spectrum in double. */
static double working_bytes(const job *self, const recipe *steps) {
    const double input = (double)shape_pixels(steps->extracts ? steps->steps[0].box : steps->input);
    const double output = (double)shape_pixels(steps->output);
    const crk_step *lowpass = find_step(steps, CRK_STEP_LOWPASS);
    const bool transforms = lowpass || steps->scale != 1 || find_step(steps, CRK_STEP_HIGHPASS) ||
                            find_step(steps, CRK_STEP_BFACTOR) || applies_ctf(self->chosen) ||
                            uses_spectrum(self->chosen);
    const double kept =
        fmin(fmin(1, steps->scale),
             lowpass ? 2 * lowpass->radius / (double)longest_side(steps->input) : 1);
    double pixels = input + (same_shape(steps->input, steps->output) ? 0 : output) +
                    (steps->weights ? output : 0);
    if (self->options.backend == CRK_BACKEND_REFERENCE || self->chosen->verify) {
        pixels += steps->step_count == 0 ? 0 : transforms ? 4 * input : 2 * input;
    } else if (self->options.backend == CRK_BACKEND_CPU && transforms) {
        pixels += kept * input;
    }
    const int64_t micrographs =
        steps->extracts
            ? smaller(smaller(MAX_MICROGRAPHS, self->options.threads), self->stack_count)
            : 0;
    return (pixels + (double)(micrographs * shape_pixels(steps->source))) * sizeof(float);
}

static bool check_memory(const job *self) {
    bool ok = true;
    for (const stack *next = self->stacks; ok && next < self->stacks + self->stack_count; next++) {
        ok = !next->leads_recipe ||
             fits_in_memory(next->source.path, next->file.shape, working_bytes(self, next->recipe));
    }
    return ok;
}

static crk_options options_of(const settings *chosen) {
    crk_options options = crk_default_options();
    options.backend = chosen->backend;
    options.plain_kernels = chosen->plain;
    options.device = (int32_t)larger(0, chosen->device);
    options.threads = chosen->threads > 0 ? (int32_t)chosen->threads : default_threads();
    options.seed = chosen->seed.value;
    options.max_pending = 1; /* no run is on device memory */
    return options;
}

bool propose_backend(job *self) {
    const settings *chosen = self->chosen;
    if (chosen->verify && chosen->backend == CRK_BACKEND_REFERENCE) {
        print_warning("--verify with --backend reference only compares the reference with itself");
    }
    self->options = options_of(chosen);
    self->options.expected_memory = CRK_MEMORY_PINNED;
    return all_ranks_agree(chosen->backend != CRK_BACKEND_AUTO || !is_first_rank() ||
                           resolve_auto(self));
}

bool adopt_backend(job *self) {
    broadcast_to_ranks(&self->options.backend, sizeof self->options.backend);
    return all_ranks_agree(choose_device(self) && check_memory(self));
}

bool allocate_images(const job *self, crk_shape shape, int64_t count, float **images) {
    enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };
    const size_t bytes = (size_t)(count * shape_pixels(shape)) * sizeof **images;
    const bool large = bytes >= 4 * HUGE_PAGE;
    void *memory = NULL;
    bool ok = true;
    if (on_gpu(self)) {
        ok = succeeded(crk_pinned_alloc(&memory, bytes, self->options.device));
    } else if (posix_memalign(&memory, large ? HUGE_PAGE : CACHE_LINE, bytes) != 0) {
        ok = FAIL("out of memory: an image of %s px needs %.3g GB", shape_phrase(shape).text,
                  1e-9 * (double)bytes);
    } else if (large) {
        /* Otherwise each row of a box lies on another page of its micrograph. */
        (void)madvise(memory, bytes, MADV_HUGEPAGE);
    }
    *images = memory;
    return ok;
}

void free_images(const job *self, float *images) {
    (on_gpu(self) ? crk_pinned_free : free)(images);
}
