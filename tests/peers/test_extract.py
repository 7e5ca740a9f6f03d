"""Extraction beside relion_preprocess: the pixels of every box, and every value of the tables."""

import numpy as np
import pytest
from project import TOLERANCE, assert_agree, star_block

NAMES = ["Motion/job002/Movies/a.mrc", "Motion/job002/Movies/b.mrc"]
OPTICS = {
    "OpticsGroupName": ["first", "second"],
    "OpticsGroup": [1, 2],
    "MicrographOriginalPixelSize": [0.55, 0.55],
    "MicrographPixelSize": [1.1, 1.1],
    "Voltage": [300, 200],
    "SphericalAberration": [2.7, 2.0],
    "AmplitudeContrast": [0.1, 0.07],
}
MICROGRAPHS = {
    "MicrographName": NAMES,
    "OpticsGroup": [1, 2],
    "DefocusU": [20123.4, 9000.7],
    "DefocusV": [19321.8, 9400.1],
    "DefocusAngle": [31.5, -70.2],
    "PhaseShift": [0, 40.3],
    "CtfFigureOfMerit": [0.1, 0.2],
    "CtfMaxResolution": [3.5, 4.5],
}
# The first two boxes cross the border.
POINTS = {
    "CoordinateX": [1.9, 190.2, 100, 64.5, 133.99],
    "CoordinateY": [80.7, 150, 80, 40.25, 101.5],
    "AutopickFigureOfMerit": [0.5, 1, 1.5, 2, 2.5],
}
OUR_FILES = "--coord-dir Picks --coord-suffix "
THEIR_FILES = "--coord_dir Picks/ --coord_suffix "
NORMALIZE = "--normalize --bg-diameter 36px", "--norm --bg_radius 18"


@pytest.fixture(autouse=True)
def micrographs(project):
    for folder in "Motion/job002/Movies", "Picks/Movies":
        (project.folder / folder).mkdir(parents=True)
    for seed, name in enumerate(NAMES):
        project.write(name, np.random.default_rng(seed).normal(5, 3, (160, 200)), 1.1)
    text = star_block("optics", OPTICS) + star_block("micrographs", MICROGRAPHS)
    (project.folder / "m.star").write_text(text)
    pick(project, "_p.star", star_block("", POINTS))


def pick(project, suffix, text):
    for stem in "ab":
        (project.folder / f"Picks/Movies/{stem}{suffix}").write_text(text)


def read_tables(path):
    """Each block as a mapping from labels to columns."""
    tables = {}
    for words in filter(
        None, (line.split("#")[0].split() for line in path.read_text().split("\n"))
    ):
        if words[0].startswith("data_"):
            table = tables[words[0].removeprefix("data_")] = {}
        elif words[0].startswith("_rln"):
            table[words[0].removeprefix("_rln")] = []
        elif words != ["loop_"]:
            for column, word in zip(table.values(), words, strict=True):
                column.append(word)
    return tables


def images_of(project, names):
    stacks = {path: project.read(path) for path in {name.split("@")[1] for name in names}}
    places = (name.split("@") for name in names)
    return np.array(
        [stacks[path].reshape(-1, *stacks[path].shape[-2:])[int(n) - 1] for n, path in places]
    )


def assert_same_table(ours, theirs):
    assert sorted(ours) == sorted(theirs)
    for label, column in theirs.items():
        if label.endswith("Name"):
            assert ours[label] == column
        else:
            found, expected = np.array(ours[label], float), np.array(column, float)
            assert found.shape == expected.shape
            assert np.abs(found - expected).max() <= TOLERANCE, label


