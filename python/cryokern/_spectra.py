"""The steps that measure spectra by shell, and the gain that whitens one."""

from ctypes import POINTER, c_double, c_float
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi
from ._abi import Kind, lib
from ._errors import check
from ._steps import Sides, Step, _SoftRegion
from ._tables import Table


class Spectrum(NamedTuple):
    """A mean spectrum by shell, and the number of images behind it."""

    power: NDArray[np.float64]
    images: int


def shell_count(shape: Sides) -> int:
    """The shells of an image of `shape`, (ny, nx) or (nz, ny, nx), from 0 out to its corners."""
    count = lib.crk_shell_count(_abi.shape_of(shape)) if len(shape) in (2, 3) else 0
    if count == 0:
        raise ValueError(f"the shape is {shape}; give that of one image, (ny, nx) or (nz, ny, nx)")
    return int(count)


def whitening_gain(power: ArrayLike, shape: Sides) -> NDArray[np.float32]:
    """The table of a `Gain` that makes noise of the spectrum `power` white, with unit variance.

    `power` is a host array of the spectrum of images of `shape`, or has a row for each group.
    """
    spectra, shells = np.ascontiguousarray(power, np.float64), shell_count(shape)
    if spectra.shape[-1] != shells:
        raise ValueError(
            f"power has shape {spectra.shape}, which must end in the {shells} shells of {shape}"
        )
    gains = np.empty(spectra.shape, np.float32)
    for row in np.ndindex(spectra.shape[:-1]):
        spectrum = spectra[row].ctypes.data_as(POINTER(c_double))
        gain = gains[row].ctypes.data_as(POINTER(c_float))
        check(lib.crk_whitening_gain(_abi.shape_of(shape), spectrum, gain))
    return gains


class Gain(Table, Step):
    """Multiplies each Fourier coefficient by its shell's entry in `table`, or by 0 beyond its end.

    With a row for each group, each run brings the images' `group`.
    """

    _kind = Kind.GAIN

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        self._write_table(step)


@dataclass(frozen=True, kw_only=True)
class _SpectrumStep(Step):
    groups: int = 0

    def _needs(self) -> set[str]:
        return {"group"} if self.groups else set()

    def _gives(self) -> set[str]:
        return {"spectra"}

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        _abi.set_integers(step, groups=self.groups)


@dataclass(frozen=True, kw_only=True)
class PowerSpectrum(_SpectrumStep):
    """Measures the mean of |F|^2 in each shell of a square or cube. Changes no pixel.

    A run's `spectra` receives each image's, and `Plan.spectrum` gives their mean. With a number of
    `groups`, each run brings the images' `group`. `shell_sums` takes relion_refine's sums instead.
    """

    _kind = Kind.POWER_SPECTRUM
    shell_sums: bool = False

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        super()._write(step, shape)
        step.shell_sums = bool(self.shell_sums)


@dataclass(frozen=True, kw_only=True)
class AmplitudeSpectrum(_SpectrumStep):
    """Like `PowerSpectrum`, for the mean of |F|."""

    _kind = Kind.AMPLITUDE_SPECTRUM


@dataclass(frozen=True)
class NoiseSpectrum(_SpectrumStep, _SoftRegion):
    """Like `PowerSpectrum`, for the background that `Mask` would fade out, less its mean."""

    _kind = Kind.NOISE_SPECTRUM

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        for name in sorted(_SoftRegion._needs(self)):
            raise ValueError(f"a noise spectrum takes one {name} for all images")
        _SoftRegion._write(self, step, shape)
        super()._write(step, shape)
