"""Filters, resizing and windowing beside relion_image_handler."""

import pytest
from project import EVEN_MAP, EVEN_STACK, MAPS, REAL_STACK, STACKS, assert_agree, for_each


def filters(angpix):
    """Our flags for each filter, which suit any pixel size."""
    fine, coarse, bfactor = f"{4.1 * angpix:.2f}", f"{9 * angpix:.2f}", round(20 * angpix**2)
    return {
        "low-pass": f"--lowpass {fine}",
        "high-pass": f"--highpass {coarse}",
        "band-pass": f"--lowpass {fine} --highpass {coarse}",
        "wide edge": f"--lowpass {fine} --filter-edge 7",
        "edge past the origin": f"--highpass {coarse} --filter-edge 80",
        "blur": f"--bfactor {bfactor}",
        "sharpen": f"--bfactor {-bfactor} --lowpass {fine}",
    }


@for_each(STACKS + MAPS)
@pytest.mark.parametrize("name", filters(1))
def test_filter(project, sample, name):
    project.take(sample)
    flags = filters(sample.angpix)[name]
    assert_agree(
        project.process(sample, flags),
        project.image_handler(sample, flags.replace("--filter-edge", "--filter_edge_width")),
    )


def test_lowpass_of_real_particles_to_8_angstroms(project):
    project.take(REAL_STACK)
    assert_agree(
        project.process(REAL_STACK, "--lowpass 8A"),
        project.image_handler(REAL_STACK, "--lowpass 8"),
    )


@for_each(STACKS + MAPS)
@pytest.mark.parametrize("factor", [0.6, 1.3])
def test_resize(project, sample, factor):
    project.take(sample)
    box = 2 * sample.fraction(factor / 2)
    angpix = sample.angpix * sample.box / box
    assert_agree(
        project.process(sample, f"--resize {box}"),
        project.image_handler(sample, f"--rescale_angpix {angpix}"),
    )
    assert project.angpix("ours" + sample.suffix) == pytest.approx(angpix, rel=1e-6)


@for_each(STACKS[:3] + MAPS)
@pytest.mark.parametrize("change", [-7, -6, 9, 10])
def test_window(project, sample, change):
    project.take(sample)
    box = sample.box + change
    ours = project.process(sample, f"--window {box}")
    assert (ours == project.image_handler(sample, f"--new_box {box}")).all()


@for_each([EVEN_STACK, REAL_STACK, EVEN_MAP])
def test_all_steps_in_one_command(project, sample):
    project.take(sample)
    shared = f"--bfactor -30 --lowpass {5 * sample.angpix} --highpass {20 * sample.angpix}"
    size, box = sample.box // 2, sample.box // 2 - 4
    assert_agree(
        project.process(sample, f"{shared} --resize {size} --window {box}"),
        project.image_handler(
            sample, f"{shared} --rescale_angpix {2 * sample.angpix} --new_box {box}"
        ),
    )


@for_each([EVEN_STACK, REAL_STACK])
def test_one_pass_replaces_two_programs(project, sample):
    project.take(sample)
    lowpass, radius = f"--lowpass {4 * sample.angpix}", sample.fraction(0.375)
    project.image_handler(sample, lowpass)
    assert_agree(
        project.process(sample, f"{lowpass} --normalize --bg-diameter {2 * radius}px --invert"),
        project.preprocess(
            f"--norm --bg_radius {radius} --invert_contrast", "theirs.mrcs", "both.mrcs"
        ),
    )
