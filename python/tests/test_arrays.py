"""Float16, strided arrays, and the arrays that come through DLPack."""

import gc
import pickle
import sys
import weakref

import numpy as np
import pytest
from conftest import PLACES
from formulas import assert_close, masked
from test_gpu import delay

import cryokern as crk

CTF = crk.CTF(9000, voltage=300, spherical_aberration=2.7, amplitude_contrast=0.1)
FLIP = crk.PhaseFlip(3)
# Each takes images of 32 px, and returns images.
CALLS = {
    "mask": lambda x, **k: crk.soft_mask(x, 10, **k),
    "fill values": lambda x, **k: crk.soft_mask(x, 10, fill=x[:, 1, 2], **k),
    "own noise": lambda x, **k: crk.soft_mask(x, 10, fill="noise", keys=[2**40] * len(x), **k),
    "chain": lambda x, **k: crk.process(x, [crk.Resize(20), crk.Normalize(7)], **k),
    "whiten": lambda x, **k: crk.whiten(x, 10, **k),
    "make mask": lambda x, **k: crk.make_mask(x, 3.2, 0, 3, resolution=6, pixel_size=1, **k),
    "pieces": lambda x, **k: crk.make_mask(x, 4, 0, 3, min_piece=0.5, **k),
    "extract": lambda x, **k: crk.extract(x[0], [(3, 9)], 8, ctf_step=FLIP, ctf=CTF, **k),
}
MEASUREMENTS = {
    "background": lambda x: crk.background(x, 10),
    "one background": lambda x: crk.background(x[1], 10),
    "spectrum": lambda x: crk.power_spectrum(x),
    "fsc": lambda x: crk.fsc(x[0], x[1], radius=10).curves,
}


def assert_rounded(actual, exact):
    """Float16 keeps 11 bits, and a float32 result that is off by 1e-5 may round the other way."""
    assert actual.dtype == np.float16
    assert actual.shape == exact.shape
    assert np.all(np.abs(actual - exact) <= 2**-11 * np.abs(exact) + 1e-5 * np.abs(exact).max())


@pytest.mark.parametrize("call", CALLS)
def test_float16_goes_in_and_comes_out(place, stack, call):
    call, halves = CALLS[call], stack.astype(np.float16)
    narrow, wide = place.put(halves), place.put(halves.astype(np.float32))
    exact = place.get(call(wide))
    assert_rounded(place.get(call(narrow)), exact)
    assert_rounded(place.get(call(wide, out_dtype=narrow.dtype)), exact)
    assert_rounded(place.get(call(wide, out=place.put(np.zeros_like(exact, np.float16)))), exact)
    for options in {"out_dtype": np.float32}, {"out": place.put(np.zeros_like(exact))}:
        output = place.get(call(narrow, **options))
        assert output.dtype == np.float32
        assert_close(output, exact)


@pytest.mark.parametrize("call", MEASUREMENTS)
def test_measurements_of_float16_are_float32(place, stack, call):
    call, halves = MEASUREMENTS[call], stack.astype(np.float16)
    measured = place.get(call(place.put(halves)))
    assert measured.dtype == np.float32
    assert_close(measured, call(halves.astype(np.float32)))


def test_a_plan_for_float16(place, stack):
    halves = stack.astype(np.float16)
    images, exact = place.put(halves), masked(np.float64(halves), 10, 5)
    assert_close(crk.statistics(images, 10)["mean"], crk.statistics(np.float32(halves), 10)["mean"])
    options = {"backend": place.backend, "dtype": images.dtype}
    widening = crk.Plan((32, 32), [crk.Mask(10)], out_dtype="float32", **options)
    assert_close(place.get(pickle.loads(pickle.dumps(widening)).run(images)), exact)
    assert crk.Plan((32, 32), [crk.Mask(10)], **options).run(images, images) is images
    assert_rounded(place.get(images), exact)


def test_steps_that_only_measure_still_give_the_dtype_asked_for(place, stack):
    images, steps = place.put(stack.astype(np.float16)), [crk.Statistics(10)]
    wide = place.get(crk.process(images, steps, out_dtype="float32"))
    assert wide.dtype == np.float32
    assert np.array_equal(wide, stack.astype(np.float16))
    plan = crk.Plan((32, 32), steps, dtype="float16", backend=place.backend)
    assert pickle.loads(pickle.dumps(plan)).run(images) is images


