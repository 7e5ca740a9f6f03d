"""Writes the fuzzers' first inputs, a folder for each, under the folder that is named."""

import gzip
import io
import itertools
import struct
import sys
from pathlib import Path

import numpy as np
import tifffile


def mrc(order, mode, size, group=0, extended=b"", axes=(1, 2, 3)):
    header = bytearray(1024)
    cell = [1.5 * side for side in size]
    fields = (*size, mode, -1, 0, 2, *size, *cell, 90, 90, 90, *axes, 0, 200, 1, group)
    struct.pack_into(order + "10i6f3i3f2i", header, 0, *fields, len(extended))
    struct.pack_into(order + "2i", header, 152, 1146047817 * (group == 1), 17)
    struct.pack_into(order + "3f", header, 196, group, 0, 0)
    struct.pack_into(order + "i13s", header, 220, int(group == 4), b"4 bits packed")
    bits = {0: 8, 2: 32, 101: 4}.get(mode, 16)
    count = (size[0] * bits + 7) // 8 * size[1] * size[2]
    return bytes(header) + extended + bytes(count)


def mrc_seeds():
    for order, mode in itertools.product("<>", (0, 1, 2, 6, 12, 101)):
        yield mrc(order, mode, (5, 5, 3))
        yield mrc(order, mode, (4, 4, 4), 1)
        yield mrc(order, mode, (3, 4, 5), 4, b"X, Y, Z".ljust(80), (3, 1, 2))
    yield mrc("<", 2, (2, 2, 4), 401)
    yield gzip.compress(mrc("<", 2, (4, 4, 4), 1), mtime=0)


def tiff_seeds():
    kinds = (
        {},
        {"compression": "zlib"},
        {"tile": (16, 16)},
        {"bigtiff": True},
        {"rowsperstrip": 2},
    )
    for order, kind, dtype in itertools.product("<>", kinds, ("u1", "i2", "f4")):
        file = io.BytesIO()
        pixels = np.arange(2 * 5 * 7).astype(dtype).reshape(2, 5, 7)
        tifffile.imwrite(file, pixels, byteorder=order, photometric="minisblack", **kind)
        yield file.getvalue()


def description_seeds():
    for unit in ("nm", "micron", "\\u00B5m", "Å", "pixel"):
        yield f"ImageJ=1.53t\nimages=3\nchannels=1\nunit={unit}\nspacing=0.25\n".encode()
    yield b'{"shape": [3, 4, 4], "truncated": true}'


def star_seeds():
    optics = "_rlnOpticsGroup", "_rlnImagePixelSize", "_rlnImageSize", "_rlnTomoSubtomogramBinning"
    loop = "data_optics\n\nloop_\n" + "".join(f"{label} #1\n" for label in optics)
    loop += "1 1.5 128 2\n2 2.5 64 4\n\n"
    pairs = "data_optics\n" + "".join(f"{label} 1\n" for label in optics)
    rows = (
        "# version 30001\ndata_particles\nloop_\n_rlnImageName\n_rlnOpticsGroup\n"
        "_rlnAnglePsiPrior\n_rlnOriginX\n000002@a.mrcs 1 12.5 3\n'1@b c.mrcs' 1 nan -1e1 # x\n"
    )
    old = (
        "data_\nloop_\n_rlnMagnification\n_rlnDetectorPixelSize\n_rlnPixelSize\n_rlnImageName\n"
        '40000 5 0 1@a.mrc\n40000 5 1.2 "whole.mrc"\n'
    )
    fallback = "data_optics\nloop_\n_rlnOpticsGroup\n_rlnMicrographPixelSize\n3 1.1\n1 2\n\ntext\n"
    classes = (
        "data_general\n_rlnPixelSize 2\n_rlnOriginalImageSize 8\n"
        "data_classes\nloop_\n_rlnReferenceImage\n1@c.mrcs\n"
    )
    warp = (
        "data_\n_rlnImageName t.mrcs\n_rlnTomoVisibleFrames [1,0]\n_rlnCoordinateZ 4\n"
        "_rlnPixelSize 3\n_rlnCtfImage c.mrc\n_rlnDetectorPixelSize N/A\n"
    )
    for text in (loop + rows, rows + loop, pairs + rows, old, fallback + rows, classes + old, warp):
        yield text.encode()
        yield text.replace("\n", "\r\n").replace(" ", "\t").encode("utf-8-sig")
    yield gzip.compress(old.encode(), mtime=0)


