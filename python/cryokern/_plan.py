"""A crk_plan, and the checks of sizes that C cannot make on bare pointers."""

import functools
import math
import threading
from collections.abc import Callable, Iterable
from ctypes import addressof, byref, c_double, c_int32, c_int64, c_void_p, sizeof
from typing import Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi, _fork
from ._abi import Flag, Kind, Status, lib
from ._arrays import IMAGE_DTYPES, View, companion, dtype_name, on_host, prepare_to_write, view_of
from ._compilable import compilable, number_of
from ._ctf import CTF
from ._doubts import Doubts
from ._errors import NonFiniteError, check, warn
from ._fsc import FSC, Verdict, verdict_of
from ._gradients import Chain, refuse_out
from ._per_image import box_axes, geometry_of, keys_of, seed_of
from ._report import Coverage, Report
from ._spectra import Spectrum, shell_count
from ._steps import Sides, Step, lay_out
from ._views import Stream

ArrayT = TypeVar("ArrayT")
Backend = Literal["auto", "cuda", "cpu", "reference"]

MAX_PENDING = 65536
# The options that the plans of a gradient take from that of its forward pass, with its back end.
PLACE_OPTIONS = ("device", "threads", "expected_images", "audit", "plain_kernels")
# Copying these bytes is quicker than setting the fields for each run.
_EMPTY_BATCH = bytes(_abi.Batch(sizeof(_abi.Batch), sizeof(_abi.Geometry), sizeof(_abi.Result)))
_MEASURING = {
    Kind.BACKGROUND,
    Kind.STATISTICS,
    Kind.PARTICLE_STATISTICS,
    Kind.POWER_SPECTRUM,
    Kind.NOISE_SPECTRUM,
    Kind.AMPLITUDE_SPECTRUM,
}
_WARNINGS = {
    Flag.BLANK: "has a constant background, so it was not divided by its deviation",
    Flag.NO_BACKGROUND: "has no background, so it is unchanged; lengths are in pixels",
}


def _image_dtype(dtype: Any, keyword: str) -> str:
    name = dtype_name(dtype)
    if name not in IMAGE_DTYPES:
        raise TypeError(f"{keyword} is {name} and must be float32 or float16")
    return name


