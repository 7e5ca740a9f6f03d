/* Filters and resizing, between one forward and one inverse transform. fft/tables.h has the plan.
 */
#include "kernels/cpu/fft/columns.h"
#include "kernels/cpu/fft/rows.h"

/* A float transform's error grows with the mean, which in raw counts dwarfs the signal. So about
 * that much is taken off first. */
static float level_of(const crk_cpu_image *image) {
    const int64_t count = crk_min(crk_pixels(image->stage->input), 64);
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += image->source[i];
    }
    return (float)(sum / (double)count);
}

/* `level` is what the loop subtracts from, or adds to, all pixels. */
static void pass_over_row_groups(const crk_cpu_image *image, crk_cpu_loop *loop, crk_shape shape,
                                 float level) {
    crk_cpu_pass(image, loop, &level, crk_ceil_div(shape.ny * shape.nz, GROUP_ROWS),
                 GROUP_ROWS * shape.nx);
}

static void run(const crk_cpu_image *image) {
    const crk_stage *stage = image->stage;
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const int64_t middle = crk_cpu_longer(&plan->middle);
    const int64_t all_blocks = crk_ceil_div(crk_cpu_longer(&plan->x) / 2 + 1, WIDTH);
    const float level = level_of(image);
    pass_over_row_groups(image, forward_rows, stage->input, level);
    if (middle > 1) {
        crk_cpu_pass(image, forward_middle, NULL, plan->blocks * plan->outer.in.length,
                     2 * WIDTH * middle);
    }
    crk_cpu_pass(image, filter_columns, NULL, all_blocks * middle,
                 2 * WIDTH * crk_cpu_longer(&plan->outer));
    if (middle > 1) {
        crk_cpu_pass(image, inverse_middle, NULL, plan->blocks * plan->outer.out.length,
                     2 * WIDTH * middle);
    }
    if (stage->withholds_level) {
        /* filter_column() has left the rest of the mean there. */
        image->record->level += level + crk_level_before(&image->job, 0);
    }
    const bool keeps_mean = !stage->removes_mean && !stage->withholds_level;
    pass_over_row_groups(image, inverse_rows, stage->output, keeps_mean ? level : 0);
}

static bool prepare(const crk_stage *stage, int threads, crk_cpu_prepared *prepared) {
    return crk_cpu_prepare_fourier(stage, WIDTH, threads, prepared);
}

const crk_cpu_op VECTORISED(crk_cpu_fourier) = {run, prepare, crk_cpu_release_fourier};
