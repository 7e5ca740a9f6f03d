"""Packs a call's arguments into what a PyTorch operator can take, and unpacks them again.

Tensors and numbers go into lists, so that they can change from call to call. The rest becomes a
Python literal, the layout, in which each tuple begins with the kind of value that it stands for.
PyTorch traces the packing, which must therefore stay plain Python.
"""

import ast
import functools
import sys
from typing import Any

import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]

from ._arrays import dtype_name
from ._compilable import plans
from ._ctf import CTF
from ._gradients import follows_gradient, not_learned
from ._plan import Plan
from ._steps import PER_IMAGE, Step
from ._tables import Table

# The arrays that lie with the images. No gradient depends on them.
_OPERANDS = ("fill", "fill_values", "fill_images", "keys", "partners")


class Packer:
    def __init__(self) -> None:
        self.settings: list[Any] = []
        self.operands: list[Any] = []
        self.integers: list[int] = []
        self.reals: list[float] = []
        self.complete = True  # false once a value could not be packed

    def pack_fields(self, fields: dict[str, Any]) -> str:
        parts = [f"'{name}': {self._pack(value, name)}" for name, value in fields.items()]
        return "{" + ", ".join(parts) + "}"

    def _pack(self, value: Any, name: str) -> str:
        if value is None or isinstance(value, (bool, str)):
            return repr(value)
        if name == "out_dtype":
            return repr(dtype_name(value))
        if isinstance(value, (torch.Tensor, np.ndarray)):
            return self._pack_array(value, name)
        if isinstance(value, int):
            return self._pack_integer(value)
        if isinstance(value, float):
            self.reals.append(value)
            return f"('real', {len(self.reals) - 1})"
        if value is PER_IMAGE:
            return "('per_image',)"
        if isinstance(value, (list, tuple, range)):
            kind = "tuple" if isinstance(value, tuple) else "list"
            return f"('{kind}', [" + ", ".join([self._pack(item, name) for item in value]) + "])"
        if isinstance(value, Plan):
            return f"('plan', {self._pack_integer(value._number)}, {value._form})"
        module = type(value).__module__
        if isinstance(value, (Step, Table, CTF)) and module.startswith("cryokern."):
            # A private field has the name of its constructor's argument, after an underscore.
            fields = self.pack_fields(
                {key.lstrip("_"): getattr(value, key) for key in value.__dataclass_fields__}
            )
            return f"('object', '{module}', '{type(value).__name__}', {fields})"
        self.complete = False
        return "None"

    def _pack_array(self, array: Any, name: str) -> str:
        kind, arrays = (
            ("operand", self.operands) if name in _OPERANDS else ("setting", self.settings)
        )
        is_tensor = isinstance(array, torch.Tensor)
        arrays.append(array.detach() if is_tensor else torch.as_tensor(array, device="cpu"))
        # The error waits until the graph runs, as PyTorch would wrap it in one of its own now.
        refused = name if is_tensor and follows_gradient(array) else ""
        return f"('{kind}', {len(arrays) - 1}, {is_tensor}, '{refused}')"

    def _pack_integer(self, value: int) -> str:
        # An operator's integers are signed, and a seed or key may use all 64 bits.
        if not -(2**62) <= value < 2**62:
            return (
                f"('sum', {self._pack_integer(value >> 32)}, {self._pack_integer(value % 2**32)})"
            )
        self.integers.append(value)
        return f"('integer', {len(self.integers) - 1})"


_parse = functools.lru_cache(256)(ast.literal_eval)


class Unpacker:
    """Without `operands`, as in a backward pass, each of them is None."""

    def __init__(
        self, settings: list[Any], operands: list[Any] | None, integers: list[int], reals: list[Any]
    ) -> None:
        self.settings, self.operands = settings, operands
        self.integers, self.reals = integers, reals

    def unpack(self, layout: str) -> dict[str, Any]:
        return self._fields(_parse(layout))

    def _fields(self, nodes: dict[str, Any]) -> dict[str, Any]:
        return {name: self._value(node) for name, node in nodes.items()}

    def _value(self, node: Any) -> Any:
        match node:
            case "integer", index:
                return self.integers[index]
            case "sum", high, low:
                return self._value(high) * 2**32 + self._value(low)
            case "real", index:
                return self.reals[index]
            case ("per_image",):
                return PER_IMAGE
            case "list", items:
                return [self._value(item) for item in items]
            case "tuple", items:
                return tuple(self._value(item) for item in items)
            case "setting", index, is_tensor, refused:
                return self._array(self.settings[index], is_tensor, refused)
            case "operand", index, is_tensor, refused:
                if self.operands is None:
                    return None
                return self._array(self.operands[index].contiguous(), is_tensor, refused)
            case "plan", number, form:
                return self._plan(self._value(number), form)
            case "object", module, name, fields:
                return self._object(getattr(sys.modules[module], name), fields)
        return node

    def _array(self, tensor: Any, is_tensor: bool, refused: str) -> Any:
        if refused:
            raise not_learned(refused)
        return tensor if is_tensor else tensor.numpy()[()]

    def _plan(self, number: int, form: Any) -> Any:
        if number not in plans:
            raise ValueError(
                "a compiled graph has outlived its Plan; keep that as long as the graph"
            )
        return plans[number]

    def _object(self, cls: type, fields: dict[str, Any]) -> Any:
        return cls(**self._fields(fields))
