"""Takes a caller's array of any package to a view of it, and checks that it suits a run."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _dlpack
from ._views import CuPyView, NumPyView, StandardView, TorchView
from ._views import View as View

IMAGE_DTYPES = ("float32", "float16")
FLOAT32 = ("float32",)

_KINDS = (
    ("numpy", "ndarray", NumPyView),
    ("torch", "Tensor", TorchView),
    ("cupy", "ndarray", CuPyView),
)
# The view for each of those types, and their subclasses, that has been met.
_views: dict[type, type[View]] = {np.ndarray: NumPyView}


def dtype_name(dtype: Any) -> str:
    """The name of a dtype of any package, or that name itself."""
    return str(dtype.__name__ if isinstance(dtype, type) else dtype).removeprefix("torch.")


def _has_only_dlpack(array: object) -> bool:
    return hasattr(array, "__dlpack__") and not (
        hasattr(array, "__array_namespace__") or _known_view(array)
    )


def _known_view(array: object) -> type[View] | None:
    for package, type_name, view in _KINDS:
        if isinstance(array, getattr(sys.modules.get(package), type_name, ())):
            _views[type(array)] = view
            return view
    return None


def _adopted(array: Any, name: str) -> Any:
    """An array that cannot make others of its kind, as one of a package that can."""
    if _dlpack.device_of(array, name) is None:
        return np.from_dlpack(array)
    package: Any = sys.modules.get("cupy") or sys.modules.get("torch")
    if package is None:
        raise TypeError(
            f"{name} is on a GPU and has no __array_namespace__ to make a result with; "
            "import CuPy or PyTorch, and the result will be an array of theirs"
        )
    return package.from_dlpack(array)


def _other_view(array: object, name: str) -> View:
    view = _known_view(array)
    if view is not None:
        return view(array, name)
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(
            f"{name} is a {type(array).__name__} and must be a NumPy, PyTorch or CuPy array, or "
            "one that has its values and shares them by DLPack; numpy.asarray can make it one"
        )
    if _has_only_dlpack(array):
        return _other_view(_adopted(array, name), name)
    return StandardView(array, name)


def view_of(
    array: object, name: str, dtypes: tuple[str, ...] | None = IMAGE_DTYPES, copy: bool = False
) -> View:
    """The view of a contiguous array of one of `dtypes`, or with `copy` of any layout."""
    kind = _views.get(type(array))
    if kind is None and isinstance(array, View):
        return array
    view = _other_view(array, name) if kind is None else kind(array, name)
    if dtypes is not None and view.dtype not in dtypes:
        raise TypeError(
            f"{name} has dtype {view.dtype} and must be {' or '.join(dtypes)}; "
            f"pass {view.TO_FLOAT32.format(name)}"
        )
    if not view.contiguous:
        if not copy:
            raise ValueError(
                f"{name} is not C-contiguous, as after a transpose or a slice with gaps; "
                f"pass {view.TO_CONTIGUOUS.format(name)}"
            )
        view = view_of(view.contiguous_copy(), name, dtypes)
    view.given = array
    return view


def float32_view(array: object, name: str) -> View:
    """The view of an array that is only read, or of a contiguous float32 copy if it needs one."""
    view = view_of(array, name, copy=True)
    return view if view.dtype == "float32" else view_of(view.float32_copy(), name, copy=True)


def fresh_view(array: object, name: str) -> View:
    """The view of an array from `View.empty`. Nobody has seen it, so even JAX's may be written."""
    view = view_of(array, name)
    view.allow_writes()
    return view


def companion(
    images: View,
    array: object,
    name: str,
    shape: tuple[int, ...],
    dtypes: tuple[str, ...] = FLOAT32,
) -> View:
    """The view of an array that takes part in a run on `images`."""
    if array is images.array and images.dtype in dtypes:
        view = images
    else:
        view = view_of(array, name, dtypes)
    if view.device != images.device:
        raise ValueError(f"{name} is {view.place} but the images are {images.place}; move it there")
    if view.device is not None and type(view) is not type(images):
        raise TypeError(
            f"{name} and the images come from two packages, each with a current stream of its "
            "own; convert one with the other's from_dlpack"
        )
    if view.shape != shape:
        raise ValueError(f"{name} has shape {view.shape} and must have {shape}")
    return view


def prepare_to_write(view: View, name: str) -> None:
    # A package that adopts an array may forget that it is read-only, so its owner is asked.
    adopted = view.given is not view.array
    if adopted and not _dlpack.export(view.given, view.device is not None).writable:
        raise view.read_only(name)
    view.will_write(name)


def is_on_gpu(array: object) -> bool:
    """Whether this is a GPU array that NumPy cannot read, as it can JAX's."""
    in_cupy = isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ()))
    return in_cupy or getattr(array, "is_cuda", False)


def on_host(array: Any) -> NDArray[np.float32]:
    """Any array as contiguous float32 in host memory, which for one on a GPU takes a wait."""
    if _has_only_dlpack(array):
        array = _adopted(array, "the array")
    if is_on_gpu(array):
        array = array.detach().cpu() if hasattr(array, "is_cuda") else array.get()
    return np.ascontiguousarray(array, np.float32)
