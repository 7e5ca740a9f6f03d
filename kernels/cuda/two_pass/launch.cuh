/* The host's side of the operations of kernels.cuh. */
#ifndef CRK_KERNELS_CUDA_TWO_PASS_LAUNCH_CUH
#define CRK_KERNELS_CUDA_TWO_PASS_LAUNCH_CUH

#include "kernels/cuda/two_pass/fragment_mask.cuh"

/* What the first pass tells the second about one image. */
struct crk_image_terms {
    /* v becomes (((v - offset) - offset_rest) - (slope_x x + slope_y y)) scale. */
    float offset, offset_rest, slope_x, slope_y, scale;
    float fill, fill_deviation;
    float lowest, highest; /* of the pixels that are not dust */
    float level;           /* that a dust removal takes off every pixel, before it compares */
    bool no_background;
};

struct crk_two_pass_arguments {
    crk_job job;
    crk_tiling tiling;
    crk_rows rows;
    crk_zone_table measured, applied, mask_measured; /* by pass, which may share one */
    double *tile_sums;                               /* [image][tile][column] */
    crk_image_terms *terms;                          /* [image] */

    /* Which zones are read and written though their values are not needed or not changed. Each is
     * 0 or all ones. */
    uint32_t measure_reads_inside, apply_reads_inside, apply_reads_outside, writes_inside;
    unsigned clusters;    /* in the grid of cluster.cuh */
    int parts_log2;       /* of the blocks that share an image in the kernel of both passes */
    unsigned parts;       /* the blocks that share an image in the measuring kernel */
    unsigned apply_tiles; /* the second pass adds nothing up, so it is free to have more */
    bool crowds_cache;    /* the images in progress overflow the L2 cache, and are aligned */
    bool aligned;         /* the images start on 16-byte boundaries */
    bool fill_is_aligned; /* and so do their fills, which a noise stage has made */

    /* As in crk_stage. */
    bool measures, writes, ramp, negate, withholds_level;
    crk_fill fill;
    float fill_value;
    double white_dust, black_dust, fused_centroid_x, fused_centroid_y;
    crk_region region;
};

struct crk_by_width {
    void (*function[2])(crk_two_pass_arguments);
    const char *name[2];
};

/* The kernel of cluster.cuh, and the largest images, in spans, of which it does a full batch faster
 * than the kernel of both passes. That one has less to do for each span, and a mask in place needs
 * only half of the pixels. */
struct crk_cluster_form {
    void (*function)(crk_two_pass_arguments);
    const char *name;
    int spans_in_place, spans_copying;
};

/* An operation's kernels. Those that its stage does not need, and the last two always, may be
 * absent. */
struct crk_two_pass_kernels {
    int columns;
    int warps_in_place, warps_copying; /* the most warps in a block of `both`, as measured */
    crk_by_width measure, apply, both;
    crk_cluster_form clustered;
};

struct crk_two_stages {
    crk_two_pass_arguments first, second;
};

/* Joins the next stage to `op` with this kernel of clusters, if the GPU and the shape suit it. */
crk_status crk_join_clustered(crk_context *context, crk_cuda_op *op,
                              void (*function)(crk_two_stages), const char *name);

crk_status crk_make_two_pass(crk_context *context, const crk_stage *stage,
                             const crk_two_pass_kernels &kernels, crk_cuda_op *op);

#endif
