/* The power or amplitude by shell, after one forward transform. */
#include "kernels/cpu/fft/shell_sums.h"

/* In floats the squares could overflow or vanish. */
INLINE floats magnitude(complexes value) {
    const doubles re[2] = {lower_half(value.re), upper_half(value.re)};
    const doubles im[2] = {lower_half(value.im), upper_half(value.im)};
    return join_halves(wide_square_root(re[0] * re[0] + im[0] * im[0]),
                       wide_square_root(re[1] * re[1] + im[1] * im[1]));
}

/* Returns how many coefficients it met. */
INLINE int64_t sum_line(const crk_cpu_image *image, const outer_line *line,
                        const complexes *transformed, double *sums, counter counted) {
    const crk_stage *stage = image->stage;
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const int64_t length = plan->outer.in.length;
    const float scale = 1 / (float)(stage->input.ny * stage->input.nz);
    const int32_t *shells =
        plan->shells + crk_cpu_table_line(plan, line->block, line->middle) * WIDTH;
    const row_set rows = coefficients_of(plan, line);
    const bool has_repeats = stage->shell_sums && line->block == 0;
    progress taken = {0, 0};
    uint64_t left_out = 0;
    for (int64_t j = 0; j < length; j++) {
        const int64_t f = crk_frequency_at(j, length);
        const complexes value = times(get(&transformed[plan->outer.in.position[j]]), splat(scale));
        const floats power =
            stage->amplitudes ? magnitude(value) : value.re * value.re + value.im * value.im;
        const int first = has_repeats && (stage->input.nz == 1 ? f : line->middle) < 0;
        for (int lane = first; lane < rows.width; lane++) {
            sums[shells[llabs(f) * WIDTH + lane]] += power[lane];
        }
        left_out += (uint64_t)first;
        advance(&taken, j, 1);
    }
    count_rows(counted, CRK_INSIDE, rows, reached(taken));
    counted.counts->zone[CRK_INSIDE] -= left_out;
    counted.counts->zone[CRK_OUTSIDE] += left_out;
    if (!stage->of_noise && line->block == 0 && line->middle == 0) {
        image->record->level = transformed[0].re[0] * scale;
    }
    return reached(taken) * rows.width;
}

static void sum_lines(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    const int32_t shells = image->stage->table.shells;
    double *sums = start_sums(image, part, shells);
    for (int64_t item = part->begin; item < part->end; item++) {
        const outer_line line = outer_line_of(image, item, part);
        const complexes *transformed = crk_cpu_forward_line(image, &line, part->lines);
        if (transformed != NULL) {
            sums[shells] += (double)sum_line(image, &line, transformed, sums,
                                             start_counting(image, CRK_PASS_SHELLS, part));
        }
    }
}

static void report(const crk_cpu_image *image, const double *sums) {
    const crk_shell_table *factors = &image->stage->table;
    crk_record *record = image->record;
    float *power = crk_spectrum_of(record);
    for (int32_t shell = 1; shell < factors->shells; shell++) {
        power[shell] = (float)(sums[shell] * factors->values[shell]);
    }
    power[0] = image->stage->of_noise ? power[1] : crk_power_of_mean(image->stage, record->level);
    for (int32_t shell = 0; shell < factors->shells; shell++) {
        record->flags |= isfinite(power[shell]) ? 0 : CRK_FLAG_NONFINITE;
    }
    if (crk_has_operand(&image->job, CRK_OPERAND_SPECTRA)) {
        memcpy(crk_floats_of(&image->job, CRK_OPERAND_SPECTRA, 0), power,
               (size_t)factors->shells * sizeof *power);
    }
}

static void run(const crk_cpu_image *image) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const double before = crk_level_before(&image->job, 0);
    const double level = image->stage->of_noise
                             ? crk_previous_record_of(&image->job, 0)->fill_mean - before
                             : crk_cpu_level_of(image);
    crk_cpu_forward(image, level);
    crk_cpu_pass(image, sum_lines, NULL, outer_lines(plan), outer_line_pixels(plan));
    /* sum_line() has left the rest of the mean there. */
    image->record->level += level + before;
    report(image, add_parts(image, image->stage->table.shells));
}

static bool prepare(const crk_stage *stage, int threads, crk_cpu_prepared *prepared) {
    return prepare_sums(stage, threads, prepared, stage->table.shells);
}

const crk_cpu_op VECTORISED(crk_cpu_spectrum) = {run, prepare, crk_cpu_release_fourier};
