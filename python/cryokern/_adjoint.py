"""The derivative of a chain of linear steps, and its adjoint, on PyTorch tensors.

A chain is v -> A v + c, where c comes from the fills. The gradient of its input is the adjoint of A
applied to that of its output: each step's adjoint, from the last step to the first. Most of those
are steps of the library again, and neighbours among them share a plan.
"""

import copy
import math
import sys
from typing import Any

import numpy as np

from . import _abi
from ._abi import Flag
from ._arrays import view_of
from ._cache import PlanCache
from ._ctf import CTF, _CTFStep
from ._errors import NonFiniteError
from ._gradients import Chain, no_gradient
from ._plan import MAX_PENDING, Plan
from ._report import Report
from ._spectra import Gain
from ._steps import (
    PER_IMAGE,
    Background,
    BFactor,
    Invert,
    Lowpass,
    Mask,
    Resize,
    Shift,
    Sides,
    Step,
    WeightMask,
    Window,
    _Cutoff,
    _Region,
    fills_with_noise,
)

# A real gain that is the same at k and -k is a symmetric matrix.
_SELF_ADJOINT = (_Cutoff, BFactor, Gain, _CTFStep, Invert)
_LINEAR = (*_SELF_ADJOINT, Mask, WeightMask, Resize, Window, Shift)

# These are apart from the functions' plans, so that a backward pass does not push those out.
_plans = PlanCache(16)


def _check_step(step: Step) -> None:
    name = type(step).__name__
    if isinstance(step, Background):
        raise no_gradient(f"{name} in a plan", ", or call cryokern.background, which has one")
    if not isinstance(step, _LINEAR):
        raise no_gradient(name, ", or run that step apart from the others")
    if fills_with_noise(step):
        raise no_gradient(f"{name} with a fill of noise", ", or bring the noise as fill images")


def check_linear(chain: Chain) -> None:
    if not chain.gives_background:
        for step in chain.steps:
            _check_step(step)


def _copy_of(setting: Any) -> Any:
    if isinstance(setting, CTF):
        return CTF(**{name: _copy_of(field) for name, field in vars(setting).items()})
    return None if setting is None else np.asarray(setting).copy()


def snapshot(chain: Chain) -> Chain:
    """The chain with copies of its settings, which the caller may change before the backward pass.

    The fills, the keys and the seed are left out, since the derivative depends on none of them.
    """
    settings = chain.arrays.keys() - {"fill_values", "fill_images", "keys", "seed"}
    return chain._replace(arrays={name: _copy_of(chain.arrays[name]) for name in settings})


def _changed(step: Step, **settings: Any) -> Step:
    """Unlike dataclasses.replace, this does not copy a mask's weights."""
    twin = copy.copy(step)
    vars(twin).update(settings)
    return twin


def _without_constant(step: Step) -> Step:
    if isinstance(step, (Mask, WeightMask)) and step.fill != "background":
        return _changed(step, fill=0.0)
    return step


def _negated(vector: Any) -> Any:
    return vector if vector is PER_IMAGE else tuple(-length for length in vector)


def _true_sides(shape: Sides) -> Sides:
    """To the library, a map of one slice is a 2D image."""
    return shape[1:] if len(shape) == 3 and shape[0] == 1 else shape


def _is_square_or_cube(shape: Sides) -> bool:
    return len(set(_true_sides(shape))) == 1


def _adjoint_steps(step: Step, shape: Sides) -> list[Step] | None:
    """The steps that make the adjoint of this one on images of `shape`, if the library has them."""
    if isinstance(step, Window):
        center = _negated(step.center)
        if any(center[2:]) and len(_true_sides(step._output_shape(shape))) == 2:
            # One slice has no centre in z, so it goes to the middle and is then moved.
            return [Window(shape, center=center[:2]), Shift((0, 0, step.center[2]))]
        return [Window(shape, center=center)]
    if isinstance(step, Shift):
        return [Shift(_negated(step.shift), step.scale)]
    if isinstance(step, (Resize, Background)):
        return None
    if isinstance(step, Mask) and step.tube_radius and step.fill == "background":
        return None
    # Any other mask to the background is diag(1 - w) + w w' / sum(w), which is symmetric.
    return [_without_constant(step)]


