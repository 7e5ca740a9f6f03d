"""Whole programs from file to file, timed from start to exit."""

import json
import os
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import halves
import images
import numpy as np
from images import Box, Pixels
from rows import PeerError, Row, Unavailable
from tool import Bench, Command, Usage, check, run, tool_arguments

STACK_BYTES = 8 << 30
RELION_IMAGES = 2000
MICROGRAPHS, BOXES_PER_MICROGRAPH = 16, 300
RANKS = (1, 2, 4, 8)
REPEATS = 3

# A run this long is its own timing, as no warm-up or repeat would change it much.
LONG_SECONDS = 10


@dataclass
class Job:
    """An input file, and where programs put what they make of it."""

    bench: Bench
    part: str
    box: Box
    count: int
    source: Path
    output: Path

    def arguments(self, operation: str) -> Command:
        return tool_arguments(operation, self.box, self.source, self.output)

    def ours(self, operation: str, name: str, *flags: str | int | Path) -> Row:
        return self.measure(operation, name, [self.bench.tool, *self.arguments(operation), *flags])

    def check(self, operation: str, name: str) -> float:
        made = images.map_file(self.output, self.box)
        if len(made) != self.count:
            raise PeerError(f"{name} wrote {len(made)} images of {self.count}")
        if operation == "copy":
            answer = images.samples(self.box)
        else:
            answer = self.bench.answer(operation, self.box, ramp=True)
        return check(f"{name}, {operation}", made.__getitem__, self.count, answer)

    def measure(self, operation: str, name: str, command: Command) -> Row:
        """The first run is checked, and warms up for the others."""
        runs = [run(command, self.bench.folder)]
        error = self.check(operation, name)
        self.output.unlink()
        if runs[0].seconds < LONG_SECONDS:
            runs.clear()
            for _ in range(self.bench.repeats or REPEATS):
                runs.append(run(command, self.bench.folder))
                self.output.unlink()
        seconds = statistics.median(usage.seconds for usage in runs)
        row = Row(self.part, operation, name, str(self.box), self.count, seconds, error)
        row.peak_bytes = max(usage.peak_bytes for usage in runs)
        return row


@contextmanager
def job_of(bench: Bench, part: str, box: Box, count: int) -> Iterator[Job]:
    needed, free = 2 * count * box.nbytes, shutil.disk_usage(bench.folder).free
    if needed > free:
        raise Unavailable(
            f"its files need {needed >> 20} MiB and {bench.folder.parent} has {free >> 20}; "
            "choose smaller --bytes or another --scratch"
        )
    job = Job(bench, part, box, count, *(bench.folder / f"{n}{box.suffix}" for n in ("in", "out")))
    try:
        images.write_samples(job.source, box, count)
        yield job
    finally:
        job.source.unlink(missing_ok=True)
        job.output.unlink(missing_ok=True)


def stack_images(bench: Bench, box: Box) -> int:
    """Unless told, 8 GiB or a quarter of the memory, in which tmpfs holds input and output."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, (bench.nbytes or min(STACK_BYTES, memory // 4)) // box.nbytes)


def require_program(name: str | Path) -> None:
    if shutil.which(name) is None:
        raise Unavailable(f"{name} was not found")


def automatic(job: Job) -> Row:
    """The chain on the back end that the tool picks, which the row names."""
    report = job.bench.folder / "report.json"
    row = job.ours("chain", "auto", "--report", report)
    row.backend = f"auto ({json.loads(report.read_text())['backend']})"
    return row


def against_cp(bench: Bench, box: Box) -> Iterator[Row]:
    with job_of(bench, "cp", box, stack_images(bench, box)) as job:
        copy = job.measure("copy", "cp", ["cp", job.source, job.output])
        copy.peak_bytes = None
        yield copy
        row = automatic(job).against("cp", copy.seconds, 1.25)
        row.peak_target = 10**9
        yield row


@contextmanager
def two_cores() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def relion_commands(job: Job) -> dict[str, tuple[Command, float]]:
    """For each operation, RELION's command and how many times as fast ours should be."""
    files: Command = ["--i", job.source, "--o", job.output, "--angpix", 1]
    if job.box.is_map:
        solid: Command = ["--ini_threshold", images.THRESHOLD, "--extend_inimask", images.EXTEND]
        edge: Command = ["--width_soft_edge", images.SOFT_EDGE]
        return {"make-mask": (["relion_mask_create", *files, *solid, *edge], 50)}
    operands: Command = ["--operate_on", job.source, "--operate_out", job.output]
    norm: Command = ["--norm", "--bg_radius", job.box.background_radius]
    return {
        "normalize": (["relion_preprocess", *operands, *norm], 5),
        "lowpass": (["relion_image_handler", *files, "--lowpass", 4], 4),
    }


