"""PyTorch's gradients of the linear steps, and what the other steps say instead."""

import numpy as np
import pytest
from formulas import assert_close, distances, edge_function

import cryokern as crk

torch = pytest.importorskip("torch")
plain = pytest.importorskip("torch_formulas")

SQUARE, ODD, OBLONG, CUBE, BRICK = (24, 24), (21, 21), (20, 30), (12, 12, 12), (11, 14, 16)
RADII, PSIS, TILTS = np.array([4, 4.5, 5]), np.array([10.0, 70, 125]), np.array([20.0, 90, 55])
CENTERS = np.array([(1.5, -2, 0), (0, 0, 0), (-3, 0.5, 0)])
SHIFTS, SCALES, GROUPS = np.array([(2, -3), (0, 1), (-5, 4)]), np.array([2, -1, 0.5]), [1, 0, 1]
TABLE = np.random.default_rng(5).normal(size=(2, 18))
WEIGHTS = np.random.default_rng(6).uniform(-0.3, 1.3, OBLONG).clip(0, 1)
LINE = np.clip((distances(SQUARE) - 6) / 4, 0, 1)
DEFOCI = np.array([9000.0, 12000, 15000])
CTF = crk.CTF(DEFOCI, 8000, 30, voltage=300, spherical_aberration=2.7, amplitude_contrast=0.1)
CHAIN = [
    crk.PremultiplyCTF(3),
    crk.Highpass(shell=2),
    crk.Resize(16),
    crk.Shift(crk.PER_IMAGE),
    crk.Mask(6, 2, tube_radius=3, psi=crk.PER_IMAGE),
    crk.Window(20),
    crk.Mask(7, 2, fill=3),
    crk.Invert(),
]
CHAIN_ARRAYS = {"ctf": CTF, "shift": SHIFTS, "psi": PSIS}

SLICE = [
    crk.Window((1, 12, 12), center=(1, 0, 2)),
    crk.Mask(5, 2, tube_radius=2, psi=20, tilt=40),
    crk.Resize(16),
]


def chained(image, i):
    image = plain.with_ctf(image, False, 3, DEFOCI[i], 8000, 30)
    image = plain.resized(plain.filtered(image, lambda k: edge_function(k, 1, 2)), (16, 16))
    image = plain.shifted(image, SHIFTS[i])
    image = plain.masked(image, *plain.weights((16, 16), 6, 2, tube=3, psi=PSIS[i]))
    return -plain.masked(plain.windowed(image, (20, 20)), *plain.weights((20, 20), 7, 2), 3)


def planned(images):
    """The plan is gone by the time of the backward pass."""
    with crk.Plan(SQUARE, CHAIN, backend=images.device.type) as plan:
        return plan.run(images, wait=False, **CHAIN_ARRAYS)


def resizing(shape, new):
    volume = len(shape) == 3
    return (
        shape,
        lambda x: crk.resize(x, max(new), volume=volume),
        lambda v, i: plain.resized(v, new),
    )


