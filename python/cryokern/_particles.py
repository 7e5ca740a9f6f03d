"""One call for each of extraction, shifts, the CTF, spectra and whitening."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._call import Call, Options, RegionOptions, RunOptions
from ._compilable import compilable
from ._ctf import CTF, PhaseFlip, PremultiplyCTF
from ._errors import NonFiniteError, warn
from ._per_image import groups_of
from ._plan import ArrayT
from ._spectra import (
    AmplitudeSpectrum,
    Gain,
    NoiseSpectrum,
    PowerSpectrum,
    Spectrum,
    shell_count,
    whitening_gain,
)
from ._steps import Extract, RepeatEdge, Shift, Step

if TYPE_CHECKING:
    from typing_extensions import Unpack


@compilable
def extract(
    micrograph: ArrayT,
    coordinates: ArrayLike,
    size: int,
    steps: Iterable[Step] = (),
    *,
    ctf_step: PhaseFlip | PremultiplyCTF | None = None,
    padded_size: int | None = None,
    out: ArrayT | None = None,
    **options: "Unpack[RunOptions]",
) -> ArrayT:
    """Cuts a box of `size` about each (x, y) of `coordinates`, and runs `steps` on the boxes.

    Coordinates are array indices, whose fractions are ignored. Beyond the micrograph its edge
    repeats. A `ctf_step` applies `ctf` as RELION does: to a box of `padded_size` that has the
    micrograph's mean beyond the edge, which is then cropped, and its edge repeated.
    """
    call = Call(micrograph, options)
    call.without_gradient("extract")
    call.cut_at(coordinates)
    call.bring_options()
    if ctf_step is None:
        if padded_size is not None:
            raise ValueError("padded_size is the box in which a CTF is applied; give ctf_step too")
        return cast(ArrayT, call.run(out, Extract(size), *steps))
    padded_size = size if padded_size is None else padded_size
    if padded_size < size or padded_size % 2 or size % 2:
        raise ValueError(
            f"size is {size} and padded_size {padded_size}; for a CTF both must be even, and "
            "padded_size at least size"
        )
    if "fill_values" in call.extras:
        raise ValueError("a ctf_step needs fill_values for itself; mask the boxes afterwards")
    call.bring(fill_values=call.images.repeated_mean(call.stack))
    chain = Extract(padded_size, "values"), ctf_step, RepeatEdge(size), *steps
    return cast(ArrayT, call.run(out, *chain))


@compilable
def shift(
    images: ArrayT,
    shift: ArrayLike,
    scale: ArrayLike = 1,
    *,
    out: ArrayT | None = None,
    **options: "Unpack[Options]",
) -> ArrayT:
    """Moves the images by whole pixels (x, y) or (x, y, z), and scales them. Zeros enter.

    Either setting may be a host array with an entry for each image.
    """
    call = Call(images, options)
    step = Shift(call.setting("shift", shift, 1), call.setting("scale", scale, 0))
    return cast(ArrayT, call.run(out, step))


@compilable
def phase_flip(
    images: ArrayT,
    ctf: CTF,
    pixel_size: float,
    *,
    intact_first_peak: bool = False,
    out: ArrayT | None = None,
    **options: "Unpack[Options]",
) -> ArrayT:
    """Negates the frequencies at which each image's CTF is negative."""
    call = Call(images, options)
    call.bring(ctf=ctf)
    return cast(ArrayT, call.run(out, PhaseFlip(pixel_size, intact_first_peak=intact_first_peak)))


@compilable
def premultiply_ctf(
    images: ArrayT,
    ctf: CTF,
    pixel_size: float,
    *,
    intact_first_peak: bool = False,
    out: ArrayT | None = None,
    **options: "Unpack[Options]",
) -> ArrayT:
    """Multiplies each image's transform by its CTF."""
    call = Call(images, options)
    call.bring(ctf=ctf)
    step = PremultiplyCTF(pixel_size, intact_first_peak=intact_first_peak)
    return cast(ArrayT, call.run(out, step))


@compilable
def apply_gain(
    images: ArrayT,
    table: ArrayLike,
    *,
    group: ArrayLike | None = None,
    out: ArrayT | None = None,
    **options: "Unpack[Options]",
) -> ArrayT:
    """Multiplies the transform by `table`, a host array by shell, or by its row `group`."""
    call = Call(images, options)
    call.bring(group=group)
    return cast(ArrayT, call.run(out, Gain(table)))


def _spectra_of(call: Call, step: Step) -> Any:
    return call.collect("spectra", (shell_count(call.shape),), step)


@compilable
def power_spectrum(
    images: ArrayT, *, shell_sums: bool = False, **options: "Unpack[Options]"
) -> ArrayT:
    """Each image's mean of |F|^2 by shell, in an array where the images are."""
    return cast(ArrayT, _spectra_of(Call(images, options), PowerSpectrum(shell_sums=shell_sums)))


@compilable
def amplitude_spectrum(images: ArrayT, **options: "Unpack[Options]") -> ArrayT:
    """The same for |F|, as in a Guinier plot."""
    return cast(ArrayT, _spectra_of(Call(images, options), AmplitudeSpectrum()))


def _measure_noise(
    call: Call, radius: float, edge: float, group: ArrayLike | None
) -> tuple[list[Spectrum], NonFiniteError | None]:
    """Each group's spectrum, and the error if it leaves images out."""
    groups = 0 if group is None else int(groups_of(group, call.stack).max(initial=0)) + 1
    call.bring(group=group)
    step = NoiseSpectrum(edge=edge, groups=groups, **call.region(radius))
    with call.own_plan(step) as plan:
        failure = None
        try:
            call.measure(plan)
        except NonFiniteError as error:
            failure = error
        return [plan.spectrum(index) for index in range(max(groups, 1))], failure


def _powers(spectra: list[Spectrum], group: ArrayLike | None) -> NDArray[np.float64]:
    return spectra[0].power if group is None else np.stack([each.power for each in spectra])


@compilable
def noise_spectrum(
    images: object,
    radius: float,
    edge: float = 5,
    *,
    group: ArrayLike | None = None,
    **options: "Unpack[RegionOptions]",
) -> NDArray[np.float64]:
    """The mean spectrum of the background that `soft_mask` would fade out, as a NumPy array.

    With a `group` for each image it has a row for each group, which is 0 for one with no image.
    """
    call = Call(images, options)
    call.without_gradient("noise_spectrum")
    spectra, failure = _measure_noise(call, radius, edge, group)
    if failure is not None:
        failure.output = _powers(spectra, group)
        raise failure
    return _powers(spectra, group)


@compilable
def whiten(
    images: ArrayT,
    radius: float,
    edge: float = 5,
    *,
    group: ArrayLike | None = None,
    out: ArrayT | None = None,
    **options: "Unpack[RegionOptions]",
) -> ArrayT:
    """Makes the background white with unit variance, by these images' own `noise_spectrum`."""
    call = Call(images, options)
    call.without_gradient("whiten", ", or give apply_gain the whitening_gain of a noise_spectrum")
    # The gain meets any image that is not finite again, and raises once the others are done.
    spectra, _ = _measure_noise(call, radius, edge, group)
    for index, spectrum in enumerate(spectra):
        if spectrum.images > 0 and not spectrum.power.any():
            whose = "the images" if group is None else f"the images of group {index}"
            warn(f"{whose} have a constant background, so they are not whitened")
    gain = Gain(whitening_gain(_powers(spectra, group), call.shape))
    return cast(ArrayT, call.run(out, gain, keep=False))
