"""The CLI reads .npy files as NumPy writes them, and NumPy reads what it writes."""

import io

import ml_dtypes
import numpy as np
import pytest
from numpy.lib import format as npy_format
from numpy.testing import assert_array_equal

CODES = ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
DOUBLE_LAST = ("--scales", "2", "--axes", "-1")


def saved(array, version=None):
    file = io.BytesIO()
    npy_format.write_array(file, array, version=version)
    return file.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode() + data


def sample(dtype, shape=(2, 3, 4)):
    values = np.random.default_rng(0).integers(0, 100, (2, *shape))
    if np.dtype(dtype).kind == "c":
        return (values[0] + 1j * values[1]).astype(dtype)
    return (values[0] % 2 if dtype == "|b1" else values[0]).astype(dtype)


def test_every_type_order_and_version(succeed, inputs, outputs):
    arrays = {}
    for code in CODES:
        for byte_order in "<>":
            x = sample(np.dtype(byte_order + code).str)
            for order in "CF":
                for version in (1, 2, 3):
                    name = f"{code}-{ord(byte_order)}-{order}-{version}.npy"
                    (inputs / name).write_bytes(saved(np.asarray(x, order=order), (version, 0)))
                    arrays[name] = x.astype(x.dtype.newbyteorder("<"))
    succeed("resize", inputs, "-o", outputs, *DOUBLE_LAST)
    for name, x in arrays.items():
        assert_array_equal(np.load(outputs / name), x.repeat(2, -1), strict=True, err_msg=name)


@pytest.mark.parametrize("shape", [(5,), (0,), (3, 0, 2), (2, 1, 3, 1, 2, 2, 1, 3)])
def test_shapes(succeed, inputs, outputs, shape):
    x = np.asfortranarray(sample("<f4", shape))
    np.save(inputs / "x.npy", x)
    succeed("resize", inputs, "-o", outputs, *DOUBLE_LAST)
    assert_array_equal(np.load(outputs / "x.npy"), x.repeat(2, -1), strict=True)
    assert ((outputs / "x.npy").stat().st_size - 2 * x.nbytes) % 64 == 0


def test_bfloat16_is_read_and_written_as_ml_dtypes_saves_it(succeed, inputs, outputs):
    np.save(inputs / "x.npy", np.array([0, 8], ml_dtypes.bfloat16))
    succeed("resize", inputs, "-o", outputs, "--scales", "2", "--mode", "linear")
    assert (outputs / "x.npy").read_bytes() == saved(np.array([0, 2, 6, 8], ml_dtypes.bfloat16))


def test_a_header_from_python_2_or_another_writer(succeed, inputs, outputs):
    header = """{"shape": (1L,2L), "fortran_order":False, "descr": "|u1"}\n"""
    (inputs / "x.npy").write_bytes(with_header(header, b"\7\10"))
    succeed("resize", inputs, "-o", outputs, *DOUBLE_LAST)
    assert np.load(outputs / "x.npy").tolist() == [[7, 7, 8, 8]]


def test_bytes_after_the_array_draw_a_warning(cli, inputs, outputs):
    (inputs / "x.npy").write_bytes(saved(np.uint8([1, 2])) + b"extra")
    run = cli("resize", inputs, "-o", outputs, *DOUBLE_LAST)
    assert run.returncode == 0
    assert "warning" in run.stderr and "x.npy" in run.stderr and "5 bytes" in run.stderr
    assert np.load(outputs / "x.npy").tolist() == [1, 1, 2, 2]


def test_each_unusable_file_is_refused_with_its_cause(cli, inputs, outputs):
    good = saved(sample("<f4"))
    start = "{'descr': '<f4', 'fortran_order': False, "
    files = [
        (saved(np.array(["ab"])), "strings"),
        (saved(np.array([b"ab"])), "strings"),
        (saved(np.array([None])), "objects"),
        (saved(np.zeros(2, [("a", "f4"), ("b", "i2")])), "structured"),
        (saved(np.zeros(2, "M8[s]")), "datetime64"),
        (saved(np.zeros(2, np.longdouble)), "long double"),
        (saved(np.zeros(2, ml_dtypes.float8_e4m3fn)), "V1"),
        (saved(np.array(1.0)), "rank"),
        (saved(np.zeros((1,) * 9)), "rank"),
        (good[:-1], "truncated"),
        (good[:40], "truncated"),
        (good[:9], "truncated"),
        (good[:7], "truncated"),
        (b"", "empty"),
        (b"1,2,3\n", "not a .npy file"),
        (good[:6] + b"\4" + good[7:], "version 4"),
        (with_header(start + "}"), "'shape'"),
        (with_header(start + "'shape': (-1,)}"), "'shape'"),
        (with_header(start + "'shape': (2,"), "'shape'"),
        (with_header(start + f"'shape': ({2**40},)}}"), "truncated"),
        (with_header(start + f"'shape': ({2**40}, {2**40})}}"), "limit"),
    ]
    for index, (content, _) in enumerate(files):
        (inputs / f"{index:02}.npy").write_bytes(content)
    run = cli("resize", inputs, "-o", outputs, *DOUBLE_LAST)
    assert run.returncode == 1
    for index, (line, file) in enumerate(zip(sorted(run.stderr.splitlines()), files, strict=True)):
        assert file[1] in line.split(f"{index:02}.npy: ")[1]
    assert not outputs.exists()
