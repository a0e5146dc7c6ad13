"""Documents as `recipe=`."""

import json

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from PIL import Image

import halfpixel
from halfpixel.v1 import recipe_pb2
from support.samples import noise

CONFIG = {"size": 16, "resample": 2, "image_mean": [0.5] * 3, "image_std": [0.25] * 3}
X = noise(1, 2, 5, 6).astype(np.float32)


def model_of(*nodes, **initializers):
    def value(name):
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)

    tensors = [numpy_helper.from_array(array, name) for name, array in initializers.items()]
    graph = helper.make_graph(nodes, "graph", [value("x")], [value("y")], tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)])


NODE = helper.make_node(
    "Resize", ["x", "", "scales"], ["y"], "up", mode="cubic", cubic_coeff_a=-0.5
)
SCALES = np.float32([1, 1, 2, 1.5])


def expected_of_node():
    return ReferenceEvaluator(model_of(NODE, scales=SCALES)).run(None, {"x": X})[0]


def test_a_hugging_face_config_in_any_form(either, tmp_path):
    image = noise(30, 40, 3)
    resized = np.asarray(Image.fromarray(image).resize((16, 16), Image.BILINEAR))
    expected = (resized.transpose(2, 0, 1) / 255 - 0.5) / 0.25
    path = tmp_path / "preprocessor_config.json"
    path.write_text(json.dumps(CONFIG))
    for recipe in (CONFIG, path, str(path), path.read_bytes(), path.read_text()):
        output = either.resize(image, recipe=recipe, processor_class="ViTImageProcessorPil")
        assert_allclose(output, expected, atol=1e-6)
    imported = either.import_recipe(path, processor_class="ViTImageProcessorPil")
    assert_array_equal(either.resize(image, recipe=imported), output)


def test_a_dict_with_no_version_is_of_the_newest(client):
    recipe = {"spatial": {"short_side": 8, "like": "pillow"}}
    assert client.import_recipe(recipe).spatial.like == recipe_pb2.LIBRARY_PILLOW_13
    assert (
        client.import_recipe(recipe | {"version": 1}).spatial.like == recipe_pb2.LIBRARY_PILLOW_12
    )


def test_a_changed_file_or_recipe_is_not_served_from_the_cache(client, tmp_path):
    path = tmp_path / "recipe.json"
    for side in (2, 3):
        path.write_text(json.dumps({"version": 1, "spatial": {"short_side": side}}))
        client.import_recipe(path).spatial.short_side = 9
        assert client.resize(noise(5, 5), recipe=path).shape == (side, side)


def test_an_onnx_model_or_a_bare_node(client, recwarn):
    other = helper.make_node("Resize", ["x", "", "scales"], ["z"], "other")
    model = model_of(other, NODE, scales=SCALES)
    assert_allclose(client.resize(X, recipe=model, node="up"), expected_of_node(), atol=1e-3)
    assert_allclose(client.resize(X, recipe=NODE, scales=SCALES), expected_of_node(), atol=1e-3)
    assert not [warning for warning in recwarn if warning.category is halfpixel.RecipeWarning]
    with pytest.raises(halfpixel.InvalidRecipeError, match=r"other.*up"):
        client.resize(X, recipe=model)
    with pytest.raises(halfpixel.InvalidRecipeError, match="opset"):
        client.resize(X, recipe=NODE, scales=SCALES, opset=10)


def test_a_bare_node_of_an_old_opset(client):
    node = helper.make_node("Upsample", ["x", "scales"], ["y"])
    output = client.resize(X, recipe=node, scales=[1, 1, 2, 1], opset=9)
    assert_array_equal(output, X.repeat(2, axis=2))


def test_the_importer_s_warnings_are_passed_on(client):
    with pytest.warns(halfpixel.RecipeWarning, match="scales"):
        client.import_recipe(model_of(NODE))


def test_a_model_over_the_message_limit_leaves_its_weights_behind(start_server, tmp_path):
    weights = np.zeros(1 << 20, np.float32)
    constant = helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(weights))
    branch = model_of(constant, NODE, scales=SCALES, inner=weights).graph
    choice = helper.make_node("If", ["c"], ["y"], then_branch=branch)
    model = model_of(constant, choice, outer=weights)
    onnx.save(model, tmp_path / "model.onnx")
    with halfpixel.Client(start_server("--max-message-bytes", "2MiB").address) as client:
        for recipe in (model, tmp_path / "model.onnx"):
            assert_allclose(client.resize(X, recipe=recipe), expected_of_node(), atol=1e-3)


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        ("absent.json", "absent.json: No such file"),
        (b"", "empty"),
        (b"\xff" * (2 << 20), "no known kind"),
        ({"version": 1, "spatal": {}}, "spatal"),
        ({"size": {1, 2}}, "JSON"),
        (7, "int is not"),
    ],
    ids=["absent", "empty", "junk", "typo", "set", "number"],
)
def test_a_bad_document_is_named(client, recipe, words):
    with pytest.raises(halfpixel.InvalidRecipeError, match=words):
        client.resize(X, recipe=recipe)