def npy(table, version=(1, 0)):
    file = io.BytesIO()
    np.lib.format.write_array(file, table, version)
    return file.getvalue()


def cs_table(fields, uids):
    table = np.ones(len(uids), [("uid", "u8"), *fields])
    table["uid"] = uids
    for name in table.dtype.names:
        if name.endswith("path"):
            table[name] = [">a.mrc", "J1/b.mrc", "/c"][: len(uids)]
    return table


def cs_seeds():
    """A second file after the first is its passthrough file."""
    least = [("blob/path", "S9"), ("blob/idx", "u4")]
    blob = [*least, ("blob/shape", "u4", 2), ("blob/psize_A", "f4"), ("blob/sign", "f4")]
    names = "df1_A df2_A df_angle_rad accel_kv cs_mm amp_contrast scale anisomag"
    ctf = [("ctf/exp_group_id", "u4")] + [(f"ctf/{name}", "f4") for name in names.split()]
    rest = [
        ("alignments2D/shift", "f4", 2),
        ("alignments3D/shift", "f8", (3, 2)),
        ("alignments3D/psize_A", "f4", 3),
        ("location/micrograph_path", "S8"),
        ("filament/filament_pose", "f4"),
        ("on/text", "U2"),
    ]
    for major, fields in itertools.product((1, 2, 3), (least, blob + ctf, blob + rest)):
        table = cs_table(fields, (7, 8, 9))
        yield npy(table, (major, 0))
        swapped = np.dtype(table.dtype.newbyteorder(">").descr, align=True)
        yield npy(table.astype(swapped), (major, 0))
    for first, second in ((blob, ctf + rest), (rest, blob), (least, least)):
        yield npy(cs_table(first, (9, 7))) + npy(cs_table(second, (7, 8, 9)))
    yield npy(cs_table(least, (1,))).replace(b"(1,), } ", b"(1L,), }").replace(b", ('", b",(u'")


def picks_seeds():
    """The first byte has the bits that picks.c takes for options."""
    optics = (
        "data_optics\nloop_\n_rlnOpticsGroup\n_rlnMicrographPixelSize\n_rlnImagePixelSize\n"
        "_rlnVoltage\n_rlnSphericalAberration\n_rlnAmplitudeContrast\n_rlnMagMat00\n"
        "1 2 4 300 2.7 0.1 1\n2 2 4 200 2 0.1 1.01\n"
    )
    micrographs = optics + (
        "data_micrographs\nloop_\n_rlnMicrographName\n_rlnOpticsGroup\n_rlnDefocusU\n"
        "_rlnDefocusV\n_rlnDefocusAngle\na.mrc 1 900 800 3\nb.mrc 2 1 2 3\ngone.mrc 1 1 2 3\n"
    )
    labels = (
        "CoordinateX CoordinateY MicrographName OpticsGroup OriginXAngst OriginYAngst AngleRot "
        "AngleTilt AnglePsi HelicalTubeID AngleTiltPrior AnglePsiPrior HelicalTrackLengthAngst"
    )
    rows = "data_\nloop_\n" + "".join(f"_rln{label}\n" for label in labels.split())
    rows += "9 8.5 a.mrc 1 5 -3 1 2 3 1 90 4 0\n50 40 'a.mrc' 2 0 0 1 2 3 1 90 4 9\n"
    listed = "data_\nloop_\n_rlnMicrographName\n_rlnMicrographCoordinates\nb.mrc a.txt\n"
    cases = {
        rows: (0, 4, 8, 20),
        listed: (8,),
        "1 2 8 8\n30.5 20 9 9\n": (1, 21),
        "name, x, y\r\na, 9, 8\r\n# remark\r\na, 5e1, 40\r\n": (2, 22),
        optics + rows: (3, 7, 11, 19, 43),
    }
    for text, choices in cases.items():
        for choice in choices:
            yield bytes([choice]) + f"{micrographs}\f{text}".encode()


if __name__ == "__main__":
    for seeds in (mrc_seeds, tiff_seeds, description_seeds, star_seeds, cs_seeds, picks_seeds):
        folder = Path(sys.argv[1], seeds.__name__.removesuffix("_seeds"))
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds()):
            (folder / str(number)).write_bytes(seed)
