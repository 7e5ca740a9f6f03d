/* The results for people. */
#include "bench/report.h"

enum { CELL = 64 };

#define LAYOUT "  %-17s %9s %10s %7s %7s  %-14s %7s  %s\n"

void print_machine(const crk_device_info *gpu, int threads) {
    printf("cryokern %s, %d CPU thread%s", crk_version(), threads, threads == 1 ? "" : "s");
    if (gpu != NULL) {
        printf(", %s (sm_%d%d, L2 %llu MiB)", gpu->name, gpu->major, gpu->minor,
               (unsigned long long)(gpu->l2_bytes / MIB));
    }
    putchar('\n');
}

void print_heading(const bench_workload *work) {
    const bench_source *source = work->source;
    char shape[SHAPE_TEXT];
    printf("\n%s: %lld %s%s of %s px (%.4g MiB), %s%s\n", work->site->name, (long long)work->count,
           is_map(source->shape) ? "map" : "image", work->count == 1 ? "" : "s",
           shape_text(source->shape, shape),
           (double)bytes_of(work->count * pixels_of(source->shape)) / MIB,
           source->path != NULL ? "from " : "generated", source->path != NULL ? source->path : "");
    printf(LAYOUT, "operation", "time", "images/s", "GB/s", "copies", "target", "error",
           "coverage: inside + edge + outside");
}

static void write_time(char cell[CELL], double seconds) {
    const bool brief = seconds < 1e-3;
    snprintf(cell, CELL, "%.*f %s", brief || seconds >= 0.1 ? 1 : 3, seconds * (brief ? 1e6 : 1e3),
             brief ? "us" : "ms");
}

static void write_target(char cell[CELL], const bench_row *row) {
    const char *verdict = meets_target(row) ? "met" : "MISSED";
    if (row->target.copies > 0) {
        snprintf(cell, CELL, "%.2f %s", row->target.copies, verdict);
    } else if (row->target.seconds > 0) {
        snprintf(cell, CELL, "%g us %s", 1e6 * row->target.seconds, verdict);
    } else if (row->speedup > 0) {
        snprintf(cell, CELL, "(%.2f x one)", row->speedup);
    }
}

/* That of the last step, for one image. */
static void write_coverage(char cell[CELL], const bench_row *row) {
    const crk_coverage *total = &row->coverage[row->step_count - 1];
    const double images = (double)row->images_run;
    snprintf(cell, CELL, "100%%: %.0f + %.0f + %.0f", (double)total->inside / images,
             (double)total->edge / images, (double)total->outside / images);
}

static void print_kernels(const crk_plan *plan) {
    for (size_t i = 0; i < crk_plan_kernel_count(plan); i++) {
        crk_kernel_info kernel = {.size = sizeof kernel};
        require(crk_plan_kernel(plan, i, &kernel));
        printf("      %s: %d registers, %d threads, %d bytes shared, occupancy %.0f%%\n",
               kernel.name, kernel.registers, kernel.block_threads, kernel.shared_bytes,
               100 * kernel.occupancy);
    }
}

static void print_figures(const bench_row *row, const char *name) {
    char time[CELL], rate[CELL], traffic[CELL], copies[CELL];
    char goal[CELL] = "-", error[CELL] = "-", coverage[CELL] = "-";
    write_time(time, row->seconds);
    snprintf(rate, CELL, "%.*f", images_per_second(row) < 100 ? 2 : 0, images_per_second(row));
    snprintf(traffic, CELL, "%.*f", gigabytes_per_second(row) < 100 ? 2 : 0,
             gigabytes_per_second(row));
    snprintf(copies, CELL, "%.2f", copies_of(row));
    write_target(goal, row);
    if (row->op->engine != ENGINE_COPY) {
        snprintf(error, CELL, "%.1e", row->error);
    }
    if (row->plan != NULL) {
        write_coverage(coverage, row);
    }
    printf(LAYOUT, name, time, rate, traffic, copies, goal, error, coverage);
    if (row->stream_seconds > 0) {
        printf("      crk_run returns after %.2f copies, and the stream is idle after %.2f\n",
               row->queue_seconds / row->copy_seconds, row->stream_seconds / row->copy_seconds);
    }
}

void print_row(const bench_row *row, bool with_kernels) {
    char name[CELL];
    if (row->op->scaling) {
        snprintf(name, CELL, "chain, %d thread%s", row->threads, row->threads == 1 ? "" : "s");
    } else {
        snprintf(name, CELL, "%s", row->op->name);
    }
    if (has_failed(row)) {
        printf("  %-17s %9s\n", name, "FAILED");
    } else {
        print_figures(row, name);
    }
    if (with_kernels && row->plan != NULL) {
        print_kernels(row->plan);
    }
    fflush(stdout);
}
