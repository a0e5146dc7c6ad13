"""Merging overrides over a base, and what makes the result invalid."""

import pytest

from support.client import tensor_info
from support.proto import make_recipe, pb

PICTURE = tensor_info([40, 60, 3], "uint8")


def size(width, height):
    return {"width": width, "height": height}


@pytest.mark.parametrize(
    ("base", "overrides", "merged"),
    [
        pytest.param(
            {"spatial": {"sam": 8, "filter": "box", "antialias": True}},
            {"spatial": {"antialias": False, "filter": "cubic"}, "precise": True},
            {"spatial": {"sam": 8, "filter": "cubic", "antialias": False}, "precise": True},
            id="field by field",
        ),
        pytest.param(
            {"output": {"mean": [1, 2, 3], "std": [4, 5, 6]}},
            {"output": {"mean": [7]}},
            {"output": {"mean": [7], "std": [4, 5, 6]}},
            id="lists replace",
        ),
        pytest.param(
            {"spatial": {"fit": size(8, 8), "no_enlarge": True}},
            {"spatial": {"short_side": 9}},
            {"spatial": {"short_side": 9, "no_enlarge": True}},
            id="a size rule replaces another",
        ),
        pytest.param(
            {"spatial": {"fit": size(8, 8), "no_enlarge": True}},
            {"spatial": {"size": size(9, 7)}},
            {"spatial": {"size": size(9, 7)}},
            id="size displaces no_enlarge",
        ),
        pytest.param(
            {"spatial": {"sam": 8, "like": "pillow", "antialias": True}},
            {"spatial": {"like": "opencv"}},
            {"spatial": {"sam": 8, "like": "opencv"}},
            id="opencv displaces another library's antialias",
        ),
        pytest.param(
            {"spatial": {"sam": 8, "like": "torch", "antialias": False}},
            {"spatial": {"like": "pillow"}},
            {"spatial": {"sam": 8, "like": "pillow"}},
            id="so does pillow",
        ),
        pytest.param(
            {"spatial": {"sam": 8, "like": "pillow", "antialias": True}},
            {"spatial": {"like": "torch"}},
            {"spatial": {"sam": 8, "like": "torch", "antialias": True}},
            id="torch keeps it",
        ),
        pytest.param(
            {"onnx": {"scales": [2, 2], "axes": [0, 1]}},
            {"onnx": {"sizes": [3, 4]}},
            {"onnx": {"sizes": [3, 4], "axes": [0, 1]}},
            id="sizes displace scales",
        ),
        pytest.param(
            {"onnx": {"sizes": [3, 4, 3]}},
            {"onnx": {"scales": [2, 2, 1]}},
            {"onnx": {"scales": [2, 2, 1]}},
            id="scales displace sizes",
        ),
        pytest.param(
            {"spatial": {"sam": 8}, "crop": {"size": size(2, 2)}},
            {"onnx": {"sizes": [3, 4, 3]}},
            {"onnx": {"sizes": [3, 4, 3]}, "crop": {"size": size(2, 2)}},
            id="onnx replaces spatial",
        ),
        pytest.param(
            {"pad": {"size": size(64, 64), "value": [9]}},
            {"pad": {"multiple": 32}},
            {"pad": {"multiple": 32, "value": [9]}},
            id="a canvas replaces another",
        ),
        pytest.param(
            {"output": {"format": "jpeg", "quality": 50}},
            {"output": {"format": "png"}},
            {"output": {"format": "png"}},
            id="a lossless format displaces quality",
        ),
        pytest.param(
            {"output": {"format": "jpeg", "quality": 50}},
            {"output": {"format": "webp"}},
            {"output": {"format": "webp", "quality": 50}},
            id="a lossy format keeps it",
        ),
    ],
)
def test_merge(server, base, overrides, merged):
    # Both have their defaults named.
    expected = server.explain(PICTURE, merged).recipe
    assert server.explain(PICTURE, base, overrides=overrides).recipe == expected