def compare(project, our_flags, their_flags, box=48):
    project.cryokern(f"extract m.star ours/p.star --box {box} {our_flags}")
    project.relion(
        f"preprocess --extract --i m.star --extract_size {box} --part_dir theirs/ "
        f"--part_star theirs.star {their_flags}"
    )
    ours, theirs = (read_tables(project.folder / name) for name in ("ours/p.star", "theirs.star"))
    names = [tables["particles"].pop("ImageName") for tables in (ours, theirs)]
    assert_agree(images_of(project, names[0]), images_of(project, names[1]))
    stacks = [listed[0].split("@")[1] for listed in names]
    assert project.angpix(stacks[0]) == pytest.approx(project.angpix(stacks[1]))
    # RELION 3.1 leaves the first out unless it is 1, and keeps the second in one kind of job.
    theirs["optics"].setdefault("CtfDataAreCtfPremultiplied", ["0", "0"])
    theirs["optics"].pop("MicrographPixelSize", None)
    for block in "optics", "particles":
        assert_same_table(ours[block], theirs[block])
    return ours["particles"]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("", ""),
        (
            "--resize 24 --normalize --bg-diameter 18px --invert",
            "--scale 24 --norm --bg_radius 9 --invert_contrast",
        ),
        ("--window 32", "--window 32"),
        ("--phase-flip", "--phase_flip"),
        (
            f"--phase-flip --ctf-box 64 {NORMALIZE[0]}",
            f"--phase_flip --premultiply_extract_size 64 {NORMALIZE[1]}",
        ),
        ("--premultiply-ctf --resize 32", "--premultiply_ctf --scale 32"),
        (
            "--premultiply-ctf --ctf-box 96 --intact-first-peak",
            "--premultiply_ctf --premultiply_extract_size 96 --ctf_intact_first_peak",
        ),
    ],
    ids=lambda flags: flags.split("_")[0],
)
def test_steps(project, ours, theirs):
    compare(project, f"{OUR_FILES} _p.star {ours}", f"{THEIR_FILES} _p.star {theirs}")


@pytest.mark.parametrize(
    ("suffix", "text"),
    [(".box", "-10 20.7 49 48\n100 50 48 48\n"), (".txt", "x y\n30.8 20\n100 50\n")],
)
def test_text_coordinates(project, suffix, text):
    pick(project, suffix, text)
    compare(project, OUR_FILES + suffix, THEIR_FILES + suffix)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("--phase-flip", "--phase_flip"), ("--premultiply-ctf", "--premultiply_ctf")],
)
def test_process_applies_the_same_ctf(project, ours, theirs):
    """Only to boxes within the micrograph, where there is no edge to repeat."""
    pick(project, "_in.star", star_block("", {label: row[2:] for label, row in POINTS.items()}))
    compare(project, f"{OUR_FILES} _in.star {ours}", f"{THEIR_FILES} _in.star {theirs}")
    project.cryokern(f"extract m.star raw.star --box 48 {OUR_FILES} _in.star")
    project.cryokern(f"process raw.star late.star {ours}")
    assert_agree(project.read("late_raw_b.mrcs"), project.read("theirs/Movies/b.mrcs"))


def write_refined(project):
    """Binned particles of both micrographs in turn, with their own CTFs and optics."""
    random = np.random.default_rng(3)
    ranges = {"CoordinateX": (40, 160), "CoordinateY": (40, 120), "DefocusAngle": (0, 90)}
    ranges |= dict.fromkeys(["AngleRot", "AngleTilt", "AnglePsi"], (0, 180))
    ranges |= dict.fromkeys(["OriginXAngst", "OriginYAngst"], (-9, 9))
    ranges |= dict.fromkeys(["DefocusU", "DefocusV"], (14000, 15000))
    rows = {label: random.uniform(*ends, 8).round(3) for label, ends in ranges.items()}
    rows |= {"MicrographName": NAMES[::-1] * 4, "OpticsGroup": [2, 1] * 4}
    rows["ImageName"] = [f"{number + 1}@old.mrcs" for number in range(8)]
    optics = {label: column for label, column in OPTICS.items() if label != "MicrographPixelSize"}
    optics |= {"SphericalAberration": [2.6, 2.1], "ImagePixelSize": [2.2, 2.2]}
    optics |= {"ImageSize": [24, 24], "ImageDimensionality": [2, 2]}
    (project.folder / "run.star").write_text(
        star_block("optics", optics) + star_block("particles", rows)
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("--phase-flip", "--phase_flip"),
        ("--recenter --resize 32", "--recenter --scale 32"),
        (
            "--recenter --recenter-at 3,-2.5,4",
            "--recenter --recenter_x 3 --recenter_y -2.5 --recenter_z 4",
        ),
        (
            "--recenter --recenter-at 3,-2.5,4A",
            "--recenter --recenter_x 3 --recenter_y -2.5 --recenter_z 4 --ref_angpix 1",
        ),
        (
            "--reset-offsets --micrograph-ctfs --phase-flip",
            "--reset_offsets --keep_ctfs_micrographs --phase_flip",
        ),
    ],
    ids=lambda flags: flags.split("_")[0],
)
def test_reextraction(project, ours, theirs):
    write_refined(project)
    compare(project, f"--reextract run.star {ours}", f"--reextract_data_star run.star {theirs}")


