"""`cryokern.save`, as mrcfile and tifffile see its files."""

import io
import os

import numpy as np
import pytest
from projects import mrc_bytes, noise, sample, write_project, write_table

import cryokern
from cryokern import _save

mrcfile = pytest.importorskip("mrcfile")


def read_mrc(path):
    complaints = io.StringIO()
    assert mrcfile.validate(path, complaints), complaints.getvalue()
    with mrcfile.open(path) as file:
        return file.data.copy(), file.header.copy(), float(file.voxel_size.x)


@pytest.mark.parametrize("dtype", ["float32", np.float16, "int8", "int16", "uint16"])
def test_mrc(tmp_path, dtype):
    pixels = 9 * np.abs(noise(3, 6, 8))
    cryokern.save(tmp_path / "a.mrcs", pixels, pixel_size=1.25, dtype=dtype, label="made here")
    data, header, pixel_size = read_mrc(tmp_path / "a.mrcs")
    assert (data.dtype, header.ispg, pixel_size) == (dtype, 0, 1.25)
    assert np.array_equal(
        data, (pixels if data.dtype.kind == "f" else pixels.round()).astype(dtype)
    )
    assert header.label[header.nlabl - 1].strip() == b"made here"


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "uint8", "int16", "uint16"])
def test_tiff(tmp_path, dtype):
    tifffile = pytest.importorskip("tifffile")
    pixels, path = (9 * np.abs(noise(5, 6, 8))).astype(dtype), tmp_path / "a.tif"
    for flip, stored in (True, pixels[:, ::-1]), (False, pixels):
        cryokern.save(path, pixels, pixel_size=2, dtype=dtype, flip=flip)
        assert tifffile.imread(path).dtype == dtype
        assert np.array_equal(tifffile.imread(path), stored)
        assert cryokern.open(path).pixel_size == pytest.approx(2)


def test_arrays_of_every_package(tmp_path, place, stack):
    cryokern.save(tmp_path / "a.mrcs", place.put(stack)[::2])
    assert np.array_equal(read_mrc(tmp_path / "a.mrcs")[0], stack[::2])


def test_a_networks_output(tmp_path, stack):
    torch = pytest.importorskip("torch")
    output = torch.tensor(stack, requires_grad=True)[:, None].bfloat16()
    cryokern.save(tmp_path / "a.mrcs", output)
    assert np.array_equal(read_mrc(tmp_path / "a.mrcs")[0], output[:, 0].detach().float().numpy())


def test_a_dtype_of_pytorchs(tmp_path, stack):
    cryokern.save(tmp_path / "a.mrcs", stack, dtype=pytest.importorskip("torch").float16)
    assert read_mrc(tmp_path / "a.mrcs")[0].dtype == np.float16


def test_an_opened_file_keeps_its_pixel_size(tmp_path):
    path, pixels = write_project(tmp_path, 2, 2)
    cryokern.save(tmp_path / "a.mrcs", cryokern.open(path))
    data, _, pixel_size = read_mrc(tmp_path / "a.mrcs")
    assert np.array_equal(data, pixels)
    assert pixel_size == 1.5


def test_a_jax_array(tmp_path, stack):
    halves = pytest.importorskip("jax.numpy").asarray(stack, "float16")
    cryokern.save(tmp_path / "a.mrcs", halves, dtype=halves.dtype)
    assert np.array_equal(read_mrc(tmp_path / "a.mrcs")[0], stack.astype(np.float16))


def test_shapes_in_several_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(_save, "_BLOCK_PIXELS", 300)
    pixels, path = noise(5, 3, 8, 6).astype(np.float64).swapaxes(2, 3), tmp_path / "a.mrc"
    cryokern.save(f"{path}:mrcs", pixels)
    assert np.array_equal(read_mrc(path)[0], pixels.reshape(15, 6, 8))
    cryokern.save(path, pixels, volume=True)
    assert np.array_equal(read_mrc(path)[0], pixels)
    cryokern.save(path, pixels[0, 0].tolist())
    assert np.array_equal(np.squeeze(read_mrc(path)[0]), pixels[0, 0])
    with pytest.raises(ValueError, match="volume=True or volume=False"):
        cryokern.save(path, noise(4, 4, 4))


