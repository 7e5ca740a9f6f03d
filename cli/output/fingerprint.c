/* An output's header carries a hash of everything that decides its pixels. It appears together with
 * them or not at all, which is how --resume and shards know what is finished. */
#include <stdlib.h>

#include "cli/output/targets.h"

static const char label_start[] = "cryokern ";

static const uint64_t basis = 0xCBF29CE484222325;
static const uint64_t golden_ratio = 0x9E3779B97F4A7C15;

/* A word at a time, for the sake of large masks. Each step can be undone, so a change to any one
 * word changes the hash. */
static void mix(uint64_t *hash, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)data + done,
               bytes - done < sizeof word ? bytes - done : sizeof word);
        *hash = (*hash ^ word) * golden_ratio;
        *hash = (*hash ^ *hash >> 32) * golden_ratio;
    }
}

static uint64_t hash_recipe(const settings *chosen, const recipe *steps, crk_backend backend) {
    const double options[] = {backend,
                              chosen->plain,
                              chosen->float16,
                              chosen->no_flip,
                              chosen->replacement.given,
                              chosen->replacement.value,
                              steps->pixel_size};
    uint64_t hash = basis;
    mix(&hash, options, sizeof options);
    mix(&hash, &steps->input, sizeof steps->input);
    for (int i = 0; i < steps->step_count; i++) {
        crk_step step = steps->steps[i];
        step.weights = NULL;
        mix(&hash, &step, sizeof step);
    }
    if (steps->weights) {
        mix(&hash, steps->weights, (size_t)shape_pixels(steps->output) * sizeof *steps->weights);
    }
    return hash;
}

static bool draws_random_numbers(const settings *chosen) {
    return chosen->mask_fill.kind == CRK_FILL_NOISE || chosen->white_dust.value > 0 ||
           chosen->black_dust.value > 0;
}

static void mix_stack(uint64_t *hash, const targets *self, const stack *input) {
    const job *whole = self->job;
    const int64_t file[] = {input->file.file_bytes, input->file.modified, input->file.type,
                            input->images};
    mix(hash, file, sizeof file);
    mix(hash, input->path, strlen(input->path));
    if (!whole->star) {
        /* It may begin with "N@". */
        mix(hash, whole->chosen->input, strlen(whole->chosen->input));
    }
    if (draws_random_numbers(whole->chosen)) {
        const uint64_t key[] = {whole->chosen->seed, (uint64_t)input->first_image};
        mix(hash, key, sizeof key);
    }
    for (int64_t position = 0; position < smaller(input->row_count, input->images); position++) {
        const int64_t move[] = {row_at(whole, input, position).image,
                                self->merges ? input->rows[position] : position};
        mix(hash, move, sizeof move);
        if (input->recipe->uses_priors) {
            const crk_geometry angles = geometry_at(whole, input, position);
            mix(hash, &angles, sizeof angles);
        }
    }
}

void label_targets(targets *self, crk_backend backend) {
    const job *input = self->job;
    uint64_t *by_recipe = allocate((size_t)input->stack_count, sizeof *by_recipe);
    for (const recipe *steps = input->recipes; steps; steps = steps->next) {
        by_recipe[steps->number] = hash_recipe(input->chosen, steps, backend);
    }
    uint64_t hash = basis;
    for (const stack *next = input->stacks; next < input->stacks + input->stack_count; next++) {
        hash = self->merges ? hash : basis;
        mix(&hash, &by_recipe[next->recipe->number], sizeof *by_recipe);
        mix_stack(&hash, self, next);
        self->files[self->merges ? 0 : next->index].label = phrase_of(
            "%s%s %s %016" PRIx64, label_start, crk_version(), input->chosen->command, hash);
    }
    free(by_recipe);
}

/* False for a file that cannot be opened, which includes one of the wrong length. */
static bool read_last_label(const char *path, phrase *label) {
    crk_reader *reader = NULL;
    const bool opened = path && crk_reader_open(&reader, path, NULL) == CRK_OK;
    *label = (phrase){""};
    for (size_t i = 0; opened && crk_reader_label(reader, i); i++) {
        *label = phrase_of("%s", crk_reader_label(reader, i));
    }
    crk_reader_close(reader);
    return opened;
}

static bool carries_label(const char *path, const char *label) {
    phrase last;
    return read_last_label(path, &last) && strcmp(last.text, label) == 0;
}

bool is_foreign(const char *path) {
    phrase last;
    return read_last_label(path, &last) &&
           strncmp(last.text, label_start, strlen(label_start)) != 0;
}

/* In this order, as another shard may be moving the file from the one to the other. */
const char *finished_path(const target *file) {
    return carries_label(file->waiting_path, file->label.text) ? file->waiting_path
           : carries_label(file->path, file->label.text)       ? file->path
                                                               : NULL;
}
