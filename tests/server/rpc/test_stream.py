"""ResizeStream's framing, used well and badly."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.client import CHUNK_BYTES, item_messages
from support.proto import pb
from support.samples import DOUBLE, doubled, encode, noise

PIXELS = noise(6, 5, 3)
FILE = encode(PIXELS)
NO_BYTES = pb.ResizeStreamRequest()


def by_id(answers):
    answers = list(answers)
    result = {answer.id: answer for answer in answers}
    assert len(result) == len(answers)
    return result


def changed(messages, **start):
    messages[0].start.MergeFrom(pb.ItemStart(**start))
    return messages


def test_no_items(server):
    assert list(server.stream([])) == []
    assert list(server.stream([NO_BYTES])) == []


@pytest.mark.parametrize("source", [PIXELS, FILE], ids=["tensor", "file"])
@pytest.mark.parametrize("chunk_bytes", [1, 7, 89, 90])
def test_any_chunking(server, source, chunk_bytes):
    first, *rest = item_messages("a", source, DOUBLE, chunk_bytes=chunk_bytes)
    start, data = pb.ResizeStreamRequest(start=first.start), pb.ResizeStreamRequest(data=first.data)
    [answer] = server.stream([start, NO_BYTES, data, *rest, NO_BYTES])
    assert_array_equal(answer.outputs, [doubled(PIXELS)])


@pytest.mark.parametrize("size", [CHUNK_BYTES - 1, CHUNK_BYTES, CHUNK_BYTES + 1, 3 * CHUNK_BYTES])
def test_outputs_around_the_chunk_size(server, size):
    pixels = noise(1, size)
    answer = server.run(pixels, boxes=[(0, 0, size, 1), (1, 0, size, 1), (0, 0, 1, 1)])
    for output, expected in zip(
        answer.outputs, [pixels, pixels[:, 1:], pixels[:, :1]], strict=True
    ):
        assert_array_equal(output, expected)


def test_200_megabytes_each_way_with_default_client_limits(server):
    tensor = np.arange(50_000_000, dtype="uint32").reshape(2, 5000, 5000)
    recipe = {
        "onnx": {
            "sizes": [2],
            "axes": [0],
            "roi": [1, 0],
            "coordinate_transformation_mode": "tf_crop_and_resize",
        }
    }
    assert np.array_equal(server.resize(tensor, recipe), tensor[::-1])


def test_many_items_on_many_streams_get_their_own_answers(server):
    def one_stream(seed):
        inputs = {str(i): noise(1 + i % 50, 40, 3, seed=seed + i) for i in range(200)}
        sources = {i: encode(x) if int(i) % 2 else x for i, x in inputs.items()}
        messages = [m for i, source in sources.items() for m in item_messages(i, source, DOUBLE)]
        answers = by_id(server.stream(messages))
        assert answers.keys() == inputs.keys()
        for item_id, pixels in inputs.items():
            assert_array_equal(answers[item_id].outputs, [doubled(pixels)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(one_stream, [0, 1000, 2000, 3000]))


def bad(source=FILE, recipe=DOUBLE, **fields):
    return item_messages("bad", source, recipe, chunk_bytes=40, **fields)


BAD_ITEMS = {
    "not an image": (bad(b"text " * 50), "UNSUPPORTED_FORMAT", ""),
    "damaged image": (bad(FILE[:-40]), "DAMAGED_IMAGE", ""),
    "bad recipe": (bad(PIXELS, {"onnx": {"scales": [-1, 1, 1]}}), "INVALID_RECIPE", "scales"),
    "unknown preset": (bad(FILE, None, preset="imagnet"), "UNKNOWN_PRESET", "imagenet"),
    "wrong tensor size": (changed(bad(PIXELS), total_bytes=91), "INVALID_INPUT", "takes 90"),
    "cut short": (bad()[:-1], "INVALID_INPUT", "total_bytes"),
    "only a start": (bad(PIXELS)[:1], "INVALID_INPUT", "40 of the 90"),
    "first chunk too long": (changed(bad(), total_bytes=10), "INVALID_INPUT", "more than the 10"),
    "later chunk too long": (changed(bad(), total_bytes=50), "INVALID_INPUT", "more than the 50"),
    "negative size": (changed(bad(), total_bytes=-1), "INVALID_INPUT", "total_bytes"),
    "huge size": (changed(bad(), total_bytes=2**63 - 1), "LIMIT_EXCEEDED", "--max-input-bytes"),
    "zero timeout": (changed(bad(), timeout={}), "INVALID_INPUT", "timeout"),
    "tiny timeout": (changed(bad(), timeout={"nanos": 1}), "TIMEOUT", "timeout"),
    "garbage inside": ([bad()[0], b"\xff", *bad()[1:]], "MALFORMED_REQUEST", ""),
    "huge recipe": (bad(FILE, {"description": "x" * (2 << 20)}), "LIMIT_EXCEEDED", "its data"),
}


@pytest.mark.parametrize("case", BAD_ITEMS)
@pytest.mark.parametrize("last", [False, True])
def test_a_bad_item_fails_alone(server, case, last):
    messages, reason, word = BAD_ITEMS[case]
    good = {name: item_messages(name, PIXELS, DOUBLE) for name in "ab"}
    order = good["a"] + good["b"] + messages if last else good["a"] + messages + good["b"]
    answers = by_id(server.stream(order))
    error = answers.pop("bad").error
    assert error.reason == reason and word in error.message, error
    assert answers.keys() == good.keys()
    for answer in answers.values():
        assert_array_equal(answer.outputs, [doubled(PIXELS)])


@pytest.mark.parametrize(
    ("stray", "reason"),
    [(pb.ResizeStreamRequest(data=b"abc"), "INVALID_INPUT"), (b"\xff", "MALFORMED_REQUEST")],
)
def test_messages_outside_any_item_get_one_error(server, stray, reason):
    first, second = (item_messages(name, PIXELS) for name in "ab")
    answers = by_id(server.stream([*first, stray, stray, *second]))
    assert answers[""].error.reason == reason
    assert_array_equal(answers["a"].outputs + answers["b"].outputs, [PIXELS, PIXELS])


def test_id_length(server):
    longest, too_long = "x" * 1024, "x" * 1025
    answers = by_id(server.stream(item_messages(longest, PIXELS) + item_messages(too_long, PIXELS)))
    assert answers[longest].error is None
    assert "start.id" in answers[too_long].error.message


def test_a_timeout_beyond_the_servers_is_harmless(server):
    [answer] = server.stream(changed(bad(PIXELS), timeout={"seconds": 2**63 - 1}))
    assert_array_equal(answer.outputs, [doubled(PIXELS)])
