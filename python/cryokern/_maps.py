"""One call for each of making a map's mask and judging it by the FSC."""

from ctypes import sizeof
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._abi import Curve, lib
from ._arrays import on_host, view_of
from ._call import Call, Options, RegionOptions
from ._compilable import compilable
from ._errors import NonFiniteError, check, warn
from ._fsc import FSC, Verdict
from ._plan import ArrayT, Plan
from ._steps import Lowpass, MakeMask, Profile

if TYPE_CHECKING:
    from typing_extensions import Unpack


class MaskSettings(NamedTuple):
    """The arguments of `make_mask` that "auto" stands for."""

    resolution: float
    threshold: float
    extend: float
    edge: float


def _usual_lengths(pixel_size: float | None) -> _abi.AutoMask:
    if pixel_size is None:
        raise ValueError("an automatic mask needs pixel_size, in Angstrom")
    usual = _abi.AutoMask(sizeof(_abi.AutoMask))
    check(lib.crk_auto_mask_lengths(pixel_size, usual))
    return usual


def _threshold_of(image: NDArray[np.float32]) -> float:
    chosen = _abi.AutoMask(sizeof(_abi.AutoMask))
    # The threshold does not depend on the pixel size.
    check(lib.crk_choose_mask(image.ctypes.data, _abi.shape_of(image.shape), 1, chosen))
    if chosen.negative:
        warn(
            "an image's density seems to be negative, so its automatic mask misses the molecule; "
            "pass -images"
        )
    elif chosen.no_solvent:
        warn(
            "an image has no clear solvent around its density, so its automatic threshold is in "
            "doubt; check that the density is positive, or give a number"
        )
    return float(chosen.threshold)


def _draw_solids(call: Call, threshold: float | None, min_piece: float) -> None:
    """Replaces the call's images by the large pieces of their solids, as ones and zeros."""
    images = on_host(call.images.array)
    solids = np.empty_like(images)
    box, counts = _abi.shape_of(call.shape), _abi.Solid(sizeof(_abi.Solid))
    for index in np.ndindex(call.stack):
        image, solid = images[index], solids[index]
        own = _threshold_of(image) if threshold is None else threshold
        check(lib.crk_find_solid(image.ctypes.data, box, own, min_piece, solid.ctypes.data, counts))
    call.images = view_of(call.images.put(solids), "images")


@compilable
def choose_mask(
    image: object,
    pixel_size: float,
    *,
    resolution: float | None = None,
    **options: "Unpack[Options]",
) -> MaskSettings:
    """The settings of the automatic mask of one map or image, whose density is positive."""
    call, usual = Call(image, options), _usual_lengths(pixel_size)
    call.without_gradient("choose_mask")
    if call.stack:
        raise ValueError(
            f"image has shape {call.images.shape}; give one, or a map with volume=True"
        )
    resolution = usual.resolution if resolution is None else resolution
    call.prepare(Lowpass(resolution, pixel_size))
    threshold = _threshold_of(on_host(call.images.array))
    return MaskSettings(resolution, threshold, usual.extend, usual.edge)


@compilable
def make_mask(
    images: ArrayT,
    threshold: float | Literal["auto"],
    extend: float | None = None,
    edge: float | None = None,
    *,
    resolution: float | None = None,
    pixel_size: float | None = None,
    min_piece: float = 0,
    invert: bool = False,
    out: ArrayT | None = None,
    **options: "Unpack[Options]",
) -> ArrayT:
    """A mask of the pixels at or above `threshold`, grown by `extend`, with a soft `edge`.

    The images are first low-passed to any `resolution`, and lose the pieces that are smaller than
    `min_piece` times their largest. "auto" chooses each image's threshold, and supplies those of
    `resolution`, `extend` and `edge` that are not given. With a number they default to none.
    """
    call = Call(images, options)
    call.without_gradient("make_mask")
    number = None if isinstance(threshold, str) else threshold
    if number is None:
        if threshold != "auto":
            raise ValueError(f"threshold is {threshold!r}; give a number or 'auto'")
        usual = _usual_lengths(pixel_size)
        resolution = usual.resolution if resolution is None else resolution
        extend = usual.extend if extend is None else extend
        edge = usual.edge if edge is None else edge
    if resolution is not None:
        call.prepare(Lowpass(resolution, pixel_size))
    elif number is not None and min_piece:
        # Unlike the count of the pieces, a step refuses a NaN.
        call.prepare(MakeMask(number))
        number = 0.5
    if number is None or min_piece:
        _draw_solids(call, number, min_piece)
        number = 0.5
    return cast(ArrayT, call.run(out, MakeMask(number, extend or 0, edge or 0, invert=invert)))


class Correlation(Generic[ArrayT]):
    """The result of `fsc`. Its `curves`, [...][Curve][shell], lie where the images do."""

    def __init__(self, curves: ArrayT, step: FSC, side: int) -> None:
        self.curves = curves
        self._side = side
        masked = step.weights is not None or step.radius != 0 or step.tube_radius != 0
        # A verdict depends on no more of the plan than this, so its mask and memory need not stay.
        self._like = FSC(1 if masked else 0, randomize_from=step.randomize_from)

    def _row(self, curve: Curve) -> ArrayT:
        return cast(ArrayT, cast(Any, self.curves)[..., int(curve), :])

    @property
    def unmasked(self) -> ArrayT:
        return self._row(Curve.UNMASKED)

    @property
    def masked(self) -> ArrayT:
        return self._row(Curve.MASKED)

    @property
    def randomized(self) -> ArrayT:
        return self._row(Curve.RANDOMIZED)

    @property
    def corrected(self) -> ArrayT:
        return self._row(Curve.CORRECTED)

    def verdict(self, *index: int) -> Verdict:
        """What the curves say of the resolution and the mask; in a batch, those of pair `index`."""
        with Plan((self._side, self._side), [self._like], backend="reference") as plan:
            return plan.judge(cast(Any, self.curves)[index])


@compilable
def fsc(
    images: ArrayT,
    partners: ArrayT,
    mask: Any = None,
    *,
    radius: float = 0,
    edge: float = 5,
    profile: Profile = "cosine",
    randomize_from: int = 0,
    out: ArrayT | None = None,
    **options: "Unpack[RegionOptions]",
) -> Correlation[ArrayT]:
    """The Fourier shell correlation of each square or cube with its partner, as `FSC` has it.

    The mask is an array in 0..1, or the circle or sphere of `radius` and `edge`, or none.
    """
    call = Call(images, options)
    call.bring(partners=partners)
    region = call.region(radius)
    step = FSC(edge=edge, profile=profile, weights=mask, randomize_from=randomize_from, **region)
    try:
        return Correlation(call.run(out, step, keep=mask is None), step, call.shape[-1])
    except NonFiniteError as error:
        error.output = Correlation(error.output, step, call.shape[-1])
        raise
