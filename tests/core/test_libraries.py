"""Seeded differential tests against the real Pillow, OpenCV and ONNX Runtime.

They run with any release of Pillow and OpenCV, and ask for `like` the one that is installed.
"""

import cv2
import numpy as np
import onnxruntime
import PIL
import pytest
from onnx import helper, numpy_helper
from PIL import Image

from support.client import ServiceError
from support.non_finite import non_finite_cases, same_non_finite


def names_of(library, version, oldest, newest):
    """The values of `like` that must give this version's results."""
    major = max(int(version.split(".")[0]), oldest)
    named = [f"{library}@{major}"] if major <= newest else []
    return named + ([library] if major >= newest else [])


NAMES = {
    "pillow": names_of("pillow", PIL.__version__, oldest=12, newest=13),
    "opencv": names_of("opencv", cv2.__version__, oldest=4, newest=5),
}
PILLOW_FILTERS = {
    "nearest": Image.Resampling.NEAREST,
    "box": Image.Resampling.BOX,
    "linear": Image.Resampling.BILINEAR,
    "hamming": Image.Resampling.HAMMING,
    "cubic": Image.Resampling.BICUBIC,
    "lanczos3": Image.Resampling.LANCZOS,
}
OPENCV_FILTERS = {
    "nearest": cv2.INTER_NEAREST,
    "nearest_exact": cv2.INTER_NEAREST_EXACT,
    "linear": cv2.INTER_LINEAR,
    "area": cv2.INTER_AREA,
    "cubic": cv2.INTER_CUBIC,
}


@pytest.fixture(params=[True, False], ids=["ipp", "no_ipp"])
def ipp(request):
    """Intel's IPP replaces some of OpenCV's arithmetic. The x86-64 wheel has it on by default."""
    default = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(request.param)
    yield cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(default)


