#include "kernels/cuda/zones.cuh"

#include "kernels/shared/geometry.h"

template <int width>
static __device__ crk_strand_zones classify_strand(const crk_classify_arguments &a,
                                                   const crk_region &region, int64_t first,
                                                   float *weights) {
    crk_strand_zones zones = {0, 0};
    crk_cursor at = crk_cursor_at(first, a.shape);
    const int length = crk_strand_length(first, a.tiling.pixels, width);
    for (int bit = 0; bit < length; bit += width) {
        float group[width];
#pragma unroll
        for (int i = 0; i < width; i++) {
            group[i] =
                a.given_weights != nullptr
                    ? a.given_weights[first + crk_strand_offset(bit, width) + i]
                    : crk_weight(&region, crk_distances_at(&region, a.shape, at.x + i, at.y, at.z));
            zones.weighted |= (uint32_t)(group[i] > 0) << (bit + i);
            zones.kept |= (uint32_t)(group[i] < 1) << (bit + i);
        }
        if (weights != nullptr && (zones.mixed(width) >> bit & 1) != 0) {
#pragma unroll
            for (int i = 0; i < width; i++) {
                *weights++ = group[i];
            }
        }
        at = crk_cursor_after(at, a.step, a.shape);
    }
    return zones;
}

template <int width>
__global__ void crk_classify_kernel(const crk_classify_arguments a) {
    const int64_t strands = a.tiling.spans * CRK_LANES;
    const crk_zone_table &table = a.table;
    for (int64_t entry = crk_thread_index(); entry < a.count * strands;
         entry += crk_thread_count()) {
        const int64_t strand = entry % strands;
        const bool own = a.regions.first != nullptr;
        crk_region region = own ? *a.regions.of(entry / strands) : a.region;
        if (a.measured_part) {
            crk_keep_measured_part(&region);
        }
        float *weights = table.weights;
        if (weights != nullptr) {
            /* Per-image tables are rebuilt for every run, so each strand has a fixed place. */
            if (own) {
                table.starts[entry] = entry * CRK_STRAND_PIXELS;
            }
            weights += table.starts[entry];
        }
        const int64_t first = crk_strand_first(strand / CRK_LANES, strand % CRK_LANES, width);
        const crk_strand_zones zones = classify_strand<width>(a, region, first, weights);
        table.zones[entry] = zones;
        if (a.weight_count != nullptr && zones.mixed(width) != 0) {
            table.starts[entry] = atomicAdd(a.weight_count, __popc(zones.mixed(width)) * width);
        }
    }
}

static crk_status classify(const crk_zones &zones, const crk_classify_arguments &a,
                           cudaStream_t stream) {
    return zones.kernel.launch_threads(a.count * a.tiling.spans * CRK_LANES, a, stream);
}

/* One launch finds out how many weights there are, and a second writes them. */
static crk_status fill_with_weights(crk_context *context, crk_zones *zones, const float *given) {
    crk_classify_arguments a = zones->arguments;
    if (given != nullptr) {
        CRK_TRY(crk_upload(context, &a.given_weights, given, a.tiling.pixels, "a mask"));
    }
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &a.weight_count, 1, "a mask's table"));
    CRK_TRY(classify(*zones, a, context->stream));
    unsigned long long count = 0;
    CRK_CUDA(cudaMemcpyAsync(&count, a.weight_count, sizeof count, cudaMemcpyDeviceToHost,
                             context->stream),
             "making a mask's table");
    CRK_CUDA(cudaStreamSynchronize(context->stream), "making a mask's table");
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &a.table.weights, (int64_t)count, "a mask's table"));
    zones->arguments.table = a.table;
    a.weight_count = nullptr;
    CRK_TRY(classify(*zones, a, context->stream));
    if (given != nullptr) {
        CRK_CUDA(cudaStreamSynchronize(context->stream), "making a mask's table");
        crk_release(context, a.given_weights);
    }
    return CRK_OK;
}

crk_status crk_zones::prepare(crk_context *context, const crk_stage *stage,
                              const crk_region &region, crk_table_use use, int64_t most_images) {
    crk_classify_arguments &a = arguments;
    a.shape = stage->input;
    a.tiling = crk_tiling_of(a.shape);
    a.step = crk_cursor_at(CRK_LANES * a.tiling.width, a.shape);
    a.count = 1;
    a.region = region;
    a.measured_part = use == CRK_TABLE_MEASURED;
    CRK_TRY(a.tiling.width == 4 ? kernel.prepare(context, crk_classify_kernel<4>, "classify<4>")
                                : kernel.prepare(context, crk_classify_kernel<1>, "classify<1>"));

    const bool own = stage->per_image >= 0;
    const int64_t strands = a.tiling.spans * CRK_LANES;
    const int64_t entries = own ? most_images * strands : strands;
    a.table.image_stride = own ? strands : 0;
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &a.table.zones, entries, "a mask's table"));
    if (use == CRK_TABLE_PARTICLE) {
        return own ? CRK_OK : classify(*this, a, context->stream);
    }
    CRK_TRY(crk_own(context, CRK_ON_DEVICE, &a.table.starts, entries, "a mask's table"));
    return own ? crk_own(context, CRK_ON_DEVICE, &a.table.weights, entries * CRK_STRAND_PIXELS,
                         "the masks' tables")
               : fill_with_weights(context, this, stage->weights);
}

crk_status crk_zones::update(const crk_work &work, cudaStream_t stream) const {
    if (arguments.table.image_stride == 0) {
        return CRK_OK;
    }
    crk_classify_arguments a = arguments;
    a.count = work.count;
    a.regions = work.regions;
    return classify(*this, a, stream);
}
