/* Plans, runs and times a row. */
#include "bench/row.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_REPEATS = 3, ONE_IMAGE_REPEATS = 199 };

/* Without --repeats, a slow row stops repeating after this long. */
#define ROW_SECONDS 0.5

/* Time for the clocks to rise again after the host's check has left the hardware idle. */
#define WARM_UP_SECONDS 0.01

bool succeeded(bench_row *row, crk_status status) {
    if (status != CRK_OK) {
        snprintf(row->failure, sizeof row->failure, "%s", crk_last_error());
    }
    return status == CRK_OK;
}

static crk_shape output_of(const bench_row *row) {
    const crk_shape shape = row->work->source->shape;
    if (correlates(row->op)) {
        return (crk_shape){shape.nx / 2 + 1, CRK_FSC_CURVES, 1};
    }
    return measures_spectra(row->op) ? (crk_shape){crk_shell_count(shape), 1, 1}
                                     : crk_plan_output_shape(row->plan);
}

bool open_row(bench_row *row, const bench_settings *chosen) {
    bench_workload *work = row->work;
    const crk_shape shape = work->source->shape;
    row->count =
        (is_map(shape) && !chosen->batch_maps) || takes_one_image(row->op) ? 1 : work->count;
    row->quick = chosen->quick;
    row->table = table_of(row->op, shape);
    row->step_count = steps_of(row->op, shape, chosen->crop, work->levels, row->table, row->steps);
    row->output = shape;
    if (row->op->engine == ENGINE_CUFFT || row->op->engine == ENGINE_FFTW) {
        row->filter = work->site->create_filter(shape, row->count, row->steps, row->threads);
    } else if (row->op->engine == ENGINE_LIBRARY) {
        crk_options options = chosen->plan;
        options.backend = work->site->backend;
        options.plain_kernels = work->site->plain_kernels;
        options.threads = row->threads;
        options.expected_memory = work->site->memory;
        options.max_pending = work->site->memory == CRK_MEMORY_DEVICE ? row->count : 0;
        if (!succeeded(row, crk_plan_create(&row->plan, planned_shape(row), row->steps,
                                            row->step_count, &options))) {
            return false;
        }
        row->output = output_of(row);
        reserve(work->site, &work->output, work->count * pixels_of(row->output));
    }
    if (extracts(row->op)) {
        load_micrograph(work);
    }
    row->partners = correlates(row->op) ? load_partners(work) : NULL;
    if (has_geometry(row->op)) {
        row->geometry = allocate_zeros(work->count, sizeof *row->geometry);
        for (int64_t image = 0; image < work->count; image++) {
            row->geometry[image] = geometry_of(shape, image);
        }
    }
    return true;
}

void close_row(bench_row *row) {
    crk_plan_destroy(row->plan);
    free(row->geometry);
    free(row->table);
    if (row->filter != NULL) {
        row->work->site->destroy_filter(row->filter);
    }
}

crk_batch batch_of(const bench_row *row, const float *input, float *output, int64_t first,
                   int64_t count) {
    const bool measures = measures_spectra(row->op) || correlates(row->op);
    crk_batch batch = crk_batch_of(input, measures ? NULL : output, count);
    batch.spectra = measures_spectra(row->op) ? output : NULL;
    batch.curves = correlates(row->op) ? output : NULL;
    batch.geometry = row->geometry != NULL ? row->geometry + first : NULL;
    return batch;
}

/* Starts the work on the images from `first` on. */
static bool start(bench_row *row, int64_t first) {
    const bench_workload *work = row->work;
    const int64_t pixels = pixels_of(work->source->shape);
    float *output = work->output.pixels + first * pixels_of(row->output);
    const float *input = extracts(row->op)   ? work->micrograph.pixels
                         : row->op->in_place ? output
                                             : work->input.pixels + first * pixels;
    if (row->op->engine == ENGINE_COPY) {
        work->site->copy(output, input, row->count * pixels, row->threads);
        return true;
    }
    if (row->filter != NULL) {
        work->site->run_filter(row->filter, input, output);
        return true;
    }
    crk_batch batch = batch_of(row, input, output, first, row->count);
    batch.partners = row->partners != NULL ? row->partners + first * pixels : NULL;
    batch.memory = work->site->memory;
    batch.stream = work->stream;
    row->images_run += row->count;
    return succeeded(row, crk_run(row->plan, &batch));
}

