"""Runs the blocks of docs/recipes.md in their order, and checks what each recipe leaves.

An `sh` or `python` block is run. A `text` block holds lines that the block before it must print.
"""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import mrcfile
import numpy as np
import pytest
from pages import FENCED, ROOT, anchor_of, prose_of

import cryokern

PAGE = (ROOT / "docs/recipes.md").read_text()
TOOL = Path(os.environ["CRYOKERN_TOOL"])

# What is added to a block, to learn the folder that it ends in or the last batch that it made.
SHELL_ENDING = '\npwd >"$0"'
PYTHON_ENDING = "    import numpy; numpy.savez('batch.npz', images=images, rows=rows)"


def names_in(text):
    """The first image that each line names, as (number, stack)."""
    return [(int(number), stack) for number, stack in re.findall(r"(\d+)@(\S+).*", text)]


class Reader:
    """Types the blocks in, starting in a stand-in for the source folder."""

    def __init__(self, source):
        (source / "examples").symlink_to(ROOT / "examples")
        self.source = self.folder = source
        self.printed = {}  # by section, for each block that was run

    def run(self, *words):
        path = f"{TOOL.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        done = subprocess.run(
            words,
            cwd=self.folder,
            env={**os.environ, "PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, f"{words}\n{done.stdout}"
        return done.stdout

    def run_shell(self, text):
        note = self.source / "folder"
        printed = self.run("bash", "-euo", "pipefail", "-c", text + SHELL_ENDING, note)
        self.folder = Path(note.read_text().rstrip("\n"))
        return printed

    def run_python(self, text):
        (self.folder / "block.py").write_text(text + PYTHON_ENDING)
        return self.run("python3", "block.py")

    def follow(self, section):
        printed = self.printed.setdefault(anchor_of(section.partition("\n")[0]), [])
        for language, text in FENCED.findall(section):
            if language == "text":
                assert set(text.splitlines()) <= set(printed[-1].splitlines()), printed[-1]
            else:
                printed.append({"sh": self.run_shell, "python": self.run_python}[language](text))

    def read(self, name):
        return mrcfile.read(self.folder / name).astype(np.float64)

    def names(self, table):
        return names_in((self.folder / table).read_text())

    def images(self, table):
        names = self.names(table)
        stacks = {stack: self.read(stack) for stack in {stack for _, stack in names}}
        return np.array([stacks[stack][number - 1] for number, stack in names])


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    reader = Reader(tmp_path_factory.mktemp("source"))
    for section in re.split(r"^## ", PAGE, flags=re.M):
        reader.follow(section)
    return reader


def radii(shape):
    return np.sqrt(sum((axis - len(axis) // 2) ** 2 for axis in np.indices(shape)))


def assert_normalised_and_light(images):
    background = images[:, radii((64, 64)) > 25]
    assert np.abs(background.mean(axis=1)).max() <= 1e-4
    assert np.abs(background.std(axis=1) - 1).max() <= 1e-4
    assert images.mean(axis=0)[radii((64, 64)) < 8].mean() > 0.5


def test_no_block_escapes_the_tests_below(reader):
    assert not re.search(r"```|~~~|^( {4}|\t)", prose_of(PAGE), re.M), "a block of another form"
    assert {name: len(blocks) for name, blocks in reader.printed.items() if blocks} == {
        "data-to-practise-on": 1,
        "clean-and-bin-particles": 1,
        "extract-particles": 1,
        "mask-and-judge-a-map": 2,
        "feed-a-network": 2,
    }


def test_only_the_tight_mask_gets_a_warning(reader):
    blocks = [printed for section in reader.printed.values() for printed in section]
    warned = [printed for printed in blocks if re.search(r"cryokern: warning|\.py:\d+: ", printed)]
    assert warned == [reader.printed["mask-and-judge-a-map"][1]]


def test_the_files_to_look_at_are_there(reader):
    names = set(re.findall(r"`([\w/]+\.(?:png|svg|star|mrc))`", prose_of(PAGE)))
    assert len(names) >= 10
    assert [name for name in names if not (reader.folder / name).is_file()] == []


def test_just_the_spoilt_particles_go_and_the_rest_are_binned(reader):
    spoilt = names_in(reader.printed["data-to-practise-on"][0])
    assert len(spoilt) == 8
    with open(reader.folder / "dropped.csv", newline="") as file:
        assert [(int(row["image"]), row["file"]) for row in csv.DictReader(file)] == spoilt
    kept = [name for name in reader.names("Extract/particles.star") if name not in spoilt]
    assert reader.names("good.star") == kept

    small = reader.images("Small/particles.star")
    assert small.shape == (384, 64, 64)
    assert_normalised_and_light(small)
    for binned, original in zip(small, reader.images("good.star"), strict=True):
        assert np.corrcoef(binned.ravel(), original[::2, ::2].ravel())[0, 1] > 0.4


def test_extraction_gives_the_same_particles(reader):
    picked = reader.images("Picked/particles.star")
    assert picked.shape == (392, 64, 64)
    assert_normalised_and_light(picked)
    good = set(reader.names("good.star"))
    is_good = [name in good for name in reader.names("Extract/particles.star")]
    # The two ways differ by the plane that was taken off before binning, whose jumps ring.
    assert np.abs(picked[is_good] - reader.images("Small/particles.star")).mean() <= 0.01
    assert "_rlnDefocusU" in (reader.folder / "Picked/particles.star").read_text()


def test_the_mask_holds_the_molecule_and_the_map_is_sharpened(reader):
    reader.run_shell("cryokern simulate true.mrc --volume --angpix 1.2 --bfactor 100 --noise 0")
    true, mask = reader.read("true.mrc"), reader.read("mask.mrc")
    assert (true * mask).sum() / true.sum() > 0.99
    assert 0 < mask.mean() < 0.15

    def fine_over_coarse(density):
        amplitudes = np.abs(np.fft.fftshift(np.fft.fftn(density)))
        shells = np.rint(radii(density.shape))
        return amplitudes[shells == 30].mean() / amplitudes[shells == 10].mean()

    assert fine_over_coarse(reader.read("Post/map_masked.mrc")) > 1.3 * fine_over_coarse(true)


def test_a_batch_is_flipped_and_masked_with_each_particles_own_noise(reader):
    batch = np.load(reader.folder / "batch.npz")
    images, rows = batch["images"], batch["rows"]
    assert sorted(set(rows)) != list(rows)
    reader.run_shell("cryokern process Small/particles.star flipped.mrcs --phase-flip")
    flipped, distance = reader.read("flipped.mrcs")[rows], radii((64, 64))
    assert np.abs(images - flipped)[:, distance <= 25].max() <= 1e-4

    fills = np.concatenate([images[:, distance >= 30], flipped[:, distance >= 30]])
    assert np.abs(fills.std(axis=1) - 1).max() <= 0.2
    assert np.abs(np.corrcoef(fills) - np.eye(len(fills))).max() <= 0.25
    alone = cryokern.soft_mask(np.float32(flipped[-1:]), 25, fill="noise", keys=rows[-1:], seed=1)
    assert np.abs(images[-1:] - alone).max() <= 1e-4


def test_the_loaders_network_learns(reader):
    printed = reader.printed["feed-a-network"][1]
    first, second, third = map(float, re.findall(r"loss (\S+)", printed))
    assert first > second > third > 0
