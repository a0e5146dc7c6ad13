"""halfpixel.resize, explain and Resizer: what the client gives, without a server."""

import io
import os
import pickle
import random
import subprocess
import sys
import threading

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import halfpixel
from support.paths import ROOT
from support.samples import encode, noise

PHOTO = ROOT / "examples/hills.jpg"
PIXELS = noise(30, 40, 3)


def run_script(code):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "client/python/src")}
    command = [sys.executable, "-c", code, PHOTO]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    ("source", "fields"),
    [
        *((PHOTO, {"preset": name}) for name in ("imagenet", "yolo", "qwen2-vl", "thumbnail")),
        (PHOTO, {"size": 9, "box": [(1, 2, 30, 40), (5, 5, 90, 70)], "flip": True}),
        (PHOTO, {"size": 9, "box": []}),
        (PHOTO, {"fit": 20, "format": "webp"}),
        (PHOTO, {"recipe": {"image_processor_type": "ViTImageProcessor"}, "dtype": "bf16"}),
        (PHOTO.read_bytes(), {"size": 9}),
        (Image.fromarray(noise(9, 9, 4)), {"color": "rgb", "background": (1, 2, 3)}),
        (PIXELS[::-1, ::2], {"size": 9}),
        (PIXELS.astype(">f4"), {"size": 9}),
        (PIXELS.astype(ml_dtypes.bfloat16), {"size": 9}),
        (PIXELS > 99, {"scales": [2, 2, 1]}),
        (unaligned(np.float64(PIXELS)), {"size": 9}),
        (np.zeros((0, 4)), {"sizes": [0, 8]}),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else type(value).__name__,
)
def test_the_results_are_the_clients(client, source, fields):
    ours, theirs = (each.resize(source, details=True, **fields) for each in (halfpixel, client))
    if not isinstance(theirs, list):
        ours, theirs = [ours], [theirs]
    for local, remote in zip(ours, theirs, strict=True):
        assert type(local.data) is type(remote.data)
        assert_array_equal(local.data, remote.data, strict=True)
        assert (local.geometry, local.warnings) == (remote.geometry, remote.warnings)
        assert local.timings["total"] > 0


def test_explain_is_the_clients(client):
    for arguments in {"source": PHOTO}, {"shape": (3, 50, 60), "input_dtype": "uint8"}:
        ours, theirs = (each.explain(**arguments, preset="clip") for each in (halfpixel, client))
        assert (ours.recipe, ours.geometry) == (theirs.recipe, theirs.geometry)
        assert ours.output_shape == (3, 224, 224)


@pytest.mark.parametrize(
    ("source", "fields"),
    [
        (b"junk", {}),
        ("missing.jpg", {}),
        (PHOTO.read_bytes()[:9000], {}),
        (PHOTO, {"size": 8, "crop": 9}),
        (PHOTO, {"preset": "imagnet"}),
        (PHOTO, {"flip": "yes"}),
        (PHOTO, {"timeout": 0}),
        ([1, 2], {}),
    ],
    ids=range(8),
)
def test_the_errors_are_the_clients(client, source, fields):
    errors = []
    for each in halfpixel, client:
        with pytest.raises(halfpixel.Error) as caught:
            each.resize(source, **fields)
        errors.append((caught.type, caught.value.code, caught.value.reason))
    assert errors[0] == errors[1]


def test_an_error_names_the_file_and_no_flag():
    with pytest.raises(
        halfpixel.ResourceExhaustedError, match=r"hills\.jpg.*\(max_output_bytes\)$"
    ):
        halfpixel.resize(PHOTO, size=60000)


def test_a_timeout_stops_the_work():
    with pytest.raises(halfpixel.DeadlineExceededError):
        halfpixel.resize(noise(2000, 2000), size=8, box=[(0, 0, 2000, 2000)] * 1000, timeout=1e-4)


