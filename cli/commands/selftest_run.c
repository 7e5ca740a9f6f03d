/* One case of the self-test, run in every way in which a GPU is known to go wrong. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands/selftest.h"

const float selftest_weights[1] = {0};
const float selftest_table[1] = {0};

static const double tolerance = 1e-5;

typedef struct trial {
    const selftest_case *test;
    selftest_verdict *verdict;
    crk_step steps[SELFTEST_STEPS];
    size_t step_count;
    int64_t input_pixels, output_pixels; /* in one image; no case enlarges it */
    int32_t shells;
    float *input, *fills, *weights, *table;
    uint16_t *float16;
    crk_geometry *geometry;
    bool takes_geometry, extracts;
    /* From the reference, from the back end as users run it, and from the run under way. */
    float *wanted, *usual, *output;
    crk_result *wanted_results, *results;
    float *wanted_spectra, *spectra; /* zeros unless the case measures them */
    float *wanted_curves, *curves;   /* the same */
    int64_t curve_values;            /* of one image */
} trial;

__attribute__((format(printf, 2, 3))) static bool fail(trial *t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(t->verdict->failure, sizeof t->verdict->failure, format, arguments);
    va_end(arguments);
    return false;
}

static void fill_inputs(trial *t) {
    unsigned short state[3] = {1, 2, 3};
    for (int64_t i = 0; i < t->test->count * t->input_pixels; i++) {
        const double outlier = i % 97 == 0 ? 9 : 0;
        t->input[i] = (float)(2 * erand48(state) + outlier);
        t->fills[i] = (float)erand48(state);
    }
    for (int64_t i = 0; i < t->input_pixels; i++) {
        t->weights[i] = (float)fmin(1, fmax(0, 3 * erand48(state) - 1));
    }
    for (int32_t i = 0; i < SELFTEST_GROUPS * t->shells; i++) {
        t->table[i] = (float)erand48(state);
    }
    for (int64_t image = 0; image < t->test->count; image++) {
        crk_geometry *own = &t->geometry[image];
        own->center[0] = 4 * erand48(state) - 2;
        own->center[1] = 4 * erand48(state) - 2;
        own->radius = t->test->steps[0].radius * (1 - erand48(state) / 4);
        own->psi = 360 * erand48(state);
        own->tilt = 180 * erand48(state);
        own->shift[0] = round(4 * own->center[0]);
        own->shift[1] = round(4 * own->center[1]);
        own->scale = 0.5 + erand48(state);
        own->coordinate[0] = (double)t->test->shape.nx * erand48(state);
        own->coordinate[1] = (double)t->test->shape.ny * erand48(state);
        own->group = image % SELFTEST_GROUPS;
        own->ctf = (crk_ctf){300, 2.7, 0.1, 1e4 * (1 + erand48(state)), 1.5e4, own->psi, 0, 5, 0};
    }
}