# The shape of an image, the call on three of them, and the formula for image i.
CASES = {
    "mask": (
        OBLONG,
        lambda x: crk.soft_mask(x, 7, 3),
        lambda v, i: plain.masked(v, *plain.weights(OBLONG, 7, 3)),
    ),
    "mask to a value": (
        BRICK,
        lambda x: crk.soft_mask(x, 4, 2, fill=1.5, center=(1, 0, -1), volume=True),
        lambda v, i: plain.masked(v, *plain.weights(BRICK, 4, 2, (1, 0, -1)), 1.5),
    ),
    "own masks to own values": (
        ODD,
        lambda x: crk.soft_mask(x, RADII, 3, center=CENTERS, fill=x.new_tensor([0, 1, 2])),
        lambda v, i: plain.masked(v, *plain.weights(ODD, RADII[i], 3, CENTERS[i]), i),
    ),
    "mask to images": (
        ODD,
        lambda x: crk.soft_mask(x, 6, 3, fill=torch.full_like(x, 2)),
        lambda v, i: plain.masked(v, *plain.weights(ODD, 6, 3), 2),
    ),
    "linear profile": (
        SQUARE,
        lambda x: crk.soft_mask(x, 6, 4, profile="linear"),
        lambda v, i: plain.masked(v, LINE, LINE),
    ),
    "weights": (
        OBLONG,
        lambda x: crk.apply_mask(x, WEIGHTS),
        lambda v, i: plain.masked(v, 1 - WEIGHTS, 1 - WEIGHTS),
    ),
    "inverted weights to a value": (
        OBLONG,
        lambda x: crk.apply_mask(x, WEIGHTS, fill=-2, invert=True),
        lambda v, i: plain.masked(v, WEIGHTS, WEIGHTS, -2),
    ),
    "tube": (
        OBLONG,
        lambda x: crk.soft_mask(x, 8, 2, tube_radius=3, psi=20, center=(9, 4)),
        lambda v, i: plain.masked(v, *plain.weights(OBLONG, 8, 2, (9, 4), 3, 20)),
    ),
    "tube to a value": (
        SQUARE,
        lambda x: crk.soft_mask(x, 8, 2, tube_radius=3, psi=20, fill=1),
        lambda v, i: plain.masked(v, *plain.weights(SQUARE, 8, 2, tube=3, psi=20), 1),
    ),
    "own tubes in 3D": (
        BRICK,
        lambda x: crk.soft_mask(
            x, RADII, 2, tube_radius=2, psi=PSIS, tilt=TILTS, center=CENTERS, volume=True
        ),
        lambda v, i: plain.masked(
            v, *plain.weights(BRICK, RADII[i], 2, CENTERS[i], 2, PSIS[i], TILTS[i])
        ),
    ),
    "background": (
        CUBE,
        lambda x: crk.background(x, RADII, 2, volume=True),
        lambda v, i: plain.background(v, plain.weights(CUBE, RADII[i], 2)[1]),
    ),
    "background of a tube": (
        SQUARE,
        lambda x: crk.background(x, RADII, 2, tube_radius=3, psi=40),
        lambda v, i: plain.background(v, plain.weights(SQUARE, RADII[i], 2, tube=3, psi=40)[1]),
    ),
    "background with a linear profile": (
        SQUARE,
        lambda x: crk.background(x, 6, 4, profile="linear"),
        lambda v, i: plain.background(v, LINE),
    ),
    "lowpass": (
        OBLONG,
        lambda x: crk.lowpass(x, shell=9, edge=4),
        lambda v, i: plain.filtered(v, lambda k: 1 - edge_function(k, 7, 4)),
    ),
    "highpass": (
        BRICK,
        lambda x: crk.highpass(x, 4, 1, volume=True),
        lambda v, i: plain.filtered(v, lambda k: edge_function(k, 3, 2)),
    ),
    "bfactor": (
        ODD,
        lambda x: crk.bfactor(x, -20, 2),
        lambda v, i: plain.filtered(v, lambda k: np.exp(5 * (k / 21) ** 2 / 4) * (k <= 10.5)),
    ),
    "gains": (
        SQUARE,
        lambda x: crk.apply_gain(x, TABLE, group=GROUPS),
        lambda v, i: plain.filtered(v, lambda k: TABLE[GROUPS[i], np.rint(k).astype(int)]),
    ),
    "phase flip": (
        SQUARE,
        lambda x: crk.phase_flip(x, CTF, 3),
        lambda v, i: plain.with_ctf(v, True, 3, DEFOCI[i], 8000, 30),
    ),
    "premultiplication": (
        ODD,
        lambda x: crk.premultiply_ctf(x, CTF, 3),
        lambda v, i: plain.with_ctf(v, False, 3, DEFOCI[i], 8000, 30),
    ),
    **{
        f"resize {shape} to {new}": resizing(shape, new)
        for shape, new in [
            (SQUARE, (16, 16)),
            (SQUARE, SQUARE),
            (SQUARE, (36, 36)),
            (ODD, (10, 10)),
            (ODD, (20, 20)),
            (ODD, (32, 32)),
            (CUBE, (8, 8, 8)),
            (CUBE, (16, 16, 16)),
            ((9, 9, 9), (14, 14, 14)),
            (OBLONG, (10, 15)),
            (OBLONG, (12, 18)),
            (OBLONG, (30, 45)),
            ((15, 9), (20, 12)),
            ((8, 12, 16), (6, 9, 12)),
            ((8, 12, 16), (12, 18, 24)),
            # The library would take this one back to 1500 x 1125.
            ((1500, 1124), (8, 6)),
        ]
    },
    "window": (
        OBLONG,
        lambda x: crk.window(x, (25, 17)),
        lambda v, i: plain.windowed(v, (25, 17)),
    ),
    "window off the centre": (
        BRICK,
        lambda x: crk.process(x, [crk.Window(12, center=(3, -1, 2))], volume=True),
        lambda v, i: plain.windowed(v, CUBE, (3, -1, 2)),
    ),
    "shift": (
        CUBE,
        lambda x: crk.shift(x, (1, -2, 3), 2, volume=True),
        lambda v, i: plain.shifted(v, (1, -2, 3), 2),
    ),
    "own shifts": (
        OBLONG,
        lambda x: crk.shift(x, SHIFTS, SCALES),
        lambda v, i: plain.shifted(v, SHIFTS[i], SCALES[i]),
    ),
    "one slice of a map": (
        BRICK,
        lambda x: crk.process(x, SLICE, volume=True),
        lambda v, i: plain.resized(
            plain.masked(
                plain.windowed(v, (1, 12, 12), (1, 0, 2))[0],
                *plain.weights((12, 12), 5, 2, tube=2, psi=20),
            ),
            (16, 16),
        )[None],
    ),
    "no step": (ODD, lambda x: crk.process(x, []), lambda v, i: v),
    "chain": (SQUARE, lambda x: crk.process(x, CHAIN, **CHAIN_ARRAYS), chained),
    "plan": (SQUARE, planned, chained),
}


