/* cryokern selftest: audits every kernel on this machine against the reference. */
#include "cli/commands/selftest.h"

#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/message.h"
#include "cli/options/flags.h"

#define STEP(name, ...)                                                                            \
    { .kind = CRK_STEP_##name, __VA_ARGS__ }
#define CIRCLE .radius = 20, .edge = 5
#define OWN (CRK_PER_IMAGE_CENTER | CRK_PER_IMAGE_RADIUS | CRK_PER_IMAGE_ANGLES)
#define ODD_STACK {67, 61, 1}, 3
/* Rows of whole vectors have kernels of their own, as have images beyond 512 x 512 pixels. */
#define EVEN_STACK {68, 60, 1}, 3
/* On the H100 several blocks hold such an image, except on the small grid. */
#define CLUSTERS {140, 140, 1}, 3
#define LARGE(nx) {nx, 520, 1}, 2
#define MAPS {33, 32, 35}, 2
#define TABLE .table = selftest_table, .groups = SELFTEST_GROUPS
#define BOX_64 {64, 64, 1}, 3
/* It has no two factors, so it goes through cuFFT. */
#define BOX_67 {67, 67, 1}, 3
#define LOWPASS_OF(side)                                                                           \
    {                                                                                              \
        "low-pass, box " #side, {side, side, 1}, 2, .steps = {                                     \
            STEP(LOWPASS, .radius = 0.3 * (side), .edge = 2)                                       \
        }                                                                                          \
    }

#define CTF_OF(side)                                                                               \
    {                                                                                              \
        "CTF, box " #side, {side, side, 1}, 2, .steps = { STEP(PREMULTIPLY_CTF, .pixel_size = 1) } \
    }

