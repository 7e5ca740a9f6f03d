"""Low-pass, normalise and mask of float16 images, beside float32 and PyTorch's own conversions."""

from collections.abc import Iterator
from functools import partial

import torch  # type: ignore[import-not-found, unused-ignore]
from arrays import Array, Call, batch_count, median_seconds
from images import Box
from particles import our_package
from rows import PeerError, Row
from tool import Bench
from with_torch import Eager


def time_in(bench: Bench, library: Eager, box: Box, operation: str, given: Array) -> Iterator[Row]:
    """`given` holds the float16 images, in the memory that the rows are about."""
    crk = our_package(bench)
    steps = [
        crk.Lowpass(shell=box.lowpass_shell),
        crk.Normalize(box.background_radius),
        crk.Mask(box.mask_radius),
    ]
    plan_of = partial(crk.Plan, box.shape, steps, backend="cuda" if library.on_gpu else "cpu")
    like = partial(torch.empty_like, given, pin_memory=given.is_pinned())
    wide, wide_out, ours, theirs = (
        like(dtype=torch.float32),
        like(dtype=torch.float32),
        like(),
        like(),
    )
    wide.copy_(given)
    with plan_of() as float32, plan_of(dtype="float16") as float16:

        def converted_by_pytorch() -> None:
            images = given.to(library.device, non_blocking=True).float()
            theirs.copy_(float32.run(images).half(), non_blocking=True)

        calls: dict[str, Call] = {
            "float32": partial(float32.run, wide, out=wide_out),
            "float16": partial(float16.run, given, out=ours),
            "PyTorch's float16": converted_by_pytorch,
        }
        seconds = {
            name: median_seconds(library.time_on_host, [call], bench.repeats or library.repeats)
            for name, call in calls.items()
        }
    if not (torch.equal(ours, theirs) and torch.equal(ours, wide_out.half())):
        raise PeerError(f"{operation}: our float16 pixels are not PyTorch's rounding of float32")
    for name, taken in seconds.items():
        row = Row("float16", operation, name, str(box), len(given), taken)
        yield row if name == "float32" else row.against("float32", seconds["float32"])


def against_float32(bench: Bench, box: Box) -> Iterator[Row]:
    library = Eager()
    shape = (batch_count(bench, library, box), *box.shape)
    resident = torch.randn(shape, device=library.device).half()
    yield from time_in(bench, library, box, "chain", resident)
    if library.on_gpu:
        yield from time_in(bench, library, box, "chain-pinned", resident.cpu().pin_memory())
