/* Filters and resizing, between one forward and one inverse transform. fft/tables.h has the plan,
 * and fft/lines.h says what other stages use of this. */
#include "kernels/cpu/fft/columns.h"
#include "kernels/cpu/fft/rows.h"

float crk_cpu_level_of(const crk_cpu_image *image) {
    const int64_t count = crk_min(crk_pixels(image->stage->input), 64);
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += image->source[i];
    }
    return (float)(sum / (double)count);
}

static void pass_over_row_groups(const crk_cpu_image *image, crk_cpu_loop *loop, crk_shape shape,
                                 const void *settings) {
    crk_cpu_pass(image, loop, settings, crk_ceil_div(shape.ny * shape.nz, GROUP_ROWS),
                 GROUP_ROWS * shape.nx);
}

void crk_cpu_forward(const crk_cpu_image *image, double level) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const int64_t middle = crk_cpu_longer(&plan->middle);
    const loading how = {(float)level, image->stage->pixel_weights, (float)(level - (float)level)};
    pass_over_row_groups(image, forward_rows, image->stage->input, &how);
    if (middle > 1) {
        crk_cpu_pass(image, forward_middle, NULL, plan->blocks * plan->outer.in.length,
                     2 * WIDTH * middle);
    }
}

void crk_cpu_inverse(const crk_cpu_image *image, float level) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const int64_t middle = crk_cpu_longer(&plan->middle);
    if (middle > 1) {
        crk_cpu_pass(image, inverse_middle, NULL, plan->blocks * plan->outer.out.length,
                     2 * WIDTH * middle);
    }
    pass_over_row_groups(image, inverse_rows, image->stage->output, &level);
}

const complexes *crk_cpu_forward_line(const crk_cpu_image *image, const outer_line *line,
                                      complexes *lines) {
    return forward_line(image, line, lines);
}

void crk_cpu_inverse_line(const crk_cpu_image *image, const outer_line *line, complexes *lines) {
    inverse_line(image, line, lines);
}

static void run(const crk_cpu_image *image) {
    const crk_stage *stage = image->stage;
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const int64_t all_blocks = crk_ceil_div(crk_cpu_longer(&plan->x) / 2 + 1, WIDTH);
    const float level = crk_cpu_level_of(image);
    const double gain = crk_gain_of_mean(&stage->table, &stage->ctf, &image->job, 0);
    crk_cpu_forward(image, level);
    crk_cpu_pass(image, filter_columns, NULL, all_blocks * crk_cpu_longer(&plan->middle),
                 outer_line_pixels(plan));
    if (stage->withholds_level) {
        /* filter_column() has left the rest of the mean there. */
        image->record->level += level + crk_level_before(&image->job, 0);
        image->record->level *= gain;
    }
    const bool keeps_mean = !stage->removes_mean && !stage->withholds_level;
    crk_cpu_inverse(image, keeps_mean ? (float)(gain * level) : 0);
}

bool crk_cpu_prepare_transforms(const crk_stage *stage, int threads, crk_cpu_prepared *prepared) {
    return crk_cpu_prepare_fourier(stage, WIDTH, threads, prepared);
}

const crk_cpu_op VECTORISED(crk_cpu_fourier) = {run, crk_cpu_prepare_transforms,
                                                crk_cpu_release_fourier};
