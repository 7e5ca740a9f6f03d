"""Making and applying masks beside relion_mask_create and relion_helix_toolbox."""

import numpy as np
import pytest
from project import MAPS, STACKS, assert_agree, for_each

THEIR_FLAGS = {
    "--threshold": "--ini_threshold",
    "--extend": "--extend_inimask",
    "--edge": "--width_soft_edge",
}


@for_each(MAPS)
@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--extend 3",
        "--edge 4",
        "--extend 3 --edge 6",
        "--extend 2.5 --edge 3.5",
        "--extend -1.5 --edge 2",
        "--extend 2 --edge 3 --invert",
        "--extend 2 --edge 3 --lowpass {resolution}",
    ],
)
def test_make_mask(project, sample, flags):
    threshold = np.quantile(project.read(project.take(sample)), 0.85)
    flags = flags.format(resolution=5 * sample.angpix)
    flags += f" --threshold {threshold:.4g} --angpix {sample.angpix}"
    project.cryokern(f"make-mask in.mrc ours.mrc {flags}")
    theirs = " ".join(THEIR_FLAGS.get(word, word) for word in flags.split())
    project.relion(f"mask_create --i in.mrc --o theirs.mrc {theirs}")
    mask = project.read("theirs.mrc")
    assert mask.min() < mask.max()
    assert_agree(project.read("ours.mrc"), mask)


def relion_sphere(project, sample, radius):
    """Writes sphere.mrc, with an edge of 5 px, and returns it or for a stack its central plane."""
    project.relion(
        f"mask_create --denovo --box_size {sample.box} --outer_radius {radius} "
        "--width_soft_edge 5 --o sphere.mrc"
    )
    sphere = project.read("sphere.mrc")
    return sphere if sample.is_map else sphere[sample.box // 2]


def faded_to_background(images, mask):
    axes = tuple(range(-mask.ndim, 0))
    background = ((1 - mask) * images).sum(axes, keepdims=True) / (1 - mask).sum()
    return mask * images + (1 - mask) * background


@for_each([sample for sample in STACKS + MAPS if sample.box <= 200])
def test_soft_mask_has_relions_weights(project, sample):
    """No RELION program writes this image, which relion_refine makes for --zero_mask."""
    images = project.read(project.take(sample))
    radius = sample.fraction(0.3) + 0.5
    assert_agree(
        project.process(sample, f"--mask-diameter {2 * radius}px"),
        faded_to_background(images, relion_sphere(project, sample, radius)),
    )


@for_each(MAPS)
def test_mask_from_a_file(project, sample):
    project.take(sample)
    relion_sphere(project, sample, sample.fraction(0.25))
    assert_agree(
        project.process(sample, "--mask sphere.mrc --mask-fill 0"),
        project.image_handler(sample, "--multiply sphere.mrc"),
    )


@for_each(MAPS)
def test_sphere_faded_to_zero(project, sample):
    project.take(sample)
    project.relion(
        "helix_toolbox --spherical_mask --i in.mrc --o theirs.mrc --sphere_percentage 0.5 --width 3"
    )
    assert_agree(
        project.process(sample, f"--mask-diameter {sample.box / 2}px --mask-edge 3 --mask-fill 0"),
        project.read("theirs.mrc"),
    )
