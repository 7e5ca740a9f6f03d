"""Turns the settings and keys that a run brings for each image into the arrays that C reads."""

import operator
from ctypes import c_uint64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._arrays import View, companion, dtype_name, is_on_gpu, view_of
from ._ctf import CTF
from ._gradients import refuse_gradient
from ._steps import Sides

_GEOMETRY = np.dtype(_abi.Geometry)
# The arguments that are (x, y) or (x, y, z) for each image, and their fields in crk_geometry.
_VECTORS = {"center": "center", "shift": "shift", "coordinates": "coordinate"}


def _host_array(name: str, given: Any, shapes: list[Sides], dtype: Any = np.float64) -> Any:
    refuse_gradient(given, name)
    if is_on_gpu(given):
        raise TypeError(f"{name} is on a GPU, but the host reads it; pass a NumPy array or a list")
    values = np.asarray(given, dtype)
    if values.shape not in shapes:
        allowed = " or ".join(map(str, dict.fromkeys(shapes)))
        raise ValueError(f"{name} has shape {values.shape} and must have {allowed}")
    return values


def box_axes(coordinates: Any) -> Sides:
    """The axes of `coordinates` that count the boxes. An empty list has no box."""
    shape = tuple(np.shape(coordinates))
    return shape if shape == (0,) else shape[:-1]


def groups_of(given: Any, stack: Sides) -> NDArray[np.int64]:
    """One group for each image, or one for all."""
    groups = _host_array("group", given, [stack, ()], None)
    if groups.dtype.kind not in "iu" and groups.size > 0:
        raise TypeError(f"group has dtype {groups.dtype}; give integers, counted from 0")
    return np.asarray(groups, np.int64)


def _write_ctf(fields: NDArray[Any], ctf: object, stack: Sides) -> None:
    if not isinstance(ctf, CTF):
        raise TypeError(f"ctf is a {type(ctf).__name__} and must be a cryokern.CTF")
    for name, given in vars(ctf).items():
        given = ctf.defocus_u if name == "defocus_v" and given is None else given
        fields[name] = _host_array(f"the CTF's {name}", given, [stack, ()])
    if not fields["scale"].all():
        raise ValueError("a CTF's scale is 0, which would blank its image; give 1 for none")


def geometry_of(settings: dict[str, Any], stack: Sides) -> NDArray[Any]:
    """A crk_geometry for each image."""
    geometry = np.zeros(stack, _GEOMETRY)
    for name, given in settings.items():
        if name == "ctf":
            _write_ctf(geometry[name], given, stack)
        elif name == "group":
            geometry[name] = groups_of(given, stack)
        elif name not in _VECTORS:
            geometry[name] = _host_array(name, given, [stack])
        elif geometry.size > 0 or np.shape(given) != (0,):
            vectors = _host_array(name, given, [(*stack, 2), (*stack, 3)])
            geometry[_VECTORS[name]][..., : vectors.shape[-1]] = vectors
    return geometry


def _host_keys(given: Any, stack: Sides) -> NDArray[np.int64]:
    """The keys' 64 bits."""
    keys = _host_array("keys", given, [stack], None)
    if keys.dtype.kind in "iu":
        return np.asarray(keys.astype(np.int64, order="C"))
    # NumPy rounds a list to floats unless all its integers fit in one type.
    items = np.asarray(given, object).ravel().tolist()
    if not all(isinstance(key, (int, np.integer)) and -(2**63) <= key < 2**64 for key in items):
        raise TypeError("keys must be integers of up to 64 bits")
    bits = np.array([operator.index(key) % 2**64 for key in items], np.uint64)
    return bits.view(np.int64).reshape(stack)


def seed_of(seed: Any) -> c_uint64:
    bits = c_uint64(operator.index(seed))
    if bits.value != operator.index(seed):
        raise ValueError(f"seed is {seed}, which is out of range")
    return bits


def keys_of(images: View, keys: Any, stack: Sides) -> View:
    """The keys as 64-bit integers where the images are."""
    if not is_on_gpu(keys):
        # They travel as pairs of 32 bits, since JAX would cut wider integers short.
        halves = _host_keys(keys, stack).reshape(-1).view(np.int32)
        return view_of(images.put(halves), "keys", None)
    if dtype_name(keys.dtype) not in ("int64", "uint64"):
        raise TypeError(f"keys has dtype {keys.dtype}; on a GPU, give int64 or uint64")
    return companion(images, keys, "keys", stack, ("int64", "uint64"))