class _Runner:
    """Runs steps on tensors, in the place and with the per-image settings of a chain."""

    def __init__(self, chain: Chain) -> None:
        self.chain, self.axes = chain, len(chain.shape)

    def __call__(self, images: Any, *steps: Step) -> Any:
        """Nothing warns here, as the forward pass has. An image that is not finite becomes NaN
        without an error, because loss scaling overflows on purpose and looks for just that."""
        if not steps:
            return images
        shape, options = tuple(images.shape[-self.axes :]), self.chain.options
        room = max(MAX_PENDING, 1 << math.prod(images.shape[: -self.axes]).bit_length())
        key = (shape, steps, room, *options.items())
        plan = _plans.idle.pop(key, None) or Plan(
            shape, steps, volume=self.axes == 3, max_pending=room, **options
        )
        plan._silence()
        arrays, report = {name: self.chain.arrays[name] for name in plan._needs}, Report()
        view = view_of(images.contiguous(), "images")
        try:
            output = plan._run(view, None, True, report, 0, arrays)
        except NonFiniteError as error:
            output = error.output
            flags = np.bitwise_or.reduce([report[step]["flags"] for step in range(len(steps))])
            output[view.put(np.asarray(flags & Flag.NONFINITE != 0))] = math.nan
        if self.chain.keep:
            _plans.put(key, plan)
        return output

    def total(self, images: Any) -> Any:
        """Each image's sum, in a shape that broadcasts against the images."""
        return images.sum(tuple(range(-self.axes, 0)), keepdim=True)


