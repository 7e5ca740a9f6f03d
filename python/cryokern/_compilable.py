"""Marks the functions that torch.compile may meet, without importing PyTorch."""

import functools
import itertools
import sys
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

# A graph holds only tensors, numbers and strings, so it finds a function by its name and a plan by
# its number.
functions: dict[str, Callable[..., Any]] = {}
plans: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()
_numbers = itertools.count()


def number_of(plan: object) -> int:
    number = next(_numbers)
    plans[number] = plan
    return number


def compilable(function: FunctionT) -> FunctionT:
    """Under torch.compile, makes a call one operator of the graph instead of tracing into it."""
    name, code = function.__name__, function.__code__
    positional = code.co_varnames[: code.co_argcount]
    functions[name] = function

    def call(*args: Any, **kwargs: Any) -> Any:
        torch: Any = sys.modules.get("torch")
        # That tag, from PyTorch 2.8, is the newest of the things that the operators need.
        is_recent = torch and hasattr(getattr(torch, "Tag", None), "cudagraph_unsafe")
        if is_recent and torch.compiler.is_compiling():
            # PyTorch really carries out an import that it traces, which defines the operators.
            from ._compile import trace

            return trace(name, positional, args, kwargs)
        return function(*args, **kwargs)

    # PyTorch limits the recompilations of each code object, so the functions must not share one.
    call.__code__ = call.__code__.replace(co_name=name)
    return cast(FunctionT, functools.wraps(function)(call))
