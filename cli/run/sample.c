/* Chooses the images whose spectrum is measured. The choice follows from the table alone, so every
 * shard and rank makes the same one. */
#include <stdlib.h>

#include "cli/run/job.h"

/* For each optics group. Reading a micrograph takes as long as some hundred of its boxes, so boxes
 * come from only a few: enough for the sample if they are typical, within these bounds. */
enum { SAMPLED_IMAGES = 2000, LEAST_MICROGRAPHS = 16, MOST_MICROGRAPHS = 64 };

/* One optics group on a walk through the job's images. */
typedef struct tally {
    int64_t images, stacks;
    int64_t candidates; /* the images in its chosen stacks */

    const stack *last_stack;
    int64_t stacks_met, candidates_met;
} tally;

typedef enum walk { COUNT_ALL, COUNT_CANDIDATES, CHOOSE } walk;

/* Whether item `index` of `count` is among `wanted` that are evenly spread. */
static bool is_among(int64_t index, int64_t count, int64_t wanted) {
    return wanted >= count ||
           (index * wanted + count / 2) / count != ((index + 1) * wanted + count / 2) / count;
}

static int64_t stacks_wanted(const recipe *steps, const tally *group) {
    const int64_t enough = (SAMPLED_IMAGES * group->stacks + group->images - 1) / group->images;
    return steps->extracts ? larger(LEAST_MICROGRAPHS, smaller(enough, MOST_MICROGRAPHS))
                           : group->stacks;
}

static void take(stack *input, int64_t position) {
    if (!input->sample) {
        input->sample = allocate((size_t)input->images, sizeof *input->sample);
    }
    input->sample[input->sample_count++] = position;
}

static void visit(walk purpose, tally *group, stack *input, int64_t position) {
    group->stacks_met += group->last_stack != input;
    group->last_stack = input;
    if (purpose == COUNT_ALL) {
        group->images++;
        group->stacks = group->stacks_met;
    } else if (!is_among(group->stacks_met - 1, group->stacks,
                         stacks_wanted(input->recipe, group))) {
        return;
    } else if (purpose == COUNT_CANDIDATES) {
        group->candidates++;
    } else if (is_among(group->candidates_met++, group->candidates, SAMPLED_IMAGES)) {
        take(input, position);
    }
}

static void walk_images(job *self, const recipe *steps, walk purpose, tally *groups) {
    for (int32_t i = 0; i < steps->group_count; i++) {
        groups[i].last_stack = NULL;
        groups[i].stacks_met = 0;
    }
    for (stack *input = self->stacks; input < self->stacks + self->stack_count; input++) {
        for (int64_t position = 0; input->recipe == steps && position < input->images; position++) {
            if (!is_hidden(input, position)) {
                visit(purpose, &groups[geometry_at(self, input, position).group], input, position);
            }
        }
    }
}

static void list_groups(const job *self, recipe *steps) {
    for (const stack *input = self->stacks; input < self->stacks + self->stack_count; input++) {
        for (int64_t position = 0; input->recipe == steps && position < input->images; position++) {
            add_group(steps, optics_group_at(self, input, position));
        }
    }
}

void choose_sample(job *self) {
    for (recipe *steps = self->recipes; steps; steps = steps->next) {
        list_groups(self, steps);
        size_spectra(steps);
        tally *groups = allocate((size_t)steps->group_count, sizeof *groups);
        for (walk purpose = COUNT_ALL; purpose <= CHOOSE; purpose++) {
            walk_images(self, steps, purpose, groups);
        }
        free(groups);
    }
    for (stack *input = self->stacks; input < self->stacks + self->stack_count; input++) {
        if (input->sample && input->read_sorted) {
            sort_by_image(self, input, input->sample, input->sample_count);
        }
    }
}
