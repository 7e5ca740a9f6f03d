"""The loader of examples/loader.py, against the same work in mrcfile and PyTorch.

Each takes a table of particles in tmpfs, in shuffled batches, to binned, whitened and windowed
images on the GPU. Reading the table and measuring the noise are not timed.
"""

import os
import runpy
import statistics
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import images
import numpy as np
import torch_loader
from arrays import Array, median_seconds
from images import Box, Pixels
from particles import GROUPS, our_package, shells
from rows import PeerError, Row
from tool import TOLERANCE, Bench
from with_torch import Eager

Batches = Iterable[tuple[Array, Any]]

EXAMPLE = Path(__file__).parents[2] / "examples" / "loader.py"
USUAL_BYTES = 4 << 30
BATCH, STACK = 256, 128  # particles
GPU_BATCHES = 8


def write_project(crk: Any, folder: Path, box: Box, count: int) -> Path:
    """Stacks of noise whose colour differs between optics groups, and their table."""
    each = min(STACK, count // GROUPS)
    white = np.random.default_rng(4).standard_normal((each, *box.shape), np.float32)
    shell = np.arange(shells(box).max() + 1)
    colors = [1 + (2 + group) / (1 + shell / 4) for group in range(GROUPS)]
    colored = [crk.apply_gain(white, color, volume=False) for color in colors]

    def write_stack(stack: int) -> list[str]:
        # Each stack is rolled by its own distance, so that a particle from the wrong one shows.
        pixels = np.roll(colored[stack % GROUPS], divmod(stack, box.side), axis=(1, 2))
        crk.save(folder / f"{stack}.mrcs", pixels, pixel_size=1, volume=False)
        return [f"{image + 1}@{stack}.mrcs {stack % GROUPS + 1}" for image in range(each)]

    lines = ["data_optics", "loop_", "_rlnOpticsGroup", "_rlnImagePixelSize"]
    lines += [f"{group + 1} 1.0" for group in range(GROUPS)]
    lines += ["", "data_particles", "loop_", "_rlnImageName", "_rlnOpticsGroup"]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        lines += [row for rows in pool.map(write_stack, range(count // each)) for row in rows]
    table = folder / "particles.star"
    table.write_text("\n".join([*lines, ""]))
    return table


def collect(name: str, loader: Batches, count: int) -> Array:
    """A whole pass, in the table's order. It must give every row once."""
    batches, rows = zip(*loader, strict=True)
    order = np.concatenate(rows)
    if not np.array_equal(np.sort(order), np.arange(count)):
        raise PeerError(f"{name} did not give each particle once")
    return torch_loader.in_order(batches, order)


def compare(name: str, theirs: Array, ours: Array) -> float:
    """The error over every pixel of every particle."""
    if theirs.shape != ours.shape:
        raise PeerError(f"{name} gave the shape {tuple(theirs.shape)} for our {tuple(ours.shape)}")
    error = float((theirs - ours).abs().max() / ours.abs().max())
    if not error <= TOLERANCE:
        raise PeerError(f"{name}: its particles differ from ours by {error:.2g}")
    return error


def seconds_a_pass(library: Eager, loader: Batches, repeats: int) -> float:
    def one_pass() -> None:
        for _ in loader:
            pass

    return statistics.median(library.time_on_host([one_pass] * repeats))


def time_resident(
    bench: Bench, library: Eager, box: Box, ours: Any, prepare: Callable[[Array, Array], Array]
) -> Iterator[Row]:
    """The GPU's part alone, on batches that lie there already and together exceed its cache."""
    count = min(BATCH, len(ours.particles))
    draws = [ours.random.permutation(len(ours.particles))[:count] for _ in range(GPU_BATCHES)]
    batches = [(library.upload(ours.particles[rows]), ours.particles.group[rows]) for rows in draws]
    our_calls = [partial(ours.plan.run, raw, group=group, wait=False) for raw, group in batches]
    their_calls = [partial(prepare, raw, library.upload(group)) for raw, group in batches]
    error = compare("PyTorch", their_calls[0](), our_calls[0]())

    repeats = bench.repeats or 5 * GPU_BATCHES
    their_seconds = median_seconds(library.time, their_calls, repeats)
    our_seconds = median_seconds(library.time, our_calls, repeats)
    ours.plan.finish()
    row = partial(Row, "loader", "loader-resident", box=str(box), images=count)
    yield row(library.name, seconds=their_seconds, error=error)
    yield row("cryokern", seconds=our_seconds).against("PyTorch", their_seconds)


def window_of(example: dict[str, Any], ours: Any, size: int) -> Pixels:
    distance = np.sqrt(images.squared_radii(Box(size)), dtype=np.float64)
    return np.float32(1) - images.cosine_edge(distance, ours.radius, example["EDGE"])


def measure(bench: Bench, box: Box, folder: Path) -> Iterator[Row]:
    crk, library = our_package(bench), Eager()
    example = runpy.run_path(str(EXAMPLE))
    cores, size = len(os.sched_getaffinity(0)), box.cropped_side
    wanted = max(GROUPS, (bench.nbytes or USUAL_BYTES) // box.nbytes)
    table = write_project(crk, folder, box, wanted)

    threads = max(1, cores // example["AHEAD"] - 1)
    ours = example["Loader"](str(table), size, 0.7 * box.side, BATCH, threads)
    count, repeats = len(ours.particles), bench.repeats or 3
    window = window_of(example, ours, size)
    prepare = torch_loader.preparer(library, box, ours.gains, window, ours.side)
    yield from time_resident(bench, library, box, ours, prepare)

    # The pass that is checked also warms each loader up.
    answer = collect("cryokern", ours, count)
    row = partial(Row, "loader", "loader", box=str(box), images=count)
    peers = {
        "mrcfile, workers": torch_loader.WithWorkers,
        "mrcfile, threads": torch_loader.WithThreads,
    }
    best = float("inf")
    for name, kind in peers.items():
        theirs = kind(table, library, prepare, BATCH, max(1, cores - 2))
        error = compare(name, collect(name, theirs, count), answer)
        seconds = seconds_a_pass(library, theirs, repeats)
        best = min(best, seconds)
        del theirs  # which ends its workers
        yield row(name, seconds=seconds, error=error)
    seconds = seconds_a_pass(library, ours, repeats)
    yield row("cryokern", seconds=seconds).against("the faster peer", best)


def against_peers(bench: Bench, box: Box) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        yield from measure(bench, box, Path(folder))
