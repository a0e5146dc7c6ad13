"""`like: torch` against torch.nn.functional.interpolate, on seeded noise of random shapes."""

import numpy as np
import pytest
import torch

from support.client import ServiceError
from support.non_finite import non_finite_cases, same_non_finite

MODES = {
    "linear": "bilinear",
    "cubic": "bicubic",
    "lanczos3": "lanczos",
    "nearest": "nearest",
    "nearest_exact": "nearest-exact",
    "area": "area",
}
FILTERED = [
    {"filter": name, **switch}
    for name in ("linear", "cubic")
    for switch in ({}, {"antialias": True}, {"align_corners": True})
] + [{"filter": "lanczos3", "antialias": True}]
NEAREST = [{"filter": "nearest"}, {"filter": "nearest_exact"}]
# On a scale of 0 to 255. torch's own float results vary this much with the processor.
FLOAT_BOUND = 5e-3


@pytest.fixture(autouse=True)
def several_threads():
    """On one thread, torch gives three channels to its kernel for small outputs."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(threads, 2))
    yield
    torch.set_num_threads(threads)


def cases(dtype, longest, count=300):
    random = np.random.default_rng(7)
    for index in range(count):
        height, width, *size = random.integers(1, longest + 1, 4).tolist()
        if index % 10 == 0:
            size[0] = height
        if index % 15 == 0:
            size[1] = width
        pixels = random.integers(0, 256, (1, random.integers(1, 5), height, width))
        yield pixels.astype(dtype), size


def both(server, pixels, size, options):
    """Our result and torch's."""
    spatial = {"size": {"height": size[0], "width": size[1]}, "like": "torch", **options}
    theirs = torch.nn.functional.interpolate(
        torch.from_numpy(pixels),
        size,
        mode=MODES[options["filter"]],
        antialias=options.get("antialias", False),
        align_corners=options.get("align_corners"),
    )
    return server.resize(pixels, {"spatial": spatial}), theirs.numpy()


@pytest.mark.parametrize("options", FILTERED + NEAREST, ids=str)
def test_uint8_is_identical(server, options):
    for pixels, size in [*cases(np.uint8, 90), *cases(np.uint8, 1200, count=20)]:
        assert np.array_equal(*both(server, pixels, size, options)), (pixels.shape, size)


@pytest.mark.parametrize("options", NEAREST, ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_nearest_is_identical(server, options, dtype):
    for pixels, size in cases(dtype, 300):
        assert np.array_equal(*both(server, pixels, size, options)), (pixels.shape, size)


# torch picks one of two kernels by the output's size, the layout and the channels.
@pytest.mark.parametrize("options", NEAREST, ids=str)
@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize("channels", [3, 4])
def test_nearest_on_ties(server, options, layout, channels):
    order = ["nchw".index(axis) for axis in layout]
    for width in 2, 4, 6, 14:
        ramp = np.broadcast_to(np.arange(width, dtype=np.uint8), (1, channels, 2, width))
        pixels = np.ascontiguousarray(ramp.transpose(order))
        view = torch.from_numpy(pixels).permute(*np.argsort(order).tolist())
        for size in [(height, length) for height in (1, 73, 74) for length in range(41, 124, 2)]:
            theirs = torch.nn.functional.interpolate(view, size, mode=MODES[options["filter"]])
            spatial = {"size": {"height": size[0], "width": size[1]}, "like": "torch", **options}
            ours = server.resize(pixels, {"spatial": spatial | {"input_layout": layout}})
            assert np.array_equal(ours, theirs.permute(*order)), (width, size)


def test_antialias_with_aligned_corners_is_refused(server):
    options = {"filter": "linear", "antialias": True, "align_corners": True}
    with pytest.raises(ServiceError, match=r"spatial\.align_corners"):
        both(server, np.zeros((1, 3, 8, 8), np.uint8), [4, 4], options)


@pytest.mark.parametrize("options", [*FILTERED, {"filter": "area"}], ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_close(server, options, dtype):
    for pixels, size in [*cases(dtype, 90), *cases(dtype, 1200, count=5)]:
        ours, theirs = both(server, pixels, size, options)
        assert ours.shape == theirs.shape
        assert np.abs(ours - theirs).max() <= FLOAT_BOUND, (pixels.shape, size)


@pytest.mark.parametrize("options", [*FILTERED, *NEAREST, {"filter": "area"}], ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nan_and_infinity_land_in_the_same_places(server, options, dtype):
    for picture, (width, height) in non_finite_cases(dtype, [1, 3, 4]):
        pixels = np.ascontiguousarray(picture.transpose(2, 0, 1)[None])
        ours, theirs = both(server, pixels, [height, width], options)
        assert same_non_finite(ours, theirs), (pixels.shape, height, width)


@pytest.mark.parametrize("options", FILTERED, ids=str)
def test_a_crop_keeps_the_bytes(server, options):
    """The largest weight of the whole axis decides how many bits torch gives the others."""
    for pixels, size in cases(np.uint8, 90, count=100):
        _, theirs = both(server, pixels, size, options)
        spatial = {"size": {"height": size[0], "width": size[1]}, "like": "torch", **options}
        height, width = (min(length, 3) for length in size)
        crop = {"size": {"height": height, "width": width}}
        top, left = (size[0] - height) // 2, (size[1] - width) // 2
        ours = server.resize(pixels, {"spatial": spatial, "crop": crop})
        assert np.array_equal(ours, theirs[..., top : top + height, left : left + width])
