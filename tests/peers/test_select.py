"""select finds flaws that were planted in particles, before and after RELION normalises them."""

import csv

import numpy as np
import pytest

COUNT, EACH = 700, 12


def coordinates(image):
    """In boxes, from the centre."""
    side = len(image)
    return (np.mgrid[:side, :side] - side // 2) / side


def ice(image, noise, random):
    """A dark ball on or beside the particle, 3 to 5 deviations of the noise deep."""
    y, x = coordinates(image) - random.uniform(-0.25, 0.25, (2, 1, 1))
    thickness = np.sqrt(np.clip(1 - (x**2 + y**2) / random.uniform(0.12, 0.25) ** 2, 0, 1))
    image -= random.uniform(3, 5) * noise * thickness


def hot_pixel(image, noise, random):
    image[tuple(random.integers(len(image), size=2))] += random.uniform(15, 40) * noise


def carbon_edge(image, noise, random):
    """A fifth to half of the box is darker, by 2 to 3 deviations of the noise, and grainier."""
    y, x = coordinates(image)
    angle = random.uniform(0, 2 * np.pi)
    covered = x * np.cos(angle) + y * np.sin(angle) > random.uniform(0, 0.3)
    image += covered * noise * random.normal(-random.uniform(2, 3), 0.7, image.shape)


def dropped_rows(project, stack):
    project.cryokern(f"select {stack} good.star --reasons reasons.csv")
    with open(project.folder / "reasons.csv", newline="") as file:
        return {int(line["row"]) - 1 for line in csv.DictReader(file)}


@pytest.mark.parametrize(("box", "noise", "seed"), [(56, 0.7, 101), (80, 1, 102), (100, 3, 103)])
def test_planted_flaws_go_and_under_a_hundredth_of_the_rest(project, box, noise, seed):
    project.cryokern(f"simulate in.mrcs --count {COUNT} --box {box} --noise {noise} --seed {seed}")
    images = project.read("in.mrcs")
    random = np.random.default_rng(seed)
    planted = dict(
        zip(random.permutation(COUNT).tolist(), EACH * [ice, hot_pixel, carbon_edge], strict=False)
    )
    for row, flaw in planted.items():
        flaw(images[row], noise, random)
    # Each micrograph of 50 particles has a dose of its own.
    doses = np.repeat(random.normal(100, 5, COUNT // 50), 50)[:, None, None]
    project.write("raw.mrcs", doses + np.sqrt(doses) * images / noise, 2)
    flags = f"--norm --bg_radius {3 * box // 8} --invert_contrast"
    project.preprocess(flags, "raw.mrcs", "normalised.mrcs")
    project.cryokern("process normalised.mrcs half.mrcs --float16")

    for stack in "raw.mrcs", "normalised.mrcs", "half.mrcs":
        dropped = dropped_rows(project, stack)
        assert [flaw.__name__ for row, flaw in planted.items() if row not in dropped] == [], stack
        assert len(dropped - planted.keys()) < 0.01 * (COUNT - len(planted)), stack
