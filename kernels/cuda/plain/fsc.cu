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

/* Adds the columns `begin` to `end - 1` of the rows at ky or -ky and kz or -kz. */
static __device__ void sum_rows(const crk_fourier_arguments &a, int ky, int kz, int begin, int end,
                                crk_fsc_sums *sums, crk_coverage_counter &coverage) {
    const int side = (int)a.stage.input.nx;
    const int columns = side / 2 + 1;
    const auto *kept = (const float2 *)crk_operand_of(&a.job, CRK_OPERAND_PARTNERS, blockIdx.y);
    const crk_cursor mate = crk_mate_of({0, ky, kz}, a.stage.input);
    const int64_t rows[4] = {kz * side + ky, kz * side + mate.y, mate.z * side + ky,
                             mate.z * side + mate.y};
    const bool is_new[4] = {true, mate.y != ky, mate.z != kz, mate.y != ky && mate.z != kz};
    for (int kx = begin; kx < end; kx++) {
        /* All are asked for before any is used. */
        float2 first[4], second[4];
#pragma unroll
        for (int j = 0; j < 4; j++) {
            first[j] = kept[rows[j] * columns + kx];
            second[j] = a.spectrum()[rows[j] * a.stored.nx + kx];
        }
#pragma unroll
        for (int j = 0; j < 4; j++) {
            if (is_new[j]) {
                crk_add_fsc_sums(sums, coverage.take(products(first[j], second[j]),
                                                     rows[j] * columns + kx, CRK_INSIDE));
            }
        }
    }
}

static __device__ crk_fsc_sums sum_slab(const crk_fourier_arguments &a, int slab, int shell,
                                        crk_coverage_counter &coverage) {
    const int columns = (int)a.stage.input.nx / 2 + 1;
    const int slabs_of_kz = (int)crk_ceil_div(columns, CRK_FSC_SLAB_ROWS);
    const int kz = slab / slabs_of_kz;
    const int first_ky = slab % slabs_of_kz * CRK_FSC_SLAB_ROWS;
    const int below = shell == 0 ? -1 : shell * (shell - 1);

    crk_fsc_sums sums = {0, 0, 0};
    for (int ky = first_ky; ky < min(first_ky + CRK_FSC_SLAB_ROWS, columns); ky++) {
        const int rest = ky * ky + kz * kz;
        sum_rows(a, ky, kz, crk_first_beyond(below - rest),
                 min(crk_first_beyond(shell * (shell + 1) - rest), columns), &sums, coverage);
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

static __device__ crk_fsc_sums add_slabs(const crk_fourier_arguments &a, int64_t shell,
                                         crk_coverage_counter &coverage) {
    enum { AT_ONCE = 4 };
    const int64_t slabs = crk_fsc_slabs_of(a.stage.input);
    const int64_t shells = crk_half_spectrum(a.stage.input).nx;
    crk_fsc_sums sums = {0, 0, 0};
    for (int64_t first = 0; first < slabs; first += AT_ONCE) {
        crk_fsc_sums parts[AT_ONCE];
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) {
            parts[j] =
                slab_sums_of(a)[crk_min(first + j, slabs - 1) * a.stage.table.shells + shell];
        }
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) {
            if (first + j < slabs) {
                crk_add_fsc_sums(&sums,
                                 coverage.take(parts[j], (first + j) * shells + shell, CRK_INSIDE));
            }
        }
    }
    return sums;
}

/* The shells beyond Nyquist, in the corners, are not reported. */
__global__ void crk_plain_write_curves(const crk_fourier_arguments a) {
    const int64_t shells = crk_half_spectrum(a.stage.input).nx;
    float *curves = crk_floats_of(&a.job, CRK_OPERAND_CURVES, blockIdx.y);

    crk_coverage_counter added(a, CRK_PASS_SLAB_SUMS);
    crk_coverage_counter written(a, CRK_PASS_CURVE);
    for (int64_t shell = crk_first_index(); shell < shells; shell += crk_grid_size()) {
        const crk_fsc_sums sums = add_slabs(a, shell, added);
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
                        {{crk_plain_correlate_slabs, "plain_correlate_slabs", true, sums, 1, 128},
                         {crk_plain_write_curves, "plain_write_curves", true, half.nx, 1, 32}});
}

crk_status crk_plain_fsc(crk_context *context, const crk_stage *stage, crk_cuda_op *op) {
    crk_fourier_arguments a = {};
    CRK_TRY(crk_set_fourier_arguments(context, stage, &a));
    return crk_make_cufft(context, a, add_kernels, op);
}
