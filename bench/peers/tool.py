"""Runs programs, and compares what a peer made with the output of the cryokern tool."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import images
import numpy as np
from images import Box, Pixels
from rows import PeerError

Command = Sequence[str | int | float | Path]

OPERATIONS = (
    *("mask", "mask-in-place", "one-image", "normalize", "normalize-mask"),
    *("filter", "lowpass", "chain", "crop", "make-mask", "fsc"),
    *("extract-files", "flip-files", "postprocess"),
)

# Of the largest magnitude. Peers sum in float32, so they get ten times our own tolerance.
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int  # never below that of this script, since a child starts as its copy


def run(command: Command, folder: Path) -> Usage:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        began = time.perf_counter()
        with subprocess.Popen(
            words, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        ) as child:
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - began
            child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            log.seek(0)
            raise PeerError(f"{' '.join(words)} failed:\n{log.read()[-2000:]}")
    return Usage(seconds, usage.ru_maxrss * 1024)


def tool_arguments(operation: str, box: Box, source: Path, output: Path) -> Command:
    """What makes the tool do an operation of cryokern-bench to a file of `write_samples`."""
    if operation == "make-mask":
        shape = ["--threshold", images.THRESHOLD, "--extend", images.EXTEND]
        return ["make-mask", source, output, *map(str, shape), "--edge", images.SOFT_EDGE]
    mask = ["--mask-diameter", f"{2 * box.mask_radius}px", "--mask-edge", f"{images.MASK_EDGE}px"]
    normalize = ["--normalize", "--bg-diameter", f"{2 * box.background_radius}px"]
    lowpass = ["--lowpass", "4A"]
    flags = {
        "mask": mask,
        "mask-in-place": mask,
        "one-image": mask,
        "normalize": normalize,
        "normalize-mask": normalize + mask,
        "filter": ["--highpass", f"{box.side / images.HIGHPASS_SHELL}A"],
        "lowpass": lowpass,
        "chain": lowpass + normalize + mask,
        "crop": ["--resize", str(box.cropped_side)],
    }
    return ["process", source, output, "--angpix", 1, *flags[operation]]


@dataclass
class Bench:
    """The settings of a run, and the tool that its results are checked against."""

    build: Path
    folder: Path
    nbytes: int | None
    repeats: int | None
    operations: Sequence[str] | None
    _answers: dict[tuple[Box, tuple[str, ...]], Pixels] = field(default_factory=dict)

    @property
    def tool(self) -> Path:
        return self.build / "cryokern"

    def wants(self, operation: str) -> bool:
        return self.operations is None or operation in self.operations

    def answer(self, operation: str, box: Box, ramp: bool) -> Pixels:
        """What the tool makes of `images.samples`."""
        source, output = (self.folder / f"{name}{box.suffix}" for name in ("samples", "answer"))
        words = [str(word) for word in tool_arguments(operation, box, source, output)]
        if "--normalize" in words and not ramp:
            words.append("--no-ramp")
        key = (box, tuple(words))
        if key not in self._answers:
            images.write_samples(source, box, len(images.samples(box)))
            run([self.tool, *words, "--backend", "cpu"], self.folder)
            self._answers[key] = np.array(images.map_file(output, box))
            source.unlink()
            output.unlink()
        return self._answers[key]


def check(name: str, image: Callable[[int], Pixels], count: int, answer: Pixels) -> float:
    """The error of the first, middle and last of `count` images, which must be within tolerance."""
    worst = 0.0
    for index in sorted({0, count // 2, count - 1}):
        theirs, ours = image(index), answer[index % len(answer)]
        if theirs.shape != ours.shape:
            raise PeerError(f"{name} gave the shape {theirs.shape} for our {ours.shape}")
        error = float(np.abs(theirs - ours).max() / np.abs(ours).max())
        if not error <= TOLERANCE:
            raise PeerError(f"{name}: image {index + 1} differs from ours by {error:.2g}")
        worst = max(worst, error)
    return worst
