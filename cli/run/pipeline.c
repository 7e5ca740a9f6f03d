#include "cli/run/pipeline.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "cli/run/progress.h"
#include "cli/run/ranks.h"

enum {
    MIB = 1 << 20,
    MAX_GPU_WORKERS = 16,
    /* A worker holds about four images' worth, so this keeps to some 100 MB a thread. */
    IMAGE_BYTES_PER_THREAD = 24 * MIB,
    GPU_IMAGE_BYTES = 256 * MIB, /* pinned by all workers together */
    TICK_NANOSECONDS = 50 * 1000 * 1000,
};

/* A range, and its stack while any worker is on it. */
typedef struct task {
    range range;
    int64_t chunk_images;
    pthread_mutex_t opening;
    bool tried, opened;
    crk_reader *reader;
    int64_t *sorted; /* NULL, or the range's positions in the order of their images */
    _Atomic int64_t images_left;
} task;

typedef struct pipeline {
    const job *job;
    sink sink;
    task *tasks;
    int64_t task_count;
    spot_check *spot_checks;
    micrograph_queue *micrographs; /* one for each task; NULL unless boxes are cut */

    pthread_mutex_t lock;
    pthread_cond_t all_done;
    int64_t next_task, next_position;
    int running;

    _Atomic int64_t images_done;
    _Atomic bool stop;
} pipeline;

typedef struct seat {
    pipeline *pipeline;
    pthread_t thread;
    worker worker;
} seat;

static task *take_chunk(pipeline *self, range *chunk) {
    task *next = NULL;
    pthread_mutex_lock(&self->lock);
    if (!self->stop && self->next_task < self->task_count) {
        next = &self->tasks[self->next_task];
        *chunk = (range){next->range.stack, next->range.first + self->next_position,
                         smaller(next->chunk_images, next->range.count - self->next_position)};
        self->next_position += chunk->count;
        if (self->next_position == next->range.count) {
            self->next_task++;
            self->next_position = 0;
        }
    }
    pthread_mutex_unlock(&self->lock);
    return next;
}

static int64_t *sort_positions(const job *whole, range part) {
    int64_t *positions = allocate((size_t)part.count, sizeof *positions);
    for (int64_t i = 0; i < part.count; i++) {
        positions[i] = part.first + i;
    }
    sort_by_image(whole, part.stack, positions, part.count);
    return positions;
}

static bool open_task(const pipeline *self, task *current) {
    const stack *input = current->range.stack;
    pthread_mutex_lock(&current->opening);
    if (!current->tried) {
        current->tried = true;
        current->sorted = input->read_sorted ? sort_positions(self->job, current->range) : NULL;
        current->opened =
            (self->micrographs || open_stack(self->job, input, &current->reader)) &&
            (!self->sink.open || self->sink.open(self->sink.context, input, current->reader));
    }
    const bool opened = current->opened;
    pthread_mutex_unlock(&current->opening);
    return opened;
}

static bool take_input(pipeline *self, worker *mine, const task *current, range part) {
    if (!self->micrographs) {
        return worker_read(mine, current->reader, part);
    }
    const micrograph *source =
        await_micrograph(self->micrographs, current - self->tasks, &mine->totals);
    return source && worker_place_boxes(mine, source, part);
}

static bool run_range(pipeline *self, worker *mine, const task *current, range part) {
    return take_input(self, mine, current, part) && worker_run(mine, part) &&
           self->sink.take(self->sink.context, part, mine);
}

/* Here the chunk counts through the sorted positions, and each run of neighbours is a batch. */
static bool run_sorted(pipeline *self, worker *mine, const task *current, range chunk) {
    const int64_t *positions = current->sorted + (chunk.first - current->range.first);
    bool ok = true;
    for (int64_t done = 0, run = 0; ok && done < chunk.count; done += run) {
        run = 1;
        while (done + run < chunk.count && positions[done + run] == positions[done] + run) {
            run++;
        }
        ok = run_range(self, mine, current, (range){chunk.stack, positions[done], run});
    }
    return ok;
}

