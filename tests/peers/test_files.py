"""Files as mrcfile, tifffile and RELION write them read as the arrays that were saved."""

import io

import mrcfile
import numpy as np
import pytest
import tifffile

SHAPE = (5, 21, 38)


def pixels_of(dtype, shape=SHAPE):
    random = np.random.default_rng(3)
    native = np.dtype(dtype).newbyteorder("=")
    if native.kind == "f":
        return random.normal(size=shape).astype(dtype)
    ends = np.iinfo(native)
    return random.integers(ends.min, ends.max, shape, native, endpoint=True).astype(dtype)


def converted(project, name):
    assert project.cryokern(f"process {name} ours.mrcs --quiet") == ""
    return project.read("ours.mrcs")


@pytest.mark.parametrize("dtype", ["i1", "u1", "<i2", ">u2", "<f2", ">f2", ">f4"])
@pytest.mark.parametrize("name", ["in.mrcs", "in.mrcs.gz"])
def test_we_read_mrcfiles_stacks(project, dtype, name):
    pixels = pixels_of(dtype)
    mrcfile.write(project.folder / name, pixels, voxel_size=1.5)
    assert np.array_equal(converted(project, name), pixels)
    assert project.angpix("ours.mrcs") == 1.5


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize(
    "layout",
    [
        {"bigtiff": True, "rowsperstrip": 8},
        {"tile": (16, 32), "compression": "zlib", "byteorder": ">"},
        {"truncate": True},
        {"imagej": True},
        {"imagej": True, "truncate": True},
        {"ome": True},
    ],
    ids="-".join,
)
def test_we_read_tifffiles_stacks(project, dtype, layout):
    pixels = pixels_of(dtype)
    tifffile.imwrite(project.folder / "in.tif", pixels, **layout)
    assert np.array_equal(converted(project, "in.tif"), pixels[:, ::-1])


@pytest.mark.parametrize(
    ("scale", "angpix"),
    [
        ({"resolution": (5e7, 5e7), "resolutionunit": "CENTIMETER"}, 2),
        ({"resolution": (5, 5), "imagej": True, "metadata": {"unit": "nm"}}, 2),
        ({"resolution": (5e6, 5e6), "resolutionunit": "MILLIMETER"}, 0),
        ({"resolution": (0.5, 0.5)}, 0),
    ],
)
def test_a_tiffs_pixel_size_is_right_or_unknown(project, scale, angpix):
    tifffile.imwrite(project.folder / "in.tif", pixels_of("u1"), **scale)
    converted(project, "in.tif")
    assert project.angpix("ours.mrcs") == angpix


def test_we_read_relions_compressed_movies(project):
    pixels = pixels_of("u2")
    mrcfile.write(project.folder / "movie.mrcs", pixels)
    project.relion("convert_to_tiff --i movie.mrcs --o packed/ --compression lzw")
    assert np.array_equal(converted(project, "packed/movie.tif"), pixels)


@pytest.mark.parametrize(
    ("count", "mean", "deviation", "recorded"),
    [(4, 0, 1, True), (100, 0, 1, False), (4, 100, 1, False), (4, 0, 1e-4, False)],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_half_precision_validates_at_any_size(project, count, mean, deviation, recorded):
    """Past what the validator can sum in float16, the header's deviation is marked unknown."""
    project.write("in.mrcs", mean + deviation * pixels_of("f4", (count, 32, 32)))
    project.cryokern("process in.mrcs ours.mrcs --float16")
    findings = io.StringIO()
    assert mrcfile.validate(project.folder / "ours.mrcs", findings), findings.getvalue()
    with mrcfile.open(project.folder / "ours.mrcs") as file:
        assert file.header.rms == pytest.approx(file.data.std(dtype="f8") if recorded else -1)


def test_a_resize_keeps_an_old_tables_lengths_in_angstrom(project):
    """RELION's own conversion to the new layout says what the lengths in pixels mean."""
    project.write("in.mrcs", pixels_of("f4", (2, 32, 32)))
    row = {"ImageName": "2@in.mrcs", "Magnification": 25000, "DetectorPixelSize": 5}
    row |= {"Voltage": 300, "SphericalAberration": 2.7, "AmplitudeContrast": 0.1}
    row |= {"OriginX": 3, "OriginY": -4, "HelicalTrackLength": 100}
    lines = ["data_", "loop_", *(f"_rln{label}" for label in row), " ".join(map(str, row.values()))]
    (project.folder / "in.star").write_text("\n".join(lines) + "\n")
    project.cryokern("process in.star out/ours.star --resize 16")
    for star in ["in.star", "out/ours.star"]:
        project.relion(f"convert_star --i {star} --o new.star")
        lengths = (project.folder / "new.star").read_text().split()[-3:]
        assert list(map(float, lengths)) == [6, -8, 200]
