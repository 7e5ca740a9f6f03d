"""One call for each of the masks, filters and changes of size."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, cast

from numpy.typing import ArrayLike, NDArray

from . import _steps as steps
from ._call import Call, Options, RegionOptions, RunOptions
from ._compilable import compilable
from ._errors import NonFiniteError
from ._plan import ArrayT
from ._report import Report
from ._steps import Sides, Step
from ._tables import TabledNoise

if TYPE_CHECKING:
    from typing_extensions import Unpack


@compilable
def process(
    images: ArrayT,
    chain: Iterable[Step],
    *,
    out: ArrayT | None = None,
    **options: "Unpack[RunOptions]",
) -> ArrayT:
    """Runs a list of steps in one go, fused where they can be.

    What they take for each image comes as keywords, as for `Plan.run`.
    """
    call = Call(images, options)
    call.bring_options()
    return cast(ArrayT, call.run(out, *chain))


@compilable
def soft_mask(
    images: ArrayT,
    radius: ArrayLike,
    edge: float = 5,
    *,
    fill: Literal["background", "noise"] | TabledNoise | float | ArrayT = "background",
    group: ArrayLike | None = None,
    profile: steps.Profile = "cosine",
    out: ArrayT | None = None,
    **options: "Unpack[RegionOptions]",
) -> ArrayT:
    """Fades each image, from `radius` to `radius + edge` pixels, to its background value.

    `fill` may instead be "noise", a `ColoredNoise` or `SpectrumNoise`, a number, or an array with a
    value or an image for each image. `group` picks each image's row of a noise's 2D table.
    """
    call = Call(images, options)
    step = steps.Mask(
        edge=edge, profile=profile, fill=call.fill(fill, group), **call.region(radius)
    )
    return cast(ArrayT, call.run(out, step))


@compilable
def apply_mask(
    images: ArrayT,
    weights: ArrayLike,
    *,
    fill: Literal["background", "noise"] | TabledNoise | float | ArrayT = "background",
    group: ArrayLike | None = None,
    invert: bool = False,
    out: ArrayT | None = None,
    **options: "Unpack[Options]",
) -> ArrayT:
    """Like `soft_mask`, with a mask of any form: `weights`, a host array of values in 0..1."""
    call = Call(images, options)
    step = steps.WeightMask(weights, call.fill(fill, group), invert=invert)
    return cast(ArrayT, call.run(out, step, keep=False))


@compilable
def background(
    images: ArrayT,
    radius: ArrayLike,
    edge: float = 5,
    *,
    profile: steps.Profile = "cosine",
    **options: "Unpack[RegionOptions]",
) -> ArrayT:
    """The value that `soft_mask` would fade each image to, in an array where the images are."""
    call = Call(images, options)
    step = steps.Background(edge=edge, profile=profile, **call.region(radius))
    return cast(ArrayT, call.collect("background_values", (), step))


@compilable
def statistics(
    images: object, radius: ArrayLike, *, ramp: bool = True, **options: "Unpack[RegionOptions]"
) -> NDArray[Any]:
    """Each image's background mean, deviation and ramp, as one step of a `Report`."""
    call = Call(images, options)
    report = call.report = call.report or Report()
    try:
        call.run(None, steps.Statistics(ramp=ramp, **call.region(radius)))
    except NonFiniteError as error:
        error.output = report[0]
        raise
    return report[0]


@compilable
def normalize(
    images: ArrayT,
    radius: ArrayLike,
    *,
    ramp: bool = True,
    white_dust: float = 0,
    black_dust: float = 0,
    out: ArrayT | None = None,
    **options: "Unpack[RegionOptions]",
) -> ArrayT:
    """Gives the background beyond `radius` pixels a mean of 0, no ramp and a deviation of 1."""
    call = Call(images, options)
    region = call.region(radius)
    step = steps.Normalize(ramp=ramp, white_dust=white_dust, black_dust=black_dust, **region)
    return cast(ArrayT, call.run(out, step))


@compilable
def lowpass(
    images: ArrayT,
    resolution: float | None = None,
    pixel_size: float | None = None,
    *,
    shell: float | None = None,
    edge: float = 2,
    out: ArrayT | None = None,
    **options: "Unpack[Options]",
) -> ArrayT:
    """Keeps frequencies up to `resolution`, in Angstrom like `pixel_size`, or up to `shell`."""
    step = steps.Lowpass(resolution, pixel_size, shell=shell, edge=edge)
    return cast(ArrayT, Call(images, options).run(out, step))


@compilable
def highpass(
    images: ArrayT,
    resolution: float | None = None,
    pixel_size: float | None = None,
    *,
    shell: float | None = None,
    edge: float = 2,
    out: ArrayT | None = None,
    **options: "Unpack[Options]",
) -> ArrayT:
    """Keeps what `lowpass` removes."""
    step = steps.Highpass(resolution, pixel_size, shell=shell, edge=edge)
    return cast(ArrayT, Call(images, options).run(out, step))


@compilable
def bfactor(
    images: ArrayT,
    b: float,
    pixel_size: float,
    *,
    out: ArrayT | None = None,
    **options: "Unpack[Options]",
) -> ArrayT:
    """Blurs by `b` square Angstrom, or sharpens if it is negative."""
    return cast(ArrayT, Call(images, options).run(out, steps.BFactor(b, pixel_size)))


@compilable
def resize(
    images: ArrayT, size: int, *, out: ArrayT | None = None, **options: "Unpack[Options]"
) -> ArrayT:
    """Crops or pads the transform, so that the longest side is `size`; even, for a square."""
    return cast(ArrayT, Call(images, options).run(out, steps.Resize(size)))


@compilable
def window(
    images: ArrayT, size: int | Sides, *, out: ArrayT | None = None, **options: "Unpack[Options]"
) -> ArrayT:
    """Crops, or pads with zeros, about the centre. `size` is one side for all axes, or a shape."""
    return cast(ArrayT, Call(images, options).run(out, steps.Window(size)))
