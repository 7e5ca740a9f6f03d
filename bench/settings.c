#include "bench/settings.h"

#include <ctype.h>
#include <getopt.h>
#include <omp.h>
#include <stdlib.h>

#include "bench/operations.h"

#define ALL_BOXES "64,128,200,255,256,360,384,440,512,256^3,512^3"
#define TERABYTE ((int64_t)1 << 40)

static const char usage[] =
    "Usage: cryokern-bench [FILE...] [options]\n"
    "\n"
    "Times each operation beside a plain copy of the same bytes, on generated images or on those\n"
    "of MRC and TIFF files, which are repeated to fill a batch. The first, middle and last image\n"
    "are checked against the reference. GB/s counts each input and output pixel once. Where\n"
    "each image has its own geometry or spectrum, the time includes the host's work, up to\n"
    "crk_finish's return.\n"
    "\n"
    "  --ops LIST          operations, from those below (the usual ones for each box)\n"
    "  --boxes LIST        generated shapes such as 256, 300x200 or 256^3 (256), or all:\n"
    "                      " ALL_BOXES "\n"
    "  --backend LIST      cuda, plain (its plain kernels), pinned (cuda on host memory), cpu or\n"
    "                      reference (all but the last)\n"
    "  --bytes SIZE        of a batch, with K, M or G (on the GPU 2G, reference 16M, else 512M);\n"
    "                      maps are timed one at a time, taking turns through that much memory\n"
    "  --batch-maps        time a whole batch of maps in each call\n"
    "  --quick             take 3 timings and check only the last image. For a filter or crop of "
    "over\n"
    "                      2^20 generated pixels, that is made of plane waves, whose result is "
    "known\n"
    "  --sweep KIND        squares or cubes: every side from 64 to 1024, or to 512 for cubes, that "
    "is\n"
    "                      a product of two factors up to 32, and then the worst sides. It "
    "implies\n"
    "                      --batch-maps, --quick and 1G on the GPU or 64M on the CPU. The usual\n"
    "                      operations are filter, lowpass, crop-quarter and cufft or fftw\n"
    "  --sides LOW-HIGH    sweep only these\n"
    "  --every N           sweep only every Nth of them\n"
    "  --repeats N         timings to take the median of (3 to 9; 199 for a single image)\n"
    "  --crop N            the side that crop and extract resize to\n"
    "  --threads N         CPU threads (all)\n"
    "  --device I          the GPU (0)\n"
    "  --grid N            force the number of blocks of every kernel\n"
    "  --block N           force the threads in a block\n"
    "  --cufft-only        leave all of the library's transforms to cuFFT\n"
    "  --stack, --volume   what a file's sections are\n"
    "  --kernels           list each row's kernels, with registers and occupancy\n"
    "  --json              print JSON instead of the table\n"
    "  --report FILE       write the JSON there as well\n"
    "  --help, --version\n"
    "\n"
    "Operations:\n";

static const char examples[] =
    "\n"
    "Targets are those of an H100, and missing one is no failure. The exit status is 1 if a run\n"
    "failed, its coverage was incomplete or its error was above 1e-5, and 2 for a wrong usage.\n"
    "\n"
    "Examples:\n"
    "  cryokern-bench particles.mrcs\n"
    "  cryokern-bench --backend cuda --ops mask,lowpass --boxes 128,360 --kernels\n"
    "  cryokern-bench --boxes all --report speed.json\n"
    "  cryokern-bench --backend cuda --sweep squares --ops lowpass --report sweep.json\n";

enum {
    OPS = 256,
    BOXES,
    BACKEND,
    BYTES,
    BATCH_MAPS,
    QUICK,
    SWEEP,
    SIDES,
    EVERY,
    REPEATS,
    CROP,
    THREADS,
    DEVICE,
    GRID,
    BLOCK,
    CUFFT_ONLY,
    STACK,
    VOLUME,
    KERNELS,
    JSON,
    REPORT,
    VERSION
};

static const struct option flags[] = {{"ops", required_argument, NULL, OPS},
                                      {"boxes", required_argument, NULL, BOXES},
                                      {"backend", required_argument, NULL, BACKEND},
                                      {"bytes", required_argument, NULL, BYTES},
                                      {"batch-maps", no_argument, NULL, BATCH_MAPS},
                                      {"quick", no_argument, NULL, QUICK},
                                      {"sweep", required_argument, NULL, SWEEP},
                                      {"sides", required_argument, NULL, SIDES},
                                      {"every", required_argument, NULL, EVERY},
                                      {"repeats", required_argument, NULL, REPEATS},
                                      {"crop", required_argument, NULL, CROP},
                                      {"threads", required_argument, NULL, THREADS},
                                      {"device", required_argument, NULL, DEVICE},
                                      {"grid", required_argument, NULL, GRID},
                                      {"block", required_argument, NULL, BLOCK},
                                      {"cufft-only", no_argument, NULL, CUFFT_ONLY},
                                      {"stack", no_argument, NULL, STACK},
                                      {"volume", no_argument, NULL, VOLUME},
                                      {"kernels", no_argument, NULL, KERNELS},
                                      {"json", no_argument, NULL, JSON},
                                      {"report", required_argument, NULL, REPORT},
                                      {"version", no_argument, NULL, VERSION},
                                      {"help", no_argument, NULL, 'h'},
                                      {0}};