class Plan:
    """A list of steps for images of one shape, prepared once.

    That shape is (ny, nx), or with `volume=True` (nz, ny, nx). If the first step is `Extract`, it
    is that of the micrograph.

    The images have `dtype`, which is float32 or float16. So has the output, unless `out_dtype` is
    the other. The library converts them, and works in float32.

    Arrays on a GPU need `backend="cuda"` and its number as `device`. The other options are those
    of crk_options. Threads that share a plan take turns; give each its own to run at once.
    """

    def __init__(
        self,
        shape: Iterable[int],
        steps: Iterable[Step],
        *,
        volume: bool = False,
        dtype: Any = "float32",
        out_dtype: Any = None,
        backend: Backend = "auto",
        device: int = 0,
        threads: int = 0,
        seed: int = 0,
        expected_images: int = 0,
        max_pending: int = MAX_PENDING,
        scan_all: bool = False,
        audit: bool = False,
        plain_kernels: bool = False,
    ) -> None:
        self._handle = c_void_p()
        self._lock = threading.RLock()
        self._unchecked = False
        self._current_stream: Callable[[int], Stream] | None = None  # of the latest run's package
        self._stream: Stream | None = None  # kept alive for crk_finish to wait on
        self._results: list[NDArray[Any]] = []  # kept alive for crk_finish to fill
        self._latest_summary = _abi.Summary(sizeof(_abi.Summary))
        self._summary_pointer = byref(self._latest_summary)
        if backend not in _abi.BACKENDS:
            raise ValueError(f"backend is {backend!r}; give one of {', '.join(_abi.BACKENDS)}")
        self._backend = backend
        self._device = device
        self._options: dict[str, Any] = {
            "device": device,
            "threads": threads,
            "seed": seed,
            "expected_images": expected_images,
            "max_pending": max_pending,
            "scan_all": bool(scan_all),
            "audit": bool(audit),
            "plain_kernels": bool(plain_kernels),
        }
        self._steps = tuple(steps)
        self._choose_dtypes(dtype, out_dtype)
        self._create(tuple(shape), volume)
        self._needs = {name for step in self._steps for name in step._needs()}
        self._gives = {name for step in self._steps for name in step._gives()}
        doubts = Doubts(self._steps, self.shape)
        self._doubts = doubts if doubts.are_possible() else None
        self._warned = [0] * len(self._steps)  # the flags that each step has had a warning for
        # What a graph of torch.compile knows of this plan.
        self._number = number_of(self)
        self._form = repr((len(self.shape), tuple(map(int, self.output_shape)), self._out_dtype))

    def _choose_dtypes(self, dtype: Any, out_dtype: Any) -> None:
        """Sets them, and the fields of a crk_batch that take such images."""
        kinds = {getattr(step, "_kind", None) for step in self._steps}
        self._writes = not kinds or not kinds <= _MEASURING
        self._dtype = _image_dtype(dtype, "dtype")
        if out_dtype is None:
            self._out_dtype = self._dtype if self._writes else "float32"
        else:
            self._out_dtype = _image_dtype(out_dtype, "out_dtype")
            # A plan that only measures can return its images only if they have the dtype asked for.
            self._writes |= "float16" in (self._dtype, self._out_dtype)
        self._input_field = "input" if self._dtype == "float32" else "float16_input"
        self._output_field = "curves" if Kind.FSC in kinds else "output"
        if self._out_dtype == "float16":
            if Kind.FSC in kinds and self._dtype == "float32":
                raise TypeError("the curves of an FSC are float32, and cannot be float16")
            self._output_field = "float16_output"

    def _create(self, shape: Sides, volume: bool) -> None:
        if len(shape) != (3 if volume else 2):
            raise ValueError(
                f"the shape is {shape}; give that of one image, (ny, nx), "
                "or of one map, (nz, ny, nx), with volume=True"
            )
        options = _abi.Options(sizeof(_abi.Options), _abi.BACKENDS[self._backend])
        _abi.set_integers(options, **self._options)
        options.float16_input = self._dtype == "float16"
        options.float16_output = self._out_dtype == "float16"
        if _fork.threads_lost:
            options.threads = 1
        self._threaded = options.threads != 1
        box = _abi.shape_of(shape)
        structs, self._shapes = lay_out(self._steps, shape)
        check(lib.crk_plan_create(self._handle, box, structs, len(structs), options))

    @property
    def shape(self) -> Sides:
        return self._shapes[0]

    @property
    def output_shape(self) -> Sides:
        return self._shapes[-1]

    @property
    def shells(self) -> int:
        """The length of the spectra that the plan measures."""
        for step, shape in zip(self._steps, self._shapes, strict=False):
            if "spectra" in step._gives():
                return shell_count(shape)
        raise ValueError("this plan measures no spectrum; give it a PowerSpectrum or NoiseSpectrum")

    @property
    def backend(self) -> str:
        """The back end in use."""
        with self._lock:
            return str(lib.crk_backend_name(lib.crk_plan_backend(self._open())).decode())

    def describe(self) -> str:
        """Lines for people on what the plan chose and fused."""
        with self._lock:
            return str(lib.crk_plan_describe(self._open()).decode())

    def coverage(self, step: int = -1) -> Coverage:
        """A step's coverage, summed over all runs so far; by default the last step's."""
        with self._lock:
            self._settle()
            total = self._summary(range(len(self._steps))[step]).total
            return Coverage(total.inside, total.edge, total.outside)

    def spectrum(self, group: int = 0) -> Spectrum:
        """The mean spectrum of a group's images over all runs so far, and how many they were."""
        if c_int32(group).value != group:
            raise ValueError(f"group is {group}, which is out of range")
        power, images = (c_double * self.shells)(), c_int64()
        with self._lock:
            self._settle()
            check(lib.crk_plan_spectrum(self._open(), group, power, len(power), images))
        return Spectrum(np.array(power), images.value)

    def judge(self, curves: Any) -> Verdict:
        """What the curves of one pair say. This finishes any pending runs first."""
        if not any(isinstance(step, FSC) for step in self._steps):
            raise ValueError("this plan makes no curves to judge; give it an FSC")
        shape = tuple(np.shape(curves))
        if shape != self.output_shape:
            raise ValueError(f"curves has shape {shape}; give one pair's, {self.output_shape}")
        with self._lock:
            self._settle()
            return verdict_of(self._open(), on_host(curves), self.shape[-1])

    @compilable
    def run(
        self,
        images: ArrayT,
        out: ArrayT | None = None,
        *,
        wait: bool = True,
        report: Report | None = None,
        seed: int | None = None,
        first_image: int | None = None,
        keys: ArrayT | ArrayLike | None = None,
        background_values: ArrayT | None = None,
        spectra: ArrayT | None = None,
        fill_values: ArrayT | None = None,
        fill_images: ArrayT | None = None,
        partners: ArrayT | None = None,
        radius: ArrayLike | None = None,
        center: ArrayLike | None = None,
        psi: ArrayLike | None = None,
        tilt: ArrayLike | None = None,
        shift: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        coordinates: ArrayLike | None = None,
        group: ArrayLike | None = None,
        ctf: CTF | None = None,
    ) -> ArrayT:
        """Runs the steps on `images`, whose last axes are the plan's shape. Returns the output.

        That is a new array like `images`, or `out`, which may be `images` itself. A plan that only
        measures returns `images`, but the output of an `FSC` is its curves. GPU work goes on the
        current stream of the array's package; with `wait=False` it is only queued there, and
        `finish` checks it later.

        `background_values` receives what a `Background` step measures, and `spectra` each image's
        spectrum. They, the fills and an FSC's `partners` lie where the images do. `keys` are
        integers that key each image's noise in place of its number; for images on a GPU, host keys
        are uploaded. A `seed` replaces the plan's for this run. The arguments from `radius` on are
        host arrays, for the steps that take them image by image.
        """
        given = (
            ("fill_values", fill_values),
            ("fill_images", fill_images),
            ("partners", partners),
            ("radius", radius),
            ("center", center),
            ("psi", psi),
            ("tilt", tilt),
            ("shift", shift),
            ("scale", scale),
            ("coordinates", coordinates),
            ("group", group),
            ("ctf", ctf),
            ("keys", keys),
            ("seed", seed),
            ("background_values", background_values),
            ("spectra", spectra),
        )
        extras = {name: value for name, value in given if value is not None}
        view = view_of(images, "images")
        if view.record is None:
            return cast(ArrayT, self._run(view, out, wait, report, first_image, extras))
        refuse_out(out)
        place = {name: self._options[name] for name in PLACE_OPTIONS}
        chain = Chain(self.shape, self._steps, extras, {"backend": self._backend, **place})
        result = view.record(
            view, chain, lambda images: self._run(images, None, wait, report, first_image, extras)
        )
        return cast(ArrayT, result)

    def _run(
        self,
        images: View,
        out: Any,
        wait: bool,
        report: Report | None,
        first_image: int | None,
        extras: dict[str, Any],
    ) -> Any:
        stack = self._stack_of(images, extras)
        batch = _abi.Batch.from_buffer_copy(_EMPTY_BATCH)
        batch.count = count = math.prod(stack)
        setattr(batch, self._input_field, images.pointer)
        output = images
        if out is not None:
            output = companion(images, out, "out", stack + self._shapes[-1], IMAGE_DTYPES)
            if output.dtype != self._out_dtype:
                raise TypeError(
                    f"out has dtype {output.dtype} but the output is {self._out_dtype}; "
                    f"give out_dtype={output.dtype!r}"
                )
            prepare_to_write(output, "out")
            setattr(batch, self._output_field, output.pointer)
        elif self._writes:
            output = view_of(images.empty(stack + self._shapes[-1], self._out_dtype), "out")
            setattr(batch, self._output_field, output.pointer)
        if first_image:
            _abi.set_integers(batch, first_image=first_image)
        if extras or self._needs:
            self._attach(batch, images, stack, extras)
        results, doubts = None, self._doubts
        wait = wait or not images.SHARES_STREAM
        if report is None and doubts is not None and doubts.made_masks:
            report = Report()
        if report is not None:
            results = report._expect((*stack, len(self._steps)), None if wait else self._settle)
            batch.results = results.ctypes.data
        if count > 0:
            with self._lock:
                if _fork.threads_lost and self._threaded and self.backend != "cuda":
                    lib.crk_plan_destroy(self._handle)
                    self._create(self.shape, len(self.shape) == 3)
                self._submit(batch, images, results, wait, output.given)
                if doubts is not None:
                    varied = first_image is not None or "keys" in extras or "seed" in extras
                    doubts.check_run(batch, not varied)
        return output.given

    def _stack_of(self, images: View, extras: dict[str, Any]) -> Sides:
        """The axes that count the images: those of `images`, or of the boxes' coordinates."""
        shape = self._shapes[0]
        if images.shape[-len(shape) :] != shape:
            raise ValueError(f"images has shape {images.shape}, which must end in {shape}")
        if images.dtype != self._dtype:
            raise TypeError(
                f"images has dtype {images.dtype} but the plan is for {self._dtype}; "
                f"make it with dtype={images.dtype!r}"
            )
        if images.device is not None and (self._backend, self._device) != ("cuda", images.device):
            raise ValueError(
                f"the images are {images.place}, which takes backend='cuda' and "
                f"device={images.device}, not backend={self._backend!r} and device={self._device}"
            )
        if "coordinates" not in self._needs or "coordinates" not in extras:
            return images.shape[: -len(shape)]
        if images.shape != shape:
            raise ValueError(f"images has shape {images.shape}; give one micrograph for each run")
        return box_axes(extras["coordinates"])

    def _attach(self, batch: Any, images: View, stack: Sides, extras: dict[str, Any]) -> None:
        """Adds the optional arrays to a batch, which keeps alive those that are made for it."""
        if not self._needs <= extras.keys():
            name = min(self._needs - extras.keys())
            raise ValueError(f"a step of this plan needs {name}= with every run")
        geometry = {}
        for name, array in extras.items():
            if name == "keys":
                batch.own_keys = keys_of(images, array, stack)
                batch.keys = batch.own_keys.pointer
            elif name == "seed":
                batch.own_seed = seed_of(array)
                batch.seed = addressof(batch.own_seed)
            elif name not in self._needs and name not in self._gives:
                raise ValueError(f"no step of this plan takes {name}= from a run")
            elif name in ("background_values", "spectra", "fill_values", "fill_images", "partners"):
                view = companion(images, array, name, stack + self._shape_of_each(name))
                if name in self._gives:
                    prepare_to_write(view, name)
                setattr(batch, name, view.pointer)
            else:
                geometry[name] = array
        if geometry:
            batch.own_geometry = geometry_of(geometry, stack)
            batch.geometry = batch.own_geometry.ctypes.data

    def _shape_of_each(self, name: str) -> Sides:
        """The shape of one image's part of a run's array."""
        if name == "spectra":
            return (self.shells,)
        if name in ("fill_images", "partners"):
            return self._shapes[next(i for i, s in enumerate(self._steps) if name in s._needs())]
        return ()

    def _submit(
        self, batch: _abi.Batch, images: View, results: NDArray[Any] | None, wait: bool, out: Any
    ) -> None:
        stream = None if images.device is None else images.current_stream(images.device)
        if stream is not None:
            batch.memory, batch.stream = _abi.MEMORIES["device"], stream[0]
        if results is not None:
            self._results.append(results)
        status = lib.crk_run(self._open(), byref(batch))
        if status and status == Status.UNFINISHED:
            self.finish()
            status = lib.crk_run(self._handle, batch)
        if not status and not self._unchecked:
            # The library has now forgotten the earlier runs, those captured in a graph too.
            self._results = [] if results is None else [results]
        try:
            check(status)
            if stream is None:
                self._warn_of_flags()
                return
            self._unchecked = True
            self._stream, self._current_stream = stream, images.current_stream
            if wait:
                self._finish(stream[0])
        except NonFiniteError as error:
            error.output = out
            raise

    def finish(self) -> None:
        """Waits for the runs made with `wait=False`, checks their coverage and fills their reports.

        Call it after each replay of a CUDA graph too, with that replay's stream current.
        """
        with self._lock:
            if self._current_stream is not None:
                self._finish(self._current_stream(self._device)[0])

    def _finish(self, stream: int) -> None:
        status = lib.crk_finish(self._open(), stream)
        # A call during a graph capture is refused, and leaves the runs as they were.
        self._unchecked &= status == Status.ARGUMENT
        check(status)
        self._warn_of_flags()

    def _settle(self) -> None:
        with self._lock:
            if self._unchecked:
                self.finish()

    def _summary(self, step: int) -> _abi.Summary:
        """Valid until the next call. Every run asks, so it is not allocated each time."""
        check(lib.crk_plan_summary(self._open(), step, self._summary_pointer))
        return self._latest_summary

    def _warn_of_flags(self) -> None:
        if self._doubts is not None:
            for results in self._results:
                self._doubts.check_results(results)
        for index, warned in enumerate(self._warned):
            new = self._summary(index).flags & ~warned
            if not new:
                continue
            self._warned[index] |= new
            name = type(self._steps[index]).__name__
            for flag, text in _WARNINGS.items():
                if new & flag:
                    warn(f"{name}: an image {text}. A report's flags tell which")

    def _silence(self) -> None:
        self._warned, self._doubts = [sum(Flag)] * len(self._steps), None

    def _open(self) -> c_void_p:
        if not self._handle:
            raise ValueError("this plan is closed")
        return self._handle

    def close(self) -> None:
        """Finishes any pending runs and frees the plan's memory, as leaving a `with` block does."""
        with self._lock:
            try:
                self._settle()
            finally:
                handle, self._handle, self._unchecked = self._handle, c_void_p(), False
                lib.crk_plan_destroy(handle)

    def __enter__(self) -> "Plan":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        if getattr(self, "_handle", None):
            self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, or a plan sent to another process, is planned afresh."""
        volume = len(self.shape) == 3
        out_dtype = self._out_dtype if self._writes else None
        options = {"dtype": self._dtype, "out_dtype": out_dtype, **self._options}
        create = functools.partial(Plan, volume=volume, backend=self._backend, **options)
        return create, (self.shape, self._steps)
