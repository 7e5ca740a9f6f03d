"""Extraction, shifts and the CTF, against their formulas."""

import formulas
import numpy as np
import pytest
from formulas import assert_close, ctf_gains, filtered, masked, shifted, worked_example

import cryokern as crk

MICROSCOPE = {"voltage": 300, "spherical_aberration": 2.7, "amplitude_contrast": 0.1}
DEFOCI = np.array(
    [[9e3, 8.5e3, 10], [2e4, 1.9e4, 30], [3e4, 3.1e4, -70], [7e3, 7e3, 0], [5e3, 6e3, 95]]
)
CTFS = crk.CTF(*DEFOCI.T, **MICROSCOPE)
SHIFTS = [(0, 0), (3, -2), (-31, 5), (1, 1), (32, 0)]
# Within the micrograph, across each of its edges, and with its centre beyond one.
COORDINATES = [(30.9, 20.2), (1.9, 25), (68, 48.5), (33, 0), (-2.7, 10)]


@pytest.fixture
def micrograph():
    return np.random.default_rng(2).normal(3, 1, (50, 70)).astype(np.float32)


def test_the_worked_ctf(place):
    image, ctf = place.put(worked_example(32, 32)), crk.CTF(20000, 19000, 30, **MICROSCOPE)
    assert place.get(crk.phase_flip(image, ctf, 1.5))[3, 5] == pytest.approx(10.442576, abs=1e-4)
    premultiplied = place.get(crk.premultiply_ctf(image, ctf, 1.5))
    assert premultiplied[3, 5] == pytest.approx(0.174613, abs=1e-4)


def test_each_image_has_its_own_ctf(place, stack):
    gains = np.stack([ctf_gains(32, 1.5, *defocus) for defocus in DEFOCI])
    output = crk.phase_flip(place.put(stack), CTFS, 1.5)
    assert_close(place.get(output), filtered(stack, np.sign(gains)))
    with crk.Plan((32, 32), [crk.PremultiplyCTF(1.5)], backend=place.backend) as plan:
        for part in slice(0, 3), [4, 1], 2:
            output = plan.run(place.put(stack[part]), ctf=CTFS[part])
            assert_close(place.get(output), filtered(stack[part], gains[part]))


def test_every_field_of_a_ctf_counts(place, stack):
    ctf = crk.CTF(6000, **MICROSCOPE, phase_shift=20, bfactor=30, scale=[1, 2, 3, 4, 5])
    output = crk.premultiply_ctf(place.put(stack), ctf, 2, intact_first_peak=True)
    gains = ctf_gains(32, 2, 6000, 6000, 0, phase=20, b=30, intact=True)
    assert_close(place.get(output), filtered(stack, gains) * np.arange(1, 6)[:, None, None])


def test_one_shift_for_all_and_one_for_each(place, stack):
    output = crk.shift(place.put(stack), (3, -2), 0.5)
    assert_close(place.get(output), np.stack([0.5 * shifted(image, 3, -2) for image in stack]))
    images, scales = place.put(stack), [1, -2, 3, 0, 1]
    assert crk.shift(images, SHIFTS, scales, out=images) is images
    expected = [s * shifted(image, *by) for image, by, s in zip(stack, SHIFTS, scales, strict=True)]
    assert_close(place.get(images), np.stack(expected))


def test_a_map_shifts_along_z(place):
    volume = worked_example(6, 7, 8)
    output = place.get(crk.shift(place.put(volume), (0, 0, 2), volume=True))
    assert np.array_equal(output, np.concatenate([np.zeros((2, 7, 8)), volume[:4]]))


def test_process_takes_the_settings_of_a_run(place, stack):
    steps = [crk.Shift(crk.PER_IMAGE), crk.Mask(crk.PER_IMAGE, fill=0)]
    output = crk.process(place.put(stack), steps, shift=SHIFTS, radius=[9] * 5)
    moved = np.stack([shifted(image, *by) for image, by in zip(stack, SHIFTS, strict=True)])
    assert_close(place.get(output), masked(moved, 9, 5, 0))


def test_boxes_repeat_the_edge(place, micrograph):
    boxes = place.get(crk.extract(place.put(micrograph), COORDINATES, 6))
    assert np.array_equal(boxes[1, 3], micrograph[25, [0, 0, 0, 1, 2, 3]])
    expected = np.stack([formulas.box(micrograph, *at, 6, mode="edge") for at in COORDINATES])
    assert np.array_equal(boxes, expected)


def test_coordinates_give_the_leading_axes(place, micrograph):
    source = place.put(micrograph)
    for coordinates, axes in ((9, 9), ()), ([], (0,)), (np.ones((2, 3, 2)), (2, 3)):
        assert tuple(crk.extract(source, coordinates, 6).shape) == (*axes, 6, 6)


def test_steps_follow_an_extraction(place, micrograph):
    steps = [crk.Resize(12), crk.Mask(3, 2)]
    boxes = np.stack([formulas.box(micrograph, *at, 24, mode="edge") for at in COORDINATES])
    output = crk.extract(place.put(micrograph), COORDINATES, 24, steps)
    assert_close(place.get(output), crk.process(boxes, steps, backend="reference"))


