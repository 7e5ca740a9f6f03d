"""The steps of a plan. Lengths are in pixels and angles in degrees; cryokern.h has the formulas."""

import ctypes
import enum
import math
import numbers
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Final, Literal, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi
from ._abi import Kind
from ._errors import check
from ._gradients import refuse_gradient
from ._tables import TabledNoise, copy_of


class PerImage(enum.Enum):
    """The type of PER_IMAGE."""

    PER_IMAGE = enum.auto()

    def __repr__(self) -> str:
        return self.name

    __hash__ = object.__hash__  # Enum's own is slow, and every call hashes its steps.


PER_IMAGE: Final = PerImage.PER_IMAGE
"""Stands for a setting that each run supplies, with a value for every image."""

Sides = tuple[int, ...]
Profile = Literal["cosine", "linear"]
Fill = float | Literal["background", "noise", "values", "images"] | TabledNoise


_PLAIN = (int, float, tuple, str, type(None), PerImage)


def _has_axes(value: object) -> bool:
    return isinstance(value, (list, tuple)) or getattr(value, "ndim", 0) > 0


def _hashable(value: Any, name: str) -> Any:
    """Makes a list or array, such as mrcfile's voxel size, fit to be the key of a cache."""
    if not (isinstance(value, list) or hasattr(value, "tolist")):
        return value
    refuse_gradient(value, name)
    plain = value if isinstance(value, list) else value.tolist()
    if not isinstance(plain, list):
        return plain
    if name not in ("center", "size", "shift") or any(map(_has_axes, plain)):
        raise ValueError(
            f"a step has one {name} for all images; a Plan's step may have PER_IMAGE "
            "for a radius, center, psi, tilt, shift or scale, which each run then brings"
        )
    return tuple(plain)


class Step(ABC):
    """The base of all steps."""

    _kind: ClassVar[Kind]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __post_init__(self) -> None:
        # torch.compile traces this, and not every version of it can follow vars().
        for name in self.__dataclass_fields__:
            value = getattr(self, name)
            if not isinstance(value, _PLAIN):
                object.__setattr__(self, name, _hashable(value, name))

    @abstractmethod
    def _write(self, step: _abi.Step, shape: Sides) -> None:
        """Fills in the crk_step for input images of `shape`."""

    def _output_shape(self, shape: Sides) -> Sides:
        return shape

    def _needs(self) -> set[str]:
        """The arguments that `Plan.run` must then be given."""
        return set()

    def _gives(self) -> set[str]:
        """The arguments of `Plan.run` that it can write its measurements to."""
        return set()


def lay_out(steps: tuple[Step, ...], shape: Sides) -> tuple["ctypes.Array[_abi.Step]", list[Sides]]:
    """The steps as C has them, and the shape before each step and after the last."""
    structs = (_abi.Step * len(steps))()
    shapes = [shape]
    for step, struct in zip(steps, structs, strict=True):
        if not isinstance(step, Step):
            raise TypeError(f"{step!r} is not a step, such as cryokern.Mask(radius=100)")
        struct.size, struct.kind = ctypes.sizeof(struct), step._kind
        step._write(struct, shapes[-1])
        shapes.append(step._output_shape(shapes[-1]))
    return structs, shapes


def _write_vector(step: _abi.Step, name: str, vector: tuple[float, ...]) -> None:
    if np.shape(vector) not in ((2,), (3,)):
        raise ValueError(f"{name} is (x, y) or (x, y, z), not {vector}")
    getattr(step, name)[: len(vector)] = vector


@dataclass(frozen=True)
class _Region(Step):
    """A circle or sphere about `center`, and optionally a tube along the axis (psi, tilt)."""

    radius: float | PerImage
    _: KW_ONLY
    center: tuple[float, ...] | PerImage = (0, 0)
    tube_radius: float = 0
    psi: float | PerImage = 0
    tilt: float | PerImage = 0

    def _needs(self) -> set[str]:
        names = ("radius", "center", "psi", "tilt")
        return {name for name in names if getattr(self, name) is PER_IMAGE}

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        step.tube_radius = self.tube_radius
        if self.radius is PER_IMAGE:
            step.per_image |= _abi.PER_IMAGE_BITS["radius"]
        else:
            step.radius = self.radius
        if self.center is PER_IMAGE:
            step.per_image |= _abi.PER_IMAGE_BITS["center"]
        else:
            _write_vector(step, "center", self.center)
        angles = {self.psi, self.tilt} - {0}
        if angles and not self.tube_radius:
            raise ValueError("psi and tilt turn a tube; give tube_radius too")
        if PER_IMAGE not in angles:
            step.psi, step.tilt = self.psi, self.tilt
        elif len(angles) == 1:
            step.per_image |= _abi.PER_IMAGE_BITS["angles"]
        else:
            raise ValueError("if psi or tilt is PER_IMAGE, the other must be that too, or 0")


