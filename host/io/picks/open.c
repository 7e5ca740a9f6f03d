#include "common/sized.h"
#include "host/io/picks/picks.h"
#include "host/io/reader.h"

#include <math.h>
#include <stdlib.h>

static crk_status read_options(crk_picker *self, const crk_pick_options *given) {
    crk_pick_options *options = &self->options;
    CRK_TRY(crk_sized_read(options, sizeof *options, given, given->size,
                           CRK_SIZE_THROUGH(crk_pick_options, segment_step), "crk_pick_options"));
    if (options->box < 2 || options->box > CRK_MAX_SIDE || options->box % 2 != 0) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "a box of %" PRId64 " is not valid; give an even side from 2 to %" PRId64,
                        options->box, CRK_MAX_SIDE);
    }
    const int sources =
        (options->coordinates != NULL) + (options->suffix != NULL) + (options->particles != NULL);
    const bool of_particles =
        options->recenter || options->reset_offsets || options->micrograph_ctfs;
    if (sources != 1 || (of_particles && options->particles == NULL)) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "%s needs one of coordinates, a suffix and particles, and only particles "
                        "can be recentred or lose their offsets or CTFs",
                        self->star->path);
    }
    if (!isfinite(options->center[0] + options->center[1] + options->center[2]) ||
        !isfinite(options->segment_step) || options->segment_step < 0 ||
        (options->segment_step > 0 && (!options->helix || options->particles != NULL))) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "%s needs a finite centre, and a step between segments that is 0 or, for "
                        "the ends of helical tubes, positive",
                        self->star->path);
    }
    return crk_copy_read_options(&self->reading, options->reading);
}

static crk_status choose_boxes(crk_picker *self) {
    CRK_TRY(crk_list_micrographs(self));
    CRK_TRY(crk_find_coordinates(self));
    int64_t boxes = 0;
    for (crk_micrograph *next = self->micrographs; next < self->micrographs + self->count; next++) {
        CRK_TRY(self->options.helix && next->count > 0 ? crk_prepare_segments(self, next) : CRK_OK);
        boxes += next->count;
    }
    return boxes > 0 ? CRK_OK
                     : CRK_FAIL(CRK_ERROR_FORMAT,
                                "%s: no helical segment lies half a box or more inside its "
                                "micrograph; check the coordinates, or give a smaller --box",
                                self->star->path);
}

/* The stacks have come out in the order of the micrographs that have boxes. */
static crk_status name_sources(const crk_picker *self) {
    crk_star *star = self->star;
    crk_stack *stack = star->stacks;
    for (crk_micrograph *next = self->micrographs; next < self->micrographs + self->count; next++) {
        if (next->count == 0) {
            continue;
        }
        stack->coordinates = strdup(next->table->path);
        if (stack->coordinates == NULL) {
            return CRK_OUT_OF_MEMORY("a file name");
        }
        for (int64_t i = 0; i < next->count; i++) {
            star->rows[stack->first + i].line = next->table->rows[next->rows[i]].line;
        }
        stack++;
    }
    return CRK_OK;
}

static crk_status load(crk_picker *self, const crk_pick_options *options) {
    CRK_TRY(read_options(self, options));
    CRK_TRY(choose_boxes(self));
    CRK_TRY(crk_compose_particles(self));
    CRK_TRY(crk_star_load(self->star));
    return name_sources(self);
}

static void free_picker(crk_picker *self) {
    for (int64_t i = 0; i < self->count; i++) {
        crk_micrograph *next = &self->micrographs[i];
        free(next->stem);
        free(next->found);
        free(next->rows);
        crk_document_free(&next->file);
        crk_table_free(&next->segments);
    }
    free(self->micrographs);
    free(self->by_stem);
    crk_document_free(&self->listing);
    crk_document_free(&self->shared);
}

crk_status crk_star_open_picks(crk_star **star, const char *path, const char *stack_dir,
                               const crk_pick_options *options) {
    CRK_REQUIRE(star != NULL);
    *star = NULL;
    CRK_REQUIRE(path != NULL && options != NULL);
    crk_picker self = {0};
    crk_status status = crk_star_create(&self.star, path, stack_dir);
    status = status == CRK_OK ? load(&self, options) : status;
    free_picker(&self);
    if (status == CRK_OK) {
        *star = self.star;
    } else {
        crk_star_close(self.star);
    }
    return status;
}
