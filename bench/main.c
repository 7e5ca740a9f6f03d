/* cryokern-bench: every chosen operation, on every source of images, at every site. */
#include <errno.h>
#include <stdlib.h>

#include "bench/check.h"
#include "bench/report.h"

#define JSON_STYLE (JSON_INDENT(1) | JSON_REAL_PRECISION(6))

typedef struct bench_campaign {
    bench_settings chosen;
    bench_source *sources;
    int source_count;
    json_t *results;
    int failures;
} bench_campaign;

/* What the rows of one workload pass on to those after them. */
typedef struct bench_history {
    bench_answer answer;
    bench_row copy;
    double cufft_copies;
    double one_thread_seconds;
} bench_history;

/* Times the plain copy in the way that the row is timed, unless the row before did just that. */
static const bench_row *time_copy(const bench_row *like, bench_history *past, int repeats) {
    static const bench_operation copies[] = {{.engine = ENGINE_COPY, .span = SPAN_WORK},
                                             {.engine = ENGINE_COPY, .span = SPAN_STREAM}};
    const bench_operation *op = &copies[takes_one_image(like->op)];
    bench_row *copy = &past->copy;
    if (copy->op != op || copy->threads != like->threads) {
        *copy = (bench_row){.op = op,
                            .work = like->work,
                            .count = like->count,
                            .threads = like->threads,
                            .quick = like->quick,
                            .output = like->work->source->shape};
        run_once(copy);
        time_row(copy, repeats);
    }
    return copy;
}

static void measure(bench_row *row, bench_history *past, int repeats) {
    const bench_operation *op = row->op;
    const bench_row *copy = time_copy(row, past, repeats);
    if (op->engine == ENGINE_COPY) {
        *row = *copy;
        row->op = op;
    } else if (!(check_pixels(row, &past->answer) && time_row(row, repeats) &&
                 check_coverage(row))) {
        return;
    }
    row->copy_seconds = copy->seconds;
    row->target =
        target_of(op, row->work->site, row->work->source->shape, row->count, past->cufft_copies);
    if (op->engine == ENGINE_CUFFT) {
        past->cufft_copies = copies_of(row);
    }
    if (op->scaling && row->threads == 1) {
        past->one_thread_seconds = row->seconds;
    }
    row->speedup = op->scaling ? past->one_thread_seconds / row->seconds : 0;
}

static void run_row(bench_campaign *campaign, bench_row row, bench_history *past) {
    if (open_row(&row, &campaign->chosen)) {
        measure(&row, past, campaign->chosen.repeats);
    }
    json_array_append_new(json_object_get(campaign->results, "rows"), json_of_row(&row));
    if (!campaign->chosen.json && !is_sweep(&campaign->chosen)) {
        print_row(&row, campaign->chosen.kernels);
    }
    if (has_failed(&row)) {
        char box[SHAPE_TEXT];
        fprintf(stderr, "cryokern-bench: %s of %s px on %s: %s\n", row.op->name,
                shape_text(row.work->source->shape, box), row.work->site->name, row.failure);
        campaign->failures++;
    }
    close_row(&row);
}

/* A bit for each operation to run. The copy is shown wherever anything is. */
static uint64_t operations_for(const bench_settings *chosen, const bench_site *site,
                               crk_shape shape) {
    uint64_t bits = 0;
    for (size_t i = 0; i < operation_count; i++) {
        const bench_operation *op = &operations[i];
        const bool usual = is_sweep(chosen) ? op->usual & ON_SWEEPS : is_usual(op, site, shape);
        const bool wanted = chosen->operations != 0 ? chosen->operations >> i & 1 : usual;
        bits |= (uint64_t)(wanted && is_possible(op, site, shape)) << i;
    }
    return bits != 0 ? bits | 1 : 0;
}

static void run_workload(bench_campaign *campaign, bench_workload *work, uint64_t bits) {
    const int threads = campaign->chosen.plan.threads;
    bench_history past = {0};
    for (size_t i = 0; i < operation_count; i++) {
        if (!(bits >> i & 1)) {
            continue;
        }
        const bench_operation *op = &operations[i];
        for (int fewer = 1; op->scaling && fewer < threads; fewer *= 2) {
            run_row(campaign, (bench_row){.op = op, .work = work, .threads = fewer}, &past);
        }
        run_row(campaign, (bench_row){.op = op, .work = work, .threads = threads}, &past);
    }
    forget_answer(&past.answer);
}

static void add_worst(bench_campaign *campaign, size_t first_row, const bench_site *site) {
    json_t *worst = json_of_worst(json_object_get(campaign->results, "rows"), first_row, site);
    if (!campaign->chosen.json && json_array_size(worst) > 0) {
        print_worst(worst, site);
    }
    json_array_extend(json_object_get(campaign->results, "worst"), worst);
    json_decref(worst);
}

