#include "cli/run/delivery.h"

#include <limits.h>
#include <stdlib.h>

#include "cli/output/temporary.h"
#include "cli/run/pipeline.h"
#include "cli/run/ranks.h"

static bool keeps_order(const targets *output, const stack *input) {
    bool same = output->job->stack_count == 1 || !output->merges;
    for (int64_t position = 0; same && position < input->images; position++) {
        same = row_at(output->job, input, position).image == position;
    }
    return same && input->images == input->file.count;
}

static target *target_of(const targets *output, const stack *input) {
    return &output->files[output->merges ? 0 : input->index];
}

static crk_write_options write_options_of(const targets *output, const stack *input,
                                          const crk_reader *reader) {
    const settings *chosen = output->job->chosen;
    crk_write_options options = crk_write_options_of(
        input->recipe->output, output->merges ? output->job->images : input->images);
    options.type = chosen->float16 ? CRK_PIXEL_FLOAT16 : CRK_PIXEL_FLOAT32;
    if (input->recipe->extracts) {
        options.pixel_size = input->recipe->exact_pixel_size / input->recipe->scale;
    } else {
        options.like = reader;
        options.resized = input->recipe->resized;
        options.reordered = !keeps_order(output, input);
    }
    options.no_flip = chosen->no_flip;
    options.label = target_of(output, input)->label.text;
    return options;
}

/* As the user gave it, with any :mrcs. */
static const char *name_of(const targets *output, const target *file) {
    return output->to_star ? file->path : output->job->chosen->output;
}

static bool create_target(void *context, const stack *input, const crk_reader *reader) {
    const targets *output = context;
    target *file = target_of(output, input);
    const crk_write_options options = write_options_of(output, input, reader);
    return create_writer(&file->writer, name_of(output, file), &options);
}

static bool write_chunk(void *context, range chunk, const worker *done) {
    const targets *output = context;
    crk_writer *writer = target_of(output, chunk.stack)->writer;
    if (!output->merges) {
        return succeeded(crk_writer_write(writer, chunk.first, chunk.count, done->output));
    }
    bool ok = true;
    for (int64_t i = 0; ok && i < chunk.count; i++) {
        const float *pixels = done->output + i * shape_pixels(chunk.stack->recipe->output);
        ok = succeeded(crk_writer_write(writer, chunk.stack->rows[chunk.first + i], 1, pixels));
    }
    return ok;
}

static bool count_clamped(const crk_writer *writer, totals *counts) {
    crk_write_summary written = {.size = sizeof written};
    const bool ok = succeeded(crk_writer_summary(writer, &written));
    counts->clamped += written.clamped;
    return ok;
}

static bool commit_target(void *context, const stack *input, totals *counts) {
    return count_clamped(target_of(context, input)->writer, counts) && store_stack(context, input);
}

static bool on_this_rank(const job *whole, const stack *input) {
    const rank_info ranks = this_rank();
    const int64_t spans = larger(1, whole->chosen->shard.count) * ranks.size;
    return in_this_shard(whole, input) && span_of(whole, input, spans) % ranks.size == ranks.rank;
}

static bool is_kept(const targets *output, const target *file) {
    return output->job->chosen->resume && finished_path(file);
}

static bool deliver_stacks(targets *output, range *ranges, totals *sum) {
    const job *whole = output->job;
    for (int64_t i = 0; i < whole->stack_count; i++) {
        const stack *input = &whole->stacks[i];
        if (!on_this_rank(whole, input)) {
            continue;
        }
        if (is_kept(output, &output->files[i])) {
            sum->kept_images += input->images;
        } else {
            ranges[i] = (range){input, 0, input->images};
        }
    }
    const sink stacks = {output, create_target, write_chunk, commit_target};
    return run_pipeline(whole, ranges, whole->stack_count, stacks, sum);
}

static bool open_together(targets *output) {
    const job *whole = output->job;
    target *file = output->files;
    if (!all_ranks_agree(!is_first_rank() ||
                         create_target(output, whole->stacks, whole->first_reader))) {
        return false;
    }
    char temporary_path[PATH_MAX] = "";
    if (is_first_rank()) {
        snprintf(temporary_path, PATH_MAX, "%s", crk_writer_temporary_path(file->writer));
    }
    broadcast_to_ranks(temporary_path, sizeof temporary_path);
    const crk_write_options options = write_options_of(output, whole->stacks, whole->first_reader);
    return all_ranks_agree(is_first_rank() || join_writer(&file->writer, name_of(output, file),
                                                          temporary_path, &options));
}

static bool merge_shares(crk_writer *writer, totals *sum) {
    crk_share mine;
    if (!all_ranks_agree(succeeded(crk_writer_share(writer, &mine)) &&
                         count_clamped(writer, sum))) {
        return false;
    }
    const int ranks = is_first_rank() ? this_rank().size : 0;
    crk_share *all = allocate((size_t)ranks, sizeof *all);
    gather_from_ranks(&mine, all, sizeof mine);
    bool ok = true;
    for (int rank = 1; ok && rank < ranks; rank++) {
        ok = succeeded(crk_writer_merge(writer, &all[rank]));
    }
    free(all);
    return all_ranks_agree(ok);
}

/* How many of a stack's images go before image `end` of a lone target. */
static int64_t images_before(const targets *output, const stack *input, int64_t end) {
    int64_t count = 0;
    while (output->merges && count < input->images && input->rows[count] < end) {
        count++;
    }
    return output->merges ? count : end;
}

/* Each rank has one run of the file, however the rows are ordered, so it needs only one lock. */
static bool deliver_together(targets *output, range *ranges, totals *sum) {
    const job *whole = output->job;
    if (!in_this_shard(whole, whole->stacks)) {
        return true;
    }
    if (all_ranks_agree(!is_first_rank() || is_kept(output, output->files))) {
        sum->kept_images = is_first_rank() ? whole->images : 0;
        return true;
    }
    const rank_info ranks = this_rank();
    const int64_t begin = whole->images * ranks.rank / ranks.size;
    const int64_t end = whole->images * (ranks.rank + 1) / ranks.size;
    for (int64_t i = 0; i < whole->stack_count; i++) {
        const stack *input = &whole->stacks[i];
        const int64_t first = images_before(output, input, begin);
        ranges[i] = (range){input, first, images_before(output, input, end) - first};
    }
    const sink lone = {.context = output, .take = write_chunk};
    return open_together(output) &&
           all_ranks_agree(ranks.size == 1 ||
                           succeeded(crk_writer_lock(output->files->writer, begin, end - begin))) &&
           run_pipeline(whole, ranges, whole->stack_count, lone, sum) &&
           merge_shares(output->files->writer, sum);
}

bool deliver(targets *output, totals *sum) {
    range *ranges = allocate((size_t)output->job->stack_count, sizeof *ranges);
    const bool ok = (output->count > 1 ? deliver_stacks : deliver_together)(output, ranges, sum);
    free(ranges);
    if (ok) {
        gather_totals(sum);
    }
    return ok;
}
