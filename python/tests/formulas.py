"""A few of the formulas in NumPy, to judge the binding by."""

import numpy as np


def assert_close(actual, expected):
    assert actual.shape == np.shape(expected)
    assert np.all(np.abs(actual - expected) <= 1e-5 * np.max(np.abs(expected)))


def edge_function(distance, radius, edge):
    return 0.5 - 0.5 * np.cos(np.pi * np.clip((distance - radius) / edge, 0, 1))


def distances(shape, center=(0, 0, 0)):
    """From `center`, which is (x, y, z) while `shape` ends in x."""
    axes = reversed(np.ogrid[tuple(slice(-(n // 2), n - n // 2) for n in shape)])
    return np.sqrt(sum((axis - offset) ** 2 for axis, offset in zip(axes, center, strict=False)))


def blend(images, weight, fill=None):
    if fill is None:
        axes = tuple(range(-weight.ndim, 0))
        fill = (images * weight).sum(axes, keepdims=True) / weight.sum()
    return (1 - weight) * images + weight * fill


def masked(images, radius, edge, fill=None, center=(0, 0)):
    return blend(images, edge_function(distances(images.shape[-2:], center), radius, edge), fill)


def worked_example(*shape):
    iz, iy, ix = np.indices((1, *shape)[-3:])
    pixels = (7 * ix + 13 * iy + 29 * iz) % 17 + ix / 4 - iy / 8
    return pixels.reshape(shape).astype(np.float32)
