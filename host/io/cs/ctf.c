/* Each row's CTF, in RELION's units. Few jobs need it, so the table is read again for it. */
#include "host/io/cs/cs.h"

static const struct {
    const char *name;
    size_t offset;
    double factor;
    double absent; /* NaN if it must be there */
} parameters[] = {
    {"ctf/df1_A", offsetof(crk_ctf, defocus_u), 1, NAN},
    {"ctf/df2_A", offsetof(crk_ctf, defocus_v), 1, NAN},
    {"ctf/df_angle_rad", offsetof(crk_ctf, defocus_angle), CRK_DEGREES_PER_RADIAN, NAN},
    {"ctf/accel_kv", offsetof(crk_ctf, voltage), 1, NAN},
    {"ctf/cs_mm", offsetof(crk_ctf, spherical_aberration), 1, NAN},
    {"ctf/amp_contrast", offsetof(crk_ctf, amplitude_contrast), 1, NAN},
    {"ctf/phase_shift_rad", offsetof(crk_ctf, phase_shift), CRK_DEGREES_PER_RADIAN, 0},
    {"ctf/bfactor", offsetof(crk_ctf, bfactor), 1, 0},
    {"ctf/scale", offsetof(crk_ctf, scale), 1, 1}};

/* As for a STAR file, these are the terms that move the CTF's zeros. Each is 0 until refined. */
static const char *const aberrations[] = {"ctf/tetra_A", "ctf/anisomag"};

enum {
    PARAMETERS = sizeof parameters / sizeof *parameters,
    ABERRATIONS = sizeof aberrations / sizeof *aberrations
};

typedef struct {
    const crk_star *star;
    crk_ctf *ctfs;
    const crk_npy_field *parameters[PARAMETERS], *aberrations[ABERRATIONS];
    bool has_aberrations;
} reader;

static crk_status read_ctf(void *context, int64_t index, char *row) {
    reader *self = context;
    crk_ctf *ctf = &self->ctfs[index];
    for (int i = 0; i < PARAMETERS; i++) {
        const crk_npy_field *field = self->parameters[i];
        const double value = field == NULL ? parameters[i].absent
                                           : crk_npy_get(field, row, 0) * parameters[i].factor;
        if (!isfinite(value)) {
            return CRK_CS_ROW_FAILURE(self->star, index,
                                      "its %s is %g; remove the rows that have no CTF",
                                      parameters[i].name, value);
        }
        memcpy((char *)ctf + parameters[i].offset, &value, sizeof value);
    }
    /* A field that no job has filled in is 0. */
    ctf->scale = ctf->scale == 0 ? 1 : ctf->scale;
    for (int i = 0; i < ABERRATIONS; i++) {
        const crk_npy_field *field = self->aberrations[i];
        for (int64_t term = 0; field != NULL && term < field->count; term++) {
            self->has_aberrations |= crk_npy_get(field, row, term) != 0;
        }
    }
    if (ctf->voltage <= 0) {
        return CRK_CS_ROW_FAILURE(
            self->star, index, "its ctf/accel_kv is %g; give it in kV, such as 300", ctf->voltage);
    }
    return ctf->amplitude_contrast < 0 || ctf->amplitude_contrast > 1
               ? CRK_CS_ROW_FAILURE(self->star, index,
                                    "its ctf/amp_contrast is %g; give it from 0 to 1, such as 0.1",
                                    ctf->amplitude_contrast)
               : CRK_OK;
}

crk_status crk_cs_read_ctfs(const crk_star *star, crk_ctf *ctfs) {
    reader self = {.star = star, .ctfs = ctfs};
    for (int i = 0; i < PARAMETERS; i++) {
        CRK_TRY(crk_cs_find_numbers(star->cs, parameters[i].name, "fiu", 1, &self.parameters[i]));
        if (self.parameters[i] == NULL && isnan(parameters[i].absent)) {
            return CRK_FAIL(CRK_ERROR_FORMAT,
                            "%s has no %s, which a CTF needs; give the job's other file with "
                            "--passthrough, or use a table that has been through CTF estimation",
                            star->path, parameters[i].name);
        }
    }
    for (int i = 0; i < ABERRATIONS; i++) {
        CRK_TRY(crk_cs_find_numbers(star->cs, aberrations[i], "fiu", 0, &self.aberrations[i]));
    }
    CRK_TRY(crk_cs_visit(star, read_ctf, &self));
    return self.has_aberrations
               ? crk_note(star->warnings,
                          "%s has ctf/tetra_A or ctf/anisomag values, which the CTF here leaves "
                          "out; if they are large, leave the CTF to cryoSPARC",
                          star->path)
               : CRK_OK;
}
