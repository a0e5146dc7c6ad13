"""Each limit admits what is at it and refuses, by name, what is over it."""

import resource

import numpy as np
import pytest

from support.client import refused, tensor_info
from support.samples import DOUBLE, encode, noise, sized

BOX = (0, 0, 1, 1)
BASELINE = encode(noise(8, 8, 3), "JPEG")
PROGRESSIVE = encode(noise(8, 8, 3), "JPEG", progressive=True)

# The flag, its value, an item at or under the limit, and one over it.
CASES = [
    ("--max-input-bytes", 1000, {"source": noise(1000)}, {"source": noise(1001)}),
    ("--max-input-bytes", 1000, {"source": BASELINE}, {"source": encode(noise(40, 40))}),
    (
        "--max-output-bytes",
        400,
        {"source": noise(10, 10), "recipe": DOUBLE},
        {"source": noise(10, 10), "recipe": DOUBLE, "boxes": [(0, 0, 10, 10), BOX]},
    ),
    (
        "--max-output-bytes",
        10,
        {"source": noise(1, 1)},
        {"source": noise(1, 1), "recipe": {"output": {"format": "png"}}},
    ),
    (
        "--max-image-pixels",
        100,
        {"source": encode(noise(4, 25))},
        {"source": encode(noise(1, 101))},
    ),
    ("--max-image-side", 50, {"source": encode(noise(50, 50))}, {"source": encode(noise(51, 1))}),
    ("--max-jpeg-scans", 1, {"source": BASELINE}, {"source": PROGRESSIVE}),
    ("--max-rank", 2, {"source": noise(1, 1)}, {"source": noise(1, 1, 1)}),
    (
        "--max-boxes",
        2,
        {"source": noise(2, 2), "boxes": [BOX] * 2},
        {"source": noise(2, 2), "boxes": [BOX] * 3},
    ),
    (
        "--max-multiply-adds",
        100_000,
        {"source": noise(8, 8), "recipe": sized(16, 16)},
        {"source": noise(8, 8), "recipe": sized(400, 400)},
    ),
    (
        "--memory-budget",
        4 << 20,
        {"source": BASELINE},
        {"source": BASELINE, "recipe": sized(1200, 1200)},
    ),
]


@pytest.mark.parametrize(("flag", "value", "allowed", "over"), CASES, ids=[c[0] for c in CASES])
def test_limit(start_server, flag, value, allowed, over):
    server = start_server(flag, value)
    for method in (server.unary, server.run):
        with refused("RESOURCE_EXHAUSTED", "LIMIT_EXCEEDED", str(value)):
            method(**over)
        assert method(**allowed).outputs


def test_message_limit(start_server):
    server = start_server("--max-message-bytes", "2MiB")
    with refused("RESOURCE_EXHAUSTED", ""):
        server.unary(noise(3 << 20))
    with refused("RESOURCE_EXHAUSTED", "LIMIT_EXCEEDED", "ResizeStream"):
        server.unary(noise(1024, 512), DOUBLE)
    assert server.metrics()["plan_cache_misses_total"] == 0  # Refused before the work.
    assert server.resize(noise(1024, 512), DOUBLE).shape == (2048, 1024)

    with refused("RESOURCE_EXHAUSTED", "LIMIT_EXCEEDED", "ResizeStream"):
        boxes = [(0, 0, 1000, 1000)] * 3
        server.unary(noise(1000, 1000), {"output": {"format": "png"}}, boxes=boxes)


@pytest.mark.parametrize(
    ("shape", "recipe"),
    [
        ([1, 1], sized(60_000, 60_000)),
        ([1, 1], sized(2**31 - 1, 2**31 - 1)),
        ([2**20, 2**20], sized(1, 1)),
        ([2**31 - 1] * 4, {}),
    ],
)
def test_absurd_sizes_are_refused_from_their_description(server, shape, recipe):
    with refused("RESOURCE_EXHAUSTED", "LIMIT_EXCEEDED"):
        server.explain(tensor_info(shape), recipe)


def test_no_memory_is_the_items_error(start_server):
    server = start_server("--memory-budget", "64GiB", "--max-output-bytes", "64GiB")
    resource.prlimit(server.process.pid, resource.RLIMIT_AS, (16 << 30, 16 << 30))
    with refused("RESOURCE_EXHAUSTED", "OUT_OF_MEMORY"):
        server.run(np.zeros((1, 1), "float64"), {"onnx": {"sizes": [50_000, 50_000]}})
    assert server.resize(noise(2, 2)).shape == (2, 2)
