/* Lengths in percent, and the table of docs/masks.md against each package's own formula. */
#include "tests/cli/images.h"

SCRATCH_SUITE(other_masks);

/* ASPIRE's default radius and width for this box. */
enum { SIDE = 100, RADIUS = 45, WIDTH = 5 };

static double raised_cosine(double beyond) {
    return (1 - cos(M_PI * fmin(fmax(beyond / WIDTH, 0), 1))) / 2;
}

static double cistem(double r) {
    return raised_cosine(r - (RADIUS - WIDTH / 2.0));
}

static double warp(double r) {
    return raised_cosine(r - RADIUS);
}

static double cryodrgn(double r) {
    return fmin(fmax((2 * r / SIDE - 0.85) / 0.14, 0), 1);
}

static double aspire(double r) {
    return 0.5 + 0.5 * erf(1.782 * (r - RADIUS) / WIDTH);
}

static double eman2(double r) {
    return 1 - exp(-pow(fmax(0, r - RADIUS) / WIDTH, 2));
}

/* The largest difference between the weights of these flags and a package's; NaN if any is. */
static double miss(double (*weight)(double r), const char *flags) {
    const images ones = pattern((crk_shape){SIDE, SIDE, 1}, 1, 2);
    for (int i = 0; i < SIDE * SIDE; i++) {
        ones.pixels[i] = 1;
    }
    save("ones.mrcs", ones);
    succeeds("process ones.mrcs out.mrcs --mask-fill 0 %s", flags);
    const images masked = load("out.mrcs");
    double largest = 0;
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            const double r = hypot(x - SIDE / 2.0, y - SIDE / 2.0);
            const double difference = fabs(1 - weight(r) - *pixel_of(masked, 0, x, y));
            largest = isnan(largest) || difference <= largest ? largest : difference;
        }
    }
    return largest;
}

static const char *in_pixels(double diameter, double edge) {
    return text_of("--mask-diameter %gpx --mask-edge %g", diameter, edge);
}

Test(other_masks, exact_conversions) {
    expect_near(miss(cistem, in_pixels(2 * RADIUS - WIDTH, WIDTH)), 0, 1e-6);
    expect_near(miss(warp, in_pixels(2 * RADIUS, WIDTH)), 0, 1e-6);
    expect_near(miss(cryodrgn, "--mask-diameter 85% --mask-edge 7% --mask-profile linear"), 0,
                1e-6);
}

/* To the digits that the manual gives. */
Test(other_masks, stated_misses) {
    expect_near(miss(aspire, in_pixels(2 * RADIUS - 1.7 * WIDTH, 1.7 * WIDTH)), 0.02, 0.005);
    expect_near(miss(eman2, in_pixels(2 * RADIUS, 1.75 * WIDTH)), 0.06, 0.005);
    expect_near(miss(cryodrgn, "--mask-diameter 85% --mask-edge 7% --mask-profile cosine"), 0.105,
                0.0005);
}

Test(other_masks, a_percentage_is_of_the_shortest_side_of_the_output) {
    static const char *const cases[][3] = {
        {"", "--mask-diameter 50% --mask-edge 10%", "--mask-diameter 20px --mask-edge 4"},
        {"--resize 30", "--mask-diameter 50%", "--mask-diameter 10px"},
        {"--resize 30 --window 50 --normalize", "--bg-diameter 20%", "--bg-diameter 10px"},
        {"--normalize", "--tube-diameter 25% --bg-tube-diameter 50%",
         "--tube-diameter 10px --bg-tube-diameter 20px"}};
    save("in.mrcs", pattern((crk_shape){60, 40, 1}, 2, 0));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        succeeds("process in.mrcs share.mrcs %s %s", cases[i][0], cases[i][1]);
        succeeds("process in.mrcs pixels.mrcs %s %s", cases[i][0], cases[i][2]);
        expect_same(load("share.mrcs"), load("pixels.mrcs"));
    }
}

Test(other_masks, extract_takes_the_same_flags) {
    static const char boxes[] = "--coord-suffix .txt --box 32 --resize 20";
    static const char window[] = "--mask-diameter 85% --mask-edge 7% --mask-profile linear";
    make_micrographs();
    expect_words(
        succeeds("extract m.star one/p.star %s %s --mask-fill 0 --verify", boxes, window).out,
        "diameter 17 px|linear edge 1.4 px");
    succeeds("extract m.star raw/p.star %s", boxes);
    succeeds("process raw/p.star two/p.star %s --mask-fill 0", window);
    expect_same_particles("one/p.star", "two/p.star");
    is_misuse("--recenter-at", "extract m.star o.star --box 32 --recenter-at 1,2,3%%");
}