static bool prepare(trial *t) {
    const crk_shape shape = t->test->shape;
    const size_t count = (size_t)t->test->count;
    t->input_pixels = shape.nx * shape.ny * shape.nz;
    const size_t pixels = (size_t)t->input_pixels;
    t->shells = crk_shell_count(shape);
    const size_t shells = (size_t)t->shells;
    t->curve_values = CRK_FSC_CURVES * (shape.nx / 2 + 1);
    const size_t curves = count * (size_t)t->curve_values;
    t->input =
        calloc(5 * count * pixels + pixels + (2 * count + SELFTEST_GROUPS) * shells + 2 * curves,
               sizeof(float));
    t->geometry = calloc(count, sizeof *t->geometry);
    t->results = calloc(2 * count * SELFTEST_STEPS, sizeof *t->results);
    t->float16 = calloc(count * pixels, sizeof *t->float16);
    if (t->input == NULL || t->float16 == NULL || t->geometry == NULL || t->results == NULL) {
        return fail(t, "out of memory");
    }
    t->wanted = t->input + count * pixels;
    t->usual = t->wanted + count * pixels;
    t->output = t->usual + count * pixels;
    t->fills = t->output + count * pixels;
    t->weights = t->fills + count * pixels;
    t->wanted_spectra = t->weights + pixels;
    t->spectra = t->wanted_spectra + count * shells;
    t->wanted_curves = t->spectra + count * shells;
    t->curves = t->wanted_curves + curves;
    t->table = t->curves + curves;
    t->wanted_results = t->results + count * SELFTEST_STEPS;
    fill_inputs(t);
    for (; t->step_count < SELFTEST_STEPS && t->test->steps[t->step_count].kind; t->step_count++) {
        crk_step *step = &t->steps[t->step_count];
        *step = t->test->steps[t->step_count];
        step->size = sizeof *step;
        step->weights = step->weights == selftest_weights ? t->weights : NULL;
        if (step->table == selftest_table) {
            step->table = t->table;
            step->shells = t->shells;
        }
        t->extracts |= step->kind == CRK_STEP_EXTRACT;
        t->takes_geometry |=
            step->per_image != 0 || step->groups > 0 || step->pixel_size > 0 || t->extracts;
    }
    return true;
}

static void note_audit(const trial *t, const crk_plan *plan) {
    crk_summary summary = {.size = sizeof summary};
    for (size_t i = 0; i < t->step_count && crk_plan_summary(plan, i, &summary) == CRK_OK; i++) {
        t->verdict->audited += summary.audited;
    }
}

/* Keeps those of the first plan that has any, which is the one without audit or forced grid. */
static void note_kernels(selftest_verdict *verdict, const crk_plan *plan) {
    if (verdict->kernel_count > 0) {
        return;
    }
    crk_kernel_info info = {.size = sizeof info};
    for (size_t i = 0; i < SELFTEST_KERNELS && i < crk_plan_kernel_count(plan) &&
                       crk_plan_kernel(plan, i, &info) == CRK_OK;
         i++) {
        selftest_kernel *kernel = &verdict->kernels[verdict->kernel_count++];
        (void)snprintf(kernel->name, sizeof kernel->name, "%s", info.name);
        kernel->registers = info.registers;
    }
}

/* The reference converts a batch's input to float16, or its output back. */
static crk_status convert(const trial *t, crk_batch batch, bool to_float16) {
    crk_options options = crk_default_options();
    options.backend = CRK_BACKEND_REFERENCE;
    options.float16_input = !to_float16;
    options.float16_output = to_float16;
    crk_plan *plan = NULL;
    crk_status status = crk_plan_create(&plan, t->test->shape, NULL, 0, &options);
    status = status == CRK_OK ? crk_run(plan, &batch) : status;
    crk_plan_destroy(plan);
    return status == CRK_ERROR_NONFINITE ? CRK_OK : status;
}

static crk_status run_in_float16(const trial *t, crk_plan *plan, crk_batch batch) {
    batch.float16_input = batch.float16_output = t->float16;
    crk_status status = convert(t, batch, true);
    status = status == CRK_OK ? crk_run(plan, &batch) : status;
    const crk_status widened = convert(t, batch, false);
    return status == CRK_OK ? widened : status;
}

/* Runs the images from `first` on, into an output of NaNs. */
static crk_status run_batch(trial *t, crk_plan *plan, int64_t first, bool in_place) {
    const crk_shape shape = crk_plan_output_shape(plan);
    t->output_pixels = shape.nx * shape.ny * shape.nz;
    const int64_t count = t->test->count - first;
    crk_batch batch = crk_batch_of(t->input + (t->extracts ? 0 : first * t->input_pixels),
                                   t->output + first * t->output_pixels, count);
    memset(batch.output, 0xFF, (size_t)(count * t->output_pixels) * sizeof(float));
    if (in_place && t->output_pixels == t->input_pixels) {
        batch.input =
            memcpy(batch.output, batch.input, (size_t)(count * t->input_pixels) * sizeof(float));
    }
    batch.first_image = first;
    batch.fill_values = t->fills + first;
    batch.fill_images = batch.partners = t->fills + first * t->input_pixels;
    batch.spectra = t->spectra + first * t->shells;
    batch.curves = t->curves + first * t->curve_values;
    batch.geometry = t->takes_geometry ? t->geometry + first : NULL;
    batch.results = t->results + (size_t)first * t->step_count;
    return t->test->float16 ? run_in_float16(t, plan, batch) : crk_run(plan, &batch);
}

