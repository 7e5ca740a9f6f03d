/* Conversions from and to float16. */
#include "common/float_bits.h"
#include "kernels/cpu/loops/run.h"

/* The least magnitude that rounds to infinity. */
static const float overflow = 65520;

/* Each takes `count` lanes, or all if there are fewer. */
INLINE floats load_float16(const uint16_t *from, int64_t count) {
    uint16_t tail[WIDTH] = {0};
    if (count < WIDTH) {
        from = memcpy(tail, from, (size_t)count * sizeof *from);
    }
    float lanes[WIDTH];
#pragma omp simd
    for (int lane = 0; lane < WIDTH; lane++) {
        lanes[lane] = crk_from_float16(from[lane]);
    }
    return load_all(lanes);
}

INLINE void store_float16(uint16_t *to, floats values, int64_t count, ints *nonfinite) {
    int32_t bits[WIDTH];
    uint16_t lanes[WIDTH];
    memcpy(bits, &values, sizeof bits);
#pragma omp simd
    for (int lane = 0; lane < WIDTH; lane++) {
        const int32_t size = bits[lane] & CRK_MAGNITUDE_BITS;
        const int32_t beyond =
            crk_pick(size > CRK_INFINITY_BITS, CRK_FLOAT16_NAN, CRK_FLOAT16_INFINITY);
        const int32_t made = crk_pick(size < crk_bits_of(overflow), crk_to_float16(size), beyond);
        lanes[lane] = (uint16_t)(made | crk_pick(bits[lane] < 0, CRK_FLOAT16_SIGN, 0));
    }
    *nonfinite |= ((ints)values & CRK_MAGNITUDE_BITS) >= crk_bits_of(overflow);
    if (count < WIDTH) {
        memcpy(to, lanes, (size_t)count * sizeof *to);
    } else {
        memcpy(to, lanes, sizeof lanes);
    }
}

/* A part's rows follow one another, so they make one run. */
INLINE pixel_run run_of_part(const crk_cpu_image *image, crk_cpu_part *part) {
    const int64_t nx = image->stage->input.nx;
    pixel_run run = start_runs(start_counting(image, CRK_PASS_WRITE, part), part->begin * nx, nx);
    run.count = (part->end - part->begin) * nx;
    return run;
}

static void from_float16(const crk_cpu_image *image, const void *input, crk_cpu_part *part) {
    pixel_run run = run_of_part(image, part);
    const uint16_t *from = (const uint16_t *)input + run.first;
    float *to = image->target + run.first;
    for (int64_t i = 0; i < run.count; i += WIDTH) {
        write_run(to, &run, i, load_float16(from + i, run.count - i));
    }
    end_run(&run);
    end_runs(&run);
}

static void to_float16(const crk_cpu_image *image, const void *output, crk_cpu_part *part) {
    pixel_run run = run_of_part(image, part);
    const float *from = image->source + run.first;
    uint16_t *to = (uint16_t *)output + run.first;
    ints nonfinite = {0};
    for (int64_t i = 0; i < run.count; i += WIDTH) {
        store_float16(to + i, take_from_run(from, &run, i), run.count - i, &nonfinite);
    }
    end_run(&run);
    end_runs(&run);
    part->nonfinite = any_nonfinite(nonfinite);
}

static void run(const crk_cpu_image *image) {
    if (image->stage->to_float16) {
        crk_cpu_pass_over_rows(image, to_float16,
                               crk_operand_of(&image->job, CRK_OPERAND_FLOAT16_OUTPUT, 0));
    } else {
        crk_cpu_pass_over_rows(image, from_float16,
                               crk_operand_of(&image->job, CRK_OPERAND_FLOAT16_INPUT, 0));
    }
}

const crk_cpu_op VECTORISED(crk_cpu_float16) = {.run = run};
