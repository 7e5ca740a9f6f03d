/* A mask's geometry as a table for fragments (see kernels/shared/fragments.h): two bits a pixel,
 * which tell a thread what to leave unread before it has read anything, and an image of weights, of
 * which only the edge is ever read. So what is used of it stays in cache. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_ZONES_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_ZONES_CUH

#include "kernels/cuda/runtime/divide.cuh"
#include "kernels/cuda/runtime/operation.cuh"
#include "kernels/shared/cursor.h"
#include "kernels/shared/fragments.h"

/* A pixel past the image's end has neither bit. */
struct alignas(8) crk_fragment_zones {
    uint32_t weighted; /* w > 0 */
    uint32_t kept;     /* w < 1 */

    __device__ uint32_t all() const {
        return weighted | kept;
    }
    __device__ crk_fragment_zones only(uint32_t pixels) const {
        return {weighted & pixels, kept & pixels};
    }
    __device__ uint32_t inside() const {
        return kept & ~weighted;
    }
    __device__ uint32_t edge() const {
        return weighted & kept;
    }
    __device__ uint32_t outside() const {
        return weighted & ~kept;
    }
};

struct crk_zone_table {
    crk_fragment_zones *zones; /* [image][span][lane] */
    float *weights;            /* [image][span][pixel], unless it holds zones alone */
    unsigned image_stride;     /* in spans; 0 if all images share the table */
    /* A map's table does not stay in cache. Then a bit for each span tells if it needs looking up,
     * or is all outside. */
    uint32_t *varied;
};

struct crk_classify_arguments {
    crk_zone_table table;
    crk_shape shape;
    crk_tiling tiling;
    crk_divisor nx, ny;
    crk_divisor pieces; /* of an image, each the work of one block */
    float3 step;        /* from one group of a fragment to the next */
    float2 last; /* from this x on a step reaches the next row, and from this y the next slice */
    crk_job job; /* with the images' own regions, if they have any */
    crk_region region;  /* otherwise */
    bool weights_given; /* the table's weights are a mask from the caller */
    bool measured_part;
};

/* What a table holds. */
enum crk_table_use {
    CRK_TABLE_PARTICLE, /* zones alone */
    CRK_TABLE_MEASURED, /* a mask, as its background is measured */
    CRK_TABLE_APPLIED   /* a mask, as it is applied */
};

struct crk_zones {
    /* With per-image geometry there is room for `most_images`; a shared table is filled at once. */
    crk_status prepare(crk_context *context, const crk_stage *stage, const crk_region &region,
                       crk_table_use use, int64_t most_images);
    /* Fills the table for the images of `job`, if each has its own. */
    crk_status update(const crk_job &job, cudaStream_t stream) const;

    crk_classify_arguments arguments;
    crk_kernel<crk_classify_arguments> kernel;
};

#endif
