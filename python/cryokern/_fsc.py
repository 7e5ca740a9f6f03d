"""The step that correlates two half maps, and the verdict on its curves."""

import math
from ctypes import c_void_p, sizeof
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._abi import Curve, Kind, lib
from ._arrays import on_host
from ._errors import check
from ._gradients import refuse_gradient
from ._steps import Sides, _check_angstrom, _SoftRegion

MaskVerdict = Literal["absent", "fine", "too_tight", "harmful", "untested"]
_MASK_VERDICTS = {number: cast(MaskVerdict, name) for name, number in _abi.MASK_VERDICTS.items()}


class _Weights:
    """A copy of a mask in host memory. It equals only itself, so no other mask gets its plan."""

    def __init__(self, weights: Any) -> None:
        refuse_gradient(weights, "mask")
        if isinstance(weights, str) or np.ndim(weights) == 0:
            raise ValueError(
                f"the mask is {weights!r}; give an array, as from make_mask, or a radius="
            )
        values = on_host(weights)
        # Rounding leaves masks this far outside 0..1. The library refuses any that stay there.
        rounded = values.size and values.min() >= -1e-6 and values.max() <= 1 + 1e-6
        self.values = values.clip(0, 1) if rounded else values.copy()

    def __repr__(self) -> str:
        return f"<mask of shape {self.values.shape}>"


@dataclass(frozen=True)
class FSC(_SoftRegion):
    """Correlates each square or cube with the `partners` of a run, as a plan's only step.

    The output is the curves, [Curve][shell]. The mask is `weights`, an array in 0..1, or the one
    that `Mask` would keep; with neither weights nor a radius there is none. Phases are randomised
    from the shell `randomize_from`, or with 0 from the first where the unmasked FSC is below 0.8.
    """

    _kind = Kind.FSC
    radius: float = 0
    _: KW_ONLY
    weights: Any = None
    randomize_from: int = 0

    def __post_init__(self) -> None:
        if self.weights is not None and not isinstance(self.weights, _Weights):
            vars(self)["weights"] = _Weights(self.weights)
        super().__post_init__()

    def _needs(self) -> set[str]:
        return {"partners"}

    def _output_shape(self, shape: Sides) -> Sides:
        return len(Curve), shape[-1] // 2 + 1

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        for name in sorted(super()._needs()):
            raise ValueError(f"an FSC takes one {name} for all images")
        _abi.set_integers(step, randomize_from=self.randomize_from)
        drawn = self.radius or self.tube_radius
        moved = np.any(np.asarray(self.center)) or self.psi or self.tilt
        if not drawn and (moved or self.profile != "cosine"):
            raise ValueError("center, psi, tilt and profile shape a drawn mask; give a radius too")
        if self.weights is None:
            if self.randomize_from and not drawn:
                raise ValueError("randomize_from tests a mask; give one, or a radius")
            super()._write(step, shape)
        elif drawn:
            raise ValueError("an FSC takes its mask as an array or as a radius; give only one")
        elif self.weights.values.shape != shape:
            raise ValueError(f"the mask has shape {self.weights.values.shape} and an image {shape}")
        else:
            step.weights = self.weights.values.ctypes.data


class Verdict(NamedTuple):
    """What one pair's curves say of its resolution and its mask."""

    shell: int  # the last before the corrected FSC first falls below 0.143
    unmasked_shell: int  # the same for the unmasked FSC
    randomized_from: int  # 0 without a mask
    mask: MaskVerdict
    side: int

    def resolution(self, pixel_size: float) -> float:
        """That of `shell` in Angstrom, which is infinite if nothing is resolved."""
        _check_angstrom(pixel_size=pixel_size)
        return self.side * float(pixel_size) / self.shell if self.shell else math.inf


def verdict_of(plan: c_void_p, curves: NDArray[np.float32], side: int) -> Verdict:
    found = _abi.FscVerdict(sizeof(_abi.FscVerdict))
    check(lib.crk_judge_fsc(plan, curves.ctypes.data, found))
    shells = found.corrected_shell, found.unmasked_shell, found.randomized_from
    return Verdict(*shells, _MASK_VERDICTS[found.mask], side)
