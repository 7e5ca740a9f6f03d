#include "bench/workload.h"

#include <math.h>
#include <stdlib.h>

#include "bench/pattern.h"

bench_source open_source(const char *path, const crk_read_options *options) {
    crk_reader *reader = NULL;
    crk_file_info info = {.size = sizeof info};
    require(crk_reader_open(&reader, path, options));
    require(crk_reader_require(reader, CRK_NEED_LAYOUT));
    require(crk_reader_info(reader, &info));
    for (size_t i = 0; crk_reader_warning(reader, i) != NULL; i++) {
        fprintf(stderr, "cryokern-bench: warning: %s\n", crk_reader_warning(reader, i));
    }
    return (bench_source){reader, path, info.shape, info.count};
}

void reserve(const bench_site *site, bench_buffer *buffer, int64_t pixels) {
    if (pixels > buffer->capacity) {
        site->release(buffer->pixels);
        buffer->pixels = site->allocate(pixels);
        buffer->capacity = pixels;
    }
}

static void read_and_repeat(bench_workload *work) {
    const bench_source *source = work->source;
    const int64_t pixels = pixels_of(source->shape);
    const int64_t count = smaller(source->count, work->count);
    float *images = allocate_pixels(count * pixels);
    require(crk_reader_read(source->reader, 0, count, images));
    const int64_t bad = crk_find_nonfinite(images, count * pixels);
    if (bad >= 0) {
        die(EXIT_FAILURE, "%s: image %lld holds a NaN or infinity; time another file", source->path,
            (long long)(bad / pixels) + 1);
    }
    work->levels = (bench_levels){.peak = images[0], .white_dust = 3, .black_dust = 3};
    for (int64_t i = 1; i < pixels; i++) {
        work->levels.peak = fmax(work->levels.peak, images[i]);
    }
    float *input = work->input.pixels;
    work->site->move(input, images, count * pixels);
    free(images);
    for (int64_t filled = count; filled < work->count; filled *= 2) {
        work->site->move(input + filled * pixels, input,
                         smaller(filled, work->count - filled) * pixels);
    }
}

void load_workload(bench_workload *work, const bench_source *source, int64_t bytes) {
    const int64_t room = larger(bytes / (int64_t)sizeof(float), pixels_of(source->shape));
    work->source = source;
    work->count = room / pixels_of(source->shape);
    reserve(work->site, &work->input, room);
    reserve(work->site, &work->output, room);
    if (source->reader != NULL) {
        read_and_repeat(work);
    } else {
        work->site->generate(work->input.pixels, source->shape, work->count);
        work->levels = (bench_levels){PATTERN_PEAK, PATTERN_WHITE_DUST, PATTERN_BLACK_DUST};
    }
}

void load_micrograph(bench_workload *work) {
    const crk_shape shape = micrograph_for(work->source->shape);
    reserve(work->site, &work->micrograph, pixels_of(shape));
    work->site->generate(work->micrograph.pixels, shape, 1);
}

/* The noise depends on an image's place, so the first few are left out. Four keep the alignment. */
const float *load_partners(bench_workload *work) {
    const crk_shape shape = work->source->shape;
    const int64_t skipped = pixels_of(shape) % 4 == 0 ? 1 : 4;
    reserve(work->site, &work->partners, (skipped + work->count) * pixels_of(shape));
    work->site->generate(work->partners.pixels, shape, skipped + work->count);
    return work->partners.pixels + skipped * pixels_of(shape);
}
