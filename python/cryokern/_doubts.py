"""Warnings of settings that are valid, but seldom what was meant."""

import os
import sys
from typing import Any

from numpy.typing import NDArray

from ._errors import warn
from ._fsc import FSC
from ._steps import (
    PER_IMAGE,
    MakeMask,
    Normalize,
    Sides,
    Step,
    WeightMask,
    _Region,
    fills_with_noise,
)

_SMALL_RADIUS = "a radius is under a pixel; lengths are in pixels, not in fractions of the box"
_VARY = "pass keys= with a number for each image, or a new seed= or first_image= for each batch"

# The steps for which a function has drawn the default noise in this process.
_drawn_by_functions: set[str] = set()
_first_process = os.getpid()


def _is_worker() -> bool:
    """Whether this process was forked or spawned, as a data loader's workers are."""
    processes = sys.modules.get("multiprocessing")
    spawned = processes is not None and processes.parent_process() is not None
    return spawned or os.getpid() != _first_process


def _keeps_nothing(step: Step) -> bool:
    if isinstance(step, WeightMask):
        return bool((step._weights == bool(step.invert)).all())
    return isinstance(step, FSC) and step.weights is not None and not step.weights.values.any()


def _has_small_radius(step: Step) -> bool:
    if not isinstance(step, _Region) or step.radius is PER_IMAGE:
        return False
    # An FSC's radius of 0 stands for no mask, and with a tube only a mask has a use for its radius.
    unused = step.radius == 0 and (isinstance(step, FSC) or step.tube_radius > 0)
    return 0 <= step.radius < 1 and not unused


def _noise_of(step: Step) -> str | None:
    if fills_with_noise(step):
        return "the fill"
    dusts = isinstance(step, Normalize) and (step.white_dust > 0 or step.black_dust > 0)
    return "what replaces dust" if dusts else None


class Doubts:
    """Those of one plan, which gives each warning once. A function gives them on every call."""

    def __init__(self, steps: tuple[Step, ...], shape: Sides) -> None:
        self.of_function = False
        self._said: set[str] = set()
        self._drawn: set[str] = set()
        self._standing: list[str] = []
        self._own_radii: list[str] = []
        self._noises = {noise for noise in map(_noise_of, steps) if noise is not None}
        self.made_masks = [index for index, step in enumerate(steps) if isinstance(step, MakeMask)]
        if shape[-1] == 1:
            self._standing.append(
                f"an image has shape {shape}, so it is one pixel wide; "
                "if the last axis holds channels, pass images[..., 0]"
            )
        for step in steps:
            name = type(step).__name__
            if _has_small_radius(step):
                self._standing.append(f"{name}: {_SMALL_RADIUS}")
            elif "radius" in step._needs():
                self._own_radii.append(name)
            if _keeps_nothing(step):
                self._standing.append(f"{name}: the mask is empty, so it keeps no pixel")

    def are_possible(self) -> bool:
        return bool(self._standing or self._own_radii or self._noises or self.made_masks)

    def _say(self, message: str) -> None:
        if self.of_function or message not in self._said:
            self._said.add(message)
            warn(message)

    def check_run(self, batch: Any, default_noise: bool) -> None:
        for message in self._standing:
            self._say(message)
        if self._own_radii:
            radii = batch.own_geometry["radius"]
            # A negative radius stands for half the box.
            if radii.item(radii.argmin()) < 1 and (radii[radii < 1] >= 0).any():
                self._say(f"{self._own_radii[0]}: {_SMALL_RADIUS}")
        if default_noise and self._noises:
            self._check_default_noise()

    def _check_default_noise(self) -> None:
        drawn = _drawn_by_functions if self.of_function else self._drawn
        for noise in sorted(self._noises):
            repeats = noise in drawn
            drawn.add(noise)
            if repeats:
                self._say(f"{noise} repeats the noise of an earlier call; {_VARY}")
            elif _is_worker():
                self._say(f"{noise} has the same noise in every worker process; {_VARY}")

    def check_results(self, results: NDArray[Any]) -> None:
        """Those of a run that is still pending are all 0."""
        for index in self.made_masks:
            counts = results[..., index]
            if ((counts["inside"] == 0) & (counts["outside"] > 0)).any():
                self._say(
                    "MakeMask: an image's mask is empty, since no pixel is at or above the "
                    "threshold or left by a negative extend. A report's `inside` tells which"
                )
