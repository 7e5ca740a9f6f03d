/* The pixels of the halves and of the mask. */
#include <math.h>

#include "cli/postprocess/postprocess.h"

/* A refinement may flatten the corners of its box, which are 48% of it. */
static const double flat_share_of_masked = 0.6;

/* In deviations. A molecule in a solvent of 0 gives a mean of well under one. */
static const double largest_mean = 3;

/* Of every hundredth pixel or so. */
typedef struct half_sample {
    double flat_share; /* of pixels that equal their neighbour */
    double mean, deviation;
} half_sample;

static half_sample sample_half(const float *pixels, crk_shape shape) {
    /* A prime that does not divide the side, so that every column is met. */
    const int64_t step = shape.nx % 101 == 0 ? 103 : 101;
    double count = 0, flat = 0, sum = 0, squares = 0;
    for (int64_t i = 0; i + 1 < shape_pixels(shape); i += step) {
        const double value = (double)pixels[i] - pixels[0];
        count++;
        flat += pixels[i] == pixels[i + 1];
        sum += value;
        squares += value * value;
    }
    const double mean = sum / count;
    return (half_sample){flat / count, pixels[0] + mean, sqrt(squares / count - mean * mean)};
}

static void warn_of_half(const postprocessing *self, const char *path, half_sample found) {
    if (found.flat_share > flat_share_of_masked) {
        print_warning(
            "%s is flat in %.0f%% of its box, so it has been masked, which inflates every "
            "FSC beyond correction; use the unmasked half maps",
            path, 100 * found.flat_share);
    }
    if (self->mask && found.deviation > 0 && fabs(found.mean) > largest_mean * found.deviation) {
        print_warning(
            "%s has a mean of %.3g and a deviation of only %.3g, so masking prints the "
            "mask itself into it, which spoils the FSC and the verdict; bring the solvent "
            "to 0 with `cryokern process IN OUT --normalize`",
            path, found.mean, found.deviation);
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
    warn_of_half(self, path, sample_half(pixels, self->shape));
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
