"""The programs with a GPU, with the host standing in for one, and with neither.

loadtest/gpu/run makes a missing GPU a failure.
"""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.client import tensor_info
from support.paths import BIN, HOST_GPU_BIN, ROOT, clean_environment
from support.server import failed_start

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
AUTO_GPU = {"HALFPIXEL_EXPERIMENTAL_AUTO_GPU": "1"}
FALLBACKS = ['gpu_fallbacks_total{reason="memory"}', 'gpu_fallbacks_total{reason="fault"}']
PHOTO = ROOT / "examples/lighthouse.jpg"


def cubic(*sizes):
    return {"onnx": {"sizes": sizes, "mode": "cubic", "antialias": True}}


def noise(shape, dtype=np.uint8):
    return np.random.default_rng(0).uniform(0, 127, shape).astype(dtype)


@pytest.fixture(params=["stand_in", "card"])
def programs(request, server):
    """The folder of programs that have a GPU."""
    if request.param == "stand_in":
        return HOST_GPU_BIN
    if "cuda" not in server.info().available_backends and "HALFPIXEL_REQUIRE_GPU" not in os.environ:
        pytest.skip("needs a GPU")
    return BIN


@pytest.fixture
def start_on_gpu(programs, start_server):
    return lambda *flags: start_server("--backend", "cuda", *flags, programs=programs)


@pytest.fixture
def cpu(start_server):
    return start_server("--backend", "scalar")


def test_without_a_gpu_auto_serves_from_the_cpu(start_server):
    server = start_server(env=NO_GPU | AUTO_GPU)
    assert "cuda" not in server.info().available_backends
    assert server.run(noise((9, 9)), cubic(4, 4)).result.backend == server.info().backend != "cuda"
    metrics = server.metrics()
    assert [metrics[series] for series in ["gpu_resizes_total", *FALLBACKS]] == [0, 0, 0]


def test_without_a_gpu_asking_for_one_is_an_error(cli, tmp_path):
    refusal = "backend: cuda cannot run here: "
    assert refusal in failed_start("--backend", "cuda", **NO_GPU)
    flags = ["-o", tmp_path, "--preset", "clip", "--backend", "cuda"]
    done = cli("resize", PHOTO, *flags, env=clean_environment() | NO_GPU)
    assert done.returncode != 0
    assert refusal in done.stderr


def test_the_reply_names_the_back_end_and_has_the_cpus_bytes(start_on_gpu, cpu):
    gpu = start_on_gpu()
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


def test_presets_run_side_by_side_on_the_gpu(start_on_gpu, cpu):
    gpu, file = start_on_gpu("--threads", 4), PHOTO.read_bytes()

    def check(preset):
        answer = gpu.run(file, preset=preset)
        assert answer.result.backend == "cuda"
        assert_array_equal(answer.outputs[0], cpu.resize(file, preset=preset), strict=True)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check, ["clip", "detr", "imagenet", "qwen2-vl", "sam", "yolo"] * 4))
    assert [gpu.metrics()[series] for series in FALLBACKS] == [0, 0]


def test_an_item_over_the_gpu_budget_runs_on_the_cpu(start_on_gpu, cpu):
    gpu = start_on_gpu("--gpu-memory-budget", "1MiB")
    x = noise((1200, 1200))
    answer = gpu.run(x, cubic(50, 50))
    assert answer.result.backend != "cuda"
    assert_array_equal(answer.outputs[0], cpu.resize(x, cubic(50, 50)))
    assert gpu.run(x[:99].copy(), cubic(50, 50)).result.backend == "cuda"
    metrics = gpu.metrics()
    assert [metrics[series] for series in FALLBACKS] == [1, 0]
    assert 0 < metrics["gpu_memory_bytes"] <= 1 << 20


def test_after_a_fault_of_the_stand_in_items_rerun_on_the_cpu(start_server, cpu):
    dying = {"HOST_GPU_FATAL_LAUNCH": "2"}
    gpu = start_server("--backend", "cuda", programs=HOST_GPU_BIN, env=dying)
    x, recipe = noise((3, 90, 70)), cubic(3, 41, 111)
    answers = [gpu.run(x, recipe) for _ in range(4)]
    assert [answer.result.backend == "cuda" for answer in answers] == [True, False, False, False]
    for answer in answers:
        assert_array_equal(answer.outputs[0], cpu.resize(x, recipe))
    metrics = gpu.metrics()
    assert [metrics[series] for series in ["gpu_resizes_total", *FALLBACKS]] == [1, 0, 3]


def test_auto_turns_to_the_gpu_only_if_allowed_and_for_heavy_items(programs, start_server):
    allowed = start_server("--threads", 1, programs=programs, env=AUTO_GPU)
    plain = start_server("--threads", 1, programs=programs)
    x, heavy = noise((3, 1000, 1000)), cubic(3, 300, 300) | {"precise": True}
    for _ in range(1000):
        assert plain.run(x, heavy).result.backend != "cuda"
        if allowed.run(x, heavy).result.backend == "cuda":
            break
    assert allowed.metrics()["gpu_resizes_total"] == 1
    assert allowed.run(noise((64, 64)), cubic(9, 9)).result.backend != "cuda"


def test_the_command_line_resizes_on_the_gpu(programs, cpu, tmp_path):
    def run(command, *flags):
        words = [programs / "halfpixel", command, PHOTO, "--preset", "clip", "--backend", "cuda"]
        return subprocess.check_output([*words, *flags], env=clean_environment(), timeout=120)

    assert json.loads(run("bench", "--json"))["backend"] == "cuda"
    run("resize", "-o", tmp_path / "clip.npy")
    expected = cpu.resize(PHOTO.read_bytes(), preset="clip")
    assert_array_equal(np.load(tmp_path / "clip.npy"), expected, strict=True)