def noise(rng, shape, dtype):
    if np.issubdtype(dtype, np.floating):
        return (rng.random(shape) * 255).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def cases(count, dtype, channel_choices):
    """Pictures with their target (width, height): odd sizes, whole factors and unchanged sides."""
    rng = np.random.default_rng(0)
    for index in range(count):
        longest = 700 if index % 25 == 0 else 90
        source, target = rng.integers(1, longest, (2, 2), endpoint=True)
        kind = index % 8
        if kind == 1:
            source = target * rng.integers(1, 5, 2)
        elif kind == 2:
            source = target * 2
        elif kind == 3:
            target[index % 16 // 8] = source[index % 16 // 8]
        elif kind == 4:
            target = np.maximum(source * rng.random(2), 1).astype(int)
        shape = (source[1], source[0], rng.choice(channel_choices))
        yield noise(rng, shape, dtype), (int(target[0]), int(target[1]))


def resize_like(server, library, name, picture, size):
    target = {"width": size[0], "height": size[1]}
    first, *others = (
        server.resize(picture, {"spatial": {"size": target, "filter": name, "like": like}})
        for like in NAMES[library]
    )
    assert all(other.tobytes() == first.tobytes() for other in others)
    return first


def with_pillow(picture, size, name):
    image = Image.fromarray(picture[..., 0] if picture.shape[2] == 1 else picture)
    return np.asarray(image.resize(size, PILLOW_FILTERS[name])).reshape(size[1], size[0], -1)


def with_opencv(picture, size, name):
    resized = cv2.resize(picture, size, interpolation=OPENCV_FILTERS[name])
    return resized.reshape(size[1], size[0], -1)


def assert_within(got, expected, bound, picture):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    error = np.abs(got.astype(np.float64) - expected).max()
    assert error <= bound, f"{picture.shape} to {got.shape} is {error} away"


@pytest.mark.parametrize("name", PILLOW_FILTERS)
@pytest.mark.parametrize(
    ("dtype", "channels", "count"),
    [(np.uint8, [1, 3, 3, 4], 300), (np.uint16, [1], 100), (np.float32, [1], 100)],
)
def test_pillow_bytes(server, name, dtype, channels, count):
    for picture, size in cases(count, dtype, channels):
        got = resize_like(server, "pillow", name, picture, size)
        assert_within(got, with_pillow(picture, size, name), 0, picture)


@pytest.mark.parametrize(
    ("source", "size"),
    [
        # Pillow 12 starts vertically if the height is over 100 times the width, and shrinks.
        *[((7, height), (5, 300)) for height in (700, 701, 1500)],
        ((7, 701), (5, 702)),
        # Pillow 13 does if the height shrinks, and loses over twice what the width loses.
        *[((50, 60), (40, height)) for height in (39, 40, 41)],
        *[((50, 60), (70, height)) for height in (59, 61)],
        ((375, 500), (384, 384)),
    ],
)
@pytest.mark.parametrize("channels", [3, 4])
def test_pillow_order_of_passes(server, source, size, channels):
    picture = noise(np.random.default_rng(1), (source[1], source[0], channels), np.uint8)
    got = resize_like(server, "pillow", "cubic", picture, size)
    assert_within(got, with_pillow(picture, size, "cubic"), 0, picture)


@pytest.mark.parametrize("name", PILLOW_FILTERS)
def test_pillow_nan_and_infinity(server, name):
    for picture, size in non_finite_cases(np.float32, [1]):
        got = resize_like(server, "pillow", name, picture, size)
        expected = with_pillow(picture, size, name)
        assert np.array_equal(got, expected, equal_nan=True), (picture.shape, size)


@pytest.mark.parametrize("library", NAMES)
def test_nearest_exact_on_many_lengths(server, library):
    rng = np.random.default_rng(4)
    theirs, name = (
        (with_pillow, "nearest") if library == "pillow" else (with_opencv, "nearest_exact")
    )
    for index in range(300):
        # A ratio of small numbers puts many positions on a tie.
        lengths = rng.integers(1, 3000, 2) if index % 2 else rng.integers(1, 13, 2) * (index + 1)
        picture = np.arange(lengths[0], dtype=np.float32).reshape(1, -1, 1)
        size = (int(lengths[1]), 1)
        if index % 4 > 1:
            picture, size = picture.reshape(-1, 1, 1), size[::-1]
        got = resize_like(server, library, name, picture, size)
        assert_within(got, theirs(picture, size, name), 0, picture)


def added_by_ipp(name, picture):
    """IPP keeps positions more exactly than OpenCV's float32, whose error grows with the length."""
    if name not in ("linear", "cubic") or (name, picture.dtype) == ("linear", np.uint8):
        return 0
    drift = 3e-5 * sum(picture.shape[:2])
    return 1 + int(drift * 257) if picture.itemsize == 2 else drift


@pytest.mark.parametrize(
    ("name", "dtype", "bound"),
    [
        ("nearest", np.uint8, 0),
        ("nearest_exact", np.uint8, 0),
        ("linear", np.uint8, 0),
        ("area", np.uint8, 0),
        ("cubic", np.uint8, 1),
        ("linear", np.uint16, 0),
        ("area", np.uint16, 0),
        ("cubic", np.uint16, 1),
        ("linear", np.int16, 0),
        ("area", np.int16, 0),
        ("linear", np.float32, 1e-4),
        ("area", np.float32, 1e-4),
        ("cubic", np.float32, 2e-4),
        ("linear", np.float64, 1e-4),
    ],
)
def test_opencv(server, ipp, name, dtype, bound):
    count = 300 if dtype == np.uint8 else 100
    for picture, size in cases(count, dtype, [1, 2, 3, 3, 4]):
        got = resize_like(server, "opencv", name, picture, size)
        added = added_by_ipp(name, picture) if ipp else 0
        assert_within(got, with_opencv(picture, size, name), bound + added, picture)


@pytest.mark.parametrize("name", OPENCV_FILTERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("ipp", [False], indirect=True)
@pytest.mark.usefixtures("ipp")
def test_opencv_nan_and_infinity(server, name, dtype):
    for picture, size in non_finite_cases(dtype, [1, 2, 3, 4]):
        got = resize_like(server, "opencv", name, picture, size)
        assert same_non_finite(got, with_opencv(picture, size, name)), (picture.shape, size)


@pytest.mark.parametrize(
    ("spatial", "dtype", "field"),
    [
        ({"like": "pillow", "filter": "area"}, np.uint8, "spatial.filter"),
        ({"like": "pillow", "antialias": False}, np.uint8, "spatial.antialias"),
        ({"like": "pillow", "align_corners": True}, np.uint8, "spatial.align_corners"),
        ({"like": "pillow"}, np.int16, "int16"),
        ({"like": "opencv", "filter": "lanczos3"}, np.uint8, "spatial.filter"),
        ({"like": "opencv", "antialias": True}, np.uint8, "spatial.antialias"),
        ({"like": "opencv"}, np.float16, "float16"),
        ({"like": "torch", "filter": "hamming"}, np.uint8, "spatial.filter"),
        ({"like": "torch", "filter": "lanczos3"}, np.uint8, "spatial.antialias"),
        ({"like": "torch", "filter": "area"}, np.uint8, "uint8"),
        ({"like": "torch"}, np.int16, "int16"),
    ],
)
def test_what_cannot_be_reproduced_is_refused_by_name(server, spatial, dtype, field):
    with pytest.raises(ServiceError) as refusal:
        server.resize(np.zeros((4, 4, 3), dtype), {"spatial": {"short_side": 2, **spatial}})
    assert refusal.value.code == "INVALID_ARGUMENT"
    assert field in refusal.value.message
    assert spatial["like"] in refusal.value.message


def with_onnxruntime(tensor, sizes, attributes):
    node = helper.make_node("Resize", ["x", "", "", "sizes"], ["y"], **attributes)
    x, y = (helper.make_tensor_value_info(name, 1, None) for name in "xy")
    constant = numpy_helper.from_array(np.array(sizes, np.int64), "sizes")
    graph = helper.make_graph([node], "resize", [x], [y], [constant])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(
        None, {"x": tensor}
    )[0]


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("antialias", [False, True])
def test_onnx_runtime(server, mode, antialias):
    rng = np.random.default_rng(2)
    for _ in range(75):
        # Four different lengths: ONNX Runtime may skip an axis whose length does not change.
        height, width, *target = (int(n) for n in rng.choice(np.arange(2, 60), 4, replace=False))
        tensor = noise(rng, (1, 2, height, width), np.float32)
        attributes = {
            "mode": mode,
            "antialias": antialias,
            "exclude_outside": antialias and bool(rng.integers(2)),
            "cubic_coeff_a": float(rng.choice([-0.5, -0.75])),
            "coordinate_transformation_mode": str(
                rng.choice(["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"])
            ),
        }
        sizes = [1, 2, *target]
        got = server.resize(tensor, {"onnx": {"sizes": sizes, **attributes}})
        # Its positions are float32: up to 60 * 2^-23 off on each axis, on slopes of up to 400.
        assert_within(got, with_onnxruntime(tensor, sizes, attributes), 6e-3, tensor)
