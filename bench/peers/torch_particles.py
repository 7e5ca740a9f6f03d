"""CTFs, spectra, shifts, coloured noise and extraction in PyTorch.

Each image's settings are resident, and so is every table that does not depend on them.
"""

import math
from typing import TYPE_CHECKING

import images
import numpy as np
import particles as settings
import torch  # type: ignore[import-not-found, unused-ignore]
from arrays import Array, Operation
from images import Box
from particles import Particles

if TYPE_CHECKING:
    from with_torch import Torch


def chi_factors(particles: Particles) -> tuple[Array, Array]:
    """The CTF's phase as a sum of four products, of a number for each image and a table."""
    step = 1 / (particles.box.side * settings.PIXEL_SIZE)
    x, y = (step * k for k in settings.frequencies(particles.box))
    volts = 1e3 * settings.VOLTAGE
    wavelength = 12.2643247 / math.sqrt(volts * (1 + 0.978466e-6 * volts))
    u, v, angle = particles.defoci
    spread, twice = (u - v) / 2, np.radians(2 * angle)
    terms = np.stack([(u + v) / 2, spread * np.cos(twice), spread * np.sin(twice), u**0], axis=1)
    squares = x * x + y * y
    aberration = np.pi / 2 * 1e7 * settings.ABERRATION * wavelength**3 * squares**2
    defocus = np.pi * wavelength * np.stack([squares, x * x - y * y, 2 * x * y])
    return terms, np.concatenate([defocus, [math.asin(settings.CONTRAST) - aberration]])


def ctf_filter(library: "Torch", particles: Particles, flips: bool) -> Operation:
    """The phase is in float64, since float32 gets a few signs wrong in a large box."""
    box = particles.box
    terms, tables = map(library.upload, chi_factors(particles))
    opposite = library.upload(-np.arange(box.side) % box.side)

    def multiply(parts: Array) -> Array:
        if torch.compiler.is_compiling():
            chi: Array = sum(terms[:, i, None, None] * tables[i] for i in range(len(tables)))
        else:
            chi = torch.tensordot(terms, tables, 1)
        sine = chi.remainder(2 * math.pi).float().sin_()
        return parts.mul_((sine.sign_() if flips else sine).div_(box.side**2)[..., None])

    fused = library.fuse(multiply)

    def apply(x: Array) -> Array:
        spectra = torch.view_as_complex(fused(torch.view_as_real(torch.fft.rfft2(x))))
        if box.side % 2 == 0:
            # Astigmatism leaves the last column not Hermitian, and cuFFT's result undefined.
            last = spectra[:, :, -1]
            last.copy_((last + last[:, opposite].conj()) / 2)
        return torch.fft.irfft2(spectra, box.shape, norm="forward")

    return apply


def by_group(library: "Torch", particles: Particles, table: Array) -> Operation:
    """Multiplies half transforms, given as pairs of reals, by their groups' rows of a table."""
    gains = library.upload(np.ascontiguousarray(table[:, settings.shells(particles.box)], "f4"))
    groups = library.upload(particles.groups)
    multiply = library.fuse(lambda parts: parts.mul_(gains[groups][..., None]))
    return lambda parts: torch.view_as_complex(multiply(parts))


def whitener(library: "Torch", particles: Particles) -> Operation:
    box = particles.box
    multiply = by_group(library, particles, particles.gains / box.side**2)
    return lambda x: torch.fft.irfft2(
        multiply(torch.view_as_real(torch.fft.rfft2(x))), box.shape, norm="forward"
    )


def power_spectrum(library: "Torch", box: Box, divisor: float = 1) -> Operation:
    """On a GPU a product with a matrix sums the shells, where index_add would take atomics."""
    shells = settings.shells(box).ravel()
    factors = np.asarray(1 / (np.bincount(shells) * divisor * box.side**4), np.float32)
    resident, scales = library.upload(shells), library.upload(factors)
    members = torch.eye(len(factors), device=library.device)[resident] if library.on_gpu else None
    power = library.fuse(
        lambda parts: torch.addcmul(parts[..., 0] ** 2, parts[..., 1], parts[..., 1])
    )

    def measure(x: Array) -> Array:
        powers = power(torch.view_as_real(torch.fft.rfft2(x))).flatten(1)
        if members is not None:
            return (powers @ members).mul_(scales)
        return x.new_zeros(len(x), len(scales)).index_add_(1, resident, powers).mul_(scales)

    return measure


