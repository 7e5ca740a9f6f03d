"""Two loaders in mrcfile and PyTorch that do the work of examples/loader.py.

Both copy particles from memory maps, and upload them from pinned memory on a stream of their own.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import images
import mrcfile  # type: ignore[import-not-found, import-untyped, unused-ignore]
import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]
from arrays import Array
from images import Box, Pixels
from particles import shells
from with_torch import Torch

Prepare = Callable[[Array, Array], Array]


def preparer(library: Torch, box: Box, gains: Pixels, window: Pixels, side: int) -> Prepare:
    """Bins to the window's size and whitens in one pair of transforms, then crops and windows."""
    size = len(window)
    rows = library.upload(images.cropped_rows(box, size))
    opposite = library.upload(-np.arange(size) % size)
    tables = library.upload(np.ascontiguousarray(gains[:, shells(Box(size))] / box.side**2, "f4"))
    kept = slice((size - side) // 2, (size + side) // 2)
    weights = library.upload(window[kept, kept].copy())

    def prepare(x: Array, groups: Array) -> Array:
        spectra = torch.fft.rfft2(x)[:, rows, : size // 2 + 1].mul_(tables[groups])
        # The first and last column must be Hermitian again, or cuFFT's result is undefined.
        ends = spectra[:, :, :: size // 2]
        ends.copy_((ends + ends[:, opposite].conj()) / 2)
        return torch.fft.irfft2(spectra, norm="forward")[:, kept, kept] * weights

    return prepare


def in_order(batches: Sequence[Array], rows: Array) -> Array:
    return torch.cat(list(batches))[torch.from_numpy(np.argsort(rows))]


class MappedParticles:
    """The dataset: a table whose rows are an image's name and its optics group."""

    def __init__(self, table: Path) -> None:
        rows = [
            line.replace("@", " ").split() for line in table.read_text().splitlines() if "@" in line
        ]
        names = {name for _, name, _ in rows}
        self.files = {name: mrcfile.mmap(table.parent / name) for name in names}
        # Plain arrays are indexed faster than numpy.memmap.
        stacks = {name: np.asarray(file.data) for name, file in self.files.items()}
        stacks = {name: data.reshape(-1, *data.shape[-2:]) for name, data in stacks.items()}
        self.images = [stacks[name][int(number) - 1] for number, name, _ in rows]
        self.groups = np.array([int(group) - 1 for _, _, group in rows])

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, row: int) -> tuple[Array, int, int]:
        return self.images[row], self.groups[row], row


class Loader:
    def __init__(
        self, table: Path, library: Torch, prepare: Prepare, batch_size: int, workers: int
    ) -> None:
        self.particles = MappedParticles(table)
        self.library, self.prepare = library, prepare
        self.batch_size, self.workers = batch_size, workers
        self.stream: Any = torch.cuda.Stream() if library.on_gpu else None

    def finish(self, raw: Array, groups: Array) -> Array:
        with torch.cuda.stream(self.stream):
            uploads = [each.to(self.library.device, non_blocking=True) for each in (raw, groups)]
        if self.library.on_gpu:
            torch.cuda.current_stream().wait_stream(self.stream)
            for upload in uploads:
                upload.record_stream(torch.cuda.current_stream())
        return self.prepare(*uploads)


class WithWorkers(Loader):
    """The usual way: a DataLoader's processes, whose batches a thread copies to pinned memory."""

    def __init__(self, *settings: Any) -> None:
        super().__init__(*settings)
        dataset: Any = self.particles
        self.batches = torch.utils.data.DataLoader(
            dataset,
            self.batch_size,
            shuffle=True,
            num_workers=self.workers,
            pin_memory=self.library.on_gpu,
            persistent_workers=True,
            worker_init_fn=accept_read_only_maps,
            multiprocessing_context="fork",
        )

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        for raw, groups, rows in self.batches:
            yield self.finish(raw, groups), rows.numpy().copy()


def accept_read_only_maps(_: int) -> None:
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")


class WithThreads(Loader):
    """As our loader works: threads copy straight to pinned memory, one batch ahead of the GPU."""

    def start(self, pool: ThreadPoolExecutor, rows: Array) -> tuple[Array, list[Future[None]]]:
        shape = (len(rows), *self.particles.images[0].shape)
        raw = torch.empty(shape, pin_memory=self.library.on_gpu)
        pixels = raw.numpy()

        def copy(first: int, end: int) -> None:
            for place in range(first, end):
                pixels[place] = self.particles.images[rows[place]]

        ends = np.linspace(0, len(rows), self.workers + 1, dtype=int).tolist()
        return raw, [pool.submit(copy, *part) for part in pairwise(ends)]

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        order = np.random.default_rng().permutation(len(self.particles))
        batches = np.split(order, range(self.batch_size, len(order), self.batch_size))
        with ThreadPoolExecutor(self.workers) as pool:
            started = self.start(pool, batches[0])
            for index, rows in enumerate(batches):
                raw, copies = started
                if index + 1 < len(batches):
                    started = self.start(pool, batches[index + 1])
                for copy in copies:
                    copy.result()
                groups = torch.from_numpy(self.particles.groups[rows])
                yield self.finish(raw, groups), rows
