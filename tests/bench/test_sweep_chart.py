"""scripts/sweep_chart.py, on the benchmark's own JSON."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "sweep_chart.py"


@pytest.fixture
def report(tmp_path):
    path = tmp_path / "sweep.json"
    flags = ["--backend", "cpu", "--sweep", "squares", "--sides", "64-70", "--bytes", "256K"]
    subprocess.run([os.environ["CRYOKERN_BENCH"], *flags, "--report", path], check=True)
    return path


def chart(report, backend):
    command = [sys.executable, "-B", SCRIPT, report, "--backend", backend]
    command += ["--output", report.with_suffix(".svg")]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_each_side_is_a_dot_at_the_height_of_its_cost(report):
    result = chart(report, "cpu")
    assert result.returncode == 0, result.stderr
    rows = json.loads(report.read_text())["rows"]
    groups = ElementTree.parse(report.with_suffix(".svg")).findall("{*}g")
    assert [group.get("id") for group in groups] == ["fftw", "filter", "lowpass", "crop-quarter"]
    points = []
    for group in groups:
        costs = [
            row["nanoseconds_per_pixel"] for row in rows if row["operation"] == group.get("id")
        ]
        # 64, 65, 66, 68, 69 and 70, of which 68 and 69 have a large prime factor.
        assert [dot.get("fill") == "none" for dot in group] == [0, 0, 0, 1, 1, 0]
        points += zip(costs, (float(dot.get("cy")) for dot in group), strict=True)
    heights = [height for _, height in sorted(points)]
    assert heights == sorted(heights, reverse=True)
    assert heights[0] > heights[-1]


def test_no_chart_hides_a_failure_or_is_empty(report):
    assert "cuda back end" in chart(report, "cuda").stderr
    document = json.loads(report.read_text())
    document["rows"][-1]["failure"] = "a wrong pixel"
    report.write_text(json.dumps(document))
    result = chart(report, "cpu")
    assert result.returncode == 1
    assert "a wrong pixel" in result.stderr
    assert not report.with_suffix(".svg").exists()
