/* The sweeps before, between and after cuFFT's transforms. */
#ifndef CRK_KERNELS_CUDA_PLAIN_FOURIER_SWEEPS_CUH
#define CRK_KERNELS_CUDA_PLAIN_FOURIER_SWEEPS_CUH

#include "kernels/cuda/level.cuh"
#include "kernels/cuda/plain/sweep.cuh"

/* A NaN or infinity among the pixels reaches the spectrum. The inverse transform adds up all the
 * coefficients, so it is safe from overflow if `headroom` times each of them is finite. */
static __device__ float2 scaled(float2 value, float gain, float headroom, crk_finite_watch &watch) {
    const float2 result = {value.x * gain, value.y * gain};
    watch.see((fabsf(result.x) + fabsf(result.y)) * headroom);
    return result;
}

struct crk_gain {
    crk_strided<float2> spectrum;
    const double *along_x, *along_y, *along_z; /* the parts of the squared shell */
    crk_filter filter;
    double side;
    float scale, headroom;
    int ny, row_length;
    bool takes_level;
    bool whole; /* a complex transform follows, which reads the negative x too */

    __device__ float2 *row(const crk_element &element) const {
        return spectrum.of(element.image) +
               ((int64_t)element.at.z * ny + element.at.y) * row_length;
    }

    __device__ float2 fetch(const crk_work &, const crk_element &element) const {
        return row(element)[element.at.x];
    }

    __device__ crk_zone finish(const crk_work &work, const crk_element &element, float2 value,
                               crk_finite_watch &watch) const {
        if (takes_level && element.index == 0) {
            const int64_t pixels = work.input.stride;
            value.x += crk_level_of(work.input.of(element.image), pixels) * (float)pixels;
        }
        const crk_cursor at = element.at;
        const double squared =
            __ldg(along_x + at.x) + (__ldg(along_y + at.y) + __ldg(along_z + at.z));
        const crk_zone zone = crk_filter_zone(&filter, squared);
        float gain = scale * crk_filter_gain(&filter, zone, squared, side);
        /* Only the real part of the image is kept, so one half can stand for both. */
        if (whole && at.x > 0) {
            gain *= 2;
            row(element)[row_length - at.x] = {0, 0};
        }
        row(element)[at.x] = scaled(value, gain, headroom, watch);
        return zone;
    }
};

struct crk_resize {
    crk_strided<float2> spectrum, resized;
    int from, to, row_length;
    float scale, headroom;

    __device__ int frequency(int row) const {
        return row <= to / 2 ? row : row - to;
    }

    __device__ bool copies(crk_cursor at) const {
        return crk_resize_copies(from, to, at.x, frequency(at.y), frequency(at.z));
    }

    __device__ float2 source(int64_t image, crk_cursor at) const {
        if (!copies(at)) {
            return {0, 0};
        }
        const int64_t y = at.y <= to / 2 ? at.y : at.y - to + from;
        const int64_t z = at.z <= to / 2 ? at.z : at.z - to + from;
        return spectrum.of(image)[(z * from + y) * row_length + at.x];
    }

    /* The two planes that hold their own mirror images are made Hermitian. */
    __device__ float2 fetch(const crk_work &, const crk_element &element) const {
        const crk_cursor at = element.at;
        const float2 here = source(element.image, at);
        if (at.x != 0 && at.x != to / 2) {
            return here;
        }
        const float2 opposite =
            source(element.image, {at.x, at.y == 0 ? 0 : to - at.y, at.z == 0 ? 0 : to - at.z});
        return {(here.x + opposite.x) / 2, (here.y - opposite.y) / 2};
    }

    __device__ crk_zone finish(const crk_work &, const crk_element &element, float2 value,
                               crk_finite_watch &watch) const {
        resized.of(element.image)[element.index] = scaled(value, scale, headroom, watch);
        return copies(element.at) ? CRK_INSIDE : CRK_OUTSIDE;
    }
};

/* Copies images to where cuFFT reads them. */
struct crk_to_points {
    crk_strided<float> points;
    bool complex, takes_level;

    __device__ float fetch(const crk_work &work, const crk_element &pixel) const {
        const float *image = work.input.of(pixel.image);
        return image[pixel.index] - (takes_level ? crk_level_of(image, work.input.stride) : 0);
    }

    __device__ crk_zone finish(const crk_work &, const crk_element &pixel, float value,
                               crk_finite_watch &) const {
        if (complex) {
            ((float2 *)points.of(pixel.image))[pixel.index] = {value, 0};
        } else {
            points.of(pixel.image)[pixel.index] = value;
        }
        return CRK_INSIDE;
    }
};

struct crk_real_part {
    crk_strided<float2> points;

    __device__ float fetch(const crk_work &, const crk_element &pixel) const {
        return points.of(pixel.image)[pixel.index].x;
    }

    __device__ crk_zone finish(const crk_work &work, const crk_element &pixel, float value,
                               crk_finite_watch &) const {
        work.output.of(pixel.image)[pixel.index] = value;
        return CRK_INSIDE;
    }
};

#endif
