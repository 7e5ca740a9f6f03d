"""`open`, and the sequence of images that it returns."""

import operator
import os
from collections.abc import Iterable, Iterator
from ctypes import sizeof
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._abi import lib
from ._abi_io import MAX_GATHER_THREADS, Bytes, Layout, ReadOptions
from ._arrays import FLOAT32, prepare_to_write, view_of
from ._ctf import CTF
from ._errors import FileWarning, in_python_words, warn
from ._files import PathLike, Reader, Table, encoded
from ._stacks import Stacks
from ._steps import Sides

ArrayT = TypeVar("ArrayT")
Indices = ArrayLike | slice
Pixels = NDArray[np.float32]

# A table of thousands of stacks may have the same fault in each.
_MOST_WARNINGS = 5


def open(
    path: PathLike,
    *,
    pixel_size: float | None = None,
    volume: bool | None = None,
    stack_dir: PathLike | None = None,
    passthrough: PathLike | None = None,
    flip: bool = True,
    signed_bytes: bool | None = None,
    unpack_4bit: bool = False,
) -> "Images":
    """The images of an MRC or TIFF file, or those that a STAR or .cs table names, as a sequence.

    This reads the table and the header of every stack, and no pixels. `pixel_size`, in Angstrom,
    overrides the files'. `volume` says whether a file's sections are one map or separate images,
    and `signed_bytes` whether those of MRC mode 0 have a sign. A table's stacks are sought in
    `stack_dir`, the working directory and the table's folder. `passthrough` is the other .cs file
    of a cryoSPARC job. A TIFF's rows are reversed into MRC's order unless `flip` is False.
    `unpack_4bit` takes each byte for two pixels.
    """
    name = encoded(path)
    options = ReadOptions(
        size=sizeof(ReadOptions),
        pixel_size=pixel_size or 0,
        layout=_choose("volume", volume, Layout.AUTO, Layout.STACK, Layout.VOLUME),
        bytes=_choose("signed_bytes", signed_bytes, Bytes.AUTO, Bytes.UNSIGNED, Bytes.SIGNED),
        no_flip=not flip,
        unpack_4bit=bool(unpack_4bit),
    )
    if lib.crk_names_table(name):
        table = Table(name, stack_dir, passthrough)
        with table.parsed() as parsed:
            stacks = Stacks(parsed.stacks(options), options)
            stacks.warnings[:0] = parsed.warnings()
            images = Images(name, stacks, table, *parsed.rows())
    elif passthrough is None:
        images = _open_file(name, options)
    else:
        raise ValueError(f"{in_python_words(name)} is not a .cs table; leave out passthrough=")
    images._warn(images._stacks.warnings)
    return images


def _choose(keyword: str, given: bool | None, unset: int, false: int, true: int) -> int:
    if given not in (None, False, True):
        raise ValueError(f"{keyword} is {given!r}; give True or False, or leave it out")
    return unset if given is None else true if given else false


def _open_file(name: bytes, options: ReadOptions) -> "Images":
    reader = Reader(lambda made: lib.crk_reader_open(made, name, options))
    file = reader.info()
    # The library has decided whether a name such as "12@file" is a file or an image of one.
    first = int(name.partition(b"@")[0]) - 1 if name.count(b"@") > file.path.count(b"@") else 0
    zeros = np.zeros(file.count, np.int64)
    numbers = np.arange(first, first + file.count, dtype=np.int64)
    return Images(name, Stacks([reader], options), None, zeros, numbers, zeros)


