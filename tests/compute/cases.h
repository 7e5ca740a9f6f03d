/* The one list of cases that serves every back end and every kind of test. A case is written for
 * any shape, so a new one joins the sweeps by being listed. With CRYOKERN_CASE set in the
 * environment, only the cases whose name and shape ("mask/noise 33x31x1*3") hold that text run. */
#ifndef CRK_TESTS_COMPUTE_CASES_H
#define CRK_TESTS_COMPUTE_CASES_H

#include "tests/compute/harness.h"

typedef struct case_walk {
    void (*visit)(const fixture *f, crk_options options);
    crk_options options;
    crk_shape shape;
    int64_t count;
    bool core_only;
} case_walk;

/* Each visits the cases of one family that fit the walk's shape. */
typedef void case_family(const case_walk *walk);
case_family mask_cases, normalize_cases, fourier_cases, distance_cases, chain_cases, all_cases;

/* particle_cases.c: gains and CTFs, spectra, the FSC, fills with a spectrum, shifts, boxes, and all
 * six. */
case_family gain_cases, spectrum_cases, fsc_cases, colored_cases, shift_cases, extract_cases,
    particle_cases;

#define CASE(case_name, ...) visit_case(walk, (test_case){.name = (case_name), __VA_ARGS__})

enum {
    OWN_CIRCLE = CRK_PER_IMAGE_CENTER | CRK_PER_IMAGE_RADIUS,
    OWN_ALL = OWN_CIRCLE | CRK_PER_IMAGE_ANGLES,
    OWN_SHIFT = CRK_PER_IMAGE_SHIFT | CRK_PER_IMAGE_SCALE
};

/* Lengths that suit a shape. */
typedef struct lengths {
    double longest;
    double radius, edge; /* of a mask; the radius is whole, so that some pixels lie right on it */
    double particle;     /* a radius for normalisation */
    double sphere, tube; /* of a helical mask; 0 where the box is too thin for one */
} lengths;

lengths lengths_for(crk_shape shape);

/* Whether it is a square or cube of more than one pixel. */
bool can_resize(crk_shape shape);

/* Visits one case, in the walk's shape and count. */
void visit_case(const case_walk *walk, test_case spec);

/* Visits a family in each of some shapes. */
void walk_shapes(case_walk walk, case_family *family, const crk_shape *shapes, size_t count);

/* The boxes that have a transform of their own on the GPU. */
enum { FAST_BOX_COUNT = 20 };
extern const int64_t fast_boxes[FAST_BOX_COUNT];

/* Fourier crops of a square to each of those boxes that is even and no larger. */
case_family crop_cases;

/* Resizes of oblong images, each in a shape of its own, between every mix of odd and even sides. */
case_family oblong_resize_cases;

/* Steps, as initializers that take further fields. */
#define BACKGROUND(...)                                                                            \
    { .kind = CRK_STEP_BACKGROUND, .radius = __VA_ARGS__ }
#define MASK(...)                                                                                  \
    { .kind = CRK_STEP_MASK, .radius = __VA_ARGS__ }
#define LOWPASS(...)                                                                               \
    { .kind = CRK_STEP_LOWPASS, .radius = __VA_ARGS__ }
#define HIGHPASS(...)                                                                              \
    { .kind = CRK_STEP_HIGHPASS, .radius = __VA_ARGS__ }
#define BFACTOR(value)                                                                             \
    { .kind = CRK_STEP_BFACTOR, .bfactor = (value) }
#define RESIZE(side)                                                                               \
    {                                                                                              \
        .kind = CRK_STEP_RESIZE, .box = {.nx = (side) }                                            \
    }
#define WINDOW(...)                                                                                \
    {                                                                                              \
        .kind = CRK_STEP_WINDOW, .box = { __VA_ARGS__ }                                            \
    }
#define STATISTICS(...)                                                                            \
    { .kind = CRK_STEP_STATISTICS, .radius = __VA_ARGS__ }
#define PARTICLE_STATISTICS(...)                                                                   \
    { .kind = CRK_STEP_PARTICLE_STATISTICS, .radius = __VA_ARGS__ }
#define NORMALIZE(...)                                                                             \
    { .kind = CRK_STEP_NORMALIZE, .radius = __VA_ARGS__ }
#define INVERT                                                                                     \
    { .kind = CRK_STEP_INVERT }
#define MAKE_MASK(...)                                                                             \
    { .kind = CRK_STEP_MAKE_MASK, .threshold = __VA_ARGS__ }
#define GAIN(group_count)                                                                          \
    { .kind = CRK_STEP_GAIN, .table = random_table, .groups = (group_count) }
#define PHASE_FLIP(...)                                                                            \
    { .kind = CRK_STEP_PHASE_FLIP, .pixel_size = __VA_ARGS__ }
#define PREMULTIPLY(...)                                                                           \
    { .kind = CRK_STEP_PREMULTIPLY_CTF, .pixel_size = __VA_ARGS__ }
#define SHIFT(...)                                                                                 \
    { .kind = CRK_STEP_SHIFT, __VA_ARGS__ }
#define EXTRACT(...)                                                                               \
    { .kind = CRK_STEP_EXTRACT, .fill = __VA_ARGS__ }
#define REPEAT_EDGE(...)                                                                           \
    {                                                                                              \
        .kind = CRK_STEP_REPEAT_EDGE, .box = { __VA_ARGS__ }                                       \
    }
#define POWER_SPECTRUM(...)                                                                        \
    { .kind = CRK_STEP_POWER_SPECTRUM, .groups = __VA_ARGS__ }
#define NOISE_SPECTRUM(...)                                                                        \
    { .kind = CRK_STEP_NOISE_SPECTRUM, .radius = __VA_ARGS__ }
#define FSC(...)                                                                                   \
    { .kind = CRK_STEP_FSC, .radius = __VA_ARGS__ }

#endif
