/* Takes a case through the public interface. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/compute/harness.h"

crk_options options_for(crk_backend backend) {
    crk_options options = crk_default_options();
    options.backend = backend;
    options.threads = 1;
    options.seed = 0x0123456789ABCDEFU;
    return options;
}

run_mode native_mode(crk_backend backend) {
    return backend == CRK_BACKEND_CUDA ? (run_mode){.name = "device", .memory = CRK_MEMORY_DEVICE}
                                       : (run_mode){.name = "host"};
}

crk_status convert_row(crk_options options, bool to_float16, const void *from, void *to,
                       int64_t pixels) {
    const crk_memory memory = native_mode(options.backend).memory;
    options.float16_input = !to_float16;
    options.float16_output = to_float16;
    buffer input = buffer_of(memory, from, (size_t)pixels * (to_float16 ? 4 : 2), 0, false);
    buffer output = buffer_of(memory, NULL, (size_t)pixels * (to_float16 ? 2 : 4), 0, false);
    crk_batch batch = crk_batch_of(input.data, output.data, 1);
    batch.float16_input = input.data;
    batch.float16_output = output.data;
    batch.memory = memory;
    crk_plan *plan = NULL;
    crk_status status = crk_plan_create(&plan, (crk_shape){pixels, 1, 1}, NULL, 0, &options);
    status = status == CRK_OK ? crk_run(plan, &batch) : status;
    status = status == CRK_OK ? crk_finish(plan, NULL) : status;
    crk_plan_destroy(plan);
    buffer_read(&output, to);
    check(buffer_close(&input), "float16", "a guard of the input was written");
    check(buffer_close(&output), "float16", "a guard of the output was written");
    return status;
}

uint16_t *round_to_float16(float *pixels, int64_t count) {
    const crk_options reference = options_for(CRK_BACKEND_REFERENCE);
    uint16_t *bits = allocate(count, sizeof *bits);
    check(convert_row(reference, true, pixels, bits, count) == CRK_OK &&
              convert_row(reference, false, bits, pixels, count) == CRK_OK,
          "float16", "%s", crk_last_error());
    return bits;
}

crk_status plan_case(crk_plan **plan, const fixture *f, crk_options options) {
    options.expected_images = f->spec.count;
    options.float16_input = f->spec.float16_input;
    options.float16_output = f->spec.float16_output;
    options.max_pending = options.max_pending > 0 ? options.max_pending : f->spec.count;
    return crk_plan_create(plan, f->input, f->spec.steps, (size_t)f->step_count, &options);
}

crk_plan *must_plan(const fixture *f, crk_options options) {
    crk_plan *plan = NULL;
    const crk_status status = plan_case(&plan, f, options);
    check(status == CRK_OK, f->name, "no %s plan: %s", crk_backend_name(options.backend),
          crk_last_error());
    return plan;
}

static bool has_step(const fixture *f, crk_step_kind kind) {
    for (int step = 0; step < f->step_count; step++) {
        if (f->spec.steps[step].kind == kind) {
            return true;
        }
    }
    return false;
}

/* `floats` for each image, or no buffer unless `wanted`. */
static buffer per_image(const staged *s, bool wanted, const void *contents, int64_t floats,
                        int shift) {
    const size_t bytes = (size_t)(s->f->spec.count * floats) * sizeof(float);
    return wanted ? buffer_of(s->mode.memory, contents, bytes, shift, s->mode.bare) : (buffer){0};
}

static const void *input_of(const fixture *f) {
    return f->spec.float16_input ? (const void *)f->float16_pixels : f->pixels;
}

static buffer images_of(const staged *s, const void *contents, crk_shape shape, bool float16,
                        int shift) {
    const size_t pixels = (size_t)(s->f->spec.count * pixels_of(shape));
    return buffer_of(s->mode.memory, contents,
                     pixels * (float16 ? sizeof(uint16_t) : sizeof(float)), shift, s->mode.bare);
}

