/* Operands: the arrays that a run brings or leaves. Whatever splits a batch, checks its pointers,
 * moves it to a GPU or audits it walks this table, and knows no array by name. */
#ifndef CRK_COMMON_OPERAND_H
#define CRK_COMMON_OPERAND_H

#include "common/inline.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum crk_operand_id {
    /* The caller's, all in the memory that the batch names. */
    CRK_OPERAND_INPUT,
    CRK_OPERAND_OUTPUT,
    CRK_OPERAND_FILL_VALUES,
    CRK_OPERAND_FILL_IMAGES,
    CRK_OPERAND_BACKGROUND_VALUES,
    CRK_OPERAND_KEYS,
    CRK_OPERAND_SPECTRA,
    CRK_OPERAND_PARTNERS,
    CRK_OPERAND_CURVES,
    CRK_OPERAND_FLOAT16_INPUT,
    CRK_OPERAND_FLOAT16_OUTPUT,
    CRK_BATCH_OPERANDS,

    /* The library's own. They start in host memory, and the CUDA back end keeps its own copies. */
    CRK_OPERAND_REGIONS =
        CRK_BATCH_OPERANDS, /* a crk_region for each stage with per-image geometry */
    CRK_OPERAND_SETTINGS,   /* a crk_settings, if any stage takes from it */
    CRK_OPERAND_RECORDS,    /* see record.h; zero before a run */
    CRK_OPERAND_VISITS,     /* an audit's visit map; zero before a run */

    /* The caller's too, but only on a device, and made from the records after the last stage. */
    CRK_OPERAND_DEVICE_RESULTS,
    CRK_OPERANDS
} crk_operand_id;

typedef enum crk_direction { CRK_READ, CRK_WRITTEN } crk_direction;

/* What is fixed about one of the batch's operands. How many elements an image has is up to the
 * plan: see crk_use_operand(). */
typedef struct crk_operand {
    const char *name;    /* of its field in crk_batch */
    size_t field;        /* where that field lies */
    size_t element_size; /* of its type */
    crk_direction direction;
    /* A written operand overlaps no other, but it may be the very same array as this one. */
    crk_operand_id shares;
    bool optional; /* even for a plan that uses it */
} crk_operand;

extern const crk_operand crk_operands[CRK_BATCH_OPERANDS];

/* An operand of one job. `first` is NULL if the job has none. */
typedef struct crk_array {
    char *first;
    int64_t stride; /* bytes from one image's part to the next */
    int64_t whole;  /* instead, the bytes of an array that serves all images: a micrograph */
} crk_array;

/* The bytes that `count` images take. */
CRK_INLINE size_t crk_array_bytes(crk_array array, int64_t count) {
    return array.first == NULL ? 0 : (size_t)(count * array.stride + array.whole);
}

#ifdef __cplusplus
}
#endif

#endif
