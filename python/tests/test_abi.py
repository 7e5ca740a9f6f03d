"""The compiler holds the binding's structs, constants and prototypes to the headers."""

import ctypes
import re
import subprocess

import pytest

from cryokern import _abi, _abi_io, _report

HEADERS = [f"cryokern{part}.h" for part in ("", "_maps", "_images", "_star", "_stacks")]
STRUCTS = {
    "crk" + re.sub("(?=[A-Z])", "_", name).lower(): value
    for name, value in (vars(_abi) | vars(_abi_io)).items()
    if isinstance(value, type) and issubclass(value, ctypes.Structure)
}


@pytest.fixture
def assert_in_c(compile_c, tmp_path):
    def assert_in_c(conditions):
        source = tmp_path / "abi.c"
        lines = [f'_Static_assert({condition}, "{condition}");' for condition in conditions]
        source.write_text("\n".join([*(f"#include <{name}>" for name in HEADERS), *lines, ""]))
        compile_c(source, "-c")

    return assert_in_c


def is_real(ctype):
    return getattr(ctype, "_type_", None) in ("d", ctypes.c_double)


def test_structs(assert_in_c):
    assert len(STRUCTS) == 18
    conditions = []
    for name, struct in STRUCTS.items():
        conditions.append(f"sizeof({name}) == {ctypes.sizeof(struct)}")
        for field, ctype in struct._fields_:
            member = f"(({name} *)0)->{field}"
            conditions += [
                f"offsetof({name}, {field}) == {getattr(struct, field).offset}",
                f"sizeof({member}) == {ctypes.sizeof(ctype)}",
                f"_Generic({member}, double: 1, double *: 1, default: 0) == {is_real(ctype):d}",
            ]
    assert_in_c(conditions)


def test_result_dtype(assert_in_c):
    conditions = [f"sizeof(crk_result) == {_report.RESULT.itemsize}"]
    for field, (_, offset) in _report.RESULT.fields.items():
        member = f"coverage.{field}" if field in _report.Coverage._fields else field
        conditions.append(f"offsetof(crk_result, {member}) == {offset}")
    assert_in_c(conditions)


def test_constants(assert_in_c):
    groups = {
        "ERROR": {status.name: status for status in _abi.Status if status},
        "FLAG": _abi.Flag.__members__,
        "STEP": _abi.Kind.__members__,
        "FILL": _abi.FILLS,
        "PROFILE": _abi.PROFILES,
        "FSC": {**_abi.Curve.__members__, "curves": len(_abi.Curve)},
        "MASK": _abi.MASK_VERDICTS,
        "PER_IMAGE": _abi.PER_IMAGE_BITS,
        "BACKEND": _abi.BACKENDS,
        "MEMORY": _abi.MEMORIES,
        "FORMAT": _abi_io.Format.__members__,
        "LAYOUT": _abi_io.Layout.__members__,
        "BYTES": _abi_io.Bytes.__members__,
        "FILE": _abi_io.FileFlag.__members__,
        "NEED": _abi_io.Need.__members__,
        "PIXEL": _abi_io.PIXEL_TYPES,
        "MAX": {"gather_threads": _abi_io.MAX_GATHER_THREADS},
    }
    assert_in_c(
        f"CRK_{prefix}_{name.upper()} == {value:d}"
        for prefix, group in groups.items()
        for name, value in group.items()
    )


def test_prototypes(assert_in_c, pytestconfig):
    include = pytestconfig.rootpath / "include"
    header = "".join((include / name).read_text() for name in HEADERS)
    conditions = []
    for name, (result, *arguments) in (_abi.FUNCTIONS | _abi_io.FUNCTIONS).items():
        returns, takes = re.search(rf"CRK_API ([\w *]+)\b{name}\((.*?)\);", header, re.S).groups()
        declared = [re.sub(r"\w+$", "", text).strip() for text in takes.split(",")]
        types = [returns, *filter(None, declared)]
        for text, ctype in zip(types, [result, *arguments], strict=True):
            if ctype is not None:
                conditions.append(f"sizeof({text}) == {ctypes.sizeof(ctype)}")
                assert (text.strip() == "double") == (ctype is ctypes.c_double), name
    assert_in_c(conditions)


def test_a_false_claim_fails(assert_in_c):
    with pytest.raises(subprocess.CalledProcessError):
        assert_in_c(["sizeof(crk_shape) == 1"])
