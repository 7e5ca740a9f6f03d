"""Draw the JSON of `cryokern-bench --sweep` as an SVG chart of cost against side.

A GPU's cost is in copies, and a CPU's in nanoseconds per pixel. Where files hold the same row, the
later one counts, so the baseline may come from a run of its own.
"""

import argparse
import json
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

# Each operation's label and colour. The colours are Okabe and Ito's, for colour-blind readers.
SERIES = {
    "cufft": ("Plain cuFFT", "#999999"),
    "fftw": ("Plain FFTW", "#999999"),
    "filter": ("Full-band filter", "#D55E00"),
    "lowpass": ("Low-pass", "#0072B2"),
    "crop-quarter": ("Crop to a quarter", "#009E73"),
}
WIDTH, HEIGHT = 800, 420
LEFT, RIGHT, TOP, BOTTOM = 56, WIDTH - 20, 64, HEIGHT - 48
SIDE_TICK = 64


@dataclass
class Sweep:
    title: str
    unit: str
    costs: dict[str, dict[int, float]]  # by operation, then by side


def has_large_prime(side: int) -> bool:
    for factor in range(2, 14):
        while side % factor == 0:
            side //= factor
    return side > 1


def read_sweep(paths: list[Path], backend: str) -> Sweep:
    on_cpu = backend in ("cpu", "reference")
    machine = "the CPU"
    costs: dict[str, dict[int, float]] = {}
    kinds = set()
    for path in paths:
        document = json.loads(path.read_text())
        if document["gpu"] and not on_cpu:
            machine = document["gpu"]["name"]
        for row in document["rows"]:
            if row["backend"] != backend or row["operation"] not in SERIES:
                continue
            if "failure" in row:
                raise ValueError(f"{row['operation']} of {row['box']} failed: {row['failure']}")
            kinds.add("Cubes" if row["shape"][2] > 1 else "Squares")
            cost = row["nanoseconds_per_pixel" if on_cpu else "copies"]
            costs.setdefault(row["operation"], {})[row["shape"][0]] = cost
    if len(kinds) != 1:
        raise ValueError(f"the files must hold either squares or cubes on the {backend} back end")
    unit = "Nanoseconds per pixel" if on_cpu else "Copies"
    return Sweep(f"{kinds.pop()} on {machine}", unit, costs)


def tick_step(most: float) -> float:
    """The least of 1, 2, 5, 10... at any scale that gives at most eight steps."""
    scale = 10.0 ** math.floor(math.log10(most / 8))
    return next(scale * step for step in (1, 2, 5, 10) if 8 * scale * step >= most)


def text(x: float, y: float, words: str, anchor: str = "start", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{more}>{escape(words)}</text>'


def dot(x: float, y: float, colour: str, hollow: bool) -> str:
    fill = "none" if hollow else colour
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2" stroke="{colour}" fill="{fill}"/>'


def legend(sweep: Sweep) -> Iterator[str]:
    entries = [(*SERIES[name], False) for name in SERIES if name in sweep.costs]
    x = LEFT
    for label, colour, hollow in [*entries, ("Hollow: a prime factor over 13", "#000000", True)]:
        yield dot(x + 3, TOP - 20, colour, hollow)
        yield text(x + 11, TOP - 16, label)
        x += 28 + 6 * len(label)


def draw(sweep: Sweep) -> Iterator[str]:
    sides = [side for costs in sweep.costs.values() for side in costs]
    first = (min(sides) - 1) // SIDE_TICK * SIDE_TICK
    last = math.ceil(max(sides) / SIDE_TICK) * SIDE_TICK
    most = max(max(costs.values()) for costs in sweep.costs.values())
    step = tick_step(most)
    steps = math.ceil(most / step)

    def x_of(side: int) -> float:
        return LEFT + (RIGHT - LEFT) * (side - first) / (last - first)

    def y_of(cost: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * cost / (steps * step)

    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
        'font-family="sans-serif" font-size="12">'
    )
    yield f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#ffffff"/>'
    yield text(LEFT, 24, sweep.title, more=' font-size="15"')
    yield from legend(sweep)
    for cost in (tick * step for tick in range(steps + 1)):
        yield f'<path d="M{LEFT} {y_of(cost):.1f}H{RIGHT}" stroke="#dddddd"/>'
        yield text(LEFT - 8, y_of(cost) + 4, f"{cost:g}", "end")
    for side in range(first, last + 1, SIDE_TICK):
        yield text(x_of(side), BOTTOM + 18, str(side), "middle")
    yield text((LEFT + RIGHT) / 2, HEIGHT - 10, "Side in pixels", "middle")
    upright = ' transform="rotate(-90)"'
    yield text(-(TOP + BOTTOM) / 2, 18, f"{sweep.unit} (lower is better)", "middle", upright)
    for name in (name for name in SERIES if name in sweep.costs):
        yield f'<g id="{name}">'
        for side, cost in sorted(sweep.costs[name].items()):
            yield dot(x_of(side), y_of(cost), SERIES[name][1], has_large_prime(side))
        yield "</g>"
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, metavar="JSON")
    parser.add_argument("--backend", default="cuda", help="whose rows to draw (cuda)")
    parser.add_argument("--output", required=True, type=Path, metavar="SVG")
    arguments = parser.parse_args()
    try:
        sweep = read_sweep(arguments.reports, arguments.backend)
        arguments.output.write_text("\n".join(draw(sweep)) + "\n")
    except KeyError as error:
        sys.exit(f"{parser.prog}: a report has no {error}; give those of cryokern-bench")
    except (OSError, ValueError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