static bool finish(bench_row *row) {
    return row->plan == NULL || succeeded(row, crk_finish(row->plan, row->work->stream));
}

/* Calls that take part of the workload move on through it, so that none finds its pixels in a
 * cache. They keep to 16-byte boundaries, as a map in an allocation of its own would. */
static int64_t first_image_of(const bench_row *row, int64_t turn) {
    const int64_t stride = row->count * (pixels_of(row->work->source->shape) % 4 == 0 ? 1 : 4);
    return turn % ((row->work->count - row->count) / stride + 1) * stride;
}

static bool time_call(bench_row *row, int64_t turn, double *seconds) {
    const bench_site *site = row->work->site;
    const bool on_device = site->memory == CRK_MEMORY_DEVICE;
    const int64_t first = first_image_of(row, turn);
    if (on_device && row->op->span == SPAN_WORK) {
        site->start_events();
        const bool started = start(row, first);
        *seconds = site->stop_events();
        return started && finish(row);
    }
    const bool through_finish =
        row->plan != NULL && (row->op->span == SPAN_FINISH || row->op->span == SPAN_CHECKED);
    const double began = now();
    const bool done = start(row, first) && (!through_finish || finish(row));
    if (on_device && !through_finish) {
        site->wait();
    }
    *seconds = now() - began;
    return done && finish(row);
}

bool run_once(bench_row *row) {
    const bench_workload *work = row->work;
    const int64_t pixels = work->count * pixels_of(row->output);
    if (row->op->in_place) {
        work->site->move(work->output.pixels, work->input.pixels, pixels);
    } else {
        work->site->poison(work->output.pixels, pixels);
    }
    double seconds = 0;
    return time_call(row, 0, &seconds);
}

static int compare_times(const void *a, const void *b) {
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* Shows how the time of a checked batch divides between the host and the device. */
static bool time_parts(bench_row *row, int64_t turn) {
    row->queue_seconds = row->stream_seconds = INFINITY;
    for (int i = 0; i < LEAST_REPEATS; i++) {
        const double began = now();
        const bool started = start(row, first_image_of(row, turn + i));
        row->queue_seconds = fmin(row->queue_seconds, now() - began);
        row->work->site->wait();
        row->stream_seconds = fmin(row->stream_seconds, now() - began);
        if (!started || !finish(row)) {
            return false;
        }
    }
    return true;
}

bool time_row(bench_row *row, int repeats) {
    static double times[MOST_REPEATS];
    const int usual = takes_one_image(row->op) ? ONE_IMAGE_REPEATS
                      : row->quick             ? LEAST_REPEATS
                                               : row->work->site->repeats;
    const int most = repeats > 0 ? repeats : usual;
    const int least = repeats > 0 ? repeats : LEAST_REPEATS;
    int64_t turn = 1;
    double began = now();
    do {
        if (!time_call(row, turn++, times)) {
            return false;
        }
    } while (!row->quick && now() - began < WARM_UP_SECONDS);

    int taken = 0;
    began = now();
    while (taken < least || (taken < most && now() - began < ROW_SECONDS)) {
        if (!time_call(row, turn++, &times[taken++])) {
            return false;
        }
    }
    qsort(times, (size_t)taken, sizeof *times, compare_times);
    row->repeats = taken;
    row->seconds = (times[(taken - 1) / 2] + times[taken / 2]) / 2;
    row->fastest = times[0];
    row->slowest = times[taken - 1];
    const bool has_parts =
        row->op->span == SPAN_CHECKED && row->work->site->memory == CRK_MEMORY_DEVICE;
    return !has_parts || time_parts(row, turn);
}
