"""Simulates a small RELION project, in which to follow docs/recipes.md.

    python3 examples/practice.py practice

It needs this package, and the tool on PATH. The folder must be new.
"""

import argparse
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cryokern

Image = NDArray[np.floating[Any]]
Row = Mapping[str, object]

PIXEL_SIZE, BOX = 2.0, 128
MICROGRAPHS, GRID = 8, 7  # each micrograph has GRID x GRID particles
SPACING, JITTER = 160, 12  # of that grid, in pixels
DOSE = 100  # counts in a pixel
VOLTAGE, ABERRATION, CONTRAST = 300, 2.7, 0.1
OPTICS = {
    "OpticsGroup": 1,
    "OpticsGroupName": "opticsGroup1",
    "Voltage": VOLTAGE,
    "SphericalAberration": ABERRATION,
    "AmplitudeContrast": CONTRAST,
}

RANDOM = np.random.default_rng(1)
Y, X = np.mgrid[:BOX, :BOX] / BOX - 0.5


def ice(box: Image) -> None:
    box -= 4 * np.sqrt(np.clip(1 - ((X - 0.1) ** 2 + (Y + 0.1) ** 2) / 0.2**2, 0, 1))


def hot_pixel(box: Image) -> None:
    box[tuple(RANDOM.integers(BOX, size=2))] += 30


def carbon(box: Image) -> None:
    box -= 3 * (X + Y / 2 > 0.2)


# One of these spoils a particle in each micrograph.
FLAWS = ice, hot_pixel, carbon


def simulate(path: Path, flags: str) -> None:
    subprocess.run(["cryokern", "simulate", path, "--quiet", *flags.split()], check=True)


def write_star(path: str, **blocks: Sequence[Row]) -> None:
    lines = []
    for name, rows in blocks.items():
        lines += ["# version 30001", "", f"data_{name}", "", "loop_"]
        lines += [f"_rln{label}" for label in rows[0]]
        lines += [*(" ".join(map(str, row.values())) for row in rows), ""]
    Path(path).write_text("\n".join(lines))


def particle_views() -> Image:
    """Without noise, and by micrograph."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "views.mrcs")
        simulate(path, f"--count {MICROGRAPHS * GRID**2} --box {BOX} --noise 0")
        return cryokern.open(path)[:].reshape(MICROGRAPHS, GRID**2, BOX, BOX)


def expose(views: Image, defocus: float, index: int) -> tuple[Image, NDArray[np.intp]]:
    """A micrograph of dark particles, and their (x, y). Particle `index` of it is flawed."""
    places = SPACING * np.argwhere(np.ones((GRID, GRID))) + SPACING // 2
    places += RANDOM.integers(-JITTER, JITTER + 1, places.shape)
    boxes = [np.s_[y : y + BOX, x : x + BOX] for x, y in places - BOX // 2]
    density = np.zeros((GRID * SPACING, GRID * SPACING), np.float32)
    for box, view in zip(boxes, views, strict=True):
        density[box] += view
    ctf = cryokern.CTF(
        defocus, voltage=VOLTAGE, spherical_aberration=ABERRATION, amplitude_contrast=CONTRAST
    )
    signal = cryokern.premultiply_ctf(density, ctf, PIXEL_SIZE)
    deviations = RANDOM.normal(size=density.shape) - 5 * signal
    FLAWS[index % len(FLAWS)](deviations[boxes[index]])
    return (DOSE + np.sqrt(DOSE) * deviations).astype(np.float32), places


def write_project() -> None:
    for folder in "Micrographs", "Extract", "Refine3D":
        os.mkdir(folder)
    micrographs: list[Row] = []
    particles: list[Row] = []
    for index, views in enumerate(particle_views()):
        stem, defocus = f"mic{index + 1}", 15000 + 1000 * index
        pixels, places = expose(views, defocus, index)
        shared = {"MicrographName": f"Micrographs/{stem}.mrc", "OpticsGroup": 1}
        shared |= {"DefocusU": defocus, "DefocusV": defocus, "DefocusAngle": 0}
        picks = [{"CoordinateX": x, "CoordinateY": y} for x, y in places]
        cryokern.save(f"Micrographs/{stem}.mrc", pixels, pixel_size=PIXEL_SIZE)
        write_star(f"Micrographs/{stem}_pick.star", picks=picks)
        micrographs.append(shared)

        # As RELION's extraction leaves them by default.
        steps = [cryokern.Normalize(3 * BOX // 8), cryokern.Invert()]
        stack = f"Extract/{stem}.mrcs"
        cryokern.save(stack, cryokern.extract(pixels, places, BOX, steps), pixel_size=PIXEL_SIZE)
        for number, pick in enumerate(picks, 1):
            particles.append({"ImageName": f"{number:06}@{stack}", **pick, **shared})
        print(f"{FLAWS[index % len(FLAWS)].__name__} in {index + 1}@{stack}")

    optics = OPTICS | {"MicrographPixelSize": PIXEL_SIZE}
    write_star("micrographs_ctf.star", optics=[optics], micrographs=micrographs)
    optics = OPTICS | {"ImagePixelSize": PIXEL_SIZE, "ImageSize": BOX, "ImageDimensionality": 2}
    write_star("Extract/particles.star", optics=[optics], particles=particles)
    for half in 1, 2:
        flags = f"--volume --angpix 1.2 --bfactor 100 --noise 0.05 --seed {half}"
        simulate(Path(f"Refine3D/half{half}.mrc"), flags)


def main() -> None:
    parser = argparse.ArgumentParser(description="Simulate micrographs, particles and half maps.")
    parser.add_argument("folder", type=Path, help="to make")
    folder = parser.parse_args().folder
    if folder.exists():
        parser.error(f"{folder} exists already")
    folder.mkdir(parents=True)
    os.chdir(folder)
    write_project()


if __name__ == "__main__":
    main()
