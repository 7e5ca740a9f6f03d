"""Make Markdown tables, and a chart, from the JSON of cryokern-bench and of bench/peers.

Where files hold the same row, the later one counts.
"""

import argparse
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rows import Row, duration

Record = dict[str, Any]

TITLES = {
    "mask": "Mask",
    "mask-in-place": "Mask in place",
    "normalize": "Normalise",
    "normalize-mask": "Normalise + mask",
    "filter": "Full-band filter",
    "lowpass": "Low-pass at half Nyquist",
    "chain": "Low-pass + normalise + mask",
    "chain-pinned": "The same from and to pinned memory",
    "crop": "Fourier crop",
    "crop-quarter": "Fourier crop to a quarter",
    "mask-centers": "Mask with a centre for each image",
    "mask-radii": "Mask with a centre and a radius for each image",
    "normalize-centers": "Normalise with a centre for each image",
    "helical-mask": "Helical mask",
    "helical-normalize": "Helical normalisation",
    "noise-fill": "Mask with a noise fill",
    "normalize-dust": "Normalise with dust removal",
    "phase-flip": "Phase flip",
    "premultiply": "CTF premultiplication",
    "whiten": "Whitening by group",
    "noise-spectrum": "Background spectrum",
    "power-spectrum": "Power spectrum",
    "shift": "Shift + scale",
    "colored-fill": "Mask with a coloured fill",
    "refine": "Shift + scale + mask with RELION's noise",
    "extract": "Extract + crop + normalise",
    "make-mask": "Make a mask",
    "fsc": "Masked, corrected FSC",
    "one-image": "Mask one image",
    "one-image-finish": "Mask one image, through crk_finish",
    "cufft": "Low-pass by plain cuFFT",
    "copy": "Copy",
    "extract-files": "Extract, resize and normalise",
    "flip-files": "Extract, phase-flip, resize and normalise",
    "postprocess": "FSC and sharpening of two half maps",
    "loader": "Read, bin, whiten and window",
    "loader-resident": "Bin, whiten and window a resident batch",
}
GPU_PEERS = {"torch-cuda-eager": "PyTorch eager", "torch-cuda-compiled": "PyTorch compiled"}
CPU_PEERS = {
    "scipy": "NumPy/SciPy",
    "torch-cpu-eager": "PyTorch eager",
    "torch-cpu-compiled": "PyTorch compiled",
}
PROGRAM_TITLES = {
    "cp": "The tool against cp",
    "relion": "The tool against RELION",
    "auto": "The automatic back end against the better one",
    "mpi": "MPI ranks on one machine",
    "loader": "The example's loader against mrcfile and PyTorch",
    "float16": "Float16 against float32",
}

# Rows whose time says more than their ratio to a copy.
TIMED = ("make-mask", "fsc", "one-image", "one-image-finish")


