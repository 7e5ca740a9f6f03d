"""Writes a stack or a map."""

import math
from contextlib import suppress
from ctypes import c_void_p, sizeof
from typing import Any

import numpy as np

from . import _abi
from ._abi import lib
from ._abi_io import PIXEL_TYPES, WriteOptions
from ._arrays import dtype_name, on_host
from ._call import _image_axes
from ._errors import FileWarning, check, warn
from ._files import PathLike, encoded, warnings_of
from ._images import Images
from ._steps import Resize, Sides

# Images are converted, or fetched from a GPU, about this many pixels at a time.
_BLOCK_PIXELS = 1 << 24


def save(
    path: PathLike,
    images: Any,
    *,
    pixel_size: float | None = None,
    volume: bool | None = None,
    dtype: Any = "float32",
    like: Images | None = None,
    resized: bool | int | None = None,
    reordered: bool = False,
    flip: bool = True,
    label: str | None = None,
) -> None:
    """Writes images, or with `volume=True` maps, as MRC or TIFF, according to the name.

    The file appears whole or not at all. `images` is an array of real numbers on the host or a GPU,
    or an opened file, which keeps its pixel size. It is stored as `dtype`, rounded and clamped to
    that type's range.

    With `like`, the opened file that they came from, the output keeps its pixel size, its labels
    and a map's place in space. If the shape has changed, `resized` says how: True by `resize`,
    False by `window`, or the size given to a `resize` that a `window` followed. `reordered` drops
    the extended header, whose records would no longer match the images.
    """
    images = images if hasattr(type(images), "shape") else np.asarray(images)
    if "complex" in str(getattr(images, "dtype", "")):
        raise TypeError(f"images has dtype {images.dtype}; save its real part or its magnitude")
    if not isinstance(like, Images | None):
        raise TypeError(f"like is a {type(like).__name__}; give what cryokern.open() returned")
    source = images if isinstance(images, Images) else like
    if volume is None and source is not None:
        volume = source.volume
    if like is None and source is not None and not pixel_size:
        pixel_size = source.pixel_size
    whole = tuple(images.shape)
    shape = whole[-_image_axes(whole, volume) :]
    options = WriteOptions(
        size=sizeof(WriteOptions),
        shape=_abi.shape_of(shape),
        count=math.prod(whole[: -len(shape)]),
        type=_pixel_type(dtype),
        pixel_size=pixel_size or 0,
        no_flip=not flip,
        label=None if label is None else label.encode(),
    )
    if like is not None:
        like._check_open()
        original = like._stacks.reader(0)  # which must stay open until the writer is made
        options.like = original.handle
        options.resized = _abi.shape_of(_resized_shape(like, shape, resized))
        options.reordered = bool(reordered) or like._table is not None
        if like._table is not None and not pixel_size:
            _ = like.pixel_size  # which refuses a table whose first stack cannot speak for all
    elif resized is not None:
        raise ValueError("resized= tells how the images came from like=; give that too")
    _write(encoded(path), images[None] if whole == shape else images, options)


def _pixel_type(dtype: Any) -> int:
    name = dtype_name(dtype)
    with suppress(TypeError):
        name = np.dtype(name).name  # NumPy has other spellings too, such as "i2"
    if name not in PIXEL_TYPES:
        raise ValueError(f"{name} cannot be stored; give a dtype among {', '.join(PIXEL_TYPES)}")
    return PIXEL_TYPES[name]


def _resized_shape(like: Images, shape: Sides, resized: bool | int | None) -> Sides:
    """The shape after any resize and before any window."""
    before = like._stacks.shape_of(stack=0, image=0)
    if len(before) != len(shape):
        raise ValueError(
            f"{like._name} has images of shape {before} and these have {shape}; open it with "
            f"volume={len(shape) == 3}, or give pixel_size= in place of like="
        )
    if resized is None and shape != before:
        raise ValueError(
            f"{like._name} has images of shape {before} and these have {shape}; give resized=True "
            "if they were resized, which changes the pixel size, or resized=False if windowed"
        )
    if isinstance(resized, (bool, np.bool_)) and resized:
        return shape
    return Resize(resized)._output_shape(before) if resized else before


def _write(path: bytes, images: Any, options: WriteOptions) -> None:
    """The first axis of `images` counts images, or arrays of them."""
    writer = c_void_p()
    try:
        check(lib.crk_writer_create(writer, path, options))
        length, images_each = images.shape[0], options.count // images.shape[0]
        step = max(1, _BLOCK_PIXELS // math.prod(images.shape[1:]))
        for first in range(0, length, step):
            block = images[first : first + step]
            pixels = on_host(block.detach().float() if hasattr(block, "detach") else block)
            count = len(pixels) * images_each
            check(lib.crk_writer_write(writer, first * images_each, count, pixels.ctypes.data))
        check(lib.crk_writer_commit(writer))
        for text in warnings_of(lib.crk_writer_warning, writer):
            warn(text, FileWarning)
    finally:
        lib.crk_writer_close(writer)
