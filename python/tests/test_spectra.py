"""Gains, spectra, whitening, and noise with a given spectrum and key."""

import pickle

import numpy as np
import pytest
from formulas import (
    assert_close,
    distances,
    filtered,
    noise_spectra,
    power_spectra,
    shells,
    whitened,
    worked_example,
)

import cryokern as crk

GROUPS = np.array([2, 0, 2, 2, 0])
TABLES = np.random.default_rng(4).uniform(0.5, 2, (3, 24))
FILLS = ["noise", crk.ColoredNoise(TABLES[0]), crk.SpectrumNoise(TABLES[0, :17] / 2048)]


def assert_same_spectra(actual, expected):
    """Shell by shell. Amplitudes err by a share of the mean level, which weak shells must bear."""
    assert actual.shape == expected.shape
    assert np.all(np.abs(np.sqrt(actual) - np.sqrt(expected)) <= 1e-5 * np.sqrt(expected) + 1e-6)


def test_a_gain_for_all_and_for_each_group(place, stack):
    assert crk.shell_count((32, 32)) == 24
    output = crk.apply_gain(place.put(stack), TABLES[1, :9])
    assert_close(place.get(output), filtered(stack, np.pad(TABLES[1, :9], (0, 15))[shells(32)]))
    for group in GROUPS, 1:
        output = crk.apply_gain(place.put(stack), TABLES, group=group)
        assert_close(place.get(output), filtered(stack, TABLES[group][..., shells(32)]))


def test_a_table_is_copied_compared_by_value_and_pickled(stack):
    table = TABLES[0].astype(np.float32)
    step, first = crk.Gain(table), crk.apply_gain(stack, table)
    table *= 2
    assert_close(crk.apply_gain(stack, table), 2 * first)
    assert step == crk.Gain(TABLES[0]) != crk.Gain(TABLES[:1])
    assert crk.ColoredNoise(table) != crk.SpectrumNoise(table)
    plan = pickle.loads(pickle.dumps(crk.Plan((32, 32), [step], backend="cpu")))
    assert np.array_equal(plan.run(stack), first)


def test_no_step_shows_an_array_that_could_change_behind_its_cached_plan():
    for step in crk.Gain([1, 2]), crk.ColoredNoise([1, 2]), crk.WeightMask(np.eye(4)):
        shown = [value for name, value in vars(step).items() if not name.startswith("_")]
        assert not any(isinstance(value, np.ndarray) for value in shown)


@pytest.mark.parametrize("sums", [False, True])
def test_each_images_power_spectrum(place, stack, sums):
    spectra = crk.power_spectrum(place.put(stack), shell_sums=sums)
    assert_same_spectra(place.get(spectra), power_spectra(stack, sums))


def test_the_worked_spectra(place):
    image = place.put(worked_example(32, 32))
    power = crk.noise_spectrum(image, 10, 3)
    assert power[:4] == pytest.approx([0.444107, 0.444107, 0.209671, 0.087717], abs=4e-6)
    assert place.get(crk.whiten(image, 10, 3))[3, 5] == pytest.approx(-0.245299, abs=1e-4)
    power = place.get(crk.power_spectrum(place.put(worked_example(32, 32, 32)), volume=True))
    assert power[:3] == pytest.approx([98.757546, 0.187667, 0.016636], rel=1e-5, abs=1e-6)


def test_a_plan_sums_spectra_by_group_over_its_runs(place, stack):
    steps = [crk.Window(24), crk.NoiseSpectrum(6, 3, groups=3)]
    expected = noise_spectra(stack[:, 4:28, 4:28], 6, 3)
    with crk.Plan((32, 32), steps, backend=place.backend) as plan:
        spectra = place.put(np.full((2, plan.shells), np.nan, np.float32))
        plan.run(place.put(stack[:2]), group=GROUPS[:2], spectra=spectra, wait=False)
        plan.run(place.put(stack[2:]), group=GROUPS[2:], wait=False)
        assert [plan.spectrum(group).images for group in range(3)] == [2, 0, 3]
        assert_same_spectra(plan.spectrum(2).power, expected[GROUPS == 2].mean(0))
        assert_same_spectra(place.get(spectra), expected[:2])


