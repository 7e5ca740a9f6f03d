"""What a run measured and counted."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _abi


class Coverage(NamedTuple):
    """The pixels that a step's own loop counted in each zone."""

    inside: int
    edge: int
    outside: int


# crk_result with its coverage spread out, and its reserved field left as padding.
_FIELDS = [*_abi.Coverage._fields_, *_abi.Result._fields_[1:]]
RESULT = np.dtype([field[:2] for field in _FIELDS if field[0] != "reserved"], align=True)


class Report:
    """Pass one to a run as `report=`, and it holds that run's results.

    `report[step]` is a structured array with an entry for each image: `inside`, `edge`,
    `outside`, `mean`, `deviation`, `residual`, `ramp_x`, `ramp_y`, `ramp_offset`, `dust`,
    `flags`, `minimum` and `maximum`. Reading it finishes a run that is still pending.
    """

    def __init__(self) -> None:
        self._results: NDArray[Any] | None = None
        self._settle: Callable[[], None] | None = None

    def __getitem__(self, step: int) -> NDArray[Any]:
        if self._results is None:
            raise ValueError("this report is empty; pass it to a run as report=")
        if self._settle is not None:
            settle, self._settle = self._settle, None
            settle()
        return self._results[..., step]

    def coverage(self, step: int = -1) -> Coverage:
        """A step's coverage, summed over the images; by default the last step's."""
        results = self[step]
        return Coverage(*(int(results[zone].sum()) for zone in Coverage._fields))

    def _expect(self, shape: tuple[int, ...], settle: Callable[[], None] | None) -> NDArray[Any]:
        self._results = np.zeros(shape, RESULT)
        self._settle = settle
        return self._results