static crk_status run(trial *t, crk_options options, int64_t first, bool in_place) {
    crk_plan *plan = NULL;
    options.expected_images = t->test->count;
    options.max_pending = 1;
    options.float16_input = options.float16_output = t->test->float16;
    crk_status status = crk_plan_create(&plan, t->test->shape, t->steps, t->step_count, &options);
    if (status == CRK_OK) {
        note_kernels(t->verdict, plan);
        status = run_batch(t, plan, first, in_place);
        note_audit(t, plan);
    }
    crk_plan_destroy(plan);
    return status;
}

static size_t output_bytes(const trial *t, int64_t images) {
    return (size_t)(images * t->output_pixels) * sizeof(float);
}

static double largest(const float *pixels, int64_t count) {
    double most = 0;
    for (int64_t i = 0; i < count; i++) {
        most = fmax(most, fabsf(pixels[i]));
    }
    return most;
}

static bool is_near(trial *t, double found, double wanted, double scale) {
    const double error = fabs(found - wanted) / scale;
    t->verdict->error = fmax(t->verdict->error, error);
    return error <= tolerance;
}

static bool compare_image(trial *t, int64_t image) {
    const float *found = t->output + image * t->output_pixels;
    const float *wanted = t->wanted + image * t->output_pixels;
    const double scale = fmax(largest(t->input + image * t->input_pixels, t->input_pixels),
                              largest(wanted, t->output_pixels));
    for (int64_t i = 0; i < t->output_pixels; i++) {
        if (!is_near(t, found[i], wanted[i], scale)) {
            return fail(t, "pixel %lld of image %lld is %.9g, and %.9g in the reference",
                        (long long)i, (long long)image, found[i], wanted[i]);
        }
    }
    for (size_t step = 0; step < t->step_count; step++) {
        const crk_result *a = &t->results[(size_t)image * t->step_count + step];
        const crk_result *b = &t->wanted_results[(size_t)image * t->step_count + step];
        if (memcmp(&a->coverage, &b->coverage, sizeof a->coverage) != 0 || a->flags != b->flags ||
            a->dust != b->dust || !is_near(t, a->mean, b->mean, scale) ||
            !is_near(t, a->deviation, b->deviation, scale) ||
            !is_near(t, a->residual, b->residual, scale) ||
            !is_near(t, a->minimum, b->minimum, scale) ||
            !is_near(t, a->maximum, b->maximum, scale)) {
            return fail(t, "the coverage or statistics of image %lld are not the reference's",
                        (long long)image);
        }
    }
    return true;
}

/* By amplitude, of which the mean is left to dwarf no other. */
static bool compare_spectra(trial *t, int64_t image) {
    const float *found = t->spectra + image * t->shells;
    const float *wanted = t->wanted_spectra + image * t->shells;
    const double strongest = largest(wanted + 1, t->shells - 1);
    for (int32_t shell = 0; strongest > 0 && shell < t->shells; shell++) {
        if (!is_near(t, sqrt((double)found[shell]), sqrt((double)wanted[shell]),
                     sqrt(fmax(strongest, wanted[shell])))) {
            return fail(t, "shell %d of image %lld has the power %.9g, and %.9g in the reference",
                        shell, (long long)image, found[shell], wanted[shell]);
        }
    }
    return true;
}

static bool compare_curves(trial *t, int64_t image) {
    for (int64_t i = image * t->curve_values; i < (image + 1) * t->curve_values; i++) {
        if (!is_near(t, t->curves[i], t->wanted_curves[i], 1)) {
            return fail(t, "image %lld has an FSC of %.9g where the reference has %.9g",
                        (long long)image, t->curves[i], t->wanted_curves[i]);
        }
    }
    return true;
}

