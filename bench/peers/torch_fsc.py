"""The masked, corrected FSC in PyTorch, with the partner and every table resident and no wait."""

import math
from typing import TYPE_CHECKING

import images
import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]
from arrays import Array, Operation
from images import Box

if TYPE_CHECKING:
    from with_torch import Torch


def corrected_fsc(library: "Torch", box: Box) -> Operation:
    side, shells = box.side, box.side // 2 + 1
    squares = np.fft.fftfreq(side, 1 / side) ** 2
    k = np.sqrt(squares[:, None, None] + squares[:, None] + squares[:shells])
    # Sums are taken slice by slice, so that fewer additions meet in one bin. The last of a slice's
    # bins takes the corners.
    within = np.minimum(np.rint(k).astype(np.int32), shells)
    bins = library.upload((within + (shells + 1) * np.arange(side)[:, None, None]).ravel())
    radii, numbers = library.upload(k.astype(np.float32)), library.upload(np.arange(shells))
    opposite = library.upload(-np.arange(side) % side)
    mask, partner = (
        library.upload(1 - images.mask_weights(box)),
        library.upload(images.partner(box)),
    )

    def shell_sums(a: Array, b: Array) -> Array:
        products = torch.addcmul(a.real * b.real, a.imag, b.imag).flatten()
        sums = products.new_zeros(side * (shells + 1)).index_add_(0, bins, products)
        return sums.view(side, -1).sum(0)[:shells]

    def correlate(a: Array, b: Array) -> Array:
        curve = shell_sums(a, b) * shell_sums(a, a).rsqrt() * shell_sums(b, b).rsqrt()
        return torch.where(numbers == 0, 1, curve)

    def masked(half: Array) -> Array:
        return torch.fft.rfftn(half * mask)

    def randomized(spectrum: Array, start: Array) -> Array:
        phases = torch.rand_like(radii).mul_(2 * math.pi)
        # These planes must stay Hermitian, or cuFFT's result is undefined.
        ends = phases[:, :, :: side // 2 if side % 2 == 0 else side]
        ends.sub_(ends[opposite][:, opposite])
        drawn = torch.where(radii >= start, torch.polar(spectrum.abs(), phases), spectrum)
        return torch.fft.irfftn(drawn, box.shape)

    def apply(x: Array) -> Array:
        a, b = torch.fft.rfftn(x[0]), torch.fft.rfftn(partner)
        u, m = correlate(a, b), correlate(masked(x[0]), masked(partner))
        start = torch.where(u < 0.8, numbers, shells).min()
        q = correlate(masked(randomized(a, start)), masked(randomized(b, start)))
        return torch.stack([u, m, q, torch.where(numbers < start + 2, m, (m - q) / (1 - q))])[None]

    return apply
