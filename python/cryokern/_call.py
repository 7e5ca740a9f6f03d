"""Takes a function's arguments to a plan, of which a few are kept for the next call."""

import math
import numbers
from typing import Any, TypedDict, cast

import numpy as np
from numpy.typing import ArrayLike

from . import _steps as steps
from ._arrays import View, dtype_name, float32_view, fresh_view, view_of
from ._cache import PlanCache
from ._cache import clear_cache as clear_cache
from ._ctf import CTF
from ._errors import NonFiniteError
from ._fsc import FSC
from ._gradients import Chain, no_gradient, refuse_gradient, refuse_out
from ._per_image import box_axes
from ._plan import MAX_PENDING, PLACE_OPTIONS, Backend, Plan
from ._report import Report
from ._steps import PER_IMAGE, Sides, Step
from ._tables import TabledNoise


class Options(TypedDict, total=False):
    """The keywords that every function takes."""

    volume: bool | None  # the last three axes are one image; needed only if they are equal
    report: Report | None
    backend: Backend | None  # by default "cuda" for arrays on a GPU and "cpu" for the others
    device: int | None  # the GPU for host arrays with backend="cuda"
    threads: int
    out_dtype: Any  # float32 or float16; by default that of `out`, or else of the images
    seed: int | None
    first_image: int | None
    keys: Any  # an integer for each image, which keys its noise in place of its number


class RegionOptions(Options, total=False):
    """Those, and the shape of the particle. All but tube_radius may have a value per image."""

    center: ArrayLike
    tube_radius: float
    psi: ArrayLike
    tilt: ArrayLike


class RunOptions(Options, total=False):
    """The keywords of every function, and the arrays of `Plan.run` for the steps that take them."""

    radius: ArrayLike
    center: ArrayLike
    psi: ArrayLike
    tilt: ArrayLike
    shift: ArrayLike
    scale: ArrayLike
    group: ArrayLike
    ctf: CTF
    fill_values: Any
    fill_images: Any
    background_values: Any
    spectra: Any
    partners: Any


_RUN_ARRAYS = RunOptions.__optional_keys__ - Options.__optional_keys__
# Those that lie with the images and are only read, so that a copy will do.
_READ_ARRAYS = ("fill_values", "fill_images", "partners")
_plans = PlanCache(8)


