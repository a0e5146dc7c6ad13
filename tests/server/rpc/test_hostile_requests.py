"""Requests that would grow as they are parsed or prepared. With -s, each prints its cost."""

import json
from contextlib import ExitStack, contextmanager
from pathlib import Path

import grpc
import pytest
from numpy.testing import assert_array_equal

from support import inference
from support.client import TIMEOUT, ServiceError, make_item, refused, tensor_info
from support.proto import pb
from support.samples import encode, noise, sized
from support.server import wait_until

BUDGET = 256 << 20
PIXELS = noise(16, 16, 3)
RESIZER = "/halfpixel.v1.Resizer/"
INFERENCE = "/inference.GRPCInferenceService/"
UNKNOWN = 15  # No request has a field of this number, and its tag takes one byte.


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value=b""):
    return varint(number << 3 | 2) + varint(len(value)) + value


def many(part, total_bytes=1_000_000):
    return part * (total_bytes // len(part))


def item_bytes(*args, **fields):
    return make_item(*args, **fields)[0].SerializeToString()


@pytest.fixture
def warm(start_server):
    server = start_server("--memory-budget", BUDGET)
    assert_array_equal(server.resize(encode(PIXELS)), PIXELS)
    return server


def processor_seconds(server):
    threads = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


@contextmanager
def within(server, limit_bytes, name=""):
    peak, seconds = server.peak_resident_bytes(), processor_seconds(server)
    yield
    growth = server.peak_resident_bytes() - peak
    print(f"\n{name}: {1000 * (processor_seconds(server) - seconds):.1f} ms, {growth / 1e6:.1f} MB")
    assert growth < limit_bytes
    assert_array_equal(server.resize(encode(PIXELS)), PIXELS)


def call(server, method, message):
    """The first reply to one raw message, for a method of any kind."""
    try:
        return next(server.channel.stream_stream(method)(iter([message]), timeout=TIMEOUT))
    except grpc.RpcError as error:
        raise ServiceError.from_rpc(error) from None


TENSOR = item_bytes(tensor_info([4, 4], "uint8"))
BOXES = [(0, 0, 1, 1)] * 1024
TOO_LARGE = ("RESOURCE_EXHAUSTED", "LIMIT_EXCEEDED")
ITEMS = {
    "500,000 empty boxes": (many(field(5)), (*TOO_LARGE, "boxes")),
    "125,000 roi values and 1,024 boxes": (
        item_bytes(
            tensor_info([4, 4]), {"onnx": {"sizes": [2, 2], "roi": [0] * 125_000}}, boxes=BOXES
        ),
        ("INVALID_ARGUMENT", "INVALID_RECIPE", "roi"),
    ),
    "100,000 means and 1,024 boxes": (
        item_bytes(
            tensor_info([1, 1, 100_000]),
            {**sized(1, 1, input_layout="hwc"), "output": {"mean": [0] * 100_000}},
            boxes=BOXES,
        ),
        TOO_LARGE,
    ),
    "a million axes": (field(1, field(2, many(b"\1"))), (*TOO_LARGE, "shape")),
    "a million sizes": (field(3, field(3, field(3, many(b"\1")))), (*TOO_LARGE, "sizes")),
    "unknown fields": (TENSOR + many(field(UNKNOWN)), (*TOO_LARGE, "field 15")),
    "unknown fields in a box": (field(5, many(b"\x78\0")), (*TOO_LARGE, "field 15")),
    "boxes as numbers": (many(b"\x28\0"), (*TOO_LARGE, "boxes")),
    "groups": (many(b"\x7b\x7c"), ("INVALID_ARGUMENT", "MALFORMED_REQUEST")),
}


@pytest.mark.parametrize("name", ITEMS)
def test_an_item(warm, name):
    item, error = ITEMS[name]
    for method in "Resize", "Explain":
        with within(warm, 20e6, f"{method}, {name}"), refused(*error):
            call(warm, RESIZER + method, field(1, item))
    with within(warm, 20e6, f"ResizeStream, {name}"):
        [answer] = warm.stream([field(1, field(1, b"id") + field(2, item))])
    assert answer.id == "id"
    with refused(*error):
        raise answer.error


@pytest.mark.parametrize(
    "method",
    [
        *(RESIZER + name for name in ("Resize", "Explain", "ImportRecipe")),
        *(INFERENCE + f"Model{name}" for name in ("Ready", "Metadata", "Config", "Infer")),
        "/grpc.health.v1.Health/Check",
        "/grpc.health.v1.Health/Watch",
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
        "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    ],
)
def test_unknown_fields_to_every_method_that_reads_its_request(warm, method):
    with within(warm, 20e6, method), refused(*TOO_LARGE):
        call(warm, method, many(field(UNKNOWN)))


def onnx_model(graph):
    """A Resize whose three constants each come through four Identity nodes, after `graph`."""
    hops = [
        field(1, b"%d" % (i + 1)) + field(2, b"%d" % i) + field(4, b"Identity") for i in range(5)
    ]
    resize = field(1, b"x") + field(1, b"0") * 3 + field(4, b"Resize")
    graph += b"".join(field(1, node) for node in [*hops, resize])
    return b"\x08\x08" + field(8, b"\x10\x13") + field(7, graph)


DOCUMENTS = {
    "JSON objects": b'{"a":[' + many(b"{},") + b"0]}",
    "JSON keys": json.dumps({f"{i:x}": 0 for i in range(80_000)}).encode(),
    "JSON means": b'{"version":2,"output":{"mean":[' + many(b"0,") + b"0]}}",
    "empty ONNX nodes": onnx_model(many(field(1))),
    "empty ONNX initializers": onnx_model(many(field(5))),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document(warm, name):
    with within(warm, 20e6, f"ImportRecipe, many {name}"), refused(*TOO_LARGE):
        warm.import_recipe(DOCUMENTS[name])


def test_a_model_with_many_real_nodes_is_imported(server):
    name = b"/model/layers.12/self_attn/q_proj/MatMul"
    node = field(1, name) * 2 + field(2, name + b"_output_0") + field(3, name) + field(4, b"MatMul")
    assert server.import_recipe(onnx_model(field(1, node) * 200_000)).recipe.HasField("onnx")


MODEL = field(1, b"resize")
INPUT = field(1, b"input") + field(2, b"INT64")
PARAMETERS = b"".join(field(4, field(1, b"%x" % i)) for i in range(100_000))
INFERENCE_REQUESTS = {
    "parameters": MODEL + PARAMETERS,
    "an input's parameters": MODEL + field(5, INPUT + PARAMETERS),
    "outputs": MODEL + many(field(6)),
    "an output's parameters": MODEL + field(6, many(field(2))),
    "axes": MODEL + field(5, INPUT + field(3, many(b"\1"))),
    "unknown contents": MODEL + field(5, INPUT + field(3, b"\1") + field(5, many(field(UNKNOWN)))),
}


@pytest.mark.parametrize("name", INFERENCE_REQUESTS)
def test_an_inference_request(warm, name):
    message = INFERENCE_REQUESTS[name]
    with within(warm, 20e6, f"ModelInfer, many {name}"), refused(*TOO_LARGE):
        call(warm, INFERENCE + "ModelInfer", message)
    with within(warm, 20e6, f"ModelStreamInfer, many {name}"):
        assert b"LIMIT_EXCEEDED" in call(warm, INFERENCE + "ModelStreamInfer", message)


def test_typed_contents_grow_only_once_admitted(start_server):
    server = start_server("--memory-budget", "16MiB")
    count = 4_000_000
    for shape, error in (
        (count, (*TOO_LARGE, "memory")),
        (2 * count, ("INVALID_ARGUMENT", "INVALID_INPUT")),
    ):
        message = MODEL + field(
            5, INPUT + field(3, varint(shape)) + field(5, field(3, bytes(count)))
        )
        with within(server, 20e6, "4 MB of INT64 contents"), refused(*error):
            call(server, INFERENCE + "ModelInfer", message)


def test_a_long_description_is_not_copied_for_each_input_of_a_batch(warm):
    batch = noise(1024, 1, 1, 3)
    message = inference.request("UINT8", batch.shape, [batch.tobytes()])
    recipe = {"version": 2, "description": "x" * 1_000_000}
    message.parameters["recipe"].string_param = json.dumps(recipe)
    with within(warm, 20e6, "1,024 inputs and a description of 1 MB"):
        assert_array_equal(inference.send(warm.channel, message), batch)


def test_the_most_boxes_stay_within_their_cost(warm):
    with within(warm, 20e6, "Explain, 1,024 boxes"):
        cost = warm.explain(PIXELS, sized(1, 1), boxes=BOXES).cost
    assert cost.memory_bytes > 1024 * 1000  # The geometry alone takes that.
    with within(warm, 20e6, "1,024 boxes"):
        assert len(warm.run(PIXELS, sized(1, 1), boxes=BOXES).outputs) == 1024


def test_the_most_boxes_with_the_longest_lists(warm):
    recipe = {**sized(1, 1, input_layout="hwc"), "output": {"mean": [0] * 1024}}
    with within(warm, 20e6, "Explain, 1,024 boxes and 1,024 means"):
        reply = warm.explain(tensor_info([1, 1, 1024]), recipe, boxes=BOXES)
    assert len(reply.result.outputs) == 1024


def test_more_boxes_are_parsed_where_the_limit_allows_them(start_server):
    server = start_server("--max-boxes", 16_384)
    assert len(server.run(PIXELS, sized(1, 1), boxes=[(1, 1, 2, 2)] * 16_384).outputs) == 16_384


def start_only(item):
    """An item's first message, which promises a byte."""
    return field(1, field(2, item) + b"\x18\1")


@contextmanager
def open_streams(server, count, message):
    with ExitStack() as stack:
        streams = [server.open_stream() for _ in range(count)]
        for stream in streams:
            stack.callback(stream.close)
            stream.send([message])
        yield streams


def test_streams_that_start_with_too_many_boxes(warm):
    message = start_only(many(field(5)))
    with within(warm, 40 * 2e6, "40 streams"), open_streams(warm, 40, message) as streams:
        assert {next(stream.answers).error.reason for stream in streams} == {"LIMIT_EXCEEDED"}


@pytest.mark.parametrize(
    ("item", "least_bytes"),
    [
        (item_bytes(b"", {"description": "x" * 900_000}), 900_000),
        (item_bytes(b"", boxes=BOXES), 1024 * 32),
        (item_bytes(tensor_info([1, 1], "uint8"), sized(1, 1), boxes=BOXES), 1024 * 32),
    ],
    ids=["a description", "an image's boxes", "a tensor's boxes"],
)
def test_what_waiting_items_keep_is_counted(warm, item, least_bytes):
    with within(warm, 40 * 3e6, "40 streams"), open_streams(warm, 40, start_only(item)):
        warm.wait_for("items_in_flight", 40)
        wait_until(lambda: warm.metrics()["memory_held_bytes"] > 40 * least_bytes)
    warm.wait_for("memory_held_bytes", 0)


def test_unread_explanations_are_counted_and_bounded(start_server):
    server = start_server("--memory-budget", "16MiB", "--stall-timeout", "1h")
    request = field(1, item_bytes(tensor_info([2, 2]), {"description": "x" * 900_000}))
    # Without probing, the client's window stays smaller than a reply that it does not ask for.
    options = [("grpc.http2.bdp_probe", 0)]
    with grpc.insecure_channel(server.address, options) as channel:
        explain = channel.stream_stream(RESIZER + "Explain")
        calls = [explain(iter([request]), timeout=TIMEOUT) for _ in range(40)]
        wait_until(lambda: server.metrics()['refusals_total{reason="OVERLOADED"}'] > 20)
        wait_until(lambda: 900_000 < server.metrics()["memory_held_bytes"] < 16 << 20)
        for unread in calls:
            unread.cancel()
    server.wait_for("memory_held_bytes", 0)


def test_a_very_long_id_is_not_kept(server):
    [answer] = server.stream([pb.ResizeStreamRequest(start={"id": "x" * 1_000_000})])
    assert answer.id == "" and "start.id" in answer.error.message
