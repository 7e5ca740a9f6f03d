"""`cryokern.open`: what it reads, what it tells and what it refuses."""

import errno
import os
import pickle
import re

import numpy as np
import pytest
from projects import loop, mrc_bytes, noise, sample, write_project, write_table

import cryokern
from cryokern import FileWarning
from cryokern._abi import lib
from cryokern._errors import check


@pytest.fixture(params=["table", "stack"])
def opened(request, tmp_path):
    path, pixels = write_project(tmp_path, 3, 4)
    if request.param == "stack":
        path = tmp_path / "all.mrcs"
        path.write_bytes(mrc_bytes(pixels, 1.5))
    with cryokern.open(path) as images:
        yield images, pixels


def test_it_is_indexed_as_an_array_is(opened):
    images, pixels = opened
    assert (len(images), images.shape, images.volume) == (12, (12, 6, 8), False)
    assert images.pixel_size == 1.5
    integers = 0, 11, -1, -12, np.uint8(3), [5, 5, -2], [], range(2, 5), np.array([[1, 9], [7, 0]])
    slices = np.s_[:], np.s_[3:7], np.s_[::-5], np.s_[-3:99], np.s_[5:2]
    booleans = np.arange(12) % 3 == 0, [True] * 12, np.zeros(12, bool)
    for index in (*integers, *slices, *booleans, np.arange(12, dtype=np.uint64)[::2]):
        assert images[index].dtype == np.float32
        assert np.array_equal(images[index], pixels[index]), index
    assert np.array_equal(list(images), pixels)
    assert np.array_equal(list(reversed(images)), pixels[::-1])
    assert np.array_equal(np.asarray(images), pixels)
    assert np.asarray(images, np.float64).dtype == np.float64
    assert np.array_equal(images.__getitems__([4, 2]), pixels[[4, 2]])


def test_wrong_indices(opened):
    images, _ = opened
    for index in 12, -13, [0, 12], [True, False], True, np.uint64(2**64 - 1):
        with pytest.raises(IndexError, match="has 12 images"):
            images[index]
    for index in 1.0, [0.5], "0", None, (0, 1):
        with pytest.raises(TypeError):
            images[index]
    images.close()
    with pytest.raises(ValueError, match="closed"):
        images[0]


@pytest.mark.parametrize("threads", [0, 1, 3, 50])
def test_reading_into_an_array(opened, threads):
    images, pixels = opened
    room, rows = np.full((7, 6, 8), 7, np.float32), [9, 0, 3, 3, 8]
    assert images.read(rows, out=room[1:6], threads=threads).base is room
    assert np.array_equal(room[1:6], pixels[rows])
    assert (room[[0, 6]] == 7).all()


def test_wrong_arrays_to_read_into(opened):
    images, pixels = opened
    frozen = np.frombuffer(pixels[:2].tobytes(), np.float32).reshape(2, 6, 8)
    for out in pixels[:3], pixels[:4:2], frozen:
        with pytest.raises(ValueError, match="out "):
            images.read([0, 1], out=out)
    for out in pixels[:2].astype(np.float16), pixels[:2].tolist():
        with pytest.raises(TypeError, match="out "):
            images.read([0, 1], out=out)
    with pytest.raises(ValueError, match="threads"):
        images.read(0, threads=2**32 + 1)