class Call:
    """The arguments of one call, on their way to a plan."""

    def __init__(self, images: object, options: Options) -> None:
        self.images = view_of(images, "images", copy=True)
        self._dtype = self.images.dtype
        self.options: dict[str, Any] = dict(options)
        self.extras: dict[str, Any] = {}
        self.report: Report | None = self.options.pop("report", None)
        self.first_image: int | None = self.options.pop("first_image", None)
        out_dtype = self.options.pop("out_dtype", None)
        self.out_dtype = None if out_dtype is None else dtype_name(out_dtype)
        for name in "keys", "seed":
            if name in options and (value := self.options.pop(name)) is not None:
                self.extras[name] = value
        axes = _image_axes(self.images.shape, self.options.pop("volume", None))
        self.stack, self.shape = self.images.shape[:-axes], self.images.shape[-axes:]

    def bring(self, **arrays: Any) -> None:
        """Passes those that are not None on to the run."""
        for name, array in arrays.items():
            if array is not None:
                self.extras[name] = float32_view(array, name) if name in _READ_ARRAYS else array

    def bring_options(self) -> None:
        """Passes on the keywords that are arrays of a run."""
        self.bring(**{name: self.options.pop(name) for name in _RUN_ARRAYS & self.options.keys()})

    def cut_at(self, coordinates: ArrayLike) -> None:
        """Makes the images of this call the boxes of a micrograph."""
        self.stack = box_axes(coordinates)
        self.bring(coordinates=coordinates)

    def region(self, radius: ArrayLike) -> dict[str, Any]:
        """A step's settings, with PER_IMAGE for those that are arrays."""
        region = {"radius": self.setting("radius", radius, 0)}
        if "tube_radius" in self.options:
            for name in "tube_radius", "psi", "tilt":
                refuse_gradient(self.options.get(name), name)
            region["tube_radius"] = float(self.options.pop("tube_radius"))
        if "center" in self.options:
            region["center"] = self.setting("center", self.options.pop("center"), 1)
        if "psi" in self.options or "tilt" in self.options:
            psi, tilt = np.broadcast_arrays(self.options.pop("psi", 0), self.options.pop("tilt", 0))
            region.update(psi=self.setting("psi", psi, 0), tilt=self.setting("tilt", tilt, 0))
        return region

    def setting(self, name: str, value: Any, axes: int) -> Any:
        """A step's setting of that many axes, or PER_IMAGE if `value` has more."""
        if axes == 0 and isinstance(value, (int, float)):
            return value
        refuse_gradient(value, name)
        if np.ndim(value) > axes:
            self.extras[name] = value
            return PER_IMAGE
        return tuple(map(float, np.atleast_1d(value))) if axes else float(value)

    def fill(self, fill: Any, group: ArrayLike | None) -> steps.Fill:
        if group is not None:
            self.bring(group=group)
        if isinstance(fill, (str, TabledNoise)):
            return cast(steps.Fill, fill)
        if isinstance(fill, numbers.Real):
            return float(fill)
        if self.stack and getattr(fill, "ndim", None) == 0:
            refuse_gradient(fill, "fill")
            return float(fill)
        view = float32_view(fill, "fill")
        kind: steps.Fill = "values" if len(view.shape) <= len(self.stack) else "images"
        self.extras[f"fill_{kind}"] = view
        return kind

    def without_gradient(self, function: str, remedy: str = "") -> None:
        """For a function that has no gradient, and is more than one step."""
        if self.images.record is not None:
            raise no_gradient(function, remedy)

    def run(self, out: Any, *chain: Step, keep: bool = True) -> Any:
        if self.images.record is None:
            return self._run(self.images, out, chain, keep, self.extras)
        refuse_out(out)
        return self.images.record(
            self.images,
            self._describe(chain)._replace(keep=keep),
            lambda images: self._run(images, None, chain, keep, self.extras),
        )

    def collect(self, name: str, shape: Sides, step: Step) -> Any:
        """Runs a step that measures, and returns the array `name`, of `shape` for each image."""
        if self.out_dtype not in (None, "float32"):
            raise TypeError(f"out_dtype is {self.out_dtype}, but measurements are float32")
        self.out_dtype = None

        def measure(images: View) -> Any:
            values = images.empty(self.stack + shape)
            written = fresh_view(values, name)
            try:
                self._run(images, None, (step,), True, {**self.extras, name: written})
            except NonFiniteError as error:
                error.output = values
                raise
            return values

        if self.images.record is None:
            return measure(self.images)
        chain = self._describe((step,))._replace(gives_background=name == "background_values")
        return self.images.record(self.images, chain, measure)

    def prepare(self, step: Step) -> None:
        """Replaces the images by what a step makes of them in float32, on the way to the result."""
        out = fresh_view(self.images.empty(self.images.shape), "out")
        asked, self.out_dtype = self.out_dtype, None
        try:
            self.images, self.out_dtype = view_of(self.run(out, step), "images"), asked
        except NonFiniteError as error:
            error.output = None
            raise

    def _describe(self, chain: tuple[Step, ...]) -> Chain:
        settings = _plan_settings(self.images, math.prod(self.stack), **self.options)
        place = {name: settings[name] for name in PLACE_OPTIONS if name in settings}
        return Chain(self.shape, chain, self.extras, {"backend": settings["backend"], **place})

    def _run(
        self, images: View, out: Any, chain: tuple[Step, ...], keep: bool, extras: dict[str, Any]
    ) -> Any:
        out_dtype = self.out_dtype
        if out is not None:
            out = images if out is images.array else view_of(out, "out")
            out_dtype = out_dtype or out.dtype
        if self._dtype == "float16" and chain:
            if isinstance(chain[0], (steps.Extract, FSC)):
                # The library takes neither a micrograph nor half maps as float16.
                images = float32_view(images, "images")
            if images.dtype == "float32" and not isinstance(chain[0], FSC):
                out_dtype = out_dtype or "float16"
        settings = _plan_settings(images, math.prod(self.stack), **self.options)
        key = (self.shape, chain, images.dtype, out_dtype, *settings.values())
        plan = _plans.idle.pop(key, None) or self._plan(chain, images.dtype, out_dtype, settings)
        out = plan._run(images, out, True, self.report, self.first_image, extras)
        # A plan warns only once of a flag, and every call should.
        if keep and not any(plan._warned):
            _plans.put(key, plan)
        return out

    def _plan(
        self, chain: tuple[Step, ...], dtype: str, out_dtype: str | None, settings: dict[str, Any]
    ) -> Plan:
        volume = len(self.shape) == 3
        plan = Plan(self.shape, chain, volume=volume, dtype=dtype, out_dtype=out_dtype, **settings)
        if plan._doubts is not None:
            plan._doubts.of_function = True
        return plan

    def measure(self, plan: Plan) -> None:
        """Runs a plan from `own_plan`."""
        plan._run(self.images, None, True, self.report, self.first_image, self.extras)

    def own_plan(self, *chain: Step) -> Plan:
        """A plan that no other call has run, with room for just this call's images."""
        count = math.prod(self.stack)
        settings = _plan_settings(self.images, count, **self.options)
        settings["max_pending"] = min(settings["max_pending"], max(count, 1))
        return self._plan(chain, self.images.dtype, None, settings)


def _image_axes(shape: Sides, volume: bool | None) -> int:
    if volume is None and len(shape) >= 3 and shape[-1] == shape[-2] == shape[-3] > 1:
        raise ValueError(
            f"an array of shape {shape} may hold a map or {shape[-1]} images; "
            "say which with volume=True or volume=False"
        )
    axes = 3 if volume else 2
    if len(shape) < axes:
        raise ValueError(f"images has shape {shape} and needs at least {axes} axes")
    return axes


def _plan_settings(
    images: View,
    count: int,
    backend: Backend | None = None,
    device: int | None = None,
    threads: int = 0,
    **unknown: object,
) -> dict[str, Any]:
    if unknown:
        raise TypeError(f"unexpected keyword argument {next(iter(unknown))!r}")
    # Counts are rounded up to a power of two, so that batches of similar sizes share a plan.
    room = 1 << count.bit_length()
    return {
        "backend": backend or ("cpu" if images.device is None else "cuda"),
        "device": (images.device or 0) if device is None else device,
        "threads": threads,
        "expected_images": room if backend == "auto" else 0,
        "max_pending": MAX_PENDING if images.device is None else max(MAX_PENDING, room),
    }
