"""Takes a function's arguments to a plan, of which a few are kept for the next call."""

import math
import numbers
from typing import Any, TypedDict, cast

import numpy as np
from numpy.typing import ArrayLike

from . import _steps as steps
from ._arrays import View, view_of
from ._cache import PlanCache
from ._cache import clear_cache as clear_cache
from ._ctf import CTF
from ._errors import NonFiniteError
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
    seed: int
    first_image: int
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
_plans = PlanCache(8)


class Call:
    """The arguments of one call, on their way to a plan."""

    def __init__(self, images: object, options: Options) -> None:
        self.images = view_of(images, "images")
        self.options: dict[str, Any] = dict(options)
        self.extras: dict[str, Any] = {}
        self.report: Report | None = self.options.pop("report", None)
        self.first_image: int = self.options.pop("first_image", 0)
        if "keys" in self.options:
            self.bring(keys=self.options.pop("keys"))
        axes = _image_axes(self.images.shape, self.options.pop("volume", None))
        self.stack, self.shape = self.images.shape[:-axes], self.images.shape[-axes:]

    def bring(self, **arrays: Any) -> None:
        """Passes those that are not None on to the run."""
        self.extras.update({name: array for name, array in arrays.items() if array is not None})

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
        for name, value in self.options.items():
            refuse_gradient(value, name)
        if "tube_radius" in self.options:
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
        kind: steps.Fill = (
            "values" if len(view_of(fill, "fill").shape) <= len(self.stack) else "images"
        )
        self.extras[f"fill_{kind}"] = fill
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

        def measure(images: View) -> Any:
            values = images.empty(self.stack + shape)
            try:
                self._run(images, None, (step,), True, {**self.extras, name: values})
            except NonFiniteError as error:
                error.output = values
                raise
            return values

        if self.images.record is None:
            return measure(self.images)
        chain = self._describe((step,))._replace(gives_background=name == "background_values")
        return self.images.record(self.images, chain, measure)

    def _describe(self, chain: tuple[Step, ...]) -> Chain:
        settings = _plan_settings(self.images, math.prod(self.stack), **self.options)
        place = {name: settings[name] for name in PLACE_OPTIONS if name in settings}
        return Chain(self.shape, chain, self.extras, {"backend": settings["backend"], **place})

    def _run(
        self, images: View, out: Any, chain: tuple[Step, ...], keep: bool, extras: dict[str, Any]
    ) -> Any:
        settings = _plan_settings(images, math.prod(self.stack), **self.options)
        key = (self.shape, chain, *settings.values())
        plan = _plans.idle.pop(key, None) or Plan(
            self.shape, chain, volume=len(self.shape) == 3, **settings
        )
        out = plan._run(images, out, True, self.report, self.first_image, extras)
        # A plan warns only once, and every call should.
        if keep and not any(plan._warned):
            _plans.put(key, plan)
        return out

    def measure(self, plan: Plan) -> None:
        """Runs a plan from `own_plan`."""
        plan._run(self.images, None, True, self.report, self.first_image, self.extras)

    def own_plan(self, *chain: Step) -> Plan:
        """A plan that no other call has run, with room for just this call's images."""
        count = math.prod(self.stack)
        settings = _plan_settings(self.images, count, **self.options)
        settings["max_pending"] = min(settings["max_pending"], max(count, 1))
        return Plan(self.shape, chain, volume=len(self.shape) == 3, **settings)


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
    seed: int = 0,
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
        "seed": seed,
        "expected_images": room if backend == "auto" else 0,
        "max_pending": MAX_PENDING if images.device is None else max(MAX_PENDING, room),
    }
