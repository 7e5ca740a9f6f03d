"""What the binding needs to know of the arrays of each package.

No GPU package is imported here: whoever holds one of its arrays has done that already. PyTorch and
CuPy are asked directly for their current stream, which DLPack does not tell.
"""

import sys
from collections.abc import Callable
from ctypes import addressof, c_char
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from . import _dlpack
from ._gradients import Chain, follows_gradient, refuse_gradient

# A cudaStream_t, and the object that destroys it when it is no longer referred to.
Stream = tuple[int, object]

# Asking a dtype for its name would take a tenth of a small call's time.
_NAMES: dict[object, str] = {}


def _name_of(dtype: object) -> str:
    return _NAMES.setdefault(dtype, str(dtype).removeprefix("torch."))


def _address_of(array: Any) -> int:
    """A writable array's buffer tells its address in a third of the time that NumPy takes."""
    try:
        return addressof(c_char.from_buffer(array))
    except (TypeError, ValueError, BufferError):
        return int(array.ctypes.data)


class View:
    """An array as the library will see it. It is no ABC, since isinstance is slow on those."""

    __slots__ = ("array", "contiguous", "device", "dtype", "given", "pointer", "record", "shape")
    array: Any
    given: Any  # the caller's array, of which `array` may be a copy or another package's view
    contiguous: bool
    device: int | None  # the GPU's number, or None for host memory
    dtype: str
    pointer: int
    shape: tuple[int, ...]
    # For images that require a gradient, what takes the place of a run. It is given the images, a
    # description of the run, and a function that makes it. Such images have no pointer.
    record: "Callable[[View, Chain, Callable[[View], Any]], Any] | None"

    # The way out that an error gives, with {} for the array's name.
    TO_FLOAT32: ClassVar[str]
    TO_CONTIGUOUS: ClassVar[str]
    # Whether the array's package knows of our stream, and so of a run that is only queued on it.
    SHARES_STREAM: ClassVar[bool] = True

    def __init__(self, array: Any, name: str) -> None:
        raise NotImplementedError

    def empty(self, shape: tuple[int, ...], dtype: str = "float32") -> Any:
        """A new array of the same kind in the same place."""
        raise NotImplementedError

    def contiguous_copy(self) -> Any:
        raise NotImplementedError

    def float32_copy(self) -> Any:
        raise NotImplementedError

    def put(self, array: NDArray[Any]) -> Any:
        """A host array as one of the same kind in the same place, uploaded in stream order."""
        raise NotImplementedError

    def repeated_mean(self, shape: tuple[int, ...]) -> Any:
        """A new float32 array full of this one's mean, summed in double precision."""
        raise NotImplementedError

    @staticmethod
    def current_stream(device: int) -> Stream:
        """The stream on which to work with this package's arrays."""
        raise NotImplementedError

    def will_write(self, name: str) -> None:
        """To be called before the library writes to a caller's array."""

    def allow_writes(self) -> None:
        """Lifts the protection that some packages give to every array."""

    @staticmethod
    def read_only(name: str) -> ValueError:
        return ValueError(f"{name} is read-only; pass an array that may be written, or none")

    @property
    def place(self) -> str:
        return "in host memory" if self.device is None else f"on GPU {self.device}"


class NumPyView(View):
    __slots__ = ()
    TO_FLOAT32 = "{}.astype(numpy.float32)"
    TO_CONTIGUOUS = "numpy.ascontiguousarray({})"

    def __init__(self, array: Any, name: str) -> None:
        self.array, self.shape, self.pointer = array, array.shape, _address_of(array)
        self.dtype = _NAMES.get(array.dtype) or _name_of(array.dtype)
        self.contiguous = array.flags.c_contiguous
        self.device = self.record = None

    def empty(self, shape: tuple[int, ...], dtype: str = "float32") -> Any:
        return np.empty(shape, dtype)

    def contiguous_copy(self) -> Any:
        return np.ascontiguousarray(self.array)

    def float32_copy(self) -> Any:
        return self.array.astype(np.float32)

    def put(self, array: NDArray[Any]) -> Any:
        return array

    def repeated_mean(self, shape: tuple[int, ...]) -> Any:
        return np.full(shape, self.array.mean(dtype=np.float64), np.float32)

    def will_write(self, name: str) -> None:
        if not self.array.flags.writeable:
            raise self.read_only(name)


