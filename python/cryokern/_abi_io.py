"""The headers for files as ctypes sees them. tests/test_abi.py holds this to those headers."""

import ctypes
import enum
from ctypes import (
    POINTER,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_void_p,
)
from typing import Any

from ._abi import Shape, _fields, lib

MAX_GATHER_THREADS = 1024


class Format(enum.IntEnum):
    MRC = 1
    TIFF = 2


class Layout(enum.IntEnum):
    AUTO = 0
    STACK = 1
    VOLUME = 2


class Bytes(enum.IntEnum):
    AUTO = 0
    SIGNED = 1
    UNSIGNED = 2


class FileFlag(enum.IntEnum):
    AMBIGUOUS = 1
    PLACEHOLDER_PIXEL = 2
    SKEWED = 4
    UNEQUAL_VOXELS = 8
    COMPRESSED = 32


class Need(enum.IntEnum):
    LAYOUT = 1
    EVEN_GRID = 4
    SCALE = 16


# Those that can be written, by NumPy's names.
PIXEL_TYPES = {"float32": 0, "float16": 1, "int8": 2, "uint8": 3, "int16": 4, "uint16": 5}


class ReadOptions(ctypes.Structure):
    _fields_ = _fields(
        ("size", c_size_t),
        ("pixel_size", c_double),
        ("layout bytes", c_int),
        ("no_flip unpack_4bit", c_int32),
        ("memory", c_int64),
    )


class FileInfo(ctypes.Structure):
    _fields_ = _fields(
        ("size", c_size_t),
        ("path", c_char_p),
        ("stored shape", Shape),
        ("count", c_int64),
        ("format type", c_int),
        ("mode", c_int32),
        ("layout", c_int),
        ("layout_reason", c_char_p),
        ("flags", c_uint32),
        ("pixel_source", c_int),
        ("pixel_size", c_double),
        ("voxel_size cell_angles origin", c_double * 3),
        ("axes start", c_int32 * 3),
        ("space_group reserved", c_int32),
        ("extended_bytes file_bytes modified", c_int64),
    )


class WriteOptions(ctypes.Structure):
    _fields_ = _fields(
        ("size", c_size_t),
        ("shape", Shape),
        ("count", c_int64),
        ("format type", c_int),
        ("pixel_size", c_double),
        ("like", c_void_p),
        ("resized", Shape),
        ("reordered no_flip", c_int32),
        ("label", c_char_p),
    )


class StarOptions(ctypes.Structure):
    _fields_ = _fields(("size", c_size_t), ("stack_dir passthrough", c_char_p))


class StarInfo(ctypes.Structure):
    _fields_ = _fields(
        ("size", c_size_t),
        ("block", c_char_p),
        ("rows columns stacks optics_groups", c_int64),
        ("missing_micrographs empty_micrographs stray_rows dropped_segments", c_int64),
        ("passthrough", c_char_p),
        ("format", c_int),
        ("reserved", c_int32),
    )


_HANDLE = POINTER(c_void_p)
_READING = POINTER(ReadOptions)
_FILE = POINTER(FileInfo)

# The return type, then the arguments.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "crk_names_table": (c_int, c_char_p),
    "crk_reader_open": (c_int, _HANDLE, c_char_p, _READING),
    "crk_reader_reopen": (c_int, _HANDLE, _FILE, _READING),
    "crk_reader_close": (None, c_void_p),
    "crk_reader_info": (c_int, c_void_p, _FILE),
    "crk_reader_require": (c_int, c_void_p, c_uint32),
    "crk_reader_read": (c_int, c_void_p, c_int64, c_int64, c_void_p),
    "crk_reader_warning": (c_char_p, c_void_p, c_size_t),
    "crk_gather": (c_int, _FILE, c_int64, _READING, c_void_p, c_void_p, c_int64, c_int32, c_void_p),
    "crk_writer_create": (c_int, _HANDLE, c_char_p, POINTER(WriteOptions)),
    "crk_writer_write": (c_int, c_void_p, c_int64, c_int64, c_void_p),
    "crk_writer_commit": (c_int, c_void_p),
    "crk_writer_close": (None, c_void_p),
    "crk_writer_warning": (c_char_p, c_void_p, c_size_t),
    "crk_star_open_with": (c_int, _HANDLE, c_char_p, POINTER(StarOptions)),
    "crk_star_close": (None, c_void_p),
    "crk_star_warning": (c_char_p, c_void_p, c_size_t),
    "crk_star_get_info": (c_int, c_void_p, POINTER(StarInfo)),
    "crk_star_list_rows": (c_int, c_void_p, c_void_p, c_void_p, c_void_p),
    "crk_star_read_ctfs": (c_int, c_void_p, c_void_p),
    "crk_star_open_stack": (c_int, c_void_p, c_int64, _READING, _HANDLE),
}

for _name, (_result, *_arguments) in FUNCTIONS.items():
    getattr(lib, _name).restype = _result
    getattr(lib, _name).argtypes = _arguments
