/* One half of an FSC, after cuFFT's forward transform. The first half's transform is kept. The
 * partner's is correlated with it, with no atomic and in an order that follows from the shape
 * alone:
 *
 *     a thread for each shell of each slab    adds up that shell's interval in each of its rows
 *     a thread for each shell                 adds up its slabs, and writes the curves
 *
 * Shell s has the coefficients with s (s - 1) < k^2 <= s (s + 1). Neighbouring threads take
 * neighbouring shells, and so read neighbouring parts of a row. */
#include "kernels/cuda/plain/fourier.cuh"

__global__ void crk_plain_keep_transform(const crk_fourier_arguments a) {
    const int64_t count = crk_pixels(crk_half_spectrum(a.stage.input));
    auto *kept = (float2 *)a.output();

    crk_coverage_counter coverage(a, CRK_PASS_KEEP);
    for (int64_t i = crk_first_index(); i < count; i += crk_grid_size()) {
        coverage.store(kept, i, a.spectrum()[a.place_of(i)], CRK_INSIDE);
    }
    coverage.report();
}

/* Floats could overflow or vanish in the squares. */
static __device__ crk_fsc_sums products(float2 first, float2 second) {
    const double2 a = {first.x, first.y};
    const double2 b = {second.x, second.y};
    return {a.x * b.x + a.y * b.y, a.x * a.x + a.y * a.y, b.x * b.x + b.y * b.y};
}

static __device__ crk_fsc_sums sum_slab(const crk_fourier_arguments &a, int slab, int shell,
                                        crk_coverage_counter &coverage) {
    const int side = (int)a.stage.input.nx;
    const int columns = side / 2 + 1;
    const int slabs_in_slice = (int)crk_ceil_div(side, CRK_FSC_SLAB_ROWS);
    const int z = slab / slabs_in_slice;
    const int first_y = slab % slabs_in_slice * CRK_FSC_SLAB_ROWS;
    const int kz = crk_frequency_at(z, side);
    const int below = shell == 0 ? -1 : shell * (shell - 1);
    const auto *kept = (const float2 *)crk_operand_of(&a.job, CRK_OPERAND_PARTNERS, blockIdx.y);

    crk_fsc_sums sums = {0, 0, 0};
    for (int y = first_y; y < min(first_y + CRK_FSC_SLAB_ROWS, side); y++) {
        const int ky = crk_frequency_at(y, side);
        const int rest = ky * ky + kz * kz;
        const int end = min(crk_first_beyond(shell * (shell + 1) - rest), columns);
        const int64_t row = (int64_t)z * side + y;
        for (int kx = crk_first_beyond(below - rest); kx < end; kx++) {
            const int64_t i = row * columns + kx;
            const float2 own = coverage.take(a.spectrum()[row * a.stored.nx + kx], i, CRK_INSIDE);
            crk_add_fsc_sums(&sums, products(kept[i], own));
        }
    }
    return sums;
}

static __device__ crk_fsc_sums *slab_sums_of(const crk_fourier_arguments &a) {
    return a.fsc_sums + blockIdx.y * crk_fsc_slabs_of(a.stage.input) * a.stage.table.shells;
}

__global__ void crk_plain_correlate_slabs(const crk_fourier_arguments a) {
    const int shells = a.stage.table.shells;
    const int64_t count = crk_fsc_slabs_of(a.stage.input) * shells;

    crk_coverage_counter coverage(a, CRK_PASS_SHELLS);
    for (int64_t i = crk_first_index(); i < count; i += crk_grid_size()) {
        const int64_t slab = crk_quotient(i, shells);
        slab_sums_of(a)[i] = sum_slab(a, (int)slab, (int)(i - slab * shells), coverage);
    }
    coverage.report();
}

/* The shells beyond Nyquist, in the corners, are not reported. */
__global__ void crk_plain_write_curves(const crk_fourier_arguments a) {
    const int64_t shells = crk_half_spectrum(a.stage.input).nx;
    const int64_t slabs = crk_fsc_slabs_of(a.stage.input);
    const crk_fsc_sums *slab_sums = slab_sums_of(a);
    float *curves = crk_floats_of(&a.job, CRK_OPERAND_CURVES, blockIdx.y);

    crk_coverage_counter added(a, CRK_PASS_SLAB_SUMS);
    crk_coverage_counter written(a, CRK_PASS_CURVE);
    for (int64_t shell = crk_first_index(); shell < shells; shell += crk_grid_size()) {
        crk_fsc_sums sums = {0, 0, 0};
#pragma unroll 8
        for (int64_t slab = 0; slab < slabs; slab++) {
            crk_add_fsc_sums(&sums, added.take(slab_sums[slab * a.stage.table.shells + shell],
                                               slab * shells + shell, CRK_INSIDE));
        }
        written.store(curves + a.stage.fsc.curve * shells, shell, crk_correlation(sums, shell),
                      CRK_INSIDE);
        if (crk_ends_fsc(&a.stage)) {
            written.checked(crk_derive_curves(&a.stage, curves, shell));
        }
    }
    added.report();
    written.report();
}

static crk_status add_kernels(crk_context *context, crk_fourier_arguments *a,
                              crk_fourier_kernels *kernels) {
    const crk_shape half = crk_half_spectrum(a->stage.input);
    if (!a->stage.fsc.of_partner) {
        return kernels->add(context, {{crk_plain_keep_transform, "plain_keep_transform", true,
                                       crk_pixels(half), CRK_ELEMENTS_PER_THREAD}});
    }
    const int64_t sums = crk_fsc_slabs_of(a->stage.input) * a->stage.table.shells;
    CRK_TRY(
        crk_own(context, CRK_SHARED_SCRATCH, &a->fsc_sums, a->route.batch * sums, "partial sums"));
    return kernels->add(context,
                        {{crk_plain_correlate_slabs, "plain_correlate_slabs", true, sums, 1},
                         {crk_plain_write_curves, "plain_write_curves", true, half.nx, 1, 32}});
}

crk_status crk_plain_fsc(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    crk_fourier_arguments a = {};
    CRK_TRY(crk_set_fourier_arguments(context, stage, &a));
    return crk_make_cufft(context, a, add_kernels, op);
}
