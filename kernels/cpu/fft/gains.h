/* The gains of one line along the outer axis, for an image that has a table or a CTF of its own. */
#ifndef CRK_KERNELS_CPU_FFT_GAINS_H
#define CRK_KERNELS_CPU_FFT_GAINS_H

#include "kernels/cpu/fft/lines.h"
#include "kernels/cpu/vector/sine.h"
#include "kernels/shared/ctf.h"

/* Each by |f|. */
typedef struct line_gains {
    const floats *positive, *negative;
} line_gains;

/* A crk_ctf_column for each lane. */
typedef struct ctf_columns {
    doubles c0[2], c1[2], c2[2];
    double c4;
    floats scale;
    float envelope;
} ctf_columns;

INLINE ctf_columns ctf_columns_of(const crk_cpu_image *image, int64_t block) {
    const crk_ctf_terms *terms = &crk_settings_of(&image->job, 0)->terms;
    const int64_t last = image->stage->columns - 1;
    ctf_columns all = {.c4 = terms->quartic, .envelope = terms->envelope};
    for (int lane = 0; lane < WIDTH; lane++) {
        const crk_ctf_column one =
            crk_ctf_column_at(&image->stage->ctf, terms, (int)crk_min(block * WIDTH + lane, last));
        all.c0[lane / HALF][lane % HALF] = one.c0;
        all.c1[lane / HALF][lane % HALF] = one.c1;
        all.c2[lane / HALF][lane % HALF] = one.c2;
        all.scale[lane] = one.scale;
    }
    return all;
}

/* Adding this rounds to a whole number. */
static const double whole_turns = 0x1.8p52;

/* The sine of the phase at v, or for a flip its sign. */
INLINE floats ctf_sine(const crk_ctf_step *step, const ctf_columns *columns, double v) {
    doubles rest[2];
    UNROLLED for (int half = 0; half < 2; half++) {
        const doubles turns = (columns->c4 * (v * v) + columns->c2[half]) * (v * v) +
                              (columns->c1[half] * v + columns->c0[half]);
        rest[half] = turns - ((turns + whole_turns) - whole_turns);
        if (step->intact_first_peak) {
            const longs first_peak = (turns > -0.25) & (turns < 0.25);
            const longs quarter = (longs)((doubles){0} + 0.25);
            rest[half] = (doubles)((first_peak & quarter) | (~first_peak & (longs)rest[half]));
        }
    }
    const floats reduced = join_halves(rest[0], rest[1]);
    if (step->use == CRK_FLIP_PHASES) {
        return choose(reduced < 0, splat(-1), splat(1));
    }
    floats cosine;
    floats sine;
    cosine_and_sine(__builtin_convertvector(reduced * 0x1p30F, ints), 30, &cosine, &sine);
    return sine;
}

static void multiply_by_ctf(const crk_cpu_image *image, int64_t block, int64_t count,
                            const floats *shared, floats *positive, floats *negative) {
    const crk_ctf_step step = image->stage->ctf;
    const ctf_columns columns = ctf_columns_of(image, block);
    for (int64_t f = 0; f < count; f++) {
        const double v = (double)f * step.step_y;
        floats gain = shared[f];
        if (step.use == CRK_PREMULTIPLY) {
            gain *= columns.scale *
                    (columns.envelope == 0 ? 1 : expf(columns.envelope * (float)(v * v)));
        }
        positive[f] = gain * ctf_sine(&step, &columns, v);
        negative[f] = gain * ctf_sine(&step, &columns, -v);
    }
}

/* `lines` is the thread's scratch. */
INLINE line_gains gains_of_line(const crk_cpu_image *image, int64_t block, int64_t middle,
                                complexes *lines) {
    const crk_stage *stage = image->stage;
    const crk_cpu_fft_tables *plan = image->prepared->tables;
    const int64_t first = crk_cpu_table_line(plan, block, middle);
    const int64_t count = plan->outer.highest + 1;
    const floats *shared = (const floats *)plan->gains + first;
    if (!crk_has_own_gains(stage)) {
        return (line_gains){shared, shared};
    }
    floats *own = (floats *)(lines + crk_cpu_lines_before_gains(plan) * plan->line_length);
    if (stage->table.values != NULL) {
        const float *row = crk_row_of(&stage->table, &image->job, 0);
        for (int64_t f = 0; f < count; f++) {
            own[f] = shared[f] * look_up(row, plan->shells + (first + f) * WIDTH);
        }
        shared = own;
    }
    if (stage->ctf.use == CRK_NO_CTF) {
        return (line_gains){own, own};
    }
    multiply_by_ctf(image, block, count, shared, own, own + count);
    return (line_gains){own, own + count};
}

#endif