def test_a_result_beyond_float16(place, stack):
    images = place.put(stack.astype(np.float16))
    with pytest.raises(crk.NonFiniteError, match="image 3 ") as caught:
        crk.shift(images, (0, 0), [1, 1, 1, 1e5, 1])
    assert np.array_equal(place.get(caught.value.output)[:3], place.get(images)[:3])


def half(images):
    return images.astype(np.float16)


def plan_of(*steps, **options):
    return crk.Plan((32, 32), steps, **options)


MISTAKES = [
    (lambda x: plan_of().run(half(x)), TypeError, "make it with dtype='float16'"),
    (lambda x: plan_of().run(x, half(x)), TypeError, "give out_dtype='float16'"),
    (lambda x: plan_of(dtype=float), TypeError, "dtype is float and must be float32 or float16"),
    (lambda x: plan_of(crk.Extract(8), dtype="float16"), crk.ArgumentError, "cannot be float16"),
    (lambda x: plan_of(crk.FSC(), dtype="float16"), crk.ArgumentError, "cannot be float16"),
    (lambda x: crk.fsc(x, x, out_dtype="float16"), TypeError, "curves"),
    (lambda x: crk.background(x, 9, out_dtype="float16"), TypeError, "measurements are float32"),
    (lambda x: crk.soft_mask(x, 9, out=x, out_dtype="float16"), TypeError, "out has dtype"),
    (lambda x: crk.soft_mask(x[::2], 9, out=x[::2]), ValueError, "out is not C-contiguous"),
    (
        lambda x: plan_of(crk.Mask(9, fill="images"), dtype="float16").run(
            (images := half(x)), fill_images=images
        ),
        TypeError,
        "fill_images has dtype float16 and must be float32;",
    ),
]


@pytest.mark.parametrize(("mistake", "error", "advice"), MISTAKES)
def test_a_mistake_is_explained(stack, mistake, error, advice):
    with pytest.raises(error, match=advice):
        mistake(stack)


@pytest.mark.parametrize("call", [*CALLS, *MEASUREMENTS])
def test_the_functions_copy_strided_images(place, stack, call):
    call, strided = {**CALLS, **MEASUREMENTS}[call], place.put(stack)[::2].swapaxes(1, 2)
    expected = call(place.put(np.ascontiguousarray(stack[::2].swapaxes(1, 2))))
    assert np.array_equal(place.get(call(strided)), place.get(expected))


