"""What goes in, and what comes out."""

import io
import pickle
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import halfpixel
from support.samples import doubled, encode, noise

DOUBLE = {"scales": [2, 2], "axes": [0, 1]}
BLOCK = noise(6, 8, 3).astype(np.int16)


@pytest.mark.parametrize(
    "dtype",
    [*"?bBhHiIlLefdFD", ">u2", ">f8", ">c8", ml_dtypes.bfloat16],
    ids=lambda dtype: str(np.dtype(dtype)),
)
def test_every_type_comes_back_as_itself(client, dtype):
    array = (noise(3, 5) % 100).astype(dtype)
    output = client.resize(array, **DOUBLE)
    assert output.dtype.name == array.dtype.name and output.dtype.isnative
    assert output.flags.writeable and output.flags.aligned and output.flags.owndata
    assert_array_equal(output, doubled(array))


@pytest.mark.parametrize(
    "array",
    [
        BLOCK[::-1, ::2, ::-1],
        BLOCK.transpose(2, 0, 1),
        np.asfortranarray(BLOCK),
        np.broadcast_to(BLOCK[:1], (4, 8, 3)),
        np.lib.stride_tricks.sliding_window_view(BLOCK[..., 0], (2, 2)),
        np.frombuffer(b"\0" + BLOCK.tobytes(), np.int16, offset=1).reshape(BLOCK.shape),
        BLOCK[:1, :1, 0],
        BLOCK[:, :, :0],
    ],
    ids=lambda array: f"{array.shape}-{array.strides}",
)
def test_any_strides(client, array):
    assert_array_equal(client.resize(array, **DOUBLE), doubled(array))


class WithArray:
    def __array__(self, dtype=None, copy=None):
        return BLOCK[::2]


class WithDlpack:
    def __dlpack__(self, **options):
        return BLOCK[::2].__dlpack__(**options)

    def __dlpack_device__(self):
        return BLOCK.__dlpack_device__()


@pytest.mark.parametrize("kind", [WithArray, WithDlpack])
def test_arrays_of_other_libraries(client, kind):
    assert_array_equal(client.resize(kind(), **DOUBLE), doubled(BLOCK[::2]))


def test_a_file_in_any_form(either, tmp_path):
    pixels = noise(4, 6, 3)
    file, path = encode(pixels), tmp_path / "naïve 写真"
    path.write_bytes(file)
    np.save(tmp_path / "array.npy", np.asfortranarray(pixels))
    forms = [file, bytearray(file), memoryview(file), io.BytesIO(file), path, str(path)]
    for source in (*forms, tmp_path / "array.npy"):
        assert_array_equal(either.resize(source, **DOUBLE), doubled(pixels))


def picture(mode):
    if mode in ("I;16", "I;16B", "I", "F"):
        dtype = {"I;16": "<u2", "I;16B": ">u2", "I": "i4", "F": "f4"}[mode]
        return Image.fromarray((noise(12, 16).astype(int) * 200).astype(dtype))
    return Image.fromarray(noise(12, 16, 4)).convert("RGBA" if "A" in mode else "RGB").convert(mode)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P", "1", "I;16", "F"])
def test_a_pillow_image_is_resized_as_pillow_would(client, mode):
    image = picture(mode)
    expected = image.resize((7, 5))
    expected = expected.convert({"P": "RGB", "1": "L"}[mode]) if mode in ("P", "1") else expected
    output = client.resize(image, size="7x5", like="pillow")
    np.testing.assert_allclose(output, np.atleast_3d(expected), rtol=1e-6)


@pytest.mark.parametrize("mode", ["CMYK", "YCbCr", "HSV", "RGBX", "P", "LA"])
def test_a_pillow_image_is_converted_as_pillow_would(client, mode):
    result = client.resize(picture(mode), color="rgb", background="none")
    assert_array_equal(result, picture(mode).convert("RGB"))


def test_warnings_are_raised_unless_the_result_holds_them(client):
    fields = {"color": "indices", "format": "jpeg"}
    with pytest.warns(halfpixel.InputWarning, match="^format: jpeg is lossy"):
        client.resize(picture("P"), **fields)
    assert client.resize(picture("P"), details=True, **fields).warnings[0].startswith("format: ")


