"""cryokern postprocess beside relion_postprocess, and RELION's next job on our STAR file."""

import os
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from project import assert_agree, star_block

ANGPIX = 1.5
BOXES = pytest.mark.parametrize("box", [48, 45])
PRINTED = 2e-5  # RELION prints a negative number to five decimals
CURVE = "FourierShellCorrelation"
CORRECTED = CURVE + "Corrected"
RANDOMIZED = "Corrected" + CURVE + "PhaseRandomizedMaskedMaps"


def read_star(path):
    """All blocks in one dictionary: a text for each pair, and an array for each column."""
    values = {}
    for block in path.read_text().split("\ndata_")[1:]:
        lines = [line.split() for line in block.splitlines()[1:] if line.strip()]
        labels = [words for words in lines if words[0].startswith("_rln")]
        if ["loop_"] in lines:
            rows = np.array([words for words in lines if words[0][0].isdigit()], dtype=float)
            values |= {words[0][4:]: column for words, column in zip(labels, rows.T, strict=True)}
        else:
            values |= {words[0][4:]: words[1] for words in labels}
    return values


def make_halves(project, box):
    for seed in (1, 2):
        project.cryokern(
            f"simulate half{seed}.mrc --volume --box {box} --angpix {ANGPIX} --bfactor 120 "
            f"--noise 0.04 --seed {seed}"
        )
    project.cryokern(
        "make-mask half1.mrc mask.mrc --lowpass 12 --threshold 0.05 --extend 2 --edge 6"
    )


def run_both(project, ours, theirs, angpix=ANGPIX):
    """RELION is given a mask in every case, since 3.1 fails without one."""
    project.cryokern(f"postprocess half1.mrc half2.mrc ours.mrc --angpix {angpix} {ours}")
    project.relion(
        f"postprocess --i half1.mrc --i2 half2.mrc --mask mask.mrc --angpix {angpix} --o ./theirs "
        + theirs
    )
    return read_star(project.folder / "ours.star"), read_star(project.folder / "theirs.star")


def assert_close(ours, theirs, tolerance):
    assert np.shape(ours) == np.shape(theirs)
    assert np.all(np.abs(np.float64(ours) - np.float64(theirs)) <= tolerance)


