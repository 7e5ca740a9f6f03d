/* Makes the tables of zones.cuh. */
#include "kernels/cuda/two_pass/zones.cuh"

#include "kernels/cuda/two_pass/classify.cuh"

/* A block classifies a piece of one image at a time. */
enum { PIECE_SPANS = 16, PIECE_FRAGMENTS = PIECE_SPANS * CRK_LANES };

/* In shared memory. The groups in doubt are a few of each warp's, so they are listed and then dealt
 * out again. */
template <int width>
struct crk_piece {
    crk_region region;
    crk_rough_region rough;
    crk_fragment_zones zones[PIECE_FRAGMENTS];
    uint32_t doubtful[PIECE_FRAGMENTS]; /* the first bit of each such group */
    unsigned listed;
    uint16_t list[PIECE_FRAGMENTS * CRK_FRAGMENT_PIXELS / width]; /* 32 fragment + bit */
};

static __device__ crk_cursor cursor_at(const crk_classify_arguments &a, int64_t pixel) {
    const int64_t row = a.nx.divide((uint64_t)pixel);
    const int z = a.shape.nz > 1 ? (int)a.ny.divide((uint64_t)row) : 0;
    return {(int)(pixel - row * a.nx.value), (int)row - z * (int)a.ny.value, z};
}

static __device__ void note_weight(crk_fragment_zones &zones, int bit, float w) {
    zones.weighted |= (uint32_t)(w > 0) << bit;
    zones.kept |= (uint32_t)(w < 1) << bit;
}

/* Of the groups that floats settle. It follows the cursor in floats too, which hold it exactly. */
template <int width, bool map, bool with_tube>
static __device__ crk_fragment_zones sure_zones(const crk_classify_arguments &a,
                                                const crk_rough_region &rough, crk_cursor first) {
    crk_fragment_zones zones = {0, 0};
    float3 at = {(float)first.x, (float)first.y, (float)first.z};
#pragma unroll 8
    for (int bit = 0; bit < CRK_FRAGMENT_PIXELS; bit += width) {
        const crk_zone zone = rough.zone_of_group<with_tube>(at);
        if (zone == CRK_INSIDE) {
            zones.kept |= crk_low_bits(width) << bit;
        }
        if (zone == CRK_OUTSIDE) {
            zones.weighted |= crk_low_bits(width) << bit;
        }
        const bool next_row = at.x >= a.last.x;
        at.x += next_row ? -a.last.x : a.step.x;
        at.y += next_row ? a.step.y + 1 : a.step.y;
        if (map) {
            const bool next_slice = at.y >= a.last.y;
            at.y -= next_slice ? a.last.y : 0;
            at.z += next_slice ? a.step.z + 1 : a.step.z;
        }
    }
    return zones;
}

/* `first` is the fragment's pixel 0. */
template <int width>
static __device__ void sort_groups(const crk_classify_arguments &a, const crk_rough_region &rough,
                                   crk_piece<width> &piece, unsigned fragment, int64_t first) {
    const crk_cursor at = cursor_at(a, first);
    const crk_fragment_zones sure = a.shape.nz > 1 ? sure_zones<width, true, true>(a, rough, at)
                                    : rough.has_tube
                                        ? sure_zones<width, false, true>(a, rough, at)
                                        : sure_zones<width, false, false>(a, rough, at);
    const uint32_t all = crk_low_bits(crk_fragment_length(first, a.tiling.pixels, width));
    uint32_t doubtful = all & ~sure.all() & (width == 4 ? 0x11111111U : ~0U);
    piece.zones[fragment] = sure.only(all);
    piece.doubtful[fragment] = doubtful;
    unsigned place = doubtful != 0 ? atomicAdd(&piece.listed, __popc(doubtful)) : 0;
    for (; doubtful != 0; doubtful &= doubtful - 1) {
        piece.list[place++] = fragment * CRK_FRAGMENT_PIXELS + __ffs((int)doubtful) - 1;
    }
}

/* `weights` is the image's part of the table, or NULL. */
template <int width>
static __device__ void settle_group(const crk_classify_arguments &a, crk_piece<width> &piece,
                                    unsigned fragment, int bit, int64_t pixel, float *weights) {
    float w[width];
    crk_weigh_group(piece.region, piece.rough, a.shape, cursor_at(a, pixel), w);
    crk_fragment_zones zones = {0, 0};
#pragma unroll
    for (int i = 0; i < width; i++) {
        note_weight(zones, i, w[i]);
    }
    atomicOr(&piece.zones[fragment].weighted, zones.weighted << bit);
    atomicOr(&piece.zones[fragment].kept, zones.kept << bit);
    if (weights == nullptr) {
        return;
    }
    if constexpr (width == 1) {
        weights[pixel] = w[0];
    } else {
        *(float4 *)(weights + pixel) = {w[0], w[1], w[2], w[3]};
        /* A sector that is half written has to be fetched before it can be read. */
        if ((piece.doubtful[fragment ^ 1] >> bit & 1) == 0) {
            *(float4 *)(weights + (pixel ^ 4)) = {0, 0, 0, 0};
        }
    }
}

/* For a mask from the caller. `weights` is at the fragment's pixel 0. */
template <int width>
static __device__ crk_fragment_zones zones_of_weights(const float *weights, int length) {
    crk_fragment_zones zones = {0, 0};
#pragma unroll 1
    for (int bit = 0; bit < length; bit++) {
        note_weight(zones, bit, weights[crk_fragment_offset(bit, width)]);
    }
    return zones;
}

