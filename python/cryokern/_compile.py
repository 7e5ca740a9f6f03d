"""The operators that stand for a call, and for its gradient, in a graph of torch.compile.

They call the ordinary function when the graph runs, so pixels, errors and warnings are the same as
without it. This module is imported when PyTorch first traces a call.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]

from ._adjoint import adjoint, check_linear, snapshot
from ._arrays import View, dtype_name, view_of
from ._compilable import functions
from ._gradients import Chain, in_forward_mode
from ._packing import Packer, Unpacker
from ._per_image import box_axes
from ._spectra import shell_count
from ._steps import Extract, Resize, Sides, Window, _Rebox

# An operator returns a new tensor and writes nothing else, which these do not.
_OTHER_RESULTS = ("statistics", "noise_spectrum", "choose_mask", "fsc")
_WRITTEN = ("out", "report", "background_values", "spectra")
_SPECTRA = ("power_spectrum", "amplitude_spectrum")
# A call reads settings on the host and waits for its stream, which a CUDA graph cannot replay.
_TAGS = (torch.Tag.cudagraph_unsafe,)


def _call_directly(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return functions[name](*args, **kwargs)


_call_between_graphs = torch.compiler.disable(
    _call_directly,
    reason="cryokern compiles calls that take a tensor and only return a new one: without out=, "
    "report=, background_values= or spectra=, a plan that adds up spectra, a size that is no "
    "Python integer, or forward-mode gradients; make any other outside the compiled function",
)


def _suits_operator(name: str, arguments: dict[str, Any]) -> bool:
    # An operator has no forward derivative, and PyTorch would take that for one of 0.
    if name in _OTHER_RESULTS or in_forward_mode():
        return False
    for written in _WRITTEN:
        if arguments.get(written) is not None:
            return False
    if name == "run":
        # PyTorch may drop or repeat an operator, which would falsify a plan's mean spectrum.
        return bool(arguments["self"]._writes) and "spectra" not in arguments["self"]._gives
    # The result's shape must be known now, and `_result_sides` does not foresee an FSC's.
    has_plain_size = not isinstance(arguments.get("size"), (torch.Tensor, np.ndarray))
    return has_plain_size and "partners" not in arguments


def trace(
    name: str, positional: tuple[str, ...], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Puts a call in the graph that PyTorch is tracing, or else ends that graph and makes it."""
    arguments = {key: args[index] for index, key in enumerate(positional[: len(args)])}
    arguments.update(kwargs)
    # Python itself explains a call that has too many arguments, or one of them twice.
    is_valid = len(arguments) == len(args) + len(kwargs)
    images = arguments.pop("micrograph" if name == "extract" else "images", None)
    if is_valid and isinstance(images, torch.Tensor) and _suits_operator(name, arguments):
        packer = Packer()
        layout = packer.pack_fields(arguments)
        if packer.complete:
            differentiated = images.requires_grad and torch.is_grad_enabled()
            lists = packer.settings, packer.operands, packer.integers, packer.reals
            return torch.ops.cryokern.call(images, *lists, name, layout, differentiated)[0]
    return _call_between_graphs(name, args, kwargs)


def _invoke(name: str, images: View, arguments: dict[str, Any]) -> Any:
    plan = [arguments.pop("self")] if name == "run" else []
    return functions[name](*plan, images, **arguments)


def _run_if_linear(images: View, chain: Chain, compute: Callable[[View], Any]) -> Any:
    check_linear(chain)
    return compute(images)


def _call(
    images: torch.Tensor,
    settings: list[torch.Tensor],
    operands: list[torch.Tensor],
    integers: list[int],
    reals: list[float],
    name: str,
    layout: str,
    differentiated: bool,
) -> list[torch.Tensor]:
    """The result, then any copies of the settings that its gradient needs.

    A copy made outside the operator could be optimised away, and the backward pass would then see
    what the caller has done to the settings since.
    """
    view = view_of(images.detach().contiguous(), "images")
    view.record = _run_if_linear if differentiated else None
    result = _invoke(name, view, Unpacker(settings, operands, integers, reals).unpack(layout))
    copies = [setting.clone() for setting in settings if differentiated]
    return [result.clone() if result is view.array else result, *copies]