def test_tensors(opened):
    torch = pytest.importorskip("torch")
    images, pixels = opened
    for index in torch.tensor(3), torch.tensor([3]), torch.tensor([7, -1]), torch.arange(12) > 8:
        assert np.array_equal(images[index], pixels[index.numpy()])
    out = torch.empty(2, 6, 8)
    assert images.read([5, 1], out=out) is out
    assert np.array_equal(out.numpy(), pixels[[5, 1]])

    loss = (out * torch.ones(1, requires_grad=True)).sum()
    images.read([0, 2], out=out)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_rows_have_their_groups_sizes_and_ctfs(tmp_path):
    (tmp_path / "a.mrcs").write_bytes(mrc_bytes(noise(2, 16, 16)))
    (tmp_path / "b.mrcs").write_bytes(mrc_bytes(noise(2, 8, 8)))
    names = ["2@b.mrcs", "1@a.mrcs", "1@b.mrcs", "2@a.mrcs"]
    path = write_table(tmp_path / "t.star", names, [7, 3, 7, 3], {1: 9, 3: 1.1, 7: 2.2})
    images = cryokern.open(path)
    assert images.group.tolist() == [1, 0, 1, 0]
    assert images.optics_groups == [3, 7]
    assert images.pixel_sizes.tolist() == [2.2, 1.1, 2.2, 1.1]
    assert images.ctf.defocus_u.tolist() == [10000, 10001, 10002, 10003]
    assert images.ctf[[2, 3]].voltage.tolist() == [107, 103]
    with pytest.raises(ValueError, match=r"\(1.1, 2.2 A\).*pixel_sizes"):
        _ = images.pixel_size
    assert cryokern.open(path, pixel_size=3).pixel_size == 3

    large = images.boxes == 16
    assert np.array_equal(images[large], noise(2, 16, 16))
    assert np.array_equal(images[0], noise(2, 8, 8)[1])
    assert [len(image) for image in images.__getitems__([0, 1])] == [8, 16]
    for mixed in lambda: images[:2], lambda: images.shape, lambda: np.asarray(images):
        with pytest.raises(ValueError, match=r"t\.star has images of shapes .*boxes"):
            mixed()

    optics = {"voltage": 103, "spherical_aberration": 2.7, "amplitude_contrast": 0.1}
    ctfs = images.ctf[large], cryokern.CTF([10001, 10003], 9000, 30, **optics)
    assert np.array_equal(*(cryokern.phase_flip(images[large], ctf, 1.1) for ctf in ctfs))


def test_rows_that_name_whole_files(tmp_path):
    (tmp_path / "tilts.mrcs").write_bytes(mrc_bytes(noise(3, 8, 8)))
    path = tmp_path / "t.star"
    path.write_text(loop("particles", "ImageName", [["tilts.mrcs"]] * 2))
    for volume in None, True:
        images = cryokern.open(path, volume=volume)
        assert (images.shape, images.volume) == ((2, 3, 8, 8), bool(volume))
        assert np.array_equal(images[:], [noise(3, 8, 8)] * 2)
    assert images.pixel_size is None
    assert images.group.tolist() == [0, 0]
    with pytest.raises(cryokern.FormatError, match="no _rlnDefocusU"):
        _ = images.ctf


def test_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pixels = noise(4, 4, 4)
    for name in b"caf\xe9.map", b"2@b.mrcs":
        (tmp_path / os.fsdecode(name)).write_bytes(mrc_bytes(pixels))
    assert np.array_equal(cryokern.open(b"caf\xe9.map"), [pixels])
    assert np.array_equal(cryokern.open("caf\udce9.map:mrcs"), pixels)
    assert np.array_equal(cryokern.open(b"3@caf\xe9.map"), pixels[2:3])
    assert np.array_equal(cryokern.open("2@b.mrcs"), pixels)
    assert np.array_equal(cryokern.open("4@2@b.mrcs"), pixels[3:])
    table = write_table(tmp_path / "\udcff.star", ["2@caf\udce9.map"])
    assert np.array_equal(pickle.loads(pickle.dumps(cryokern.open(table))), pixels[1:2])
    with pytest.raises(FileNotFoundError, match=r"th\\xe9\.mrc"):
        cryokern.open(b"th\xe9.mrc")
    with pytest.raises(ValueError, match="null byte"):
        cryokern.open("2@b.mrcs\0.old")


def test_bytes(tmp_path):
    path, pixels = tmp_path / "bytes.mrcs", np.array([[[0x21, -1]]], np.int8)
    path.write_bytes(mrc_bytes(pixels))
    images = cryokern.open(path)
    with pytest.warns(FileWarning, match="give signed_bytes=False or signed_bytes=True"):
        assert np.array_equal(images, pixels)
    assert np.array_equal(cryokern.open(path, signed_bytes=True), pixels)
    assert np.array_equal(cryokern.open(path, signed_bytes=False), pixels.view(np.uint8))
    assert cryokern.open(path, unpack_4bit=True)[0].tolist() == [[1, 2, 15, 15]]


@pytest.mark.parametrize("keyword", ["volume", "signed_bytes"])
def test_a_choice_must_be_true_or_false(keyword):
    with pytest.raises(ValueError, match=f"{keyword} is 'yes'; give True or False"):
        cryokern.open("a.mrcs", **{keyword: "yes"})


def test_missing_files(tmp_path):
    for name in "none.mrcs", "none.star":
        with pytest.raises(FileNotFoundError, match=name) as raised:
            cryokern.open(tmp_path / name)
        assert isinstance(raised.value, cryokern.Error)
        assert raised.value.errno == errno.ENOENT
    assert pickle.loads(pickle.dumps(raised.value)).status == cryokern.Status.FILE
    with pytest.raises(cryokern.FileError, match="a folder") as raised:
        cryokern.open(tmp_path)
    assert not isinstance(raised.value, FileNotFoundError)


