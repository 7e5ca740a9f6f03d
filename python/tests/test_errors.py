"""Bad input raises an exception that says what to do; doubtful images never pass in silence."""

import numpy as np
import pytest
from formulas import assert_close, masked

import cryokern as crk


def test_a_wrong_dtype(place, stack):
    with pytest.raises(TypeError, match=r"float64 and must be float32 or float16; pass images\."):
        crk.soft_mask(place.put(stack.astype(np.float64)), 10)


def test_a_wrong_layout(place, stack):
    with pytest.raises(ValueError, match=r"not C-contiguous.*pass .*contiguous"):
        crk.Plan((32, 32), [], backend=place.backend).run(place.put(stack)[::2])


def run(images, step, **arguments):
    return crk.Plan((32, 32), [step]).run(images, **arguments)


def read_only(images):
    return np.frombuffer(images.tobytes(), np.float32).reshape(images.shape)


MISTAKES = [
    (lambda x: crk.soft_mask(x.astype(">f4"), 9), TypeError, "astype"),
    (lambda x: crk.soft_mask(x.tolist(), 9), TypeError, "numpy.asarray"),
    (lambda x: crk.soft_mask(x[0, 0], 9), ValueError, "at least 2 axes"),
    (lambda x: crk.soft_mask(x[:, :5, :5].copy(), 1), ValueError, "volume=True or volume=False"),
    (lambda x: crk.soft_mask(x, 9, out=x[:4]), ValueError, r"must have \(5, 32, 32\)"),
    (lambda x: crk.soft_mask(x, 9, out=read_only(x)), ValueError, "read-only"),
    (lambda x: crk.soft_mask(x[:4], 9, out=x[1:]), crk.ArgumentError, "overlap"),
    (lambda x: crk.soft_mask(x, 9, -1), crk.ArgumentError, "edge width is -1"),
    (lambda x: crk.soft_mask(x, np.nan), crk.ArgumentError, "radius is nan"),
    (lambda x: crk.soft_mask(x, [9, 9]), ValueError, r"radius has shape \(2,\)"),
    (lambda x: crk.soft_mask(x, 9, center=[1, 2, 3, 4]), ValueError, r"center is \(x, y\)"),
    (lambda x: crk.soft_mask(x, 9, psi=30), ValueError, "tube_radius"),
    (lambda x: crk.soft_mask(x, 9, fill="zero"), ValueError, "give a number"),
    (lambda x: crk.soft_mask(x, 9, fill=x[0]), ValueError, "fill_images has shape"),
    (lambda x: crk.soft_mask(x, 9, seed=-1), ValueError, "seed is -1"),
    (lambda x: crk.soft_mask(x, 9, threads=2**32), ValueError, "out of range"),
    (lambda x: crk.soft_mask(x, 9, backend="gpu"), ValueError, "one of auto, cuda"),
    (lambda x: crk.soft_mask(x, 9, centre=(1, 1)), TypeError, "'centre'"),
    (lambda x: crk.apply_mask(x, np.ones((16, 16))), ValueError, "weights have shape"),
    (lambda x: crk.apply_mask(x, x[0]), crk.ArgumentError, "must lie in 0..1"),
    (lambda x: crk.lowpass(x, 8), ValueError, "pixel_size"),
    (lambda x: crk.lowpass(x, 8, 0), ValueError, "pixel_size is 0"),
    (lambda x: crk.lowpass(x, 8, 1, shell=4), ValueError, "either"),
    (lambda x: crk.resize(x, 15), crk.ArgumentError, "even"),
    (lambda x: crk.window(x, (4, 4, 4)), ValueError, "does not suit"),
    (lambda x: crk.process(x, [crk.Invert]), TypeError, "not a step"),
    (lambda x: crk.Plan(x.shape, []), ValueError, "that of one image"),
    (lambda x: crk.lowpass(x, 1.3, 8), ValueError, "finer than Nyquist"),
    (lambda x: crk.process(x, [crk.Mask(np.ones(5))]), ValueError, "PER_IMAGE"),
    (lambda x: run(x[:, :16].copy(), crk.Invert()), ValueError, r"must end in \(32, 32\)"),
    (lambda x: run(x, crk.Mask(crk.PER_IMAGE)), ValueError, "needs radius="),
    (lambda x: run(x, crk.Mask(9), radius=[9] * 5), ValueError, "no step .* takes radius="),
    (lambda x: run(x, crk.Mask(9), background_values=x[0, 0, :5]), ValueError, "no step"),
    (lambda x: run(x, crk.Mask(9, tube_radius=3, psi=crk.PER_IMAGE, tilt=5)), ValueError, "too"),
    (lambda x: crk.Report().coverage(), ValueError, "report="),
]


@pytest.mark.parametrize(("mistake", "error", "advice"), MISTAKES)
def test_a_mistake_is_explained_and_changes_nothing(stack, mistake, error, advice):
    before = stack.copy()
    with pytest.raises(error, match=advice):
        mistake(stack)
    assert np.array_equal(stack, before)


def test_a_nan_names_its_image_and_the_others_are_kept(place, stack):
    stack[3, 0, 0] = np.nan
    report = crk.Report()
    with pytest.raises(crk.NonFiniteError, match="image 103 ") as caught:
        crk.soft_mask(place.put(stack), 10, first_image=100, report=report)
    assert caught.value.status == crk.Status.NONFINITE
    good = report[0]["flags"] & crk.Flag.NONFINITE == 0
    assert good.tolist() == [True, True, True, False, True]
    assert_close(place.get(caught.value.output)[good], masked(stack[good], 10, 5))


def test_statistics_of_the_others_survive_a_nan(stack):
    stack[0, 0, 0] = np.inf
    with pytest.raises(crk.NonFiniteError) as caught:
        crk.statistics(stack, 10)
    assert np.array_equal(caught.value.output[1:], crk.statistics(stack[1:], 10))


def test_every_call_warns_of_a_blank_image(place, stack):
    stack[1] = 7
    for _ in range(2):
        with pytest.warns(crk.ImageWarning, match="constant background") as caught:
            crk.normalize(place.put(stack), 10)
        assert caught[0].filename == __file__
    assert np.isfinite(place.get(crk.normalize(place.put(stack[2:]), 10))).all()


def test_a_mask_beyond_the_box_warns(place, stack):
    with pytest.warns(crk.ImageWarning, match="no background"):
        output = crk.soft_mask(place.put(stack), 200)
    assert np.array_equal(place.get(output), stack)


def test_cuda_never_falls_back(stack):
    with pytest.raises(crk.DeviceError, match=r"driver|GPU|nvcc"):
        crk.soft_mask(stack, 10, backend="cuda", device=999)


def test_autograd_is_not_deceived(stack):
    torch = pytest.importorskip("torch")
    scale, images = torch.ones(1, requires_grad=True), torch.tensor(stack)
    loss = (images * scale).sum()
    crk.soft_mask(images, 10, out=images)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_a_tensor_without_memory(stack):
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match="is on meta"):
        crk.soft_mask(torch.empty(8, 8, device="meta"), 2)
