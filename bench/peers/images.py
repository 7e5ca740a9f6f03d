"""The images that peers work on, and the tables that the operations need."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.float32]

MASK_EDGE = 5
HIGHPASS_SHELL = 4
THRESHOLD, EXTEND, SOFT_EDGE = 1.5, 3, 6
MRC_HEADER_BYTES = 1024


@dataclass(frozen=True)
class Box:
    """A square or a cube, with the settings that cryokern-bench uses for it."""

    side: int
    is_map: bool = False

    def __str__(self) -> str:
        return f"{self.side}^3" if self.is_map else str(self.side)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.side,) * (3 if self.is_map else 2)

    @property
    def nbytes(self) -> int:
        return 4 * math.prod(self.shape)

    @property
    def suffix(self) -> str:
        return ".mrc" if self.is_map else ".mrcs"

    @property
    def mask_radius(self) -> float:
        return 0.4 * self.side

    @property
    def background_radius(self) -> int:
        return math.floor(self.mask_radius)

    @property
    def lowpass_shell(self) -> int:
        return (self.side + 2) // 4

    @property
    def cropped_side(self) -> int:
        return self.side // 4 * 2

    @property
    def extracted_side(self) -> int:
        """What an extracted box is cropped to."""
        return self.side * 128 // 360 // 2 * 2


def squared_radii(box: Box) -> NDArray[np.int32]:
    squares = (np.arange(box.side, dtype=np.int32) - box.side // 2) ** 2
    plane = np.add.outer(squares, squares)
    return np.asarray(np.add.outer(squares, plane) if box.is_map else plane, np.int32)


def cosine_edge(distance: NDArray[np.float64], start: float, width: float) -> Pixels:
    across = np.clip((distance - start) / width, 0, 1)
    return np.asarray(0.5 - 0.5 * np.cos(np.pi * across), np.float32)


def mask_weights(box: Box) -> Pixels:
    squares = squared_radii(box)
    radii = np.sqrt(np.arange(int(squares.max()) + 1, dtype=np.float64))
    return cosine_edge(radii, box.mask_radius, MASK_EDGE)[squares]


def background(box: Box) -> NDArray[np.bool_]:
    return squared_radii(box) > box.background_radius**2


def mean_weights(weights: Pixels) -> Pixels:
    """The vector whose product with a flattened image is its weighted mean."""
    return weights.ravel() / np.float32(weights.sum(dtype=np.float64))


def highpass_gains(box: Box, shell: int) -> Pixels:
    """For the half transform of a 2D image, with an edge of two shells."""
    rows, columns = np.fft.fftfreq(box.side), np.fft.rfftfreq(box.side)
    return cosine_edge(box.side * np.hypot(rows[:, None], columns), shell - 1, 2)


def lowpass_gains(box: Box) -> Pixels:
    return np.float32(1) - highpass_gains(box, box.lowpass_shell)


def cropped_rows(box: Box, side: int) -> NDArray[np.int64]:
    """The rows of the transform that a Fourier crop to `side` keeps, in their new order."""
    half = side // 2
    return np.asarray(np.r_[0 : half + 1, box.side - half + 1 : box.side], np.int64)


def dome_in_noise(box: Box, seed: int) -> Pixels:
    scale = np.float32(2 / (0.35 * box.side) ** 2)
    dome = np.maximum(0, 2 - scale * squared_radii(box).astype(np.float32))
    noise = np.random.default_rng(seed).random((1 if box.is_map else 3, *box.shape), np.float32)
    return np.asarray(noise + dome, np.float32)


@cache
def samples(box: Box) -> Pixels:
    """Three images or one map of a dome in noise. Batches and files repeat them."""
    return dome_in_noise(box, 1)


def partner(box: Box) -> Pixels:
    """The other half of a sample map: the same dome in other noise."""
    return np.asarray(dome_in_noise(box, 2)[0])


def write_samples(path: Path, box: Box, count: int) -> None:
    write_repeated(path, box, count, samples(box))


def write_repeated(path: Path, box: Box, count: int, block: Pixels) -> None:
    """Write an MRC file of `count` images or one map, with pixels of 1 Angstrom."""
    sections = box.side if box.is_map else count
    sampling = (box.side, box.side, box.side if box.is_map else 1)
    header = np.zeros(MRC_HEADER_BYTES // 4, "<i4")
    header[0:4] = box.side, box.side, sections, 2  # mode 2 is float32
    header[7:10] = sampling
    header.view("<f4")[10:16] = (*sampling, 90, 90, 90)  # the cell
    header[16:19] = 1, 2, 3  # the order of the axes
    header[22] = box.is_map  # the space group
    header[52:54] = np.frombuffer(b"MAP DD\0\0", "<i4")
    with path.open("wb") as file:
        file.write(header.data)
        for first in range(0, count, len(block)):
            file.write(block[: count - first].data)


def map_file(path: Path, box: Box) -> Pixels:
    """The images of a float32 MRC file that was made from such boxes, without reading them."""
    header = np.fromfile(path, "<i4", MRC_HEADER_BYTES // 4)
    nx, ny, nz = (int(side) for side in header[:3])
    shape = (1, nz, ny, nx) if box.is_map else (nz, ny, nx)
    return np.memmap(path, np.float32, "r", MRC_HEADER_BYTES + int(header[23]), shape)
