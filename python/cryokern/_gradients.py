"""What the rest of the package knows of PyTorch's gradients, without importing PyTorch."""

import sys
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ._steps import Sides, Step


class Chain(NamedTuple):
    """A run as its gradient needs to know it: all but the images."""

    shape: "Sides"  # of one image
    steps: "tuple[Step, ...]"
    arrays: dict[str, Any]  # the arguments of `Plan.run` that it was given
    options: dict[str, Any]  # those of `Plan` that say where and how the work is done
    keep: bool = True  # whether the same steps are likely to come again
    gives_background: bool = False  # the result is the background values, and not the images


def is_differentiated(value: Any) -> bool:
    """Whether this is a tensor whose derivative PyTorch is following, backwards or forwards."""
    if not hasattr(value, "requires_grad"):
        return False
    torch = sys.modules["torch"]
    if value.requires_grad and torch.is_grad_enabled():
        return True
    forward = torch.autograd.forward_ad
    return bool(forward._current_level >= 0 and forward.unpack_dual(value).tangent is not None)


def refuse_gradient(value: object, name: str) -> None:
    """For every argument but the images."""
    if is_differentiated(value):
        raise ValueError(
            f"{name} requires a gradient, but cryokern gives one only for the images; "
            f"pass {name}.detach(), or write this step in PyTorch to learn it"
        )


def refuse_out(out: object) -> None:
    """For a run whose images require a gradient."""
    if out is not None:
        raise ValueError(
            "the images require a gradient, which a result written to out= cannot have; "
            "leave out= out, or pass images.detach()"
        )


def no_gradient(step: str, remedy: str = "") -> ValueError:
    return ValueError(
        f"the images require a gradient and {step} has none; pass images.detach(){remedy}"
    )