def scatter_of_random_phases(mask):
    """For each shell, four deviations of an FSC of that many independent coefficients."""
    box = len(mask)
    k = np.fft.fftfreq(box, 1 / box)
    radius = np.sqrt(k[:, None, None] ** 2 + k[:, None] ** 2 + k[: box // 2 + 1] ** 2)
    counts = np.bincount(np.rint(radius).astype(int).ravel())[: box // 2 + 1]
    return 4 / np.sqrt(counts * np.mean(mask**2) ** 2 / np.mean(mask**4))


def assert_same_fsc(project, ours, theirs, angpix=ANGPIX):
    mask = project.read("mask.mrc")
    for label in ["SpectralIndex", CURVE + "UnmaskedMaps", CURVE + "MaskedMaps", "RandomiseFrom"]:
        assert_close(ours[label], theirs[label], PRINTED)
    for label in ["Resolution", "AngstromResolution"]:
        assert_close(ours[label][1:], theirs[label][1:], PRINTED)
    for label in [CORRECTED, RANDOMIZED]:
        assert_close(ours[label], theirs[label], scatter_of_random_phases(mask))
    shells = [len(mask) * angpix / float(star["FinalResolution"]) for star in (ours, theirs)]
    assert 4 < shells[1] < len(mask) // 2
    assert_close(*np.rint(shells), 2)


def assert_same_maps(project):
    assert_agree(project.read("ours.mrc"), project.read("theirs.mrc"))
    assert_agree(project.read("ours_masked.mrc"), project.read("theirs_masked.mrc"))


def write_mtf(project):
    """RELION errs in its first interval, and between rows that are not on a straight line."""
    frequencies = np.linspace(0, 0.6, 61)
    columns = {"ResolutionInversePixel": frequencies, "MtfValue": 1 - 1.2 * frequencies}
    (project.folder / "mtf.star").write_text(star_block("mtf", columns))


@BOXES
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("", ""),
        ("--lowpass 5 --randomize-from 9", "--low_pass 5 --randomize_at_A 9"),
        ("--mtf mtf.star --mtf-angpix 1.2", "--mtf mtf.star --mtf_angpix 1.2"),
    ],
    ids=["plain", "lowpass", "mtf"],
)
def test_curves_and_maps(project, box, ours, theirs):
    """Without weights the map does not depend on the random phases."""
    make_halves(project, box)
    write_mtf(project)
    ours, theirs = run_both(
        project,
        f"--mask mask.mrc --bfactor -60 --no-fsc-weighting {ours}",
        f"--adhoc_bfac -60 --skip_fsc_weighting {theirs}",
    )
    assert_same_fsc(project, ours, theirs)
    assert_same_maps(project)
    for label in ["ResolutionSquared", "LogAmplitudesOriginal", "LogAmplitudesMTFCorrected"]:
        assert_close(ours.get(label, 0), theirs.get(label, 0), PRINTED)


@BOXES
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("", ""),
        (
            "--fit-from 14 --fit-to 4.4 --lowpass auto --mtf mtf.star",
            "--autob_lowres 14 --autob_highres 4.4 --low_pass -1 --mtf mtf.star",
        ),
    ],
    ids=["plain", "all"],
)
def test_weights_and_fitted_bfactor_without_a_mask(project, box, ours, theirs):
    """RELION drops a mask of the solvent, which leaves nothing to depend on random phases."""
    make_halves(project, box)
    write_mtf(project)
    project.write("mask.mrc", 1 - project.read("mask.mrc"), ANGPIX)
    ours, theirs = run_both(project, f"--bfactor auto {ours}", f"--auto_bfac {theirs}")
    for label in [CORRECTED, "FinalResolution", "LogAmplitudesWeighted"]:
        assert_close(ours[label], theirs[label], PRINTED)
    for label in [
        "BfactorUsedForSharpening",
        "FittedSlopeGuinierPlot",
        "FittedInterceptGuinierPlot",
    ]:
        assert float(ours[label]) == pytest.approx(float(theirs[label]), rel=5e-6)
    assert float(ours["BfactorUsedForSharpening"]) < -20
    assert_agree(project.read("ours.mrc"), project.read("theirs.mrc"))
    # Ours takes the B-factor's gain at the middle of a shell, and RELION's at each coefficient.
    inner = slice(0, box // 2)
    assert_close(
        ours["LogAmplitudesSharpened"][inner], theirs["LogAmplitudesSharpened"][inner], 0.05
    )

    def points(name):
        root = ET.parse(project.folder / name).getroot()
        labels = (root.tag, root.get("xaxis"), root.get("yaxis"))
        return labels, [[float(point.find(axis).text) for axis in "xy"] for point in root][1:]

    assert points("ours_fsc.xml")[0] == points("theirs_fsc.xml")[0]
    assert_close(points("ours_fsc.xml")[1], points("theirs_fsc.xml")[1], PRINTED)


@pytest.mark.parametrize(
    ("mask", "verdict", "warnings"),
    [
        ("--lowpass 12 --threshold 0.05 --extend 2 --edge 6", "fine", []),
        ("--threshold 0.1", "too tight", ["phase-randomised FSC is larger"]),
        ("--lowpass 12 --threshold 0.05 --edge 6 --invert", "worse than none", ["extends beyond"]),
    ],
    ids=["fine", "tight", "solvent"],
)
def test_the_verdict_is_relions(project, mask, verdict, warnings):
    make_halves(project, 48)
    project.cryokern(f"make-mask half1.mrc mask.mrc {mask}")
    ours = project.cryokern("postprocess half1.mrc half2.mrc ours.mrc --mask mask.mrc")
    theirs = project.relion(
        f"postprocess --i half1.mrc --i2 half2.mrc --mask mask.mrc --angpix {ANGPIX} --o ./theirs"
    )
    assert f"mask       {verdict}:" in ours
    assert [
        words for words in ["phase-randomised FSC is larger", "extends beyond"] if words in theirs
    ] == warnings


def test_a_public_map_and_the_automatic_mask(project):
    project.copy_public("emd_1832.map", "map.mrc")
    density = project.read("map.mrc")
    random = np.random.default_rng(3)
    for name in ["half1.mrc", "half2.mrc"]:
        project.write(name, density + random.normal(0, 2 * density.std(), density.shape), 5.7)
    project.cryokern("postprocess half1.mrc half2.mrc auto.mrc --mask auto")
    (project.folder / "auto_mask.mrc").rename(project.folder / "mask.mrc")
    ours, theirs = run_both(
        project,
        "--mask mask.mrc --bfactor -300 --no-fsc-weighting",
        "--adhoc_bfac -300 --skip_fsc_weighting",
        angpix=5.7,
    )
    assert_same_fsc(project, ours, theirs, angpix=5.7)
    assert_same_maps(project)
    assert np.array_equal(read_star(project.folder / "auto.star")[CORRECTED], ours[CORRECTED])


def test_ctf_refine_finds_the_defocus_with_our_star_file(project):
    """It reads the halves, the mask and the FSC through that file alone."""
    box, count, defocus, error = 48, 12, 4000, 150
    make_halves(project, box)
    (project.folder / "half2.mrc").rename(project.folder / "it's half 2.mrc")
    project.run(
        os.environ["CRYOKERN_TOOL"],
        "postprocess",
        "half1.mrc",
        "it's half 2.mrc",
        "Post/p.mrc",
        "--mask",
        "auto",
    )

    def write_particles(name, defocus, images):
        angles = np.random.default_rng(1).uniform(0, 180, (3, count)).round(2)
        columns = dict(zip(["AngleRot", "AngleTilt", "AnglePsi"], angles, strict=True))
        same = {"DefocusU": defocus, "DefocusV": defocus, "MicrographName": "Mics/m.mrc"}
        same |= dict.fromkeys(["DefocusAngle", "OriginXAngst", "OriginYAngst"], 0)
        same |= dict.fromkeys(["CoordinateX", "CoordinateY"], 100)
        columns |= {label: [value] * count for label, value in same.items()}
        columns["RandomSubset"] = [1 + row % 2 for row in range(count)]
        columns["ImageName"] = [f"{row + 1}@{images}" for row in range(count)]
        optics = {"ImagePixelSize": ANGPIX, "ImageSize": box, "ImageDimensionality": 2}
        project.write_star(name, optics, "particles", columns)

    write_particles("true.star", defocus, "views.mrcs")
    project.relion(
        f"project --i Post/p_masked.mrc --o views --ang true.star --ctf --angpix {ANGPIX}"
    )
    write_particles("wrong.star", defocus + error, "views.mrcs")
    project.relion(
        "ctf_refine --i wrong.star --f Post/p.star --o Refine/ --fit_defocus --fit_mode fpfff"
    )
    text = (project.folder / "Refine/particles_ctf_refine.star").read_text()
    lines = [line.split() for line in text.split("data_particles")[1].splitlines()]
    column = [words[0] for words in lines if words and words[0][0] == "_"].index("_rlnDefocusU")
    found = [float(words[column]) for words in lines if len(words) > 4]
    assert_close(found, [defocus] * count, error / 3)
