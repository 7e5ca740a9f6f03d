"""Tables with a value for each Fourier shell, and the fills that are made from one."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi
from ._gradients import refuse_gradient


def copy_of(array: Any, name: str) -> NDArray[np.float32]:
    """A step's own contiguous copy of a host array.

    The step keeps it private, since a cached plan would not see a change to it.
    """
    refuse_gradient(array, name)
    return np.asarray(array, np.float32).copy()


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Table:
    """A copy of a host array, [shell] or [group][shell]. Equal tables share a cached plan."""

    _table: NDArray[np.float32]

    def __init__(self, table: ArrayLike) -> None:
        values = copy_of(table, "table")
        if values.ndim not in (1, 2) or values.size == 0:
            raise ValueError(
                f"the table has shape {values.shape}; give a value for each shell from 0 on, or a "
                "row of them for each group"
            )
        object.__setattr__(self, "_table", values)

    def __eq__(self, other: Any) -> bool:
        same_form = type(other) is type(self) and other._table.shape == self._table.shape
        return same_form and other._table.tobytes() == self._table.tobytes()

    def __hash__(self) -> int:
        return hash(self._table.shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(<table of shape {self._table.shape}>)"

    def _needs(self) -> set[str]:
        return {"group"} if self._table.ndim == 2 else set()

    def _write_table(self, step: _abi.Step) -> None:
        step.table = self._table.ctypes.data
        groups = len(self._table) if self._table.ndim == 2 else 0
        _abi.set_integers(step, shells=self._table.shape[-1], groups=groups)


class TabledNoise(Table):
    """The base of the fills whose noise has a given spectrum."""

    _fill: ClassVar[int]


class ColoredNoise(TabledNoise):
    """A fill of noise with the background's mean and deviation, and a power spectrum in proportion
    to `table`, such as `noise_spectrum` gives. With a row for each group, a run needs `group`.
    """

    _fill = _abi.FILLS["colored"]


class SpectrumNoise(TabledNoise):
    """RELION's fill of noise about 0, where `table` is _rlnSigma2Noise: the variance of each part
    of a Fourier coefficient, by shell. With a row for each group, a run needs `group`.
    """

    _fill = _abi.FILLS["spectrum"]
