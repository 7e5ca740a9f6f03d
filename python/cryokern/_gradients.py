"""What the rest of the package knows of PyTorch's gradients, without importing PyTorch."""

import sys
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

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


def in_forward_mode() -> bool:
    return bool(sys.modules["torch"].autograd.forward_ad._current_level >= 0)


def follows_gradient(tensor: Any) -> bool:
    """Whether PyTorch is following this tensor's derivative, backwards or forwards."""
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    forward = torch.autograd.forward_ad
    # Outside forward-mode differentiation the level is -1, which saves the slower question.
    return forward._current_level >= 0 and forward.unpack_dual(tensor).tangent is not None


def refuse_gradient(value: object, name: str) -> None:
    """For every argument but the images."""
    if isinstance(value, (np.ndarray, float, int)) or "torch" not in sys.modules:
        return
    if isinstance(value, sys.modules["torch"].Tensor) and follows_gradient(value):
        raise not_learned(name)


def not_learned(name: str) -> ValueError:
    return ValueError(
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
