"""examples/loader.py, on the GPU if there is one."""

import re
import runpy
import sys

import numpy as np
import pytest
from conftest import require_gpu
from projects import mrc_bytes, noise, write_table

import cryokern

torch = pytest.importorskip("torch")


@pytest.fixture
def example(pytestconfig):
    if torch.cuda.is_available():
        require_gpu("torch")
    return runpy.run_path(str(pytestconfig.rootpath / "examples/loader.py"))


@pytest.fixture
def table(tmp_path):
    """Two optics groups of raw counts, whose noise differs in strength and colour."""
    pixels = noise(2, 50, 96, 96)
    pixels[1] = 5 * (pixels[1] + np.roll(pixels[1], 1, axis=2))
    for group, images in enumerate(pixels):
        (tmp_path / f"{group}.mrcs").write_bytes(mrc_bytes(images + 100))
    names = [f"{row // 2 + 1}@{row % 2}.mrcs" for row in range(100)]
    return str(write_table(tmp_path / "t.star", names, [4, 9] * 50, {4: 1.5, 9: 1.5}))


@pytest.mark.parametrize(("diameter", "side"), [(72, 36), (126, 48)])
def test_each_pass_gives_every_particle_prepared(example, table, diameter, side):
    loader = example["Loader"](table, 48, diameter, batch_size=16)
    particles, radius = cryokern.open(table), diameter / 2 / 3
    binned = cryokern.resize(particles[:], 48, backend="reference")
    white = cryokern.whiten(binned, radius, group=particles.group, backend="reference")
    expected = cryokern.window(cryokern.soft_mask(white, radius, fill=0), side)

    orders = []
    for _ in range(2):
        batches, rows = zip(*loader, strict=True)
        assert [len(batch) for batch in batches] == [16] * 6 + [4]
        orders.append(np.concatenate(rows).tolist())
        assert sorted(orders[-1]) == list(range(100))
        assert np.abs(torch.cat(batches).cpu().numpy() - expected[orders[-1]]).max() <= 1e-4
    assert orders[0] != orders[1]


def test_the_network_learns(example, table, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["loader.py", table, "--size", "48", "--diameter", "72"])
    torch.manual_seed(0)
    example["main"]()
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", capsys.readouterr().out)]
    assert len(losses) == 3
    assert 0 < losses[-1] < losses[0]
