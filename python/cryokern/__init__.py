"""Soft masks, background estimation and cosine filters for cryo-EM, on the GPU and CPU.

    particles = cryokern.open("particles.star")
    masked = cryokern.soft_mask(particles[:100], radius=100)
    cryokern.save("masked.mrcs", masked, like=particles)

`open` reads MRC, TIFF, STAR and .cs files, and `save` writes stacks and maps. Images are float32 or
float16 arrays of NumPy, PyTorch, CuPy or any package with DLPack, and the work is done where they
lie. In PyTorch the linear steps have gradients, and calls run under torch.compile.

`Plan` runs a list of steps over many batches. Every run counts its loads and stores, pass by pass,
and raises CoverageError unless each pixel was met once.
"""

from . import _abi
from ._abi import Curve, Flag, Status
from ._call import clear_cache
from ._ctf import CTF, PhaseFlip, PremultiplyCTF
from ._devices import Device, built_for, devices
from ._errors import (
    ArgumentError,
    CoverageError,
    DeviceError,
    Error,
    FileError,
    FilePermissionError,
    FileWarning,
    FormatError,
    ImageWarning,
    MissingFileError,
    NonFiniteError,
    OutOfMemoryError,
)
from ._fsc import FSC, Verdict
from ._functions import (
    apply_mask,
    background,
    bfactor,
    highpass,
    lowpass,
    normalize,
    process,
    resize,
    soft_mask,
    statistics,
    window,
)
from ._images import Images
from ._images import open as open
from ._maps import Correlation, MaskSettings, choose_mask, fsc, make_mask
from ._particles import (
    amplitude_spectrum,
    apply_gain,
    extract,
    noise_spectrum,
    phase_flip,
    power_spectrum,
    premultiply_ctf,
    shift,
    whiten,
)
from ._plan import Plan
from ._report import Coverage, Report
from ._save import save
from ._spectra import (
    AmplitudeSpectrum,
    Gain,
    NoiseSpectrum,
    PowerSpectrum,
    Spectrum,
    shell_count,
    whitening_gain,
)
from ._steps import (
    PER_IMAGE,
    Background,
    BFactor,
    Extract,
    Highpass,
    Invert,
    Lowpass,
    MakeMask,
    Mask,
    Normalize,
    ParticleStatistics,
    RepeatEdge,
    Resize,
    Shift,
    Statistics,
    Step,
    WeightMask,
    Window,
)
from ._tables import ColoredNoise, SpectrumNoise

__version__: str = _abi.lib.crk_version().decode()

# `open` is left out, so that `from cryokern import *` does not hide Python's own.
__all__ = [
    "CTF",
    "FSC",
    "PER_IMAGE",
    "AmplitudeSpectrum",
    "ArgumentError",
    "BFactor",
    "Background",
    "ColoredNoise",
    "Correlation",
    "Coverage",
    "CoverageError",
    "Curve",
    "Device",
    "DeviceError",
    "Error",
    "Extract",
    "FileError",
    "FilePermissionError",
    "FileWarning",
    "Flag",
    "FormatError",
    "Gain",
    "Highpass",
    "ImageWarning",
    "Images",
    "Invert",
    "Lowpass",
    "MakeMask",
    "Mask",
    "MaskSettings",
    "MissingFileError",
    "NoiseSpectrum",
    "NonFiniteError",
    "Normalize",
    "OutOfMemoryError",
    "ParticleStatistics",
    "PhaseFlip",
    "Plan",
    "PowerSpectrum",
    "PremultiplyCTF",
    "RepeatEdge",
    "Report",
    "Resize",
    "Shift",
    "Spectrum",
    "SpectrumNoise",
    "Statistics",
    "Status",
    "Step",
    "Verdict",
    "WeightMask",
    "Window",
    "amplitude_spectrum",
    "apply_gain",
    "apply_mask",
    "background",
    "bfactor",
    "built_for",
    "choose_mask",
    "clear_cache",
    "devices",
    "extract",
    "fsc",
    "highpass",
    "lowpass",
    "make_mask",
    "noise_spectrum",
    "normalize",
    "phase_flip",
    "power_spectrum",
    "premultiply_ctf",
    "process",
    "resize",
    "save",
    "shell_count",
    "shift",
    "soft_mask",
    "statistics",
    "whiten",
    "whitening_gain",
    "window",
]
