"""The linear steps written in PyTorch, whose own autograd then gives the gradients to expect."""

import numpy as np
import torch
from formulas import ctf_gains, distances, edge_function


def tube_distances(shape, psi, tilt=0, center=(0, 0, 0)):
    axes = reversed(np.ogrid[tuple(slice(-(n // 2), n - n // 2) for n in shape)])
    x, y, *z = (axis - offset for axis, offset in zip(axes, center, strict=False))
    psi, tilt = np.radians(psi), np.radians(tilt)
    across = x * np.sin(psi) + y * np.cos(psi)
    if not z:
        return np.abs(across)
    along = x * np.cos(psi) - y * np.sin(psi)
    return np.hypot(across, along * np.cos(tilt) + z[0] * np.sin(tilt))


def weights(shape, radius, edge, center=(0, 0, 0), tube=0, psi=0, tilt=0):
    """Those of the blend, and those of the background value."""
    sphere = edge_function(distances(shape, center), radius, edge)
    if not tube:
        return sphere, sphere
    measured = edge_function(tube_distances(shape, psi, tilt, center), tube, edge)
    return np.maximum(sphere, measured), measured


def background(image, measured):
    return (image * torch.tensor(measured)).sum() / measured.sum()


def masked(image, blended, measured, fill=None):
    blended = torch.tensor(blended)
    return (1 - blended) * image + blended * (background(image, measured) if fill is None else fill)


def frequencies(shape):
    """Of the half transform, along each axis. Nyquist is positive."""
    signed = [np.where(np.arange(n) > n // 2, np.arange(n) - n, np.arange(n)) for n in shape]
    return np.ix_(*signed[:-1], np.arange(shape[-1] // 2 + 1))


def shells(shape):
    scaled = (k * max(shape) / n for k, n in zip(frequencies(shape), shape, strict=True))
    return np.sqrt(sum(k**2 for k in scaled))


def inverse(spectrum, shape):
    """The real part of the sum of the waves, in which a column with a mirror image counts twice."""
    columns = torch.arange(spectrum.shape[-1])
    counted = spectrum * torch.where((columns == 0) | (2 * columns == shape[-1]), 1, 2)
    return torch.fft.ifftn(counted, shape, norm="forward").real


def filtered(image, gain):
    """`gain` is a function of the shell."""
    gains = torch.tensor(gain(shells(image.shape)))
    return inverse(torch.fft.rfftn(image, norm="forward") * gains, image.shape)


def with_ctf(image, flip, *settings):
    gains = ctf_gains(len(image), *settings)
    return filtered(image, lambda _: np.where(gains < 0, -1.0, 1.0) if flip else gains)


def resized(image, shape):
    wanted = np.broadcast_arrays(*frequencies(shape))
    pairs = list(zip(wanted, image.shape, strict=True))
    copied = np.all([(-n < 2 * k) & (2 * k <= n) for k, n in pairs], 0)
    if len(set(image.shape)) == 1 and shape[0] > len(image):
        copied &= sum(k**2 for k in wanted) <= (len(image) // 2) ** 2
    places = tuple(torch.tensor(np.where(copied, k % n, 0)) for k, n in pairs)
    return inverse(torch.fft.rfftn(image, norm="forward")[places] * torch.tensor(copied), shape)


def windowed(image, shape, center=(0, 0, 0)):
    """`center` is (x, y, z)."""
    margins = []
    for old, new, offset in zip(image.shape[::-1], shape[::-1], center, strict=False):
        before = new // 2 - old // 2 - offset
        margins += [before, new - old - before]
    return torch.nn.functional.pad(image, margins)


def shifted(image, shift, scale=1):
    return scale * windowed(image, image.shape, [-length for length in shift])