static _Noreturn void show_help(void) {
    fputs(usage, stdout);
    for (size_t i = 0; i < operation_count; i++) {
        printf("  %-19s %s\n", operations[i].name, operations[i].summary);
    }
    fputs(examples, stdout);
    exit(EXIT_SUCCESS);
}

/* Moves *text past its leading digits and gives their value, or -1 if there are none. */
static int64_t take_number(const char **text) {
    if (!isdigit((unsigned char)**text)) {
        return -1;
    }
    char *end = NULL;
    const int64_t value = strtoll(*text, &end, 10);
    *text = end;
    return value;
}

static int32_t parse_integer(const char *flag, const char *text, int32_t least, int32_t most) {
    const char *rest = text;
    const int64_t value = take_number(&rest);
    if (*rest != '\0' || value < least || value > most) {
        die(EXIT_USAGE, "%s takes a whole number from %d to %d, not \"%s\"", flag, least, most,
            text);
    }
    return (int32_t)value;
}

static int64_t parse_bytes(const char *text) {
    static const char units[] = "KMG";
    const char *rest = text;
    const int64_t value = take_number(&rest);
    const char *unit = *rest != '\0' ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    const int shift = unit != NULL ? 10 * (int)(unit - units + 1) : 0;
    if (rest[unit != NULL] != '\0' || value < 1 || value > TERABYTE >> shift) {
        die(EXIT_USAGE, "--bytes takes a size such as 64M or 2G, up to 1024G, not \"%s\"", text);
    }
    return value << shift;
}

static int parse_dimensions(const char *kind) {
    if (strcmp(kind, "squares") != 0 && strcmp(kind, "cubes") != 0) {
        die(EXIT_USAGE, "--sweep takes squares or cubes, not \"%s\"", kind);
    }
    return strcmp(kind, "cubes") == 0 ? 3 : 2;
}

static void parse_sides(bench_sweep *sweep, const char *text) {
    const char *rest = text;
    const int64_t least = take_number(&rest);
    const int64_t most = *rest++ == '-' ? take_number(&rest) : -1;
    if (least < LEAST_SIDE || most < least || most > MOST_SIDE || *rest != '\0') {
        die(EXIT_USAGE, "--sides takes a range within %d-%d, not \"%s\"", LEAST_SIDE, MOST_SIDE,
            text);
    }
    sweep->least = (int)least;
    sweep->most = (int)most;
}

static void add_swept_boxes(bench_settings *chosen) {
    const bench_sweep *sweep = &chosen->sweep;
    if (chosen->file_count > 0 || chosen->box_count > 0) {
        die(EXIT_USAGE, "--sweep takes neither files nor --boxes");
    }
    const bool cubes = sweep->dimensions == 3;
    const int64_t most = sweep->most > 0 ? sweep->most : cubes ? MOST_CUBE_SIDE : MOST_SIDE;
    int64_t found = 0;
    for (int64_t side = larger(sweep->least, LEAST_SIDE); side <= most; side++) {
        if (is_two_factor_side(side) && found++ % larger(sweep->every, 1) == 0) {
            chosen->boxes[chosen->box_count++] = (crk_shape){side, side, cubes ? side : 1};
        }
    }
    if (found == 0) {
        die(EXIT_USAGE, "no side from %d to %d is a product of two factors up to %d", sweep->least,
            sweep->most, MOST_FACTOR);
    }
    chosen->batch_maps = chosen->quick = true;
}

static void add_operation(bench_settings *chosen, const char *name) {
    for (size_t i = 0; i < operation_count; i++) {
        if (strcmp(name, operations[i].name) == 0) {
            chosen->operations |= (uint64_t)1 << i;
            return;
        }
    }
    die(EXIT_USAGE, "there is no operation \"%s\"; --help lists them", name);
}

static void add_site(bench_settings *chosen, const char *name) {
    const bench_site *const sites[] = {&cuda_site, &plain_site,     &pinned_site,
                                       &cpu_site,  &reference_site, NULL};
    if (chosen->site_count == MOST_CHOICES) {
        die(EXIT_USAGE, "--backend takes up to %d names", MOST_CHOICES);
    }
    for (size_t i = 0; sites[i] != NULL; i++) {
        if (strcmp(name, sites[i]->name) == 0) {
            chosen->sites[chosen->site_count++] = sites[i];
            return;
        }
    }
    die(EXIT_USAGE, "--backend takes cuda, pinned, cpu or reference, not \"%s\"", name);
}