def test_a_table_becomes_one_stack(tmp_path):
    path, pixels = write_project(tmp_path, 3, 4)
    images = cryokern.open(path)
    cryokern.save(tmp_path / "\udce9.mrcs", images, like=images)
    data, _, pixel_size = read_mrc(tmp_path / "\udce9.mrcs")
    assert np.array_equal(data, pixels)
    assert pixel_size == 1.5

    write_table(path, ["1@stacks/0.mrcs", "1@stacks/1.mrcs"], [1, 2], {1: 1.1, 2: 2.2})
    with pytest.raises(ValueError, match="several pixel sizes"):
        cryokern.save(tmp_path / "a.mrcs", pixels, like=cryokern.open(path))


@pytest.mark.parametrize(
    ("side", "resized", "voxel"),
    [(64, None, 5.7), (32, True, 11.4), (16, np.True_, 22.8), (48, False, 5.7), (20, 32, 11.4)],
)
@pytest.mark.filterwarnings("ignore:.*moves in IMOD")
def test_a_map_keeps_its_place(tmp_path, side, resized, voxel):
    like = cryokern.open(sample("emd_1832.map"))
    cryokern.save(tmp_path / "a.mrc", noise(side, side, side), like=like, resized=resized)
    _, header, pixel_size = read_mrc(tmp_path / "a.mrc")
    assert (header.ispg, pixel_size) == (1, pytest.approx(voxel))
    # The centre voxel of the sample is at the origin.
    assert header.nxstart == header.nzstart == -side // 2


def test_a_new_shape_must_be_explained(tmp_path):
    (tmp_path / "in.mrcs").write_bytes(mrc_bytes(noise(2, 8, 8), 2))
    like, path = cryokern.open(tmp_path / "in.mrcs"), tmp_path / "a.mrcs"
    with pytest.raises(ValueError, match="resized=True"):
        cryokern.save(path, noise(2, 4, 4), like=like)
    with pytest.raises(ValueError, match="volume=True"):
        cryokern.save(path, noise(2, 8, 8), like=like, volume=True)
    with pytest.raises(ValueError, match="like="):
        cryokern.save(path, noise(2, 4, 4), resized=True)
    with pytest.raises(TypeError, match="like is"):
        cryokern.save(path, noise(2, 8, 8), like="in.mrcs")
    with pytest.raises(cryokern.ArgumentError, match=r"in\.mrcs"):
        cryokern.save(tmp_path / "in.mrcs", noise(2, 8, 8), like=like)
    assert os.listdir(tmp_path) == ["in.mrcs"]


def test_clamped_values_get_a_warning(tmp_path):
    with pytest.warns(cryokern.FileWarning, match=r"a\.mrcs"):
        cryokern.save(tmp_path / "a.mrcs", [[1e6, 1]], dtype="float16")
    assert cryokern.open(tmp_path / "a.mrcs")[0].tolist() == [[65504, 1]]


def test_a_failure_leaves_the_earlier_file(tmp_path, monkeypatch, stack):
    class Interrupted:
        shape = stack.shape

        def __getitem__(self, block):
            if block.start > 0:
                raise KeyboardInterrupt
            return stack[block]

    monkeypatch.setattr(_save, "_BLOCK_PIXELS", 1)
    path = tmp_path / "a.mrcs"
    path.write_bytes(b"earlier")
    with pytest.raises(KeyboardInterrupt):
        cryokern.save(path, Interrupted())
    for images, settings, error in [
        (stack[:0], {}, cryokern.ArgumentError),
        (stack, {"dtype": "uint8"}, cryokern.ArgumentError),
        (stack, {"dtype": "float64"}, ValueError),
        (stack, {"pixel_size": np.nan}, cryokern.ArgumentError),
        (stack * 1j, {}, TypeError),
    ]:
        with pytest.raises(error):
            cryokern.save(path, images, **settings)
    with pytest.raises(FileNotFoundError):
        cryokern.save(tmp_path / "none" / "a.mrcs", stack)
    path.chmod(0o444)
    with pytest.raises(PermissionError):
        cryokern.save(path, stack)
    assert (os.listdir(tmp_path), path.read_bytes()) == (["a.mrcs"], b"earlier")
