"""Normalisation, resizing and windowing beside relion_preprocess."""

import numpy as np
import pytest
from project import EVEN_STACK, ODD_STACK, REAL_STACK, STACKS, assert_agree, for_each, star_block


@for_each(STACKS)
@pytest.mark.parametrize(
    ("ours", "theirs"), [("", ""), ("--no-ramp", "--no_ramp"), ("--invert", "--invert_contrast")]
)
def test_normalize(project, sample, ours, theirs):
    project.take(sample)
    radius = sample.fraction(0.375)
    assert_agree(
        project.process(sample, f"--normalize --bg-diameter {2 * radius}px {ours}"),
        project.preprocess(f"--norm --bg_radius {radius} {theirs}"),
    )


@for_each([ODD_STACK, REAL_STACK])
def test_a_radius_from_angstroms_rounds_down(project, sample):
    project.take(sample)
    radius = sample.fraction(0.3)
    diameter = 2 * (radius + 0.8) * sample.angpix
    assert_agree(
        project.process(sample, f"--normalize --bg-diameter {diameter:.3f}A"),
        project.preprocess(f"--norm --bg_radius {radius}"),
    )


@for_each(STACKS)
@pytest.mark.parametrize(
    ("ours", "theirs"), [("--resize", "--scale"), ("--window", "--window")], ids=str
)
@pytest.mark.parametrize("factor", [0.6, 1.3])
def test_new_box(project, sample, ours, theirs, factor):
    project.take(sample)
    box = 2 * sample.fraction(factor / 2)
    assert_agree(project.process(sample, f"{ours} {box}"), project.preprocess(f"{theirs} {box}"))


@for_each(STACKS)
def test_resize_window_and_normalize(project, sample):
    """RELION misplaces the window if it also scales, so it gets two commands."""
    project.take(sample)
    size, box, radius = 2 * sample.fraction(0.4), 2 * sample.fraction(0.3), sample.fraction(0.25)
    project.preprocess(f"--scale {size}", out="scaled.mrcs")
    assert_agree(
        project.process(
            sample, f"--resize {size} --window {box} --normalize --bg-diameter {2 * radius}px"
        ),
        project.preprocess(f"--window {box} --norm --bg_radius {radius}", source="scaled.mrcs"),
    )


def replaced_pixels(before, after):
    """Without a ramp, all other pixels of an image lie on one straight line."""
    order = np.argsort(before, axis=None)
    low, high = order[order.size // 4], order[3 * order.size // 4]
    slope = (after.flat[high] - after.flat[low]) / (before.flat[high] - before.flat[low])
    return np.abs(after - after.flat[low] - slope * (before - before.flat[low])) > 1e-4


@for_each([EVEN_STACK, ODD_STACK, REAL_STACK])
@pytest.mark.parametrize("colours", [["white"], ["black"], ["white", "black"]], ids="+".join)
def test_the_same_pixels_are_dust(project, sample, colours):
    """Their new values come from different generators."""
    before = project.read(project.take(sample))
    radius = sample.fraction(0.375)
    our_dust = " ".join(f"--{colour}-dust 2.5" for colour in colours)
    their_dust = " ".join(f"--{colour}_dust 2.5" for colour in colours)
    ours = project.process(sample, f"--normalize --no-ramp --bg-diameter {2 * radius}px {our_dust}")
    theirs = project.preprocess(f"--norm --no_ramp --bg_radius {radius} {their_dust}")
    for image, our_image, their_image in zip(before, ours, theirs, strict=True):
        dust = replaced_pixels(image, their_image)
        assert 0 < dust.mean() < 0.2
        assert np.array_equal(replaced_pixels(image, our_image), dust)


def test_a_blank_image_keeps_its_place(project):
    images = project.read(project.take(EVEN_STACK))
    images[2] = 0
    project.write("in.mrcs", images, EVEN_STACK.angpix)
    assert_agree(
        project.process(EVEN_STACK, "--normalize --bg-diameter 48px"),
        project.preprocess("--norm --bg_radius 24"),
    )


def test_helical_background(project):
    """RELION uses a tube only as it extracts. Its STAR file then gives both programs the angles."""
    project.cryokern("simulate micrograph.mrc --count 1 --box 256 --angpix 2")
    optics = {"MicrographPixelSize": 2, "MicrographOriginalPixelSize": 2}
    project.write_star("in.star", optics, "micrographs", {"MicrographName": ["micrograph.mrc"]})
    segments = {
        "CoordinateX": [60, 128, 190, 100],
        "CoordinateY": [70, 128, 180, 200],
        "HelicalTubeID": [1, 2, 3, 4],
        "AngleTiltPrior": [90] * 4,
        "AnglePsiPrior": [0, 33, -71.5, 140],
        "HelicalTrackLengthAngst": [0] * 4,
        "AnglePsiFlipRatio": [0.5] * 4,
    }
    (project.folder / "micrograph_picked.star").write_text(star_block("", segments))
    for name, flags in [("raw", ""), ("theirs", "--norm --bg_radius 24")]:
        project.relion(
            "preprocess --i in.star --coord_dir ./ --coord_suffix _picked.star --extract "
            f"--extract_size 64 --helix --helical_outer_diameter 50 --part_dir {name}/ "
            f"--part_star {name}.star {flags}"
        )
    project.cryokern("process raw.star ours/out.star --normalize --bg-tube-diameter 50A")
    (stack,) = (project.folder / "ours").rglob("*.mrcs")
    assert_agree(project.read(stack), project.read("theirs/micrograph.mrcs"))
