"""Small files for the tests of `open` and `save`, written without cryokern."""

import os
from pathlib import Path

import numpy as np
import pytest

OPTICS = "OpticsGroup ImagePixelSize Voltage SphericalAberration AmplitudeContrast"
PARTICLES = "ImageName OpticsGroup DefocusU DefocusV DefocusAngle"
MODES = {"int8": 0, "int16": 1, "float32": 2, "float16": 12}


def sample(name):
    """One of the public sample files."""
    path = Path(os.environ.get("CRYOKERN_DATA_DIR", "../shared/data"), name)
    if not path.exists():
        pytest.skip("the sample files are not in CRYOKERN_DATA_DIR")
    return path


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def mrc_bytes(pixels, pixel_size=0):
    header = np.zeros(256, "<i4")
    header[:3] = pixels.shape[::-1]
    header[3] = MODES[pixels.dtype.name]
    header[7:10] = *header[:2], 1
    header.view("<f4")[10:16] = *(pixel_size * header[7:10]), 90, 90, 90
    header[16:19] = 1, 2, 3
    return header.tobytes() + pixels.tobytes()


def loop(block, labels, rows):
    lines = [f"data_{block}", "loop_", *(f"_rln{label}" for label in labels.split())]
    return "\n".join([*lines, *(" ".join(map(str, row)) for row in rows), "", ""])


def write_table(path, names, groups=None, pixel_sizes=None):
    """Row i has a defocus of 10000 + i, and optics group g a voltage of 100 + g."""
    optics = [(g, size, 100 + g, 2.7, 0.1) for g, size in (pixel_sizes or {1: 1.5}).items()]
    groups = groups or [1] * len(names)
    rows = [(name, groups[i], 10000 + i, 9000, 30) for i, name in enumerate(names)]
    path.write_bytes(
        os.fsencode(loop("optics", OPTICS, optics) + loop("particles", PARTICLES, rows))
    )
    return path


def write_project(folder, stacks, each, write=None, suffix="mrcs"):
    """A table whose rows are in shuffled order, and the pixels that they name."""
    pixels = noise(stacks, each, 6, 8)
    (folder / "stacks").mkdir()
    for i, images in enumerate(pixels):
        path = folder / "stacks" / f"{i}.{suffix}"
        write(path, images) if write else path.write_bytes(mrc_bytes(images))
    order = np.random.default_rng(1).permutation(stacks * each)
    names = [f"{row % each + 1}@stacks/{row // each}.{suffix}" for row in order]
    return write_table(folder / "particles.star", names), pixels.reshape(-1, 6, 8)[order]
