/* Turns each coefficient with k >= s by a random angle, between one transform each way. */
#include "kernels/cpu/fft/draws.h"
#include "kernels/cpu/fft/lines.h"
#include "kernels/cpu/vector/sine.h"
#include "kernels/shared/fsc.h"

typedef struct turning {
    philox4x32_ctr_t image_words;
    int32_t first_squared; /* s^2 */
} turning;

INLINE complexes turned(complexes value, const turning *how, int64_t first, ints turns) {
    floats cosine;
    floats sine;
    cosine_and_sine(draw_words(&how->image_words, first).second, 24, &cosine, &sine);
    return (complexes){choose(turns, value.re * cosine - value.im * sine, value.re),
                       choose(turns, value.re * sine + value.im * cosine, value.im)};
}

/* Leaves the frequencies in `to`, in their natural order. */
INLINE void turn_line(const crk_cpu_image *image, const turning *how, const outer_line *line,
                      const complexes *transformed, complexes *to, counter counted) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const int64_t length = plan->outer.in.length;
    const floats scale = splat(1 / (float)(image->stage->input.ny * image->stage->input.nz));
    const row_set rows = coefficients_of(plan, line);
    const ints kx = lane_numbers() + (int32_t)(line->block * WIDTH);
    const ints across = kx * kx + (int32_t)(line->middle * line->middle);
    ints turns_made = {0};
    progress stored = {0, 0};
    for (int64_t j = 0; j < length; j++) {
        const int f = crk_frequency_at(j, length);
        const ints turns = across + f * f >= how->first_squared;
        const complexes value = times(get(&transformed[plan->outer.in.position[j]]), scale);
        put(&to[j], turned(value, how, rows.first + j * rows.stride, turns));
        turns_made -= turns;
        advance(&stored, j, 1);
    }
    count_rows(counted, CRK_INSIDE, rows, reached(stored));
    for (int lane = 0; lane < rows.width; lane++) {
        counted.counts->zone[CRK_INSIDE] -= (uint64_t)turns_made[lane];
        counted.counts->zone[CRK_OUTSIDE] += (uint64_t)turns_made[lane];
    }
}

static void turn_lines(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    for (int64_t item = part->begin; item < part->end; item++) {
        const outer_line line = outer_line_of(image, item, part);
        const complexes *transformed = crk_cpu_forward_line(image, &line, part->lines);
        if (transformed != NULL) {
            turn_line(image, settings, &line, transformed, part->lines,
                      start_counting(image, CRK_PASS_PHASES, part));
            crk_cpu_inverse_line(image, &line, part->lines);
        }
    }
}

static void run(const crk_cpu_image *image) {
    const crk_stage *stage = image->stage;
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const int32_t first =
        crk_first_random_shell(stage, crk_curve_of(&image->job, 0, stage->input, CRK_FSC_UNMASKED));
    const turning how = {
        crk_random_words(image->job.seed, crk_phase_stream(stage), crk_key_of(&image->job, 0), 0),
        first * first};
    const float level = crk_cpu_level_of(image);
    crk_cpu_forward(image, level);
    crk_cpu_pass(image, turn_lines, &how, outer_lines(plan), outer_line_pixels(plan));
    crk_cpu_inverse(image, level);
}

const crk_cpu_op VECTORISED(crk_cpu_phases) = {run, crk_cpu_prepare_transforms,
                                               crk_cpu_release_fourier};