def test_each_call_measures_and_whitens_its_own_groups(place, stack):
    for images in stack, stack**2 / 6:
        means = [noise_spectra(images[group == GROUPS], 8, 3).mean(0) for group in (0, 2)]
        power = crk.noise_spectrum(place.put(images), 8, 3, group=GROUPS)
        assert_same_spectra(power, np.stack([means[0], np.zeros(24), means[1]]))
        output = place.get(crk.whiten(place.put(images), 8, 3, group=GROUPS))
        for group in 0, 2:
            assert_close(output[group == GROUPS], whitened(images[group == GROUPS], power[group]))


def test_known_noise_is_recovered_and_whitened(place):
    truth = 1 + 9 / (
        1 + (np.hypot(*np.meshgrid(np.arange(33), np.fft.fftfreq(64, 1 / 64))) / 8) ** 2
    )
    white = np.random.default_rng(5).standard_normal((2, 1000, 64, 64), np.float32)
    sample, fresh = filtered(white, np.sqrt(truth)).astype(np.float32)
    power = crk.noise_spectrum(place.put(sample), 20, 5)
    expected = [truth[shells(64) == shell].mean() / 64**2 for shell in range(4, 41)]
    assert power[4:41] == pytest.approx(expected, rel=0.05)
    output = crk.apply_gain(place.put(fresh), crk.whitening_gain(power, (64, 64)))
    assert place.get(output).var(dtype=np.float64) == pytest.approx(1, abs=0.01)


def test_blank_images_are_not_whitened(place):
    images = np.full((2, 32, 32), 3, np.float32)
    with pytest.warns(crk.ImageWarning, match="not whitened"):
        assert_close(place.get(crk.whiten(place.put(images), 8)), images)


def test_a_nan_stays_out_of_the_spectrum(place, stack):
    stack[0, 0, 0] = np.nan
    with pytest.raises(crk.NonFiniteError, match="image 0 ") as caught:
        crk.noise_spectrum(place.put(stack), 8, 3)
    power = caught.value.output
    assert_same_spectra(power, noise_spectra(stack[1:], 8, 3).mean(0))
    with pytest.raises(crk.NonFiniteError, match="image 0 ") as caught:
        crk.whiten(place.put(stack), 8, 3)
    assert_close(place.get(caught.value.output)[1:], whitened(stack[1:], power))


def test_relions_fill_has_the_variance_of_its_groups_spectrum(place):
    """Unit white noise leaves 0.794312 within Nyquist. 100 images measure that to about 0.3%."""
    fill = crk.SpectrumNoise(np.outer([1, 4], np.full(33, 1 / (2 * 64**2))))
    images, group = place.put(np.full((200, 64, 64), 7, np.float32)), np.arange(200) % 2
    output = place.get(crk.soft_mask(images, 3, 1, fill=fill, group=group))
    assert np.all(output[:, 32, 32] == 7)
    squares = output[:, distances((64, 64)) >= 4] ** 2
    assert [squares[::2].mean(), squares[1::2].mean() / 4] == pytest.approx(
        [0.794312] * 2, rel=0.015
    )


def test_a_colored_fill_has_its_tables_shape_and_the_backgrounds_level(place):
    """The weakest of these shells has 10 coefficients in each of 1000 images: 1% of error."""
    images = np.random.default_rng(6).normal(3, 2, (1000, 32, 32)).astype(np.float32)
    fill = crk.ColoredNoise(TABLES[0])
    with pytest.warns(crk.ImageWarning, match="empty"):
        output = place.get(crk.apply_mask(place.put(images), np.zeros((32, 32)), fill=fill))
    assert [output.mean(), output.std()] == pytest.approx([3, 2], rel=0.01)
    ratios = (power_spectra(output).mean(0) / TABLES[0])[3:21]
    assert ratios == pytest.approx(ratios.mean(), rel=0.06)


@pytest.mark.parametrize("fill", FILLS)
def test_a_shuffled_batch_gets_each_images_own_noise(place, stack, fill):
    expected = place.get(crk.soft_mask(place.put(stack), 8, fill=fill, first_image=10))
    order = np.array([3, 0, 4])
    images, keys = place.put(stack[order]), order + 10
    for given in keys, keys.tolist(), keys.astype(np.uint64), np.int32(keys), place.put(keys):
        output = crk.soft_mask(images, 8, fill=fill, keys=given)
        assert np.array_equal(place.get(output), expected[order])
    assert not np.array_equal(place.get(crk.soft_mask(images, 8, fill=fill)), expected[order])


