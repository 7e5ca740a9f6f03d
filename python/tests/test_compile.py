"""Calls inside torch.compile give what they give outside it, and so do their gradients."""

import copy
import subprocess
import sys

import numpy as np
import pytest

import cryokern as crk

torch = pytest.importorskip("torch", "2.8")
cases = pytest.importorskip("test_gradients")
noise, assert_same, SQUARE = cases.noise, cases.assert_same, cases.SQUARE
OPTICS = {"voltage": 300, "spherical_aberration": 2.7, "amplitude_contrast": 0.1}


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def compiled(function, **options):
    return torch.compile(function, **{"fullgraph": True, "backend": "aot_eager", **options})


def outputs_and_gradients(function, inputs, *arguments):
    inputs = [images.clone().requires_grad_() for images in inputs]
    outputs = function(inputs, *arguments)
    weights = [noise(output.shape, output.device, 1).to(output.dtype) for output in outputs]
    return [*outputs, *torch.autograd.grad(outputs, inputs, weights)]


def assert_all_equal(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert ours.dtype == theirs.dtype
        assert torch.equal(ours, theirs)


def test_every_linear_step(device):
    chosen = [case for name, case in cases.CASES.items() if name != "plan" and "1500" not in name]
    calls = [call for _, call, _ in chosen]

    def run_all(inputs):
        return [call(images) for call, images in zip(calls, inputs, strict=True)]

    inputs = [noise((3, *shape), device) for shape, _, _ in chosen]
    expected = outputs_and_gradients(run_all, inputs)
    assert_all_equal(outputs_and_gradients(compiled(run_all), inputs), expected)


class Network(torch.nn.Module):
    def __init__(self, device):
        super().__init__()
        self.plan = crk.Plan(SQUARE, cases.CHAIN, backend=device)
        self.matrix = noise((20, 20), device) / 8
        # On the CPU any kernel of the compiler's own would take it half a minute to build.
        self.activation = torch.nn.Tanh() if device == "cuda" else torch.nn.Identity()
        self.table = torch.tensor(cases.TABLE[:, :14])

    def forward(self, inputs, defoci, shifts, psis, groups):
        ctf = crk.CTF(defoci, 8000, 30, **OPTICS)
        images = self.plan.run(self.activation(inputs[0]), ctf=ctf, shift=shifts, psi=psis)
        images = crk.apply_gain(self.activation(images @ self.matrix), self.table, group=groups)
        images = crk.process(images, [crk.Lowpass(6, 2), crk.Resize(10)], volume=False)
        return [crk.background(images, 3, 1, volume=False)]


def settings_of(count):
    index = torch.arange(count)
    return 9000.0 + 500 * index, torch.stack([index % 3, -index % 2], 1), 17.0 * index, index % 2


def test_a_module_with_the_default_back_end_and_changing_batches(device):
    network = Network(device)
    # This spares the compiler its trial builds for each of the CPU's instruction sets.
    fast = torch.compile(network, fullgraph=True, dynamic=True, options={"cpp.vec_isa_ok": True})
    for count in 5, 7, 13:
        inputs, settings = [noise((count, *SQUARE), device)], settings_of(count)
        with torch.compiler.set_stance("default" if count == 5 else "fail_on_recompile"):
            actual = outputs_and_gradients(fast, inputs, *settings)
        expected = outputs_and_gradients(network, inputs, *settings)
        for ours, theirs in zip(actual, expected, strict=True):
            assert_same(ours, theirs)


def test_each_plan_does_its_own_work(device):
    run = compiled(lambda plan, images: plan.run(images))
    images = noise((3, *SQUARE), device)
    plans = [crk.Plan(SQUARE, [crk.Mask(radius)], backend=device) for radius in range(1, 11)]
    plans += [copy.deepcopy(plans[0]), crk.Plan(SQUARE, [crk.Window(8)], backend=device)]
    for plan in plans:
        output = run(plan, images)
        assert sum(plan.coverage()) == output.numel()
        assert torch.equal(output, plan.run(images))


def test_numbers_may_change_from_call_to_call(device):
    def augment(images, radius, size, seed):
        images = crk.soft_mask(images, 9, fill=radius)
        return crk.soft_mask(crk.resize(images, size), radius, fill="noise", seed=seed)

    fast = compiled(augment)
    calls = [(2, 5.5, 16, 2**64 - 1), (3, 6.5, 20, 1)]
    calls += [(2 + n, torch.tensor(3 + n / 4), 20, n) for n in range(12)]
    for count, *settings in calls:
        images = noise((count, *SQUARE), device)
        assert torch.equal(fast(images, *settings), augment(images, *settings))


def test_settings_may_change_before_the_backward_pass(device):
    def mask(images, radii, centers):
        return crk.soft_mask(images, radii, center=centers)

    images = noise((3, *SQUARE), device).requires_grad_()
    radii, centers = cases.RADII.copy(), torch.tensor(cases.CENTERS)
    expected = torch.autograd.grad(mask(images, radii, centers), images, images)
    output = compiled(mask)(images, radii, centers)
    radii += 2
    centers *= -1
    assert_all_equal(torch.autograd.grad(output, images, images), expected)


def test_float16(device):
    plan = crk.Plan(SQUARE, [crk.Resize(12)], backend=device, dtype="float16")

    def run_all(inputs):
        (images,) = inputs
        wide = crk.lowpass(images, shell=4, out_dtype=torch.float32)
        narrow = crk.window(wide, 9, out_dtype=np.float16)
        return [plan.run(images), wide, narrow, crk.background(images, 8), crk.window(images, 9)]

    inputs = [noise((3, *SQUARE), device).half()]
    expected = outputs_and_gradients(run_all, inputs)
    assert_all_equal(outputs_and_gradients(compiled(run_all), inputs), expected)


def test_the_steps_without_a_gradient(device):
    correlate = crk.Plan(SQUARE, [crk.FSC(8)], backend=device)

    def run_all(images, keys, coordinates, power):
        steps = [crk.WeightMask(cases.LINE, crk.ColoredNoise(power)), crk.Window((8, 10))]
        return [
            crk.normalize(images, 8, white_dust=2, keys=keys),
            crk.process(images=images, chain=steps, first_image=5),
            crk.whiten(images, 8),
            crk.make_mask(images, 2, 2, 2),
            crk.power_spectrum(images),
            crk.extract(images[0], coordinates, 12, [crk.Resize(8)]),
            crk.extract(images[0], [(3, 4.5)], 12),
            correlate.run(images, partners=images**2),
        ]

    arguments = noise((3, *SQUARE), device), torch.arange(3, device=device), cases.SHIFTS + 9
    power = torch.tensor([1.0, 3, 2])
    assert_all_equal(compiled(run_all)(*arguments, power), run_all(*arguments, power))


def test_what_has_no_gradient_says_so():
    images = noise((3, *SQUARE), "cpu").requires_grad_()
    normalize = compiled(lambda x: crk.normalize(x, 8))
    with pytest.raises(ValueError, match="Normalize has none"):
        normalize(images)
    with torch.no_grad():
        assert torch.equal(normalize(images), crk.normalize(images, 8))
    with pytest.raises(ValueError, match="fill requires a gradient"):
        compiled(lambda x: crk.soft_mask(x.detach(), 8, fill=x))(images)


def test_other_calls_run_between_graphs():
    def run(images, report):
        images = images + 1
        crk.soft_mask(images, 8, out=images, report=report)
        images = crk.window(images, torch.tensor(20))
        return images * float(crk.statistics(images, 8)["mean"][0])

    images, report = noise((3, *SQUARE), "cpu"), crk.Report()
    assert torch.equal(compiled(run, fullgraph=False)(images, report), run(images, None))
    assert sum(report.coverage()) == images.numel()
    torch.compiler.reset()
    with pytest.raises(Exception, match="without out="):
        compiled(lambda x: crk.soft_mask(x, 8, out=x))(images)


def test_a_ctf_may_be_indexed_inside(device):
    def flip(inputs, rows):
        return [crk.phase_flip(inputs[0], cases.CTF[rows], 3)]

    inputs, fast = [noise((2, *SQUARE), device)], compiled(flip)
    for rows in torch.tensor([2, 0]), torch.tensor([1, 2]):
        actual = outputs_and_gradients(fast, inputs, rows)
        assert_all_equal(actual, outputs_and_gradients(flip, inputs, rows.tolist()))


def test_a_plan_adds_up_spectra_though_its_output_is_unused():
    plan = crk.Plan(SQUARE, [crk.Resize(8), crk.PowerSpectrum()])

    def run(images):
        plan.run(images)
        return images + 1

    compiled(run, fullgraph=False)(noise((3, *SQUARE), "cpu"))
    assert plan.spectrum().images == 3


def test_derivatives_that_are_taken_between_graphs():
    forward = torch.autograd.forward_ad

    def derivatives(images):
        with forward.dual_level():
            dual = forward.make_dual(images, images)
            tangent = forward.unpack_dual(crk.soft_mask(dual, 8) + dual).tangent
        leaf = images.detach().requires_grad_()
        crk.soft_mask(leaf, 8, report=crk.Report()).backward(images)
        return tangent, leaf.grad

    images = noise((3, *SQUARE), "cpu")
    masked = crk.soft_mask(images, 8)
    assert_all_equal(compiled(derivatives, fullgraph=False)(images), [masked + images, masked])


def test_the_first_call_may_be_a_compiled_one_and_pytorch_the_later_import():
    """In this process PyTorch may have come first, and an earlier test defined the operators."""
    program = """
import cryokern, numpy
mask = cryokern.soft_mask(numpy.eye(16, dtype="float32"), 4)
import torch
images = torch.eye(16, requires_grad=True)
run = torch.compile(lambda x: cryokern.soft_mask(x, 4), fullgraph=True, backend="aot_eager")
run(images).backward(torch.eye(16))
assert numpy.array_equal(images.grad, mask)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