staged stage_case(const fixture *f, run_mode mode) {
    mode.in_place &= memcmp(&f->spec.shape, &f->output, sizeof f->output) == 0 && !f->extracts;
    mode.no_output &= f->only_measures && !f->spec.float16_output;
    staged s = {.f = f, .mode = mode};
    const int shift = mode.input_shift;
    const int64_t result_floats = f->step_count * (int64_t)(sizeof(crk_result) / sizeof(float));
    s.input = images_of(&s, input_of(f), f->spec.shape, f->spec.float16_input, shift);
    if (!mode.in_place && !mode.no_output) {
        s.output = images_of(&s, NULL, f->output, f->spec.float16_output, mode.output_shift);
    }
    s.fill_values = per_image(&s, f->fill_values != NULL, f->fill_values, 1, shift);
    s.fill_images = per_image(&s, f->fill_images != NULL, f->fill_images, f->fill_pixels,
                              (shift + mode.output_shift) % 4);
    s.background_values = per_image(&s, has_step(f, CRK_STEP_BACKGROUND), NULL, 1, shift);
    s.keys = per_image(&s, f->keys != NULL, f->keys, 2, shift / 2 * 2);
    s.spectra = per_image(&s, f->shells > 0, NULL, f->shells, shift);
    s.partners = per_image(&s, f->partners != NULL, f->partners, pixels_of(f->spec.shape),
                           mode.output_shift);
    s.curves = per_image(&s, f->curve_values > 0, NULL, f->curve_values, shift);
    s.device_results =
        per_image(&s, mode.device_results && f->step_count > 0, NULL, result_floats, 0);

    s.batch =
        crk_batch_of(s.input.data, mode.in_place ? s.input.data : s.output.data, f->spec.count);
    /* A plan leaves alone the arrays that it has no use for. */
    s.batch.float16_input = s.input.data;
    s.batch.float16_output = mode.in_place ? s.input.data : s.output.data;
    s.batch.first_image = f->first_image;
    s.batch.memory = mode.memory;
    s.batch.stream = mode.memory == CRK_MEMORY_DEVICE ? stream_open() : NULL;
    s.batch.fill_values = s.fill_values.data;
    s.batch.fill_images = s.fill_images.data;
    s.batch.background_values = s.background_values.data;
    s.batch.keys = s.keys.data;
    s.batch.spectra = s.spectra.data;
    s.batch.partners = s.partners.data;
    s.batch.curves = s.curves.data;
    s.batch.device_results = s.device_results.data;
    s.batch.geometry = f->geometry;
    s.batch.results = allocate(f->spec.count * f->step_count, sizeof(crk_result));
    return s;
}

static crk_batch part_of(const staged *s, int64_t first, int64_t most) {
    const fixture *f = s->f;
    crk_batch part = s->batch;
    part.count = most < part.count - first ? most : part.count - first;
    part.first_image += first;
#define ADVANCE(field, stride) (part.field = part.field ? part.field + first * (stride) : NULL)
    ADVANCE(input, f->extracts ? 0 : pixels_of(f->spec.shape));
    ADVANCE(output, pixels_of(f->output));
    ADVANCE(float16_input, pixels_of(f->spec.shape));
    ADVANCE(float16_output, pixels_of(f->output));
    ADVANCE(fill_values, 1);
    ADVANCE(fill_images, f->fill_pixels);
    ADVANCE(background_values, 1);
    ADVANCE(keys, 1);
    ADVANCE(spectra, f->shells);
    ADVANCE(partners, pixels_of(f->spec.shape));
    ADVANCE(curves, f->curve_values);
    ADVANCE(geometry, 1);
    ADVANCE(results, f->step_count);
    ADVANCE(device_results, f->step_count);
#undef ADVANCE
    return part;
}

static outcome empty_outcome(const fixture *f, crk_backend backend, run_mode mode,
                             crk_status status) {
    outcome o = {.f = f,
                 .status = status,
                 .pixels = allocate(f->spec.count * pixels_of(f->output), sizeof(float)),
                 .background_values = allocate(f->spec.count, sizeof(float)),
                 .spectra = allocate(f->spec.count * f->shells, sizeof(float)),
                 .curves = allocate(f->spec.count * f->curve_values, sizeof(float)),
                 .results = allocate(f->spec.count * f->step_count, sizeof(crk_result))};
    (void)snprintf(o.label, sizeof o.label, "%s [%s, %s]", f->name, crk_backend_name(backend),
                   mode.name);
    (void)snprintf(o.message, sizeof o.message, "%s", status == CRK_OK ? "" : crk_last_error());
    return o;
}

