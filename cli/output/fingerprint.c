/* An output's header carries a hash of everything that decides its pixels. It appears together with
 * them or not at all, which is how --resume and shards know what is finished:
 *
 *     cryokern VERSION COMMAND FINGERPRINT [for TABLE]
 *
 * TABLE is a hash of the name of the STAR file that the stack was written for. The fingerprint must
 * stay what release 1.0 made it for the same job, as that is how its stacks are recognised. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/output/targets.h"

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

/* A public struct is hashed as release 1.0 had it, and what it has gained only if that is used. */
static void mix_grown(uint64_t *hash, const void *data, size_t bytes_of_1_0, size_t bytes) {
    const char *gained = (const char *)data + bytes_of_1_0;
    const size_t count = bytes - bytes_of_1_0;
    const bool used = gained[0] != 0 || memcmp(gained, gained + 1, count - 1) != 0;
    mix(hash, data, used ? bytes : bytes_of_1_0);
}

static void mix_step(uint64_t *hash, crk_step step) {
    step.size = offsetof(crk_step, table);
    step.weights = step.table = NULL;
    mix_grown(hash, &step, step.size, sizeof step);
}

static void mix_file(uint64_t *hash, const stack *input) {
    const int64_t file[] = {input->file.file_bytes, input->file.modified, input->file.type,
                            input->images};
    mix(hash, file, sizeof file);
    mix(hash, input->source.path, strlen(input->source.path));
}

static void mix_geometry(uint64_t *hash, const job *whole, const stack *input, int64_t position) {
    const crk_geometry own = geometry_at(whole, input, position);
    mix_grown(hash, &own, offsetof(crk_geometry, shift), sizeof own);
}

/* All that the steps' tables are measured from. The tables themselves differ in their last bits
 * between machines, whose shards must still know each other's stacks. */
static void mix_spectra(uint64_t *hash, const job *whole, const recipe *steps) {
    for (int i = 0; i < steps->spectrum_count; i++) {
        mix_step(hash, steps->spectra[i].measure);
    }
    for (const stack *input = whole->stacks; input < whole->stacks + whole->stack_count; input++) {
        if (input->recipe != steps || input->sample_count == 0) {
            continue;
        }
        mix_file(hash, input);
        for (int64_t i = 0; i < input->sample_count; i++) {
            const int64_t image = row_at(whole, input, input->sample[i]).image;
            mix(hash, &image, sizeof image);
            mix_geometry(hash, whole, input, input->sample[i]);
        }
    }
}

static uint64_t hash_recipe(const job *whole, const recipe *steps, crk_backend backend) {
    const settings *chosen = whole->chosen;
    const double options[] = {backend,
                              chosen->float16,
                              chosen->no_flip,
                              chosen->replacement.given,
                              chosen->replacement.value,
                              steps->pixel_size};
    uint64_t hash = basis;
    mix(&hash, options, sizeof options);
    if (chosen->plain) {
        mix(&hash, &chosen->plain, sizeof chosen->plain);
    }
    if (draws_solid(chosen)) {
        const double solid[] = {chosen->threshold.automatic, chosen->min_piece};
        mix(&hash, solid, sizeof solid);
    }
    mix(&hash, &steps->source, sizeof steps->source);
    for (int i = 0; i < steps->step_count; i++) {
        mix_step(&hash, steps->steps[i]);
    }
    if (steps->weights) {
        mix(&hash, steps->weights, (size_t)shape_pixels(steps->output) * sizeof *steps->weights);
    }
    if (steps->spectrum_count > 0) {
        mix_spectra(&hash, whole, steps);
    }
    return hash;
}

static bool draws_random_numbers(const settings *chosen) {
    return fills_with_noise(chosen) || chosen->white_dust.value > 0 || chosen->black_dust.value > 0;
}

static void mix_stack(uint64_t *hash, const targets *self, const stack *input) {
    const job *whole = self->job;
    mix_file(hash, input);
    if (!whole->star) {
        /* It may begin with "N@". */
        mix(hash, whole->chosen->input, strlen(whole->chosen->input));
    }
    if (input->visible_frames) {
        mix(hash, input->visible_frames, strlen(input->visible_frames));
    }
    if (draws_random_numbers(whole->chosen)) {
        const uint64_t key[] = {whole->chosen->seed.value, (uint64_t)input->first_image};
        mix(hash, key, sizeof key);
    }
    for (int64_t position = 0; position < smaller(input->row_count, input->images); position++) {
        const int64_t move[] = {row_at(whole, input, position).image,
                                self->merges ? input->rows[position] : position};
        mix(hash, move, sizeof move);
        if (needs_geometry(input->recipe)) {
            mix_geometry(hash, whole, input, position);
        }
    }
}

