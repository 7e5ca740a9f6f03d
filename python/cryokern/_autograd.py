"""Records a run in PyTorch's autograd. It is imported with the first tensor that needs it."""

from collections.abc import Callable
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
from torch._dynamo import disable  # type: ignore[import-not-found, unused-ignore]

from ._adjoint import adjoint, check_linear, derivative, snapshot
from ._arrays import View, view_of
from ._ctf import CTF
from ._gradients import Chain, refuse_gradient

Map = Callable[[Any], Any]


class _Linear(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """A map v -> A v + c, given as itself, as A and as the adjoint of A.

    Each derivative is such a map again, so there are derivatives of every order. None depends on
    the images, which are therefore not saved and may be overwritten.
    """

    @staticmethod
    def forward(images: Any, compute: Map, linear: Map, transposed: Map) -> Any:
        return compute(images.detach())

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, Map, Map, Map], output: Any) -> None:
        images, _, ctx.linear, ctx.transposed = inputs
        ctx.input_dtype, ctx.output_dtype = images.dtype, output.dtype

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, None, None, None]:
        result = _apply(gradient, ctx.transposed, ctx.transposed, ctx.linear)
        return result.to(ctx.input_dtype), None, None, None

    @staticmethod
    def jvp(ctx: Any, change: Any, *_: None) -> Any:
        return _apply(change, ctx.linear, ctx.linear, ctx.transposed).to(ctx.output_dtype)


# A compiled training step may call backward(), and PyTorch would then try to trace the library.
# This is torch.compiler.disable, under the name that PyTorch 2.0 has as well.
_apply: Callable[[Any, Map, Map, Map], Any] = disable(_Linear.apply)


def record(images: View, chain: Chain, compute: Callable[[View], Any]) -> Any:
    """Returns what `compute` makes of the images, with the gradient of `chain`."""
    check_linear(chain)
    for name, array in chain.arrays.items():
        # Inside the forward pass gradients are off, and the run would not see these.
        for part, value in (vars(array) if isinstance(array, CTF) else {name: array}).items():
            refuse_gradient(value, part)

    def forward(tensor: Any) -> Any:
        nonlocal chain
        result = compute(view_of(tensor, "images"))
        # The run comes first, as it is the one to explain a setting that is not valid.
        chain = snapshot(chain)
        return result

    return _apply(
        images.array,
        forward,
        lambda change: derivative(chain, change),
        lambda gradient: adjoint(chain, gradient),
    )
