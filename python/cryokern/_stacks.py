"""The files that hold a sequence's images, and the reading of a batch from them."""

import math
import os
from collections.abc import Iterable
from ctypes import Array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _fork
from ._abi import lib
from ._abi_io import PIXEL_TYPES, FileFlag, FileInfo, Format, Need, ReadOptions
from ._errors import FileWarning, check, warn
from ._files import Reader, absolute
from ._steps import Sides

WHOLE_FILE = -1  # in place of the number of an image
MOST_KEPT_OPEN = 8

_PIXEL_FLAGS = FileFlag.PLACEHOLDER_PIXEL | FileFlag.SKEWED | FileFlag.UNEQUAL_VOXELS


def _is_worth_keeping(file: FileInfo) -> bool:
    """TIFF and gzip are slow to open, and a file of bytes may warn of their sign as it is read."""
    slow = file.format != Format.MRC or file.flags & FileFlag.COMPRESSED
    return bool(slow or file.type == PIXEL_TYPES["int8"])


class Stacks:
    """What each file was found to be when it was first opened, and its absolute path.

    Most files are opened again for each batch, by crk_gather. Of the others, each process keeps a
    few open. So processes share no handle, and there is no lock for a fork to catch.
    """

    def __init__(self, readers: Iterable[Reader], options: ReadOptions) -> None:
        self.warnings: list[str] = []
        self.pixel_size_doubts: list[str] = []  # for whoever asks for the pixel size
        self._options = options
        self._readers: dict[tuple[int, int], Reader] = {}  # by process and stack, oldest first
        files = [self._examine(stack, reader) for stack, reader in enumerate(readers)]
        self.files: Array[FileInfo] = (FileInfo * len(files))(*files)
        self._worth_keeping = np.array([_is_worth_keeping(file) for file in files])

    def _examine(self, stack: int, reader: Reader) -> FileInfo:
        file = reader.info()
        self.warnings += reader.new_warnings()
        if file.flags & FileFlag.AMBIGUOUS:
            doubts = reader.doubts(Need.LAYOUT)
            self.warnings += [f"{text}. It was read as a stack" for text in doubts]
        if file.flags & _PIXEL_FLAGS:
            self.pixel_size_doubts += reader.doubts(Need.EVEN_GRID | Need.SCALE)
        # Opening gzip unpacks all of it, which should not be done twice.
        if file.flags & FileFlag.COMPRESSED and file.stored.nz == file.count * file.shape.nz:
            self._keep(stack, reader)
        file.path, file.layout_reason = absolute(file.path), None
        return file

    def _keep(self, stack: int, reader: Reader) -> None:
        self._readers[os.getpid(), stack] = reader
        for old in list(self._readers)[:-MOST_KEPT_OPEN]:
            self._readers.pop(old, None)

    def close(self) -> None:
        self._readers.clear()

    def reader(self, stack: int) -> Reader:
        reader = self._readers.get((os.getpid(), stack))
        if reader is None:
            file = self.files[stack]
            reader = Reader(lambda made: lib.crk_reader_reopen(made, file, self._options))
            reader.new_warnings()  # which were given when the file was first opened
            if self._worth_keeping[stack]:
                self._keep(stack, reader)
        return reader

    def shape_of(self, stack: int, image: int) -> Sides:
        """A row that names a whole file of several images, such as tilts, has an axis for them."""
        file = self.files[stack]
        sides = (file.shape.nz, file.shape.ny, file.shape.nx)[file.shape.nz == 1 :]
        return (file.count, *sides) if image == WHOLE_FILE and file.count > 1 else sides

    def read(
        self, stacks: NDArray[np.int64], images: NDArray[np.int64], out: NDArray[Any], threads: int
    ) -> None:
        """Fills out[i] with image images[i] of file stacks[i]. All three are contiguous."""
        if self._worth_keeping[stacks].any():
            self._read_one_by_one(stacks, images, out)
            return
        files = self.files, len(self.files), self._options
        rows = stacks.ctypes.data, images.ctypes.data, len(stacks)
        check(lib.crk_gather(*files, *rows, 1 if _fork.threads_lost else threads, out.ctypes.data))

    def _read_one_by_one(
        self, stacks: NDArray[np.int64], images: NDArray[np.int64], out: NDArray[Any]
    ) -> None:
        start, step = out.ctypes.data, math.prod(out.shape[1:]) * out.itemsize
        for stack in np.unique(stacks).tolist():
            reader, places = self.reader(stack), np.flatnonzero(stacks == stack)
            # In the file's order, since gzip can only be unpacked forwards.
            for image, place in sorted(zip(images[places].tolist(), places.tolist(), strict=True)):
                first, count = (0, self.files[stack].count) if image == WHOLE_FILE else (image, 1)
                check(lib.crk_reader_read(reader.handle, first, count, start + place * step))
            for text in reader.new_warnings():
                warn(text, FileWarning)

    def __getstate__(self) -> dict[str, Any]:
        """Handles and pointers mean nothing to another process."""
        files = bytes(self.files), [file.path for file in self.files]
        return {**vars(self), "files": files, "_readers": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        structs, paths = state["files"]
        self.files = (FileInfo * len(paths)).from_buffer_copy(structs)
        for file, path in zip(self.files, paths, strict=True):
            file.path = path
