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


def frequencies(side):
    """kx and ky of a square's half transform, with Nyquist positive."""
    index = np.arange(side)
    return index[None, : side // 2 + 1], np.where(index > side // 2, index - side, index)[:, None]


def shells(side):
    return np.rint(np.hypot(*frequencies(side))).astype(int)


def filtered(images, gains):
    return np.fft.irfft2(np.fft.rfft2(np.float64(images)) * gains, images.shape[-2:])


def ctf_gains(side, pixel_size, u, v, angle, phase=0, b=0, intact=False):
    """At 300 kV, with an aberration of 2.7 mm and an amplitude contrast of 0.1."""
    kx, ky = frequencies(side)
    f = np.hypot(kx, ky) / (side * pixel_size)
    turn = np.arctan2(ky, kx) - np.radians(angle)
    wavelength = 12.2643247 / np.sqrt(3e5 * (1 + 0.978466e-6 * 3e5))
    chi = np.pi * wavelength * (u * np.cos(turn) ** 2 + v * np.sin(turn) ** 2) * f**2
    chi += np.radians(phase) + np.arcsin(0.1) - np.pi / 2 * 2.7e7 * wavelength**3 * f**4
    return np.exp(-b * f**2 / 4) * np.where(intact & (np.abs(chi) < np.pi / 2), 1, np.sin(chi))


def power_spectra(images, sums=False):
    side = images.shape[-1]
    kx, ky = frequencies(side)
    power = np.abs(np.fft.rfft2(np.float64(images), norm="forward")) ** 2
    members = shells(side)[..., None] == np.arange(shells(side).max() + 1)
    if sums:
        return np.tensordot(power * ((kx > 0) | (ky >= 0)), members, 2)
    return np.tensordot(power, members, 2) / members.sum((0, 1))


def noise_spectra(images, radius, edge):
    weight = edge_function(distances(images.shape[-2:]), radius, edge)
    mean = (images * weight).sum((-2, -1), keepdims=True) / weight.sum()
    spectra = power_spectra(weight * (images - mean)) / np.mean(weight**2)
    spectra[..., 0] = spectra[..., 1]
    return spectra


def whitened(images, power):
    side = images.shape[-1]
    gains = 1 / (side * np.sqrt(np.maximum(power, 1e-6 * power.max())))
    return filtered(images, np.where(shells(side) == 0, 0, gains[shells(side)]))


def shifted(image, x, y):
    ny, nx = image.shape
    return np.pad(image, ((ny, ny), (nx, nx)))[ny - y : 2 * ny - y, nx - x : 2 * nx - x]


def box(micrograph, x, y, side, **padding):
    """About the pixel (x, y). `padding` goes to numpy.pad."""
    left, top = int(x) + side - side // 2, int(y) + side - side // 2
    return np.pad(micrograph, side, **padding)[top : top + side, left : left + side]


def filtered_box(micrograph, x, y, side, gains):
    """Filters a box of the gains' side, puts it back, and cuts a box of `side` from that."""
    big, mean = len(gains), micrograph.mean(dtype=np.float64)
    canvas = np.pad(np.float64(micrograph), big, constant_values=mean)
    left, top = int(x) + big // 2, int(y) + big // 2
    place = np.s_[top : top + big, left : left + big]
    canvas[place] = filtered(canvas[place], gains)
    return box(canvas[big:-big, big:-big], x, y, side, mode="edge")


def shell_sums(values, side):
    """Of the half transform of one square or cube, out to its corners."""
    k = np.ix_(*[np.fft.fftfreq(side, 1 / side)] * (values.ndim - 1), np.arange(side // 2 + 1))
    shell = np.rint(np.sqrt(sum(axis**2 for axis in k))).astype(int)
    return np.bincount(shell.ravel(), values.ravel())


def correlation(first, second):
    side = first.shape[-1]
    a, b = np.fft.rfftn(np.float64(first)), np.fft.rfftn(np.float64(second))
    cross, aa, bb = (shell_sums((x * y.conj()).real, side) for x, y in ((a, b), (a, a), (b, b)))
    return np.r_[1, (cross / np.sqrt(aa * bb))[1 : side // 2 + 1]]


def halves(shape, seed=0):
    """Two noisy copies of a ball of smoothed noise, in a square or cube."""
    random, side = np.random.default_rng(seed), shape[-1]
    blur = np.fft.ifftshift(np.exp(-25 * (distances(shape) / side) ** 2))
    signal = np.fft.ifftn(np.fft.fftn(random.normal(size=shape)) * blur).real
    signal *= 1 - edge_function(distances(shape), 0.2 * side, 3)
    return np.float32(signal + random.normal(0, 0.04, (2, *shape)))
