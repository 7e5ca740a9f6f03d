"""The GPUs that the library can see."""

from ctypes import c_int32, sizeof
from typing import NamedTuple

from ._abi import DeviceInfo, lib
from ._errors import check


class Device(NamedTuple):
    name: str
    capability: tuple[int, int]
    memory_bytes: int


def _query(number: int) -> Device:
    info = DeviceInfo(sizeof(DeviceInfo))
    check(lib.crk_device_query(number, info))
    return Device(info.name.decode(), (info.major, info.minor), info.memory_bytes)


def devices() -> list[Device]:
    """The GPUs in the order of their numbers. With none, a DeviceError says why."""
    count = c_int32()
    check(lib.crk_device_count(count))
    return [_query(number) for number in range(count.value)]


def built_for() -> list[str]:
    """The GPU code in this build, such as ["sm_90", "compute_75"]; empty without CUDA."""
    return str(lib.crk_built_for().decode()).split()