template <int width>
__global__ void __launch_bounds__(768, 1) crk_classify_kernel(const crk_classify_arguments a) {
    __shared__ crk_piece<width> piece;
    for (int64_t item = blockIdx.x; item < a.job.count * a.pieces.value; item += gridDim.x) {
        const int64_t image = a.pieces.divide(item);
        const int64_t first_span = (item - image * a.pieces.value) * PIECE_SPANS;
        const unsigned fragments = crk_min(a.tiling.spans - first_span, PIECE_SPANS) * CRK_LANES;
        const auto first_of = [&](unsigned fragment) {
            return crk_fragment_first(first_span + fragment / CRK_LANES, fragment % CRK_LANES,
                                      width);
        };
        float *weights = a.table.weights != nullptr
                             ? a.table.weights + image * a.tiling.spans * CRK_SPAN_PIXELS
                             : nullptr;
        if (threadIdx.x == 0) {
            crk_region region = crk_copy_region(a.job, image, a.region);
            if (a.measured_part) {
                crk_keep_measured_part(&region);
            }
            piece.region = region;
            piece.rough = crk_rough_region::of(region, a.shape, width);
            piece.listed = 0;
        }
        __syncthreads();
        const crk_rough_region rough = piece.rough;
        CRK_FOR_EACH_THREAD(fragment, fragments) {
            const int64_t first = first_of(fragment);
            if (a.weights_given && weights != nullptr) {
                piece.zones[fragment] = zones_of_weights<width>(
                    weights + first, crk_fragment_length(first, a.tiling.pixels, width));
            } else {
                sort_groups(a, rough, piece, fragment, first);
            }
        }
        __syncthreads();
        CRK_FOR_EACH_THREAD(entry, piece.listed) {
            const unsigned fragment = piece.list[entry] / CRK_FRAGMENT_PIXELS;
            const int bit = piece.list[entry] % CRK_FRAGMENT_PIXELS;
            settle_group(a, piece, fragment, bit, first_of(fragment) + bit * CRK_LANES, weights);
        }
        __syncthreads();
        CRK_FOR_EACH_THREAD(fragment, fragments) {
            const int64_t span = first_span + fragment / CRK_LANES;
            const crk_fragment_zones zones = piece.zones[fragment];
            a.table.zones[(image * a.tiling.spans + first_span) * CRK_LANES + fragment] = zones;
            if (a.table.varied != nullptr && zones.outside() != ~0U) {
                atomicOr(a.table.varied + span / 32, 1U << span % 32);
            }
        }
    }
}

/* The table of up to 512 x 512 pixels stays in cache. */
enum { CACHED_SPANS = 256 };

static crk_status classify(const crk_zones &zones, const crk_classify_arguments &a,
                           cudaStream_t stream) {
    return zones.kernel.launch(a.job.count * a.pieces.value, a, stream);
}

crk_status crk_zones::prepare(crk_context *context, const crk_stage *stage,
                              const crk_region &region, crk_table_use use, int64_t most_images) {
    crk_classify_arguments &a = arguments;
    a.shape = stage->input;
    a.tiling = crk_tiling_of(a.shape);
    const int64_t stride = CRK_LANES * a.tiling.width;
    /* In an image, y runs on past the last row. */
    const crk_cursor step =
        crk_cursor_at(stride, {a.shape.nx, a.shape.nz > 1 ? a.shape.ny : INT32_MAX, INT32_MAX});
    a.step = {(float)step.x, (float)step.y, (float)step.z};
    a.last = {(float)(a.shape.nx - step.x), (float)a.shape.ny};
    a.job.count = 1;
    a.region = region;
    a.measured_part = use == CRK_TABLE_MEASURED;
    a.weights_given = use != CRK_TABLE_PARTICLE && stage->weights != nullptr;
    a.pieces = crk_divisor::of(crk_ceil_div(a.tiling.spans, PIECE_SPANS));
    a.nx = crk_divisor::of(a.shape.nx);
    a.ny = crk_divisor::of(a.shape.ny);
    CRK_TRY(a.tiling.width == 4
                ? kernel.prepare(context, crk_classify_kernel<4>, "classify<4>", 128)
                : kernel.prepare(context, crk_classify_kernel<1>, "classify<1>", 128));

    const bool own = stage->per_image >= 0;
    const crk_place place = own ? CRK_SCRATCH : CRK_ON_DEVICE;
    const int64_t spans = (own ? most_images : 1) * a.tiling.spans;
    a.table.image_stride = own ? (unsigned)a.tiling.spans : 0;
    CRK_TRY(crk_own(context, place, &a.table.zones, spans * CRK_LANES, "a mask's table"));
    if (!own && spans > CACHED_SPANS) {
        CRK_TRY(crk_own(context, CRK_ON_DEVICE, &a.table.varied, crk_ceil_div(spans, 32),
                        "a mask's table"));
    }
    if (a.weights_given) {
        CRK_TRY(crk_upload(context, (const float **)&a.table.weights, stage->weights,
                           a.tiling.pixels, "a mask"));
    } else if (use != CRK_TABLE_PARTICLE) {
        CRK_TRY(
            crk_own(context, place, &a.table.weights, spans * CRK_SPAN_PIXELS, "a mask's weights"));
    }
    return own ? CRK_OK : classify(*this, a, context->stream);
}

crk_status crk_zones::update(const crk_job &job, cudaStream_t stream) const {
    if (arguments.table.image_stride == 0) {
        return CRK_OK;
    }
    crk_classify_arguments a = arguments;
    a.job = job;
    return classify(*this, a, stream);
}
