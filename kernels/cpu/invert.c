/* v becomes -v. */
#include "kernels/cpu/loops/run.h"

static void invert_rows(const crk_cpu_image *image, const void *settings, crk_cpu_part *part) {
    (void)settings;
    const int64_t nx = image->stage->input.nx;
    pixel_run row = start_runs(start_counting(image, CRK_PASS_WRITE, part), part->begin * nx, nx);
    row.count = nx;
    ints nonfinite = {0};
    for (; row.first < part->end * nx; end_run(&row)) {
        const float *from = image->source + row.first;
        float *to = image->target + row.first;
        for (int64_t i = 0; i < nx; i += WIDTH) {
            write_run(to, &row, i, -checked(read_run(from, &row, i), &nonfinite));
        }
    }
    end_runs(&row);
    part->nonfinite = any_nonfinite(nonfinite);
}

static void run(const crk_cpu_image *image) {
    crk_cpu_pass_over_rows(image, invert_rows, NULL);
}

const crk_cpu_op VECTORISED(crk_cpu_invert) = {.run = run};
