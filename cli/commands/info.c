#include <math.h>
#include <stdlib.h>

#include "cli/commands/commands.h"
#include "cli/commands/statistics.h"
#include "cli/options/flags.h"
#include "cli/run/job.h"

/* Each fact is given once, and becomes either a line of text or a JSON member. */
typedef struct sheet {
    json_t *object; /* NULL for text */
} sheet;

static void add_member(const sheet *self, const char *key, json_t *value) {
    if (self->object) {
        json_object_set_new(self->object, key, needed(value));
    } else {
        json_decref(value);
    }
}

static void add_line(const sheet *self, const char *heading, const char *text) {
    if (!self->object) {
        print_result("%-16s %s", heading, text);
    }
}

static void add_count(const sheet *self, const char *key, const char *heading, int64_t count) {
    add_member(self, key, json_integer(count));
    add_line(self, heading, phrase_of("%" PRId64, count).text);
}

static void add_text(const sheet *self, const char *key, const char *heading, const char *text) {
    add_member(self, key, json_text(text));
    add_line(self, heading, text);
}

static json_t *json_number(double value) {
    if (!isfinite(value)) {
        return json_null();
    }
    return value == (int32_t)fmin(fmax(value, INT32_MIN), INT32_MAX) ? json_integer((int32_t)value)
                                                                     : json_real(value);
}

static void add_triple(const sheet *self, const char *key, const char *heading, double x, double y,
                       double z) {
    add_member(self, key, json_pack("[ooo]", json_number(x), json_number(y), json_number(z)));
    add_line(self, heading, phrase_of("%.7g %.7g %.7g", x, y, z).text);
}

static void add_storage(const sheet *self, const crk_file_info *file) {
    const bool mrc = file->format == CRK_FORMAT_MRC;
    add_member(self, "format", json_string(crk_format_name(file->format)));
    add_member(self, "type", json_string(crk_pixel_type_name(file->type)));
    add_member(self, "mode", mrc ? json_integer(file->mode) : json_null());
    add_member(self, "big_endian", json_boolean(file->flags & CRK_FILE_BIG_ENDIAN));
    add_member(self, "compressed", json_boolean(file->flags & CRK_FILE_COMPRESSED));
    add_member(self, "flipped", json_boolean(file->flags & CRK_FILE_FLIPPED));
    add_line(self, "format",
             phrase_of("%s, %s%s%s%s%s", crk_format_name(file->format),
                       crk_pixel_type_name(file->type),
                       mrc ? phrase_of(" (mode %d)", file->mode).text : "",
                       file->flags & CRK_FILE_BIG_ENDIAN ? ", big-endian" : "",
                       file->flags & CRK_FILE_COMPRESSED ? ", compressed" : "",
                       file->flags & CRK_FILE_FLIPPED ? ", rows reversed on reading" : "")
                 .text);
    add_count(self, "bytes", "bytes", file->file_bytes);
    add_member(self, "nx", json_integer(file->stored.nx));
    add_member(self, "ny", json_integer(file->stored.ny));
    add_member(self, "nz", json_integer(file->stored.nz));
    add_line(self, "size",
             phrase_of("%" PRId64 " x %" PRId64 " x %" PRId64, file->stored.nx, file->stored.ny,
                       file->stored.nz)
                 .text);
}

static void add_reading(const sheet *self, const crk_file_info *file) {
    static const char *const sources[] = {"unknown", "header", "STAR", "--angpix"};
    const bool volume = file->layout == CRK_LAYOUT_VOLUME;
    add_member(self, "layout", json_string(volume ? "volume" : "stack"));
    add_member(self, "layout_reason", json_text(file->layout_reason));
    add_member(self, "ambiguous", json_boolean(file->flags & CRK_FILE_AMBIGUOUS));
    add_member(self, "images", json_integer(file->count));
    add_member(self, "shape", json_shape(file->shape));
    add_line(self, "read as",
             phrase_of("%s%s of %s px, as %s", volume ? "" : "a stack: ",
                       count_phrase(file->count, volume ? "volume" : "image").text,
                       shape_phrase(file->shape).text, file->layout_reason)
                 .text);
    add_member(self, "pixel_size", json_size(file->pixel_size));
    add_member(self, "pixel_size_source", json_string(sources[file->pixel_source]));
    add_line(
        self, "pixel size",
        file->pixel_size > 0
            ? phrase_of("%.6g A (%s%s)", file->pixel_size, sources[file->pixel_source],
                        file->flags & CRK_FILE_PLACEHOLDER_PIXEL ? "; probably a placeholder" : "")
                  .text
            : "unknown; settings in A need --angpix");
    add_triple(self, "voxel_size", "header spacing", file->voxel_size[0], file->voxel_size[1],
               file->voxel_size[2]);
}

static void add_placement(const sheet *self, const crk_file_info *file) {
    const double *angles = file->cell_angles;
    add_triple(self, "axes", "axis order", file->axes[0], file->axes[1], file->axes[2]);
    add_triple(self, "start", "start", file->start[0], file->start[1], file->start[2]);
    add_triple(self, "origin", "origin", file->origin[0], file->origin[1], file->origin[2]);
    add_triple(self, "cell_angles", "cell angles", angles[0], angles[1], angles[2]);
    add_count(self, "space_group", "space group", file->space_group);
    add_count(self, "extended_header_bytes", "extended header", file->extended_bytes);
}