def _background_weights(run: _Runner, step: Any, shape: Sides, stack: Sides, like: Any) -> Any:
    """The weight that each pixel has in the background value, drawn by masking zeros to 1."""
    mask = Mask(**{**vars(step), "fill": 1.0})
    drawing: list[Step] = [mask]
    if step.tube_radius:
        # A tube measures with its own weight alone, and blends with a sphere's as well. So it is
        # drawn in a larger box, whose sphere leaves all of the image inside.
        center = run.chain.arrays["center"] if step.center is PER_IMAGE else step.center
        offset = np.linalg.norm(np.asarray(center, float), axis=-1).max()
        # Rounding up lets batches with other centres share the plan.
        side = 16 * math.ceil((math.hypot(*shape) + 2 * offset + 2) / 16)
        box = (1, side, side) if _true_sides(shape) != shape else (side,) * len(shape)
        drawing = [Window(box), _changed(mask, radius=side // 2 - 1), Window(shape)]
    shared = not any(each._needs() for each in drawing)
    return run(like.new_zeros(shape if shared else stack + shape), *drawing)


def _background_shares(run: _Runner, step: _Region, shape: Sides, stack: Sides, like: Any) -> Any:
    """The derivative of the background value, and whether each image has a background."""
    weights = _background_weights(run, step, shape, stack, like)
    total = run.total(weights)
    return weights / total.where(total > 0, 1), total > 0


def _adjoint_of_tube(run: _Runner, step: Mask, shape: Sides, gradient: Any) -> Any:
    """The mask is diag(1 - w) + w s', where s is each pixel's share in the background value."""
    stack = tuple(gradient.shape[: -run.axes])
    shares, has_background = _background_shares(run, step, shape, stack, gradient)
    kept = run(gradient, _changed(step, fill=0.0))
    return kept.addcmul_(shares, run.total(gradient - kept)).where(has_background, gradient)


def _scale_nyquist(images: Any, factor: float) -> Any:
    """Multiplies the last column of the half transform, whose wave alternates along each row."""
    wave = images.new_ones(images.shape[-1])
    wave[1::2] = -1
    return images.addcmul((images * wave).mean(-1, keepdim=True), wave, value=factor - 1)


def _resizes_back(sides: Sides, shape: Sides) -> bool:
    """Whether the library's resize goes from `sides` to `shape` with every frequency of both."""
    if _is_square_or_cube(sides):
        return _is_square_or_cube(shape) and shape[-1] < sides[-1] and shape[-1] % 2 == 0
    box, wanted = _abi.Shape(), _abi.shape_of(shape)
    refused = _abi.lib.crk_resized_box(_abi.shape_of(sides), max(shape), box)
    return not refused and bytes(box) == bytes(wanted)


def _copy_frequencies(images: Any, shape: Sides) -> Any:
    """A resize that takes every frequency which both boxes have, to a box of any shape."""
    torch = sys.modules["torch"]
    columns = min(images.shape[-1], shape[-1]) // 2 + 1
    spectrum = torch.fft.rfft(images, norm="forward")[..., :columns]
    for axis in range(-len(shape), -1):
        common = min(images.shape[axis], shape[axis])
        rows = torch.fft.fft(spectrum, dim=axis, norm="forward").movedim(axis, -1)
        positive = rows[..., : common // 2 + 1]
        negative = rows[..., rows.shape[-1] - (common - 1) // 2 :]
        gap = rows.new_zeros(*rows.shape[:-1], shape[axis] - common)
        rows = torch.cat([positive, gap, negative], -1)
        spectrum = torch.fft.ifft(rows, norm="forward").movedim(-1, axis)
    # These columns are real in a row's transform, and cuFFT does not promise to ignore the rest.
    spectrum.imag[..., 0] = 0
    if 2 * (columns - 1) == shape[-1]:
        spectrum.imag[..., -1] = 0
    return torch.fft.irfft(spectrum, shape[-1], norm="forward").contiguous()


def _adjoint_of_resize(run: _Runner, shape: Sides, gradient: Any) -> Any:
    """This is the resize back to `shape` of the same frequencies, with two corrections.

    A resize keeps the mean, so its adjoint keeps the sum. And the smaller box's Nyquist column
    counts once in its own inverse transform but twice in the larger one's.

    The library cannot make the way back from a square or cube that was shrunk, since it enlarges
    those without their corners, nor to a box that it would not choose. PyTorch's transform does.
    """
    sides = tuple(gradient.shape[-run.axes :])
    if sides == shape:
        return gradient
    steps: list[Step] = []
    if _is_square_or_cube(shape) and sides[-1] > shape[-1]:
        # Those are enlarged without their corners.
        steps.append(Lowpass(shell=shape[-1] // 2, edge=0))
    if sides[-1] < shape[-1] and sides[-1] % 2 == 0:
        gradient = _scale_nyquist(gradient, 0.5)
    if _resizes_back(sides, shape):
        gradient = run(gradient, *steps, Resize(shape))
    else:
        gradient = _copy_frequencies(run(gradient, *steps), shape)
    if sides[-1] > shape[-1] and shape[-1] % 2 == 0:
        gradient = _scale_nyquist(gradient, 2)
    return gradient.mul_(math.prod(sides) / math.prod(shape))


def derivative(chain: Chain, change: Any) -> Any:
    """A v, in float32: how the chain's result moves when its images move by `change`."""
    run, change = _Runner(chain), change.float()
    if not chain.gives_background:
        return run(change, *map(_without_constant, chain.steps)) if chain.steps else change.clone()
    stack = tuple(change.shape[: -run.axes])
    if 0 in stack:
        return change.new_zeros(stack)
    step: Any = chain.steps[0]
    shares, _ = _background_shares(run, step, chain.shape, stack, change)
    return (shares * change).sum(tuple(range(-run.axes, 0)))


def adjoint(chain: Chain, gradient: Any) -> Any:
    """The gradient of the chain's images, as a new float32 tensor, from that of its result."""
    axes, given, gradient = len(chain.shape), gradient, gradient.float()
    stack = tuple(gradient.shape if chain.gives_background else gradient.shape[:-axes])
    if 0 in stack:
        return gradient.new_zeros(stack + chain.shape)
    if "shift" in chain.arrays:
        backwards = -chain.arrays["shift"].astype(float)
        chain = chain._replace(arrays={**chain.arrays, "shift": backwards})
    run, shapes = _Runner(chain), [chain.shape]
    for step in chain.steps:
        shapes.append(step._output_shape(shapes[-1]))

    waiting: list[Step] = []
    for step, shape in zip(reversed(chain.steps), reversed(shapes[:-1]), strict=True):
        plain = _adjoint_steps(step, shape)
        if plain is not None:
            waiting += plain
            continue
        gradient, waiting = run(gradient, *waiting), []
        if isinstance(step, Mask):
            gradient = _adjoint_of_tube(run, step, shape, gradient)
        elif isinstance(step, Background):
            shares, _ = _background_shares(run, step, shape, stack, gradient)
            gradient = shares * gradient.reshape(stack + (1,) * axes)
        else:
            gradient = _adjoint_of_resize(run, shape, gradient)
    gradient = run(gradient, *waiting)
    return gradient.clone().contiguous() if gradient is given else gradient.contiguous()
