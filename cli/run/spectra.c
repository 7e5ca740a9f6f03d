/* The sample is a small job of its own, whose recipe ends in the measurement. One plan takes all of
 * it, since that plan's sum is exact and so does not depend on the threads. */
#include "cli/run/spectra.h"

#include <stdlib.h>

#include "cli/run/progress.h"
#include "cli/run/ranks.h"
#include "cli/run/worker.h"

/* The steps before the one that uses the spectrum, and then its measurement. */
static recipe measuring_recipe(const recipe *steps, const noise_spectrum *noise) {
    recipe part = *steps;
    part.next = NULL;
    part.number = 0;
    part.of_particles = false; /* so that nothing warns of these images */
    part.weights = NULL;
    part.output = noise->shape;
    part.steps[noise->step] = noise->measure;
    part.step_count = noise->step + 1;
    return part;
}

/* Its stacks are to be freed. All else belongs to `whole`. */
static job sample_job(const job *whole, const recipe *steps, recipe *measuring) {
    job sample = *whole;
    sample.recipes = measuring;
    sample.stacks = allocate((size_t)whole->stack_count, sizeof *sample.stacks);
    sample.stack_count = sample.images = 0;
    for (const stack *next = whole->stacks; next < whole->stacks + whole->stack_count; next++) {
        if (next->recipe == steps && next->sample_count > 0) {
            stack *part = &sample.stacks[sample.stack_count++];
            *part = *next;
            part->recipe = measuring;
            part->only_sample = true;
            part->images = next->sample_count;
            part->first_image = sample.images;
            sample.images += part->images;
        }
    }
    return sample;
}

static bool run_sample(worker *mine) {
    const job *sample = mine->job;
    const int64_t most =
        chunk_images(sample, sample->recipes) * (on_gpu(sample) ? 1 : 4 * mine->threads);
    progress bar = start_progress(sample->images, sample->chosen->quiet);
    bool ok = true;
    for (const stack *next = sample->stacks; next < sample->stacks + sample->stack_count; next++) {
        for (int64_t first = 0; ok && first < next->images; first += most) {
            const range chunk = {next, first, smaller(most, next->images - first)};
            ok = worker_fetch(mine, chunk) && worker_run(mine, chunk);
            show_progress(&bar, next->first_image + first + chunk.count);
        }
    }
    end_progress(&bar);
    return ok || !mine->complaint ? ok : FAIL("%s", mine->complaint);
}

static bool take_spectra(const worker *done, const recipe *steps, const noise_spectrum *noise) {
    for (int32_t group = 0; done->usual.plan && group < steps->group_count; group++) {
        int64_t images = 0;
        bool powerless = false;
        if (!succeeded(crk_plan_spectrum(done->usual.plan, group,
                                         noise->power + group * noise->shells, noise->shells,
                                         &images)) ||
            !use_spectrum(steps, noise, group, &powerless)) {
            return false;
        }
        if (powerless) {
            print_warning("%s: the background of optics group %" PRId64 " is flat, so it has no "
                          "spectrum to whiten or to fill by; use images that are not yet masked",
                          done->job->chosen->input, steps->groups[group]);
        }
    }
    return true;
}

static bool measure(const job *whole, const recipe *steps, const noise_spectrum *noise,
                    totals *sum) {
    recipe measuring = measuring_recipe(steps, noise);
    const job sample = sample_job(whole, steps, &measuring);
    worker mine = {.job = &sample,
                   .threads = whole->options.threads,
                   .verifies = whole->chosen->verify,
                   .spot_checks = create_spot_checks(&sample)};
    const bool ok = run_sample(&mine) && take_spectra(&mine, steps, noise);
    add_totals(sum, &mine.totals);
    worker_release(&mine);
    free(mine.complaint);
    free(mine.spot_checks);
    free(sample.stacks);
    return ok;
}

bool measure_spectra(const job *input, totals *sum) {
    for (const recipe *steps = input->recipes; steps; steps = steps->next) {
        for (int i = 0; i < steps->spectrum_count; i++) {
            const noise_spectrum *noise = &steps->spectra[i];
            if (!all_ranks_agree(!is_first_rank() || measure(input, steps, noise, sum))) {
                return false;
            }
            broadcast_to_ranks(noise->table, (size_t)steps->group_count * (size_t)noise->shells *
                                                 sizeof *noise->table);
        }
    }
    return true;
}
