"""Keeps a forked child, such as a data loader's worker, from waiting for its parent's threads.

The OpenMP threads are dismissed before a fork, and the next run starts new ones. The runtime that
older PyTorch wheels bring cannot dismiss them, so there a child works on its own thread alone.
"""

import ctypes
import os

from ._abi import lib

_OMP_PAUSE_SOFT = 1

# A runtime that the process already had takes the place of the one that the library names.
_process = ctypes.CDLL(None)
_runtime = _process if hasattr(_process, "GOMP_parallel") else lib
_dismiss = getattr(_runtime, "omp_pause_resource_all", None)

threads_lost = False


def _before() -> None:
    if _dismiss is not None:
        _dismiss(_OMP_PAUSE_SOFT)


def _in_child() -> None:
    global threads_lost
    threads_lost = _dismiss is None


os.register_at_fork(before=_before, after_in_child=_in_child)
