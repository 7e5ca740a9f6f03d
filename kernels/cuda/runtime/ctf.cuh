/* A CTF's gain at one coefficient, for the plain and the tuned kernels alike. */
#ifndef CRK_KERNELS_CUDA_RUNTIME_CTF_CUH
#define CRK_KERNELS_CUDA_RUNTIME_CTF_CUH

#include "kernels/shared/ctf.h"

/* What is left of a phase beside the nearest whole turn, in units of 2^-32 turns. The sum has its
 * last bit at that unit, and rounding it down keeps the sign. */
static inline __device__ int32_t crk_reduced_phase(double turns) {
    return __double2loint(__dadd_rd(turns, 3 * CRK_MOST_TURNS));
}

/* `use` is the step's, for a caller that knows it. The GPU's own sine is within 4e-7. */
static inline __device__ float crk_ctf_gain(const crk_ctf_step &step, crk_ctf_use use,
                                            const crk_ctf_column &column, int ky) {
    const double v = ky * step.step_y;
    const double vv = v * v;
    const double turns = fma(fma(column.c4, vv, column.c2), vv, fma(column.c1, v, column.c0));
    const int32_t quarter_turn = 1 << 30;
    const int32_t phase = crk_is_first_peak(&step, turns) ? quarter_turn : crk_reduced_phase(turns);
    if (use == CRK_FLIP_PHASES) {
        return phase < 0 ? -1.0F : 1.0F;
    }
    const float gain = column.scale * __sinf((float)phase * (float)(M_PI * 0x1p-31));
    return column.envelope == 0 ? gain : gain * __expf(column.envelope * (float)vv);
}

#endif