def test_the_cause_of_a_failure_is_not_guessed_from_its_words(tmp_path):
    folder = tmp_path / "a: No such file or directory; b"
    folder.mkdir()
    with pytest.raises(FileNotFoundError):
        cryokern.open(tmp_path / "none.mrcs")
    with pytest.raises(cryokern.FileError, match="a folder") as raised:
        cryokern.open(folder)
    assert raised.value.errno is None

    path, pixels = write_project(tmp_path, 2, 2)
    (tmp_path / "stacks").rename(tmp_path / "moved")
    with pytest.raises(FileNotFoundError, match=r"particles\.star, line .*stack_dir="):
        cryokern.open(path)
    assert np.array_equal(cryokern.open(path, stack_dir=tmp_path / "moved"), pixels)


def test_damaged_files(tmp_path):
    path, _ = write_project(tmp_path, 1, 2)
    stack = tmp_path / "stacks/0.mrcs"
    stack.write_bytes(mrc_bytes(noise(1, 6, 8)))
    with pytest.raises(cryokern.FormatError, match="names image 2"):
        cryokern.open(path)
    with pytest.raises(ValueError, match="holds no CTF"):
        _ = cryokern.open(stack).ctf
    stack.write_bytes(stack.read_bytes()[:-1])
    with pytest.raises(cryokern.FormatError, match=r"0\.mrcs is cut short"):
        cryokern.open(stack)


@pytest.mark.parametrize("threads", [1, 4])
def test_files_that_change_after_opening(tmp_path, threads):
    path, _ = write_project(tmp_path, 4, 8)
    images = cryokern.open(path)
    cryokern.save(tmp_path / "stacks/3.mrcs", noise(9, 6, 8))
    with pytest.raises(cryokern.FileError, match=r"3\.mrcs has changed"):
        images.read(threads=threads)
    (tmp_path / "stacks/3.mrcs").unlink()
    with pytest.raises(FileNotFoundError, match=r"3\.mrcs"):
        images.read(threads=threads)
    write_table(path, ["1@stacks/0.mrcs"])
    with pytest.raises(cryokern.FileError, match=r"particles\.star has changed"):
        _ = images.ctf


def test_a_fault_in_every_stack_gives_a_few_warnings(tmp_path):
    path, _ = write_project(
        tmp_path, 20, 1, lambda to, images: to.write_bytes(mrc_bytes(images, 3))
    )
    with pytest.warns(FileWarning, match="give pixel_size=") as caught:
        images = cryokern.open(path)
    assert len(caught) == 6
    assert "15 more warnings" in str(caught[-1].message)
    assert caught[0].filename == __file__
    assert images.pixel_size == 1.5