MICROGRAPHS_HEAD = """\
# version 30001
data_optics
loop_
_rlnOpticsGroupName
_rlnOpticsGroup
_rlnMicrographPixelSize
_rlnVoltage
_rlnSphericalAberration
_rlnAmplitudeContrast
opticsGroup1 1 1.0 300 2.7 0.1

# version 30001
data_micrographs
loop_
_rlnMicrographName
_rlnOpticsGroup
_rlnDefocusU
_rlnDefocusV
_rlnDefocusAngle
"""


@dataclass
class Extraction:
    """Micrographs with coordinates. For a box of 256 they are 4096 px, and 360 px become 128."""

    bench: Bench
    folder: Path
    micrograph: Box
    cut: Box
    resized: Box
    count: int

    def write(self) -> None:
        random = np.random.default_rng(1)
        rows = [f"{n}.mrc 1 {15000 + 311 * n} {14600 + 311 * n} 30\n" for n in range(self.count)]
        (self.folder / "in.star").write_text(MICROGRAPHS_HEAD + "".join(rows))
        for n in range(self.count):
            # The tool writes them, as this script's own peak memory would count for its children.
            shape: Command = ["--count", 1, "--box", self.micrograph.side, "--angpix", 1]
            run([self.bench.tool, "simulate", f"{n}.mrc", *shape, "--seed", n], self.folder)
            points = random.integers(0, self.micrograph.side, (BOXES_PER_MICROGRAPH, 2))
            np.savetxt(self.folder / f"{n}.txt", points, "%d")

    def commands(self, flip: bool) -> tuple[Command, Command]:
        """RELION's and ours, which both write to the folder out."""
        cut, side, radius = self.cut.side, self.resized.side, self.resized.background_radius
        theirs = (
            "--extract --i in.star --coord_dir ./ --coord_suffix .txt --part_dir out/ "
            f"--part_star out/p.star --extract_size {cut} --scale {side} --norm "
            f"--bg_radius {radius} {'--phase_flip' * flip}"
        )
        ours = (
            f"extract in.star out/p.star --coord-suffix .txt --box {cut} --resize {side} "
            f"--normalize --bg-diameter {2 * radius}px --backend cpu --threads 2 "
            f"{'--phase-flip' * flip}"
        )
        return ["relion_preprocess", *theirs.split()], [self.bench.tool, *ours.split()]

    def measure(self, operation: str, name: str, command: Command) -> tuple[Row, Pixels]:
        """Also gives the first micrograph's particles."""
        runs: list[Usage] = []
        while len(runs) < (self.bench.repeats or REPEATS):
            runs.append(run(command, self.folder))
            first = self.folder / "out" / ("0.mrcs" if name == "RELION" else "p_0.mrcs")
            made = np.array(images.map_file(first, self.resized))
            shutil.rmtree(self.folder / "out")
        seconds = statistics.median(usage.seconds for usage in runs)
        row = Row("relion", operation, name, str(self.cut), self.count * len(made), seconds)
        row.peak_bytes = max(usage.peak_bytes for usage in runs)
        return row, made


def extraction_against_relion(bench: Bench, box: Box) -> Iterator[Row]:
    wanted = [
        case
        for case in (("extract-files", False, 6), ("flip-files", True, 10))
        if bench.wants(case[0])
    ]
    if box.is_map or not wanted:
        return
    sides = 16 * box.side, 2 * (45 * box.side // 64), 2 * (box.side // 4)
    micrograph, cut, resized = (Box(side, is_map=False) for side in sides)
    count = stack_images(bench, micrograph) if bench.nbytes else MICROGRAPHS
    with two_cores(), tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        job = Extraction(bench, Path(folder), micrograph, cut, resized, count)
        job.write()
        for operation, flip, times in wanted:
            their_command, our_command = job.commands(flip)
            theirs, their_pixels = job.measure(operation, "RELION", their_command)
            ours, our_pixels = job.measure(operation, "cpu, 2 cores", our_command)
            theirs.error = check(
                f"RELION, {operation}", their_pixels.__getitem__, BOXES_PER_MICROGRAPH, our_pixels
            )
            yield theirs
            yield ours.against("RELION", theirs.seconds, 1 / times)


def time_postprocess(bench: Bench, box: Box, folder: Path, name: str, command: Command) -> Row:
    """Each run writes to an empty folder out, where the last leaves its files."""
    runs: list[Usage] = []
    for _ in range(bench.repeats or REPEATS):
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "out").mkdir()
        runs.append(run(command, folder))
    seconds = statistics.median(usage.seconds for usage in runs)
    row = Row("relion", "postprocess", name, str(box), 1, seconds)
    row.peak_bytes = max(usage.peak_bytes for usage in runs)
    return row


