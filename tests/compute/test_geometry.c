/* Each image's own geometry at its most awkward. The reference puts each pixel in its zone by the
 * definition, and its run fails unless the host's intervals count the same. A fast back end must
 * then agree with it in counts and in pixels. */
#include <math.h>
#include <stdlib.h>

#include "tests/compute/suite.h"

enum { OWN = CRK_PER_IMAGE_CENTER | CRK_PER_IMAGE_RADIUS | CRK_PER_IMAGE_ANGLES };

static unsigned short random_state[3];

static double between(double low, double high) {
    return low + (high - low) * erand48(random_state);
}

static size_t one_of(size_t count) {
    return (size_t)nrand48(random_state) % count;
}

/* Mostly a right angle, or so close to one that a tube barely crosses the rows or grazes them. */
static double awkward_angle(void) {
    static const double offsets[] = {0, 0, 0, 0, 1e-300, 1e-13, 1e-9, 1e-6, 1e-3, 0.3, 30, 45};
    const double offset = one_of(4) == 0 ? between(0, 90) : offsets[one_of(COUNT_OF(offsets))];
    return 90 * ((double)one_of(6) - 2) + (one_of(2) == 0 ? offset : -offset);
}

static double awkward_coordinate(int64_t side, size_t kind) {
    const double anywhere = between(-0.3, 0.3) * (double)side;
    const double kinds[] = {0,        round(anywhere), round(2 * anywhere) / 2,
                            anywhere, 6 * anywhere,    round(anywhere) + between(-1e-13, 1e-13)};
    return side > 1 ? kinds[kind] : 0;
}

/* The distance of some pixel from the centre, as the zones define it. */
static double distance_of_a_pixel(crk_shape shape, const double center[3]) {
    const int64_t sides[] = {shape.nx, shape.ny, shape.nz};
    double at[3];
    for (int axis = 0; axis < 3; axis++) {
        const int64_t index = (int64_t)one_of((size_t)sides[axis]) - sides[axis] / 2;
        at[axis] = (double)index - center[axis];
    }
    return sqrt(at[0] * at[0] + (at[1] * at[1] + at[2] * at[2]));
}

/* Mostly one that puts a pixel on the inner or the outer boundary, or one rounding beside it. */
static double awkward_radius(crk_shape shape, const double center[3], double edge) {
    const double exact = distance_of_a_pixel(shape, center);
    const double radii[] = {exact,        nextafter(exact, 0), nextafter(exact, INFINITY),
                            exact - edge, round(exact),        between(0, 1) * exact};
    static const double extremes[] = {0, 1e-200, 0.4, 1e7, 1e15, 1e300};
    return one_of(8) == 0 ? extremes[one_of(COUNT_OF(extremes))] : radii[one_of(COUNT_OF(radii))];
}

static crk_geometry awkward_geometry(crk_shape shape, const crk_step *step) {
    const size_t kind = one_of(6);
    crk_geometry own = {.psi = awkward_angle(), .tilt = awkward_angle()};
    own.center[0] = awkward_coordinate(shape.nx, kind);
    own.center[1] = awkward_coordinate(shape.ny, kind);
    own.center[2] = awkward_coordinate(shape.nz, kind);
    const size_t move = one_of(10);
    if (move == 0) {
        own.center[one_of(2)] = round(between(-1, 1) * (double)CRK_MAX_SIDE);
    } else if (move < 3) {
        /* What lay on the tube's axis now lies on its surface, to within rounding. */
        own.center[0] += step->tube_radius * sin(own.psi * M_PI / 180);
        own.center[1] += step->tube_radius * cos(own.psi * M_PI / 180);
    }
    own.radius =
        fmin(fmax(awkward_radius(shape, own.center, step->edge), step->tube_radius), step->radius);
    return own;
}

/* The step's radius is the most that an image may have. */
static void check_awkward(crk_options options, const char *name, crk_shape shape, crk_step step) {
    step.per_image = OWN;
    const test_case spec = {name, shape, 600000 / pixels_of(shape), {step}, .data = DATA_NOISE};
    fixture f = fixture_of(&spec);
    for (int64_t image = 0; image < spec.count; image++) {
        f.geometry[image] = awkward_geometry(shape, &step);
    }
    outcome reference = run_reference(&f);
    outcome found = run_case(&f, options, native_mode(options.backend));
    check_close(&found, &reference);
    outcome_free(&found);
    outcome_free(&reference);
    fixture_free(&f);
}

/* Among the shapes are several blocks of the host's rows, and several parts of the CPU's. */
static void check_all_awkward(crk_options options) {
    static const crk_shape shapes[] = {{16, 16, 1},  {33, 27, 1},  {13, 300, 1}, {260, 140, 1},
                                       {11, 11, 11}, {14, 13, 12}, {36, 35, 34}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const crk_shape shape = shapes[i];
        const double thinnest =
            fmin((double)shape.nx, (double)(shape.nz > 1 ? shape.nz : shape.ny));
        const double half = floor((thinnest - 1) / 2), tube = floor(half / 2);
        check_awkward(options, "hard", shape, (crk_step)MASK(1e300, .edge = 0));
        check_awkward(options, "soft", shape, (crk_step)MASK(1e300, .edge = 3));
        check_awkward(options, "hard tube", shape, (crk_step)MASK(half, .tube_radius = tube));
        check_awkward(options, "soft tube", shape,
                      (crk_step)MASK(half, .edge = 2, .tube_radius = tube));
        check_awkward(options, "ramp", shape, (crk_step)NORMALIZE(half));
        check_awkward(options, "tube ramp", shape, (crk_step)NORMALIZE(half, .tube_radius = tube));
        check_awkward(options, "thin tube", shape, (crk_step)NORMALIZE(half, .tube_radius = 1e-20));
    }
}

ON_FAST(awkward_geometry, check_all_awkward(options))

static void check_on_baseline_vectors(crk_options options) {
    setenv("CRYOKERN_CPU_VECTORS", "baseline", 1);
    check_all_awkward(options);
}

ON_CPU(awkward_geometry_on_baseline_vectors, check_on_baseline_vectors(options))

/* Threads read so long a batch in parts, and the first bad image is still the one that is named. */
static void check_first_bad_image(crk_options options) {
    const test_case spec = {
        "bad", {8, 8, 1}, 4000, {NORMALIZE(3, .per_image = OWN)}, .data = DATA_NOISE};
    fixture f = fixture_of(&spec);
    f.first_image = 0;
    f.geometry[2999].center[0] = NAN;
    f.geometry[3500].radius = -1;
    options.threads = 4;
    outcome o = run_case(&f, options, native_mode(options.backend));
    check_status(&o, CRK_ERROR_ARGUMENT);
    check(strstr(o.message, "image 2999: the centre's x") != NULL, o.label, "%s", o.message);
    outcome_free(&o);
    fixture_free(&f);
}

ON_FAST(the_first_bad_geometry_is_named, check_first_bad_image(options))
