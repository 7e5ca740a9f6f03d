"""Half maps for the peers of the FSC and of postprocess, and the comparison of their curves."""

from pathlib import Path

import images
import numpy as np
from images import Box, Pixels
from particles import our_package
from rows import PeerError
from tool import Bench, check, run

# In the order of crk_fsc_curve.
COLUMNS = (
    "_rlnFourierShellCorrelationUnmaskedMaps",
    "_rlnFourierShellCorrelationMaskedMaps",
    "_rlnCorrectedFourierShellCorrelationPhaseRandomizedMaskedMaps",
    "_rlnFourierShellCorrelationCorrected",
)


def write_halves(bench: Bench, box: Box, folder: Path) -> None:
    """Write mask.mrc, half1.mrc and half2.mrc: a ball of blurred noise, resolved to about 3 px."""
    noise = f"simulate noise.mrc --volume --box {box.side} --angpix 1 --noise 10"
    ball = "process noise.mrc ball.mrc --bfactor 100 --mask-diameter 50% --mask-fill 0"
    for words in noise, ball:
        run([bench.tool, *words.split()], folder)
    for half in 1, 2:
        pixels = np.random.default_rng(half).standard_normal((1, *box.shape), np.float32)
        pixels *= 0.5
        pixels += images.map_file(folder / "ball.mrc", box)
        images.write_repeated(folder / f"half{half}.mrc", box, 1, pixels)
    images.write_repeated(
        folder / "mask.mrc", box, 1, np.float32(1) - images.mask_weights(box)[None]
    )


def read_curves(path: Path) -> Pixels:
    """From the block data_fsc of a STAR file."""
    block = path.read_text().partition("data_fsc")[2].partition("data_")[0]
    lines = [line.split() for line in block.splitlines() if line.strip()]
    labels = [words[0] for words in lines if words[0].startswith("_")]
    rows = np.array([words for words in lines if words[0].isdigit()], np.float32)
    return rows.T[[labels.index(column) for column in COLUMNS]]


def compare_curves(name: str, box: Box, theirs: Pixels, ours: Pixels) -> float:
    """The error of the unmasked and the masked FSC.

    The other two come from other random phases, so they need only agree within their scatter.
    """
    error = check(name, lambda _: theirs[:2], 1, ours[None, :2])
    shells = np.arange(1, ours.shape[1])
    coefficients = 2 * np.pi * shells**2
    squares = (1 - images.mask_weights(box)) ** 2
    independent = squares.mean(dtype=np.float64) ** 2 / (squares**2).mean(dtype=np.float64)
    scatter = 1 / np.sqrt(coefficients * independent)
    if not np.all(np.abs(theirs - ours)[2:, 1:] <= 4 * scatter):
        raise PeerError(f"{name}: its randomised or corrected FSC is beyond the scatter of ours")
    return error


def check_curves(bench: Bench, label: str, box: Box, theirs: Pixels) -> float:
    """Those of a sample map and its partner, under the usual mask."""
    pair = images.samples(box)[0], images.partner(box)
    ours = our_package(bench).fsc(*pair, radius=box.mask_radius, edge=images.MASK_EDGE, volume=True)
    return compare_curves(label, box, theirs, ours.curves)
