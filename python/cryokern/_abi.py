"""cryokern.h and cryokern_maps.h as ctypes sees them. tests/test_abi.py holds this to both."""

import ctypes
import enum
from ctypes import (
    POINTER,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any


class Status(enum.IntEnum):
    """The library's status codes."""

    OK = 0
    ARGUMENT = 1
    MEMORY = 2
    DEVICE_MEMORY = 3
    NOT_BUILT = 4
    NO_DRIVER = 5
    OLD_DRIVER = 6
    NO_DEVICE = 7
    ARCHITECTURE = 8
    LAUNCH = 9
    CUDA = 10
    COVERAGE = 11
    NONFINITE = 12
    UNFINISHED = 13
    FILE = 14
    FORMAT = 15


class Flag(enum.IntEnum):
    """The bits of a result's `flags`."""

    NONFINITE = 1
    BLANK = 2
    NO_BACKGROUND = 4


class Kind(enum.IntEnum):
    BACKGROUND = 1
    MASK = 2
    LOWPASS = 3
    HIGHPASS = 4
    BFACTOR = 5
    RESIZE = 6
    WINDOW = 7
    STATISTICS = 8
    NORMALIZE = 9
    INVERT = 10
    MAKE_MASK = 11
    GAIN = 12
    PHASE_FLIP = 13
    PREMULTIPLY_CTF = 14
    SHIFT = 15
    EXTRACT = 16
    REPEAT_EDGE = 17
    POWER_SPECTRUM = 18
    NOISE_SPECTRUM = 19
    AMPLITUDE_SPECTRUM = 20
    FSC = 21
    PARTICLE_STATISTICS = 22


class Curve(enum.IntEnum):
    """The rows of an FSC's curves."""

    UNMASKED = 0
    MASKED = 1
    RANDOMIZED = 2
    CORRECTED = 3


FILLS = {
    "background": 0,
    "constant": 1,
    "values": 2,
    "images": 3,
    "noise": 4,
    "colored": 5,
    "spectrum": 6,
}
PROFILES = {"cosine": 0, "linear": 1}
MASK_VERDICTS = {"absent": 0, "fine": 1, "too_tight": 2, "harmful": 3, "untested": 4}
PER_IMAGE_BITS = {"center": 1, "radius": 2, "angles": 4, "shift": 8, "scale": 16}
BACKENDS = {"auto": 0, "cuda": 1, "cpu": 2, "reference": 3}
MEMORIES = {"host": 0, "device": 2}


def _fields(*runs: tuple[str, Any]) -> list[tuple[str, Any]]:
    return [(name, ctype) for names, ctype in runs for name in names.split()]


class Shape(ctypes.Structure):
    _fields_ = _fields(("nx ny nz", c_int64))


class Step(ctypes.Structure):
    _fields_ = _fields(
        ("size", c_size_t),
        ("kind", c_int),
        ("per_image", c_uint32),
        ("radius edge", c_double),
        ("center", c_double * 3),
        ("tube_radius psi tilt", c_double),
        ("weights", c_void_p),
        ("invert fill", c_int32),
        ("fill_value bfactor", c_double),
        ("box", Shape),
        ("white_dust black_dust threshold extend", c_double),
        ("no_ramp reserved", c_int32),
        ("table", c_void_p),
        ("shells groups", c_int32),
        ("shift", c_double * 3),
        ("scale pixel_size", c_double),
        ("intact_first_peak shell_sums", c_int32),
        ("profile by_squared_shell randomize_from reserved_2", c_int32),
    )


class Options(ctypes.Structure):
    _fields_ = _fields(
        ("size", c_size_t),
        ("backend device threads expected_memory", c_int32),
        ("expected_images max_pending", c_int64),
        ("seed", c_uint64),
        ("scan_all audit grid_blocks block_threads cufft_only reserved", c_int32),
        ("plain_kernels reserved_2 float16_input float16_output", c_int32),
    )


class Coverage(ctypes.Structure):
    _fields_ = _fields(("inside edge outside", c_uint64))


class Result(ctypes.Structure):
    _fields_ = _fields(
        ("coverage", Coverage),
        ("mean deviation residual ramp_x ramp_y ramp_offset", c_double),
        ("dust", c_uint64),
        ("flags reserved", c_uint32),
        ("minimum maximum", c_double),
    )


class Ctf(ctypes.Structure):
    _fields_ = _fields(
        ("voltage spherical_aberration amplitude_contrast", c_double),
        ("defocus_u defocus_v defocus_angle phase_shift bfactor scale", c_double),
    )


class Geometry(ctypes.Structure):
    _fields_ = _fields(
        ("center", c_double * 3),
        ("radius psi tilt", c_double),
        ("shift", c_double * 3),
        ("scale", c_double),
        ("coordinate", c_double * 3),
        ("group", c_int64),
        ("ctf", Ctf),
    )


class Batch(ctypes.Structure):
    _fields_ = _fields(
        ("size geometry_size result_size", c_size_t),
        ("input output", c_void_p),
        ("count first_image", c_int64),
        ("stream fill_values fill_images background_values", c_void_p),
        ("geometry results device_results", c_void_p),
        ("memory reserved", c_int32),
        ("keys spectra partners curves float16_input float16_output seed", c_void_p),
    )


class Summary(ctypes.Structure):
    _fields_ = _fields(
        ("size", c_size_t),
        ("input output", Shape),
        ("expected total", Coverage),
        ("images", c_int64),
        ("audited", c_uint64),
        ("first_flagged", c_int64),
        ("flags reserved", c_uint32),
    )


class DeviceInfo(ctypes.Structure):
    _fields_ = _fields(
        ("size", c_size_t),
        ("name", c_char * 256),
        ("major minor multiprocessors driver_version", c_int32),
        ("memory_bytes l2_bytes", c_uint64),
    )


class AutoMask(ctypes.Structure):
    _fields_ = _fields(
        ("size", c_size_t),
        ("threshold extend edge", c_double),
        ("no_solvent negative", c_int32),
        ("resolution", c_double),
    )


class Solid(ctypes.Structure):
    _fields_ = _fields(("size", c_size_t), ("voxels pieces kept_voxels kept_pieces", c_int64))


class FscVerdict(ctypes.Structure):
    _fields_ = _fields(
        ("size", c_size_t),
        ("corrected_shell unmasked_shell randomized_from mask", c_int32),
    )


# The return type, then the arguments.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "crk_last_error": (c_char_p,),
    "crk_last_errno": (c_int,),
    "crk_version": (c_char_p,),
    "crk_built_for": (c_char_p,),
    "crk_backend_name": (c_char_p, c_int),
    "crk_cutoff": (c_int, Shape, c_double, c_double, POINTER(c_double)),
    "crk_resized_box": (c_int, Shape, c_int64, POINTER(Shape)),
    "crk_shell_count": (c_int32, Shape),
    "crk_whitening_gain": (c_int, Shape, POINTER(c_double), POINTER(c_float)),
    "crk_plan_create": (c_int, POINTER(c_void_p), Shape, POINTER(Step), c_size_t, POINTER(Options)),
    "crk_plan_destroy": (None, c_void_p),
    "crk_plan_backend": (c_int, c_void_p),
    "crk_plan_describe": (c_char_p, c_void_p),
    "crk_plan_summary": (c_int, c_void_p, c_size_t, POINTER(Summary)),
    "crk_plan_spectrum": (c_int, c_void_p, c_int32, POINTER(c_double), c_int32, POINTER(c_int64)),
    "crk_run": (c_int, c_void_p, POINTER(Batch)),
    "crk_finish": (c_int, c_void_p, c_void_p),
    "crk_device_count": (c_int, POINTER(c_int32)),
    "crk_device_query": (c_int, c_int32, POINTER(DeviceInfo)),
    "crk_auto_mask_lengths": (c_int, c_double, POINTER(AutoMask)),
    "crk_choose_mask": (c_int, c_void_p, Shape, c_double, POINTER(AutoMask)),
    "crk_find_solid": (c_int, c_void_p, Shape, c_double, c_double, c_void_p, POINTER(Solid)),
    "crk_judge_fsc": (c_int, c_void_p, c_void_p, POINTER(FscVerdict)),
}

LIBRARY_PATH = Path(__file__).with_name("libcryokern.so")


def _load() -> ctypes.CDLL:
    try:
        # CDLL releases the interpreter lock around every call.
        library = ctypes.CDLL(str(LIBRARY_PATH))
    except OSError as error:
        raise ImportError(
            f"cryokern cannot load its library: {error}. Install what is missing, or run "
            "`pip install .` in cryokern's source folder to build it for this machine"
        ) from error
    for name, (result, *arguments) in FUNCTIONS.items():
        function = getattr(library, name)
        function.restype = result
        function.argtypes = arguments
    return library


lib = _load()


def set_integers(struct: ctypes.Structure, **values: int) -> None:
    """Sets fields, refusing the values that ctypes would wrap round."""
    for name, value in values.items():
        setattr(struct, name, value)
        if getattr(struct, name) != value:
            raise ValueError(f"{name} is {value}, which is out of range")


def shape_of(sides: tuple[int, ...]) -> Shape:
    """A crk_shape from (ny, nx) or (nz, ny, nx)."""
    shape = Shape()
    set_integers(shape, nx=sides[-1], ny=sides[-2], nz=sides[0] if len(sides) == 3 else 1)
    return shape