static const selftest_case cases[] = {
    {"background value", ODD_STACK, .steps = {STEP(BACKGROUND, CIRCLE)}},
    {"soft mask", ODD_STACK, .steps = {STEP(MASK, CIRCLE)}},
    {"soft mask, many images", {16, 16, 1}, 700, .steps = {STEP(MASK, .radius = 5, .edge = 2)}},
    {"soft mask, 3D", MAPS, .steps = {STEP(MASK, .radius = 11, .edge = 3)}},
    {"mask to a constant", ODD_STACK, .steps = {STEP(MASK, CIRCLE, .fill = CRK_FILL_CONSTANT)}},
    {"mask to given values", ODD_STACK, .steps = {STEP(MASK, CIRCLE, .fill = CRK_FILL_VALUES)}},
    {"mask to given images", ODD_STACK, .steps = {STEP(MASK, CIRCLE, .fill = CRK_FILL_IMAGES)}},
    {"mask to noise", ODD_STACK, .steps = {STEP(MASK, CIRCLE, .fill = CRK_FILL_NOISE)}},
    {"mask from weights", ODD_STACK, .steps = {STEP(MASK, .weights = selftest_weights)}},
    {"mask, per-image circles", ODD_STACK, .steps = {STEP(MASK, CIRCLE, .per_image = OWN)}},
    {"mask, per-image tubes", MAPS,
     .steps = {STEP(MASK, .radius = 14, .edge = 2, .tube_radius = 6, .per_image = OWN)}},
    {"background statistics", MAPS, .steps = {STEP(STATISTICS, .radius = 12)}},
    {"particle statistics", ODD_STACK, .steps = {STEP(PARTICLE_STATISTICS, .radius = 22)}},
    {"normalise, with dust", ODD_STACK, .steps = {STEP(NORMALIZE, .radius = 22, .white_dust = 4)}},
    {"normalise, invert, mask", ODD_STACK,
     .steps = {STEP(NORMALIZE, .radius = 22), {.kind = CRK_STEP_INVERT}, STEP(MASK, CIRCLE)}},
    {"the same, many images",
     {16, 16, 1},
     700,
     .steps = {STEP(NORMALIZE, .radius = 6), STEP(MASK, .radius = 5, .edge = 2)}},
    {"mask, normalise, box 140", CLUSTERS,
     .steps = {STEP(MASK, .radius = 60, .edge = 5), STEP(NORMALIZE, .radius = 50)}},
    {"dust and noise, even rows", EVEN_STACK,
     .steps = {STEP(NORMALIZE, .radius = 22, .white_dust = 4),
               STEP(MASK, CIRCLE, .fill = CRK_FILL_NOISE)}},
    {"large images, odd rows", LARGE(521),
     .steps = {STEP(MASK, .radius = 240, .edge = 5), STEP(NORMALIZE, .radius = 200)}},
    {"large images, even rows", LARGE(520),
     .steps = {STEP(MASK, .radius = 240, .edge = 5), STEP(NORMALIZE, .radius = 200)}},
    {"the same fused, odd rows", LARGE(521),
     .steps = {STEP(NORMALIZE, .radius = 22), STEP(MASK, CIRCLE)}},
    {"the same fused, even rows", LARGE(520),
     .steps = {STEP(NORMALIZE, .radius = 22), STEP(MASK, CIRCLE)}},
    {"invert, window", MAPS,
     .steps = {{.kind = CRK_STEP_INVERT}, STEP(WINDOW, .box = {36, 20, 31})}},
    {"float16 in and out", ODD_STACK, .steps = {{.kind = CRK_STEP_INVERT}}, .float16 = true},
    {"band-pass, B-factor", ODD_STACK,
     .steps = {STEP(LOWPASS, CIRCLE), STEP(HIGHPASS, .radius = 3, .edge = 2),
               STEP(BFACTOR, .bfactor = -20)}},
    {"low-pass, 3D", MAPS, .steps = {STEP(LOWPASS, .radius = 10, .edge = 2)}},
    {"resize, 3D", {30, 30, 30}, 2, .steps = {STEP(RESIZE, .box = {.nx = 20})}},
    {"resize, box 256 to 128", {256, 256, 1}, 2, .steps = {STEP(RESIZE, .box = {.nx = 128})}},
    {"low-pass, then normalise", EVEN_STACK,
     .steps = {STEP(LOWPASS, CIRCLE), STEP(NORMALIZE, .radius = 22)}},
    LOWPASS_OF(64),
    LOWPASS_OF(96),
    LOWPASS_OF(100),
    LOWPASS_OF(128),
    LOWPASS_OF(160),
    LOWPASS_OF(180),
    LOWPASS_OF(192),
    LOWPASS_OF(200),
    LOWPASS_OF(220),
    LOWPASS_OF(240),
    LOWPASS_OF(255),
    LOWPASS_OF(256),
    LOWPASS_OF(300),
    LOWPASS_OF(320),
    LOWPASS_OF(360),
    LOWPASS_OF(384),
    LOWPASS_OF(400),
    LOWPASS_OF(440),
    LOWPASS_OF(480),
    LOWPASS_OF(512),
    /* A side for each of the general transform's kernels. */
    LOWPASS_OF(77),
    LOWPASS_OF(104),
    LOWPASS_OF(138),
    LOWPASS_OF(186),
    {"low-pass, cube of 45", {45, 45, 45}, 2, .steps = {STEP(LOWPASS, .radius = 12, .edge = 2)}},
    {"resize, cube of 48 to 24", {48, 48, 48}, 2, .steps = {STEP(RESIZE, .box = {.nx = 24})}},
    {"gain by group, phase flip", BOX_64,
     .steps = {STEP(GAIN, TABLE), STEP(PHASE_FLIP, .pixel_size = 1)}},
    {"gain by group, CTF", ODD_STACK,
     .steps = {STEP(GAIN, TABLE), STEP(PREMULTIPLY_CTF, .pixel_size = 1)}},
    /* A side for each of the transform's kernels that take settings for each image. */
    CTF_OF(104),
    CTF_OF(128),
    CTF_OF(138),
    CTF_OF(186),
    CTF_OF(192),
    CTF_OF(256),
    CTF_OF(360),
    CTF_OF(384),
    CTF_OF(400),
    CTF_OF(512),
    {"noise spectrum", BOX_64, .steps = {STEP(NOISE_SPECTRUM, CIRCLE)}},
    {"power spectrum", BOX_67, .steps = {STEP(POWER_SPECTRUM, .shell_sums = 1)}},
    {"amplitude spectrum", BOX_64, .steps = {{.kind = CRK_STEP_AMPLITUDE_SPECTRUM}}},
    {"FSC, cube of 24",
     {24, 24, 24},
     2,
     .steps = {STEP(FSC, .radius = 8, .edge = 3, .randomize_from = 5)}},
    {"FSC, mask from weights", BOX_67, .steps = {STEP(FSC, .weights = selftest_weights)}},
    {"shift, coloured noise", BOX_64,
     .steps = {STEP(SHIFT, .per_image = CRK_PER_IMAGE_SHIFT | CRK_PER_IMAGE_SCALE),
               STEP(MASK, CIRCLE, .fill = CRK_FILL_COLORED, TABLE)}},
    {"noise from a spectrum", BOX_67,
     .steps = {STEP(MASK, CIRCLE, .fill = CRK_FILL_SPECTRUM, TABLE)}},
    {"extract, resize",
     {200, 150, 1},
     8,
     .steps = {STEP(EXTRACT, .box = {96, 96, 1}), STEP(RESIZE, .box = {.nx = 64})}},
    {"make mask", MAPS, .steps = {STEP(MAKE_MASK, .threshold = 10.5, .extend = 2, .edge = 4)}},
};

/* A kernel passes if every case whose plan holds it does. */
typedef struct kernel_table {
    size_t count;
    struct {
        selftest_kernel kernel;
        bool failed;
    } rows[4 * SELFTEST_KERNELS];
} kernel_table;