static bool add_statistics(const sheet *self, crk_reader *reader, const crk_file_info *file) {
    statistics found;
    if (!measure_file(reader, file, &found)) {
        return false;
    }
    const struct {
        const char *name;
        double value;
    } figures[] = {{"min", found.minimum},
                   {"max", found.maximum},
                   {"mean", found.mean},
                   {"deviation", found.deviation}};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        add_member(self, figures[i].name, json_number(figures[i].value));
        add_line(self, figures[i].name, phrase_of("%.9g", figures[i].value).text);
    }
    add_count(self, "nonfinite", "non-finite", found.nonfinite);
    return true;
}

static void add_labels(const sheet *self, const crk_reader *reader) {
    json_t *labels = json_array();
    for (size_t i = 0; crk_reader_label(reader, i); i++) {
        json_array_append_new(labels, json_text(crk_reader_label(reader, i)));
        add_line(self, i == 0 ? "labels" : "", crk_reader_label(reader, i));
    }
    add_member(self, "labels", labels);
}

static bool describe_file(const sheet *self, const job *input) {
    /* A file this small is read in a blink. */
    enum { ALWAYS_MEASURED = 1 << 26 };
    crk_reader *reader = input->first_reader;
    crk_file_info file = {.size = sizeof file};
    if (!succeeded(crk_reader_info(reader, &file))) {
        return false;
    }
    add_storage(self, &file);
    add_reading(self, &file);
    if (file.format == CRK_FORMAT_MRC) {
        add_placement(self, &file);
    }
    const bool measures =
        input->chosen->statistics || file.count * shape_pixels(file.shape) <= ALWAYS_MEASURED;
    if (measures && !add_statistics(self, reader, &file)) {
        return false;
    }
    add_labels(self, reader);
    print_reader_warnings(reader);
    return true;
}

static json_t *describe_box(const sheet *self, const job *input, const recipe *kind) {
    int64_t stacks = 0;
    int64_t images = 0;
    for (int64_t i = 0; i < input->stack_count; i++) {
        stacks += input->stacks[i].recipe == kind;
        images += input->stacks[i].recipe == kind ? input->stacks[i].images : 0;
    }
    add_line(self, kind->number == 0 ? "boxes" : "",
             phrase_of("%s%s: %s in %s", box_phrase(kind->input, kind->pixel_size).text,
                       kind->pixel_size > 0 ? "" : ", pixel size unknown",
                       count_phrase(images, "image").text, count_phrase(stacks, "stack").text)
                 .text);
    return json_pack("{so so sI sI}", "shape", json_shape(kind->input), "pixel_size",
                     json_size(kind->pixel_size), "images", (json_int_t)images, "stacks",
                     (json_int_t)stacks);
}

static bool describe_star(const sheet *self, const job *input) {
    crk_star_info star = {.size = sizeof star};
    if (!succeeded(crk_star_get_info(input->star, &star))) {
        return false;
    }
    add_text(self, "format", "format", crk_format_name(star.format));
    const bool cs = star.format == CRK_FORMAT_CS;
    if (!cs) {
        add_text(self, "block", "block", star.block);
    } else if (star.passthrough) {
        add_text(self, "passthrough", "passthrough", star.passthrough);
    } else {
        add_member(self, "passthrough", json_null());
    }
    add_count(self, "rows", "rows", star.rows);
    add_count(self, "columns", cs ? "fields" : "columns", star.columns);
    add_count(self, "optics_groups", cs ? "exposure groups" : "optics groups", star.optics_groups);
    add_count(self, "images", "images", input->images);
    add_count(self, "stacks", "stacks", star.stacks);
    add_text(self, "first_stack", "first stack", input->stacks[0].source.path);
    json_t *boxes = json_array();
    for (const recipe *kind = input->recipes; kind; kind = kind->next) {
        json_array_append_new(boxes, describe_box(self, input, kind));
    }
    const recipe *only = json_array_size(boxes) == 1 ? input->recipes : NULL;
    add_member(self, "boxes", boxes);
    add_member(self, "shape", only ? json_shape(only->input) : json_null());
    add_member(self, "pixel_size", json_size(only ? only->pixel_size : 0));
    return true;
}

static bool info(const settings *asked) {
    settings own = *asked;
    own.headers_only = !asked->statistics;
    const settings *chosen = &own;
    job input;
    bool ok = open_job(&input, chosen);
    if (ok) {
        const sheet facts = {chosen->json ? needed(json_object()) : NULL};
        add_text(&facts, "file", "file", chosen->input);
        ok = (input.star ? describe_star : describe_file)(&facts, &input);
        add_member(&facts, "warnings", json_warnings());
        if (ok && facts.object) {
            print_json(json_incref(facts.object), stdout);
        }
        json_decref(facts.object);
    }
    close_job(&input);
    return ok;
}

static const flag info_flags[] = {
    {"--json", NULL, NULL, FIELD(json), "print JSON"},
    {"--statistics", NULL, NULL, FIELD(statistics), "measure the pixels of a large file too"},
    {0}};

static const usage form = {
    .operands = "FILE",
    .takes_input = true,
    .about =
        "Says what an MRC, TIFF, STAR or .cs file holds and how it will be read. The range, mean\n"
        "and deviation are measured, not taken from the header, for up to 67 million pixels.\n"
        "Every stack of a table is found and checked.\n",
    .examples = "  cryokern info particles.mrcs\n"
                "  cryokern info particles.star --json\n",
    .groups = {{"Output", info_flags}, {"Input", input_flags}, {NULL, cryosparc_flags}}};

int command_info(int argc, char **argv) {
    return run_command(&form, argc, argv, info);
}
