"""Files, tensors and batches, and the ways to write them."""

import random
import struct

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tritonclient.grpc import InferRequestedOutput

from support.client import ServiceError, refused
from support.inference import decode, fails, infer, inputs, pillow_resize, request, send
from support.samples import doubled, encode, noise

PILLOW = {"size": "12x7", "like": "pillow"}
PICTURES = [noise(20 + 3 * i, 50 - i, 3, seed=i) for i in range(11)]
FILES = [encode(picture) for picture in PICTURES]
RESIZED = np.stack([pillow_resize(picture, 12, 7) for picture in PICTURES])


def padded(files):
    length = max(map(len, files))
    return np.stack([np.frombuffer(file.ljust(length, b"\0"), np.uint8) for file in files])


def framed(file):
    return struct.pack("<I", len(file)) + file


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_a_batch_of_files_keeps_its_order(client, shape):
    files = np.array(FILES, dtype=object).reshape(shape)
    result = client.infer("resize", inputs(files), request_id="mine", parameters=PILLOW)
    assert_array_equal(result.as_numpy("output"), RESIZED, strict=True)
    response = result.get_response()
    assert (response.id, response.model_name, response.model_version) == ("mine", "resize", "1")


def test_zero_padded_files_of_every_format(client):
    ends_in_zeros = noise(16, 16, 3)
    ends_in_zeros[[0, -1]] = 0
    formats = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF"]
    files = [encode(ends_in_zeros, name) for name in formats] + [encode(noise(99, 99, 3))]
    assert files[formats.index("BMP")].endswith(b"\0")
    expected = infer(client, "resize", files, color="rgb", **PILLOW)
    assert_array_equal(expected[formats.index("BMP")], pillow_resize(ends_in_zeros, 12, 7))
    assert_array_equal(infer(client, "resize", padded(files), color="rgb", **PILLOW), expected)
    assert_array_equal(infer(client, "resize", padded(FILES[:1])[0], **PILLOW), RESIZED[:1])