@pytest.mark.parametrize(
    ("rule", "given", "merged"),
    [
        ({"torchvision": 8}, {"short_side": 9}, {"torchvision": 9}),
        (
            {"detr": {"short_side": 8, "max_long_side": 20}},
            {"short_side": 9},
            {"detr": {"short_side": 9, "max_long_side": 20}},
        ),
        (
            {"paddle_det": {"min_short_side": 8}},
            {"short_side": 9},
            {"paddle_det": {"min_short_side": 9}},
        ),
        (
            {"paddle_det": {"max_long_side": 8}},
            {"fit": size(9, 9)},
            {"paddle_det": {"max_long_side": 9}},
        ),
        (
            {"paddle_det": {"max_long_side": 8}},
            {"short_side": 9},
            {"paddle_det": {"min_short_side": 9}},
        ),
        ({"yolo": size(8, 8)}, {"fit": size(9, 7)}, {"yolo": size(9, 7)}),
        ({"thumbnail": size(8, 8)}, {"fit": size(9, 7)}, {"thumbnail": size(9, 7)}),
        ({"sam": 8}, {"fit": size(9, 9)}, {"sam": 9}),
        # These the base's rule cannot express.
        ({"sam": 8}, {"fit": size(9, 7)}, None),
        ({"torchvision": 8}, {"fit": size(9, 7)}, None),
        ({"thumbnail": size(8, 8)}, {"fit": size(90, 70), "no_enlarge": False}, None),
    ],
)
def test_a_new_length_keeps_the_bases_rule(server, rule, given, merged):
    result = server.explain(PICTURE, {"spatial": rule}, overrides={"spatial": given}).recipe
    assert result == server.explain(PICTURE, {"spatial": merged or given}).recipe


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({}, {"filter": "cubic", "antialias": True}),
        ({"like": "pillow"}, {"like": "pillow@13", "filter": "cubic"}),
        ({"like": "opencv"}, {"like": "opencv@5", "filter": "linear"}),
        ({"like": "opencv@4"}, {"like": "opencv@4", "filter": "linear"}),
        ({"like": "torch"}, {"like": "torch", "filter": "linear", "antialias": False}),
    ],
)
def test_explain_names_the_release_and_the_defaults(server, given, named):
    def recipe(**steps):
        result = {
            "spatial": {"sam": 8},
            "crop": {"size": size(2, 2)},
            "pad": {"multiple": 4},
            "output": {"format": "jpeg"},
        }
        return result | {name: result.get(name, {}) | fields for name, fields in steps.items()}

    expected = recipe(
        decode={"background": "white"},
        spatial=named,
        crop={"rounding": "floor"},
        pad={"position": "center"},
        output={"quality": 85},
    )
    explained = server.explain(PICTURE, recipe(spatial=given)).recipe
    assert explained == make_recipe({"version": 2, **expected})


@pytest.mark.parametrize(
    ("base", "overrides", "field"),
    [
        ({"crop": {"size": size(8, 8)}}, {"crop": {"size": {"width": 4}}}, "crop.size"),
        (
            {"spatial": {"detr": {"short_side": 8, "max_long_side": 9}}},
            {"spatial": {"detr": {"short_side": 4}}},
            "spatial.detr",
        ),
        (
            {"spatial": {"sam": 8, "antialias": True}},
            {"spatial": {"like": "opencv"}},
            "spatial.antialias",
        ),
        ({"output": {"rescale": 2}}, {"output": {"format": "png"}}, "output.rescale"),
        ({}, {"onnx": {"sizes": [1, 1, 1], "scales": [1, 1, 1]}}, "onnx."),
    ],
)
def test_nothing_is_blended_or_dropped(server, refusal, base, overrides, field):
    assert refusal(server.explain, PICTURE, base, overrides=overrides).startswith(field)


@pytest.mark.parametrize(
    ("recipe", "start"),
    [
        ({"version": 3}, "version: 3"),
        ({"spatial": {"filter": "box"}}, "the resize needs a size rule"),
        ({"onnx": {"sizes": [1, 1, 1], "roi": [0] * 17}}, "onnx.roi: has 17 values"),
        ({"spatial": {"sam": 8, "filter": 99}}, "spatial.filter: unknown value 99"),
        ({"onnx": {"scales": [1, 1, 1], "mode": -1}}, "onnx.mode: unknown value -1"),
        ({"crop": {}}, "crop.size"),
        ({"pad": {"value": [1]}}, "pad: needs"),
        ({"output": {"patches": {"merge": 2}}}, "output.patches.size"),
        ({"output": {"dtype": "string"}}, "output.dtype: string"),
        ({"output": {"format": "png", "mean": [1]}}, "output.mean"),
        ({"output": {"format": "png", "std": [1]}}, "output.std"),
        ({"output": {"format": "same", "dtype": "uint8"}}, "output.dtype"),
        ({"output": {"format": "jpeg", "layout": "chw"}}, "output.layout"),
        ({"output": {"format": "tiff", "patches": {"size": 2}}}, "output.patches"),
        ({"output": {"format": "jpeg", "quality": 0}}, "output.quality: 0"),
        ({"output": {"format": "jpeg", "quality": 101}}, "output.quality: 101"),
        ({"output": {"format": "png", "quality": 50}}, "output.quality"),
        ({"output": {"quality": 50}}, "output.quality"),
    ],
)
@pytest.mark.parametrize("role", ["recipe", "overrides"])
def test_invalid_recipe(server, refusal, role, recipe, start):
    assert refusal(server.explain, PICTURE, **{role: recipe}).startswith(start)


@pytest.mark.parametrize("role", ["recipe", "overrides"])
def test_field_from_a_newer_client_is_refused(server, refusal, role):
    recipe = pb.Recipe()
    recipe.spatial.sam = 8
    recipe.spatial.MergeFromString(b"\x98\x06\x01")  # Field 99, with the value 1.
    message = refusal(server.explain, PICTURE, **{role: recipe})
    assert message.startswith("spatial: unknown field number 99")
