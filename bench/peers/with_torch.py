"""The operations in PyTorch, on the GPU if there is one: batched, with every table resident."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import images
import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]
import torch_fsc
import torch_particles
from arrays import Array, Call, Library, Operation
from images import Box, Pixels
from particles import Particles


def per_image(values: Array, like: Array) -> Array:
    return values.view(-1, *[1] * (like.ndim - 1))


def mean(x: Array, vector: Array) -> Array:
    return per_image((x.flatten(1) * vector).sum(1), x)


class Torch(Library):
    """What the eager and the compiled form share."""

    def __init__(self, mode: str) -> None:
        self.on_gpu = torch.cuda.is_available()
        self.device = "cuda" if self.on_gpu else "cpu"
        self.name = f"torch-{self.device}-{mode}"
        if self.on_gpu:
            self.batch_bytes, self.repeats = 2 << 30, 9

    def upload(self, array: Any) -> Array:
        return torch.from_numpy(array).to(self.device)

    def download(self, array: Array) -> Pixels:
        return np.asarray(array.cpu())

    def copy(self, source: Array, destination: Array) -> None:
        destination.copy_(source)

    def wait(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def time(self, calls: Sequence[Call]) -> list[float]:
        """On the GPU the calls are queued without a pause, which hides the time to launch."""
        if not self.on_gpu:
            return self.time_on_host(calls)
        events = [torch.cuda.Event(enable_timing=True) for _ in range(len(calls) + 1)]
        events[0].record()
        for call, event in zip(calls, events[1:], strict=True):
            call()
            event.record()
        self.wait()
        return [1e-3 * start.elapsed_time(stop) for start, stop in pairwise(events)]

    def mask_tables(self, box: Box) -> tuple[Array, Array]:
        weights = images.mask_weights(box)
        return self.upload(weights), self.upload(images.mean_weights(weights))

    def filter(self, box: Box, gains: Pixels) -> Operation:
        # Scaling the gains spares the transforms a pass of their own for it.
        scaled = self.upload(gains / np.float32(box.side**2))
        return lambda x: torch.fft.irfft2(
            torch.fft.rfft2(x).mul_(scaled), box.shape, norm="forward"
        )

    def crop(self, box: Box, side: int) -> Operation:
        half = side // 2
        rows = self.upload(images.cropped_rows(box, side))
        opposite = self.upload(-np.arange(2 * half) % (2 * half))

        def crop(x: Array) -> Array:
            spectra = torch.fft.rfft2(x)[:, rows, : half + 1].div_(box.side**2)
            # The first and last column must be Hermitian again, or cuFFT's result is undefined.
            ends = spectra[:, :, ::half]
            ends.copy_((ends + ends[:, opposite].conj()) / 2)
            return torch.fft.irfft2(spectra, norm="forward")

        return crop

    @abstractmethod
    def fuse(self, function: Callable[..., Array]) -> Callable[..., Array]:
        """A function of real tensors, compiled if this form compiles."""

    @abstractmethod
    def normalizer(self, box: Box) -> Operation:
        """Not yet fused."""

    def particle_operations(self, particles: Particles) -> dict[str, Operation]:
        return torch_particles.operations(self, particles)


class Eager(Torch):
    def __init__(self) -> None:
        super().__init__("eager")

    def operations(self, box: Box) -> dict[str, Operation]:
        weights, averaging = self.mask_tables(box)

        def background(x: Array) -> Array:
            if box.is_map:
                return torch.dot(x.flatten(), averaging)
            return per_image(x.flatten(1) @ averaging, x)

        def mask_in_place(x: Array) -> Array:
            return x.lerp_(background(x), weights)

        both: dict[str, Operation] = {
            "mask": lambda x: x.lerp(background(x), weights),
            "mask-in-place": mask_in_place,
        }
        if box.is_map:
            return both | {"fsc": torch_fsc.corrected_fsc(self, box)}

        lowpass = self.filter(box, images.lowpass_gains(box))
        normalize = self.normalizer(box)
        return both | {
            "normalize": normalize,
            "normalize-mask": lambda x: mask_in_place(normalize(x)),
            "filter": self.filter(box, images.highpass_gains(box, images.HIGHPASS_SHELL)),
            "lowpass": lowpass,
            "chain": lambda x: mask_in_place(normalize(lowpass(x))),
            "crop": self.crop(box, box.cropped_side),
            "one-image": mask_in_place,
        }

    def fuse(self, function: Callable[..., Array]) -> Callable[..., Array]:
        return function

    def normalizer(self, box: Box) -> Operation:
        outside = self.upload(np.flatnonzero(images.background(box)))

        def normalize(x: Array) -> Array:
            deviation, mean = torch.std_mean(x.flatten(1)[:, outside], dim=1, correction=0)
            return torch.addcdiv(per_image(-mean / deviation, x), x, per_image(deviation, x))

        return normalize


class Compiled(Torch):
    """The compiler fuses sums of products, but makes no code for complex numbers."""

    def __init__(self) -> None:
        super().__init__("compiled")

    def operations(self, box: Box) -> dict[str, Operation]:
        torch.compiler.reset()
        weights, averaging = self.mask_tables(box)

        def mask(x: Array) -> Array:
            return x + weights * (mean(x, averaging) - x)

        both = {"mask": self.fuse(mask), "mask-in-place": self.fuse(lambda x: x.copy_(mask(x)))}
        if box.is_map:
            return both

        lowpass = self.filter(box, images.lowpass_gains(box))
        normalize = self.normalizer(box)
        normalize_mask = self.fuse(lambda x: mask(normalize(x)))
        return both | {
            "normalize": self.fuse(normalize),
            "normalize-mask": normalize_mask,
            "chain": lambda x: normalize_mask(lowpass(x)),
        }

    def fuse(self, function: Callable[..., Array]) -> Callable[..., Array]:
        fast: Callable[..., Array] = torch.compile(function, dynamic=False, fullgraph=True)
        return fast

    def normalizer(self, box: Box) -> Operation:
        outside = self.upload(images.mean_weights(images.background(box).astype(np.float32)))

        def normalize(x: Array) -> Array:
            # Shifted by a background pixel, the variance takes one pass and stays accurate.
            shifted = x - x[:, :1, :1]
            first, second = mean(shifted, outside), mean(shifted * shifted, outside)
            return (shifted - first) * torch.rsqrt(second - first * first)

        return normalize
