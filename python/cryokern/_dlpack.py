"""Reads where an array's memory is through DLPack, the protocol by which packages share arrays.

The array keeps its memory, and its capsule is never marked as consumed, so it frees itself.
"""

import ctypes
from ctypes import (
    POINTER,
    c_char_p,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
    py_object,
)
from typing import Any, NamedTuple

# The values of DLDeviceType, DLDataTypeCode and DLManagedTensorVersioned.flags in dlpack.h.
_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED = 1, 2, 3, 13
_TYPE_NAMES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_READ_ONLY, _IS_COPIED = 1, 2
# The protocol's number for the stream that CUDA calls 0.
_DEFAULT_STREAM = 1


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager_ctx", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


_name_of = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_address_in = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Export(NamedTuple):
    capsule: object  # keeps `pointer` valid
    pointer: int
    shape: tuple[int, ...]
    dtype: str
    contiguous: bool
    writable: bool


def device_of(array: Any, name: str) -> int | None:
    """The GPU's number, or None for host memory."""
    kind, number = array.__dlpack_device__()
    if kind not in (_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED):
        raise ValueError(
            f"{name} is on neither the CPU nor an NVIDIA GPU, but on DLPack's device type "
            f"{int(kind)}; copy it to one of those"
        )
    return int(number) if kind in (_CUDA, _CUDA_MANAGED) else None


def _is_contiguous(tensor: _Tensor) -> bool:
    shape = tensor.shape[: tensor.ndim]
    if not tensor.strides or 0 in shape:
        return True
    expected = 1
    for side, stride in zip(shape[::-1], tensor.strides[: tensor.ndim][::-1], strict=True):
        if side > 1 and stride != expected:
            return False
        expected *= side
    return True


def export(array: Any, on_gpu: bool) -> Export:
    """On a GPU, the array's package makes the default stream wait until the values are there."""
    stream = {"stream": _DEFAULT_STREAM} if on_gpu else {}
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **stream)
    except TypeError:
        # This is how the protocol finds a package from before its version 1.0.
        capsule = array.__dlpack__(**stream)
    kind = _name_of(capsule)
    if kind == b"dltensor_versioned":
        versioned = _VersionedTensor.from_address(_address_in(capsule, kind))
        tensor, writable = versioned.tensor, not versioned.flags & (_READ_ONLY | _IS_COPIED)
    else:
        # The older capsule, which is JAX's, cannot say whether its array may be written.
        tensor, writable = _Tensor.from_address(_address_in(capsule, b"dltensor")), False
    pointer = (tensor.data or 0) + tensor.byte_offset
    dtype = f"{_TYPE_NAMES.get(tensor.code, 'other')}{tensor.bits * tensor.lanes}"
    shape = tuple(tensor.shape[: tensor.ndim])
    return Export(capsule, pointer, shape, dtype, _is_contiguous(tensor), writable)