class Bare:
    """An array with nothing but DLPack."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


class Old(Bare):
    """One from before DLPack 1.0, which cannot say that it may be written."""

    def __dlpack__(self, stream=None):
        return self._array.__dlpack__(stream=stream)


class Standard(Bare):
    """One with as much of the array API standard as a mask needs. It is its own namespace."""

    float32, float16, device = np.float32, np.float16, None

    def __init__(self, array, place):
        self._array, self._place = array, place

    def __array_namespace__(self):
        return self

    def empty(self, shape, *, dtype, device):
        return self.asarray(np.full(shape, np.nan, dtype))

    def asarray(self, array, *, device=None, copy=None):
        values = self._place.get(array._array) if isinstance(array, Standard) else array
        return Standard(self._place.put(values), self._place)

    def reshape(self, array, shape):
        return Standard(array._array.reshape(shape), self._place)


def can_say_it_is_writable(array):
    try:
        array.__dlpack__(max_version=(1, 0))
    except TypeError:
        return False
    return np.lib.NumpyVersion(np.__version__) >= "2.2.5"


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_standard_array_gives_one_of_its_kind(place, stack, dtype):
    def call(images):
        return crk.soft_mask(images, 10, fill="noise", keys=2**40 + np.arange(2))

    for part in np.s_[1:3], np.s_[1::2]:
        images = place.put(stack.astype(dtype))[part]
        output = call(Standard(images, place))
        assert isinstance(output, Standard)
        assert np.array_equal(place.get(output._array), place.get(call(images)))
    with pytest.raises(TypeError, match="has dtype float64"):
        call(Standard(place.put(stack.astype(float)), place))


def values_of(array):
    return crk._arrays.on_host(array)


@pytest.mark.parametrize("wrap", [Bare, Old])
def test_an_array_with_only_dlpack(place, stack, wrap):
    images = place.put(stack)
    assert_close(values_of(crk.soft_mask(wrap(images), 10)), masked(stack, 10, 5))
    assert_close(values_of(crk.soft_mask(wrap(images[::2]), 10)), masked(stack[::2], 10, 5))
    assert np.array_equal(values_of(wrap(images)), stack)
    with pytest.raises(ValueError, match="not C-contiguous"):
        plan_of(backend=place.backend).run(wrap(images[::2]))


def test_out_through_dlpack_must_say_that_it_may_be_written(place, stack):
    images = place.put(stack)
    with pytest.raises(ValueError, match="out is read-only"):
        crk.soft_mask(Old(images), 10, out=Old(images))
    assert np.array_equal(place.get(images), stack)
    if not can_say_it_is_writable(images):
        pytest.skip("this package is from before DLPack 1.0")
    for wrapped in Bare(place.put(stack)), Standard(place.put(stack), place):
        assert crk.soft_mask(wrapped, 10, out=wrapped) is wrapped
        assert_close(place.get(wrapped._array), masked(stack, 10, 5))


def test_dlpack_lets_go_of_an_array(stack):
    images = stack.copy()
    alive = weakref.ref(images)
    crk.soft_mask(Standard(images, PLACES["numpy"]()), 10)
    del images
    gc.collect()
    assert alive() is None


def test_a_device_that_we_cannot_use(stack, monkeypatch):
    images = Bare(stack)
    images.__dlpack_device__ = lambda: (10, 0)
    with pytest.raises(ValueError, match="neither the CPU nor an NVIDIA GPU"):
        crk.soft_mask(images, 10)
    images.__dlpack_device__ = lambda: (2, 0)
    for package in "torch", "cupy":
        monkeypatch.delitem(sys.modules, package, raising=False)
    with pytest.raises(TypeError, match="import CuPy or PyTorch"):
        crk.soft_mask(images, 10)


@pytest.mark.parametrize("kind", ["bare", "standard"])
def test_dlpack_waits_for_the_stream_that_makes_the_images(gpu, stack, kind):
    source, images, stream = gpu.put(stack), gpu.put(stack), gpu.new_stream()
    ballast, plan = gpu.ones((1 << 28,)), plan_of(crk.Mask(10), backend="cuda")
    wrapped, output = Bare(images), Standard(gpu.put(stack), gpu)
    if kind == "standard":
        # An upload for the result would wait for the stream by itself.
        wrapped = Standard(images, gpu)
        wrapped.empty = lambda *_, **__: output
    # The first round loads kernels, which may wait for the whole GPU.
    for warm in False, True:
        images *= 0
        gpu.synchronize()
        with gpu.on(stream):
            delay(ballast)
            images += source
            assert not (warm and gpu.is_idle(stream))
            result = plan.run(wrapped, wait=False)
            assert kind == "bare" or gpu.is_idle(stream)
        gpu.synchronize()
        plan.finish()
        assert_close(values_of(getattr(result, "_array", result)), masked(stack, 10, 5))


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


def device_of(jax, backend):
    if backend == "cuda" and jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    return jax.devices(backend)[0]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("peer", ["numpy", "torch-gpu"])
def test_jax(jax, stack, peer, dtype):
    """JAX's arrays get the pixels that another package's get in the same place."""
    stack, peer = stack.astype(dtype), PLACES[peer]()
    images, theirs = jax.device_put(stack, device_of(jax, peer.backend)), peer.put(stack)
    calls = [*CALLS.values(), *MEASUREMENTS.values()]
    # All are made before any is read, in case two should share their memory.
    outputs = [call(images) for call in calls] + [crk.background(images[0], 10)]
    expected = [call(theirs) for call in calls] + [crk.background(theirs[0], 10)]
    for output, exact in zip(outputs, map(peer.get, expected), strict=True):
        assert isinstance(output, jax.Array)
        assert (output.dtype, output.device) == (exact.dtype, images.device)
        assert np.array_equal(output, exact)
    assert np.array_equal(images, stack)
    assert not jax.numpy.zeros(()).any()
    with pytest.raises(ValueError, match="out is read-only"):
        crk.soft_mask(images, 10, out=images)
    with pytest.raises(TypeError, match="has its values"):
        jax.jit(CALLS["mask"])(images)


def test_a_run_waits_for_what_jax_is_still_computing(jax, stack):
    @jax.jit
    def delayed(images, identity):
        for _ in range(50):
            identity = identity @ identity
        return images * identity[0, 0]

    device = device_of(jax, PLACES["torch-gpu"]().backend)
    identity = jax.numpy.eye(8192, device=device)
    # The first round compiles. Its pixels differ, so that none left in memory can pass for new.
    for warm, pixels in (False, -stack), (True, stack):
        images = delayed(jax.device_put(pixels, device), identity)
        assert not (warm and images.is_ready())
        assert_close(np.asarray(crk.soft_mask(images, 10)), masked(pixels, 10, 5))
