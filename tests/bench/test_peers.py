"""bench/peers and its report, on small data."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

PEERS = Path(__file__).parents[2] / "bench" / "peers"
BUILD = Path(os.environ["CRYOKERN_TOOL"]).parent
SMALL = ["--boxes", "33,16^3", "--bytes", "64K", "--repeats", "1"]
SMALL_LOADER = ["--boxes", "96", "--bytes", "20M", "--repeats", "1"]


def python(*arguments):
    command = [sys.executable, "-B", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def peers(folder, *arguments, build=BUILD, small=SMALL):
    report = folder / "peers.json"
    places = ["--build", build, "--scratch", folder, "--report", report]
    result = python(PEERS, *arguments, *small, *places)
    return result, json.loads(report.read_text())


def test_peers_agree_with_the_tool_and_reach_the_tables(tmp_path):
    result, report = peers(tmp_path, "scipy", "cp", "relion")
    assert result.returncode == 0, result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["peers.json"]
    rows = {(row["backend"], row["operation"]): row for row in report["peer_rows"]}
    for operation in "normalize", "lowpass", "make-mask":
        assert rows["RELION", operation]["error"] <= 1e-5
        assert rows["scipy", operation]["error"] <= 1e-5
    assert rows["RELION", "postprocess"]["error"] <= 1e-5
    assert rows["cpu, 2 cores", "postprocess"]["target"] == 1 / 8

    ours = tmp_path / "ours.json"
    flags = ["--backend", "cpu", "--boxes", "256,16^3", "--bytes", "1M", "--repeats", "1"]
    subprocess.run([BUILD / "cryokern-bench", *flags, "--report", ours], check=True)
    chart = tmp_path / "chart.png"
    tables = python(PEERS / "report.py", ours, tmp_path / "peers.json", "--chart", chart)
    assert tables.returncode == 0, tables.stderr
    assert "NumPy/SciPy" in tables.stdout
    assert "times as fast as RELION" in tables.stdout
    assert chart.read_bytes().startswith(b"\x89PNG")


def test_a_peer_that_disagrees_is_not_timed(tmp_path):
    inverting = tmp_path / "cryokern"
    inverting.write_text(f'#!/bin/sh\nexec "{BUILD}/cryokern" "$@" --invert\n')
    inverting.chmod(0o755)
    result, report = peers(tmp_path, "scipy", "--ops", "lowpass", build=tmp_path)
    assert result.returncode == 1
    assert report["peer_rows"] == []
    assert "differs from ours" in report["failures"][0]


def test_pytorch_agrees_on_the_steps_for_particles_and_the_fsc(tmp_path):
    pytest.importorskip("torch")
    names = "phase-flip,premultiply,whiten,noise-spectrum,power-spectrum"
    names += ",shift,colored-fill,refine,extract,fsc"
    result, report = peers(tmp_path, "torch", "--ops", names)
    assert result.returncode == 0, result.stderr
    assert [row["operation"] for row in report["peer_rows"]] == names.split(",")


def test_the_loaders_agree(tmp_path):
    pytest.importorskip("torch")
    result, report = peers(tmp_path, "loader", small=SMALL_LOADER)
    assert result.returncode == 0, result.stderr
    errors = [row["error"] for row in report["peer_rows"] if row["backend"] != "cryokern"]
    assert [error <= 1e-5 for error in errors] == [True] * 3
    assert "mrcfile, workers" in python(PEERS / "report.py", tmp_path / "peers.json").stdout


def test_pytorch_rounds_to_float16_as_we_do(tmp_path):
    pytest.importorskip("torch")
    result, report = peers(tmp_path, "float16")
    assert result.returncode == 0, result.stderr
    assert "float16" in [row["backend"] for row in report["peer_rows"]]


def test_the_comparison_fails_on_nan(monkeypatch):
    monkeypatch.syspath_prepend(PEERS)
    from rows import PeerError
    from tool import check

    answer = np.ones((1, 4, 4), np.float32)
    theirs = np.ones((5, 4, 4), np.float32)
    assert check("peer", theirs.__getitem__, 5, answer) == 0
    theirs[-1, -1, -1] = np.nan
    with pytest.raises(PeerError, match="image 5"):
        check("peer", theirs.__getitem__, 5, answer)


@pytest.mark.parametrize("curve", range(4))
@pytest.mark.parametrize("error", [np.nan, 0.5])
def test_a_wrong_curve_fails(monkeypatch, curve, error):
    monkeypatch.syspath_prepend(PEERS)
    from halves import compare_curves
    from images import Box
    from rows import PeerError

    box, ours = Box(32, is_map=True), np.zeros((4, 17), np.float32)
    ours[:, 0] = 1
    theirs = ours.copy()
    assert compare_curves("peer", box, theirs, ours) == 0
    theirs[curve, -1] = error
    with pytest.raises(PeerError, match="peer"):
        compare_curves("peer", box, theirs, ours)