def noise(shape, device, seed=0):
    values = np.random.default_rng(seed).standard_normal(tuple(shape), np.float32)
    return torch.tensor(values, device=device)


def assert_same(actual, expected):
    assert_close(actual.detach().cpu().numpy(), expected.detach().cpu().numpy())


def dot(first, second):
    return float((first.detach().double() * second.detach().double()).sum())


@pytest.mark.parametrize("case", CASES)
def test_a_gradient_is_the_adjoint_and_that_of_the_formula(device, case):
    shape, call, formula = CASES[case]
    images = noise((3, *shape), device).requires_grad_()
    output = call(images)
    assert torch.equal(output, call(images.detach()))
    weights = noise(output.shape, device, 1)
    (gradient,) = torch.autograd.grad(output, images, weights)

    moved = output - call(torch.zeros_like(images))
    # Errors of 1e-5 in each pixel, of either sign, would add up to this.
    margin = 1e-5 * np.sqrt(dot(moved, moved))
    assert abs(dot(moved, weights) - dot(images, gradient)) <= margin

    exact = images.detach().cpu().double().requires_grad_()
    expected = torch.stack([formula(image, i) for i, image in enumerate(exact)])
    assert_same(output, expected)
    assert_same(gradient, *torch.autograd.grad(expected, exact, weights.cpu().double()))


@pytest.mark.parametrize("case", ["chain", "background of a tube", "mask to images", "no step"])
def test_second_and_forward_derivatives(device, case):
    shape, call, formula = CASES[case]

    def derivatives(function, images, change):
        images.requires_grad_()
        (gradient,) = torch.autograd.grad((function(images) ** 3).sum(), images, create_graph=True)
        with torch.autograd.forward_ad.dual_level():
            dual = function(torch.autograd.forward_ad.make_dual(images.detach(), change))
            tangent = torch.autograd.forward_ad.unpack_dual(dual).tangent
        return torch.autograd.grad(gradient, images, change)[0], tangent

    def exact(images):
        return torch.stack([formula(image, i) for i, image in enumerate(images)])

    images, change = noise((3, *shape), device), noise((3, *shape), device, 1)
    expected = derivatives(exact, images.cpu().double(), change.cpu().double())
    for ours, theirs in zip(derivatives(call, images, change), expected, strict=True):
        assert_same(ours, theirs)


@pytest.mark.parametrize("out_dtype", [torch.float16, torch.float32])
def test_strided_float16_images(device, out_dtype):
    images = noise((3, *SQUARE), device).half().requires_grad_()
    weights = noise((3, *SQUARE), device, 1).to(out_dtype)
    output = crk.soft_mask(images.transpose(1, 2), 8, center=(2, 0), out_dtype=out_dtype)
    assert output.dtype == out_dtype
    output.backward(weights)
    expected = crk.soft_mask(weights.float(), 8, center=(2, 0)).transpose(1, 2)
    assert torch.equal(images.grad, expected.half())