static void add_kernel(kernel_table *table, const selftest_kernel *kernel, bool failed) {
    size_t row = 0;
    while (row < table->count && strcmp(table->rows[row].kernel.name, kernel->name) != 0) {
        row++;
    }
    if (row < sizeof table->rows / sizeof *table->rows) {
        table->count += row == table->count;
        table->rows[row].kernel = *kernel;
        table->rows[row].failed |= failed;
    }
}

/* Returns the number of cases that failed. */
static int test_backend(crk_backend backend, int32_t device, bool plain) {
    crk_options options = crk_default_options();
    options.backend = backend;
    options.device = device;
    options.plain_kernels = plain;
    options.threads = 2;
    kernel_table table = {0};
    int failures = 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        selftest_verdict verdict;
        const bool passed = selftest_run(&cases[i], options, &verdict);
        if (passed) {
            printf("  pass  %-26s error %.1e, %llu visits audited\n", cases[i].name, verdict.error,
                   (unsigned long long)verdict.audited);
        } else {
            printf("  FAIL  %-26s %s\n", cases[i].name, verdict.failure);
        }
        failures += !passed;
        for (size_t k = 0; k < verdict.kernel_count; k++) {
            add_kernel(&table, &verdict.kernels[k], !passed);
        }
    }
    for (size_t row = 0; row < table.count; row++) {
        printf("  %s  kernel %s, %d registers\n", table.rows[row].failed ? "FAIL" : "pass",
               table.rows[row].kernel.name, table.rows[row].kernel.registers);
    }
    return failures;
}

/* Whatever stops a plan without steps would stop every case, so it is said once. */
static bool can_start(int32_t device) {
    crk_options options = crk_default_options();
    options.backend = CRK_BACKEND_CUDA;
    options.device = device;
    options.expected_images = options.max_pending = 1;
    crk_plan *plan = NULL;
    const crk_status status = crk_plan_create(&plan, cases->shape, NULL, 0, &options);
    crk_plan_destroy(plan);
    return status == CRK_OK;
}

static int test_gpu(int32_t device, bool only_plain) {
    crk_device_info info = {.size = sizeof info};
    printf("\nGPU %d", device);
    const bool found = crk_device_query(device, &info) == CRK_OK;
    if (found) {
        printf(
            ": %s, compute capability %d.%d, %d multiprocessors, %.0f GiB, driver for CUDA %d.%d",
            info.name, info.major, info.minor, info.multiprocessors,
            (double)info.memory_bytes / (1 << 30), info.driver_version / 1000,
            info.driver_version % 1000 / 10);
    }
    putchar('\n');
    if (!found || !can_start(device)) {
        printf("  FAIL  %s\n", crk_last_error());
        return 1;
    }
    const int failures = only_plain ? 0 : test_backend(CRK_BACKEND_CUDA, device, false);
    printf("\nGPU %d, with the plain kernels alone\n", device);
    return failures + test_backend(CRK_BACKEND_CUDA, device, true);
}

static bool selftest(const settings *chosen) {
    printf("cryokern %s, built %s%s\n\nCPU\n", crk_version(),
           *crk_built_for() ? "for " : "without CUDA", crk_built_for());
    int failures = test_backend(CRK_BACKEND_CPU, 0, false);
    int32_t count = 0;
    if (chosen->device >= 0) {
        failures += test_gpu((int32_t)chosen->device, chosen->plain);
    } else if (crk_device_count(&count) != CRK_OK) {
        printf("\nNo GPU was tested: %s\n", crk_last_error());
    }
    for (int32_t device = 0; device < count; device++) {
        failures += test_gpu(device, chosen->plain);
    }
    if (failures > 0) {
        (void)fflush(stdout);
        return FAIL("%d %s failed; do not trust a back end that shows FAIL above", failures,
                    failures == 1 ? "check" : "checks");
    }
    puts("\nAll checks passed.");
    return true;
}

int command_selftest(int argc, char **argv) {
    static const flag flags[] = {
        {"--device", "I", &device_value, FIELD(device),
         "test only this GPU, and fail if it is not there (all that are found)"},
        {"--plain", NULL, NULL, FIELD(plain), "leave out the tuned CUDA kernels"},
        {0}};
    static const usage form = {
        .operands = "",
        .about = "Lists the GPUs and what this program was built for. Then runs every kernel on "
                 "the CPU and\n"
                 "on each GPU: against the double-precision reference, in audit mode, on forced "
                 "grids, and\n"
                 "beside an image of NaNs.\n",
        .examples = "  cryokern selftest\n"
                    "  cryokern selftest --device 0      # before a job that must have its GPU\n",
        .groups = {{"Options", flags}}};
    return run_command(&form, argc, argv, selftest);
}
