/* A mask's geometry as a table for strands (see kernels/shared/strands.h): two bits a pixel, and
 * weights only for the groups that need them. It is small enough to stay in cache, and it tells a
 * thread which pixels to leave unread before it has read any. */
#ifndef CRK_KERNELS_CUDA_ZONES_CUH
#define CRK_KERNELS_CUDA_ZONES_CUH

#include "kernels/cuda/operation.cuh"
#include "kernels/shared/strands.h"

/* An edge pixel has both bits, and one past the image's end neither. */
struct alignas(8) crk_strand_zones {
    uint32_t weighted; /* w > 0 */
    uint32_t kept;     /* w < 1 */

    __device__ uint32_t all() const {
        return weighted | kept;
    }
    /* The lowest bit of each group that is neither all inside nor all outside. */
    __device__ uint32_t mixed(int width) const {
        return crk_any_in_group(weighted, width) & crk_any_in_group(kept, width);
    }
};

struct crk_zone_table {
    crk_strand_zones *zones;
    unsigned long long *starts; /* where in `weights` each strand's mixed groups begin */
    float *weights;
    int64_t image_stride; /* in strands; 0 if all images share the table */

    __device__ int64_t entry(int64_t image, int64_t span, int lane) const {
        return image * image_stride + span * CRK_LANES + lane;
    }
};

struct crk_classify_arguments {
    crk_zone_table table;
    crk_shape shape;
    crk_tiling tiling;
    crk_cursor step; /* from one group of a strand to the next */
    int64_t count;
    crk_region region;
    crk_strided<const crk_region> regions; /* if given, instead of `region` */
    const float *given_weights;            /* likewise */
    bool measured_part;
    unsigned long long *weight_count; /* if given, the strands claim their places with it */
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
    /* Fills the table for the images of `work`, if each has its own. */
    crk_status update(const crk_work &work, cudaStream_t stream) const;

    crk_classify_arguments arguments;
    crk_kernel<crk_classify_arguments> kernel;
};

#endif