def background_mean(x: Array, averaging: Array) -> Array:
    if torch.compiler.is_compiling():
        return (x.flatten(1) * averaging).sum(1)[:, None, None]
    return (x.flatten(1) @ averaging)[:, None, None]


def noise_spectrum(library: "Torch", box: Box) -> Operation:
    weights, averaging = library.mask_tables(box)
    spectrum = power_spectrum(library, box, float(np.mean(images.mask_weights(box) ** 2)))
    weigh = library.fuse(lambda x: (x - background_mean(x, averaging)).mul_(weights))

    def measure(x: Array) -> Array:
        spectra = spectrum(weigh(x))
        spectra[:, 0] = spectra[:, 1]
        return spectra

    return measure


def shifter(library: "Torch", particles: Particles) -> Operation:
    """Not yet fused."""
    side = particles.box.side
    shifts, scales = library.upload(particles.shifts), library.upload(particles.scales)
    along, each = library.upload(np.arange(side)), library.upload(np.arange(particles.count))

    def shift(x: Array) -> Array:
        source = along - shifts[:, :, None]
        nearest = source.clamp(0, side - 1)
        within = (source == nearest).float()
        moved = x[each[:, None, None], nearest[:, 1, :, None], nearest[:, 0, None, :]]
        return moved.mul_((within[:, 1] * scales[:, None])[:, :, None]).mul_(within[:, 0, None, :])

    return shift


def gaussian_parts(x: Array) -> Array:
    """A half transform for each image, as pairs of reals."""
    return torch.randn((*x.shape[:2], x.shape[2] // 2 + 1, 2), device=x.device)


def colored_fill(library: "Torch", particles: Particles) -> Operation:
    box = particles.box
    weights, averaging = library.mask_tables(box)
    power = particles.colors[0][settings.shells(box)]
    kx, _ = settings.frequencies(box)
    mirrored = (kx == 0) | (2 * kx == box.side)
    variance = np.sum(power * np.where(mirrored, 1, 2))
    deviations = np.sqrt(power / variance * np.where(mirrored, 1, 0.5))
    resident = library.upload(deviations.astype(np.float32)[..., None])
    draw = library.fuse(lambda x: gaussian_parts(x).mul_(resident))

    def blend(x: Array, noise: Array) -> Array:
        mean = background_mean(x, averaging)
        deviation = background_mean((x - mean).square_(), averaging).sqrt()
        return x.lerp(torch.addcmul(mean, noise, deviation), weights)

    fused = library.fuse(blend)
    return lambda x: fused(
        x, torch.fft.irfft2(torch.view_as_complex(draw(x)), box.shape, norm="forward")
    )


def refine(library: "Torch", particles: Particles) -> Operation:
    box = particles.box
    weights, _ = library.mask_tables(box)
    shift, color = shifter(library, particles), by_group(library, particles, particles.sigma2**0.5)
    blend = library.fuse(lambda x, noise: shift(x).lerp_(noise, weights))
    return lambda x: blend(x, torch.fft.irfft2(color(gaussian_parts(x)), box.shape, norm="forward"))


def extractor(library: "Torch", particles: Particles) -> Operation:
    """Ignores the images that it is given, which are those of the copy that it is set against."""
    box, small = particles.box, Box(particles.box.extracted_side)
    micrograph = library.upload(settings.micrograph())
    centers = library.upload(particles.coordinates)
    along = library.upload(np.arange(box.side) - box.side // 2)

    def cut() -> Array:
        nearest = (centers[:, :, None] + along).clamp(0, len(micrograph) - 1)
        return micrograph[nearest[:, 1, :, None], nearest[:, 0, None, :]]

    fused, normalize = library.fuse(cut), library.fuse(library.normalizer(small))
    crop = library.crop(box, small.side)
    return lambda _: normalize(crop(fused()))


def operations(library: "Torch", particles: Particles) -> dict[str, Operation]:
    return {
        "phase-flip": ctf_filter(library, particles, flips=True),
        "premultiply": ctf_filter(library, particles, flips=False),
        "whiten": whitener(library, particles),
        "noise-spectrum": noise_spectrum(library, particles.box),
        "power-spectrum": power_spectrum(library, particles.box),
        "shift": library.fuse(shifter(library, particles)),
        "colored-fill": colored_fill(library, particles),
        "refine": refine(library, particles),
        "extract": extractor(library, particles),
    }
