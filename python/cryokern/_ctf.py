"""The contrast transfer function, and the steps that apply it."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _abi
from ._abi import Kind
from ._gradients import refuse_gradient
from ._steps import Sides, Step, _check_angstrom


@dataclass(frozen=True, eq=False)
class CTF:
    """The CTFs of a run's images, in the units of RELION's tables.

    Each field is one number for all images, or a host array with one for each. `ctf[indices]`
    takes those of a batch.
    """

    defocus_u: ArrayLike  # Angstrom; positive is underfocus
    defocus_v: ArrayLike | None = None  # by default the same
    defocus_angle: ArrayLike = 0  # of u, in degrees from x towards y
    _: KW_ONLY
    voltage: ArrayLike  # kV
    spherical_aberration: ArrayLike  # mm
    amplitude_contrast: ArrayLike  # from 0 to 1
    phase_shift: ArrayLike = 0  # degrees
    bfactor: ArrayLike = 0  # square Angstrom
    scale: ArrayLike = 1

    def __getitem__(self, indices: Any) -> "CTF":
        # torch.compile traces this, and cannot follow numpy.ndim.
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        for name, value in fields.items():
            refuse_gradient(value, name)
            if value is not None and np.asarray(value).ndim > 0:
                fields[name] = np.asarray(value)[indices]
        return CTF(**fields)

    # Otherwise Python would iterate by __getitem__, without end if every field is one number.
    __iter__ = None


@dataclass(frozen=True)
class _CTFStep(Step):
    pixel_size: float
    _: KW_ONLY
    intact_first_peak: bool = False

    def _needs(self) -> set[str]:
        return {"ctf"}

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        _check_angstrom(pixel_size=self.pixel_size)
        step.pixel_size, step.intact_first_peak = self.pixel_size, bool(self.intact_first_peak)


class PhaseFlip(_CTFStep):
    """Negates the frequencies at which the `ctf` that each run brings is negative."""

    _kind = Kind.PHASE_FLIP


class PremultiplyCTF(_CTFStep):
    """Multiplies the transform by the `ctf` that each run brings."""

    _kind = Kind.PREMULTIPLY_CTF
