/* Takes from a cryoSPARC table's rows the few numbers that processing needs. */
#include "host/io/cs/cs.h"

#include <limits.h>
#include <stdlib.h>

/* ---- Fields ---------------------------------------------------------------------------------- */

crk_status crk_cs_check_numbers(const crk_cs *table, const crk_npy_field *field, const char *kinds,
                                int64_t count) {
    if (field == NULL || (crk_npy_is_number(field) && strchr(kinds, field->kind) != NULL &&
                          (count == 0 ? field->count > 0 : field->count == count))) {
        return CRK_OK;
    }
    char amount[32] = "";
    if (count > 0) {
        (void)snprintf(amount, sizeof amount, "%" PRId64 " x ", count);
    }
    return CRK_FAIL(CRK_ERROR_FORMAT,
                    "%s: its field %s is %" PRId64 " x %c%" PRId64 ", where cryoSPARC has %s%c4; "
                    "convert it with NumPy",
                    crk_cs_file_of(table, field)->path, field->name, field->count, field->kind,
                    field->width, amount, kinds[0]);
}

crk_status crk_cs_find_numbers(const crk_cs *table, const char *name, const char *kinds,
                               int64_t count, const crk_npy_field **field) {
    *field = crk_cs_field(table, name);
    return crk_cs_check_numbers(table, *field, kinds, count);
}

static crk_status refuse_no_images(const crk_star *star, const char *lacking) {
    const crk_cs *table = star->cs;
    if (crk_cs_field(table, "micrograph_blob/path") != NULL ||
        crk_cs_field(table, "movie_blob/path") != NULL) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s lists exposures, and has no %s; name a table of extracted particles",
                        star->path, lacking);
    }
    if (table->partners != NULL) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "neither %s nor %s has %s, so they name no images; name the files of a "
                        "job whose particles have been extracted",
                        star->path, table->passthrough.path, lacking);
    }
    return CRK_FAIL(CRK_ERROR_FORMAT,
                    "%s has no %s, so it names no images; give the job's other file with "
                    "--passthrough, or export the particles from cryoSPARC",
                    star->path, lacking);
}

static crk_status find_blob(const crk_star *star) {
    crk_cs *table = star->cs;
    table->path = crk_cs_field(table, "blob/path");
    CRK_TRY(crk_cs_find_numbers(table, "blob/idx", "ui", 1, &table->index));
    if (table->path == NULL || table->index == NULL) {
        return refuse_no_images(star, table->path == NULL ? "blob/path" : "blob/idx");
    }
    if (table->path->kind != 'S' || table->path->count != 1) {
        return CRK_FAIL(CRK_ERROR_FORMAT,
                        "%s: its field blob/path is not one string of bytes, as cryoSPARC's is; "
                        "convert it to NumPy's type S",
                        crk_cs_file_of(table, table->path)->path);
    }
    CRK_TRY(crk_cs_find_numbers(table, "blob/shape", "ui", 2, &table->shape));
    CRK_TRY(crk_cs_find_numbers(table, "blob/psize_A", "f", 1, &table->pixel_size));
    return crk_cs_find_numbers(table, "blob/sign", "fi", 1, &table->sign);
}

/* ---- Rows ------------------------------------------------------------------------------------ */

typedef struct {
    crk_star *star;
    const crk_npy_field *group, *filament_pose;
} loader;

/* Leaves *value alone if the table lacks the field. */
static crk_status read_whole(const crk_star *star, int64_t index, const char *row,
                             const crk_npy_field *field, int64_t which, int32_t *value) {
    const double number = field == NULL ? *value : crk_npy_get(field, row, which);
    if (field != NULL && (number < 0 || number >= INT32_MAX)) {
        return CRK_CS_ROW_FAILURE(star, index, "its %s is %.0f; make it from 0 to %d", field->name,
                                  number, INT32_MAX - 1);
    }
    *value = (int32_t)number;
    return CRK_OK;
}

