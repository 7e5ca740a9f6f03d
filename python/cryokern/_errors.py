"""The library's status codes as exceptions."""

import sys
import warnings
from typing import Any

from ._abi import Status, lib


class Error(Exception):
    """A failure that the library reported, with its code in `status`."""

    status: Status


class ArgumentError(Error, ValueError):
    """A size or setting is not valid."""


class OutOfMemoryError(Error, MemoryError):
    """Host or GPU memory ran out."""


class DeviceError(Error, RuntimeError):
    """There is no usable GPU, or CUDA failed."""


class CoverageError(Error, RuntimeError):
    """Pixels were missed or met twice: discard the output."""


class NonFiniteError(Error, ArithmeticError):
    """An image holds a NaN or infinity. All the others are done.

    `output` is what the call would have returned, or None if it came from `Plan.finish`.
    """

    output: Any = None


class ImageWarning(UserWarning):
    """A step left an image as it was, or only partly done or in doubt, for lack of background."""


_CLASSES: dict[int, type[Error]] = {
    Status.ARGUMENT: ArgumentError,
    Status.MEMORY: OutOfMemoryError,
    Status.DEVICE_MEMORY: OutOfMemoryError,
    Status.COVERAGE: CoverageError,
    Status.NONFINITE: NonFiniteError,
}


def error_of(status: int) -> Error:
    """The exception for this thread's latest failure."""
    message = lib.crk_last_error().decode(errors="replace")
    if status == Status.NOT_BUILT:
        message += "; then install this package again, which has its own copy of the library"
    error = _CLASSES.get(status, DeviceError)(message)
    error.status = Status(status)
    return error


def check(status: int) -> None:
    if status:
        raise error_of(status)


def warn(message: str) -> None:
    """Warns in the name of the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, ImageWarning, stacklevel=level)
