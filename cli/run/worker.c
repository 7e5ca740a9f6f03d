/* A worker's plans and buffers. */
#include "cli/run/worker.h"

#include <stdlib.h>

int64_t image_bytes(const recipe *steps) {
    return larger(shape_pixels(steps->input), shape_pixels(steps->output)) * (int64_t)sizeof(float);
}

int64_t chunk_images(const job *whole, const recipe *steps) {
    enum {
        MIB = 1 << 20,
        CPU_BYTES = MIB / 2,       /* with the tables and the spectrum, within a core's L2 cache */
        GPU_BYTES = 4 * MIB,       /* enough to hide the launches, and quick to pin */
        GPU_BOX_BYTES = 128 * MIB, /* each run uploads its micrograph, so one should take it all */
        MAX_IMAGES = 1024,
        MAX_GPU_BOXES = 8192
    };
    const bool gpu = on_gpu(whole);
    const int64_t each =
        steps->extracts ? stored_bytes(steps->output, 1, false) : image_bytes(steps);
    return larger(1, gpu && steps->extracts
                         ? smaller(GPU_BOX_BYTES / each, MAX_GPU_BOXES)
                         : smaller((gpu ? GPU_BYTES : CPU_BYTES) / each, MAX_IMAGES));
}

static void free_buffers(worker *self) {
    float **const buffers[] = {&self->input, &self->output, &self->fills, &self->spectra};
    self->output = self->output != self->input ? self->output : NULL;
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) {
        free_images(self->job, *buffers[i]);
        *buffers[i] = NULL;
    }
    free(self->last_pixels);
    self->last_pixels = NULL;
    self->last_stack = NULL;
    free(self->geometry);
    free(self->results);
    self->geometry = NULL;
    self->results = NULL;
    self->capacity = 0;
}

static void free_route(route *way) {
    crk_plan_destroy(way->plan);
    destroy_verifier(way->verifier);
    *way = (route){0};
}

static void free_plans(worker *self) {
    free_buffers(self);
    free_route(&self->usual);
    free_route(&self->inner);
    free_route(&self->filter);
    self->recipe = NULL;
}

void worker_release(worker *self) {
    free_plans(self);
    close_stack(self->job, self->own_reader);
    free_micrograph(&self->own_micrograph, self->job);
    self->own_reader = NULL;
    self->fetched = NULL;
}

static bool make_route(const worker *self, const recipe *steps, route *way) {
    way->recipe = steps;
    crk_options options = self->job->options;
    options.threads = self->threads;
    /* A worker hands over a few megabytes at a time, so its plan needs no room for long runs. On a
     * GPU boxes are the exception. */
    options.expected_images =
        steps->extracts && on_gpu(self->job) ? chunk_images(self->job, steps) : 1;
    return succeeded(plan_recipe(&way->plan, steps, &options)) &&
           (!self->verifies || create_verifier(&way->verifier, steps, options));
}

static bool make_mask_plans(worker *self) {
    split_at_solid(self->job->chosen, self->recipe, &self->filter_recipe, &self->shaping_recipe);
    self->filter.unfinished = true;
    return (self->filter_recipe.step_count == 0 ||
            make_route(self, &self->filter_recipe, &self->filter)) &&
           make_route(self, &self->shaping_recipe, &self->usual);
}

/* A GPU would upload the micrograph again for each change of route, and a spectrum is summed by one
 * plan. */
static bool make_plans(worker *self, const recipe *steps) {
    free_plans(self);
    self->recipe = steps;
    if (find_step(steps, CRK_STEP_MAKE_MASK)) {
        return make_mask_plans(self);
    }
    const bool two_routes = self->job->options.backend == CRK_BACKEND_CPU &&
                            !find_step(steps, CRK_STEP_NOISE_SPECTRUM) &&
                            recipe_for_inner_boxes(steps, &self->inner_recipe);
    return make_route(self, steps, &self->usual) &&
           (!two_routes || make_route(self, &self->inner_recipe, &self->inner));
}

static bool make_buffers(worker *self, int64_t count) {
    const job *whole = self->job;
    const recipe *steps = self->recipe;
    free_buffers(self);
    self->capacity = count;
    self->geometry = allocate((size_t)count, sizeof *self->geometry);
    self->results = allocate((size_t)(count * steps->step_count), sizeof *self->results);
    const crk_shape shells = {crk_shell_count(steps->output), 1, 1};
    if ((find_step(steps, CRK_STEP_NOISE_SPECTRUM) &&
         !allocate_images(whole, shells, count, &self->spectra)) ||
        !(steps->extracts ? allocate_images(whole, (crk_shape){1, 1, 1}, count, &self->fills)
                          : allocate_images(whole, steps->input, count, &self->input))) {
        return false;
    }
    if (self->input && same_shape(steps->input, steps->output)) {
        self->output = self->input;
        return true;
    }
    return allocate_images(whole, steps->output, count, &self->output);
}

bool worker_prepare(worker *self, range chunk) {
    const recipe *steps = chunk.stack->recipe;
    const bool ok = (self->recipe == steps || make_plans(self, steps)) &&
                    (self->capacity >= chunk.count || make_buffers(self, chunk.count));
    for (int64_t i = 0; ok && i < chunk.count; i++) {
        self->geometry[i] = geometry_at(self->job, chunk.stack, chunk.first + i);
    }
    return ok;
}

bool worker_complain(worker *self, int64_t image, const char *fault) {
    char *name = name_image(self->job, image);
    self->complaint = format_text("%s %s", name, fault);
    self->bad_image = image;
    free(name);
    return false;
}
