"""Draws groups of horizontal bars, in copies."""

from pathlib import Path

from matplotlib.figure import Figure  # type: ignore[import-not-found, unused-ignore]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#D55E00", "#999999")


def draw(groups: dict[str, dict[str, float]], title: str, path: Path) -> None:
    series = list(dict.fromkeys(name for bars in groups.values() for name in bars))
    height = sum(len(bars) + 1 for bars in groups.values())
    figure = Figure(figsize=(8, 1.2 + 0.17 * height), dpi=120, layout="constrained")
    axes = figure.subplots()
    top = 0
    centres, legend = [], {}
    for bars in groups.values():
        for place, (name, copies) in enumerate(bars.items(), top):
            legend[name] = axes.barh(place, copies, 0.9, color=COLOURS[series.index(name)])
            axes.bar_label(legend[name], fmt="%.2f", padding=3, fontsize=8)
        centres.append(top + (len(bars) - 1) / 2)
        top += len(bars) + 1
    axes.set_yticks(centres, list(groups))
    axes.set_ylim(top - 1, -1)
    axes.margins(x=0.08)
    axes.tick_params(left=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Time in plain copies of the same images (lower is better)")
    axes.set_title(title, loc="left")
    axes.legend(legend.values(), legend.keys(), frameon=False, loc="upper right")
    figure.savefig(path)