def test_warnings_are_raised():
    with pytest.warns(halfpixel.InputWarning, match="lossy"):
        halfpixel.resize(PIXELS, color="indices", format="jpeg")


def test_each_output_is_its_own_writable_memory():
    resizer = halfpixel.Resizer()
    first, second = resizer(PIXELS), resizer(255 - PIXELS)
    del resizer
    assert first.flags.writeable and first.flags.c_contiguous and first.ctypes.data % 64 == 0
    assert_array_equal(first, PIXELS)
    assert_array_equal(second, 255 - PIXELS)


def test_a_resizer_follows_each_calls_shape_box_and_flip():
    resizer = halfpixel.Resizer(flip=True)
    for _ in range(2):
        assert_array_equal(resizer(PIXELS), PIXELS[:, ::-1])
        assert_array_equal(resizer(PIXELS, flip=False), PIXELS)
        assert_array_equal(resizer(PIXELS, box=(0, 0, 4, 2), flip=False), PIXELS[:2, :4])
        assert_array_equal(
            resizer(PIXELS.view(np.int8)), PIXELS.view(np.int8)[:, ::-1], strict=True
        )


def test_a_pickle_holds_the_recipe_and_not_its_file(tmp_path):
    path = tmp_path / "recipe.json"
    path.write_text('{"version": 2, "spatial": {"short_side": 6}}')
    resizer = halfpixel.Resizer(recipe=path, box=(0, 0, 20, 10), flip=True)
    path.unlink()
    assert_array_equal(pickle.loads(pickle.dumps(resizer))(PIXELS), resizer(PIXELS))
    assert resizer(PIXELS).shape == (6, 12, 3)


