"""Soft masks, background estimation and cosine filters for cryo-EM, on the GPU and CPU.

    masked = cryokern.soft_mask(images, radius=100)

Images are float32 NumPy, PyTorch or CuPy arrays, and the work is done where they lie. `Plan` runs
a list of steps over many batches. Every run counts its loads and stores, pass by pass, and raises
CoverageError unless each pixel was met once.
"""

from . import _abi
from ._abi import Flag, Status
from ._devices import Device, built_for, devices
from ._errors import (
    ArgumentError,
    CoverageError,
    DeviceError,
    Error,
    ImageWarning,
    NonFiniteError,
    OutOfMemoryError,
)
from ._functions import (
    apply_mask,
    background,
    bfactor,
    clear_cache,
    highpass,
    lowpass,
    make_mask,
    normalize,
    process,
    resize,
    soft_mask,
    statistics,
    window,
)
from ._plan import Plan
from ._report import Coverage, Report
from ._steps import (
    PER_IMAGE,
    Background,
    BFactor,
    Highpass,
    Invert,
    Lowpass,
    MakeMask,
    Mask,
    Normalize,
    Resize,
    Statistics,
    Step,
    WeightMask,
    Window,
)

__version__: str = _abi.lib.crk_version().decode()

__all__ = [
    "PER_IMAGE",
    "ArgumentError",
    "BFactor",
    "Background",
    "Coverage",
    "CoverageError",
    "Device",
    "DeviceError",
    "Error",
    "Flag",
    "Highpass",
    "ImageWarning",
    "Invert",
    "Lowpass",
    "MakeMask",
    "Mask",
    "NonFiniteError",
    "Normalize",
    "OutOfMemoryError",
    "Plan",
    "Report",
    "Resize",
    "Statistics",
    "Status",
    "Step",
    "WeightMask",
    "Window",
    "apply_mask",
    "background",
    "bfactor",
    "built_for",
    "clear_cache",
    "devices",
    "highpass",
    "lowpass",
    "make_mask",
    "normalize",
    "process",
    "resize",
    "soft_mask",
    "statistics",
    "window",
]
