/* Validates what an image has of its own beside its regions. */
#ifndef CRK_HOST_SETTINGS_H
#define CRK_HOST_SETTINGS_H

#include "host/plan.h"

/* Reads what the plan's stages take. */
crk_status crk_read_settings(const crk_plan *plan, const crk_geometry *own, crk_settings *settings);

/* For a step's own shift and scale too. `what` names the lengths in messages. */
crk_status crk_read_whole_pixels(const double lengths[3], crk_shape shape, const char *what,
                                 int32_t whole[3]);
crk_status crk_check_scale(double scale);

#endif
