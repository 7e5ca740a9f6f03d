"""The library's status codes as exceptions."""

import errno
import re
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


class FileError(Error, OSError):
    """A file cannot be opened, read or written. `errno` has the system's cause, if there is one."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or its folder does not exist."""


class FilePermissionError(FileError, PermissionError):
    """A file may not be read or written."""


class FormatError(Error, ValueError):
    """A file's contents are damaged, ambiguous or unsupported."""


class FileWarning(UserWarning):
    """A file was read or written, but something about it is in doubt."""


class ImageWarning(UserWarning):
    """The result is valid but probably not what was meant.

    An image may have no background, a mask may be empty, or noise may repeat that of another call.
    """


_CLASSES: dict[int, type[Error]] = {
    Status.ARGUMENT: ArgumentError,
    Status.MEMORY: OutOfMemoryError,
    Status.DEVICE_MEMORY: OutOfMemoryError,
    Status.COVERAGE: CoverageError,
    Status.NONFINITE: NonFiniteError,
    Status.FORMAT: FormatError,
}
_FILE_CLASSES = {
    errno.ENOENT: MissingFileError,
    errno.EACCES: FilePermissionError,
    errno.EPERM: FilePermissionError,
}

# The library's messages give the way out as a flag of the tool.
_KEYWORDS = {
    "--angpix": "pixel_size=",
    "--no-flip": "flip=False",
    "--passthrough": "passthrough=",
    "--signed-bytes": "signed_bytes=True",
    "--stack": "volume=False",
    "--stack-dir": "stack_dir=",
    "--unpack-4bit": "unpack_4bit=True",
    "--unsigned-bytes": "signed_bytes=False",
    "--volume": "volume=True",
}


def in_python_words(message: bytes) -> str:
    """A message of the library's, fit to print, with keywords in place of the tool's flags."""
    text = message.decode(errors="backslashreplace")
    return re.sub(r"(?<= )--[\w-]+", lambda flag: _KEYWORDS.get(flag[0], flag[0]), text)


def file_error(message: str, code: int = 0) -> FileError:
    error = _FILE_CLASSES.get(code, FileError)(message)
    error.status, error.errno = Status.FILE, code or None
    return error


def error_of(status: int) -> Error:
    """The exception for this thread's latest failure."""
    message = in_python_words(lib.crk_last_error())
    if status == Status.FILE:
        return file_error(message, lib.crk_last_errno())
    if status == Status.NOT_BUILT:
        message += "; then install this package again, which has its own copy of the library"
    error = _CLASSES.get(status, DeviceError)(message)
    error.status = Status(status)
    return error


def check(status: int) -> None:
    if status:
        raise error_of(status)


def warn(message: str, category: type[Warning] = ImageWarning) -> None:
    """Warns in the name of the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
