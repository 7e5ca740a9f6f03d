/* Each row's CTF. Few jobs need these columns, so the table is read again for them. */
#include "host/io/cs/cs.h"
#include "host/io/number.h"
#include "host/io/star/star.h"
#include "host/io/star/table.h"

#include <math.h>

#define RUN_CTF_ESTIMATION "use a table that has been through CTF estimation"

static const struct {
    const char *label;
    size_t offset;
    double absent; /* NaN if it must be there */
} parameters[] = {{"_rlnDefocusU", offsetof(crk_ctf, defocus_u), NAN},
                  {"_rlnDefocusV", offsetof(crk_ctf, defocus_v), NAN},
                  {"_rlnDefocusAngle", offsetof(crk_ctf, defocus_angle), NAN},
                  {"_rlnVoltage", offsetof(crk_ctf, voltage), NAN},
                  {"_rlnSphericalAberration", offsetof(crk_ctf, spherical_aberration), NAN},
                  {"_rlnAmplitudeContrast", offsetof(crk_ctf, amplitude_contrast), NAN},
                  {"_rlnPhaseShift", offsetof(crk_ctf, phase_shift), 0},
                  {"_rlnCtfBfactor", offsetof(crk_ctf, bfactor), 0},
                  {"_rlnCtfScalefactor", offsetof(crk_ctf, scale), 1}};

typedef struct {
    const crk_star *star;
    const crk_table *rows, *optics; /* the optics may be NULL */
    int64_t row, group;
} place;

/* The row's own value, else its optics group's, else NULL. */
static const char *text_at(const place *at, const char *label) {
    const char *own = crk_table_text(at->rows, at->row, label);
    return own != NULL || at->optics == NULL ? own : crk_table_text(at->optics, at->group, label);
}

static crk_status refuse_value(const place *at, const char *label, const char *way_out) {
    const crk_particle *row = &at->star->rows[at->row];
    const crk_stack *stack = &at->star->stacks[row->stack];
    const char *text = text_at(at, label);
    if (stack->coordinates != NULL) {
        return CRK_FAIL(
            CRK_ERROR_FORMAT, "%s: for the box of %s at line %" PRId64 " of %s, %s is '%.200s'; %s",
            at->star->path, stack->name, row->line, stack->coordinates, label, text, way_out);
    }
    return CRK_FAIL(CRK_ERROR_FORMAT, "%s, line %" PRId64 ": its %s is '%.200s'; %s",
                    at->star->path, row->line, label, text, way_out);
}

static crk_status read_ctf(const place *at, crk_ctf *ctf) {
    for (size_t i = 0; i < sizeof parameters / sizeof *parameters; i++) {
        const char *label = parameters[i].label, *text = text_at(at, label);
        double value = parameters[i].absent;
        if (text == NULL && isnan(value)) {
            return CRK_FAIL(CRK_ERROR_FORMAT,
                            "%s has no %s, which a CTF needs; " RUN_CTF_ESTIMATION, at->star->path,
                            label);
        }
        if (text != NULL && !crk_parse_number(text, strlen(text), &value)) {
            return refuse_value(at, label, "give a number, or remove the rows that have no CTF");
        }
        memcpy((char *)ctf + parameters[i].offset, &value, sizeof value);
    }
    if (ctf->voltage <= 0) {
        return refuse_value(at, "_rlnVoltage", "give it in kV, such as 300");
    }
    return ctf->amplitude_contrast < 0 || ctf->amplitude_contrast > 1
               ? refuse_value(at, "_rlnAmplitudeContrast", "give it from 0 to 1, such as 0.1")
               : CRK_OK;
}

static crk_status refuse_premultiplied(const place *at) {
    const char *label = crk_field_name(CRK_FIELD_PREMULTIPLIED), *text = text_at(at, label);
    return text != NULL && (strpbrk(text, "123456789") != NULL || strpbrk(text, "Tt") == text)
               ? refuse_value(at, label,
                              "these images are already multiplied by their CTF, so start from "
                              "ones that are not, or extract them again")
               : CRK_OK;
}

static bool has_aberrations(const crk_table *optics, int64_t group) {
    static const char *const matrix[] = {"_rlnMagMat00", "_rlnMagMat11", "_rlnMagMat01",
                                         "_rlnMagMat10"};
    const char *even = crk_table_text(optics, group, "_rlnEvenZernike");
    bool found = even != NULL && strpbrk(even, "123456789") != NULL;
    for (int i = 0; i < 4; i++) {
        const char *text = crk_table_text(optics, group, matrix[i]);
        double value = 0;
        found |= text != NULL && crk_parse_number(text, strlen(text), &value) && value != (i < 2);
    }
    return found;
}

static crk_status warn_of_aberrations(const crk_star *star, const crk_table *optics) {
    for (int64_t group = 0; optics != NULL && group < optics->count; group++) {
        if (has_aberrations(optics, group)) {
            return crk_note(star->warnings,
                            "%s: its optics have _rlnEvenZernike or _rlnMagMat values, which the "
                            "CTF here leaves out; if they are large, leave the CTF to RELION",
                            star->path);
        }
    }
    return CRK_OK;
}

static crk_status read_ctfs(const crk_star *star, const crk_document *document, crk_ctf *ctfs) {
    place at = {.star = star, .rows = document->tables, .optics = document->optics};
    while (at.rows->line != star->category_line) {
        at.rows++;
    }
    for (; at.row < star->row_count; at.row++) {
        CRK_TRY(at.optics == NULL ? CRK_OK
                                  : crk_document_group(document, at.rows, at.row, &at.group));
        CRK_TRY(refuse_premultiplied(&at));
        CRK_TRY(read_ctf(&at, &ctfs[at.row]));
    }
    return warn_of_aberrations(star, at.optics);
}

/* Whether the document still has the rows where they were. */
static bool has_rows(const crk_star *star, const crk_document *document) {
    bool found = false;
    for (int64_t i = 0; i < document->count; i++) {
        found |= document->tables[i].line == star->category_line &&
                 document->tables[i].count == star->row_count;
    }
    return found;
}

crk_status crk_star_read_ctfs(const crk_star *star, crk_ctf *ctfs) {
    CRK_REQUIRE(star != NULL && ctfs != NULL);
    if (star->cs != NULL) {
        return crk_cs_read_ctfs(star, ctfs);
    }
    crk_lexer *lexer = NULL;
    crk_document document = {0};
    crk_status status = crk_star_reopen(star, &lexer);
    status = status == CRK_OK ? crk_document_read(&document, lexer) : status;
    if (status == CRK_OK) {
        status = lexer->checksum == star->checksum && has_rows(star, &document)
                     ? read_ctfs(star, &document, ctfs)
                     : CRK_FAIL(CRK_ERROR_FILE, CRK_CHANGED, star->path);
    }
    crk_document_free(&document);
    crk_lexer_close(lexer);
    return status;
}