@pytest.mark.parametrize("mode", ["I;16B", "I", "P"])
def test_a_pillow_image_keeps_its_samples(client, mode):
    assert_array_equal(client.resize(picture(mode), color="indices")[..., 0], picture(mode))


def test_a_pillow_image_in_native_order_keeps_its_16_bits(client):
    samples = np.asarray(picture("I;16"))
    image = Image.frombytes("I;16N", (16, 12), samples.tobytes())
    assert_array_equal(client.resize(image)[..., 0], samples)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("mode", ["RGB", "LA"])
def test_a_pillow_image_is_taken_as_pillow_shows_it(client, file_format, mode):
    exif = Image.Exif()
    exif[0x0112] = 6
    pixels = noise(4, 6, 3 if file_format == "JPEG" else len(mode))
    image = Image.open(io.BytesIO(encode(pixels, file_format, exif=exif)))
    assert_array_equal(client.resize(image), image)


def test_a_pillow_image_keeps_its_transparent_colour(client):
    image = Image.open(io.BytesIO(encode(noise(4, 6, 3) % 2, transparency=(0, 0, 0))))
    assert_array_equal(client.resize(image), image.convert("RGBA"))


@pytest.mark.parametrize(
    ("source", "reason", "words"),
    [
        (b"", "UNSUPPORTED_FORMAT", "empty"),
        (b"text", "UNSUPPORTED_FORMAT", "not recognised"),
        (encode(noise(64, 64))[:-99], "DAMAGED_IMAGE", "PNG"),
        (b"\x93NUMPY\x01", "INVALID_INPUT", "cannot read"),
        ("/", "INVALID_INPUT", "/: .*directory"),
        (__file__, "UNSUPPORTED_FORMAT", "test_inputs.py: "),
        (["a.jpg"], "INVALID_INPUT", "`map` takes many"),
        (None, "INVALID_INPUT", "NoneType"),
        (np.array(["a"]), "INVALID_INPUT", "<U1"),
        (np.zeros(2, "u1,u1"), "INVALID_INPUT", "is not one of"),
        (np.zeros(2, ml_dtypes.float8_e4m3fn), "INVALID_INPUT", "float8"),
        (np.array(1.0), "INVALID_INPUT", "shape"),
    ],
    ids=lambda value: value if isinstance(value, str) and "/" not in value else "",
)
def test_a_bad_input_is_named(client, source, reason, words):
    with pytest.raises(halfpixel.InvalidInputError, match=words) as caught:
        client.resize(source)
    assert (caught.value.code, caught.value.reason) == ("INVALID_ARGUMENT", reason)


def test_errors_are_also_the_builtin_ones_and_survive_pickling(client, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.jpg") as missing:
        client.resize(tmp_path / "absent.jpg")
    with pytest.raises(ValueError, match="nope") as unknown:
        client.resize(b"", preset="nope")
    with pytest.raises(halfpixel.ResourceExhaustedError, match="max-output-bytes") as large:
        client.resize(noise(2, 2), size=60000)
    for error in (missing.value, unknown.value, large.value):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), copy.reason) == (type(error), str(error), error.reason)
        assert str(type(error)("from a worker")) == "from a worker"


def test_an_item_over_the_message_limit_is_never_copied_whole(connect, start_server):
    client = connect(start_server("--max-message-bytes", "2MiB").address)
    array = np.arange(6 << 20, dtype=np.int32).reshape(2048, -1)
    client.info()
    tracemalloc.start()
    try:
        output = client.resize(array)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert np.array_equal(output, array)
    assert array.nbytes <= peak < array.nbytes * 1.3  # The output, and a few chunks.


def test_bfloat16_without_ml_dtypes_is_opaque(run_python, server):
    script = """
        import sys
        sys.modules.update(ml_dtypes=None, PIL=None, torch=None, onnx=None)
        import halfpixel, numpy as np

        client = halfpixel.Client(sys.argv[1])
        output = client.resize(np.float32([[1, -2]]), dtype="bfloat16")
        print(output.dtype, output.view(np.uint16), client.resize(output, dtype="float32"))
    """
    assert run_python(script, server.address) == [f"|V2 [[{0x3F80} {0xC000}]] [[ 1. -2.]]"]
