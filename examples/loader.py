"""A training loop's loader, which bins, whitens and windows a table's particles on the GPU.

    python examples/loader.py particles.star --size 128 --diameter 200

It uses the first visible GPU, or else the CPU. The network here is only a stand-in for yours.
"""

import argparse
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]
from numpy.typing import NDArray

import cryokern

Rows = NDArray[np.intp]

EDGE = 5  # of the window, in binned pixels
SAMPLE = 512  # the particles of each optics group whose noise is measured
AHEAD = 2  # batches in the making, so that one is read while another crosses to the GPU


class Loader:
    """Each pass over it gives a table's particles in a new order, as batches of (images, rows).

    They are binned to `size` pixels, whitened by their optics group's noise, faded to 0 outside
    `diameter` Angstrom, and cropped to what is left. `particles.ctf[rows]` has their CTFs.
    """

    def __init__(
        self, path: str, size: int, diameter: float, batch_size: int = 256, threads: int = 4
    ) -> None:
        self.particles = cryokern.open(path)
        self.batch_size, self.threads = batch_size, threads
        self.random = np.random.default_rng(0)
        self.on_gpu = torch.cuda.is_available()
        self.device = torch.device("cuda:0" if self.on_gpu else "cpu")
        # On a stream of their own, uploads and filters do not wait for the network.
        self.stream: Any = torch.cuda.Stream(self.device) if self.on_gpu else None

        self.shape, pixel_size = self.particles.shape[1:], self.particles.pixel_size
        if pixel_size is None:
            raise ValueError(f"{path} has no pixel size; give cryokern.open() one")
        self.radius = diameter / 2 / (pixel_size * self.shape[-1] / size)
        self.gains = cryokern.whitening_gain(self.measure_noise(size), (size, size))
        self.side = min(size, 2 * int(self.radius + EDGE + 1))
        self.plan = self.plan_of(
            cryokern.Resize(size),
            cryokern.Gain(self.gains),
            cryokern.Mask(self.radius, EDGE, fill=0),
            *([cryokern.Window(self.side)] if self.side < size else []),
        )

    def plan_of(self, *steps: cryokern.Step) -> cryokern.Plan:
        return cryokern.Plan(self.shape, steps, backend="cuda" if self.on_gpu else "cpu")

    def measure_noise(self, size: int) -> list[NDArray[np.float64]]:
        """The spectrum of each optics group's background, after binning."""
        groups = range(len(self.particles.optics_groups))
        spectrum = cryokern.NoiseSpectrum(self.radius, EDGE, groups=len(groups))
        with self.plan_of(cryokern.Resize(size), spectrum) as plan:
            for group in groups:
                members = np.flatnonzero(self.particles.group == group)
                self.load(plan, self.random.permutation(members)[:SAMPLE])
            return [plan.spectrum(group).power for group in groups]

    def load(self, plan: cryokern.Plan, rows: Rows) -> torch.Tensor:
        """Reads a batch straight into pinned memory and runs the plan, which waits for the GPU."""
        raw = torch.empty((len(rows), *self.shape), pin_memory=self.on_gpu)
        self.particles.read(rows, out=raw, threads=self.threads)
        with torch.cuda.stream(self.stream):
            images = raw.to(self.device, non_blocking=True)
            return plan.run(images, group=self.particles.group[rows])

    def __iter__(self) -> Iterator[tuple[torch.Tensor, Rows]]:
        order = self.random.permutation(len(self.particles))
        batches = np.split(order, range(self.batch_size, len(order), self.batch_size))
        # Threads are enough, since cryokern releases the interpreter lock as it reads and runs.
        with ThreadPoolExecutor(AHEAD) as pool:
            loading: deque[Future[torch.Tensor]] = deque(
                pool.submit(self.load, self.plan, rows) for rows in batches[:AHEAD]
            )
            for index, rows in enumerate(batches):
                images = loading.popleft().result()
                if index + AHEAD < len(batches):
                    loading.append(pool.submit(self.load, self.plan, batches[index + AHEAD]))
                if self.on_gpu:
                    # Otherwise the loader's stream could reuse this memory under the network.
                    images.record_stream(torch.cuda.current_stream(self.device))
                yield images, rows


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small autoencoder on particles.")
    parser.add_argument("table", help="a STAR or .cs file")
    parser.add_argument("--size", type=int, required=True, help="the box to bin to, in pixels")
    parser.add_argument("--diameter", type=float, required=True, help="of the window, in Angstrom")
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()

    loader = Loader(arguments.table, arguments.size, arguments.diameter)
    pixels = loader.side**2
    network = torch.nn.Sequential(torch.nn.Linear(pixels, 16), torch.nn.Linear(16, pixels))
    optimizer = torch.optim.Adam(network.to(loader.device).parameters())
    for epoch in range(arguments.epochs):
        total = torch.zeros((), device=loader.device)
        for images, rows in loader:
            loss = torch.nn.functional.mse_loss(network(images.flatten(1)), images.flatten(1))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += len(rows) * loss.detach()
        print(f"epoch {epoch + 1}: loss {total.item() / len(loader.particles):.4f}")


if __name__ == "__main__":
    main()