class TorchView(View):
    __slots__ = ()
    TO_FLOAT32 = "{}.float()"
    TO_CONTIGUOUS = "{}.contiguous()"

    def __init__(self, array: Any, name: str) -> None:
        if array.is_cpu:
            self.device = None
        elif array.is_cuda and sys.modules["torch"].version.hip is None:
            self.device = array.get_device()
        else:
            raise ValueError(
                f"{name} is on {array.device}, which is neither the CPU nor an NVIDIA GPU; "
                f"pass {name}.cpu()"
            )
        self.array, self.shape, self.record = array, tuple(array.shape), None
        self.dtype = _NAMES.get(array.dtype) or _name_of(array.dtype)
        self.contiguous = array.is_contiguous()
        if not follows_gradient(array):
            try:
                self.pointer = array.data_ptr()
            except RuntimeError as error:
                raise TypeError(
                    f"{name} has no memory of its own, as when it is sparse or made inside a "
                    "transform of torch.func; pass a dense tensor, give vmap's batch as a leading "
                    "axis, and make any call that is not differentiated outside the transform"
                ) from error
        elif name == "images":
            from ._autograd import record

            self.record = record
        else:
            refuse_gradient(array, name)

    def empty(self, shape: tuple[int, ...], dtype: str = "float32") -> Any:
        if dtype == self.dtype and shape == self.shape:
            return sys.modules["torch"].empty_like(self.array)
        return self.array.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))

    def contiguous_copy(self) -> Any:
        return self.array.contiguous()

    def float32_copy(self) -> Any:
        return self.array.float()

    def put(self, array: NDArray[Any]) -> Any:
        # CUDA has read pageable memory by the time that it returns from an asynchronous copy.
        tensor = sys.modules["torch"].tensor(array, device="cpu")
        return tensor.to(self.array.device, non_blocking=True)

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


class CuPyView(View):
    __slots__ = ()
    TO_FLOAT32 = "{}.astype(cupy.float32)"
    TO_CONTIGUOUS = "cupy.ascontiguousarray({})"

    def __init__(self, array: Any, name: str) -> None:
        self.array, self.shape, self.pointer = array, array.shape, array.data.ptr
        self.dtype = _NAMES.get(array.dtype) or _name_of(array.dtype)
        self.contiguous = array.flags.c_contiguous
        self.device, self.record = array.data.device_id, None

    def empty(self, shape: tuple[int, ...], dtype: str = "float32") -> Any:
        with self.array.device:
            return sys.modules["cupy"].empty(shape, dtype)

    def contiguous_copy(self) -> Any:
        with self.array.device:
            return sys.modules["cupy"].ascontiguousarray(self.array)

    def float32_copy(self) -> Any:
        with self.array.device:
            return self.array.astype(np.float32)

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


class StandardView(View):
    """An array of any package that follows the array API standard, such as JAX.

    DLPack gives its memory, and its namespace makes the results. GPU work goes on the default
    stream. The package cannot be told to wait for that, so every run does.
    """

    __slots__ = ("_export", "_package")
    TO_FLOAT32 = "{} as float32"
    TO_CONTIGUOUS = "a contiguous copy of {}"
    SHARES_STREAM = False

    def __init__(self, array: Any, name: str) -> None:
        self.device, self.record = _dlpack.device_of(array, name), None
        self._export = found = _dlpack.export(array, self.device is not None)
        self._package = array.__array_namespace__()
        self.array, self.shape, self.pointer = array, found.shape, found.pointer
        self.dtype, self.contiguous = found.dtype, found.contiguous

    def empty(self, shape: tuple[int, ...], dtype: str = "float32") -> Any:
        package = self._package
        return package.empty(shape, dtype=getattr(package, dtype), device=self.array.device)

    def contiguous_copy(self) -> Any:
        # The standard has no word for a layout, but a new array with one axis can have only one.
        flat = self._package.asarray(self._package.reshape(self.array, (-1,)), copy=True)
        return self._package.reshape(flat, self.shape)

    def float32_copy(self) -> Any:
        return self._package.astype(self.array, self._package.float32)

    def put(self, array: NDArray[Any]) -> Any:
        return self._package.asarray(array, device=self.array.device)

    def repeated_mean(self, shape: tuple[int, ...]) -> Any:
        # JAX has no double precision unless it is asked for, so the host takes this mean.
        return self.put(np.full(shape, np.asarray(self.array).mean(dtype=np.float64), np.float32))

    @staticmethod
    def current_stream(device: int) -> Stream:
        return 0, None

    def allow_writes(self) -> None:
        self._export = self._export._replace(writable=True)

    def will_write(self, name: str) -> None:
        if not self._export.writable:
            raise self.read_only(name)
