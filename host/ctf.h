/* From a microscope's parameters to the terms of a CTF's phase. */
#ifndef CRK_HOST_CTF_H
#define CRK_HOST_CTF_H

#include "common/stage.h"

/* Validates a CTF for a stage, and fills in `ctf` and `terms`. */
crk_status crk_read_ctf(const crk_stage *stage, const crk_ctf *ctf, crk_settings *settings);

#endif
