/* The one list of operations. The host and every back end build their tables from it, so an
 * operation that one of them lacks does not link. For the line X(INVERT, invert) they look for
 *
 *     crk_op_invert       in host/ops/invert.c
 *     crk_ref_invert      in cpu_ref/invert.c
 *     crk_cpu_invert      in kernels/cpu/invert.c
 *     crk_plain_invert    in kernels/cuda/plain/invert.cu */
#ifndef CRK_COMMON_OPERATIONS_H
#define CRK_COMMON_OPERATIONS_H

#define CRK_FOR_EACH_OPERATION(X)                                                                  \
    X(MASK, mask)           /* the background value, the blend, or both */                         \
    X(DUST, dust)           /* replaces outliers, before a normalisation */                        \
    X(NORMALIZE, normalize) /* measures the background, then subtracts and divides */              \
    X(PARTICLE, particle)   /* measures the particle, and the image's range */                     \
    X(FOURIER, fourier)     /* one transform each way around a filter, a resize or both */         \
    X(SPECTRUM, spectrum)   /* a forward transform, and its power by shell */                      \
    X(NOISE, noise)         /* draws coefficients and transforms back, for the next mask's fill */ \
    X(PHASES, phases)       /* gives an FSC's half random phases beyond a shell */                 \
    X(FSC, fsc)       /* transforms a half, and keeps that or correlates it with the other */      \
    X(WINDOW, window) /* also shifts, and cuts boxes from a micrograph */                          \
    X(INVERT, invert)                                                                              \
    X(FLOAT16, float16)   /* converts the batch's input before all else, or its output after */    \
    X(DISTANCE, distance) /* thresholds, then extends the solid set or gives it a soft edge */

#define CRK_ENUMERATE(NAME, name) CRK_OP_##NAME,
typedef enum crk_op_kind { CRK_FOR_EACH_OPERATION(CRK_ENUMERATE) CRK_OP_KINDS } crk_op_kind;
#undef CRK_ENUMERATE

#endif
