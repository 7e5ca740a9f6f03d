/* Hands a loop the runs of its rows, from the zones of zones.h:
 *
 *     for (walk w = start_walk(image, pass, part); next_run(&w);) {
 *         ... w.run ...
 *     }
 *
 * No step of it calls a function, which would push the loop's vectors out of their registers. */
#ifndef CRK_KERNELS_CPU_LOOPS_WALK_H
#define CRK_KERNELS_CPU_LOOPS_WALK_H

#include "kernels/cpu/loops/run.h"
#include "kernels/cpu/zones.h"

typedef struct walk {
    pixel_run run;
    const crk_cpu_run *next;
    int64_t nx, end;
} walk;

INLINE walk start_walk(const crk_cpu_image *image, int pass, crk_cpu_part *part) {
    const int64_t nx = image->stage->output.nx;
    const crk_cpu_runs rows = crk_cpu_runs_of(image, pass, part->begin, part->end, part->lines);
    walk self = {start_runs(start_counting(image, pass, part), part->begin * nx, nx), rows.runs, nx,
                 part->end * nx};
    self.run.row = part->begin;
    self.run.weights = rows.weights;
    return self;
}

INLINE bool next_run(walk *self) {
    pixel_run *run = &self->run;
    end_run(run);
    run->ix += run->count;
    run->row += run->ix == self->nx;
    run->ix = run->ix == self->nx ? 0 : run->ix;
    run->weights += run->zone == CRK_EDGE ? run->count : 0;
    if (run->first == self->end) {
        end_runs(run);
        return false;
    }
    run->zone = (crk_zone)self->next->zone;
    run->count = self->next++->count;
    return true;
}

#endif
