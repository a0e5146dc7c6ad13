"""ONNX's own Resize and Upsample vectors, and 400 cases generated from its reference."""

import json

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

OFFICIAL_COUNT = 40
GENERATED_COUNT = 400


def read_tensor(path):
    return numpy_helper.to_array(onnx.load_tensor(path))


def read_official(folder):
    """The input, the node's attributes and other inputs as recipe fields, and the output."""
    model = onnx.load(folder / "model.onnx")
    (node,) = model.graph.node
    data = folder / "test_data_set_0"
    fed = {v.name: read_tensor(data / f"input_{k}.pb") for k, v in enumerate(model.graph.input)}

    fields = {"opset": model.opset_import[0].version}
    for attribute in node.attribute:
        value = helper.get_attribute_value(attribute)
        fields[attribute.name] = value.decode() if isinstance(value, bytes) else value
    roles = ["scales"] if node.op_type == "Upsample" else ["roi", "scales", "sizes"]
    for role, name in zip(roles, node.input[1:], strict=False):
        if name:
            fields[role] = fed[name].tolist()
    return fed[node.input[0]], fields, read_tensor(data / "output_0.pb")


@pytest.fixture(scope="module")
def official(test_data):
    folders = sorted((test_data / "conformance/onnx").glob("test_*"))
    assert len(folders) == OFFICIAL_COUNT
    return folders


@pytest.fixture(scope="module")
def generated(test_data):
    folder = test_data / "conformance/generated"
    cases = [json.loads(line) for line in (folder / "cases.jsonl").read_text().splitlines()]
    assert len(cases) == GENERATED_COUNT
    for case in cases:
        for key in ("input", "expected"):
            array = np.load(folder / case[key])
            case[key] = array.view(ml_dtypes.bfloat16) if case["dtype"] == "bfloat16" else array
        case["fields"] = {"opset": case["opset"], **case["attributes"], **case["inputs"]}
    return cases


def assert_within(got, case, atol):
    expected = case["expected"]
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), case["name"]
    # Python's integers, since float64 cannot hold every 64-bit value.
    wide = object if expected.dtype.kind in "iub" else np.float64
    got, expected = got.astype(wide), expected.astype(wide)
    excess = abs(got - expected) - (atol + case["rtol"] * abs(expected))
    assert (excess <= 0).all(), f"{case['name']}: over the tolerance by {excess.max()}"


@pytest.mark.parametrize("index", range(OFFICIAL_COUNT))
def test_official(resize, official, index):
    x, fields, expected = read_official(official[index])
    name = official[index].name
    # ONNX's tolerance by default; summed in float64 and rounded once, its very bits.
    np.testing.assert_allclose(
        resize(x, **fields), expected, rtol=1e-3, atol=1e-7, strict=True, err_msg=name
    )
    precise = resize(x, precise=True, **fields)
    np.testing.assert_array_equal(precise, expected, strict=True, err_msg=name)


@pytest.mark.parametrize("index", range(GENERATED_COUNT))
def test_generated(resize, generated, index):
    case = generated[index]
    x, fields = case["input"], case["fields"]
    assert_within(resize(x, precise=True, **fields), case, case["atol"])

    filters_short_integers = (
        x.dtype.kind in "iu" and x.itemsize <= 2 and fields.get("mode", "nearest") != "nearest"
    )
    assert_within(resize(x, **fields), case, 1 if filters_short_integers else case["atol"])