@dataclass(frozen=True)
class _SoftRegion(_Region):
    edge: float = 5
    _: KW_ONLY
    profile: Profile = "cosine"

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        super()._write(step, shape)
        if self.profile not in _abi.PROFILES:
            raise ValueError(f"profile is {self.profile!r}; give 'cosine' or 'linear'")
        step.edge, step.profile = self.edge, _abi.PROFILES[self.profile]


def _write_fill(step: _abi.Step, fill: Fill) -> None:
    if isinstance(fill, TabledNoise):
        step.fill = fill._fill
        fill._write_table(step)
    elif not isinstance(fill, str):
        step.fill, step.fill_value = _abi.FILLS["constant"], fill
    elif fill in ("background", "noise", "values", "images"):
        step.fill = _abi.FILLS[fill]
    else:
        raise ValueError(
            f"fill is {fill!r}; give a number, 'background', 'noise', 'values', 'images', "
            "a ColoredNoise or a SpectrumNoise"
        )


def _fill_needs(fill: Fill) -> set[str]:
    if isinstance(fill, TabledNoise):
        return fill._needs()
    return {f"fill_{fill}"} if fill in ("values", "images") else set()


@dataclass(frozen=True)
class Background(_SoftRegion):
    """Measures the weighted mean that `Mask` would fade to. Changes no pixel."""

    _kind = Kind.BACKGROUND

    def _gives(self) -> set[str]:
        return {"background_values"}


@dataclass(frozen=True)
class Mask(_SoftRegion):
    """Fades from `radius` to `radius + edge` to `fill`.

    That is the image's "background" value, "noise" like its background, a `ColoredNoise`, a
    `SpectrumNoise`, a number, or the "values" or "images" that each run brings as `fill_values` or
    `fill_images`.
    """

    _kind = Kind.MASK
    fill: Fill = "background"

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        super()._write(step, shape)
        _write_fill(step, self.fill)

    def _needs(self) -> set[str]:
        return super()._needs() | _fill_needs(self.fill)


@dataclass(frozen=True, eq=False, repr=False, init=False)
class WeightMask(Step):
    """Keeps pixels where `weights`, a host array in 0..1, is 1, and fades to `fill` towards 0."""

    _kind = Kind.MASK
    _weights: NDArray[np.float32]
    fill: Fill
    invert: bool

    def __init__(self, weights: ArrayLike, fill: Fill = "background", *, invert: bool = False):
        object.__setattr__(self, "_weights", copy_of(weights, "weights"))
        object.__setattr__(self, "fill", _hashable(fill, "fill"))
        object.__setattr__(self, "invert", _hashable(invert, "invert"))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, WeightMask)
            and (other.fill, other.invert) == (self.fill, self.invert)
            and (other._weights is self._weights or np.array_equal(other._weights, self._weights))
        )

    def __hash__(self) -> int:
        return hash(self._weights.shape)

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        if self._weights.shape != shape:
            raise ValueError(f"the weights have shape {self._weights.shape} and an image {shape}")
        step.weights, step.invert = self._weights.ctypes.data, bool(self.invert)
        _write_fill(step, self.fill)

    def _needs(self) -> set[str]:
        return _fill_needs(self.fill)


@dataclass(frozen=True)
class Statistics(_Region):
    """Measures the background beyond `radius` as `Normalize` does. Changes no pixel."""

    _kind = Kind.STATISTICS
    _: KW_ONLY
    ramp: bool = True

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        super()._write(step, shape)
        step.no_ramp = not self.ramp


class ParticleStatistics(_Region):
    """Measures the pixels that `Statistics` leaves out. Changes no pixel.

    A report has their `mean` and `deviation`, and the `minimum` and `maximum` of the whole image.
    """

    _kind = Kind.PARTICLE_STATISTICS


@dataclass(frozen=True)
class Normalize(Statistics):
    """Gives the background beyond `radius` a mean of 0, no ramp and a deviation of 1.

    First, pixels more than `white_dust` deviations above its mean or `black_dust` below it are
    replaced with noise; 0 turns either off.
    """

    _kind = Kind.NORMALIZE
    _: KW_ONLY
    white_dust: float = 0
    black_dust: float = 0

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        super()._write(step, shape)
        step.white_dust, step.black_dust = self.white_dust, self.black_dust


def _check_angstrom(**lengths: float) -> None:
    for name, length in lengths.items():
        if not (math.isfinite(length) and length > 0):
            raise ValueError(f"{name} is {length}; give a positive length in Angstrom")


@dataclass(frozen=True)
class _Cutoff(Step):
    resolution: float | None = None
    pixel_size: float | None = None
    _: KW_ONLY
    shell: float | None = None
    edge: float = 2

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        step.edge = self.edge
        if self.shell is not None and self.resolution is None:
            step.radius = self.shell
        elif self.shell is None and self.resolution is not None and self.pixel_size is not None:
            _check_angstrom(resolution=self.resolution, pixel_size=self.pixel_size)
            box, shell = _abi.shape_of(shape), ctypes.c_double()
            check(_abi.lib.crk_cutoff(box, self.pixel_size, self.resolution, shell))
            step.radius = shell.value
        else:
            raise ValueError("give either resolution and pixel_size, in Angstrom, or shell")


