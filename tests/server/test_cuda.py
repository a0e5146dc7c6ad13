"""The server with a GPU, and without one. loadtest/gpu/run makes a missing GPU a failure."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.client import tensor_info
from support.paths import BIN, ROOT, clean_environment

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
FALLBACKS = ['gpu_fallbacks_total{reason="memory"}', 'gpu_fallbacks_total{reason="fault"}']


def cubic(*sizes):
    return {"onnx": {"sizes": sizes, "mode": "cubic", "antialias": True}}


def noise(shape, dtype=np.uint8):
    return np.random.default_rng(0).uniform(0, 127, shape).astype(dtype)


@pytest.fixture
def start_on_gpu(server, start_server):
    if "cuda" not in server.info().available_backends and "HALFPIXEL_REQUIRE_GPU" not in os.environ:
        pytest.skip("needs a GPU")
    return lambda *flags: start_server("--backend", "cuda", *flags)


def test_without_a_gpu_auto_serves_from_the_cpu(start_server):
    server = start_server(env=NO_GPU)
    assert "cuda" not in server.info().available_backends
    assert server.run(noise((9, 9)), cubic(4, 4)).result.backend == server.info().backend != "cuda"
    metrics = server.metrics()
    assert [metrics[series] for series in ["gpu_resizes_total", *FALLBACKS]] == [0, 0, 0]


def test_without_a_gpu_asking_for_one_is_an_error():
    command = [BIN / "halfpixel-server", "--backend", "cuda", "--listen", "127.0.0.1:0"]
    done = subprocess.run(
        command, env=clean_environment() | NO_GPU, capture_output=True, text=True, timeout=60
    )
    assert done.returncode != 0
    assert "backend: cuda cannot run here: " in done.stdout + done.stderr


def test_the_reply_names_the_back_end_and_has_the_cpus_bytes(start_on_gpu, start_server):
    gpu, cpu = start_on_gpu(), start_server("--backend", "scalar")
    on_gpu = [np.uint8, np.int8, np.uint16, np.int16, np.float16, ml_dtypes.bfloat16, np.float32]
    for dtype in [*on_gpu, np.int32, np.float64, np.complex64]:
        x, recipe = noise((3, 90, 70), dtype), cubic(3, 41, 111)
        answer = gpu.run(x, recipe)
        assert (answer.result.backend == "cuda") == (dtype in on_gpu)
        assert (
            gpu.explain(tensor_info(x.shape, dtype), recipe).result.backend == answer.result.backend
        )
        assert answer.outputs[0].tobytes() == cpu.resize(x, recipe).tobytes()
    assert gpu.metrics()["gpu_resizes_total"] == len(on_gpu)


def test_presets_run_side_by_side_on_the_gpu(start_on_gpu, start_server):
    gpu, cpu = start_on_gpu("--threads", 4), start_server("--backend", "scalar")
    file = (ROOT / "examples/lighthouse.jpg").read_bytes()

    def check(preset):
        answer = gpu.run(file, preset=preset)
        assert answer.result.backend == "cuda"
        assert_array_equal(answer.outputs[0], cpu.resize(file, preset=preset), strict=True)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check, ["clip", "detr", "imagenet", "qwen2-vl", "sam", "yolo"] * 4))
    assert [gpu.metrics()[series] for series in FALLBACKS] == [0, 0]


def test_an_item_over_the_gpu_budget_runs_on_the_cpu(start_on_gpu, start_server):
    gpu, cpu = start_on_gpu("--gpu-memory-budget", "1MiB"), start_server("--backend", "scalar")
    x = noise((1200, 1200))
    answer = gpu.run(x, cubic(50, 50))
    assert answer.result.backend != "cuda"
    assert_array_equal(answer.outputs[0], cpu.resize(x, cubic(50, 50)))
    assert gpu.run(x[:99].copy(), cubic(50, 50)).result.backend == "cuda"
    metrics = gpu.metrics()
    assert [metrics[series] for series in FALLBACKS] == [1, 0]
    assert 0 < metrics["gpu_memory_bytes"] <= 1 << 20


@pytest.mark.usefixtures("start_on_gpu")
def test_auto_turns_to_the_gpu_only_for_heavy_items(start_server):
    server = start_server("--threads", 1)
    x, heavy = noise((3, 1000, 1000)), cubic(3, 300, 300) | {"precise": True}
    assert any(server.run(x, heavy).result.backend == "cuda" for _ in range(1000))
    assert server.run(noise((64, 64)), cubic(9, 9)).result.backend != "cuda"
