/* What differs between images in the middle of a column: a gain by group, a CTF, noise or powers.
 * There is much code to a coefficient here, so the loops are not unrolled, and work in the thread's
 * own part of the exchange. */
#ifndef CRK_KERNELS_CUDA_FFT_OWN_CUH
#define CRK_KERNELS_CUDA_FFT_OWN_CUH

#include "kernels/cuda/fft/task.cuh"
#include "kernels/cuda/runtime/ctf.cuh"
#include "kernels/shared/gain.h"
#include "kernels/shared/random.h"

/* round(k) for a whole k^2 below 2^20. With a quarter taken off, no root comes within 3e-7 of a
 * tie, which is over twice the error of the GPU's quick one. Adding 2^23 rounds it. */
static __device__ __forceinline__ unsigned crk_shell_of_squared(float less_a_quarter) {
    float root;
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(fmaxf(less_a_quarter, 0)));
    return __float_as_uint(root + 0x1p23F) - __float_as_uint(0x1p23F);
}

/* Thread k's coefficients k + r1 m of one column. `ky` is 0 unless the column runs along z. */
template <class Factors>
struct crk_own_coefficients : crk_task<Factors> {
    typedef crk_task<Factors> task;
    typedef typename task::points points;
    using task::a, task::n, task::r1, task::r2, task::stored_columns, task::ticket;

    int kx, ky, k;
    crk_shared_row spare;

    /* Calls each(m, value) with the table's value at each coefficient's shell. */
    template <int at_once, class Each>
    __device__ __forceinline__ void for_each_in_table(Each each) const {
        const float *row = crk_row_of(&a.table, &a.job, ticket.image);
        const float rest = (float)(kx * kx + ky * ky) - 0.25F;
        float place = (float)k;
#pragma unroll at_once
        for (int m = 0; m < r2; m++, place += (float)r1) {
            const float along = fminf(place, (float)n - place);
            each(m, __ldg(row + crk_shell_of_squared(fmaf(along, along, rest))));
        }
    }

    /* The inverse transform makes the column at Nyquist Hermitian again. */
    template <crk_ctf_use use>
    __device__ __forceinline__ void find_ctf_gains() const {
        const crk_ctf_column column =
            crk_ctf_column_at(&a.ctf, &crk_settings_of(&a.job, ticket.image)->terms, kx);
#pragma unroll 2
        for (int m = 0, place = k; m < r2; m++, place += r1) {
            spare[m].y = crk_ctf_gain(a.ctf, use, column, 2 * place <= n ? place : place - n);
        }
    }

    __device__ __forceinline__ void apply_gains(points &z) const {
        if (a.table.values != nullptr) {
            for_each_in_table<4>([&](int m, float gain) { spare[m].x = gain; });
            z.for_each(r2, [&](float2 &value, int m, uint32_t) { value = value * spare[m].x; });
        }
        if (a.ctf.use != CRK_NO_CTF) {
            a.ctf.use == CRK_FLIP_PHASES ? find_ctf_gains<CRK_FLIP_PHASES>()
                                         : find_ctf_gains<CRK_PREMULTIPLY>();
            z.for_each(r2, [&](float2 &value, int m, uint32_t) { value = value * spare[m].y; });
        }
    }

    __device__ __forceinline__ crk_accesses in_half_spectrum() const {
        return {k * stored_columns + kx, r1 * stored_columns};
    }

    /* Like a gain, it leaves the conjugates. */
    __device__ __forceinline__ crk_tally draw(points &z) const {
        const philox4x32_ctr_t image_words = crk_random_words(a.job.seed, CRK_STREAM_COEFFICIENTS,
                                                              crk_key_of(&a.job, ticket.image), 0);
        const float gain = crk_is_mirror_column(kx, n) ? a.mirror_gain : 1;
        crk_accesses drawn = in_half_spectrum();
        for_each_in_table<1>([&](int m, float deviation) {
            crk_normal_pair parts = {0, 0};
            if (deviation != 0) {
                parts =
                    crk_normal_coefficient(image_words, (unsigned)(drawn.first + m * drawn.stride));
            }
            spare[m] = float2{parts.even, -parts.odd} * (gain * deviation);
            drawn.note(m);
        });
        z.take(r2, spare);
        return task::counter(CRK_PASS_DRAW).tally(drawn, {});
    }

    __device__ __forceinline__ crk_tally store_powers(points &z) const {
        const int pitch = crk_power_pitch(n);
        auto places = task::walk_inwards((float *)ticket.plane + (k * pitch + kx), r1 * pitch, r2);
        crk_accesses stored = in_half_spectrum();
        z.for_each(r2, [&](const float2 &value, int m, uint32_t bit) {
            const float2 f = value * a.filter.scale;
            __stcg(places.next(bit), f.x * f.x + f.y * f.y);
            stored.note(m);
        });
        return task::counter(CRK_PASS_POWERS).tally(stored, {});
    }
};

#endif
