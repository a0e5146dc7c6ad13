"""Streams of items."""

import io
import itertools
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import halfpixel
from support.samples import SLOW, noise
from support.server import wait_until

SLOW_FIELDS = {"size": 8, "filter": "lanczos3", "precise": True}
SLOW_ITEM = halfpixel.Item(SLOW["source"], SLOW["boxes"])
DONE = 'items_total{code="OK"}'


class Counted:
    """Endless inputs, each filled with its position."""

    def __init__(self, shape=(2, 2)):
        self.shape = shape
        self.taken = 0

    def __iter__(self):
        for self.taken in itertools.count(1):
            yield np.full(self.shape, self.taken - 1, np.int32)


def test_order_is_kept_when_later_items_finish_first(either):
    sides = [1200 if index % 20 == 0 else 4 for index in range(100)]
    sources = (np.full((side, side), index, np.uint8) for index, side in enumerate(sides))
    assert [output[0, 0] for output in either.map(sources, **SLOW_FIELDS)] == list(range(100))
    assert list(either.map([])) == []


@pytest.mark.parametrize("fields", [{}, {"size": 4}], ids=str)
def test_a_mistyped_preset_is_raised_with_a_suggestion_and_never_yielded(either, fields):
    with pytest.raises(halfpixel.InvalidRecipeError, match='did you mean "imagenet"'):
        next(either.map(Counted(), preset="imagnet", errors="yield", **fields))


def test_a_file_is_not_taken_for_its_lines(either):
    with pytest.raises(TypeError, match="resize takes one"):
        either.map(io.BytesIO(b"one\ntwo"))


@pytest.mark.parametrize("limit", [{"max_in_flight": 5}, {"max_bytes": 5 * 16}], ids=str)
def test_inputs_are_taken_only_as_results_are(either, limit):
    source = Counted()
    for index, output in zip(range(60), either.map(source, **limit), strict=False):
        assert output[0, 0] == index
        assert source.taken <= index + 1 + 5


def test_the_window_fills_behind_a_slow_item_and_an_abandoned_map_stops(connect, start_server):
    server = start_server("--threads", 2)
    client, source = connect(server.address), Counted()
    threads = threading.active_count()
    inputs = itertools.chain([noise(2, 2), SLOW_ITEM], source)
    results = client.map(inputs, max_in_flight=5, **SLOW_FIELDS)
    next(results)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(next, results)
        server.wait_for(DONE, 1 + 4)
        assert source.taken == 4
        client.close()
        assert waiting.exception(30).reason == "CLOSED"
    server.wait_for("items_in_flight", 0)

    results = client.map([noise(2, 2), SLOW_ITEM], **SLOW_FIELDS)
    next(results)
    del results
    server.wait_for("open_calls", 0)
    server.wait_for("items_in_flight", 0)
    assert server.metrics()[DONE] == 1 + 4 + 1
    if isinstance(client, halfpixel.Client):
        wait_until(lambda: threading.active_count() <= threads)


def test_large_outputs_wait_on_the_server_for_a_slow_caller(connect, start_server):
    sources = itertools.islice(Counted(), 20)
    output_bytes = 1500 * 1500 * 4
    client = connect(start_server("--threads", 1).address)  # It answers in order.
    tracemalloc.start()
    try:
        for _ in client.map(sources, size=1500, filter="nearest", max_bytes=output_bytes):
            time.sleep(0.03)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * output_bytes


def test_a_source_may_reuse_its_buffer(either):
    def frames():
        frame = np.empty((600, 1000), np.int32)
        for index in range(12):
            frame[:] = index
            yield frame

    assert [np.unique(output).tolist() for output in either.map(frames(), size=4)] == [
        [index] for index in range(12)
    ]


def test_errors_are_raised_or_yielded_in_their_place(either, tmp_path):
    good = noise(2, 2)
    refused_early = np.zeros((1,) * 8 + (3 << 20,), np.uint8)
    sources = [good, b"junk", tmp_path / "absent", good, refused_early, object(), good]
    results = list(either.map(sources, errors="yield"))
    for index in (0, 3, 6):
        assert_array_equal(results[index], good)
    errors = [result for result in results if isinstance(result, halfpixel.Error)]
    assert [error.index for error in errors] == [1, 2, 4, 5]

    results = either.map(sources)
    assert_array_equal(next(results), good)
    with pytest.raises(halfpixel.InvalidInputError, match="not recognised") as caught:
        next(results)
    assert caught.value.index == 1


def test_a_source_s_own_error_comes_after_its_items(either):
    def failing():
        yield from itertools.islice(Counted(), 3)
        raise KeyError("mine")

    results = either.map(failing(), errors="yield")
    assert [next(results)[0, 0] for _ in range(3)] == [0, 1, 2]
    with pytest.raises(KeyError, match="mine"):
        next(results)


def test_items_bring_their_own_boxes(either):
    image = noise(9, 9)
    boxes = [(1, 1, 2, 3), [], [(0, 0, 4, 4), (0, 0, 5, 5)], None, "junk"]
    sources = [image, *(halfpixel.Item(image, box) for box in boxes)]
    shared, one, none, two, unset, wrong = either.map(sources, box=(0, 0, 3, 3), errors="yield")
    assert (shared.shape, one.shape, none, unset.shape) == ((3, 3), (2, 1), [], (3, 3))
    assert [output.shape for output in two] == [(4, 4), (5, 5)]
    assert isinstance(wrong, halfpixel.InvalidRecipeError)


def test_timeouts(either):
    late, prompt = either.map([SLOW_ITEM, noise(2, 2)], timeout=0.3, errors="yield", **SLOW_FIELDS)
    assert isinstance(late, halfpixel.DeadlineExceededError) and prompt.shape == (8, 8)
    with pytest.raises(TimeoutError):
        either.resize(SLOW_ITEM, timeout=0.1, **SLOW_FIELDS)
    assert either.resize(prompt, timeout=float("inf")).shape == (8, 8)


def test_a_wrong_call_fails_before_iteration(either):
    with pytest.raises(TypeError, match="many inputs"):
        either.map("photo.jpg")
    for wrong in ({"errors": "skip"}, {"max_in_flight": 0}, {"timeout": 0}, {"size": (1, 2)}):
        with pytest.raises(halfpixel.InvalidArgumentError, match=next(iter(wrong))):
            either.map([], **wrong)


def test_threads_share_a_client(client):
    def work(value):
        outputs = client.map([np.full((2, 2), value)] * 5, size=3)
        return {int(client.resize(output, size=1)[0, 0]) for output in outputs}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(16))) == [{value} for value in range(16)]


def test_an_unfinished_maps_reader_ends_before_python_freezes_it(run_python, server):
    script = """
        import atexit, itertools, sys, threading, halfpixel, numpy as np

        client = halfpixel.Client(sys.argv[1])
        # Exit functions run in reverse: this one after the map's, and before the channel's.
        client.info()
        atexit.register(lambda: print([t.name for t in threading.enumerate()].count("halfpixel")))
        results = client.map(itertools.repeat(np.ones((2, 2))))
        next(results)
    """
    assert run_python(script, server.address) == ["0"]


def test_a_program_exits_with_a_map_unfinished(run_python, server):
    script = """
        import itertools, sys, halfpixel, numpy as np

        results = halfpixel.Client(sys.argv[1]).map(itertools.repeat(np.ones((99, 99))), size=3)
        print(next(results).shape)
    """
    assert run_python(script, server.address) == ["(3, 3)"]