static void add_box(bench_settings *chosen, const char *text) {
    const char *rest = text;
    int64_t sides[] = {take_number(&rest), 0, 1};
    sides[1] = sides[0];
    if (strcmp(rest, "^3") == 0) {
        sides[2] = sides[0];
        rest = "";
    }
    double pixels = 1;
    for (int axis = 0; axis < 3; axis++) {
        if (axis > 0 && *rest == 'x') {
            rest++;
            sides[axis] = take_number(&rest);
        }
        pixels *= sides[axis] >= 1 && sides[axis] <= CRK_MAX_SIDE ? (double)sides[axis] : 0;
    }
    if (*rest != '\0' || pixels < 1 || pixels > (double)CRK_MAX_PIXELS) {
        die(EXIT_USAGE,
            "--boxes takes shapes such as 256, 300x200 or 256^3, of up to 2^24 pixels a side and "
            "2^40 in all, not \"%s\"",
            text);
    }
    if (chosen->box_count == MOST_CHOICES) {
        die(EXIT_USAGE, "--boxes takes up to %d shapes", MOST_CHOICES);
    }
    chosen->boxes[chosen->box_count++] = (crk_shape){sides[0], sides[1], sides[2]};
}

static void add_each(bench_settings *chosen, char *list,
                     void (*add)(bench_settings *, const char *)) {
    while (list != NULL) {
        add(chosen, strsep(&list, ","));
    }
}

static void apply_flag(bench_settings *chosen, int flag, char *value) {
    char all_boxes[] = ALL_BOXES;
    switch (flag) {
    case OPS:
        add_each(chosen, value, add_operation);
        break;
    case BOXES:
        add_each(chosen, strcmp(value, "all") == 0 ? all_boxes : value, add_box);
        break;
    case BACKEND:
        add_each(chosen, value, add_site);
        break;
    case BYTES:
        chosen->batch_bytes = parse_bytes(value);
        break;
    case BATCH_MAPS:
        chosen->batch_maps = true;
        break;
    case QUICK:
        chosen->quick = true;
        break;
    case SWEEP:
        chosen->sweep.dimensions = parse_dimensions(value);
        break;
    case SIDES:
        parse_sides(&chosen->sweep, value);
        break;
    case EVERY:
        chosen->sweep.every = parse_integer("--every", value, 1, MOST_SIDE);
        break;
    case REPEATS:
        chosen->repeats = parse_integer("--repeats", value, 1, MOST_REPEATS);
        break;
    case CROP:
        chosen->crop = parse_integer("--crop", value, 2, CRK_MAX_SIDE);
        break;
    case THREADS:
        chosen->plan.threads = parse_integer("--threads", value, 1, 1024);
        break;
    case DEVICE:
        chosen->plan.device = parse_integer("--device", value, 0, INT32_MAX);
        break;
    case GRID:
        chosen->plan.grid_blocks = parse_integer("--grid", value, 1, INT32_MAX);
        break;
    case BLOCK:
        chosen->plan.block_threads = parse_integer("--block", value, 1, INT32_MAX);
        break;
    case CUFFT_ONLY:
        chosen->plan.cufft_only = 1;
        break;
    case STACK:
    case VOLUME:
        chosen->read.layout = flag == STACK ? CRK_LAYOUT_STACK : CRK_LAYOUT_VOLUME;
        break;
    case KERNELS:
        chosen->kernels = true;
        break;
    case JSON:
        chosen->json = true;
        break;
    case REPORT:
        chosen->report = value;
        break;
    case VERSION:
        printf("cryokern-bench %s\n", crk_version());
        exit(EXIT_SUCCESS);
    case 'h':
        show_help();
    default: /* getopt has named the flag */
        die(EXIT_USAGE, "--help lists the options");
    }
}

bench_settings parse_settings(int argc, char **argv) {
    bench_settings chosen = {.read = crk_default_read_options(), .plan = crk_default_options()};
    chosen.plan.threads = omp_get_max_threads();
    for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) != -1;) {
        apply_flag(&chosen, flag, optarg);
    }
    chosen.files = argv + optind;
    chosen.file_count = argc - optind;
    if (chosen.sweep.dimensions > 0) {
        add_swept_boxes(&chosen);
    } else if (chosen.sweep.most > 0 || chosen.sweep.every > 0) {
        die(EXIT_USAGE, "--sides and --every need --sweep");
    }
    if (chosen.file_count == 0 && chosen.box_count == 0) {
        add_box(&chosen, "256");
    }
    for (int i = 0; chosen.report != NULL && i < chosen.file_count; i++) {
        if (crk_same_file(chosen.report, chosen.files[i])) {
            die(EXIT_USAGE, "%s is an input; give --report another name", chosen.report);
        }
    }
    return chosen;
}
