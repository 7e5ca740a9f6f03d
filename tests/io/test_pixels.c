/* Rounding, clamping, statistics and the search for NaN. */
#include "tests/io/support.h"

#include <float.h>

IO_SUITE(pixels);

enum { FINITE_HALVES = 0x7c00 };

static float half_value(int bits) {
    const int power = bits >> 10, fraction = bits & 1023;
    return power == 0 ? ldexpf((float)fraction, -24) : ldexpf((float)(1024 + fraction), power - 25);
}

static crk_writer *save_row(crk_pixel_type type, const float *pixels, int64_t count) {
    return save("a.mrc", WRITE_OPTIONS(.shape = {count, 1, 1}, .count = 1, .type = type), pixels);
}

static crk_write_summary summary_of(const crk_writer *writer) {
    crk_write_summary summary = {.size = sizeof summary};
    OK(crk_writer_summary(writer, &summary));
    return summary;
}

Test(pixels, every_float16_is_widened_exactly) {
    uint16_t *all = allocate(65536 * sizeof *all);
    for (int i = 0; i < 65536; i++) {
        all[i] = (uint16_t)i;
    }
    put_mrc("a.mrc", header_of(65536, 1, 1, 12), all, 65536 * sizeof *all);
    const float *pixels = load("a.mrc", NULL).pixels;
    for (int i = 0; i < 65536; i++) {
        const int size = i & 0x7fff;
        const float expected = size == FINITE_HALVES ? INFINITY : half_value(size);
        const bool right = size > FINITE_HALVES ? isnan(pixels[i]) : fabsf(pixels[i]) == expected;
        if (!right || (signbit(pixels[i]) != 0) != (i != size)) {
            cr_assert_fail("%#x became %g", i, pixels[i]);
        }
    }
}

Test(pixels, float16_rounds_to_nearest_and_ties_to_even) {
    enum { EACH = 8, COUNT = (FINITE_HALVES - 1) * EACH };
    float *given = allocate(COUNT * sizeof(float)), *expected = allocate(COUNT * sizeof(float));
    for (int i = 0; i < COUNT; i++) {
        const int bits = i / EACH;
        const float low = half_value(bits), high = half_value(bits + 1), tie = (low + high) / 2;
        const float sign = i % EACH < 4 ? 1 : -1;
        given[i] = sign * (float[]){low, nextafterf(tie, 0), tie, nextafterf(tie, high)}[i % 4];
        expected[i] = sign * (float[]){low, low, bits % 2 == 0 ? low : high, high}[i % 4];
    }
    const crk_writer *writer = save_row(CRK_PIXEL_FLOAT16, given, COUNT);
    expect_pixels(load("a.mrc", NULL), expected, COUNT);
    cr_assert(summary_of(writer).clamped == 0 && summary_of(writer).vanished == 4);
    cr_assert_null(crk_writer_warning(writer, 0));
}

Test(pixels, what_float16_cannot_hold_is_counted) {
    const float given[] = {65504, 65505, -1e30F, INFINITY, 1e-9F, 0};
    const crk_writer *writer = save_row(CRK_PIXEL_FLOAT16, given, 6);
    expect_pixels(load("a.mrc", NULL), (float[]){65504, 65504, -65504, 65504, 0, 0}, 6);
    MENTIONS(crk_writer_warning(writer, 0), "a.mrc", "3 pixels", "65504", "clamped");
    MENTIONS(crk_writer_warning(writer, 1), "1 of 5", "vanished");
    cr_assert(summary_of(writer).minimum == -65504 && header_in("a.mrc").reals[MAXIMUM] == 65504);
}

Test(pixels, integers_round_and_clamp) {
    const float given[] = {-1e30F, -128.4F, -2.5F, 0.4F, 1.5F, 127.5F, 70000, NAN};
    cr_assert_eq(summary_of(save_row(CRK_PIXEL_INT8, given, 8)).clamped, 4);
    expect_pixels(load("a.mrc", NULL), (float[]){-128, -128, -2, 0, 2, 127, 127, 0}, 8);
    cr_assert_eq(summary_of(save_row(CRK_PIXEL_UINT16, given, 8)).clamped, 5);
    expect_pixels(load("a.mrc", NULL), (float[]){0, 0, 0, 0, 2, 128, 65535, 0}, 8);
}

Test(pixels, statistics_hold_at_any_scale_and_offset) {
    const float ranges[][2] = {{-1, 1},         {58000, 60000},    {1e7F, 1e7F + 3},
                               {-1e38F, 1e38F}, {1e-45F, 1e-42F},  {-3e-3F, -1e-3F},
                               {0.1F, 0.1F},    {FLT_MAX, FLT_MAX}};
    enum { COUNT = 100003 };
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        const float *pixels = random_pixels(COUNT, ranges[i][0], ranges[i][1]);
        long double sum = 0, squares = 0;
        float least = INFINITY, greatest = -INFINITY;
        for (int k = 0; k < COUNT; k++) {
            sum += pixels[k];
            least = fminf(least, pixels[k]);
            greatest = fmaxf(greatest, pixels[k]);
        }
        const long double mean = sum / COUNT;
        for (int k = 0; k < COUNT; k++) {
            squares += (pixels[k] - mean) * (pixels[k] - mean);
        }
        const double deviation = sqrt((double)(squares / COUNT));
        const crk_write_summary summary = summary_of(save_row(CRK_PIXEL_FLOAT32, pixels, COUNT));
        NEAR(summary.mean, (double)mean, 1e-12 * fabsf(greatest));
        NEAR(summary.deviation, deviation, 1e-5 * deviation);
        const header head = header_in("a.mrc");
        cr_assert(head.reals[MINIMUM] == least && head.reals[MAXIMUM] == greatest);
        cr_assert(head.reals[MEAN] == (float)summary.mean &&
                  head.reals[DEVIATION] == (float)summary.deviation);
    }
}

Test(pixels, statistics_with_a_nan_are_marked_unknown) {
    cr_assert(isnan(summary_of(save_row(CRK_PIXEL_FLOAT16, (float[]){1, NAN, 2}, 3)).mean));
    const header head = header_in("a.mrc");
    cr_assert(head.reals[MAXIMUM] < head.reals[MINIMUM] && head.reals[MEAN] < head.reals[MAXIMUM] &&
              head.reals[DEVIATION] < 0);
    cr_assert(isnan(load("a.mrc", NULL).pixels[1]));
}

Test(pixels, the_first_nonfinite_pixel_is_found_anywhere) {
    enum { COUNT = 9001 };
    float *pixels = random_pixels(COUNT, 0, FLT_MAX);
    cr_assert_eq(crk_find_nonfinite(pixels, COUNT), -1);
    for (int at = COUNT - 1; at >= 0; at -= 9) {
        pixels[at] = (float[]){NAN, -NAN, INFINITY, -INFINITY}[at % 4];
        cr_assert(crk_find_nonfinite(pixels, COUNT) == at && crk_find_nonfinite(pixels, at) == -1);
    }
}

Test(pixels, nonfinite_pixels_are_replaced) {
    float some[] = {1, NAN, 3, -INFINITY}, all[] = {NAN, INFINITY}, other[] = {NAN, 5};
    cr_assert(crk_replace_nonfinite(some, 4, NAN) == 2 && some[1] == 2 && some[3] == 2);
    cr_assert(crk_replace_nonfinite(all, 2, NAN) == 2 && all[0] == 0 && all[1] == 0);
    cr_assert(crk_replace_nonfinite(other, 2, 7) == 1 && other[0] == 7 && other[1] == 5);
}