/* Most rows name the stack of the row before. */
static crk_status read_stack(crk_star *star, int64_t index, const char *row, int32_t *stack) {
    const crk_npy_field *field = star->cs->path;
    const char *text = row + field->offset;
    const crk_token name = {text, strnlen(text, (size_t)field->width)};
    if (name.length == 0 || name.length >= PATH_MAX || (name.length == 1 && text[0] == '>')) {
        return CRK_CS_ROW_FAILURE(star, index,
                                  "its blob/path is empty, or past the limit of %d bytes; mend or "
                                  "remove the row",
                                  PATH_MAX - 1);
    }
    if (index > 0) {
        *stack = star->rows[index - 1].stack;
        const char *last = star->stacks[*stack].name;
        if (strncmp(last, text, name.length) == 0 && last[name.length] == '\0') {
            return CRK_OK;
        }
    }
    return crk_star_intern(star, name, false, stack);
}

static double number_or_nan(const crk_npy_field *field, const char *row) {
    return field == NULL ? NAN : crk_npy_get(field, row, 0);
}

/* A filament's pose turns from x towards y, and RELION's psi the other way. */
static crk_status add_particle(void *context, int64_t index, char *row) {
    const loader *self = context;
    crk_star *star = self->star;
    const crk_cs *table = star->cs;
    const double size = number_or_nan(table->pixel_size, row);
    crk_particle *added = &star->rows[star->row_count++];
    *added =
        (crk_particle){.line = index + 1,
                       .pixel_size = isfinite(size) && size > 0 ? size : 0,
                       .size_field = CRK_FIELD_PIXEL_SIZE,
                       .psi = -CRK_DEGREES_PER_RADIAN * number_or_nan(self->filament_pose, row),
                       .tilt = NAN};
    CRK_TRY(read_whole(star, index, row, table->index, 0, &added->image));
    CRK_TRY(read_whole(star, index, row, table->shape, 1, &added->box));
    CRK_TRY(read_whole(star, index, row, self->group, 0, &added->group));
    CRK_TRY(read_stack(star, index, row, &added->stack));
    added->position = (int32_t)star->stacks[added->stack].count++;
    star->last_image = added->image > star->last_image ? added->image : star->last_image;
    return CRK_OK;
}

static int by_number(const void *left, const void *right) {
    const int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
    return (a > b) - (a < b);
}

static crk_status count_groups(const crk_star *star) {
    int32_t *numbers = calloc((size_t)star->row_count, sizeof *numbers);
    if (numbers == NULL) {
        return CRK_OUT_OF_MEMORY("exposure groups");
    }
    size_t count = 0;
    for (int64_t i = 0; i < star->row_count; i++) {
        if (i == 0 || star->rows[i].group != star->rows[i - 1].group) {
            numbers[count++] = star->rows[i].group;
        }
    }
    qsort(numbers, count, sizeof *numbers, by_number);
    for (size_t i = 0; i < count; i++) {
        star->cs->exposure_groups += i == 0 || numbers[i] != numbers[i - 1];
    }
    free(numbers);
    return CRK_OK;
}

crk_status crk_cs_load(crk_star *star, const char *passthrough) {
    crk_cs *table = star->cs = calloc(1, sizeof *table);
    star->block = strdup("");
    if (table == NULL || star->block == NULL) {
        return CRK_OUT_OF_MEMORY("a table");
    }
    CRK_TRY(crk_npy_open(&table->main, star->path));
    if (table->main.rows == 0) {
        return CRK_FAIL(CRK_ERROR_FORMAT, "%s has no rows; name a table that lists particles",
                        star->path);
    }
    CRK_TRY(crk_cs_join(star, passthrough));
    CRK_TRY(find_blob(star));
    star->columns = table->field_count;
    loader self = {.star = star};
    CRK_TRY(crk_cs_find_numbers(table, "ctf/exp_group_id", "ui", 1, &self.group));
    CRK_TRY(crk_cs_find_numbers(table, "filament/filament_pose", "f", 1, &self.filament_pose));
    star->rows = calloc((size_t)table->main.rows, sizeof *star->rows);
    if (star->rows == NULL) {
        return CRK_OUT_OF_MEMORY("a table's rows");
    }
    CRK_TRY(crk_cs_visit_first(star, add_particle, &self));
    return self.group != NULL ? count_groups(star) : CRK_OK;
}

void crk_cs_free(crk_cs *table) {
    if (table == NULL) {
        return;
    }
    crk_npy_free(&table->main);
    crk_npy_free(&table->passthrough);
    free(table->partners);
    free(table->left_out);
    free(table->fields);
    free(table);
}
