/* The GPU's own transform, at every side that its rule takes in. */
#include "bench/sides.h"
#include "tests/compute/suite.h"
#include "tests/compute/views.h"

/* Eight lines and the turns of a larger side do not fit in 64 KB. */
static bool fits(int64_t side) {
    return current_view() == NULL || current_view()->shared_bytes > 64 << 10 || side < 800;
}

/* An audit also shows that every load and store of every step was made once. */
static void check_own_transform(const fixture *f, crk_options options) {
    options.audit = f->spec.count * pixels_of(f->spec.shape) < 1 << 22;
    crk_plan *plan = must_plan(f, options);
    if (plan == NULL) {
        return;
    }
    const char *how = crk_plan_describe(plan);
    check(!fits(f->spec.shape.nx) ||
              (strstr(how, "our own transforms") != NULL && strstr(how, "cuFFT") == NULL),
          f->name, "it is planned as %s", how);
    run_mode mode = native_mode(options.backend);
    mode.in_place = f->spec.shape.nx % 3 == 0;
    outcome reference = run_reference(f);
    outcome found = run_plan(plan, f, mode);
    check_close(&found, &reference);
    outcome_free(&found);
    outcome_free(&reference);
    crk_plan_destroy(plan);
}

/* An even side of the rule, which wanders over all that are smaller. */
static int64_t side_below(int64_t side) {
    int64_t smaller = (side * 37 + 11) % (side - 1) / 2 * 2;
    while (smaller >= LEAST_SIDE && !is_two_factor_side(smaller)) {
        smaller -= 2;
    }
    return smaller < 4 ? 4 : smaller;
}

/* The whole band, a part that ends anywhere in a bundle, and a crop. */
static void check_side(crk_options options, crk_shape shape, int64_t count) {
    const case_walk walk = {check_own_transform, options, shape, count, false};
    const double n = (double)shape.nx;
    visit_case(&walk, (test_case){"highpass", .steps = {HIGHPASS(3, .edge = 4)}});
    visit_case(&walk,
               (test_case){"sharpen", .steps = {LOWPASS(0.27 * n, .edge = 4), BFACTOR(-30)}});
    visit_case(&walk, (test_case){"crop", .steps = {HIGHPASS(2), RESIZE(side_below(shape.nx))}});
}

/* In four tests, which can run side by side. */
static void check_squares(crk_options options, int quarter) {
    int found = 0;
    for (int64_t side = LEAST_SIDE; side <= MOST_SIDE; side++) {
        if (is_two_factor_side(side) && found++ % 4 == quarter) {
            check_side(options, (crk_shape){side, side, 1}, side < 300 ? 3 : 1);
        }
    }
    check(found == 298, "sides", "there are %d", found);
}

ON_CUDA(squares_1, check_squares(options, 0))
ON_CUDA(squares_2, check_squares(options, 1))
ON_CUDA(squares_3, check_squares(options, 2))
ON_CUDA(squares_4, check_squares(options, 3))

/* Each size of kernel, with odd and even factors and long primes. */
static void check_cubes(crk_options options) {
    const int64_t sides[] = {64, 65, 69, 77, 87, 90, 104, 124, 136, 150};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        check_side(options, (crk_shape){sides[i], sides[i], sides[i]}, sides[i] < 100 ? 2 : 1);
    }
}

ON_CUDA(cubes, check_cubes(options))

/* More images than the ring has slots, and more maps than the band has room for. */
static void check_long_batches(crk_options options) {
    check_side(options, (crk_shape){72, 72, 1}, 3000);
    visit_case(&(case_walk){check_own_transform, options, {64, 64, 64}, 110, false},
               (test_case){"highpass", .steps = {HIGHPASS(3, .edge = 4)}});
}

ON_CUDA(long_batches, check_long_batches(options))
