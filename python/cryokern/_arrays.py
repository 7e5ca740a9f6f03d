"""What the binding needs to know of NumPy, PyTorch and CuPy arrays.

Neither GPU package is imported here: whoever holds one of its arrays has done that already. Each
is asked directly for its current stream, which PyTorch's `__cuda_array_interface__` leaves out.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._gradients import Chain, is_differentiated, refuse_gradient

# A cudaStream_t, and the object that destroys it when it is no longer referred to.
Stream = tuple[int, object]


def _wrong_dtype(name: str, dtype: object, remedy: str) -> TypeError:
    return TypeError(f"{name} has dtype {dtype} and must be float32; pass {name}{remedy}")


def _wrong_layout(name: str, remedy: str) -> ValueError:
    return ValueError(
        f"{name} is not C-contiguous, as after a transpose or a slice with gaps; pass {remedy}"
    )


class View(ABC):
    """A caller's array that has been found to be contiguous, and if `real` to be float32."""

    __slots__ = ("array", "device", "pointer", "record", "shape")
    array: Any
    device: int | None  # the GPU's number, or None for host memory
    pointer: int
    shape: tuple[int, ...]
    # For images that require a gradient, what takes the place of a run. It is given the images, a
    # description of the run, and a function that makes it. Such images have no pointer.
    record: "Callable[[View, Chain, Callable[[View], Any]], Any] | None"

    @abstractmethod
    def empty(self, shape: tuple[int, ...]) -> Any:
        """A new array of the same kind in the same place."""

    @abstractmethod
    def put(self, array: NDArray[Any]) -> Any:
        """A host array as one of the same kind in the same place, uploaded in stream order."""

    @abstractmethod
    def repeated_mean(self, shape: tuple[int, ...]) -> Any:
        """A new array full of this one's mean, summed in double precision with no wait."""

    @staticmethod
    def current_stream(device: int) -> Stream:
        """The stream on which this array's package is working."""
        raise NotImplementedError

    def will_write(self, name: str) -> None:  # noqa: B027
        """To be called before the library writes to the array."""

    @property
    def place(self) -> str:
        return "in host memory" if self.device is None else f"on GPU {self.device}"


class _NumPy(View):
    __slots__ = ()

    def __init__(self, array: Any, name: str, real: bool) -> None:
        if real and array.dtype != np.float32:
            raise _wrong_dtype(name, array.dtype, ".astype(numpy.float32)")
        if not array.flags.c_contiguous:
            raise _wrong_layout(name, f"numpy.ascontiguousarray({name})")
        self.array, self.shape, self.pointer = array, array.shape, array.ctypes.data
        self.device = self.record = None

    def empty(self, shape: tuple[int, ...]) -> Any:
        return np.empty(shape, np.float32)

    def put(self, array: NDArray[Any]) -> Any:
        return array

    def repeated_mean(self, shape: tuple[int, ...]) -> Any:
        return np.full(shape, self.array.mean(dtype=np.float64), np.float32)

    def will_write(self, name: str) -> None:
        if not self.array.flags.writeable:
            raise ValueError(f"{name} is read-only; pass a copy, or leave {name} out")