OUR_TUBE = "--normalize --bg-tube-diameter 30A"
THEIR_TUBE = "--norm --bg_radius 18 --helix --helical_outer_diameter 30"


def test_helical_segments(project):
    priors = {"HelicalTubeID": [1, 1, 2, 2, 3], "AngleTiltPrior": [90] * 5}
    priors |= {"AnglePsiPrior": [0, 0, 33, -71.5, 140], "HelicalTrackLengthAngst": [0, 9, 0, 9, 0]}
    pick(project, "_h.star", star_block("", POINTS | priors | {"AnglePsiFlipRatio": [0.3] * 5}))
    rows = compare(
        project, f"{OUR_FILES} _h.star --helix {OUR_TUBE}", f"{THEIR_FILES} _h.star {THEIR_TUBE}"
    )
    assert rows["HelicalTubeID"] == ["2", "2", "3"] * 2


def test_tubes_are_cut_into_segments(project):
    ends = {"CoordinateX": [10.5, 180, 150, 60.2], "CoordinateY": [20.5, 120, 30, 140]}
    pick(project, "_t.star", star_block("", ends))
    rows = compare(
        project,
        f"{OUR_FILES} _t.star --helical-step 14.25 --bimodal-priors {OUR_TUBE}",
        f"{THEIR_FILES} _t.star --helical_tubes --helical_cut_into_segments --helical_nr_asu 3 "
        f"--helical_rise 4.75 --helical_bimodal_angular_priors {THEIR_TUBE}",
    )
    assert set(rows["HelicalTubeID"]) == {"1", "2"}


def classify(project, flags):
    (project.folder / "classes").mkdir()
    printed = project.relion(
        "refine --i ours/p.star --o classes/run --iter 1 --zero_mask --psi_step 30 "
        f"--offset_range 2 --offset_step 2 --oversampling 0 --random_seed 1 {flags}"
    )
    assert "have not been normalised" not in printed
    return read_tables(project.folder / "classes/run_it001_data.star")["particles"]


def test_refine_takes_flipped_and_whitened_particles(project):
    steps = "--phase-flip --whiten --resize 32 --normalize --mask-diameter 40 --mask-fill colored"
    project.cryokern(f"extract m.star ours/p.star --box 48 {OUR_FILES} _p.star {steps}")
    rows = classify(project, "--K 1 --particle_diameter 40 --ctf --ctf_phase_flipped")
    assert rows["ClassNumber"] == ["1"] * 10
    assert project.read("classes/run_it001_classes.mrcs").std() > 0


def test_refine_classifies_the_particles_of_a_real_micrograph(project):
    for name in "betagal_bin4.mrc", "betagal_bin4_pick.star":
        project.copy_public(name)
    project.copy_public("betagal_micrographs.star", "real.star")
    project.cryokern(
        "extract real.star ours/p.star --coord-suffix _pick.star --box 48 --resize 24 "
        "--normalize --bg-diameter 250 --invert"
    )
    rows = classify(project, "--K 2 --particle_diameter 250")
    assert len(rows["ClassNumber"]) == 629
    assert set(rows["ClassNumber"]) == {"1", "2"}
    assert project.read("classes/run_it001_classes.mrcs")[:, 10:15, 10:15].mean() > 1