def postprocess_against_relion(bench: Bench, box: Box) -> Iterator[Row]:
    their_flags = "--i half1.mrc --i2 half2.mrc --o out/p --mask mask.mrc --angpix 1 --auto_bfac"
    our_flags = (
        "half1.mrc half2.mrc out/p.mrc --mask mask.mrc --angpix 1 --bfactor auto "
        "--backend cpu --threads 2"
    )
    with two_cores(), tempfile.TemporaryDirectory(dir=bench.folder) as name:
        folder = Path(name)
        halves.write_halves(bench, box, folder)
        command: Command = ["relion_postprocess", *their_flags.split()]
        theirs = time_postprocess(bench, box, folder, "RELION", command)
        their_curves = halves.read_curves(folder / "out" / "p.star")
        command = [bench.tool, "postprocess", *our_flags.split()]
        ours = time_postprocess(bench, box, folder, "cpu, 2 cores", command)
        our_curves = halves.read_curves(folder / "out" / "p.star")
    theirs.error = halves.compare_curves("RELION, postprocess", box, their_curves, our_curves)
    yield theirs
    yield ours.against("RELION", theirs.seconds, 1 / 8)


def against_relion(bench: Bench, box: Box) -> Iterator[Row]:
    require_program("relion_image_handler")
    count = 1 if box.is_map else stack_images(bench, box) if bench.nbytes else RELION_IMAGES
    with two_cores(), job_of(bench, "relion", box, count) as job:
        for operation, (command, times) in relion_commands(job).items():
            if bench.wants(operation):
                theirs = job.measure(operation, "RELION", command)
                yield theirs
                row = job.ours(operation, "cpu, 2 cores", "--backend", "cpu", "--threads", 2)
                row.peak_target = None if box.is_map else 256 * 10**6
                yield row.against("RELION", theirs.seconds, 1 / times)
    yield from extraction_against_relion(bench, box)
    if box.is_map and bench.wants("postprocess"):
        yield from postprocess_against_relion(bench, box)


def auto_against_backends(bench: Bench, box: Box) -> Iterator[Row]:
    try:
        probe: Command = ["--backend", "cuda", "--ops", "copy", "--bytes", "1M"]
        run([bench.build / "cryokern-bench", *probe], bench.folder)
        backends = ["cpu", "cuda"]
    except PeerError as error:
        raise Unavailable(str(error).splitlines()[-1]) from error
    most = stack_images(bench, box)
    for count in sorted({17, *(max(17, most // share) for share in (64, 16, 4, 1))}):
        with job_of(bench, "auto", box, count) as job:
            rows = [job.ours("chain", name, "--backend", name) for name in backends]
            yield from rows
            best = min(rows, key=lambda row: row.seconds)
            yield automatic(job).against(best.backend, best.seconds, 1.2)


def across_ranks(bench: Bench, box: Box) -> Iterator[Row]:
    """The ranks share this machine's cores evenly."""
    require_program("mpirun")
    require_program(bench.build / "cryokern-mpi")
    cores = len(os.sched_getaffinity(0))
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    rows: list[Row] = []
    with job_of(bench, "mpi", box, stack_images(bench, box)) as job:
        for ranks in RANKS:
            launch: Command = ["mpirun", *as_root, "--oversubscribe", "--bind-to", "none"]
            work: Command = [*job.arguments("chain"), "--threads", max(1, cores // ranks)]
            command: Command = [*launch, "-n", ranks, bench.build / "cryokern-mpi", *work]
            rows.append(job.measure("chain", f"{ranks} rank{'s' * (ranks > 1)}", command))
            yield rows[-1].against(rows[0].backend, rows[0].seconds)