class _Torch(View):
    __slots__ = ()

    def __init__(self, array: Any, name: str, real: bool) -> None:
        torch = sys.modules["torch"]
        if not (array.is_cpu or (array.is_cuda and torch.version.hip is None)):
            raise ValueError(
                f"{name} is on {array.device}, which is neither the CPU nor an NVIDIA GPU; "
                f"pass {name}.cpu()"
            )
        if real and array.dtype is not torch.float32:
            raise _wrong_dtype(name, array.dtype, ".float()")
        if not array.is_contiguous():
            raise _wrong_layout(name, f"{name}.contiguous()")
        self.array, self.shape, self.record = array, tuple(array.shape), None
        self.device = array.get_device() if array.is_cuda else None
        if not is_differentiated(array):
            self.pointer = array.data_ptr()
        elif name == "images":
            from ._autograd import record

            self.record = record
        else:
            refuse_gradient(array, name)

    def empty(self, shape: tuple[int, ...]) -> Any:
        return self.array.new_empty(shape)

    def put(self, array: NDArray[Any]) -> Any:
        # CUDA has read pageable memory by the time that it returns from an asynchronous copy.
        return sys.modules["torch"].tensor(array).to(self.array.device, non_blocking=True)

    def repeated_mean(self, shape: tuple[int, ...]) -> Any:
        return self.empty(shape).copy_(self.array.mean(dtype=sys.modules["torch"].float64))

    @staticmethod
    def current_stream(device: int) -> Stream:
        stream = sys.modules["torch"].cuda.current_stream(device)
        return stream.cuda_stream, stream

    def will_write(self, name: str) -> None:
        # Otherwise a backward pass that saved this tensor would use the new values unawares.
        # Swapping an axis with itself tells every version of PyTorch so, and launches nothing.
        self.array.transpose_(0, 0)


class _CuPy(View):
    __slots__ = ()

    def __init__(self, array: Any, name: str, real: bool) -> None:
        if real and array.dtype != np.float32:
            raise _wrong_dtype(name, array.dtype, ".astype(cupy.float32)")
        if not array.flags.c_contiguous:
            raise _wrong_layout(name, f"cupy.ascontiguousarray({name})")
        self.array, self.shape, self.pointer = array, array.shape, array.data.ptr
        self.device, self.record = array.data.device_id, None

    def empty(self, shape: tuple[int, ...]) -> Any:
        with self.array.device:
            return sys.modules["cupy"].empty(shape, np.float32)

    def put(self, array: NDArray[Any]) -> Any:
        with self.array.device:
            return sys.modules["cupy"].asarray(array)

    def repeated_mean(self, shape: tuple[int, ...]) -> Any:
        means = self.empty(shape)
        with self.array.device:
            means[...] = self.array.mean(dtype=np.float64).astype(np.float32)
        return means

    @staticmethod
    def current_stream(device: int) -> Stream:
        stream = sys.modules["cupy"].cuda.get_current_stream(device)
        return stream.ptr, stream


_KINDS = (("numpy", "ndarray", _NumPy), ("torch", "Tensor", _Torch), ("cupy", "ndarray", _CuPy))


def is_on_gpu(array: object) -> bool:
    in_cupy = isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ()))
    return in_cupy or getattr(array, "is_cuda", False)


def on_host(array: Any) -> NDArray[np.float32]:
    """Any array as contiguous float32 in host memory, which for one on a GPU takes a wait."""
    if is_on_gpu(array):
        array = array.detach().cpu() if hasattr(array, "is_cuda") else array.get()
    return np.ascontiguousarray(array, np.float32)


# The view for each type of array that has been met.
_views: dict[type, Callable[[Any, str, bool], View]] = {}


def view_of(array: object, name: str, real: bool = True) -> View:
    if type(array) in _views:
        return _views[type(array)](array, name, real)
    if isinstance(array, View):
        return array
    for package, type_name, view in _KINDS:
        if isinstance(array, getattr(sys.modules.get(package), type_name, ())):
            _views[type(array)] = view
            return view(array, name, real)
    raise TypeError(
        f"{name} is a {type(array).__name__} and must be a NumPy, PyTorch or CuPy array; "
        "numpy.asarray, torch.from_dlpack or cupy.asarray can make it one"
    )


def companion(
    images: View, array: object, name: str, shape: tuple[int, ...], real: bool = True
) -> View:
    """The view of an array that takes part in a run on `images`."""
    view = images if array is images.array else view_of(array, name, real)
    if view.device != images.device:
        raise ValueError(f"{name} is {view.place} but the images are {images.place}; move it there")
    if view.device is not None and type(view) is not type(images):
        raise TypeError(
            f"{name} and the images come from two packages, each with a current stream of its "
            "own; convert one with torch.from_dlpack or cupy.from_dlpack"
        )
    if view.shape != shape:
        raise ValueError(f"{name} has shape {view.shape} and must have {shape}")
    return view
