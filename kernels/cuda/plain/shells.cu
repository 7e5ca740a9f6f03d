/* Adds up the powers of a square's or cube's half spectrum by shell, with no float atomic and in an
 * order that follows from the shape alone:
 *
 *     a thread for each column of a slab    adds up each run of rows that lie in one shell
 *     a thread for each shell               adds up its runs in that slab
 *     the same, in a second kernel          adds up its slabs
 *
 * Shell s has the coefficients with s (s - 1) < k^2 <= s (s + 1). */
#include "kernels/cuda/plain/fourier.cuh"

/* Wider slabs are taken so many columns at a time. */
enum { TILE = 256 };

/* A column of a slab meets at most CRK_SLAB_ROWS shells, one after another, so the remainders of
 * their numbers tell its runs apart. */
typedef float crk_runs[CRK_SLAB_ROWS][TILE];

struct crk_slab {
    int slice;
    int first, last; /* |ky| */
    int kz_squared;

    __device__ crk_slab(int number, int side) {
        const int per_slice = side / 2 / CRK_SLAB_ROWS + 1;
        slice = number / per_slice;
        first = number % per_slice * CRK_SLAB_ROWS;
        last = min(first + CRK_SLAB_ROWS - 1, side / 2);
        kz_squared = min(slice, side - slice) * min(slice, side - slice);
    }
};

static __device__ void sum_column(const crk_fourier_arguments &a, const crk_slab &slab, int kx,
                                  crk_runs &runs, crk_coverage_counter &coverage) {
    const int side = (int)a.stage.input.nx;
    const int columns = side / 2 + 1;
    const int pitch = crk_power_pitch(side);
    const int64_t first_row = (int64_t)slab.slice * side;
    const float *powers =
        a.powers + (blockIdx.y * a.stage.input.nz * side + first_row) * pitch + kx;
    const int64_t first_element = first_row * columns + kx;

    /* All are asked for before any is used. A row that the slab lacks reads its last one again. */
    float up[CRK_SLAB_ROWS], down[CRK_SLAB_ROWS];
#pragma unroll
    for (int j = 0; j < CRK_SLAB_ROWS; j++) {
        const int ky = min(slab.first + j, slab.last);
        up[j] = powers[ky * pitch];
        down[j] = powers[(side - max(ky, 1)) * pitch];
    }

    const int rest = kx * kx + slab.kz_squared;
    int shell = crk_first_beyond(rest + slab.first * slab.first) - 1;
    shell += rest + slab.first * slab.first > shell * (shell + 1);
    float run = 0;
#pragma unroll
    for (int j = 0; j < CRK_SLAB_ROWS; j++) {
        const int ky = slab.first + j;
        if (ky > slab.last) {
            break;
        }
        if (rest + ky * ky > shell * (shell + 1)) {
            shell++;
            run = 0;
        }
        run += coverage.take(up[j], first_element + ky * columns, CRK_INSIDE);
        if (!crk_is_mirror_column(ky, side)) {
            const int64_t element = first_element + (side - ky) * columns;
            if (a.stage.shell_sums && kx == 0) {
                coverage.skip(element, CRK_OUTSIDE);
            } else {
                run += coverage.take(down[j], element, CRK_INSIDE);
            }
        }
        runs[(unsigned)shell % CRK_SLAB_ROWS][(unsigned)kx % TILE] = run;
    }
}

/* Of the columns from `left` to `right - 1`. */
static __device__ float sum_runs(const crk_slab &slab, int shell, int left, int right,
                                 const crk_runs &runs) {
    const int below = shell == 0 ? -1 : shell * (shell - 1);
    const int begin = crk_first_beyond(below - slab.kz_squared - slab.last * slab.last);
    const int end =
        crk_first_beyond(shell * (shell + 1) - slab.kz_squared - slab.first * slab.first);
    float sum = 0;
    for (int kx = max(begin, left); kx < min(end, right); kx++) {
        sum += runs[(unsigned)shell % CRK_SLAB_ROWS][kx - left];
    }
    return sum;
}

static __device__ float *slab_sums_of(const crk_fourier_arguments &a) {
    return a.slab_sums + blockIdx.y * crk_slabs_of(a.stage.input) * a.stage.table.shells;
}

__global__ void crk_plain_sum_slabs(const crk_fourier_arguments a) {
    __shared__ crk_runs runs;
    const int side = (int)a.stage.input.nx;
    const unsigned shells = a.stage.table.shells;

    crk_coverage_counter coverage(a, CRK_PASS_SHELLS);
    for (int64_t number = blockIdx.x; number < crk_slabs_of(a.stage.input); number += gridDim.x) {
        const crk_slab slab((int)number, side);
        float *sums = slab_sums_of(a) + number * shells;
        for (int left = 0; left <= side / 2; left += TILE) {
            const int right = min(left + TILE, side / 2 + 1);
            CRK_FOR_EACH_THREAD(column, (unsigned)(right - left)) {
                sum_column(a, slab, left + (int)column, runs, coverage);
            }
            __syncthreads();
            CRK_FOR_EACH_THREAD(shell, shells) {
                sums[shell] =
                    (left > 0 ? sums[shell] : 0) + sum_runs(slab, (int)shell, left, right, runs);
            }
            __syncthreads();
        }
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
            const float of_mean = crk_power_of_mean(&a.stage, a.record()->level);
            store_power(a, 0, a.stage.of_noise ? power : coverage.checked(of_mean));
        }
    }
    coverage.report();
}

crk_status crk_add_shell_sums(crk_context *context, int64_t images, crk_fourier_arguments *a,
                              crk_fourier_kernels *kernels) {
    const crk_shape shape = a->stage.input;
    const int64_t shells = a->stage.table.shells;
    const int64_t slabs = crk_slabs_of(shape);
    const int block = (int)crk_min(crk_round_up(shape.nx / 2 + 1, 32), TILE);
    CRK_TRY(crk_own(context, CRK_SCRATCH, &a->powers,
                    images * shape.nz * shape.ny * crk_power_pitch(shape.nx), "spectra"));
    CRK_TRY(crk_own(context, CRK_SCRATCH, &a->slab_sums, images * slabs * shells, "partial sums"));
    return kernels->add(context,
                        {{crk_plain_sum_slabs, "plain_sum_slabs", true, slabs * block, 3, block},
                         {crk_plain_sum_shells, "plain_sum_shells", true, shells, 1, 64}});
}
