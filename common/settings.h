/* What an image has of its own beside its regions, once the host has validated it. */
#ifndef CRK_COMMON_SETTINGS_H
#define CRK_COMMON_SETTINGS_H

#include "common/inline.h"

/* Bits of crk_stage.takes: the settings that a stage reads. Those that no stage takes are zero. */
enum {
    CRK_TAKES_SHIFT = 1,
    CRK_TAKES_SCALE = 2,
    CRK_TAKES_ORIGIN = 4,
    CRK_TAKES_GROUP = 8,
    CRK_TAKES_CTF = 16
};

/* A CTF at the frequency (u, v) in 1/A, with f^2 = u^2 + v^2. In whole turns, its phase chi is
 * constant + uu u^2 + uv u v + vv v^2 + quartic f^4, and it is scale exp(envelope f^2) sin(chi). */
typedef struct crk_ctf_terms {
    double constant, uu, uv, vv, quartic;
    double
        sine_at_zero; /* of chi, which a withheld level is multiplied by and needs every digit of */
    float envelope, scale;
} crk_ctf_terms;

/* The host refuses a phase beyond this, so a kernel may take it apart as a fixed-point number. */
#define CRK_MOST_TURNS 0x1p19

typedef struct crk_settings {
    int32_t shift[3];
    int32_t origin[3]; /* of a box, as indices in the micrograph */
    int64_t group;
    double scale;

    /* In a plan without a CTF, an image's settings end here. */
    crk_ctf ctf;         /* with its scale resolved */
    crk_ctf_terms terms; /* derived from it for the fast back ends */
} crk_settings;

#endif
