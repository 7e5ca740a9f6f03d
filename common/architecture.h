/* What to tell the owner of a GPU for which this build holds no code. */
#ifndef CRK_COMMON_ARCHITECTURE_H
#define CRK_COMMON_ARCHITECTURE_H

#include "cryokern.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The CUDA compiler that made a build: its version as 1000 major + 10 minor, and the oldest and
 * newest architectures that it knows, such as 75 and 121. */
typedef struct crk_toolkit {
    int version, oldest, newest;
} crk_toolkit;

/* Leaves a message with the way out, and returns CRK_ERROR_ARCHITECTURE. */
crk_status crk_refuse_architecture(int device, const crk_device_info *info, const char *built_for,
                                   crk_toolkit toolkit);

#ifdef __cplusplus
}
#endif

#endif