class _ShapeUnpacker(Unpacker):
    """Unpacks only what decides a result's shape, for a graph whose tensors have no values yet."""

    def _array(self, tensor: Any, is_tensor: bool, refused: str) -> Any:
        return tensor

    def _plan(self, number: int, form: Any) -> Any:
        return form

    def _object(self, cls: type, fields: dict[str, Any]) -> Any:
        return cls(_whole(self._value(fields["size"]))) if issubclass(cls, _Rebox) else None


def _whole(size: Any) -> Any:
    """Makes symbolic sides plain integers, so that PyTorch compiles again if they change."""
    return tuple(map(int, size)) if isinstance(size, (list, tuple)) else int(size)


def _result_sides(name: str, sides: Sides, arguments: dict[str, Any]) -> Sides:
    if name == "background":
        return ()
    if name in _SPECTRA:
        return (shell_count(_whole(sides)),)
    sized = {"resize": Resize, "window": Window, "extract": Extract}
    steps = [sized[name](_whole(arguments["size"]))] if name in sized else []
    for step in *steps, *arguments.get("chain", ()), *arguments.get("steps", ()):
        if isinstance(step, _Rebox):
            sides = step._output_shape(_whole(sides))
    return sides


def _result_dtype(name: str, images: torch.Tensor, arguments: dict[str, Any]) -> str:
    if name == "background" or name in _SPECTRA:
        return "float32"
    return dtype_name(arguments.get("out_dtype") or images.dtype)


def _call_without_values(
    images: torch.Tensor,
    settings: list[torch.Tensor],
    operands: list[torch.Tensor],
    integers: list[int],
    reals: list[float],
    name: str,
    layout: str,
    differentiated: bool,
) -> list[torch.Tensor]:
    arguments = _ShapeUnpacker(settings, operands, integers, reals).unpack(layout)
    if name == "run":
        axes, sides, dtype = arguments["self"]
    else:
        dtype = _result_dtype(name, images, arguments)
        axes = 3 if arguments.get("volume") else 2
        sides = _result_sides(name, tuple(images.shape[-axes:]), arguments)
    coordinates = arguments.get("coordinates")
    stack = images.shape[:-axes] if coordinates is None else box_axes(coordinates)
    copies = [torch.empty_like(setting) for setting in settings if differentiated]
    return [images.new_empty((*stack, *sides), dtype=getattr(torch, dtype)), *copies]


def _gradient(
    gradient: torch.Tensor,
    shape: list[int],
    settings: list[torch.Tensor],
    integers: list[int],
    reals: list[float],
    name: str,
    layout: str,
) -> torch.Tensor:
    """The function is called on blank images, only to learn which chain it would run."""
    view = view_of(gradient.new_empty(shape), "images")
    view.record = lambda images, chain, compute: chain
    arguments = Unpacker(settings, None, integers, reals).unpack(layout)
    if arguments.get("fill", "background") is None:
        arguments["fill"] = 0.0
    return adjoint(snapshot(_invoke(name, view, arguments)), gradient.detach())


def _gradient_without_values(gradient: torch.Tensor, shape: list[int], *_: Any) -> torch.Tensor:
    return gradient.new_empty(shape, dtype=torch.float32)


def _save(ctx: Any, inputs: tuple[Any, ...], output: list[torch.Tensor]) -> None:
    images, _, _, *ctx.call, _ = inputs
    ctx.shape, ctx.dtype = list(images.shape), images.dtype
    # Each list of tensors, and so each empty list, takes a list of gradients.
    ctx.nones = [
        [None] * len(value) if isinstance(value, list) and (index < 2 or not value) else None
        for index, value in enumerate(inputs[1:])
    ]
    ctx.mark_non_differentiable(*output[1:])
    ctx.save_for_backward(*output[1:])


def _backward(ctx: Any, gradients: list[torch.Tensor]) -> tuple[Any, ...]:
    result = torch.ops.cryokern.gradient(gradients[0], ctx.shape, ctx.saved_tensors, *ctx.call)
    return result.to(ctx.dtype), *ctx.nones


_call_operator = torch.library.custom_op("cryokern::call", _call, mutates_args=(), tags=_TAGS)
_call_operator.register_fake(_call_without_values)
_call_operator.register_autograd(_backward, setup_context=_save)
_gradient_operator = torch.library.custom_op(
    "cryokern::gradient", _gradient, mutates_args=(), tags=_TAGS
)
_gradient_operator.register_fake(_gradient_without_values)