static void run_site(bench_campaign *campaign, const bench_site *site) {
    const bench_settings *chosen = &campaign->chosen;
    const json_t *rows = json_object_get(campaign->results, "rows");
    const size_t first_of_site = json_array_size(rows);
    const int64_t usual_bytes = is_sweep(chosen) ? site->sweep_bytes : site->batch_bytes;
    bench_workload work = {.site = site};
    if (site->open != NULL) {
        work.stream = site->open(chosen->plan.device);
    }
    for (int i = 0; i < campaign->source_count; i++) {
        const uint64_t bits = operations_for(chosen, site, campaign->sources[i].shape);
        if (bits == 0) {
            continue;
        }
        load_workload(&work, &campaign->sources[i],
                      chosen->batch_bytes > 0 ? chosen->batch_bytes : usual_bytes);
        if (!chosen->json && !is_sweep(chosen)) {
            print_heading(&work);
        }
        const size_t first = json_array_size(rows);
        run_workload(campaign, &work, bits);
        if (!chosen->json && is_sweep(chosen)) {
            print_side(rows, first, site, first == first_of_site);
        }
    }
    if (is_sweep(chosen)) {
        add_worst(campaign, first_of_site, site);
    }
    site->release(work.input.pixels);
    site->release(work.output.pixels);
    site->release(work.micrograph.pixels);
    site->release(work.partners.pixels);
    if (site->close != NULL) {
        site->close();
    }
}

/* Settles the sites, and returns whether any uses the GPU. One that was named must be there. */
static bool choose_sites(bench_settings *chosen, crk_device_info *gpu) {
    if (chosen->site_count == 0) {
        int32_t count = 0;
        if (crk_device_count(&count) == CRK_OK && count > 0) {
            chosen->sites[chosen->site_count++] = &cuda_site;
            chosen->sites[chosen->site_count++] = &plain_site;
            chosen->sites[chosen->site_count++] = &pinned_site;
        } else {
            fprintf(stderr, "cryokern-bench: timing only the CPU: %s\n", crk_last_error());
        }
        chosen->sites[chosen->site_count++] = &cpu_site;
    }
    for (int i = 0; i < chosen->site_count; i++) {
        if (chosen->sites[i]->backend == CRK_BACKEND_CUDA) {
            require(crk_device_query(chosen->plan.device, gpu));
            return true;
        }
    }
    return false;
}

static void open_sources(bench_campaign *campaign) {
    const bench_settings *chosen = &campaign->chosen;
    campaign->source_count = chosen->file_count + chosen->box_count;
    campaign->sources = allocate_zeros(campaign->source_count, sizeof *campaign->sources);
    for (int i = 0; i < chosen->file_count; i++) {
        campaign->sources[i] = open_source(chosen->files[i], &chosen->read);
    }
    for (int i = 0; i < chosen->box_count; i++) {
        campaign->sources[chosen->file_count + i].shape = chosen->boxes[i];
    }
}

static void write_results(const bench_campaign *campaign) {
    const char *report = campaign->chosen.report;
    if (json_array_size(json_object_get(campaign->results, "rows")) == 0) {
        die(EXIT_USAGE, "none of those operations runs on these back ends and shapes; see --help");
    }
    if (campaign->chosen.json) {
        json_dumpf(campaign->results, stdout, JSON_STYLE);
        putchar('\n');
    }
    if (report != NULL && json_dump_file(campaign->results, report, JSON_STYLE) != 0) {
        die(EXIT_FAILURE, "cannot write %s: %s", report, strerror(errno));
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        die(EXIT_FAILURE, "cannot write the results: %s", strerror(errno));
    }
}

int main(int argc, char **argv) {
    static bench_campaign campaign;
    campaign.chosen = parse_settings(argc, argv);
    open_sources(&campaign);
    crk_device_info info = {.size = sizeof info};
    const crk_device_info *gpu = choose_sites(&campaign.chosen, &info) ? &info : NULL;
    campaign.results = json_of_machine(gpu, &campaign.chosen);
    if (is_sweep(&campaign.chosen)) {
        json_object_set_new(campaign.results, "worst", json_array());
    }
    if (!campaign.chosen.json) {
        print_machine(gpu, campaign.chosen.plan.threads);
    }
    for (int i = 0; i < campaign.chosen.site_count; i++) {
        run_site(&campaign, campaign.chosen.sites[i]);
    }
    write_results(&campaign);

    json_decref(campaign.results);
    for (int i = 0; i < campaign.source_count; i++) {
        crk_reader_close(campaign.sources[i].reader);
    }
    free(campaign.sources);
    return campaign.failures > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
