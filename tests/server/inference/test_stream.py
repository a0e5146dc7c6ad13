import numpy as np
from numpy.testing import assert_array_equal
from tritonclient.grpc import service_pb2

from support.inference import Stream, pillow_resize, request
from support.samples import encode, noise

PIXELS = noise(30, 40, 3)
FILE = encode(PIXELS)


def test_answers_keep_the_requests_order(client):
    large = noise(1200, 1200, 3)
    stream = Stream(client)
    sources = [large if i % 10 == 0 else noise(9, 9, 3, seed=i) for i in range(40)]
    for i, pixels in enumerate(sources):
        stream.send(str(i), "resize", pixels, size=5, like="pillow")
    for i, pixels in enumerate(sources):
        result = stream.answer()
        assert result.get_response().id == str(i)
        assert result.get_response().parameters["triton_final_response"].bool_param
        assert_array_equal(result.as_numpy("output"), [pillow_resize(pixels, 5, 5)])


def test_an_error_names_its_request_and_the_stream_goes_on(client):
    stream = Stream(client)
    stream.send("a", "nothing", [FILE])
    stream.send("b", "resize", [FILE, b"text"])
    stream.send("c", "resize", [FILE], colour="rgb")
    stream.send("d", "resize", [FILE], size=6000)
    stream.send("e", "resize", [FILE] * 2)
    for start in [
        '[request id: a] NOT_FOUND (UNKNOWN_PRESET): unknown model "nothing"',
        "[request id: b] INVALID_ARGUMENT (UNSUPPORTED_FORMAT): input[1]: ",
        '[request id: c] INVALID_ARGUMENT (INVALID_RECIPE): unknown parameter "colour"',
        "[request id: d] RESOURCE_EXHAUSTED (LIMIT_EXCEEDED): reply: ",
    ]:
        assert stream.answer().message().startswith(start)
    assert_array_equal(stream.answer().as_numpy("output"), [PIXELS] * 2)


def test_an_error_that_quotes_part_of_a_character_can_be_read(client):
    stream = Stream(client)
    for recipe in '{"a": é}', '{"' + "é" * 999, '{"x' + "é" * 999 + '": 1}':
        stream.send("é", "resize", [FILE], recipe=recipe)
        assert stream.answer().message().startswith("[request id: é] INVALID_ARGUMENT")


def test_a_message_that_is_not_protobuf_gets_an_answer_too(server):
    call = server.channel.stream_stream(
        "/inference.GRPCInferenceService/ModelStreamInfer",
        response_deserializer=service_pb2.ModelStreamInferResponse.FromString,
    )
    good = request("INT8", [2], [b"ab"]).SerializeToString()
    id_not_in_utf8 = b"\x1a\x01\xff"
    *bad, last = call(iter([b"\x3a\x05a", id_not_in_utf8, good]), timeout=60)
    assert ["MALFORMED_REQUEST" in answer.error_message for answer in bad] == [True, True]
    assert (last.error_message, last.infer_response.raw_output_contents) == ("", [b"ab"])


def test_a_client_can_ask_for_errors_to_end_the_stream(client):
    stream = Stream(client, headers={"triton_grpc_error": "true"})
    stream.send("good", "resize", [FILE])
    stream.send("bad", "nothing", [FILE])
    assert_array_equal(stream.answer().as_numpy("output"), [PIXELS])
    assert stream.answer().status() == "StatusCode.NOT_FOUND"


def test_an_old_stream_answers_what_it_began_and_moves_on(start_server, connect):
    stream = Stream(connect(start_server("--stream-age", "1ms")))
    stream.send("first", "resize", [FILE])
    assert_array_equal(stream.answer().as_numpy("output"), [PIXELS])
    error = stream.answer()
    assert error.status() == "StatusCode.UNAVAILABLE" and "old" in error.message()


def test_requests_that_never_fit_together_all_get_through(start_server, connect):
    """A small request must not take the memory that a large one before it is about to ask for."""
    stream = Stream(connect(start_server("--memory-budget", "8MiB")))
    sides = [2500, 1000] * 8
    for side in sides:
        stream.send(
            "", "resize", [encode(np.full((1, 1), 7, np.uint8))], size=side, filter="nearest"
        )
    for side in sides:
        assert_array_equal(stream.answer().as_numpy("output"), np.full((1, side, side, 1), 7))