def test_map_keeps_the_order_and_the_errors_places():
    sources = [np.full((900 // (i + 1), 50), i, np.uint8) for i in range(40)]
    sources[7], sources[9] = b"junk", None
    resizer = halfpixel.Resizer(size=2)
    for given in sources, iter(sources):
        outputs = list(resizer.map(given, errors="yield", threads=3))
        assert [x.index if isinstance(x, halfpixel.Error) else x[0, 0] for x in outputs] == [
            *range(40)
        ]
    with pytest.raises(halfpixel.InvalidInputError):
        list(resizer.map(sources))


def test_maps_source_may_reuse_a_buffer_fail_or_be_endless():
    def frames():
        frame = np.empty((200, 200), np.uint8)
        for level in range(30):
            frame[:] = level
            yield frame
        raise KeyError

    before, levels = threading.active_count(), []
    with pytest.raises(KeyError):
        levels.extend(output[0, 0] for output in halfpixel.Resizer(size=2).map(frames()))
    assert levels == [*range(30)]
    endless = halfpixel.Resizer().map(iter(lambda: encode(PIXELS), None))
    assert_array_equal(next(endless), PIXELS)
    endless.close()
    assert threading.active_count() <= before


def test_no_thread_starts_and_grpc_is_not_imported():
    code = """
import os, sys, numpy
before = os.listdir("/proc/self/task")
import halfpixel
halfpixel.resize(sys.argv[1], size=3000)
print("grpc" in sys.modules, os.listdir("/proc/self/task") == before)
import cv2, onnx, onnxruntime
halfpixel.Client
print("grpc" in sys.modules, halfpixel.resize(sys.argv[1], preset="vit").shape)
"""
    assert run_script(code).splitlines() == ["False True", "True (3, 224, 224)"]


def test_other_threads_run_during_a_call():
    code = """
import sys, threading, numpy, halfpixel
sys.setswitchinterval(1000)  # So that only releasing the GIL lets another thread run.
resizer, pixels = halfpixel.Resizer(size=8, precise=True), numpy.zeros((3000, 3000))
resizer(pixels)
events = []
thread = threading.Thread(target=lambda: (resizer(pixels), events.append("done")))
thread.start()
events.append("meanwhile")
thread.join()
print(*events)
"""
    assert run_script(code) == "meanwhile done"


def test_a_child_forked_during_other_threads_calls_can_resize():
    code = """
import os, signal, threading, numpy, halfpixel
resizer = halfpixel.Resizer(size=4)
def work():
    while running:
        for side in range(5, 60):
            resizer(numpy.zeros((side, side)))
running = True
threads = [threading.Thread(target=work) for _ in range(3)]
for thread in threads:
    thread.start()
statuses = set()
for _ in range(60):
    if not (child := os.fork()):
        signal.alarm(20)
        os._exit(int(resizer(numpy.ones((99, 99))).sum().round()))
    statuses.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
running = False
print(statuses)
"""
    assert run_script(code) == "{16}"


def source_box(result):
    height, width = result.data.shape[-2:]
    return result.geometry.boxes_to_source([0, 0, width, height]).round().astype(int).tolist()


def test_a_random_crop_is_pillows_crop_and_resize():
    random.seed(0)
    transform = halfpixel.RandomResizedCrop("24x16", like="pillow", filter="linear", layout="chw")
    image = Image.open(PHOTO)
    flips, shares = [], []
    for _ in range(200):
        result = transform(PHOTO, details=True)
        x0, y0, x1, y1 = box = source_box(result)
        expected = np.asarray(image.crop(box).resize((24, 16), Image.Resampling.BILINEAR))
        flips.append(result.geometry.x.scale < 0)
        assert_array_equal(result.data.transpose(1, 2, 0), expected[:, :: -1 if flips[-1] else 1])
        assert 0.74 <= (x1 - x0) / (y1 - y0) <= 1.35
        shares.append((x1 - x0) * (y1 - y0) / (image.width * image.height))
    assert 70 <= sum(flips) <= 130
    assert 0.075 <= min(shares) < 0.15 and max(shares) > 0.7


def test_a_random_crop_of_a_strip_is_its_centre():
    transform = halfpixel.RandomResizedCrop(8, scale=(0.9, 1), flip=0, preset="imagenet")
    result = pickle.loads(pickle.dumps(transform))(io.BytesIO(encode(noise(6, 400))), details=True)
    assert source_box(result) == [196, 0, 204, 6]


def test_map_takes_one_unread_pillow_image_many_times():
    resizer = halfpixel.Resizer(size=8)
    pixels = noise(600, 600, 3)
    image = Image.open(io.BytesIO(encode(pixels, "PNG")))
    for output in resizer.map([image] * 16, threads=8):
        assert_array_equal(output, resizer(pixels))


def test_python_exits_cleanly_while_daemon_threads_are_in_calls():
    code = """
import sys, threading, time, halfpixel
resizer = halfpixel.Resizer(preset="imagenet")
def prefetch():
    while True:
        resizer(sys.argv[1])
for _ in range(4):
    threading.Thread(target=prefetch, daemon=True).start()
time.sleep(0.2)
print("done")
"""
    assert run_script(code) == "done"


@pytest.mark.parametrize(
    "fields",
    [{"size": -1}, {"size": 4, "std": 0}, {"size": 3, "like": "opencv", "filter": "lanczos3"}],
)
def test_a_recipe_that_suits_no_input_is_refused_at_once(fields):
    with pytest.raises(halfpixel.InvalidRecipeError):
        halfpixel.Resizer(**fields)


def test_a_resizers_other_attributes_are_pickled():
    resizer = halfpixel.Resizer(size=4)
    resizer.label = "cats"
    assert pickle.loads(pickle.dumps(resizer)).label == "cats"


def test_a_random_crop_with_no_preset_samples_as_torchvision_does():
    whole = halfpixel.RandomResizedCrop(9, scale=(1, 1), ratio=(4 / 3, 4 / 3), flip=0)
    assert_array_equal(whole(PIXELS), Image.fromarray(PIXELS).resize((9, 9), Image.BILINEAR))
