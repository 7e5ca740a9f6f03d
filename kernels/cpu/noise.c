/* Noise with a given spectrum: Gaussian coefficients, and one inverse transform. */
#include "kernels/cpu/fft/draws.h"
#include "kernels/cpu/fft/lines.h"
#include "kernels/cpu/vector/normal.h"

/* crk_normal_coefficient() for the coefficients from `first` on. */
INLINE complexes draw_coefficients(const philox4x32_ctr_t *image_words, int64_t first) {
    const word_pairs pairs = draw_words(image_words, first);
    complexes drawn;
    box_muller(pairs.first, pairs.second, &drawn.re, &drawn.im);
    return drawn;
}

INLINE floats mirror_gains(const crk_stage *stage, int64_t block) {
    floats gains;
    for (int lane = 0; lane < WIDTH; lane++) {
        gains[lane] =
            crk_is_mirror_column(block * WIDTH + lane, stage->output.nx) ? stage->mirror_gain : 1;
    }
    return gains;
}

static void draw_lines(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const float *deviations = crk_row_of(&image->stage->table, &image->job, 0);
    const int64_t length = plan->outer.out.length;
    complexes *drawn = part->lines;
    for (int64_t item = part->begin; item < part->end; item++) {
        const outer_line line = outer_line_of(image, item, part);
        const row_set rows = coefficients_of(plan, &line);
        const floats gains = mirror_gains(image->stage, line.block);
        const int32_t *shells =
            plan->shells + crk_cpu_table_line(plan, line.block, line.middle) * WIDTH;
        progress stored = {0, 0};
        for (int64_t j = 0; j < length; j++) {
            const floats deviation = look_up(deviations, shells + crk_min(j, length - j) * WIDTH);
            put(&drawn[j], times(draw_coefficients(settings, rows.first + j * rows.stride),
                                 gains * deviation));
            advance(&stored, j, 1);
        }
        count_rows(start_counting(image, CRK_PASS_DRAW, part), CRK_INSIDE, rows, reached(stored));
        crk_cpu_inverse_line(image, &line, drawn);
    }
}

static void run(const crk_cpu_image *image) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const philox4x32_ctr_t image_words =
        crk_random_words(image->job.seed, CRK_STREAM_COEFFICIENTS, crk_key_of(&image->job, 0), 0);
    crk_cpu_pass(image, draw_lines, &image_words, outer_lines(plan), outer_line_pixels(plan));
    crk_cpu_inverse(image, 0);
}

const crk_cpu_op VECTORISED(crk_cpu_noise) = {run, crk_cpu_prepare_transforms,
                                              crk_cpu_release_fourier};
