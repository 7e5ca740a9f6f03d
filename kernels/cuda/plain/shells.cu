/* Adds up the powers of a square's or cube's half spectrum by shell. One thread takes the part of a
 * shell that lies in one slab of rows, and another then adds up that shell's slabs. So there is no
 * float atomic, and the order of the sums follows from the shape alone. */
#include "kernels/cuda/plain/fourier.cuh"

/* The least kx with kx^2 > squared. A float's root is never a whole one off. */
static __device__ int first_beyond(int squared) {
    int kx = (int)(sqrtf((float)max(squared, 0)) - 0.5F);
    while (kx * kx <= squared) {
        kx++;
    }
    return kx;
}

/* Shell s has the coefficients with s (s - 1) < k^2 <= s (s + 1). */
static __device__ float sum_rows(const crk_fourier_arguments &a, const float *powers, int shell,
                                 int ky, int kz, crk_coverage_counter &coverage) {
    const int side = (int)a.stage.input.nx;
    const int columns = side / 2 + 1;
    const int rest = ky * ky + kz * kz;
    const int begin = shell == 0 ? 0 : first_beyond(shell * (shell - 1) - rest);
    const int end = min(first_beyond(shell * (shell + 1) - rest), columns);
    float sum = 0;
    for (int sign = 0; sign < 4 && begin < end; sign++) {
        const bool minus_y = sign & 1;
        const bool minus_z = sign & 2;
        if ((minus_y && crk_is_mirror_column(ky, side)) ||
            (minus_z && crk_is_mirror_column(kz, side))) {
            continue;
        }
        const int64_t row = (minus_z ? side - kz : kz) * side + (minus_y ? side - ky : ky);
        for (int kx = begin; kx < end; kx++) {
            if (a.stage.shell_sums && kx == 0 && minus_y) {
                coverage.skip(row * columns, CRK_OUTSIDE);
            } else {
                sum += coverage.load(powers, row * crk_power_pitch(side) + kx, row * columns + kx,
                                     CRK_INSIDE);
            }
        }
    }
    return sum;
}

static __device__ float *slab_sums_of(const crk_fourier_arguments &a) {
    return a.slab_sums + blockIdx.y * crk_slabs_of(a.stage.input) * a.stage.table.shells;
}

__global__ void crk_plain_sum_slabs(const crk_fourier_arguments a) {
    const crk_shape shape = a.stage.input;
    const int shells = a.stage.table.shells;
    const int rows = (int)shape.ny / 2 + 1;
    const int all_rows = rows * ((int)shape.nz / 2 + 1);
    const float *powers = a.powers + blockIdx.y * shape.nz * shape.ny * crk_power_pitch(shape.nx);

    crk_coverage_counter coverage(a, CRK_PASS_SHELLS);
    for (int64_t i = crk_first_index(); i < crk_slabs_of(shape) * shells; i += crk_grid_size()) {
        const int64_t slab = crk_quotient(i, shells);
        const int first = (int)slab * CRK_SLAB_ROWS;
        float sum = 0;
        for (int row = first; row < min(first + CRK_SLAB_ROWS, all_rows); row++) {
            sum += sum_rows(a, powers, (int)(i - slab * shells), row % rows, row / rows, coverage);
        }
        slab_sums_of(a)[i] = sum;
    }
    coverage.report();
}

static __device__ void store_power(const crk_fourier_arguments &a, int64_t shell, float power) {
    crk_spectrum_of(a.record())[shell] = power;
    if (crk_has_operand(&a.job, CRK_OPERAND_SPECTRA)) {
        crk_floats_of(&a.job, CRK_OPERAND_SPECTRA, blockIdx.y)[shell] = power;
    }
}

/* The transform has taken the mean out of a power spectrum, and left it in the record. */
__global__ void crk_plain_sum_shells(const crk_fourier_arguments a) {
    const int shells = a.stage.table.shells;
    const float *slab_sums = slab_sums_of(a);

    crk_coverage_counter coverage(a, CRK_PASS_SLAB_SUMS);
    for (int64_t shell = crk_first_index(); shell < shells; shell += crk_grid_size()) {
        double sum = 0;
#pragma unroll 4
        for (int64_t slab = 0; slab < crk_slabs_of(a.stage.input); slab++) {
            sum += coverage.load(slab_sums, slab * shells + shell, CRK_INSIDE);
        }
        const float power = coverage.checked((float)(sum * a.table()[shell]));
        if (shell > 0) {
            store_power(a, shell, power);
        }
        if (shell == 1) {
            const double mean = a.record()->level;
            store_power(a, 0, a.stage.of_noise ? power : coverage.checked((float)(mean * mean)));
        }
    }
    coverage.report();
}

crk_status crk_add_shell_sums(crk_context *context, int64_t images, crk_fourier_arguments *a,
                              crk_fourier_kernels *kernels) {
    const crk_shape shape = a->stage.input;
    const int64_t shells = a->stage.table.shells;
    const int64_t sums = crk_slabs_of(shape) * shells;
    CRK_TRY(crk_own(context, CRK_SCRATCH, &a->powers,
                    images * shape.nz * shape.ny * crk_power_pitch(shape.nx), "spectra"));
    CRK_TRY(crk_own(context, CRK_SCRATCH, &a->slab_sums, images * sums, "partial sums"));
    return kernels->add(context, {{crk_plain_sum_slabs, "plain_sum_slabs", true, sums, 4},
                                  {crk_plain_sum_shells, "plain_sum_shells", true, shells, 1}});
}
