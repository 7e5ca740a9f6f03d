"""Time other libraries and programs on the work of cryokern-bench, and the tool from file to file.

Each result is checked against that of the cryokern tool, or of our Python package, before it is
timed. The parts are

  scipy, torch, torch-compiled   array libraries, beside their own plain copy
  cp                             low-pass, normalise and mask of a stack in tmpfs, against cp
  relion                         RELION's programs against ours, on two cores
  auto                           --backend auto against cpu and cuda, from 17 images up
  mpi                            cryokern-mpi on 1 to 8 ranks of Open MPI
  loader                         examples/loader.py against loaders in mrcfile and PyTorch
  float16                        low-pass, normalise and mask in float16, against float32

A part whose library or program is missing is skipped, and fails if it was named.
"""

import argparse
import dataclasses
import importlib
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import programs
from arrays import measure_library
from images import Box
from particles import PARTICLE_OPERATIONS
from rows import PeerError, Row, Unavailable
from tool import OPERATIONS, Bench

USUAL_BOXES = "256,256^3"
ALL_BOXES = "64,128,200,255,256,360,384,440,512,256^3,512^3"

# Programs come first: a child's peak memory is never counted below that of this process.
PROGRAMS = {
    "cp": programs.against_cp,
    "auto": programs.auto_against_backends,
    "mpi": programs.across_ranks,
    "relion": programs.against_relion,
}
LIBRARIES = {
    "scipy": ("with_scipy", "Scipy"),
    "torch": ("with_torch", "Eager"),
    "torch-compiled": ("with_torch", "Compiled"),
}
FROM_PYTHON = {"loader": ("loaders", "against_peers"), "float16": ("float16", "against_float32")}
PARTS = [*PROGRAMS, *LIBRARIES, *FROM_PYTHON]


def box_list(text: str) -> list[Box]:
    boxes = []
    for word in (ALL_BOXES if text == "all" else text).split(","):
        match = re.fullmatch(r"([0-9]{1,4})(\^3)?", word)
        if match is None or int(match[1]) < 16:
            raise argparse.ArgumentTypeError(f"{word!r} is not a box from 16 or 16^3 to 9999")
        boxes.append(Box(int(match[1]), is_map=match[2] is not None))
    return boxes


def size(text: str) -> int:
    match = re.fullmatch(r"([1-9][0-9]*)([KMG]?)", text.upper())
    if match is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 64M or 2G")
    return int(match[1]) << {"": 0, "K": 10, "M": 20, "G": 30}[match[2]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench/peers", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="those to run (all)")
    add("--build", type=Path, default=Path("build"), help="the folder of our programs (build)")
    add("--boxes", type=box_list, default=USUAL_BOXES, help="such as 128,256^3, or all (256,256^3)")
    add("--ops", type=lambda text: text.split(","), help="as for cryokern-bench (the usual ones)")
    add(
        "--bytes",
        type=size,
        help="of a batch (2G on a GPU, else 256M), a stack (8G) or the loader's particles (4G)",
    )
    add("--repeats", type=int, help="timings to take the median of (9 on a GPU, else 3)")
    add("--scratch", type=Path, default=Path("/dev/shm"), help="where files go (/dev/shm)")
    add("--report", type=Path, help="write the rows there as JSON")
    arguments = parser.parse_args()
    operations = list(dict.fromkeys([*OPERATIONS, *PARTICLE_OPERATIONS]))
    for given, known in (arguments.parts, PARTS), (arguments.ops, operations):
        if unknown := sorted(set(given or ()) - set(known)):
            parser.error(f"{unknown[0]!r} is not one of {', '.join(known)}")
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not (arguments.build / "cryokern").is_file():
        parser.error(
            f"{arguments.build} holds no cryokern; run make, or name its folder in --build"
        )
    if not arguments.scratch.is_dir():
        parser.error(f"{arguments.scratch} is not a folder; name one in --scratch")
    return arguments


def imported(module: str, name: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name)
    except ModuleNotFoundError as error:
        raise Unavailable(f"{sys.executable} has no {error.name}") from error


def results_of(part: str, bench: Bench, boxes: list[Box]) -> Iterator[Row | PeerError]:
    if part not in LIBRARIES:
        measure = PROGRAMS.get(part) or imported(*FROM_PYTHON[part])
        # Files are slow, so a sweep of many boxes leaves them the two that have targets.
        for box in box_list(USUAL_BOXES) if boxes == box_list("all") else boxes:
            if part == "relion" or not box.is_map:
                yield from measure(bench, box)
        return
    library = imported(*LIBRARIES[part])()
    for box in boxes:
        yield from measure_library(bench, library, box)


def run_part(part: str, bench: Bench, arguments: argparse.Namespace) -> Iterator[Row | PeerError]:
    try:
        yield from results_of(part, bench, arguments.boxes)
    except PeerError as error:
        yield error
    except Unavailable as reason:
        if arguments.parts:
            yield PeerError(f"{part} cannot run: {reason}")
        else:
            print(f"{part} is skipped: {reason}", flush=True)


def main() -> int:
    arguments = parse_arguments()
    rows: list[dict[str, object]] = []
    failures: list[str] = []
    with tempfile.TemporaryDirectory(prefix="cryokern-bench-", dir=arguments.scratch) as folder:
        places = arguments.build.resolve(), Path(folder).resolve()
        bench = Bench(*places, arguments.bytes, arguments.repeats, arguments.ops)
        for part in (part for part in PARTS if part in (arguments.parts or PARTS)):
            for result in run_part(part, bench, arguments):
                if isinstance(result, Row):
                    print(result, flush=True)
                    rows.append(dataclasses.asdict(result))
                else:
                    print(f"FAILED: {result}", file=sys.stderr, flush=True)
                    failures.append(str(result))
                # After every row, so that an interrupted run keeps what it has.
                if arguments.report is not None:
                    document = {"peer_rows": rows, "failures": failures}
                    arguments.report.write_text(json.dumps(document, indent=1) + "\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