static uint64_t add_stack(targets *self, uint64_t hash, const stack *input, crk_backend backend) {
    uint64_t *steps = &self->recipe_hashes[input->recipe->number * BACKEND_SLOTS + (int)backend];
    *steps = *steps != 0 ? *steps : hash_recipe(self->job, input->recipe, backend);
    mix(&hash, steps, sizeof *steps);
    mix_stack(&hash, self, input);
    return hash;
}

/* Its folder is left out, so that a project can be moved: the stacks lie in the same one. */
static phrase table_words(const targets *self) {
    const char *name = file_name(self->job->chosen->output);
    uint64_t hash = basis;
    mix(&hash, name, strlen(name));
    return phrase_of(" for %016" PRIx64, hash);
}

void label_targets(targets *self, crk_backend backend) {
    const job *input = self->job;
    uint64_t hash = basis;
    for (const stack *next = input->stacks; next < input->stacks + input->stack_count; next++) {
        hash = add_stack(self, self->merges ? hash : basis, next, backend);
        self->files[self->merges ? 0 : next->index].label =
            phrase_of("cryokern %s %s %016" PRIx64 "%s", crk_version(), input->chosen->command,
                      hash, self->to_star ? table_words(self).text : "");
    }
}

bool is_own_fingerprint(targets *self, int64_t index, uint64_t fingerprint) {
    static const crk_backend backends[] = {CRK_BACKEND_CPU, CRK_BACKEND_CUDA,
                                           CRK_BACKEND_REFERENCE};
    bool own = false;
    for (size_t i = 0; !own && i < sizeof backends / sizeof *backends; i++) {
        own = add_stack(self, basis, &self->job->stacks[index], backends[i]) == fingerprint;
    }
    return own;
}

/* Not through a reader, which would refuse a stack of ours that a crash or a copy has cut short.
 * False if nothing is there. */
static bool read_last_label(const char *path, phrase *label) {
    struct {
        char numbers[220];
        int32_t label_count;
        char labels[10][CRK_MAX_LABEL];
    } header;
    *label = (phrase){""};
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return errno != ENOENT && errno != ENOTDIR;
    }
    if (read(descriptor, &header, sizeof header) == sizeof header && header.label_count >= 1 &&
        header.label_count <= 10) {
        *label = phrase_of("%.*s", CRK_MAX_LABEL, header.labels[header.label_count - 1]);
    }
    close(descriptor);
    return true;
}

provenance read_provenance(const targets *self, const char *path) {
    phrase label;
    if (!read_last_label(path, &label)) {
        return (provenance){NO_FILE, 0};
    }
    char version[16] = "", digits[17] = "";
    if (sscanf(label.text, "cryokern %15s %*s %16[0-9a-f]", version, digits) < 1) {
        return (provenance){FROM_ELSEWHERE, 0};
    }
    const bool of_1_0 = strncmp(version, "1.0.", strlen("1.0.")) == 0;
    return (provenance){strstr(label.text, table_words(self).text) ? FROM_OWN_TABLE
                        : strstr(label.text, " for ")              ? FROM_OTHER_TABLE
                        : of_1_0                                   ? FROM_RELEASE_1_0
                                                                   : FROM_NAMED_OUTPUT,
                        strtoull(digits, NULL, 16)};
}

/* A reader refuses a file of the wrong length. */
static bool carries_label(const char *path, const char *label) {
    crk_reader *reader = NULL;
    const char *last = "";
    (void)(path && crk_reader_open(&reader, path, NULL));
    for (size_t i = 0; crk_reader_label(reader, i); i++) {
        last = crk_reader_label(reader, i);
    }
    const bool same = strcmp(last, label) == 0;
    crk_reader_close(reader);
    return same;
}

/* In this order, as another shard may be moving the file from the one to the other. */
const char *finished_path(const target *file) {
    return carries_label(file->waiting_path, file->label.text) ? file->waiting_path
           : carries_label(file->path, file->label.text)       ? file->path
                                                               : NULL;
}