def test_a_plan_extracts_from_one_micrograph_after_another(place, micrograph):
    with crk.Plan((50, 70), [crk.Extract((8, 10), fill=-1)], backend=place.backend) as plan:
        assert plan.output_shape == (8, 10)
        for source, count in (micrograph, 5), (2 * micrograph, 2):
            output = plan.run(place.put(source), coordinates=COORDINATES[:count])
            boxes = [formulas.box(source, *at, 10, constant_values=-1) for at in COORDINATES]
            assert np.array_equal(place.get(output), np.stack(boxes)[:count, 1:9])
        assert sum(plan.coverage()) == 7 * 80


@pytest.mark.parametrize(
    ("step", "gain_of", "padded_size"),
    [(crk.PhaseFlip(1.5), np.sign, None), (crk.PremultiplyCTF(1.5), np.positive, 32)],
)
def test_the_ctf_is_applied_to_each_box(place, micrograph, step, gain_of, padded_size):
    settings = {"ctf_step": step, "ctf": CTFS, "padded_size": padded_size}
    output = crk.extract(place.put(micrograph), COORDINATES, 20, [crk.Invert()], **settings)
    gains = [gain_of(ctf_gains(padded_size or 20, 1.5, *defocus)) for defocus in DEFOCI]
    pairs = zip(COORDINATES, gains, strict=True)
    expected = [formulas.filtered_box(micrograph, *at, 20, gain) for at, gain in pairs]
    assert_close(place.get(output), -np.stack(expected))


FLIP = {"ctf_step": crk.PhaseFlip(1), "ctf": CTFS[0]}
MISTAKES = [
    (lambda x: crk.phase_flip(x, CTFS[:4], 1), ValueError, r"defocus_u has shape \(4,\)"),
    (lambda x: crk.phase_flip(x, 9000, 1), TypeError, "must be a cryokern.CTF"),
    (lambda x: crk.phase_flip(x, CTFS, 0), ValueError, "pixel_size is 0"),
    (lambda x: crk.phase_flip(x, crk.CTF(np.nan, **MICROSCOPE), 1), ValueError, "defocus_u is nan"),
    (lambda x: crk.phase_flip(x, crk.CTF(1, **MICROSCOPE, scale=0), 1), ValueError, "scale is 0"),
    (lambda x: crk.process(x, [crk.PhaseFlip(1)]), ValueError, "needs ctf="),
    (lambda x: crk.process(x, [crk.Invert()], ctf=CTFS), ValueError, "no step .* takes ctf="),
    (lambda x: crk.shift(x, (0.5, 0)), crk.ArgumentError, "whole pixels"),
    (lambda x: crk.shift(x, 3), ValueError, r"shift is \(x, y\)"),
    (lambda x: crk.shift(x, SHIFTS[:4]), ValueError, r"must have \(5, 2\)"),
    (lambda x: crk.shift(x, (1, 1), 0), ValueError, "scale of 0"),
    (lambda x: crk.extract(x, [(9, 9)], 6), ValueError, "one micrograph"),
    (lambda x: crk.extract(x[0], [1, 2, 3, 4], 6), ValueError, "coordinates has shape"),
    (lambda x: crk.extract(x[0], [(9, 9), (35, 9)], 6), ValueError, "image 1: .* wholly outside"),
    (lambda x: crk.extract(x[0], [(9, 9)], 32, out=x[1:]), ValueError, r"must have \(1, 32, 32\)"),
    (lambda x: crk.extract(x[0], (9, 9), 32, out=x[0]), crk.ArgumentError, "overlap"),
    (lambda x: crk.extract(x[0], (9, 9), 6, padded_size=8), ValueError, "ctf_step"),
    (lambda x: crk.extract(x[0], (9, 9), 6, padded_size=4, **FLIP), ValueError, "at least size"),
    (lambda x: crk.extract(x[0], (9, 9), 6, padded_size=9, **FLIP), ValueError, "even"),
    (lambda x: crk.extract(x[0], (35, 9), 6, padded_size=20, **FLIP), ValueError, "wholly outside"),
    (lambda x: crk.Plan((32, 32), [crk.Extract(6)]).run(x[0]), ValueError, "needs coordinates="),
    (lambda x: crk.Plan((32, 32), [crk.Extract(6, "noise")]), ValueError, "'edge' or 'values'"),
    (lambda x: crk.Plan((32, 32), [crk.RepeatEdge(6)]), ValueError, "follow an extraction"),
]


@pytest.mark.parametrize(("mistake", "error", "advice"), MISTAKES)
def test_a_mistake_is_explained(stack, mistake, error, advice):
    with pytest.raises(error, match=advice):
        mistake(stack)


def test_settings_on_a_gpu_are_refused(gpu, stack):
    with pytest.raises(TypeError, match="shift is on a GPU"):
        crk.shift(gpu.put(stack), gpu.put(np.array(SHIFTS)))