def test_the_functional_interface(device):
    images = noise((3, *SQUARE), device)
    gradient = torch.func.grad(lambda x: (crk.lowpass(x, shell=5) ** 2).sum())(images)
    assert_same(gradient, 2 * crk.lowpass(crk.lowpass(images, shell=5), shell=5))
    with pytest.raises(TypeError, match="outside the transform"):
        torch.func.grad(lambda x: (x * crk.normalize(x.detach(), 8)).sum())(images)


@pytest.mark.parametrize("stack", [(), (0,), (2, 3)])
def test_any_number_of_leading_axes(device, stack):
    def gradient_of(images):
        images = images.clone().requires_grad_()
        small = crk.resize(crk.soft_mask(images, 8, 2, tube_radius=3), 12)
        ((small**2).sum() + crk.background(images, 8).sum()).backward()
        return images.grad

    images = noise((*stack, *SQUARE), device)
    together = gradient_of(images)
    assert together.shape == images.shape
    for index in np.ndindex(stack):
        assert_same(together[index], gradient_of(images[index]))


@pytest.mark.parametrize("region", [{"radius": 99}, {"radius": 10, "tube_radius": 10}])
def test_without_a_background_the_gradient_passes_unchanged(device, region):
    images, weights = noise((3, *ODD), device).requires_grad_(), noise((3, *ODD), device, 1)
    with pytest.warns(crk.ImageWarning, match="no background"):
        outputs = crk.soft_mask(images, **region), crk.background(images, **region)
    torch.autograd.backward(outputs, (weights, weights[:, 0, 0]))
    assert torch.equal(images.grad, weights)


def test_what_changes_after_the_forward_pass_does_not_matter(device):
    def gradient_of(spoil):
        leaf = noise((3, *SQUARE), device).requires_grad_()
        images, shifts, psis, defoci = leaf * 1, SHIFTS.tolist(), torch.tensor(PSIS), DEFOCI.copy()
        table, weights = TABLE[0].copy(), LINE.copy()
        steps = [crk.Gain(table), crk.WeightMask(weights), *CHAIN]
        ctf = crk.CTF(defoci, voltage=300, spherical_aberration=2.7, amplitude_contrast=0.1)
        output = crk.process(images, steps, ctf=ctf, shift=shifts, psi=psis)
        if spoil:
            shifts[0][0] = 7
            for array in images.data, output.data, psis, defoci, table, weights:
                array *= 0.5
            crk.soft_mask(images.detach(), 5, out=images.detach())
        return torch.autograd.grad(output, leaf, noise(output.shape, device, 1))[0]

    assert torch.equal(gradient_of(True), gradient_of(False))


def test_the_result_may_be_changed_in_place(device):
    images = noise((3, *SQUARE), device).requires_grad_()
    crk.process(images, [crk.Invert()]).mul_(3).sum().backward()
    crk.background(images, 8).mul_(0).sum().backward()
    assert torch.equal(images.grad, torch.full_like(images, -3))


@pytest.mark.parametrize("case", ["chain", "mask", "resize (24, 24) to (36, 36)"])
def test_a_gradient_that_overflows_is_passed_on_for_loss_scaling_to_see(device, case):
    shape, call, _ = CASES[case]
    images = noise((3, *shape), device).requires_grad_()
    output = call(images)
    weights = noise(output.shape, device, 1)
    (expected,) = torch.autograd.grad(output, images, weights, retain_graph=True)
    weights[1, 10, 10] = np.inf
    (gradient,) = torch.autograd.grad(output, images, weights)
    assert gradient[1].isnan().all()
    assert torch.equal(gradient[::2], expected[::2])


def learned(value):
    return torch.tensor(value, dtype=torch.float32, requires_grad=True)


def measured(images):
    values = torch.zeros(len(images))
    steps = [crk.Background(8), crk.Mask(8, fill="values")]
    return crk.process(images, steps, background_values=values, fill_values=values)