@pytest.mark.parametrize("file_format", ["JPEG", "PNG"])
def test_padding_does_not_hide_a_truncated_file(client, file_format):
    whole = encode(noise(64, 64, 3), file_format)
    with fails("INVALID_ARGUMENT", "input[1]"):
        infer(client, "clip", padded([whole, whole[: len(whole) // 2]]))


def test_a_batch_of_pictures_in_each_layout(client):
    batch = noise(3, 20, 30, 3)
    expected = np.stack([pillow_resize(picture, 12, 7) for picture in batch])
    planar, planar_expected = batch.transpose(0, 3, 1, 2), expected.transpose(0, 3, 1, 2)
    grey = np.stack([pillow_resize(picture, 12, 7) for picture in batch[..., 0]])
    for tensor, parameters, wanted in [
        (batch, {}, expected),
        (batch, {"input_layout": "nhwc"}, expected),
        (batch, {"layout": "chw"}, planar_expected),
        (batch, {"layout": "nchw"}, planar_expected),
        (planar, {}, planar_expected),
        (planar, {"input_layout": "chw"}, planar_expected),
        (batch[0], {}, expected[:1]),
        (batch[..., 0], {"input_layout": "hw"}, grey),
        (batch[0, ..., 0], {"input_layout": "hw"}, grey[:1]),
    ]:
        got = infer(client, "resize", tensor, **PILLOW, **parameters)
        assert_array_equal(got, wanted, strict=True, err_msg=str(parameters))


def test_decoded_pictures_are_channels_last_without_a_resize_too(client):
    batch = noise(2, 20, 30, 3)
    for parameters, wanted in [
        ({}, batch),
        ({"crop": "4x2"}, batch[:, 9:11, 13:17]),
        ({"box": "1,2,4,6"}, batch[:, 2:6, 1:4]),
        ({"layout": "nchw"}, batch.transpose(0, 3, 1, 2)),
        ({"color": "bgr"}, batch[..., ::-1]),
    ]:
        got = infer(client, "resize", batch, **parameters)
        assert_array_equal(got, wanted, strict=True, err_msg=str(parameters))
    assert_array_equal(list(map(decode, infer(client, "resize", batch, format="png"))), batch)


def test_a_preset_takes_decoded_pictures(server, client):
    batch = noise(2, 300, 260, 3)
    expected = [server.resize(picture, preset="imagenet") for picture in batch]
    assert_array_equal(infer(client, "imagenet", batch), expected)


def test_floats_are_nchw_however_narrow(client):
    maps = noise(2, 8, 3, 3).astype(np.float32)
    expected = maps.repeat(2, axis=2).repeat(2, axis=3)
    assert_array_equal(infer(client, "resize", maps, size=6, filter="nearest"), expected)


TYPED = {
    "BOOL": ("bool", "bool_contents"),
    "UINT8": ("uint8", "uint_contents"),
    "UINT16": ("uint16", "uint_contents"),
    "UINT32": ("uint32", "uint_contents"),
    "UINT64": ("uint64", "uint64_contents"),
    "INT8": ("int8", "int_contents"),
    "INT16": ("int16", "int_contents"),
    "INT32": ("int32", "int_contents"),
    "INT64": ("int64", "int64_contents"),
    "FP32": ("float32", "fp32_contents"),
    "FP64": ("float64", "fp64_contents"),
}


@pytest.mark.parametrize("datatype", TYPED)
def test_each_type_raw_and_typed(server, client, datatype):
    dtype, field = TYPED[datatype]
    tensor = (noise(70, 300, 2) / 3 if "float" in dtype else noise(70, 300, 2) % 100).astype(dtype)
    if "int" in dtype:
        tensor.flat[:2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    got = infer(client, "resize", tensor, scales="2,2,1")
    assert_array_equal(got, doubled(tensor), strict=True)
    typed = request(datatype, tensor.shape, **{field: tensor.ravel().tolist()})
    assert_array_equal(send(server.channel, typed), tensor, strict=True)


@pytest.mark.parametrize(
    ("datatype", "dtype"), [("FP16", np.float16), ("BF16", ml_dtypes.bfloat16)]
)
def test_half_precision_is_raw_only(server, client, datatype, dtype):
    tensor = noise(3, 4).astype(dtype)
    got = infer(client, "resize", tensor, scales="2,2")
    assert_array_equal(got, doubled(tensor), strict=True)
    with refused("INVALID_ARGUMENT", "INVALID_INPUT", datatype, "raw_input_contents"):
        send(server.channel, request(datatype, [1], fp32_contents=[1]))


def test_typed_files(server):
    pictures = noise(40, 5, 6, 3)
    files = [encode(picture) for picture in pictures]
    assert_array_equal(send(server.channel, request("BYTES", [40], bytes_contents=files)), pictures)
    rows = padded(files)
    typed = request("UINT8", rows.shape, uint_contents=rows.ravel().tolist())
    assert_array_equal(send(server.channel, typed), pictures)


def test_files_out_may_differ_in_size(client):
    files = infer(client, "resize", FILES, format="png")
    assert files.shape == (len(FILES),)
    for file, picture in zip(files, PICTURES, strict=True):
        assert_array_equal(decode(file), picture)


def test_tensors_out_may_not(client):
    with fails("INVALID_ARGUMENT", "input[2]", "[23, 49, 3]", "input[0]", "[20, 50, 3]"):
        infer(client, "resize", [FILES[0], FILES[0], FILES[1]])
    with fails("INVALID_ARGUMENT", "input[1]", "uint16", "uint8"):
        infer(client, "resize", [encode(noise(4, 4)), encode(noise(4, 4).astype(np.uint16))])


@pytest.mark.parametrize(
    "bad", [b"", b"not an image", FILES[0][:-900]], ids=["empty", "text", "cut"]
)
def test_one_bad_file_fails_its_batch_and_is_named(server, client, bad):
    with fails("INVALID_ARGUMENT", "input[7]: "):
        infer(client, "resize", [*FILES[:7], bad, *FILES[7:]], **PILLOW)
    server.wait_for("memory_held_bytes", 0)
    assert_array_equal(infer(client, "resize", FILES, **PILLOW), RESIZED)


def test_grey_pixels_taken_for_files_get_a_hint(client):
    with fails("INVALID_ARGUMENT", "input[0]", "set input_layout to hw"):
        infer(client, "mask", noise(8, 8))


FILE = FILES[0]


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (request("BYTES", [1], [FILE]), "element 0 has a length of"),
        (request("BYTES", [1], [framed(FILE)[:-1]]), f"only {len(FILE) - 1} bytes follow"),
        (request("BYTES", [1], [b"\xff\xff\xff\xffa"]), "a length of 4294967295"),
        (request("BYTES", [2], [framed(FILE) + b"\1\0"]), "ends before element 1 of 2"),
        (request("BYTES", [1], [b""]), "ends before element 0"),
        (request("BYTES", [1], [framed(FILE) + b"abc"]), "3 bytes follow"),
        (request("BYTES", [0], [b""]), "a batch of 0"),
        (request("BYTES", [-1], [framed(FILE)]), "a batch of -1"),
        (request("BYTES", [], [framed(FILE)]), "[N] or [N, 1]"),
        (request("BYTES", [1, 2], [framed(FILE) * 2]), "[N] or [N, 1]"),
        (request("BYTES", [2], bytes_contents=[FILE]), "1 elements, but the shape has 2"),
        (request("BYTES", [1], bytes_contents=[FILE] * 2), "more than 1"),
        (request("BYTES", [1], [framed(FILE)], bytes_contents=[FILE]), "cannot be used with"),
        (request("FP32", [2], [bytes(4)]), "4 bytes, but FP32 [2] takes 8"),
        (request("FP32", [1], [bytes(4)] * 2), "2 entries"),
        (request("FP32", [2]), "0 elements"),
        (request("FP32", [2], fp32_contents=[1, 2, 3]), "more than 2"),
        (request("FP32", [2], fp64_contents=[1, 2]), "FP32 goes in contents.fp32_contents"),
        (request("INT8", [2], int_contents=[1, -129]), "int_contents[1]: -129 is out of range"),
        (request("UINT16", [1], uint_contents=[65536]), "65536 is out of range for UINT16"),
        (request("FP32", [2, -2], [bytes(16)]), "-2"),
        (request("FP32", [], [bytes(4)]), "shape"),
        (request("FLOAT", [1], [bytes(4)]), 'datatype: unknown name "FLOAT"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_contents_that_do_not_match_their_description(server, message, words):
    with refused("INVALID_ARGUMENT", "INVALID_INPUT", words):
        send(server.channel, message)


@pytest.mark.parametrize(
    ("message", "flag"),
    [
        (request("BYTES", [2**62], [framed(FILE)]), "--max-boxes"),
        (request("UINT8", [2**62, 0], [b""]), "--max-boxes"),
        (request("INT64", [2**40], int64_contents=[1]), "--max-message-bytes"),
    ],
)
def test_huge_shapes_are_refused_from_their_description(server, message, flag):
    with refused("RESOURCE_EXHAUSTED", "LIMIT_EXCEEDED", flag):
        send(server.channel, message)


def test_unknown_inputs_and_outputs(client):
    with fails("INVALID_ARGUMENT", 'unknown name "image"', '"input"'):
        client.infer("clip", inputs(FILES, "image"))
    with fails("INVALID_ARGUMENT", "inputs: 2 are given"):
        client.infer("clip", inputs(FILES) + inputs(FILES, "extra"))
    with fails("INVALID_ARGUMENT", "inputs: 0 are given"):
        client.infer("clip", [])
    with fails("INVALID_ARGUMENT", 'outputs: unknown name "grid"'):
        client.infer("clip", inputs(FILES), outputs=[InferRequestedOutput("grid")])
    with fails("INVALID_ARGUMENT", "twice"):
        client.infer("clip", inputs(FILES), outputs=[InferRequestedOutput("output")] * 2)
    with fails("INVALID_ARGUMENT", "id: 1025 bytes"):
        client.infer("clip", inputs(FILES), request_id="x" * 1025)
    result = client.infer("qwen2-vl", inputs(FILES[:1]), outputs=[InferRequestedOutput("grid")])
    assert [output.name for output in result.get_response().outputs] == ["grid"]


def test_a_mangled_message_is_answered_or_is_the_callers_fault(server):
    call = server.channel.unary_unary("/inference.GRPCInferenceService/ModelInfer")
    seeds = [
        request("BYTES", [2], [framed(encode(noise(1, 1))) * 2]),
        request("BYTES", [2], bytes_contents=[encode(noise(1, 1))] * 2),
        request("INT16", [2, 2], int_contents=[1, -2, 300, 4]),
        request("FP64", [2], fp64_contents=[1, 2]),
    ]
    source, codes = random.Random(0), set()
    for _ in range(600):
        message = bytearray(source.choice(seeds).SerializeToString())
        message[source.randrange(min(len(message), 60))] = source.randrange(256)
        if error := call.future(bytes(message), timeout=30).exception():
            error = ServiceError.from_rpc(error)
            assert error.reason, error
            codes.add(error.code)
    assert {"INVALID_ARGUMENT"} <= codes <= {"INVALID_ARGUMENT", "NOT_FOUND", "RESOURCE_EXHAUSTED"}
