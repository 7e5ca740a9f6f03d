/* The pixels of the halves and of the mask. */
#include "cli/postprocess/postprocess.h"

/* A refinement may flatten the corners of its box, which are 48% of it. */
static const double flat_share_of_masked = 0.6;

static void warn_if_masked(const char *path, const float *pixels, int64_t count) {
    enum { SAMPLE_STEP = 101 };
    int64_t flat = 0, sampled = 0;
    for (int64_t i = 0; i + 1 < count; i += SAMPLE_STEP, sampled++) {
        flat += pixels[i] == pixels[i + 1];
    }
    if ((double)flat > flat_share_of_masked * (double)sampled) {
        print_warning(
            "%s is flat in %.0f%% of its box, so it has been masked, which inflates every "
            "FSC beyond correction; use the unmasked half maps",
            path, 100.0 * (double)flat / (double)sampled);
    }
}

static bool check_pixels(postprocessing *self, int index, int64_t nonfinite) {
    const char *path = self->of_half[index].input;
    const optional_real replacement = self->chosen->replacement;
    const int64_t count = shape_pixels(self->shape);
    float *pixels = self->maps[index];
    print_reader_warnings(self->halves[index].first_reader);
    if (nonfinite >= 0 && !replacement.given) {
        return FAIL("%s %s", path, nonfinite_phrase(pixels, nonfinite, self->shape).text);
    }
    if (nonfinite >= 0) {
        self->totals.replaced +=
            (uint64_t)crk_replace_nonfinite(pixels, count, (float)replacement.value);
    }
    warn_if_masked(path, pixels, count);
    return true;
}

static bool read_half(postprocessing *self, int index, int64_t *nonfinite) {
    if (!succeeded(crk_reader_read(self->halves[index].first_reader, 0, 1, self->maps[index]))) {
        return false;
    }
    *nonfinite = crk_find_nonfinite(self->maps[index], shape_pixels(self->shape));
    return true;
}

static bool read_mask(postprocessing *self) {
    const job *run = self->halves;
    const bool ok = succeeded(crk_reader_fit_mask(run->mask_reader, run->first_reader,
                                                  (crk_shape){0}, self->shape, self->mask));
    print_reader_warnings(run->mask_reader);
    return ok;
}

/* A thread for each file. The mask takes longest, so it goes first. */
static bool read_files(postprocessing *self) {
    const job *run = self->halves;
    int64_t nonfinite[2] = {-1, -1};
    bool ok = true;
#pragma omp parallel for schedule(dynamic) num_threads(smaller(3, run->options.threads))           \
    reduction(&& : ok)
    for (int file = 0; file < 3; file++) {
        ok = ok && (file > 0 ? read_half(self, file - 1, &nonfinite[file - 1])
                             : !run->mask_reader || read_mask(self));
    }
    return ok && check_pixels(self, 0, nonfinite[0]) && check_pixels(self, 1, nonfinite[1]);
}

static bool check_independent(const postprocessing *self) {
    const size_t bytes = (size_t)stored_bytes(self->shape, 1, false);
    return memcmp(self->maps[0], self->maps[1], bytes) != 0 ||
           FAIL("%s and %s have identical pixels; name the two independent half maps of a "
                "refinement",
                self->chosen->input, self->chosen->second_input);
}

void average_halves(const postprocessing *self, float *mean) {
    const float *first = self->maps[0], *second = self->maps[1];
    const int64_t count = shape_pixels(self->shape);
#pragma omp parallel for simd num_threads(self->halves->options.threads)
    for (int64_t i = 0; i < count; i++) {
        mean[i] = 0.5F * first[i] + 0.5F * second[i];
    }
}

bool load_maps(postprocessing *self) {
    const job *run = self->halves;
    return allocate_images(run, self->shape, 1, &self->maps[0]) &&
           allocate_images(run, self->shape, 1, &self->maps[1]) &&
           (!self->chosen->mask_file || allocate_images(run, self->shape, 1, &self->mask)) &&
           read_files(self) && check_independent(self);
}
