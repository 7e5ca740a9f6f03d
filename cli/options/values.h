/* The kinds of value that a flag can take. */
#ifndef CRK_CLI_OPTIONS_VALUES_H
#define CRK_CLI_OPTIONS_VALUES_H

#include "cli/options/settings.h"

typedef struct value_kind {
    bool (*read)(const char *text, void *field);
    const char *expected; /* completes "give ..." */
} value_kind;

/* Each is followed by the type of its field in `settings`. */
extern const value_kind path_value; /* const char * */
extern const value_kind real_value, positive_value, pixel_size_value, distance_value,
    width_value;                                                 /* optional_real */
extern const value_kind replacement_value;                       /* optional_real */
extern const value_kind diameter_value, edge_value, shift_value; /* length */
extern const value_kind resolution_value;                        /* length, never in percent */
extern const value_kind share_value;                             /* double, up to 1 */
extern const value_kind threshold_value;                         /* threshold_choice */
extern const value_kind profile_value;                           /* crk_profile */
extern const value_kind side_value, count_value;                 /* int64_t */
extern const value_kind threads_value, device_value;             /* int64_t */
extern const value_kind seed_value;                              /* seed_choice */
extern const value_kind box_value;                               /* crk_shape */
extern const value_kind point_value;                             /* place_in_map */
extern const value_kind fill_value;                              /* fill_choice */
extern const value_kind backend_value;                           /* crk_backend */
extern const value_kind shard_value;                             /* shard */

#endif
