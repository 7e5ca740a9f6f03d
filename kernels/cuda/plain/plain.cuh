/* What the plain kernels share.
 *
 * Each is one grid-stride loop over the elements of an image. The grid has a row of blocks for each
 * image, so blockIdx.y is the image, and the threads of that row take every (grid size)-th element:
 *
 *     for (int64_t i = crk_first_index(); i < pixels; i += crk_grid_size()) {
 *         coverage.store(out, i, ...);
 *     }
 */
#ifndef CRK_KERNELS_CUDA_PLAIN_PLAIN_CUH
#define CRK_KERNELS_CUDA_PLAIN_PLAIN_CUH

#include <initializer_list>

#include "kernels/cuda/runtime/coverage.cuh"
#include "kernels/shared/cursor.h"
#include "kernels/shared/geometry.h"

/* ---- In a kernel ----------------------------------------------------------------------------- */

struct crk_plain_arguments {
    crk_job job;
    crk_stage stage; /* whose weights and table are on the device */
    bool scan_all;
    double *partial_sums; /* see sums.cuh */
    int parts;            /* of each of an image's sums */

    /* Of this block's image. */
    __device__ const float *input() const {
        return crk_input_of(&job, blockIdx.y);
    }
    __device__ float *output() const {
        return crk_output_of(&job, blockIdx.y);
    }
    __device__ crk_record *record() const {
        return crk_record_of(&job, blockIdx.y);
    }
    __device__ crk_region region() const {
        return crk_copy_region(job, blockIdx.y, stage.region);
    }
    __device__ const crk_settings *settings() const {
        return crk_settings_of(&job, blockIdx.y);
    }
    __device__ const float *table() const {
        return crk_row_of(&stage.table, &job, blockIdx.y);
    }
    /* What its input lacks: see crk_stage.withholds_level. */
    __device__ double level() const {
        return crk_level_before(&job, blockIdx.y);
    }
};

/* The squared distances of pixel `i` from a region's centre and helical axis. */
static inline __device__ crk_distances crk_distances_of_pixel(const crk_region &region,
                                                              crk_shape shape, int64_t i) {
    const crk_cursor at = crk_cursor_at(i, shape);
    return crk_distances_at(&region, shape, at.x, at.y, at.z);
}

/* A mask's background weight w: 0 inside, 1 outside and the raised cosine between. */
static inline __device__ float crk_mask_weight(const crk_stage &stage, const crk_region &region,
                                               int64_t i) {
    return stage.weights != nullptr
               ? stage.weights[i]
               : crk_weight(&region, crk_distances_of_pixel(region, stage.input, i));
}

/* One thread's share of a pass's coverage. An element is counted by the very call that loads it,
 * stores it or skips it, and a pixel that goes through is also checked for a NaN or infinity. */
class crk_coverage_counter {
  public:
    __device__ crk_coverage_counter(const crk_plain_arguments &a, int pass)
        : record(a.record()), counts(crk_counts_of(record, pass)),
          visits(crk_visits_of(&a.job, blockIdx.y, pass)) {}

    __device__ float load(const float *from, int64_t i, crk_zone zone) {
        return checked(take(from[i], i, zone));
    }

    /* For the use of an element of another type, or of one that was asked for earlier. */
    template <class T>
    __device__ T take(T value, int64_t i, crk_zone zone) {
        count(i, zone);
        return value;
    }

    __device__ void store(float *to, int64_t i, float value, crk_zone zone) {
        store<float>(to, i, checked(value), zone);
    }

    /* For elements of any other type. */
    template <class T>
    __device__ void store(T *to, int64_t i, T value, crk_zone zone) {
        store(to, i, i, value, zone);
    }

    /* The same where element `i` lies at to[place]. */
    template <class T>
    __device__ void store(T *to, int64_t place, int64_t i, T value, crk_zone zone) {
        to[place] = value;
        count(i, zone);
    }

    /* For a test that finds no work in an element. */
    __device__ void skip(int64_t i, crk_zone zone) {
        count(i, zone);
    }

    __device__ float checked(float value) {
        watch.see(value);
        return value;
    }

    /* Adds the counts to the image's record. Every thread calls this, after its loop. */
    __device__ void report() const {
        auto *words = (unsigned long long *)counts;
        if ((threadIdx.x | 31) < blockDim.x) {
            /* A whole warp adds up its own first, and four of its lanes then take a word each. */
            const uint64_t sums[4] = {crk_warp_sum(inside), crk_warp_sum(edge),
                                      crk_warp_sum(outside), crk_warp_sum(checksum)};
            const unsigned lane = threadIdx.x % 32;
            if (lane < 4) {
                atomicAdd(words + lane, lane < 2 ? (lane == 0 ? sums[0] : sums[1])
                                                 : (lane == 2 ? sums[2] : sums[3]));
            }
        } else {
            atomicAdd(words + CRK_INSIDE, inside);
            atomicAdd(words + CRK_EDGE, edge);
            atomicAdd(words + CRK_OUTSIDE, outside);
            atomicAdd(words + 3, checksum);
        }
        watch.report(record);
    }

  private:
    __device__ void count(int64_t i, crk_zone zone) {
        inside += zone == CRK_INSIDE;
        edge += zone == CRK_EDGE;
        outside += zone == CRK_OUTSIDE;
        checksum += i;
        if (visits != nullptr) {
            crk_note_visit(visits, i);
        }
    }

    crk_record *record;
    crk_counts *counts;
    uint8_t *visits;
    uint64_t inside = 0, edge = 0, outside = 0, checksum = 0;
    crk_finite_watch watch;
};

/* ---- On the host (plain.cu) ------------------------------------------------------------------ */

/* CUDA's limit for gridDim.y. */
enum { CRK_MOST_PLAIN_IMAGES = 65535 };

/* Enough elements for a thread to pay for reporting its coverage. */
enum { CRK_ELEMENTS_PER_THREAD = 32 };

/* The grid for `images` of `elements` each: `per_thread` for each thread, or fewer if that would
 * leave the GPU idle. */
dim3 crk_plain_grid(const crk_launcher &launcher, int64_t images, int64_t elements,
                    int64_t per_thread = CRK_ELEMENTS_PER_THREAD);

crk_status crk_set_plain_arguments(crk_context *context, const crk_stage *stage,
                                   crk_plain_arguments *arguments);

enum crk_plain_loop {
    CRK_OVER_PIXELS, /* of the stage's output */
    CRK_SUMMING,     /* the same, on a grid that does not depend on the batch */
    CRK_OVER_PARTS,  /* a thread for each part of a sum, which then does not depend on the grid
                        either */
    CRK_OVER_IMAGES  /* a thread for each */
};

struct crk_plain_kernel {
    void (*function)(crk_plain_arguments);
    const char *name;
    crk_plain_loop loop;
    bool needed;
};

/* Makes a stage of up to three kernels, which run in this order. */
crk_status crk_make_plain(crk_context *context, const crk_stage *stage, crk_cuda_op *op,
                          std::initializer_list<crk_plain_kernel> kernels);

#endif
