/* The gain, between the two transforms of a column, and the count of the half spectrum by zone. */
#ifndef CRK_KERNELS_CUDA_FFT_GAIN_CUH
#define CRK_KERNELS_CUDA_FFT_GAIN_CUH

#include "kernels/cuda/fft/task.cuh"
#include "kernels/cuda/runtime/access.cuh"

/* The coefficients that a thread has dealt with: their bits, and their notes as in crk_accesses. */
struct crk_taken {
    uint32_t bits = 0;
    crk_accesses row = {};

    __device__ __forceinline__ void note(int m, uint32_t bit) {
        bits |= bit;
        row.note(m);
    }
};

/* Thread k's coefficients of one column of one image. `ky` is 0 unless the column runs along z. */
template <class Factors>
struct crk_coefficients : crk_task<Factors> {
    typedef crk_task<Factors> task;
    typedef typename task::points points;
    using task::a, task::along_z, task::n, task::r1, task::r2, task::stored_columns;

    int kx, ky, k;

    __device__ __forceinline__ crk_column_zones zones() const {
        const unsigned column = crk_unhoisted(abs(ky) * stored_columns + kx);
        const uint2 words = __ldg((const uint2 *)a.filter.zones + column * r1 + k);
        return {words.x, words.y};
    }

    /* gain_at(m, bit) is where coefficient m has its gain, which is read only if its zone does not
     * tell.
     */
    template <class GainAt>
    __device__ __forceinline__ crk_taken multiply(points &z, crk_column_zones zones,
                                                  GainAt gain_at) const {
        crk_taken taken;
        const uint32_t varies = zones.live & (~zones.inside | a.filter.inside_varies);
        z.for_each(r2, [&](float2 &value, int m, uint32_t bit) {
            float gain = (zones.inside & bit) != 0 ? a.filter.scale : 0;
            crk_read<1, CRK_TABLE>(varies, bit, gain_at(m, bit), &gain);
            value = crk_conjugate(value) * gain;
            taken.note(m, bit);
        });
        return taken;
    }

    __device__ __forceinline__ crk_taken apply_gain(points &z, crk_column_zones zones) const {
        if (along_z) {
            const float *gains = a.filter.gains + (kx * kx + ky * ky);
            return multiply(z, zones, [&](int m, uint32_t) {
                const int kz = min(k + r1 * m, n - k - r1 * m);
                return gains + (unsigned)(kz * kz);
            });
        }
        auto gains =
            task::walk_inwards(a.filter.gains + (k * stored_columns + kx), r1 * stored_columns, r2);
        return multiply(z, zones, [&](int, uint32_t bit) { return gains.next(bit); });
    }

    __device__ __forceinline__ void count(crk_taken taken, crk_column_zones zones) const {
        const int stride = along_z ? n * stored_columns : stored_columns;
        taken.row.first = k * stride + (ky < 0 ? ky + n : ky) * stored_columns + kx;
        taken.row.stride = r1 * stride;
        task::counter(a.zoned_pass)
            .add(taken.row, __popc(taken.bits & zones.live & ~zones.inside),
                 __popc(taken.bits & ~zones.live));
    }

    /* For a column that is left out. Unless a crop takes it away it counts as stop band, whatever
     * the table says, so that skipping too much shows. In a crop's second half it counts as inside,
     * as that copies the stop band's zeros too. */
    __device__ __forceinline__ void skip() const {
        const int side = a.cropped_side;
        const bool cropped = 2 * kx > side || 2 * ky > side || -2 * ky >= side;
        const crk_column_zones all_inside = {~0U, ~0U};
        const crk_taken all = {crk_bits_of_points(r2), {0, 0, crk_accesses::notes_of_first(r2)}};
        count(all, !a.forward ? all_inside : cropped ? zones() : crk_column_zones{0, 0});
    }
};

/* The columns that are left out are shared among a plane's tasks, to be counted. */
template <class Factors>
static __device__ __forceinline__ void crk_skip_columns(const crk_task<Factors> &task) {
    const crk_fft_arguments &a = task.a;
    const unsigned first = task.along_z ? 0 : a.columns;
    const unsigned end = (task.along_z ? task.n : 1) * task.stored_columns;
#pragma unroll 1
    for (unsigned i = first * task.r1 + task.ticket.index * blockDim.x + threadIdx.x;
         i < end * task.r1; i += a.steps[CRK_COLUMNS].tasks * blockDim.x) {
        const unsigned column = task.fixed ? i / task.r1 : a.r1.divide(i);
        const int y = task.along_z ? a.stored_columns.divide(column) : 0;
        const int kx = column - y * task.stored_columns;
        const int ky = 2 * y <= task.n ? y : y - task.n;
        if (!task.along_z || kx >= a.columns || 2 * ky > a.band.rows.value ||
            -2 * ky >= a.band.rows.value) {
            crk_coefficients<Factors>{task, kx, ky, (int)(i - column * task.r1)}.skip();
        }
    }
}

#endif