class Images:
    """The images of a file, as `cryokern.open` returns them. Indexing reads them as float32.

    An index is an integer, a slice, or an array of integers or booleans. A map is a sequence of one
    3D image. Threads may read at once, and so may processes that were forked or sent a pickle.

    `group` has each image's optics group, numbered from 0 as `group=` takes it, and `optics_groups`
    has the table's own number for each of those groups.
    """

    def __init__(
        self,
        name: bytes,
        stacks: Stacks,
        table: Table | None,
        stack_of_row: NDArray[np.int64],
        image_of_row: NDArray[np.int64],
        optics_of_row: NDArray[np.int64],
    ) -> None:
        self.path = os.fsdecode(name)
        self.closed = False
        numbers = np.unique(optics_of_row)
        self.optics_groups: list[int] = numbers.tolist()
        self.group: NDArray[np.intp] = np.searchsorted(numbers, optics_of_row)
        self._name = in_python_words(name)
        self._stacks, self._table = stacks, table
        self._stack_of_row, self._image_of_row = stack_of_row, image_of_row
        self._ctf: CTF | None = None

        # The rows of one stack have one shape, so any of them can stand for it.
        an_image = np.empty(len(stacks.files), np.int64)
        an_image[stack_of_row] = image_of_row
        known: dict[Sides, int] = {}
        shapes = (stacks.shape_of(*place) for place in enumerate(an_image.tolist()))
        self._shape_of_stack = np.array([known.setdefault(shape, len(known)) for shape in shapes])
        self._shapes = list(known)

    def __len__(self) -> int:
        return len(self._stack_of_row)

    @property
    def shape(self) -> Sides:
        """The number of images, and the shape that all of them have."""
        return (len(self), *self._common_shape(slice(None)))

    @property
    def boxes(self) -> NDArray[np.int64]:
        """Each image's width in pixels."""
        widths: NDArray[np.int64] = np.array([shape[-1] for shape in self._shapes], np.int64)
        return widths.take(self._shape_of_stack)[self._stack_of_row]

    @property
    def volume(self) -> bool:
        """Whether the images are 3D maps."""
        return all(file.shape.nz > 1 for file in self._stacks.files)

    @property
    def pixel_sizes(self) -> NDArray[np.float64]:
        """Each image's pixel size in Angstrom, or NaN where that is unknown."""
        return self._pixel_size_of_stacks()[self._stack_of_row]

    @property
    def pixel_size(self) -> float | None:
        """The pixel size that all images have, in Angstrom, or None if it is unknown."""
        sizes = self._pixel_size_of_stacks()
        # A header holds its size in single precision.
        if not np.allclose(sizes, sizes[0], rtol=1e-6, atol=0, equal_nan=True):
            listed = ", ".join(f"{size:g}" for size in np.unique(sizes)[:10])
            raise ValueError(
                f"{self._name} has images of several pixel sizes ({listed} A); take each one's "
                "from pixel_sizes, or open it with pixel_size="
            )
        return None if np.isnan(sizes[0]) else float(sizes[0])

    def _pixel_size_of_stacks(self) -> NDArray[np.float64]:
        doubts, self._stacks.pixel_size_doubts = self._stacks.pixel_size_doubts, []
        self._warn(doubts)
        return np.array([file.pixel_size or np.nan for file in self._stacks.files])

    @property
    def ctf(self) -> CTF:
        """The CTFs of a table's rows. The first use reads the table again."""
        if self._table is None:
            raise ValueError(f"{self._name} holds no CTF; open the table that lists its images")
        if self._ctf is None:
            with self._table.parsed() as parsed:
                self._ctf = parsed.ctf()
        return self._ctf

    @overload
    def read(self, indices: Indices = ..., out: None = None, *, threads: int = 1) -> Pixels: ...
    @overload
    def read(self, indices: Indices = ..., *, out: ArrayT, threads: int = 1) -> ArrayT: ...
    @overload
    def read(self, indices: Indices, out: ArrayT, *, threads: int = 1) -> ArrayT: ...
    def read(self, indices: Indices = slice(None), out: Any = None, *, threads: int = 1) -> Any:
        """Returns `self[indices]`, in `out` if that is given.

        `out` is a contiguous float32 NumPy array or CPU tensor, such as a pinned one. Uncompressed
        MRC is read on that many `threads`, or with 0 on one for each core.
        """
        self._check_open()
        if not 0 <= operator.index(threads) <= MAX_GATHER_THREADS:
            raise ValueError(f"threads is {threads}; give 1 to {MAX_GATHER_THREADS}, or 0 for all")
        rows = self._rows(indices)
        stacks, images = self._stack_of_row[rows.ravel()], self._image_of_row[rows.ravel()]
        shape = self._common_shape(stacks)
        out = np.empty(rows.shape + shape, np.float32) if out is None else out
        pixels = _writable(out, rows.shape + shape).reshape(len(stacks), *shape)
        threads = threads or min(len(os.sched_getaffinity(0)), MAX_GATHER_THREADS)
        self._stacks.read(stacks, images, pixels, threads)
        return out

    def __getitem__(self, indices: Indices) -> Pixels:
        return self.read(indices)

    def __getitems__(self, indices: list[int]) -> list[Pixels]:
        """PyTorch's data loader asks for a whole batch through this."""
        if len(self._shapes) > 1:
            return [self.read(index) for index in indices]
        return list(self.read(indices))

    def __iter__(self) -> Iterator[Pixels]:
        return map(self.read, range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"{self._name} must be read into memory; leave out copy=False")
        return np.asarray(self.read(), dtype)

    def _rows(self, indices: Indices) -> NDArray[Any]:
        """The rows that an index stands for, in an array of the shape that it selects."""
        if isinstance(indices, slice):
            return np.arange(*indices.indices(len(self)))
        if isinstance(indices, tuple):
            raise TypeError("a file takes one index; write images[i][y, x], or images[[i, j]]")
        rows = np.asarray(indices)
        if rows.dtype == bool:
            if rows.shape != (len(self),):
                raise IndexError(
                    f"{self._name} has {len(self)} images, but the booleans have shape {rows.shape}"
                )
            return np.flatnonzero(rows)
        if rows.size == 0:
            return rows.astype(np.int64)
        if rows.dtype.kind not in "iu":
            raise TypeError(f"the index has dtype {rows.dtype}; give integers, booleans or a slice")
        for end in int(rows.min()), int(rows.max()):
            if not -len(self) <= end < len(self):
                raise IndexError(f"{self._name} has {len(self)} images, so none has index {end}")
        return rows

    def _common_shape(self, stacks: NDArray[np.int64] | slice) -> Sides:
        if len(self._shapes) == 1:
            return self._shapes[0]
        shapes = [self._shapes[i] for i in np.unique(self._shape_of_stack[stacks])]
        if len(shapes) > 1:
            raise ValueError(
                f"{self._name} has images of shapes {shapes[0]} and {shapes[1]}, which no one "
                "array can hold; read them one by one, or choose those of one size by `boxes`"
            )
        return (shapes or self._shapes)[0]

    def _warn(self, texts: Iterable[str]) -> None:
        distinct = list(dict.fromkeys(texts))
        for text in distinct[:_MOST_WARNINGS]:
            warn(text, FileWarning)
        if rest := distinct[_MOST_WARNINGS:]:
            warn(
                f"{self._name} has {len(rest)} more warnings; the last is: {rest[-1]}", FileWarning
            )

    def _check_open(self) -> None:
        if self.closed:
            raise ValueError(
                f"{self._name} is closed; read inside the `with` block, or open it again"
            )

    def close(self) -> None:
        """Closes any file that is open, as leaving a `with` block does."""
        self.closed = True
        self._stacks.close()

    def __enter__(self) -> "Images":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        shapes = " or ".join(map(str, self._shapes))
        return f"<cryokern.Images of {self.path!r}: {len(self)} of shape {shapes}>"


def _writable(out: Any, shape: Sides) -> NDArray[Any]:
    """The memory of `out`, as a NumPy array."""
    if not (isinstance(out, np.ndarray) or getattr(out, "is_cpu", False)):
        raise TypeError(
            "out must be a NumPy array or a tensor in host memory; for a GPU, read into a pinned "
            "tensor and copy that"
        )
    view = view_of(out, "out", FLOAT32)
    if view.shape != shape:
        raise ValueError(f"out has shape {view.shape} and must have {shape}")
    prepare_to_write(view, "out")
    array = np.asarray(out)
    if not array.flags.aligned:
        raise ValueError("out is not aligned as float32 must be; leave it out for a new array")
    return array
