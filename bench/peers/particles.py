"""The rows whose images have settings of their own, and what our Python package makes of them."""

import importlib
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import images
import numpy as np
from images import Box, Pixels
from numpy.typing import NDArray
from rows import PeerError
from tool import Bench, check

PARTICLE_OPERATIONS = (
    *("phase-flip", "premultiply", "whiten", "noise-spectrum", "power-spectrum"),
    *("shift", "colored-fill", "refine", "extract"),
)

GROUPS = 4
MICROGRAPH = Box(4096)
PIXEL_SIZE, VOLTAGE, ABERRATION, CONTRAST = 1.0, 300.0, 2.7, 0.1


def frequencies(box: Box) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """kx and ky of each coefficient of the half transform, with Nyquist positive."""
    index = np.arange(box.side)
    kx, ky = np.meshgrid(index[: box.side // 2 + 1], index - box.side * (2 * index > box.side))
    return kx, ky


def shells(box: Box) -> NDArray[np.int64]:
    return np.asarray(np.rint(np.hypot(*frequencies(box))), np.int64)


@cache
def micrograph() -> Pixels:
    return np.random.default_rng(2).random(MICROGRAPH.shape, np.float32)


class Particles:
    """The tables of cryokern-bench, and random settings in its ranges for `count` images."""

    def __init__(self, box: Box, count: int) -> None:
        self.box, self.count = box, count
        random = np.random.default_rng(3)
        self.shifts = np.rint(random.uniform(-0.05, 0.05, (count, 2)) * box.side).astype(np.int64)
        self.scales = random.uniform(0.9, 1.1, count).astype(np.float32)
        self.groups = random.integers(GROUPS, size=count)
        self.coordinates = random.integers(MICROGRAPH.side, size=(count, 2))
        self.coordinates[0] = 0
        u = random.uniform(5000, 30000, count)
        self.defoci = np.stack([u, u - random.uniform(0, 1000, count), 180 * random.random(count)])

        frequency = np.arange(shells(box).max() + 1) / box.side
        self.colors = 1 + (2 + np.arange(GROUPS))[:, None] / (1 + 64 * frequency**2)
        self.gains = 1 / np.sqrt(self.colors)
        self.sigma2 = self.colors * (frequency <= 0.5) / (32 * box.side**2)


def our_package(bench: Bench) -> Any:
    folder = bench.build / "python"
    if not (folder / "cryokern").is_dir():
        raise PeerError(f"{folder} holds no package to check against; run make python")
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    return importlib.import_module("cryokern")


def our_answer(crk: Any, name: str, particles: Particles, index: int) -> Pixels:
    box, samples = particles.box, images.samples(particles.box)
    image, group = samples[index % len(samples)], particles.groups[index]
    microscope = {"voltage": VOLTAGE, "spherical_aberration": ABERRATION}
    ctf = crk.CTF(*particles.defoci[:, index], **microscope, amplitude_contrast=CONTRAST)
    small = Box(box.extracted_side)
    shrink = [crk.Resize(small.side), crk.Normalize(small.background_radius, ramp=False)]

    def shifted() -> Any:
        return crk.shift(image, particles.shifts[index], particles.scales[index])

    def masked(x: Any, fill: Any) -> Any:
        return crk.soft_mask(x, box.mask_radius, images.MASK_EDGE, fill=fill)

    answers: dict[str, Callable[[], Any]] = {
        "phase-flip": lambda: crk.phase_flip(image, ctf, PIXEL_SIZE),
        "premultiply": lambda: crk.premultiply_ctf(image, ctf, PIXEL_SIZE),
        "whiten": lambda: crk.apply_gain(image, particles.gains, group=group),
        "noise-spectrum": lambda: crk.noise_spectrum(image, box.mask_radius, images.MASK_EDGE),
        "power-spectrum": lambda: crk.power_spectrum(image),
        "shift": shifted,
        "colored-fill": lambda: masked(image, crk.ColoredNoise(particles.colors[0])),
        "refine": lambda: masked(shifted(), crk.SpectrumNoise(particles.sigma2[group])),
        "extract": lambda: crk.extract(
            micrograph(), particles.coordinates[index], box.side, shrink
        ),
    }
    return np.asarray(answers[name](), np.float32)


def check_noise(label: str, theirs: Pixels, ours: Pixels) -> None:
    """Two draws of a fill must agree in their deviation, to well within its scatter."""
    ratio = float(theirs.std() / ours.std())
    if not abs(ratio - 1) <= 10 / np.sqrt(ours.size):
        raise PeerError(f"{label}: its noise is {ratio:.3g} times as strong as ours")


def check_image(label: str, name: str, box: Box, theirs: Pixels, ours: Pixels) -> float:
    if theirs.shape == ours.shape and name.endswith("spectrum"):
        # Amplitudes shell by shell, or the strongest would excuse any error in the others.
        theirs, ours = np.sqrt(theirs / ours), np.ones_like(ours)
    elif theirs.shape == ours.shape and name in ("colored-fill", "refine"):
        inside = images.mask_weights(box) == 0
        check_noise(label, theirs[~inside], ours[~inside])
        theirs, ours = theirs[inside], ours[inside]
    return check(label, lambda _: theirs, 1, ours[None])


def check_particles(
    bench: Bench, label: str, name: str, image: Callable[[int], Pixels], particles: Particles
) -> float:
    """The error of the first, middle and last image, which must be within tolerance."""
    crk, count = our_package(bench), particles.count
    return max(
        check_image(label, name, particles.box, image(i), our_answer(crk, name, particles, i))
        for i in sorted({0, count // 2, count - 1})
    )