static bool holds(const buffer *b, const void *contents) {
    void *found = allocate((int64_t)b->bytes, 1);
    buffer_read(b, found);
    const bool same = memcmp(found, contents, b->bytes) == 0;
    free(found);
    return same;
}

outcome outcome_of(const staged *s, crk_backend backend, crk_status status) {
    const fixture *f = s->f;
    const outcome o = empty_outcome(f, backend, s->mode, status);
    if (status != CRK_OK && status != CRK_ERROR_NONFINITE) {
        return o;
    }
    const bool has_output = s->output.data != NULL;
    buffer_read(has_output ? &s->output : &s->input, o.pixels);
    if (has_output ? f->spec.float16_output : f->spec.float16_input) {
        convert_row(options_for(CRK_BACKEND_REFERENCE), false, o.pixels, o.pixels,
                    f->spec.count * pixels_of(f->output));
    }
    memcpy(o.results, s->batch.results,
           (size_t)(f->spec.count * f->step_count) * sizeof *o.results);
    if (s->background_values.data != NULL) {
        buffer_read(&s->background_values, o.background_values);
    }
    if (s->spectra.data != NULL) {
        buffer_read(&s->spectra, o.spectra);
    }
    if (s->curves.data != NULL) {
        buffer_read(&s->curves, o.curves);
        check(holds(&s->partners, f->partners), o.label, "the partners were changed");
    }
    if (s->device_results.data != NULL) {
        check(holds(&s->device_results, o.results), o.label, "device_results differ from results");
    }
    return o;
}

void unstage(staged *s, const char *label) {
    if (!s->mode.in_place) {
        check(holds(&s->input, input_of(s->f)), label, "the input was changed");
    }
#define CLOSE(name) check(buffer_close(&s->name), label, "a guard of the " #name " was written")
    CLOSE(input);
    CLOSE(output);
    CLOSE(fill_values);
    CLOSE(fill_images);
    CLOSE(background_values);
    CLOSE(keys);
    CLOSE(spectra);
    CLOSE(partners);
    CLOSE(curves);
    CLOSE(device_results);
#undef CLOSE
    if (s->batch.stream != NULL) {
        stream_close(s->batch.stream);
    }
    free(s->batch.results);
}

/* The first failure, after all parts have been tried as far as that makes sense. */
static crk_status run_parts(crk_plan *plan, const staged *s) {
    const int64_t most = s->mode.split > 0 ? s->mode.split : s->batch.count;
    crk_status status = CRK_OK;
    for (int64_t first = 0; status == CRK_OK && first < s->batch.count; first += most) {
        const crk_batch part = part_of(s, first, most);
        status = crk_run(plan, &part);
    }
    const crk_status finished = crk_finish(plan, s->batch.stream);
    return status != CRK_OK ? status : finished;
}

outcome run_plan(crk_plan *plan, const fixture *f, run_mode mode) {
    staged s = stage_case(f, mode);
    const outcome o = outcome_of(&s, crk_plan_backend(plan), run_parts(plan, &s));
    /* Said here, since the buffers of a broken context cannot even be freed. */
    check(o.status != CRK_ERROR_CUDA, o.label, "%s", o.message);
    unstage(&s, o.label);
    return o;
}

outcome run_case(const fixture *f, crk_options options, run_mode mode) {
    crk_plan *plan = NULL;
    const crk_status status = plan_case(&plan, f, options);
    if (status != CRK_OK) {
        return empty_outcome(f, options.backend, mode, status);
    }
    const outcome o = run_plan(plan, f, mode);
    crk_plan_destroy(plan);
    return o;
}

outcome run_reference(const fixture *f) {
    crk_options options = options_for(CRK_BACKEND_REFERENCE);
    options.threads = f->spec.count * pixels_of(f->spec.shape) > 1 << 22 ? 0 : 1;
    return run_case(f, options, native_mode(CRK_BACKEND_REFERENCE));
}

void outcome_free(outcome *o) {
    free(o->pixels);
    free(o->background_values);
    free(o->spectra);
    free(o->curves);
    free(o->results);
}
