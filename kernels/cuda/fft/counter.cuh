/* How the fused transform counts its loads and stores.
 *
 * A thread makes a row of accesses in an unrolled loop, and notes each one beside it, under the
 * same condition. Where they are unconditional the compiler adds the notes up, at no cost. There
 * are no registers to keep the counts in, so they go to shared memory at once, and from there to
 * the image's record when the task ends. */
#ifndef CRK_KERNELS_CUDA_FFT_COUNTER_CUH
#define CRK_KERNELS_CUDA_FFT_COUNTER_CUH

#include "kernels/cuda/fft/fft.cuh"
#include "kernels/cuda/runtime/coverage.cuh"

/* One thread's row of accesses, in which number j is to element first + stride j. */
struct crk_accesses {
    int first, stride;
    uint32_t notes = 0; /* how many in the low byte, and above it the sum of their j */

    __device__ __forceinline__ void note(int j) {
        notes += 1 + (j << 8);
    }
    static __device__ __forceinline__ uint32_t notes_of_first(int count) {
        return count + (count * (count - 1) / 2 << 8);
    }
    __device__ __forceinline__ int count() const {
        return notes & 0xFF;
    }
    __device__ __forceinline__ uint32_t checksum() const {
        return count() * first + (notes >> 8) * stride;
    }
};

/* A task's counts, word for word as in a record. */
struct crk_task_counts {
    enum { CHECKSUM = 3, PER_PASS = 4, WORDS = CRK_MAX_PASSES * PER_PASS };
    uint32_t words[WORDS];

    /* The whole block calls this, between barriers. The first warp is busy handing in the task, so
     * it is spared where the block has others. */
    __device__ __forceinline__ void report(const crk_job &job, const int &image) {
        const unsigned spared = blockDim.x >= 32 + WORDS ? 32 : 0;
#pragma unroll 1
        for (unsigned i = crk_unhoisted(threadIdx.x) - spared; i < WORDS; i += blockDim.x) {
            if (words[i] != 0) {
                atomicAdd((unsigned long long *)crk_counts_of(crk_record_of(&job, image), 0) + i,
                          words[i]);
                words[i] = 0;
            }
        }
    }
};

/* What a thread has loaded or stored in one pass, all of it inside. */
struct crk_tally {
    uint32_t count = 0, checksum = 0;
};

struct crk_pass_counter {
    const crk_job &job;
    crk_task_counts &counts;
    const int &image;
    int pass;

    __device__ __forceinline__ crk_tally tally(crk_accesses one, crk_accesses other) const {
        if (crk_has_operand(&job, CRK_OPERAND_VISITS)) {
            note_visits(one);
            note_visits(other);
        }
        return {(uint32_t)(one.count() + other.count()), one.checksum() + other.checksum()};
    }

    __device__ __forceinline__ void add(crk_tally tally) const {
        add_to(CRK_INSIDE, tally.count);
        add_to(crk_task_counts::CHECKSUM, tally.checksum);
    }

    /* So many of the row are in the `edge` and `outside`. */
    __device__ __forceinline__ void add(crk_accesses row, int edge, int outside) const {
        add_to(CRK_INSIDE, row.count() - edge - outside);
        add_to(CRK_EDGE, edge);
        add_to(CRK_OUTSIDE, outside);
        add_to(crk_task_counts::CHECKSUM, row.checksum());
        if (crk_has_operand(&job, CRK_OPERAND_VISITS)) {
            note_visits(row);
        }
    }

    /* For so many of the elements that a tally will add as inside. */
    __device__ __forceinline__ void move_outside(uint32_t count) const {
        add_to(CRK_INSIDE, -count);
        add_to(CRK_OUTSIDE, count);
    }

    /* The compiler makes this one addition for each warp. */
    __device__ __forceinline__ void add_to(int word, uint32_t value) const {
        atomicAdd(&counts.words[pass * crk_task_counts::PER_PASS + word], value);
    }

    /* Sound accesses are the first so many of their row; the checksum shows any others. */
    __device__ __forceinline__ void note_visits(crk_accesses row) const {
#pragma unroll 1
        for (int j = 0; j < row.count(); j++) {
            crk_note_visit(crk_visits_of(&job, image, pass),
                           (uint32_t)(row.first + row.stride * j));
        }
    }
};

#endif