@pytest.mark.parametrize(
    "name",
    [
        "sample.mrcs",
        "Unt_050_12.00A_000001.mrcs",
        "emd_3197.map.gz",
        "EMD-3001.map",
        "test_image_membrane.rec",
        "HAADFscan.mrc",
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_samples_as_mrcfile_reads_them(name):
    images = cryokern.open(sample(name))
    with pytest.importorskip("mrcfile").open(sample(name), permissive=True) as theirs:
        assert np.array_equal(np.squeeze(images), np.squeeze(theirs.data))
    assert images.volume == (".map" in name or ".rec" in name)


@pytest.mark.parametrize("name", ["KLH.tif", "14pf_MT.tif", "TVIPS_bin4.tif"])
def test_samples_as_tifffile_reads_them(name):
    theirs = pytest.importorskip("tifffile").imread(sample(name))
    assert np.array_equal(np.squeeze(cryokern.open(sample(name), flip=False)), theirs)
    assert np.array_equal(np.squeeze(cryokern.open(sample(name))), theirs[..., ::-1, :])


def test_a_sample_table():
    images, stack = (cryokern.open(sample(name)) for name in ("relion31.star", "relion31.mrcs"))
    assert np.array_equal(images, stack)
    assert images.pixel_size == pytest.approx(2.806)
    assert images.ctf.voltage.shape == (5,)
    with pytest.warns(FileWarning, match="placeholder; give the true one with pixel_size="):
        assert stack.pixel_size == 1


def test_a_sample_cryosparc_table():
    images, star = (cryokern.open(sample(f"empiar_10076_7.{end}")) for end in ("cs", "star"))
    rows = np.load(sample("empiar_10076_7.cs"))
    assert np.array_equal(images, star[rows["blob/idx"]])
    assert images.pixel_size == rows["blob/psize_A"][0]
    assert images.ctf.defocus_u == pytest.approx(rows["ctf/df1_A"])
    assert images.ctf.defocus_angle == pytest.approx(np.degrees(rows["ctf/df_angle_rad"]))


def write_cs(path, columns):
    with path.open("wb") as file:
        np.save(file, np.rec.fromarrays(list(columns.values()), names=list(columns)))


def test_a_cryosparc_table_and_its_passthrough_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pixels, uids = noise(3, 8, 8), np.array([11, 22, 33], np.uint64)
    (tmp_path / "a.mrc").write_bytes(mrc_bytes(pixels))
    blobs = {"blob/path": [b"a.mrc"] * 3, "blob/idx": np.array([2, 0, 1], np.uint32)}
    write_cs(tmp_path / "t.cs", {"uid": uids, **blobs, "blob/psize_A": np.full(3, 1.5, "f4")})
    optics = {"accel_kv": 300, "cs_mm": 2.7, "amp_contrast": 0.1, "df2_A": 9000, "df_angle_rad": 0}
    ctfs = {f"ctf/{name}": np.full(3, value, "f4") for name, value in optics.items()}
    ctfs["ctf/df1_A"] = np.array([3000, 2000, 1000], "f4")
    ctfs["ctf/exp_group_id"] = np.array([5, 0, 5], np.uint32)
    write_cs(tmp_path / "other.cs", {"uid": uids[::-1], **ctfs})

    with pytest.raises(cryokern.FormatError, match="passthrough="):
        _ = cryokern.open("t.cs").ctf
    with pytest.raises(ValueError, match="passthrough="):
        cryokern.open("a.mrc", passthrough="other.cs")
    images = pickle.loads(pickle.dumps(cryokern.open("t.cs", passthrough="other.cs")))
    monkeypatch.chdir("/")
    assert np.array_equal(images, pixels[[2, 0, 1]])
    assert (images.pixel_size, images.group.tolist()) == (1.5, [1, 0, 1])
    assert images.ctf.defocus_u.tolist() == [1000, 2000, 3000]


def test_the_manuals_first_example(tmp_path, monkeypatch, pytestconfig):
    manual = (pytestconfig.rootpath / "docs/python.md").read_text()
    (tmp_path / "data").symlink_to(pytestconfig.rootpath / "data")
    monkeypatch.chdir(tmp_path)
    exec(re.search("```python(.*?)```", manual, re.S)[1], {})
    before, after = cryokern.open("data/particles.mrcs"), cryokern.open("masked.mrcs")
    assert (after.shape, after.pixel_size) == (before.shape, before.pixel_size)
    assert np.ptp(after[0][0, :9]) == 0 < np.ptp(before[0][0, :9])


def test_samples_in_doubt():
    with pytest.warns(FileWarning, match="give volume=False if .* or volume=True if"):
        assert cryokern.open(sample("tilt_stack.mrc")).shape == (4, 240, 232)
    assert cryokern.open(sample("tilt_stack.mrc"), volume=True).shape == (1, 4, 240, 232)
    with pytest.warns(FileWarning, match="skewed"):
        _ = cryokern.open(sample("EMD-3001.map")).pixel_size


def test_a_star_import_keeps_pythons_open():
    assert "open" not in cryokern.__all__


@pytest.mark.parametrize(
    ("stacks", "numbers", "threads", "message"),
    [
        ([0, 2], [0, 0], 1, "none has index 2"),
        ([0, -1], [0, 0], 1, "none has index -1"),
        ([0, 1], [0, 3], 2, "has 3 images"),
        ([0, 1], [0, -2], 2, "has 3 images"),
        ([0, 1], [0, -1], 1, "different sizes"),
        ([0, 1], [0, 0], 0, "on 0 threads"),
    ],
)
def test_the_library_checks_a_batch_for_callers_in_c(tmp_path, stacks, numbers, threads, message):
    files = cryokern.open(write_project(tmp_path, 2, 3)[0])._stacks.files
    rows, out = np.array([stacks, numbers], np.int64), np.empty((2, 6, 8), np.float32)
    pointers = [row.ctypes.data for row in rows]
    with pytest.raises(cryokern.ArgumentError, match=message):
        check(lib.crk_gather(files, 2, None, *pointers, 2, threads, out.ctypes.data))
