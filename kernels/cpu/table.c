/* The operations, as compiled for one instruction set. */
#include "kernels/cpu/vector/vector.h"

#define DECLARE(NAME, name) extern const crk_cpu_op VECTORISED(crk_cpu_##name);
CRK_FOR_EACH_OPERATION(DECLARE)

#define ADDRESS(NAME, name) &VECTORISED(crk_cpu_##name),
const crk_cpu_op *const VECTORISED(crk_cpu_ops)[CRK_OP_KINDS] = {CRK_FOR_EACH_OPERATION(ADDRESS)};
