"""Each refusal runs in a process whose memory and processor time are capped."""

import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import swatches, zipped

CAPPED = """
import os, resource, sys
os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # its usual one reserves a gigabyte at once
import labelsift as ls
ls.load
with open("/proc/self/status") as status:
    used = int(status.read().split("VmData:")[1].split()[0]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (used + 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
try:
    ls.load(sys.argv[1], "label", image_encoder="pixels")
except ls.InputError as error:
    print(error)
"""


def huge_file(path):
    with path.open("wb") as file:
        file.truncate(2_100_000_000)


def huge_picture(path):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    path.write_bytes(
        zipped(swatches() | {"dark/big.png": b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT")})
    )


def huge_when_unpacked(path):
    raw = bytearray(zipped(swatches()))
    at = -1
    while (at := raw.find(b"PK\x01\x02", at + 1)) >= 0:
        raw[at + 24 : at + 28] = struct.pack("<I", 4_000_000_000)
    path.write_bytes(raw)


def far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "label", 1
    book.save(path)


def long_parquet(path):
    pq.write_table(pa.table({"label": np.zeros(6_000_000, np.int8)}), path)


def false_header(path):
    np.lib.format.write_array_header_1_0(
        out := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**4)}
    )
    path.write_bytes(out.getvalue())


CASES = {
    "big.csv": (huge_file, "bytes, and the limit is 2,000,000,000"),
    "long.csv": (
        lambda p: p.write_bytes(b"x,label\n" + b"1,a\n" * 5_100_000),
        "rows, and the limit",
    ),
    "long_quoted.csv": (
        lambda p: p.write_bytes(b"x,label\n" + b'1,"a"\n' * 5_100_000),
        "rows, and the limit",
    ),
    "wide.csv": (
        lambda p: p.write_bytes((b"1," * 300_000 + b"label\n") * 3),
        "columns, and the limit",
    ),
    "classes.csv": (
        lambda p: p.write_text("x,label\n" + "".join(f"1,c{i // 3}\n" for i in range(33_000))),
        "classes, and the limit",
    ),
    "long.parquet": (long_parquet, "rows, and the limit"),
    "far.xlsx": (far_cell, "cells, and the limit"),
    "picture.zip": (huge_picture, "pixels, and the limit"),
    "bomb.zip": (huge_when_unpacked, "unpacked bytes, and the limit"),
    "false.npy": (false_header, "cannot be read"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused(name, tmp_path):
    make, message = CASES[name]
    make(tmp_path / name)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, tmp_path / name], capture_output=True, text=True
    )
    assert message in done.stdout, done.stderr
