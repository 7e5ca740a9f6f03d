#include "bench/wave_check.h"

#include <stdlib.h>

#include "bench/check.h"
#include "bench/gains.h"

enum { MOST_REFERENCE_PIXELS = 1 << 20, CHECKED_LINES = 257 };

bool suits_waves(const bench_row *row) {
    const bench_source *source = row->work->source;
    return row->quick && source->reader == NULL &&
           pixels_of(source->shape) > MOST_REFERENCE_PIXELS &&
           (row->op->steps & ~(unsigned)(STEP_HIGHPASS | STEP_LOWPASS | STEP_CROP)) == 0;
}

/* A frequency below Nyquist, from `draw` in [-1, 1). None lies on the output's Nyquist limit, where
 * a crop keeps only part of a wave. */
static int64_t frequency_of(double draw, int64_t side, int64_t output_side) {
    const int64_t highest = (side - 1) / 2;
    const int64_t frequency = llround(draw * (double)highest);
    return 2 * llabs(frequency) == output_side ? 0 : frequency;
}

/* A third of the waves come from the whole band, a third from its lower half and the rest from its
 * lowest fifth, so that every operation keeps some. The first is the image's mean. */
static bench_waves waves_for(const bench_row *row) {
    static const double bands[] = {1, 0.5, 0.2};
    const crk_shape in = row->work->source->shape, out = row->output;
    const int64_t sides[][2] = {{in.nx, out.nx}, {in.ny, out.ny}, {in.nz, out.nz}};
    uint64_t draws = (uint64_t)pixels_of(in);
    bench_waves waves = {{{.amplitude = 1}}};
    for (int i = 1; i < WAVES; i++) {
        waves.each[i] = (bench_wave){.amplitude = 1, .phase = pattern_noise(draws++)};
        for (int axis = 0; axis < 3; axis++) {
            const double draw = bands[i % 3] * (2 * pattern_noise(draws++) - 1);
            waves.each[i].frequency[axis] = frequency_of(draw, sides[axis][0], sides[axis][1]);
        }
    }
    return waves;
}

void plant_waves(const bench_row *row) {
    const bench_workload *work = row->work;
    const crk_shape shape = work->source->shape;
    const bench_waves waves = waves_for(row);
    work->site->generate_waves(work->input.pixels + (row->count - 1) * pixels_of(shape), shape,
                               &waves);
}

static double gain_of(const bench_row *row, const crk_step *step, const int64_t frequency[3]) {
    if (step->kind != CRK_STEP_RESIZE) {
        return gain_at(step, row->work->source->shape, frequency);
    }
    return 2 * llabs(frequency[0]) < step->box.nx && 2 * llabs(frequency[1]) < step->box.ny &&
           2 * llabs(frequency[2]) < step->box.nz;
}

bool check_waves(bench_row *row) {
    const crk_shape shape = row->output;
    const bench_waves input = waves_for(row);
    bench_waves output = input;
    for (int i = 0; i < WAVES; i++) {
        for (size_t step = 0; step < row->step_count; step++) {
            output.each[i].amplitude *= gain_of(row, &row->steps[step], output.each[i].frequency);
        }
    }
    const float *image = row->work->output.pixels + (row->count - 1) * pixels_of(shape);
    float *found = allocate_pixels(shape.nx), *due = allocate_pixels(shape.nx);
    double difference = 0, scale = 0;
    for (int64_t i = 0; i < CHECKED_LINES; i++) {
        const int64_t line = i * (shape.ny * shape.nz - 1) / (CHECKED_LINES - 1);
        row->work->site->move(found, image + line * shape.nx, shape.nx);
        waves_row(due, &output, shape, line, 0, 1);
        difference = fmax(difference, largest_difference(found, due, shape.nx));
        waves_row(due, &input, shape, line, 0, 1);
        scale = fmax(scale, largest_difference(due, NULL, shape.nx));
    }
    free(found);
    free(due);
    return judge_image(row, row->count - 1, difference, scale);
}
