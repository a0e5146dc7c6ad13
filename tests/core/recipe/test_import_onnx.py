"""Models built with the onnx package, and run by ONNX Runtime for comparison."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from support.client import ServiceError
from support.proto import make_recipe

X = np.random.default_rng(1).random((1, 3, 7, 10), dtype=np.float32)
SCALES = np.float32([1, 1, 2, 1.5])
SIZES = np.int64([1, 3, 5, 13])
ROI = np.float32([0, 0, 0.25, -0.125, 1, 1, 0.875, 0.75])
EMPTY = np.float32([])
CROP = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"}


def graph(nodes, initializers=(), inputs=("x",)):
    def info(name):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, None)

    return helper.make_graph(nodes, "g", list(map(info, inputs)), [info("y")], initializers)


def model(nodes, initializers=(), opset=19, **fields):
    opsets = [helper.make_opsetid("other", 1), helper.make_opsetid("", opset)]
    built = helper.make_model(graph(nodes, initializers), opset_imports=opsets, **fields)
    built.ir_version = 9
    return built.SerializeToString()


def one_node(inputs, *, op="Resize", opset=19, storage="raw", **attributes):
    """Each input is an array, or a name that nothing defines."""
    nodes, initializers, names = [], [], ["x"]
    for value in inputs:
        name = value if isinstance(value, str) else f"input{len(names)}"
        names.append(name)
        if isinstance(value, str):
            continue
        tensor = numpy_helper.from_array(value, name)
        if storage == "raw":
            initializers.append(tensor)
        elif storage == "typed":
            initializers.append(helper.make_tensor(name, tensor.data_type, value.shape, value))
        elif storage == "identity":
            initializers.append(numpy_helper.from_array(value, f"shared_{name}"))
            nodes.append(helper.make_node("Identity", [f"shared_{name}"], [name]))
        elif storage == "list" and value.size and value.dtype in (np.float32, np.int64):
            key = "value_ints" if value.dtype == np.int64 else "value_floats"
            nodes.append(helper.make_node("Constant", [], [name], **{key: value.tolist()}))
        else:
            nodes.append(helper.make_node("Constant", [], [name], value=tensor))
    return model([*nodes, helper.make_node(op, names, ["y"], **attributes)], initializers, opset)


def run(document, x=X):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(document, options).run(None, {"x": x})[0]


def assert_close(result, expected):
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("inputs", "fields"),
    [
        ([], {"op": "Upsample", "opset": 7, "scales": SCALES.tolist(), "mode": "linear"}),
        ([SCALES], {"op": "Upsample", "opset": 9}),
        ([SCALES], {"opset": 10, "mode": "linear"}),
        ([EMPTY, SCALES], {"opset": 11, "nearest_mode": "ceil"}),
        ([EMPTY, EMPTY, SIZES], {"opset": 11, "mode": "cubic", "cubic_coeff_a": -0.5}),
        (["", "", SIZES], {"opset": 13, "mode": "cubic", "exclude_outside": 1}),
        (["", SCALES, ""], {"coordinate_transformation_mode": "asymmetric", "mode": "linear"}),
        ([ROI, "", SIZES], {**CROP, "extrapolation_value": 4.5}),
        (
            ["", "", np.int64([5, 5])],
            {"axes": [3, 2], "keep_aspect_ratio_policy": "not_larger", "mode": "linear"},
        ),
        (["", "", SIZES], {"opset": 21, "mode": "linear", "antialias": 1}),
    ],
)
def test_node_matches_onnx_runtime(server, load, inputs, fields):
    document = one_node(inputs, **fields)
    reply = load(document)
    assert not reply.warnings
    assert_close(server.resize(X, reply.recipe), run(document))


@pytest.mark.parametrize("storage", ["raw", "typed", "constant", "list", "identity"])
@pytest.mark.parametrize("roi_type", [np.float16, np.float32, np.float64])
def test_every_way_to_store_a_constant(load, storage, roi_type):
    node = load(one_node([ROI.astype(roi_type), EMPTY, SIZES], storage=storage, **CROP)).recipe.onnx
    assert (node.roi, node.scales, node.sizes) == (ROI.tolist(), [], SIZES.tolist())
    assert load(one_node(["", SCALES], storage=storage)).recipe.onnx.scales == SCALES.tolist()


def test_node_sees_an_image_as_nchw(server, load, noise, png):
    pixels = noise(7, 10, 3)
    document = one_node(["", np.float32([1, 1, 3, 2])])
    expected = run(document, pixels.transpose(2, 0, 1)[None].astype(np.float32))
    assert np.array_equal(server.resize(png(pixels), load(document).recipe), expected)


def test_old_spellings(load):
    expected = load(one_node([SCALES], opset=10, mode="linear")).recipe
    reply = load(one_node([SCALES], opset=13, mode="bilinear"))
    assert reply.recipe == expected
    assert "opset 10" in reply.warnings[0]
    assert load(one_node([SCALES], op="Upsample", opset=11)).recipe.onnx.opset == 9


def test_sizes_beat_scales(load):
    reply = load(one_node(["", SCALES, SIZES]))
    assert (reply.recipe.onnx.scales, reply.recipe.onnx.sizes) == ([], SIZES.tolist())
    assert "sizes win" in reply.warnings[0]


def test_run_time_sizes_come_from_the_request(server, load, refusal):
    reply = load(one_node([EMPTY, SCALES, "computed"], mode="linear"))
    assert "give onnx.sizes" in reply.warnings[-1]
    assert "sizes" in refusal(server.resize, X, reply.recipe)
    result = server.resize(X, reply.recipe, overrides={"onnx": {"sizes": SIZES.tolist()}})
    assert_close(result, run(one_node(["", "", SIZES], mode="linear")))


def test_external_data_is_left_to_the_request(load):
    scales = numpy_helper.from_array(SCALES, "scales")
    onnx.external_data_helper.set_external_data(scales, "weights.bin")
    scales.ClearField("raw_data")
    reply = load(model([helper.make_node("Resize", ["x", "", "scales"], ["y"])], [scales]))
    assert not reply.recipe.onnx.scales
    assert "outside the model's file" in reply.warnings[0]


def test_choosing_among_graph_subgraph_and_function(load, refusal):
    def resize(name, output, mode):
        return helper.make_node("Resize", ["x", "", "scales"], [output], name, mode=mode)

    constant = helper.make_node("Constant", [], ["scales"], value_floats=[2.0, 3.0])
    body = [constant, resize("/in/function", "y", "cubic")]
    function = helper.make_function("other", "F", ["x"], ["y"], body, [helper.make_opsetid("", 18)])
    branches = {
        "then_branch": graph([resize("inner", "y", "linear")], inputs=()),
        "else_branch": graph([helper.make_node("Resize", ["x"], ["y"], domain="other")], inputs=()),
    }
    nodes = [resize("", "unnamed", "nearest"), helper.make_node("If", ["c"], ["y"], **branches)]
    document = model(nodes, [numpy_helper.from_array(SCALES, "scales")], functions=[function])

    outer = {"opset": 19, "scales": SCALES.tolist(), "image_as_nchw": True}
    for name, expected in {
        "unnamed": {**outer, "mode": "nearest"},
        "inner": {**outer, "mode": "linear"},
        "/in/function": {"opset": 18, "scales": [2, 3], "mode": "cubic"},
    }.items():
        assert load(document, node=name).recipe == make_recipe({"version": 2, "onnx": expected})
    listing = '"unnamed", "inner", "/in/function"'
    assert listing in refusal(load, document)
    assert listing in refusal(load, document, node="absent")


def nested(depth):
    node = helper.make_node("Resize", ["x", "", "s"], ["y"])
    for _ in range(depth):
        node = helper.make_node("Loop", [], ["y"], body=graph([node]))
    return model([node])


@pytest.mark.parametrize(
    ("document", "word"),
    [
        (one_node([], op="Relu"), "no Resize or Upsample"),
        (one_node(["", SCALES], mode="area"), 'mode: unknown value "area"'),
        (one_node(["", SCALES], mode=1), "mode: expected a string"),
        (one_node(["", SCALES], antialias="yes"), "antialias"),
        (one_node(["", SCALES], align_corners=1), '"align_corners"'),
        (one_node(["", "", np.float32([1.5])]), "sizes: 1.5"),
        (one_node(["", "", np.ones(99, np.int64)]), "sizes"),
        (one_node(["", EMPTY]), "neither scales nor sizes"),
        (one_node(["", SCALES], opset=10), "inputs of opset 10"),
        (one_node([], op="Upsample", opset=6, height_scale=2.0), "opset 6"),
        (one_node(["", SCALES])[:-9], "truncated"),
        (nested(20), "nest"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(load, refusal, document, word):
    assert word in refusal(load, document)


def test_damaged_models_are_imported_or_refused(load):
    document = one_node([ROI, EMPTY, SIZES], storage="constant", **CROP)
    random = np.random.default_rng(2)
    outcomes = set()
    for _ in range(400):
        damaged = np.frombuffer(document, np.uint8).copy()
        damaged[random.integers(len(damaged), size=2)] = random.integers(256, size=2)
        try:
            load(damaged.tobytes())
            outcomes.add("OK")
        except ServiceError as error:
            outcomes.add(error.code)
    assert outcomes == {"OK", "INVALID_ARGUMENT"}


def test_cli_imports_a_model_larger_than_a_message(cli, tmp_path):
    weights = numpy_helper.from_array(np.zeros(70 << 20, np.uint8), "weights")
    node = helper.make_node("Resize", ["x", "", "", "sizes"], ["y"])
    path = tmp_path / "large.onnx"
    path.write_bytes(model([node], [weights, numpy_helper.from_array(SIZES, "sizes")]))
    result = cli("explain", "--recipe", path)
    path.unlink()
    assert json.loads(result.stdout)["onnx"]["sizes"] == SIZES.tolist()
