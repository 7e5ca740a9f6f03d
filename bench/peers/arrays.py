"""Checks and times an array library on images that are already in its memory."""

import itertools
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import images
import numpy as np
from halves import check_curves
from images import Box, Pixels
from particles import PARTICLE_OPERATIONS, Particles, check_particles
from rows import PeerError, Row
from tool import Bench, check

Array = Any
Operation = Callable[[Array], Array]
Call = Callable[[], object]

IN_PLACE = ("mask-in-place", "one-image")
ONE_IMAGE_REPEATS = 199


class Library(ABC):
    name: str
    batch_bytes = 256 << 20
    repeats = 3

    @abstractmethod
    def operations(self, box: Box) -> dict[str, Operation]:
        """By their names in cryokern-bench. They normalise without a ramp, which is less work."""

    def particle_operations(self, particles: Particles) -> dict[str, Operation]:
        """Those that take a whole batch of 2D images with these settings."""
        return {}

    def upload(self, array: Any) -> Array:
        return array

    def download(self, array: Array) -> Pixels:
        return np.asarray(array)

    def copy(self, source: Array, destination: Array) -> None:
        np.copyto(destination, source)

    def wait(self) -> None:
        """Return when all work is done."""
        return

    def time_on_host(self, calls: Sequence[Call]) -> list[float]:
        times = []
        for call in calls:
            self.wait()
            began = time.perf_counter()
            call()
            self.wait()
            times.append(time.perf_counter() - began)
        return times

    def time(self, calls: Sequence[Call]) -> list[float]:
        return self.time_on_host(calls)


def median_seconds(
    timer: Callable[[Sequence[Call]], list[float]], turns: Sequence[Call], repeats: int
) -> float:
    """Take the calls in turn, with one more at the start as a warm-up."""
    calls = list(itertools.islice(itertools.cycle(turns), 1 + repeats))
    return statistics.median(timer(calls)[1:])


def batch_count(bench: Bench, library: Library, box: Box) -> int:
    return max(1, (bench.nbytes or library.batch_bytes) // box.nbytes)


def measure(bench: Bench, library: Library, box: Box, name: str, operation: Operation) -> Row:
    block = images.samples(box)
    total = batch_count(bench, library, box)
    batch = library.upload(block)[library.upload(np.arange(total) % len(block))]
    spare = batch + 0

    # As in cryokern-bench, a call takes one map, and the calls move through the batch.
    alone = name == "one-image"
    count = 1 if alone or box.is_map else total
    repeats = bench.repeats or (ONE_IMAGE_REPEATS if alone else library.repeats)
    parts = [slice(first, first + count) for first in range(0, total, count)][: 1 + repeats]

    output = operation((spare if name in IN_PLACE else batch)[parts[0]])
    label = f"{library.name}, {name} of {box} px"

    def image(index: int) -> Pixels:
        return library.download(output[index])

    if name in PARTICLE_OPERATIONS:
        error = check_particles(bench, label, name, image, Particles(box, count))
    elif name == "fsc":
        error = check_curves(bench, label, box, image(0))
    else:
        error = check(label, image, count, bench.answer(name, box, ramp=False))

    timer = library.time_on_host if alone else library.time
    copies = [partial(library.copy, batch[part], spare[part]) for part in parts]
    copy_seconds = median_seconds(timer, copies, repeats)
    seconds = median_seconds(timer, [partial(operation, batch[part]) for part in parts], repeats)
    row = Row("arrays", name, library.name, str(box), count, seconds, error)
    return row.against("its copy", copy_seconds)


def is_usual(name: str, box: Box) -> bool:
    """Whether cryokern-bench has such a row, unasked."""
    if name in ("make-mask", "fsc"):
        return box.side <= 256
    if name == "one-image" or name in PARTICLE_OPERATIONS:
        return box.side == 256 or (name == "extract" and box.side == 360)
    return True


def measure_library(bench: Bench, library: Library, box: Box) -> Iterator[Row | PeerError]:
    def wanted(name: str) -> bool:
        return bench.wants(name) and (bool(bench.operations) or is_usual(name, box))

    operations = library.operations(box)
    if not box.is_map and any(map(wanted, PARTICLE_OPERATIONS)):
        operations |= library.particle_operations(Particles(box, batch_count(bench, library, box)))
    for name, operation in operations.items():
        if wanted(name):
            try:
                yield measure(bench, library, box, name, operation)
            except PeerError as error:
                yield error
