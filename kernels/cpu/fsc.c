/* One half's forward transform. The first half's is kept, and the partner's is correlated with it
 * line by line, so that one is never stored. */
#include "kernels/shared/fsc.h"
#include "kernels/cpu/fft/shell_sums.h"

/* The kept transform lies as [block][middle][outer], with the real parts of a block's columns and
 * then their imaginary parts. */
INLINE float *kept_line(const crk_cpu_image *image, const outer_line *line) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const int64_t middles = plan->middle.in.length;
    const int64_t before =
        line->block * WIDTH * middles + wrapped(line->middle, middles) * line->loaded.width;
    const crk_operand_id id =
        image->stage->fsc.of_partner ? CRK_OPERAND_PARTNERS : CRK_OPERAND_OUTPUT;
    return crk_floats_of(&image->job, id, 0) + 2 * before * plan->outer.in.length;
}

static void keep_lines(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    for (int64_t item = part->begin; item < part->end; item++) {
        const outer_line line = outer_line_of(image, item, part);
        const complexes *transformed = crk_cpu_forward_line(image, &line, part->lines);
        const row_set rows = coefficients_of(plan, &line);
        float *kept = kept_line(image, &line);
        progress stored = {0, 0};
        for (int64_t j = 0; transformed != NULL && j < plan->outer.in.length; j++) {
            const complexes value = get(&transformed[plan->outer.in.position[j]]);
            store(kept + 2 * j * rows.width, value.re, rows.width);
            store(kept + (2 * j + 1) * rows.width, value.im, rows.width);
            advance(&stored, j, 1);
        }
        count_rows(start_counting(image, CRK_PASS_KEEP, part), CRK_INSIDE, rows, reached(stored));
    }
}

/* A crk_fsc_sums for each lane. Floats could overflow or vanish in the squares. */
typedef struct lane_sums {
    doubles cross[2], first[2], second[2];
} lane_sums;

INLINE void add_products(lane_sums *sums, complexes a, complexes b) {
    UNROLLED for (int half = 0; half < 2; half++) {
        const doubles a_re = half == 0 ? lower_half(a.re) : upper_half(a.re);
        const doubles a_im = half == 0 ? lower_half(a.im) : upper_half(a.im);
        const doubles b_re = half == 0 ? lower_half(b.re) : upper_half(b.re);
        const doubles b_im = half == 0 ? lower_half(b.im) : upper_half(b.im);
        sums->cross[half] += a_re * b_re + a_im * b_im;
        sums->first[half] += a_re * a_re + a_im * a_im;
        sums->second[half] += b_re * b_re + b_im * b_im;
    }
}

/* Frequencies f and -f lie in the same shells, so they are taken together. Returns how many
 * coefficients it met. */
INLINE int64_t correlate_line(const crk_cpu_image *image, const outer_line *line,
                              const complexes *transformed, crk_fsc_sums *sums, counter counted) {
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const int64_t length = plan->outer.in.length;
    const int32_t *shells =
        plan->shells + crk_cpu_table_line(plan, line->block, line->middle) * WIDTH;
    const row_set rows = coefficients_of(plan, line);
    const float *kept = kept_line(image, line);
    progress taken[2] = {{0, 0}, {0, 0}};
    for (int64_t f = 0; f <= length / 2; f++) {
        lane_sums lanes = {0};
        UNROLLED for (int negative = 0; negative < 2; negative++) {
            const int64_t j = negative ? length - f : f;
            if (!negative || !crk_is_mirror_column(f, length)) {
                const complexes first = {load(kept + 2 * j * rows.width, rows.width),
                                         load(kept + (2 * j + 1) * rows.width, rows.width)};
                add_products(&lanes, first, get(&transformed[plan->outer.in.position[j]]));
                advance(&taken[negative], f - negative, 1);
            }
        }
        for (int lane = 0; lane < rows.width; lane++) {
            crk_add_fsc_sums(&sums[shells[f * WIDTH + lane]],
                             (crk_fsc_sums){lanes.cross[lane / HALF][lane % HALF],
                                            lanes.first[lane / HALF][lane % HALF],
                                            lanes.second[lane / HALF][lane % HALF]});
        }
    }
    const int64_t met = reached(taken[0]) + reached(taken[1]);
    count_rows(counted, CRK_INSIDE, rows, met);
    return met * rows.width;
}

static int64_t sum_count(const crk_stage *stage) {
    return stage->table.shells * (int64_t)(sizeof(crk_fsc_sums) / sizeof(double));
}

static void correlate_lines(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    const int64_t count = sum_count(image->stage);
    double *sums = start_sums(image, part, count);
    for (int64_t item = part->begin; item < part->end; item++) {
        const outer_line line = outer_line_of(image, item, part);
        const complexes *transformed = crk_cpu_forward_line(image, &line, part->lines);
        if (transformed != NULL) {
            sums[count] += (double)correlate_line(image, &line, transformed, (crk_fsc_sums *)sums,
                                                  start_counting(image, CRK_PASS_SHELLS, part));
        }
    }
}

/* An item is a shell. */
static void write_curves(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    const crk_stage *stage = image->stage;
    const crk_fsc_sums *sums = settings;
    float *curves = crk_floats_of(&image->job, CRK_OPERAND_CURVES, 0);
    float *curve = crk_curve_of(&image->job, 0, stage->input, stage->fsc.curve);
    for (int64_t shell = part->begin; shell < part->end; shell++) {
        curve[shell] = crk_correlation(sums[shell], shell);
        count_rows(start_counting(image, CRK_PASS_CURVE, part), CRK_INSIDE, (row_set){shell, 0, 1},
                   1);
        part->nonfinite |=
            crk_ends_fsc(stage) && !isfinite(crk_derive_curves(stage, curves, shell));
    }
}

static void run(const crk_cpu_image *image) {
    const crk_stage *stage = image->stage;
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    crk_cpu_forward(image, stage->removes_mean ? crk_cpu_level_of(image) : 0);
    crk_cpu_pass(image, stage->fsc.of_partner ? correlate_lines : keep_lines, NULL,
                 outer_lines(plan), outer_line_pixels(plan));
    if (stage->fsc.of_partner) {
        crk_cpu_pass(image, write_curves, add_parts(image, sum_count(stage)), stage->columns, 1);
    }
}

static bool prepare(const crk_stage *stage, int threads, crk_cpu_prepared *prepared) {
    return prepare_sums(stage, threads, prepared, sum_count(stage));
}

const crk_cpu_op VECTORISED(crk_cpu_fsc) = {run, prepare, crk_cpu_release_fourier};
