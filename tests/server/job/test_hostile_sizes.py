"""Small requests that claim huge sizes take little memory. With -s, each prints its cost."""

import struct
import time
import zlib

import pytest
from numpy.testing import assert_array_equal

from support.client import refused, tensor_info
from support.samples import encode, noise, sized

PIXELS = noise(16, 16, 3)


def patched(file, offset, patch):
    return file[:offset] + patch + file[offset + len(patch) :]


def jpeg_claiming(side):
    file = encode(PIXELS, "JPEG")
    return patched(file, file.index(b"\xff\xc0") + 5, struct.pack(">HH", side, side))


def png_claiming(side):
    file = patched(encode(PIXELS), 16, struct.pack(">II", side, side))
    return patched(file, 29, struct.pack(">I", zlib.crc32(file[12:29])))


def jpeg_with_scans(count):
    file = encode(PIXELS, "JPEG", progressive=True)
    return file[:-2] + file[file.rindex(b"\xff\xda") : -2] * count + file[-2:]


CASES = {
    "a JPEG claiming 60000x60000": (jpeg_claiming(60_000), {}),
    "a PNG claiming 60000x60000": (png_claiming(60_000), {}),
    "1x1 to 60000x60000": (noise(1, 1), sized(60_000, 60_000)),
    "an input shape that overflows": (tensor_info([2**31 - 1] * 4), {}),
    "an output shape that overflows": (noise(1, 1, 1), {"onnx": {"sizes": [2**31 - 1] * 3}}),
    "billions of taps": (tensor_info([1, 10**9], "uint8"), sized(1, 1, filter="lanczos3")),
    "a JPEG with 5000 scans": (jpeg_with_scans(5000), {}),
}


@pytest.mark.parametrize("name", CASES)
def test_refused_before_anything_is_allocated(start_server, name):
    server = start_server("--memory-budget", "2GiB")
    assert_array_equal(server.resize(encode(PIXELS)), PIXELS)
    peak = server.peak_resident_bytes()
    times = []
    for method in server.unary, server.run, server.explain:
        start = time.perf_counter()
        with refused("RESOURCE_EXHAUSTED", "LIMIT_EXCEEDED"):
            method(*CASES[name])
        times.append(time.perf_counter() - start)
    growth = server.peak_resident_bytes() - peak
    print(f"\n{name}: {1000 * max(times):.1f} ms, {growth / 1e6:.1f} MB")
    assert growth < 20e6
    assert_array_equal(server.resize(encode(PIXELS)), PIXELS)