class Lowpass(_Cutoff):
    """Keeps frequencies up to `resolution` or `shell`, with a cosine edge of `edge` shells."""

    _kind = Kind.LOWPASS


class Highpass(_Cutoff):
    """Keeps what `Lowpass` removes. Next to a low-pass it makes a band-pass."""

    _kind = Kind.HIGHPASS


@dataclass(frozen=True)
class BFactor(Step):
    """Blurs by `b` square Angstrom, or sharpens if it is negative."""

    _kind = Kind.BFACTOR
    b: float
    pixel_size: float

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        _check_angstrom(pixel_size=self.pixel_size)
        step.bfactor = self.b / self.pixel_size**2


@dataclass(frozen=True)
class _Rebox(Step):
    size: int | Sides

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        step.box = _abi.shape_of(self._output_shape(shape))

    def _output_shape(self, shape: Sides) -> Sides:
        sides = self.size if isinstance(self.size, tuple) else (self.size,) * len(shape)
        if len(sides) != len(shape):
            raise ValueError(f"the new size {sides} does not suit an image of shape {shape}")
        return sides


class Resize(_Rebox):
    """Crops or pads the transform, so that the longest side is `size`.

    For a square or cube that must be even. Other images must keep square pixels, to 0.1%.
    """

    _kind = Kind.RESIZE

    def _output_shape(self, shape: Sides) -> Sides:
        if isinstance(self.size, tuple) or len(set(shape)) == 1:
            return super()._output_shape(shape)
        box = _abi.Shape()
        longest = _abi.shape_of((self.size, self.size)).nx
        check(_abi.lib.crk_resized_box(_abi.shape_of(shape), longest, box))
        return (box.nz, box.ny, box.nx)[-len(shape) :]


@dataclass(frozen=True)
class Window(_Rebox):
    """Crops, or pads with zeros. `size` is one side for all axes, or a shape.

    The new box lies about `center`, in whole pixels from the old one's centre.
    """

    _kind = Kind.WINDOW
    _: KW_ONLY
    center: tuple[float, ...] = (0, 0)

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        super()._write(step, shape)
        _write_vector(step, "center", self.center)


@dataclass(frozen=True)
class Shift(Step):
    """Moves the image by `shift`, in whole pixels, and multiplies it by `scale`. Zeros enter."""

    _kind = Kind.SHIFT
    shift: tuple[float, ...] | PerImage = (0, 0)
    scale: float | PerImage = 1

    def _needs(self) -> set[str]:
        return {name for name in ("shift", "scale") if getattr(self, name) is PER_IMAGE}

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        step.per_image = sum(_abi.PER_IMAGE_BITS[name] for name in self._needs())
        if self.shift is not PER_IMAGE:
            _write_vector(step, "shift", self.shift)
        if self.scale == 0:
            raise ValueError("a scale of 0 would blank every image; give 1 for none")
        if self.scale is not PER_IMAGE:
            step.scale = self.scale


@dataclass(frozen=True)
class Extract(_Rebox):
    """Cuts boxes of `size` from one micrograph, about the `coordinates` that each run brings.

    It must be the first step, and the plan's shape is the micrograph's. Beyond the micrograph a
    box repeats the "edge", or holds a number or the "values" that a run brings as `fill_values`.
    """

    _kind = Kind.EXTRACT
    fill: float | Literal["edge", "values"] = "edge"

    def _needs(self) -> set[str]:
        return {"coordinates", "fill_values"} if self.fill == "values" else {"coordinates"}

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        super()._write(step, shape)
        if self.fill == "values" or isinstance(self.fill, numbers.Real):
            _write_fill(step, cast(Fill, self.fill))
        elif self.fill != "edge":
            raise ValueError(f"fill is {self.fill!r}; give a number, 'edge' or 'values'")


class RepeatEdge(_Rebox):
    """Crops extracted boxes to `size`, and repeats the edge again where they left the micrograph.

    Only steps that keep the shape and move no pixel may come between `Extract` and this one.
    """

    _kind = Kind.REPEAT_EDGE


@dataclass(frozen=True)
class Invert(Step):
    """Negates every pixel."""

    _kind = Kind.INVERT

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        pass


@dataclass(frozen=True)
class MakeMask(Step):
    """Makes a mask of the pixels at or above `threshold`, grown by `extend`, with a soft `edge`."""

    _kind = Kind.MAKE_MASK
    threshold: float
    extend: float = 0
    edge: float = 0
    _: KW_ONLY
    invert: bool = False

    def _write(self, step: _abi.Step, shape: Sides) -> None:
        if isinstance(self.threshold, str):
            raise ValueError("a step's threshold is a number, such as cryokern.choose_mask finds")
        step.threshold, step.extend, step.edge = self.threshold, self.extend, self.edge
        step.invert = bool(self.invert)


def fills_with_noise(step: Step) -> bool:
    return isinstance(step, (Mask, WeightMask)) and (
        step.fill == "noise" or isinstance(step.fill, TabledNoise)
    )