WITHOUT_GRADIENT = [
    (lambda x: crk.normalize(x, 8), "Normalize has none"),
    (lambda x: crk.statistics(x, 8), "Statistics has none"),
    (lambda x: crk.soft_mask(x, 8, fill="noise"), "Mask with a fill of noise has none"),
    (lambda x: crk.apply_mask(x, LINE, fill=crk.ColoredNoise([1, 1])), "WeightMask with a fill"),
    (lambda x: crk.make_mask(x, "auto", pixel_size=2), "make_mask has none"),
    (lambda x: crk.choose_mask(x[0], 2), "choose_mask has none"),
    (lambda x: crk.power_spectrum(x), "PowerSpectrum has none"),
    (lambda x: crk.noise_spectrum(x, 8), "noise_spectrum has none"),
    (lambda x: crk.whiten(x, 8), "whiten has none.*apply_gain"),
    (lambda x: crk.fsc(x, x.detach()), "FSC has none"),
    (lambda x: crk.extract(x[0], [(5, 5)], 8), "extract has none"),
    (lambda x: crk.Plan(SQUARE, [crk.Invert(), crk.MakeMask(0)]).run(x), "MakeMask has none"),
    (measured, "Background in a plan has none.*cryokern.background"),
    (lambda x: crk.soft_mask(x, 8, out=x), "out="),
    (lambda x: crk.Plan(SQUARE, []).run(x, torch.empty(x.shape)), "out="),
]
NOT_LEARNED = [
    (lambda x: crk.soft_mask(x, 8, fill=learned([1, 2, 3])), "fill"),
    (lambda x: crk.soft_mask(x, 8, fill=learned(1)), "fill"),
    (lambda x: crk.soft_mask(x, learned(8)), "radius"),
    (lambda x: crk.soft_mask(x, 8, learned(2)), "edge"),
    (lambda x: crk.soft_mask(x, 8, tube_radius=learned(3)), "tube_radius"),
    (lambda x: crk.soft_mask(x, 8, tube_radius=3, psi=learned(PSIS)), "psi"),
    (lambda x: crk.apply_mask(x, learned(LINE)), "weights"),
    (lambda x: crk.apply_gain(x, learned([1, 2])), "table"),
    (lambda x: crk.bfactor(x, learned(50), 1), "b"),
    (lambda x: crk.shift(x, (1, 1), learned(SCALES)), "scale"),
    (lambda x: crk.process(x, CHAIN[4:5], psi=learned(PSIS)), "psi"),
    (lambda x: crk.phase_flip(x, crk.CTF(**{**vars(CTF), "scale": learned(1)}), 3), "scale"),
    (lambda x: crk.phase_flip(x, crk.CTF(**{**vars(CTF), "scale": learned(PSIS)})[:], 3), "scale"),
    (lambda x: crk.process(x, [crk.Mask(8, fill="values")], fill_values=learned(PSIS)), "values"),
]


@pytest.mark.parametrize(("call", "words"), WITHOUT_GRADIENT)
def test_a_step_without_a_gradient_says_so(call, words):
    with pytest.raises(ValueError, match=words) as caught:
        call(noise((3, *SQUARE), "cpu").requires_grad_())
    assert "images.detach()" in str(caught.value)


@pytest.mark.parametrize("images_too", [False, True])
@pytest.mark.parametrize(("call", "name"), NOT_LEARNED)
def test_a_setting_that_requires_a_gradient_is_refused(call, name, images_too):
    images = noise((3, *SQUARE), "cpu").requires_grad_(images_too)
    with pytest.raises(ValueError, match=f"{name} requires a gradient.*detach"):
        call(images)
    with torch.no_grad():
        assert not call(images).requires_grad


def test_other_arrays_that_require_a_gradient_are_refused():
    images = noise((3, *SQUARE), "cpu")
    with pytest.raises(ValueError, match="partners requires a gradient"):
        crk.fsc(images, learned(images.numpy()))
    with pytest.raises(ValueError, match="mask requires a gradient"):
        crk.fsc(images, images, learned(LINE))
    with pytest.raises(ValueError, match="out requires a gradient"):
        crk.soft_mask(images, 8, out=learned(images.numpy()))


def test_a_setting_in_a_tensor_is_read_by_every_call():
    images, b = noise((3, *SQUARE), "cpu"), torch.tensor(10.0)
    crk.bfactor(images, b, 1)
    crk.process(images, [crk.WeightMask(LINE, b)])
    b *= 2
    assert torch.equal(crk.bfactor(images, b, 1), crk.bfactor(images, 20, 1))
    filled = crk.apply_mask(images, LINE, fill=20)
    assert torch.equal(crk.process(images, [crk.WeightMask(LINE, b)]), filled)
    assert torch.equal(crk.apply_mask(images, LINE, fill=b), filled)
