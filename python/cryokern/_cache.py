"""The plans that are kept from one call to the next."""

import os
from typing import Any

from ._plan import Plan

_caches: list["PlanCache"] = []
# A forked child may neither use nor free its parent's CUDA plans.
_inherited: list[Plan] = []


class PlanCache:
    """The latest few plans. A call takes its plan out, so that no two threads meet in one."""

    def __init__(self, room: int) -> None:
        self._room = room
        self.idle: dict[tuple[Any, ...], Plan] = {}  # oldest first
        _caches.append(self)

    def put(self, key: tuple[Any, ...], plan: Plan) -> None:
        self.idle[key] = plan
        if len(self.idle) > self._room:
            for old in list(self.idle)[: -self._room]:
                self.idle.pop(old, None)


def clear_cache() -> None:
    """Frees the plans that the functions and their gradients keep, with their GPU memory."""
    for cache in _caches:
        cache.idle.clear()


def _disown_caches() -> None:
    _inherited.extend(plan for cache in _caches for plan in cache.idle.values())
    clear_cache()


os.register_at_fork(after_in_child=_disown_caches)
