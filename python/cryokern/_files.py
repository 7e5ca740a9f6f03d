"""The library's handles for files: a reader of images, and a table that names them."""

import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_void_p, sizeof
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._abi import lib
from ._abi_io import FileInfo, ReadOptions, StarInfo, StarOptions
from ._ctf import CTF
from ._errors import FileWarning, check, error_of, file_error, in_python_words, warn

PathLike = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def encoded(path: PathLike) -> bytes:
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError(f"{path!r} has a null byte, which no path can have")
    return name


def absolute(path: bytes) -> bytes:
    """Unlike os.path.abspath this keeps "..", whose meaning depends on symbolic links."""
    return path if os.path.isabs(path) else os.path.join(os.getcwdb(), path)


def warnings_of(warning_at: Callable[..., Any], handle: c_void_p, first: int = 0) -> list[str]:
    """The warnings that one of the library's crk_*_warning functions gives."""
    texts = (warning_at(handle, index) for index in itertools.count(first))
    return [in_python_words(text) for text in itertools.takewhile(bool, texts)]


class Reader:
    """An open MRC or TIFF file, which is closed when no thread refers to it any more."""

    def __init__(self, opener: Callable[[c_void_p], int]) -> None:
        self.handle = c_void_p()
        self._process = os.getpid()
        self._warnings_taken = 0
        check(opener(self.handle))

    def info(self) -> FileInfo:
        """Its `path` and `layout_reason` last only as long as this reader."""
        info = FileInfo(sizeof(FileInfo))
        check(lib.crk_reader_info(self.handle, info))
        return info

    def new_warnings(self) -> list[str]:
        first = self._warnings_taken
        texts = warnings_of(lib.crk_reader_warning, self.handle, first)
        self._warnings_taken = first + len(texts)
        return texts

    def doubts(self, needs: int) -> list[str]:
        """What the library has against work with those needs, whether it would refuse or warn."""
        status = lib.crk_reader_require(self.handle, needs)
        return [str(error_of(status))] if status else self.new_warnings()

    def __del__(self, getpid: Callable[[], int] = os.getpid) -> None:
        # A fork may have caught another thread half way through a change to the reader.
        if self._process == getpid():
            lib.crk_reader_close(self.handle)


class Table:
    """A table of particles. It is parsed for each use, so it holds no handle and can be pickled."""

    def __init__(
        self, path: bytes, stack_dir: PathLike | None, passthrough: PathLike | None
    ) -> None:
        self._path = absolute(path)
        self._stack_dir = None if stack_dir is None else encoded(stack_dir)
        self._passthrough = None if passthrough is None else absolute(encoded(passthrough))
        self._stamps: dict[bytes, tuple[int, int]] = {}

    @contextmanager
    def parsed(self) -> Iterator["ParsedTable"]:
        handle = c_void_p()
        options = StarOptions(sizeof(StarOptions), self._stack_dir, self._passthrough)
        check(lib.crk_star_open_with(handle, self._path, options))
        try:
            parsed = ParsedTable(handle)
            self._passthrough = parsed.passthrough  # which the library may have found for itself
            self._refuse_changes()
            yield parsed
        finally:
            lib.crk_star_close(handle)

    def _refuse_changes(self) -> None:
        for path in filter(None, (self._path, self._passthrough)):
            status = os.stat(path)
            stamp = status.st_size, status.st_mtime_ns
            if self._stamps.setdefault(path, stamp) != stamp:
                name = in_python_words(path)
                raise file_error(f"{name} has changed since it was first opened; open it again")


class ParsedTable:
    """A crk_star, for as long as `Table.parsed` keeps it open."""

    def __init__(self, handle: c_void_p) -> None:
        self._handle = handle
        self._info = StarInfo(sizeof(StarInfo))
        check(lib.crk_star_get_info(handle, self._info))
        self.passthrough: bytes | None = self._info.passthrough

    def warnings(self) -> list[str]:
        return warnings_of(lib.crk_star_warning, self._handle)

    def rows(self) -> list[NDArray[np.int64]]:
        """Each row's stack, its image there or -1 for the whole file, and its optics group."""
        columns: list[NDArray[np.int64]] = [np.empty(self._info.rows, np.int64) for _ in range(3)]
        check(lib.crk_star_list_rows(self._handle, *(column.ctypes.data for column in columns)))
        return columns

    def stacks(self, options: ReadOptions) -> Iterator[Reader]:
        """Finds each stack in turn, and checks its rows against it."""
        for index in range(self._info.stacks):
            yield self._open_stack(index, options)

    def _open_stack(self, index: int, options: ReadOptions) -> Reader:
        return Reader(lambda made: lib.crk_star_open_stack(self._handle, index, options, made))

    def ctf(self) -> CTF:
        known = len(self.warnings())
        ctfs: NDArray[Any] = np.zeros(self._info.rows, np.dtype(_abi.Ctf))
        check(lib.crk_star_read_ctfs(self._handle, ctfs.ctypes.data))
        for text in self.warnings()[known:]:
            warn(text, FileWarning)
        return CTF(**{name: ctfs[name] for name in ctfs.dtype.names or ()})