static bool compare_images(trial *t, int64_t first) {
    bool good = true;
    for (int64_t image = first; good && image < t->test->count; image++) {
        good = compare_image(t, image) && compare_spectra(t, image) && compare_curves(t, image);
    }
    return good;
}

/* Leaves zeros, so that the next run must write its own. */
static void move_floats(float *to, float *from, int64_t count) {
    memcpy(to, from, (size_t)count * sizeof *from);
    memset(from, 0, (size_t)count * sizeof *from);
}

static bool agrees_with_reference(trial *t, crk_options options) {
    crk_options reference = options;
    reference.backend = CRK_BACKEND_REFERENCE;
    if (run(t, reference, 0, false) != CRK_OK) {
        return fail(t, "in the reference: %s", crk_last_error());
    }
    memcpy(t->wanted, t->output, output_bytes(t, t->test->count));
    move_floats(t->wanted_spectra, t->spectra, t->test->count * t->shells);
    move_floats(t->wanted_curves, t->curves, t->test->count * t->curve_values);
    memcpy(t->wanted_results, t->results,
           (size_t)t->test->count * t->step_count * sizeof *t->results);
    if (run(t, options, 0, false) != CRK_OK) {
        return fail(t, "%s", crk_last_error());
    }
    memcpy(t->usual, t->output, output_bytes(t, t->test->count));
    return compare_images(t, 0);
}

static bool has_usual_bits(trial *t, int64_t first, const char *how) {
    const int64_t start = first * t->output_pixels;
    return memcmp(t->output + start, t->usual + start, output_bytes(t, t->test->count - first)) ==
               0 ||
           fail(t, "%s: the pixels differ from those of the usual run", how);
}

static bool repeats(trial *t, crk_options options) {
    const struct {
        const char *how;
        int32_t audit, blocks, threads;
        bool moved; /* in place, and without the first image */
    } ways[] = {{"in audit mode", 1, 0, 0, false},
                {"in audit mode, in place, in another batch and on a small grid", 1, 3, 96, true},
                {"with blocks of 1024 threads", 0, 0, 1024, false}};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        options.audit = ways[i].audit;
        options.grid_blocks = ways[i].blocks;
        options.block_threads = ways[i].threads;
        const crk_status status = run(t, options, ways[i].moved, ways[i].moved);
        /* A kernel may have too many registers for the largest block, as long as it says so. */
        if (status == CRK_ERROR_LAUNCH && ways[i].threads == 1024) {
            continue;
        }
        if (status != CRK_OK) {
            return fail(t, "%s: %s", ways[i].how, crk_last_error());
        }
        /* The order of a plain kernel's sums follows its grid. */
        const bool reordered = options.plain_kernels && ways[i].threads > 0;
        if (reordered ? !compare_images(t, ways[i].moved)
                      : !has_usual_bits(t, ways[i].moved, ways[i].how)) {
            return false;
        }
    }
    return true;
}

static bool confines_nan(trial *t, crk_options options) {
    for (int64_t i = 0; i < t->input_pixels; i++) {
        t->input[i] = NAN;
    }
    if (run(t, options, 0, false) != CRK_ERROR_NONFINITE ||
        !(t->results->flags & CRK_FLAG_NONFINITE)) {
        return fail(t, "an image of NaNs was not flagged");
    }
    return t->extracts || has_usual_bits(t, 1, "beside an image of NaNs");
}

bool selftest_run(const selftest_case *test, crk_options options, selftest_verdict *verdict) {
    trial t = {.test = test, .verdict = verdict};
    memset(verdict, 0, sizeof *verdict);
    const bool good = prepare(&t) && agrees_with_reference(&t, options) && repeats(&t, options) &&
                      confines_nan(&t, options);
    free(t.input);
    free(t.float16);
    free(t.geometry);
    free(t.results);
    return good;
}
