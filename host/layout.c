/* Works out how a plan's stages fit together: where each one's images, record and visits lie, whose
 * level it lacks, and what its passes must count. */
#include "host/ops/op.h"

static crk_level_effect level_effect(const crk_stage *stage) {
    const crk_op *op = crk_op_of(stage);
    return op->level_effect != NULL ? op->level_effect(stage) : CRK_NEEDS_LEVEL;
}

/* A stage withholds its level if a later one removes it, and none between the two needs it. */
void crk_choose_levels(crk_program *program) {
    bool removed_later = false;
    for (int index = program->stage_count - 1; index >= 0; index--) {
        crk_stage *stage = &program->stages[index];
        const crk_level_effect effect = level_effect(stage);
        stage->withholds_level = removed_later && effect == CRK_MAY_WITHHOLD_LEVEL;
        removed_later = effect == CRK_REMOVES_LEVEL || (removed_later && effect != CRK_NEEDS_LEVEL);
    }
}

static void trace_levels(crk_program *program) {
    int64_t source = 0;
    double sign = 0;
    for (int index = 0; index < program->stage_count; index++) {
        crk_stage *stage = &program->stages[index];
        stage->level = (crk_level_source){stage->record_offset - source, sign};
        if (stage->withholds_level) {
            source = stage->record_offset;
            sign = 1;
        } else if (level_effect(stage) == CRK_NEGATES_LEVEL) {
            sign = -sign;
        } else if (level_effect(stage) == CRK_REMOVES_LEVEL) {
            sign = 0;
        }
    }
}

static bool reshapes(const crk_stage *stage) {
    return stage->moves || !crk_same_shape(stage->input, stage->output);
}

/* Images stay in the output, worked on in place, from their last change of shape on. Before that
 * they lie in scratch, and go to the other of its two arrays at each change. A stage that moves
 * pixels counts as a change, and with `apart` so does every stage that writes. They end in
 * scratch if there may be no float32 output to hold them. */
static void route_images(crk_program *program, bool apart) {
    const bool lacks_output = program->options.float16_output ||
                              (program->options.float16_input && crk_only_measures(program));
    int buffer = lacks_output ? 0 : CRK_NO_SCRATCH;
    for (int index = program->stage_count - 1; index >= 0; index--) {
        crk_stage *stage = &program->stages[index];
        *(apart ? &stage->scratch_apart : &stage->scratch) = buffer;
        if (stage->writes && buffer != CRK_NO_SCRATCH) {
            program->scratch_pixels[buffer] =
                crk_max(program->scratch_pixels[buffer], crk_pixels(stage->output));
        }
        if (apart ? stage->writes : reshapes(stage)) {
            buffer = buffer == 0;
        }
    }
}

/* Beside that, some stages fill a side array. And if the first stage to write moves pixels,
 * a run in place must send them round: see crk_routed_job(). */
static void add_side_routes(crk_program *program) {
    const crk_stage *first_to_write = NULL;
    int64_t *pixels = program->scratch_pixels;
    for (int index = program->stage_count - 1; index >= 0; index--) {
        const crk_stage *stage = &program->stages[index];
        first_to_write = stage->writes ? stage : first_to_write;
        pixels[stage->side_array] = crk_max(pixels[stage->side_array], stage->side_floats);
    }
    if (first_to_write != NULL && first_to_write->moves &&
        first_to_write->scratch == CRK_NO_SCRATCH && crk_can_run_in_place(program)) {
        program->scratch_only_in_place = pixels[0] + pixels[CRK_NOISE_SCRATCH] == 0;
        pixels[0] = crk_max(pixels[0], crk_pixels(program->output));
    }
}

static int pass_count(const crk_stage *stage) {
    int count = CRK_MAX_PASSES;
    while (crk_op_of(stage)->passes[count - 1] == NULL) {
        count--;
    }
    return count;
}

static int64_t record_bytes(const crk_stage *stage) {
    const int64_t shells = stage->kind == CRK_OP_SPECTRUM ? stage->table.shells : 0;
    return (int64_t)(sizeof(crk_record) + (size_t)pass_count(stage) * sizeof(crk_counts)) +
           crk_round_up(shells * (int64_t)sizeof(float), sizeof(crk_counts));
}

static void place_records(crk_plan *plan) {
    crk_program *program = &plan->program;
    int64_t records = 0;
    int64_t visits = 0;
    for (int index = 0; index < program->stage_count; index++) {
        crk_stage *stage = &program->stages[index];
        const int passes = plan->pass_counts[index] = pass_count(stage);
        int64_t longest = 0;
        for (int pass = 0; pass < passes; pass++) {
            longest = crk_max(longest, plan->expected[index][pass].elements);
        }
        stage->record_offset = records;
        stage->previous_record = index > 0 ? record_bytes(stage - 1) : 0;
        stage->visit_offset = visits;
        stage->visits_per_pass = crk_round_up(longest, 4); /* a GPU adds to whole words */
        records += record_bytes(stage);
        visits += passes * stage->visits_per_pass;
    }
    program->strides[CRK_OPERAND_RECORDS] = records;
    program->strides[CRK_OPERAND_VISITS] = program->options.audit ? visits : 0;
}

static void open_view(crk_plan *plan, int step) {
    const crk_stage *stages = plan->program.stages;
    crk_view *view = &plan->program.views[step];
    const crk_stage *stage = &stages[view->stage];
    view->record_offset = stage->record_offset;
    view->lead_offset = view->lead_stage >= 0 ? stages[view->lead_stage].record_offset : 0;
    const crk_stage *last = crk_last_stage(plan);
    const bool converted = last->to_float16 && step == plan->program.step_count - 1;
    view->float16_offset = converted ? last->record_offset : 0;

    const crk_expectation expected = view->values == CRK_VIEW_ALL_INSIDE
                                         ? crk_all_inside(crk_pixels(stage->input))
                                         : plan->expected[view->stage][view->pass];
    plan->summaries[step].expected = expected.zones;
}

void crk_lay_out(crk_plan *plan) {
    crk_program *program = &plan->program;
    memset(plan->expected, 0, (size_t)program->stage_count * sizeof *plan->expected);
    for (int index = 0; index < program->stage_count; index++) {
        const crk_stage *stage = &program->stages[index];
        crk_op_of(stage)->expect(stage, stage->per_image < 0 ? &stage->region : NULL,
                                 plan->expected[index]);
    }
    place_records(plan);
    trace_levels(program);
    route_images(program, false);
    if (program->options.audit) {
        route_images(program, true);
    }
    add_side_routes(program);
    for (int step = 0; step < program->step_count; step++) {
        open_view(plan, step);
    }
}