@dataclass
class Results:
    ours: dict[tuple[str, str, str], Record] = field(default_factory=dict)
    peers: dict[tuple[str, str, str], Row] = field(default_factory=dict)
    scaling: dict[tuple[str, int], Record] = field(default_factory=dict)
    programs: dict[str, list[Row]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    gpu: str = "the GPU"

    def add(self, document: Record) -> None:
        if document.get("gpu"):
            self.gpu = document["gpu"]["name"]
        for record in document.get("rows", []):
            key = record["backend"], record["operation"], record["box"]
            if "failure" in record:
                self.failures.append(f"{', '.join(key)}: {record['failure']}")
                self.ours.pop(key, None)
            elif record["operation"] == "scaling":
                self.scaling[record["box"], record["threads"]] = record
            else:
                self.ours[key] = record
        rows = [Row(**fields) for fields in document.get("peer_rows", [])]
        for row in rows:
            if row.part == "arrays":
                self.peers[row.backend, row.operation, row.box] = row
            else:
                self.programs[row.part] = [other for other in rows if other.part == row.part]
        self.failures += document.get("failures", [])

    def boxes(self, backend: str) -> list[str]:
        found = {box for name, _, box in self.ours if name == backend}
        return sorted(found, key=lambda box: ("^" in box, len(box), box))

    def headline(self, backend: str) -> Iterator[Record]:
        """The rows of 256 px images and of maps."""
        for box in (box for box in self.boxes(backend) if box == "256" or "^" in box):
            for operation in (name for name in TITLES if name not in ("copy", "cufft")):
                if record := self.ours.get((backend, operation, box)):
                    yield record

    def peer(self, name: str, record: Record) -> Row | None:
        return self.peers.get((name, record["operation"], record["box"]))

    def cufft_copies(self, record: Record) -> float | None:
        """Plain cuFFT takes the same time whatever its gains are."""
        cufft = self.ours.get(("cuda", "cufft", record["box"]))
        return cufft["copies"] if cufft and record["operation"] in ("filter", "lowpass") else None


def title_of(record: Record) -> str:
    box = record["box"].replace("^3", "³")
    return TITLES[record["operation"]] + ("" if box == "256" else f", {box}")


def table(title: str, heads: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    """Leaves out the columns that are empty, and the whole table if it is."""
    body = list(lines)
    if not body:
        return ""
    used = [column for column in range(len(heads)) if any(line[column] for line in body)]
    grid = [heads, ["---"] * len(heads), *body]
    text = "".join(f"| {' | '.join(line[column] for column in used)} |\n" for line in grid)
    return f"### {title}\n\n{text}\n"


def cost(operation: str, seconds: float, copies: float | None) -> str:
    return duration(seconds) if operation in TIMED else f"{copies:.2f}"


def our_cost(record: Record) -> str:
    return cost(record["operation"], record["seconds"], record["copies"])


def goal_of(record: Record) -> str:
    target = record.get("target")
    if target is None:
        return ""
    figure = f"{target['copies']:.2f}" if "copies" in target else duration(target["seconds"])
    return figure if target["met"] else f"{figure}, **missed**"


def rate(images_per_second: float) -> str:
    return f"{images_per_second:,.{2 if images_per_second < 100 else 0}f}"


def gpu_table(results: Results) -> str:
    def line(record: Record) -> list[str]:
        peers = (results.peer(name, record) for name in GPU_PEERS)
        costs = [cost(row.operation, row.seconds, row.ratio) if row else "" for row in peers]
        cufft = results.cufft_copies(record)
        ours = [title_of(record), rate(record["images_per_second"]), our_cost(record)]
        plain = results.ours.get(("plain", record["operation"], record["box"]))
        ours += [goal_of(record), our_cost(plain) if plain else ""]
        return [*ours, *costs, f"{cufft:.2f}" if cufft else ""]

    heads = ["Work", "Images/s", "cryokern", "Target", "Our plain kernels"]
    heads += [*GPU_PEERS.values(), "Plain cuFFT"]
    return table(f"Copies on {results.gpu}, 256 px", heads, map(line, results.headline("cuda")))


def box_table(results: Results, backend: str, title: str, peers: dict[str, str]) -> str:
    """Copies for each 2D box, with the target beside a figure that misses it."""
    boxes = [box for box in results.boxes(backend) if "^" not in box]

    def ours(operation: str, box: str) -> str:
        record = results.ours.get((backend, operation, box))
        if record is None:
            return ""
        if record.get("target", {"met": True})["met"]:
            return our_cost(record)
        return f"**{our_cost(record)}** (target {record['target']['copies']:.2f})"

    def best_peer(operation: str, box: str) -> str:
        rows = (results.peers.get((name, operation, box)) for name in peers)
        ratios = [row.ratio for row in rows if row and row.ratio]
        return f"{min(ratios):.2f}" if ratios else ""

    lines = []
    for operation in (name for name in TITLES if name not in (*TIMED, "copy")):
        lines.append([TITLES[operation], *(ours(operation, box) for box in boxes)])
        lines.append(["↳ the faster PyTorch", *(best_peer(operation, box) for box in boxes)])
    return table(title, ["Work", *boxes], (line for line in lines if any(line[1:])))


def cpu_table(results: Results) -> str:
    def line(record: Record) -> list[str]:
        peers = (results.peer(name, record) for name in CPU_PEERS)
        ours = [str(record["threads"]), our_cost(record), rate(record["images_per_second"])]
        return [title_of(record), *ours, *(rate(p.images_per_second) if p else "" for p in peers)]

    heads = ["Work", "Threads", "Copies", "cryokern", *CPU_PEERS.values()]
    return table("Images/s on the CPU, 256 px", heads, map(line, results.headline("cpu")))


def scaling_table(results: Results) -> str:
    lines = (
        [box, str(threads), rate(record["images_per_second"]), f"{record['speedup']:.2f}"]
        for (box, threads), record in sorted(results.scaling.items())
    )
    return table("The chain across CPU threads", ["Box", "Threads", "Images/s", "Speed-up"], lines)


def program_table(title: str, rows: Sequence[Row]) -> str:
    def line(row: Row) -> list[str]:
        work = [TITLES[row.operation], f"{row.images} of {row.box.replace('^3', '³')}", row.backend]
        return [*work, duration(row.seconds), row.comparison(), row.memory()]

    heads = ["Work", "Images", "Program", "Time", "Comparison", "Peak memory"]
    return table(title, heads, map(line, rows))


def markdown(results: Results) -> str:
    return "".join(
        [
            gpu_table(results),
            box_table(results, "cuda", "Copies on the GPU, by box", GPU_PEERS),
            box_table(results, "pinned", "From pinned memory, in two-way transfers", {}),
            cpu_table(results),
            box_table(results, "cpu", "Copies on the CPU, by box", {}),
            scaling_table(results),
            *(program_table(PROGRAM_TITLES[part], rows) for part, rows in results.programs.items()),
            table("Failures", ["Row"], ([" ".join(text.split())] for text in results.failures)),
        ]
    )


def chart(results: Results, path: Path) -> None:
    """The 256 px rows of the GPU or, where there is none, of the CPU."""
    from chart import draw  # the tables need no Matplotlib

    on_gpu = "256" in results.boxes("cuda")
    backend, peers = ("cuda", GPU_PEERS) if on_gpu else ("cpu", CPU_PEERS)
    groups = {}
    for record in results.headline(backend):
        if record["box"] != "256" or record["operation"] in TIMED:
            continue
        bars = {"cryokern": record["copies"]}
        for name, label in peers.items():
            if row := results.peer(name, record):
                # Libraries copy alike on a GPU, but on the CPU with differing threads.
                slower = record["images_per_second"] / row.images_per_second
                bars[label] = row.ratio if on_gpu else record["copies"] * slower
        if on_gpu and (cufft := results.cufft_copies(record)):
            bars["Plain cuFFT"] = cufft
        groups[title_of(record)] = bars
    if not groups:
        raise SystemExit("no chart: the files hold no row of cryokern-bench for 256 px")
    draw(groups, f"256 px images on {results.gpu if on_gpu else 'the CPU'}", path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE.json")
    parser.add_argument("--chart", type=Path, help="draw the chart there, as PNG or SVG")
    arguments = parser.parse_args()
    results = Results()
    for path in arguments.files:
        try:
            results.add(json.loads(path.read_bytes()))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            parser.error(f"{path} is not a readable report of the benchmark: {error}")
    print(markdown(results), end="")
    if arguments.chart is not None:
        chart(results, arguments.chart)


if __name__ == "__main__":
    main()
