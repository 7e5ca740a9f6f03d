"""An opened file serves threads and other processes, with few files open."""

import gzip
import multiprocessing
import os
import pickle
import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from projects import mrc_bytes, write_project

import cryokern

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*")


def write_gzip(path, images):
    path.write_bytes(gzip.compress(mrc_bytes(images)))


def write_tiff(path, images):
    tifffile = pytest.importorskip("tifffile")
    tifffile.imwrite(path, images[:, ::-1], compression="zlib", photometric="minisblack")


WRITERS = {"mrcs": None, "mrcs.gz": write_gzip, "tif": write_tiff}


def open_files():
    return len(os.listdir("/proc/self/fd"))


@pytest.fixture(params=WRITERS)
def project(request, tmp_path, monkeypatch):
    """A table that was opened from its project's folder, which is no longer the working one."""
    path, pixels = write_project(tmp_path, 12, 5, WRITERS[request.param], request.param)
    (tmp_path / "job").mkdir()
    path.rename(tmp_path / "job/particles.star")
    monkeypatch.chdir(tmp_path)
    images = cryokern.open("job/particles.star")
    monkeypatch.chdir("stacks")
    return images, pixels


def read_shuffled(images, pixels, seed=0):
    for rows in np.array_split(np.random.default_rng(seed).permutation(len(pixels)), 6):
        assert np.array_equal(images.read(rows, threads=2), pixels[rows])


def run_in_children(method, count, target, *arguments):
    context = multiprocessing.get_context(method)
    children = [context.Process(target=target, args=arguments, daemon=True) for _ in range(count)]
    for child in children:
        child.start()
    for child in children:
        child.join(60)
    assert [child.exitcode for child in children] == [0] * count


def test_threads(project):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: read_shuffled(*project, seed), range(16)))


def test_a_pickle_and_its_ctfs(project):
    images, pixels = project
    copy = pickle.loads(pickle.dumps(images))
    images.close()
    read_shuffled(copy, pixels)
    assert copy.ctf.defocus_u[-1] == 10059


def test_a_spawned_worker(project):
    run_in_children("spawn", 1, read_shuffled, *project)


def test_workers_that_are_forked_while_a_thread_reads(project):
    done = threading.Event()

    def keep_reading():
        while not done.is_set():
            read_shuffled(*project)

    read_shuffled(*project)
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(keep_reading)
        try:
            run_in_children("fork", 4, read_shuffled, *project)
        finally:
            done.set()
        reading.result()


def test_a_data_loader(project):
    torch = pytest.importorskip("torch")
    images, pixels = project
    loader = torch.utils.data.DataLoader(images, batch_size=16, num_workers=1, timeout=60)
    assert np.array_equal(np.concatenate([batch.numpy() for batch in loader]), pixels)


def test_closing_closes_the_files(project):
    images, pixels = project
    read_shuffled(images, pixels)
    images.close()
    paths = [os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd")]
    assert not [path for path in paths if path.startswith(os.getcwd())]


@pytest.mark.parametrize(("suffix", "stacks"), [("mrcs", 2000), ("mrcs.gz", 200), ("tif", 100)])
def test_many_stacks_under_a_low_limit_on_open_files(tmp_path, suffix, stacks):
    path, pixels = write_project(tmp_path, stacks, 2, WRITERS[suffix], suffix)

    def read_under_the_limit():
        limit = open_files() + 12
        assert limit < stacks
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
        read_shuffled(cryokern.open(path), pixels)

    run_in_children("fork", 1, read_under_the_limit)
