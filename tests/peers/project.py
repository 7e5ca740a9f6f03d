"""A folder in which cryokern and RELION work on the same files."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import mrcfile
import numpy as np
import pytest

TOLERANCE = 1e-5


@dataclass(frozen=True)
class Sample:
    """A public file, or with `public` empty a simulated one."""

    public: str
    box: int
    angpix: float
    is_map: bool = False

    def __str__(self):
        return self.public or f"simulated-{self.box}"

    @property
    def suffix(self):
        """RELION tells a stack from a map by this alone."""
        return ".mrc" if self.is_map else ".mrcs"

    def fraction(self, of_box):
        return int(self.box * of_box)


EVEN_STACK = Sample("", 64, 2.0)
ODD_STACK = Sample("", 57, 1.7)
REAL_STACK = Sample("sample.mrcs", 200, 1.338)
STACKS = [
    EVEN_STACK,
    ODD_STACK,
    REAL_STACK,
    Sample("empiar_10076_7.mrc", 320, 1.31),
    Sample("OneImage.mrc", 220, 1.77),
    Sample("rln_proj_65.mrcs", 65, 3.0),
]
EVEN_MAP = Sample("", 40, 3.0, is_map=True)
MAPS = [
    EVEN_MAP,
    Sample("", 33, 2.5, is_map=True),
    Sample("emd_1832.map", 64, 5.7, is_map=True),
    Sample("EMD-3197.map", 20, 11.4, is_map=True),
]


def for_each(samples):
    return pytest.mark.parametrize("sample", samples, ids=str)


def assert_agree(ours, theirs):
    """Within the tolerance of the largest magnitude in RELION's output; a NaN fails."""
    assert ours.shape == theirs.shape
    largest = np.abs(theirs).max()
    assert largest > 0
    assert np.abs(ours - theirs).max() / largest <= TOLERANCE


class Project:
    def __init__(self, folder):
        self.folder = folder

    def run(self, *words):
        """Returns all that a command printed, and fails the test if it failed."""
        done = subprocess.run(
            words,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, f"{shlex.join(words)}\n{done.stdout}"
        return done.stdout

    def cryokern(self, arguments):
        return self.run(os.environ["CRYOKERN_TOOL"], *arguments.split())

    def relion(self, command):
        return self.run(*f"relion_{command}".split())

    def read(self, name):
        with mrcfile.open(self.folder / name, permissive=True) as file:
            return np.squeeze(file.data).astype(np.float64)

    def write(self, name, pixels, angpix=1.0):
        with mrcfile.new(self.folder / name, np.float32(pixels), overwrite=True) as file:
            if name.endswith(".mrcs"):
                file.set_image_stack()
            file.voxel_size = angpix

    def angpix(self, name):
        with mrcfile.open(self.folder / name, header_only=True) as file:
            return float(file.voxel_size.x)

    def copy_public(self, name, to=None):
        source = Path(os.environ["CRYOKERN_DATA_DIR"], name)
        if not source.exists():
            pytest.skip(f"{name} is not in CRYOKERN_DATA_DIR")
        shutil.copyfile(source, self.folder / (to or name))

    def take(self, sample, count=6):
        """Puts a sample in the folder and returns its name there."""
        name = "in" + sample.suffix
        if sample.public:
            self.copy_public(sample.public, name)
        else:
            kind = "--volume" if sample.is_map else f"--count {count}"
            self.cryokern(f"simulate {name} {kind} --box {sample.box} --angpix {sample.angpix}")
        return name

    def process(self, sample, flags):
        """Runs cryokern on a sample that has been taken, and returns the pixels."""
        out = "ours" + sample.suffix
        self.cryokern(f"process in{sample.suffix} {out} --angpix {sample.angpix} {flags}")
        return self.read(out)

    def preprocess(self, flags, source="in.mrcs", out="theirs.mrcs"):
        self.relion(f"preprocess --operate_on {source} --operate_out {out} {flags}")
        return self.read(out)

    def image_handler(self, sample, flags):
        out = "theirs" + sample.suffix
        self.relion(
            f"image_handler --i in{sample.suffix} --o {out} --angpix {sample.angpix} {flags}"
        )
        return self.read(out)

    def write_star(self, name, optics, block, columns):
        """A RELION 3.1 table with one optics group. `columns` maps labels to lists of values."""
        rows = len(next(iter(columns.values())))
        common = {"Voltage": 300, "SphericalAberration": 2.7, "AmplitudeContrast": 0.1}
        group = {"OpticsGroup": 1, "OpticsGroupName": "opticsGroup1", **common, **optics}
        tables = {
            "optics": {label: [value] for label, value in group.items()},
            block: {**columns, "OpticsGroup": [1] * rows},
        }
        text = "".join(star_block(title, table) for title, table in tables.items())
        (self.folder / name).write_text(text)


def star_block(title, columns):
    labels = [f"_rln{label} #{number}" for number, label in enumerate(columns, 1)]
    rows = [" ".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
    return "\n".join(["# version 30001", "", f"data_{title}", "", "loop_", *labels, *rows, "", ""])
