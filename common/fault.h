/* Faults that a test build (-DCRK_FAULTS) plants in the loops of the CUDA and CPU back ends, to
 * show that the coverage check catches them. A release build holds none of this code. */
#ifndef CRK_COMMON_FAULT_H
#define CRK_COMMON_FAULT_H

#include "common/stage.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum crk_fault_kind {
    CRK_FAULT_NONE,
    CRK_FAULT_DROP_TAIL,       /* the last element is missed */
    CRK_FAULT_DOUBLE,          /* element 1 is met twice */
    CRK_FAULT_MISS_AND_DOUBLE, /* 0 is missed and 1 doubled: the counts hold, the checksum not */
    CRK_FAULT_BALANCED,        /* 0 and 3 are missed, 1 and 2 doubled: only an audit can tell */
    CRK_FAULT_NO_LAUNCH        /* the stage does not run at all */
} crk_fault_kind;

/* The fault strikes pass `pass` of every stage and image; CRK_FAULT_NO_LAUNCH strikes them all. */
typedef struct crk_fault {
    crk_fault_kind kind;
    int pass;
} crk_fault;

#ifdef CRK_FAULTS
/* Defined by the test program, which sets it before a run. */
extern crk_fault crk_planted_fault;
#define CRK_PLANTED(fault_kind) (crk_planted_fault.kind == (fault_kind))
#else
#define CRK_PLANTED(fault_kind) false
#endif

/* How often a loop of `pass` over `count` elements meets element `index`. */
CRK_INLINE int crk_fault_visits(crk_fault fault, int pass, int64_t index, int64_t count) {
    switch (fault.pass == pass ? fault.kind : CRK_FAULT_NONE) {
    case CRK_FAULT_DROP_TAIL:
        return index == count - 1 ? 0 : 1;
    case CRK_FAULT_DOUBLE:
        return index == 1 ? 2 : 1;
    case CRK_FAULT_MISS_AND_DOUBLE:
        return index < 2 ? 2 * (int)index : 1;
    case CRK_FAULT_BALANCED:
        return index > 3 ? 1 : 2 * (index == 1 || index == 2);
    default:
        return 1;
    }
}

#ifdef __cplusplus
}
#endif

#endif
