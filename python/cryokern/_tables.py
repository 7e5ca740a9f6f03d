"""Tables with a value for each Fourier shell, and the fills that are made from one."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from . import _abi


class Table:
    """A copy of a host array, [shell] or [group][shell]. Equal tables share a cached plan."""

    def __init__(self, table: ArrayLike) -> None:
        values = np.asarray(table, np.float32)
        if values.ndim not in (1, 2) or values.size == 0:
            raise ValueError(
                f"the table has shape {values.shape}; give a value for each shell from 0 on, or a "
                "row of them for each group"
            )
        self._shape, self._bytes = values.shape, values.tobytes()

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self._bytes)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(<table of shape {self._shape}>)"

    def _needs(self) -> set[str]:
        return {"group"} if len(self._shape) == 2 else set()

    def _write_table(self, step: _abi.Step) -> None:
        step.table = np.frombuffer(self._bytes, np.float32).ctypes.data
        groups = self._shape[0] if len(self._shape) == 2 else 0
        _abi.set_integers(step, shells=self._shape[-1], groups=groups)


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
