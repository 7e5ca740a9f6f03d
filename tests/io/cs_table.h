/* Writes cryoSPARC tables for the tests of the library and of the tool, without the library. */
#ifndef CRK_TESTS_IO_CS_TABLE_H
#define CRK_TESTS_IO_CS_TABLE_H

#include <criterion/criterion.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* The strings have odd widths, so that the numbers after them are not aligned. */
typedef struct __attribute__((packed)) cs_row {
    uint64_t uid;

    char path[33];
    uint32_t index, shape[2];
    float pixel_size, sign;

    uint32_t group;
    float voltage, aberration, contrast, defocus[2], angle, phase, scale, magnification[4];

    float shift[2], shift_pixel_size;

    char micrograph[15];
    float filament_pose;
} cs_row;

/* The paragraphs of a row after its uid, as a set. */
enum { CS_BLOB = 1, CS_CTF = 2, CS_ALIGNMENT = 4, CS_PLACE = 8, CS_ALL = 15 };

static inline cs_row cs_particle(uint64_t uid, const char *path, uint32_t index) {
    cs_row row = {.uid = uid,
                  .index = index,
                  .shape = {32, 32},
                  .pixel_size = 2,
                  .sign = -1,
                  .voltage = 300,
                  .aberration = 2.7F,
                  .contrast = 0.1F,
                  .defocus = {9000, 8000},
                  .scale = 1};
    cr_assert(snprintf(row.path, sizeof row.path, "%s", path) < (int)sizeof row.path);
    return row;
}

/* A file of version 1 with this header, to which the caller adds the rows. */
static inline FILE *begin_npy(const char *path, const char *literal) {
    FILE *file = fopen(path, "wb");
    cr_assert_not_null(file, "cannot create %s", path);
    const int length = ((int)strlen(literal) + 10) / 64 * 64 + 64 - 10;
    cr_assert(fprintf(file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, length % 256, length / 256, length - 1,
                      literal) > 0);
    return file;
}

static inline void put_cs(const char *path, int parts, const cs_row *rows, size_t count) {
    static const size_t starts[] = {offsetof(cs_row, path), offsetof(cs_row, group),
                                    offsetof(cs_row, shift), offsetof(cs_row, micrograph),
                                    sizeof(cs_row)};
    char literal[1024];
    (void)snprintf(literal, sizeof literal,
                   "{'descr': [('uid', '<u8')%s%s%s%s], 'fortran_order': False, 'shape': (%zu,), }",
                   parts & CS_BLOB ? ", ('blob/path', '|S33'), ('blob/idx', '<u4'), ('blob/shape', "
                                     "'<u4', (2,)), ('blob/psize_A', '<f4'), ('blob/sign', '<f4')"
                                   : "",
                   parts & CS_CTF
                       ? ", ('ctf/exp_group_id', '<u4'), ('ctf/accel_kv', '<f4'), ('ctf/cs_mm', "
                         "'<f4'), ('ctf/amp_contrast', '<f4'), ('ctf/df1_A', '<f4'), ('ctf/df2_A', "
                         "'<f4'), ('ctf/df_angle_rad', '<f4'), ('ctf/phase_shift_rad', '<f4'), "
                         "('ctf/scale', '<f4'), ('ctf/anisomag', '<f4', (4,))"
                       : "",
                   parts & CS_ALIGNMENT
                       ? ", ('alignments3D/shift', '<f4', (2,)), ('alignments3D/psize_A', '<f4')"
                       : "",
                   parts & CS_PLACE
                       ? ", ('location/micrograph_path', '|S15'), ('filament/filament_pose', '<f4')"
                       : "",
                   count);
    FILE *file = begin_npy(path, literal);
    for (size_t i = 0; i < count; i++) {
        (void)fwrite(&rows[i], sizeof(uint64_t), 1, file);
        for (int part = 0; part < 4; part++) {
            (void)fwrite((const char *)&rows[i] + starts[part], starts[part + 1] - starts[part],
                         (size_t)(parts >> part & 1), file);
        }
    }
    cr_assert_eq(fclose(file), 0);
}

#endif
