"""Our .cs files beside NumPy and cryosparc-tools. cryoSPARC itself is not run."""

import datetime
import os

import numpy as np
import pytest
from numpy.lib import recfunctions

dataset = pytest.importorskip("cryosparc.dataset")
Dataset = dataset.Dataset

EXPORTED = "cryosparc_J2_particles_exported.cs"


def blank_stacks(project, table):
    """Stand-ins for the stacks of an exported table, which are not public."""
    for path in np.unique(table["blob/path"]):
        rows = table[table["blob/path"] == path]
        name = path.decode().removeprefix(">")
        (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        count, box = rows["blob/idx"].max() + 1, rows["blob/shape"][0, 0]
        project.cryokern(f"simulate {name} --count {count} --box {box} --angpix 1.345")


def job(project, count=6):
    """Particles as cryosparc-tools makes them, in a stack J1/a.mrc of 180 px at 2.95 A."""
    (project.folder / "J1").mkdir()
    (project.folder / "J2").mkdir()
    project.cryokern(f"simulate J1/a.mrc --count {count} --box 180 --angpix 2.95")
    random = np.random.default_rng(1)
    columns = {
        "blob/path": np.array(["J1/a.mrc"] * count, object),
        "blob/idx": np.arange(count, dtype="u4")[::-1],
        "blob/shape": np.full((count, 2), 180, "u4"),
        "blob/psize_A": np.full(count, 2.95, "f4"),
        "blob/sign": np.full(count, -1, "f4"),
        "alignments3D/shift": np.full((count, 2), 11.334375, "f4"),
        "alignments3D/psize_A": np.full(count, 2.95, "f4"),
        "alignments3D/pose": random.normal(size=(count, 3)).astype("f4"),
        "alignments3D_multi/shift": random.normal(size=(count, 3, 2)).astype("f4"),
        "alignments3D_multi/psize_A": np.tile(np.float32([1.1, 2.95, 0]), (count, 1)),
        "alignments_class_0/shift": random.normal(size=(count, 2)).astype("f4"),
        "location/micrograph_path": np.array([">m.mrc", "J0/m.mrc"] * (count // 2), object),
        "no/text": np.array(["it's: #1"] * count, object),
    }
    return Dataset(list(columns.items()))


def assert_rest_is_kept(ours, theirs, *changed):
    assert set(ours.dtype.names) == set(theirs.dtype.names)
    for name in set(theirs.dtype.names) - {"blob/path", "blob/idx", *changed}:
        assert ours[name].dtype == theirs[name].dtype, name
        assert ours[name].tobytes() == theirs[name].tobytes(), name


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, equal_nan=False)


def particles(project, name):
    """Each row's image, found as cryoSPARC finds that of a marked path."""
    table = Dataset.load(project.folder / name)
    folder = (project.folder / name).parent
    assert all(path.startswith(">") for path in table["blob/path"])
    rows = zip(table["blob/path"], table["blob/idx"], strict=True)
    return np.stack([project.read(folder / path[1:])[index] for path, index in rows])


def test_an_exported_table_keeps_its_shifts_in_angstrom(project):
    project.copy_public(EXPORTED, "in.cs")
    before = np.load(project.folder / "in.cs")
    blank_stacks(project, before)
    project.cryokern("process in.cs small/particles.cs --resize 100 --invert")
    after = np.load(project.folder / "small/particles.cs")
    sizes = "blob/psize_A", "alignments2D/psize_A"
    assert_rest_is_kept(after, before, "blob/shape", "blob/sign", "alignments2D/shift", *sizes)
    assert (after["blob/shape"] == 100).all() and (after["blob/sign"] == 1).all()
    for size in sizes:
        assert_close(after[size], 3 * 1.345)
    assert_close(after["alignments2D/shift"] * 3, before["alignments2D/shift"])
    assert particles(project, "small/particles.cs").shape == (22, 100, 100)


def test_the_sample_and_its_star_twin_give_the_same_pixels(project):
    for ending in ("cs", "star", "mrc"):
        project.copy_public(f"empiar_10076_7.{ending}")
    project.cryokern("process empiar_10076_7.cs ours.mrcs --premultiply-ctf --lowpass 8")
    project.cryokern("process empiar_10076_7.star twin.mrcs --premultiply-ctf --lowpass 8")
    ours, twin = project.read("ours.mrcs"), project.read("twin.mrcs")
    assert np.abs(ours - twin).max() <= 1e-5 * np.abs(twin).max()


def test_a_table_that_cryosparc_tools_saved_comes_back_to_it(project):
    before = job(project)
    before.save(project.folder / "J2/in.cs")
    project.cryokern("process J2/in.cs out/a_name_longer_than_the_field.cs")
    name = "out/a_name_longer_than_the_field.cs"
    assert np.array_equal(particles(project, name), project.read("J1/a.mrc")[::-1])
    after = Dataset.load(project.folder / name)
    assert list(after["location/micrograph_path"][:2]) == [">../J2/m.mrc", "J0/m.mrc"]
    records = [table.to_records(fixed=True) for table in (after, before)]
    assert_rest_is_kept(*records, "location/micrograph_path")


def test_every_result_follows_a_resize(project):
    before = job(project)
    before.save(project.folder / "J2/in.cs")
    project.cryokern("process J2/in.cs out.cs --resize 90")
    after = Dataset.load(project.folder / "out.cs")
    assert_close(after["alignments3D/shift"], 5.667188)
    assert_close(after["alignments_class_0/shift"], before["alignments_class_0/shift"] / 2)
    in_angstrom = before["alignments3D_multi/shift"] * np.array([1.1, 2.95, 2.95])[:, None]
    assert_close(after["alignments3D_multi/shift"] * 5.9, in_angstrom)
    for result in ("blob", "alignments3D", "alignments3D_multi"):
        assert_close(after[f"{result}/psize_A"], 5.9)


def test_a_passthrough_file_is_joined_as_cryosparc_tools_joins_it(project):
    whole = job(project)
    blob = [name for name in whole.fields() if name.startswith("blob/")]
    main = whole.drop_fields(blob, copy=True).take([4, 0, 3])
    other = whole.filter_fields(blob, copy=True)
    main.save(project.folder / "J2/J2_005_particles.cs")
    other.save(project.folder / "J2/J2_passthrough_particles.cs")
    project.cryokern("process J2/J2_005_particles.cs J2/out.cs")
    ours = np.load(project.folder / "J2/out.cs")
    assert np.array_equal(ours["uid"], main["uid"])
    theirs = main.innerjoin(other).to_records(fixed=True)
    assert_rest_is_kept(*(table[np.argsort(table["uid"])] for table in (ours, theirs)))
    assert np.array_equal(particles(project, "J2/out.cs"), project.read("J1/a.mrc")[[1, 5, 2]])


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_any_layout_that_numpy_writes_gives_the_same_values(project, version):
    table = job(project).to_records(fixed=True)
    aligned = recfunctions.repack_fields(table, align=True)
    outputs = []
    for form in (table, aligned.astype(aligned.dtype.newbyteorder(">"))):
        with open(project.folder / "J2/in.cs", "wb") as file:
            np.lib.format.write_array(file, form, version)
        project.cryokern("process J2/in.cs out.cs --resize 90 --invert")
        outputs.append(np.load(project.folder / "out.cs"))
    assert outputs[0].dtype.names == outputs[1].dtype.names
    for name in outputs[0].dtype.names:
        assert np.array_equal(outputs[0][name], outputs[1][name]), name


def test_the_other_forms_are_refused_and_the_way_out_works(project):
    table = job(project)
    table.save(project.folder / "J2/small.cs", format=dataset.CSDAT_FORMAT)
    with open(project.folder / "J2/objects.cs", "wb") as file:
        np.save(file, table.to_records(fixed=False))
    for name, cause in (("small", "compressed"), ("objects", "Python objects")):
        with pytest.raises(AssertionError, match=f"{name}.cs.* {cause}.*cryosparc-tools"):
            project.cryokern(f"info J2/{name}.cs")
    Dataset.load(project.folder / "J2/small.cs").save(project.folder / "J2/plain.cs")
    assert "cryoSPARC" in project.cryokern("info J2/plain.cs")


@pytest.mark.parametrize("stem", ["out", 'it\'s "so": #1 \\ é\u2028\U0001f9ca\n- x'])
def test_the_group_file_is_yaml_that_names_each_result(project, stem):
    yaml = pytest.importorskip("yaml")
    table = job(project)
    table.save(project.folder / "J2/in.cs")
    project.run(os.environ["CRYOKERN_TOOL"], "process", "J2/in.cs", f"{stem}.cs")
    group = yaml.safe_load((project.folder / f"{stem}.csg").read_text())
    assert isinstance(group["created"], datetime.datetime)
    assert group["group"]["type"] == "particle" and group["group"]["title"] == f"{stem}.cs"
    assert set(group["results"]) == {name.split("/")[0] for name in table.fields()} - {"uid"}
    for name, result in group["results"].items():
        kind = "alignments3D" if name == "alignments_class_0" else name
        assert result == {"metafile": f">{stem}.cs", "num_items": 6, "type": f"particle.{kind}"}