static bool run_chunk(pipeline *self, worker *mine, task *current, range chunk) {
    if (!open_task(self, current) || !(current->sorted ? run_sorted(self, mine, current, chunk)
                                                       : run_range(self, mine, current, chunk))) {
        return false;
    }
    self->images_done += chunk.count;
    if (atomic_fetch_sub(&current->images_left, chunk.count) > chunk.count) {
        return true;
    }
    if (self->micrographs) {
        release_micrograph(self->micrographs, current - self->tasks);
    }
    close_stack(self->job, current->reader);
    current->reader = NULL;
    return !self->sink.close || (spot_checks_allow_commit(self->spot_checks, chunk.stack->recipe) &&
                                 self->sink.close(self->sink.context, chunk.stack, &mine->totals));
}

static void *work(void *argument) {
    seat *mine = argument;
    pipeline *self = mine->pipeline;
    range chunk;
    for (task *current; (current = take_chunk(self, &chunk));) {
        if (!run_chunk(self, &mine->worker, current, chunk) ||
            (self->micrographs && !read_ahead(self->micrographs, &mine->worker.totals))) {
            self->stop = true;
        }
    }
    if (self->stop && self->micrographs) {
        stop_queue(self->micrographs);
    }
    worker_release(&mine->worker);
    pthread_mutex_lock(&self->lock);
    if (--self->running == 0) {
        pthread_cond_signal(&self->all_done);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* Whether any worker is still at work after one tick. */
static bool wait_a_tick(pipeline *self) {
    enum { SECOND = 1000 * 1000 * 1000 };
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + TICK_NANOSECONDS) / SECOND;
    until.tv_nsec = (until.tv_nsec + TICK_NANOSECONDS) % SECOND;
    pthread_mutex_lock(&self->lock);
    if (self->running > 0) {
        pthread_cond_clockwait(&self->all_done, &self->lock, CLOCK_MONOTONIC, &until);
    }
    const bool running = self->running > 0;
    pthread_mutex_unlock(&self->lock);
    return running;
}

/* Draws all ranks' progress and spreads the news of a failure, until every rank's workers end. */
static void supervise(pipeline *self, int64_t images) {
    enum { RUNNING, STOPPED, DONE, FIGURES };
    sum_over_ranks(&images, 1);
    progress bar = start_progress(images, self->job->chosen->quiet || !is_first_rank());
    int64_t figures[FIGURES];
    do {
        figures[RUNNING] = wait_a_tick(self);
        figures[STOPPED] = self->stop;
        figures[DONE] = self->images_done;
        sum_over_ranks(figures, FIGURES);
        if (figures[STOPPED] > 0) {
            self->stop = true;
        }
        show_progress(&bar, figures[DONE]);
    } while (figures[RUNNING] > 0);
    end_progress(&bar);
}

/* Large images get fewer workers, each with more threads. */
static int count_workers(const pipeline *self, int64_t chunks) {
    const crk_options *options = &self->job->options;
    int64_t largest = 1;
    for (const recipe *steps = self->job->recipes; steps; steps = steps->next) {
        largest = larger(largest, image_bytes(steps));
    }
    /* On a GPU each worker takes a whole micrograph. */
    const int most_on_gpu = self->job->chosen->box_side > 0 ? MAX_MICROGRAPHS : MAX_GPU_WORKERS;
    const int64_t affordable = options->backend == CRK_BACKEND_CUDA
                                   ? smaller(most_on_gpu, GPU_IMAGE_BYTES / largest)
                                   : (int64_t)IMAGE_BYTES_PER_THREAD * options->threads / largest;
    return (int)smaller(chunks, larger(1, smaller(options->threads, affordable)));
}

/* Stacks of one recipe go together, so that workers seldom plan anew. */
static int by_recipe(const void *a, const void *b) {
    const stack *first = ((const task *)a)->range.stack;
    const stack *second = ((const task *)b)->range.stack;
    const int order = first->recipe->number - second->recipe->number;
    return order != 0 ? order : (first > second) - (first < second);
}

/* Returns the number of images. */
static int64_t list_tasks(pipeline *self, const range *ranges, int64_t range_count) {
    int64_t images = 0;
    self->tasks = allocate((size_t)range_count, sizeof *self->tasks);
    for (int64_t i = 0; i < range_count; i++) {
        if (ranges[i].count > 0) {
            self->tasks[self->task_count++].range = ranges[i];
            images += ranges[i].count;
        }
    }
    qsort(self->tasks, (size_t)self->task_count, sizeof *self->tasks, by_recipe);
    for (task *next = self->tasks; next < self->tasks + self->task_count; next++) {
        next->chunk_images = chunk_images(self->job, next->range.stack->recipe);
        next->images_left = next->range.count;
        pthread_mutex_init(&next->opening, NULL);
    }
    return images;
}

static int64_t count_chunks(const pipeline *self) {
    int64_t chunks = 0;
    for (const task *next = self->tasks; next < self->tasks + self->task_count; next++) {
        chunks += (next->range.count + next->chunk_images - 1) / next->chunk_images;
    }
    return chunks;
}

static micrograph_queue *queue_micrographs(const pipeline *self, int workers) {
    const stack **inputs = allocate((size_t)self->task_count, sizeof(stack *));
    for (int64_t i = 0; i < self->task_count; i++) {
        inputs[i] = self->tasks[i].range.stack;
    }
    return create_queue(self->job, inputs, self->task_count, workers);
}

/* Returns how many started. */
static int start_workers(pipeline *self, seat *seats, int workers) {
    const job *input = self->job;
    pthread_mutex_lock(&self->lock);
    for (int i = 0; i < workers && !self->stop; i++) {
        seats[i].pipeline = self;
        seats[i].worker = (worker){.job = input,
                                   .threads = (input->options.threads + i) / workers,
                                   .verifies = input->chosen->verify,
                                   .spot_checks = self->spot_checks};
        const int error = pthread_create(&seats[i].thread, NULL, work, &seats[i]);
        if (error != 0) {
            print_error("cannot start a thread: %s; try a lower --threads", strerror(error));
            self->stop = true;
        } else {
            self->running++;
        }
    }
    const int started = self->running;
    pthread_mutex_unlock(&self->lock);
    return started;
}

static void collect_workers(seat *seats, int workers, totals *sum) {
    const worker *first_bad = NULL;
    for (int i = 0; i < workers; i++) {
        pthread_join(seats[i].thread, NULL);
        const worker *done = &seats[i].worker;
        add_totals(sum, &done->totals);
        if (done->complaint && (!first_bad || done->bad_image < first_bad->bad_image)) {
            first_bad = done;
        }
    }
    if (first_bad) {
        print_error("%s", first_bad->complaint);
    }
    for (int i = 0; i < workers; i++) {
        free(seats[i].worker.complaint);
    }
}

range *whole_ranges(const job *input) {
    range *ranges = allocate((size_t)input->stack_count, sizeof *ranges);
    for (int64_t i = 0; i < input->stack_count; i++) {
        ranges[i] = (range){&input->stacks[i], 0, input->stacks[i].images};
    }
    return ranges;
}

bool run_pipeline(const job *input, const range *ranges, int64_t range_count, sink output,
                  totals *sum) {
    pipeline self = {.job = input,
                     .sink = output,
                     .spot_checks = create_spot_checks(input),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .all_done = PTHREAD_COND_INITIALIZER};
    const int64_t images = list_tasks(&self, ranges, range_count);
    const int workers = count_workers(&self, count_chunks(&self));
    seat *seats = allocate((size_t)workers, sizeof *seats);
    self.micrographs = input->recipes->extracts ? queue_micrographs(&self, workers) : NULL;
    const int started = start_workers(&self, seats, workers);
    supervise(&self, images);
    collect_workers(seats, started, sum);
    for (int64_t i = 0; i < self.task_count; i++) {
        close_stack(input, self.tasks[i].reader);
        free(self.tasks[i].sorted);
        pthread_mutex_destroy(&self.tasks[i].opening);
    }
    destroy_queue(self.micrographs);
    free(seats);
    free(self.tasks);
    free(self.spot_checks);
    return !self.stop;
}
