/* The background value of a mask, b = sum(w v) / sum(w), and for a noise fill the deviation
 * sqrt(sum(w (v - b)^2) / sum(w)). */
#include "kernels/cuda/plain/sums.cuh"

/* The sums, with d = v - shift. */
enum { W, WD, WDD };

__global__ void crk_plain_background_sums(const crk_plain_arguments a) {
    const int64_t pixels = crk_pixels(a.stage.input);
    const float *in = a.input();
    const double shift = crk_shift_of(in);
    crk_region region = a.region();
    crk_keep_measured_part(&region);

    double sum_w = 0;
    double sum_wd = 0;
    double sum_wdd = 0;
    crk_coverage_counter coverage(a, CRK_PASS_MEASURE);
    for (int64_t i = crk_first_index(); i < pixels; i += crk_grid_size()) {
        const float w = crk_mask_weight(a.stage, region, i);
        if (w == 0 && !a.scan_all) {
            coverage.skip(i, CRK_INSIDE);
            continue;
        }
        const double d = coverage.load(in, i, crk_zone_of_weight(w)) - shift;
        sum_w += w;
        sum_wd += w * d;
        sum_wdd += w * d * d;
    }
    coverage.report();
    crk_sum_over_block(a, W, sum_w);
    crk_sum_over_block(a, WD, sum_wd);
    crk_sum_over_block(a, WDD, sum_wdd);
}

__global__ void crk_plain_background_value(const crk_plain_arguments a) {
    for (int64_t image = crk_first_index(); image < a.job.count; image += crk_grid_size()) {
        crk_record *record = crk_record_of(&a.job, image);
        const double sum_w = record->weight[CRK_PASS_MEASURE] = crk_sum_over_image(a, image, W);
        if (sum_w == 0) {
            record->flags |= CRK_FLAG_NO_BACKGROUND;
        } else {
            const double mean_d = crk_sum_over_image(a, image, WD) / sum_w;
            const double variance = crk_sum_over_image(a, image, WDD) / sum_w - mean_d * mean_d;
            record->fill_mean = crk_shift_of(crk_input_of(&a.job, image)) + mean_d +
                                crk_level_before(&a.job, image);
            record->fill_deviation = crk_fill_spreads(a.stage.fill) ? sqrt(fmax(variance, 0.0)) : 0;
        }
        if (!a.stage.writes && crk_has_operand(&a.job, CRK_OPERAND_BACKGROUND_VALUES)) {
            *crk_floats_of(&a.job, CRK_OPERAND_BACKGROUND_VALUES, image) = (float)record->fill_mean;
        }
    }
}
