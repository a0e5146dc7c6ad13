"""Paddle's interpolate operators, mapped as Paddle2ONNX maps them."""

import numpy as np
import pytest

from support.client import tensor_info


def operator(method, inputs=None, **attrs):
    return {"type": f"{method}_interp_v2", "attrs": attrs, "inputs": inputs or {}}


@pytest.fixture
def shape(server, load):
    def shape(document, source=(2, 3, 8, 10), **fields):
        reply = server.explain(tensor_info(source), load(document).recipe, **fields)
        return list(reply.result.outputs[0].tensor.shape)

    return shape


J = np.arange(7)  # The outputs of a ramp of 5 stretched to 7, which linear sampling maps to x.
ALIGNED, ASYMMETRIC, HALF_PIXEL = J * 4 / 6, J * 5 / 7, (J + 0.5) * 5 / 7 - 0.5


@pytest.mark.parametrize(
    ("method", "rank"), [("linear", 3), ("bilinear", 4), ("trilinear", 5), ("nearest", 4)]
)
@pytest.mark.parametrize(("align_corners", "align_mode"), [(True, 1), (False, 1), (False, 0)])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_positions(server, load, method, rank, align_corners, align_mode, layout):
    if method == "nearest":
        x = np.rint(ALIGNED) if align_corners else np.floor(ASYMMETRIC)
    else:
        x = ALIGNED if align_corners else ASYMMETRIC if align_mode else HALF_PIXEL
    attrs = {"align_corners": align_corners, "align_mode": align_mode, "data_layout": layout}
    recipe = load(operator(method, {"OutSize": [7] * (rank - 2)}, **attrs)).recipe

    def ramps(positions):
        total = sum(np.meshgrid(*[positions] * (rank - 2)))
        return np.stack([total, total + 1], 0 if layout == "NCHW" else -1)[None].astype(np.float32)

    result = server.resize(ramps(np.arange(5)), recipe)
    np.testing.assert_allclose(result, ramps(x.clip(0, 4)), rtol=0, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("attrs", "coordinates"),
    [({}, "align_corners"), ({"align_corners": False, "align_mode": 1}, "half_pixel")],
)
def test_bicubic_ignores_align_mode(server, load, noise, attrs, coordinates):
    x = noise(1, 2, 5, 6).astype(np.float32)
    node = {"sizes": [1, 2, 9, 4], "mode": "cubic", "coordinate_transformation_mode": coordinates}
    result = server.resize(x, load(operator("bicubic", out_h=9, out_w=4, **attrs)).recipe)
    assert np.array_equal(result, server.resize(x, {"onnx": node}))


def test_precedence(shape):
    inputs = {"X": ["x"], "OutSize": [1, 2], "SizeTensor": [[3], [4]], "Scale": [2, 3]}
    attrs = {"out_d": -1, "out_h": 5, "out_w": 6, "scale": [0.5], "op_role": 0}
    for expected, change in [
        ([1, 2], lambda: None),
        ([3, 4], lambda: inputs.update(OutSize=[])),
        ([16, 30], lambda: inputs.pop("SizeTensor")),
        ([5, 6], lambda: inputs.update(Scale=None)),
        ([4, 5], lambda: attrs.update(out_h=-1, out_w=0)),
    ]:
        change()
        assert shape(operator("bilinear", inputs, **attrs)) == [2, 3, *expected]


def test_nearest_on_a_volume(shape):
    volume = (1, 2, 3, 4, 5)
    assert shape(operator("nearest", out_d=6, out_h=7, out_w=8), volume) == [1, 2, 6, 7, 8]
    assert shape(operator("nearest", scale=2.0, data_layout="NDHWC"), volume) == [1, 4, 6, 8, 5]


def test_variable_comes_from_the_request(shape, load):
    document = operator("bilinear", {"OutSize": ["tmp_3"]}, out_h=5, out_w=6)
    assert "inputs.OutSize" in load(document).warnings[0]
    assert shape(document, overrides={"onnx": {"sizes": [7, 9]}}) == [2, 3, 7, 9]


@pytest.mark.parametrize(("layout", "expected"), [("NCHW", (1, 3, 5, 6)), ("NHWC", (5, 6, 3))])
def test_on_an_image(server, load, noise, png, layout, expected):
    recipe = load(operator("bilinear", out_h=5, out_w=6, data_layout=layout)).recipe
    assert server.resize(png(noise(8, 10, 3)), recipe).shape == expected


@pytest.mark.parametrize(
    ("document", "word"),
    [
        ({"type": "conv2d", "attrs": {}}, '"conv2d"'),
        (operator("bilinear"), "no OutSize"),
        (operator("bilinear", scale=0.0), "no OutSize"),
        (operator("bilinear", scale=[2, -1]), "attrs.scale"),
        (operator("bilinear", out_h=4), "out_w"),
        (operator("bilinear", out_w=4), "1 values for 2"),
        (operator("bilinear", {"OutSize": [1, 2, 3]}), "inputs.OutSize"),
        (operator("bilinear", {"Size": [1, 2]}), "inputs.Size"),
        (operator("bilinear", scale=2, antialias=True), "attrs.antialias"),
        (operator("bilinear", scale=2, align_mode=2), "attrs.align_mode"),
        (operator("bilinear", scale=2, data_layout="HWCN"), "attrs.data_layout"),
        (operator("bilinear", scale=2, interp_method="nearest"), "attrs.interp_method"),
    ],
)
def test_refusals(load, refusal, document, word):
    assert word in refusal(load, document)


def test_an_attribute_cannot_name_a_variable(load, refusal):
    document = {"type": "bilinear_interp_v2", "attrs": {"scale": ["two", 2]}}
    assert refusal(load, document).startswith("attrs.scale: expected a number")