def test_all_64_bits_of_a_key_count(place, stack):
    images = place.put(np.stack([stack[0]] * 4))
    output = place.get(
        crk.soft_mask(images, 8, fill="noise", keys=[-1, 2**64 - 1, 2**64 - 2, 2**63 - 1])
    )
    assert [np.array_equal(image, output[0]) for image in output] == [True, True, False, False]


def test_queued_runs_keep_their_own_uploaded_keys(gpu, stack):
    images = gpu.put(stack)
    with crk.Plan((32, 32), [crk.Mask(8, fill="noise")], backend="cuda") as plan:
        outputs = [plan.run(images, keys=range(n, n + 5), wait=False) for n in range(20)]
        plan.finish()
        for n, output in enumerate(outputs):
            assert np.array_equal(gpu.get(output), gpu.get(plan.run(images, first_image=n)))


def test_keys_on_a_gpu_are_checked(gpu, stack):
    with pytest.raises(TypeError, match="int64 or uint64"):
        crk.soft_mask(gpu.put(stack), 8, keys=gpu.put(np.arange(5, dtype=np.int32)))
    with pytest.raises(ValueError, match=r"keys has shape \(4,\)"):
        crk.soft_mask(gpu.put(stack), 8, keys=gpu.put(np.arange(4)))
    with pytest.raises(ValueError, match="keys is on GPU 0 but the images are in host memory"):
        crk.soft_mask(stack, 8, keys=gpu.put(np.arange(5)))


def measuring(**settings):
    return crk.Plan((32, 32), [crk.PowerSpectrum(**settings)])


MISTAKES = [
    (lambda x: crk.apply_gain(x, 2), ValueError, "a value for each shell"),
    (lambda x: crk.apply_gain(x, np.ones(25)), crk.ArgumentError, "25 shells"),
    (lambda x: crk.apply_gain(x, [1, np.nan]), crk.ArgumentError, "nan at shell 1"),
    (lambda x: crk.apply_gain(x, TABLES), ValueError, "needs group="),
    (lambda x: crk.apply_gain(x, TABLES[0], group=0), ValueError, "no step .* takes group="),
    (lambda x: crk.apply_gain(x, TABLES, group=GROUPS + 1), crk.ArgumentError, "group is 3"),
    (lambda x: crk.apply_gain(x, TABLES, group=GROUPS / 2), TypeError, "give integers"),
    (lambda x: crk.apply_gain(x, TABLES, group=[0, 1]), ValueError, r"group has shape \(2,\)"),
    (lambda x: crk.soft_mask(x, 9, fill=crk.ColoredNoise([-1])), ValueError, "0 or more"),
    (lambda x: crk.soft_mask(x, 9, fill="colored"), ValueError, "a ColoredNoise"),
    (lambda x: crk.soft_mask(x, 9, keys=range(4)), ValueError, r"keys has shape \(4,\)"),
    (lambda x: crk.soft_mask(x, 9, keys=np.ones(5)), TypeError, "integers"),
    (lambda x: crk.soft_mask(x, 9, keys=[2**64] * 5), TypeError, "64 bits"),
    (lambda x: crk.noise_spectrum(x, [9] * 5), ValueError, "one radius for all"),
    (lambda x: crk.noise_spectrum(x, 99), crk.ArgumentError, "no background"),
    (lambda x: crk.power_spectrum(x[:, :9].copy()), crk.ArgumentError, "square or cube"),
    (lambda x: crk.whitening_gain(np.ones(17), (32, 32)), ValueError, "24 shells"),
    (lambda x: crk.shell_count((0, 32)), ValueError, "that of one image"),
    (lambda x: measuring().run(x, spectra=x[0, :5]), ValueError, r"must have \(5, 24\)"),
    (lambda x: measuring(groups=2).spectrum(2), crk.ArgumentError, "no group 2"),
    (lambda x: measuring().spectrum(2**32), ValueError, "out of range"),
    (lambda x: crk.Plan((32, 32), []).spectrum(), ValueError, "measures no spectrum"),
]


@pytest.mark.parametrize(("mistake", "error", "advice"), MISTAKES)
def test_a_mistake_is_explained(stack, mistake, error, advice):
    with pytest.raises(error, match=advice):
        mistake(stack)
