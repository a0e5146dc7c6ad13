import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tritonclient.grpc import InferInput, InferRequestedOutput

from support.inference import decode, fails, infer, inputs, pillow_resize
from support.samples import encode, noise, sized

PIXELS = noise(40, 60, 3)
FILE = encode(PIXELS)


def test_a_whole_pipeline(client):
    mean, std = np.array([0.4, 0.5, 0.6]), 0.25
    got = infer(
        client,
        "resize",
        [FILE],
        box="10,0,50,40",
        short_side=20,
        like="pillow",
        crop="16x10",
        rescale="1/255",
        mean="0.4,0.5,0.6",
        std=std,
        layout="chw",
    )
    cut = pillow_resize(PIXELS[:, 10:50], 20, 20)[5:15, 2:18]
    assert_allclose(got, [((cut / 255 - mean) / std).transpose(2, 0, 1)], atol=1e-5)


def test_the_onnx_operator_takes_the_tensor_whole(server, client):
    tensor = noise(2, 3, 9, 8).astype(np.float32)
    attributes = {"mode": "cubic", "cubic_coeff_a": -0.6}
    recipe = {"sizes": [4, 3, 5, 4], "antialias": True, "exclude_outside": True, **attributes}
    got = infer(
        client, "resize", tensor, sizes="4,3,5,4", antialias=1, exclude_outside=True, **attributes
    )
    assert_array_equal(got, server.resize(tensor, {"onnx": recipe}), strict=True)


def test_parameters_override_a_preset_and_can_turn_a_switch_off(server, client):
    half = server.resize(FILE, preset="clip", overrides={"output": {"dtype": "float16"}})
    assert_array_equal(infer(client, "clip", [FILE], dtype="float16"), half[None], strict=True)
    assert infer(client, "thumbnail", [FILE], fit=120).shape == (1, 40, 60, 3)
    assert infer(client, "thumbnail", [FILE], fit=120, no_enlarge=False).shape == (1, 80, 120, 3)
    aliased = server.resize(FILE, sized(9, 9, antialias=False))
    assert_array_equal(infer(client, "resize", [FILE], size=9, antialias=False), [aliased])


def test_quality_alone_keeps_the_files_format(client):
    jpeg = encode(PIXELS, "JPEG")
    [coarse], [fine] = (infer(client, "resize", [jpeg], quality=q) for q in (10, 95))
    assert coarse.startswith(b"\xff\xd8") and len(coarse) < len(fine)
    assert decode(coarse).shape == PIXELS.shape


def test_a_hugging_face_config_as_the_recipe(server, client):
    config = json.dumps({"image_processor_type": "CLIPImageProcessor"})
    expected = server.resize(FILE, server.import_recipe(config.encode()).recipe)
    assert_array_equal(infer(client, "resize", [FILE], recipe=config), [expected])


def test_warnings_come_once(client):
    parameters = {"format": "jpeg"}
    response = client.infer("mask", inputs([FILE] * 3), parameters=parameters).get_response()
    assert response.parameters["warnings"].string_param.count("lossy") == 1


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"shortside": 8}, 'unknown parameter "shortside"; did you mean "short_side"'),
        ({"preset": "clip"}, 'unknown parameter "preset"'),
        ({"size": "big"}, 'size: "big" is not a size'),
        ({"size": "é" * 9000}, "size: 18000 bytes are over"),
        ({"short_side": 2.5}, 'short_side: "2.5" is not a whole number'),
        ({"short_side": True}, 'short_side: "true"'),
        ({"fast_jpeg": "yes"}, 'fast_jpeg: "yes" is not true or false'),
        ({"size": 8, "filter": "lineer"}, 'did you mean "linear"'),
        ({"size": 8, "short_side": 8}, "size and short_side cannot be used together"),
        ({"size": 8, "mode": "linear"}, "mode belongs to the ONNX resize and size to"),
        ({"antialias": False}, "antialias needs a resize, such as size or sizes"),
        ({"format": "gif"}, "format: "),
        ({"recipe": "{"}, "recipe: "),
        ({"recipe": "/etc/recipe.json"}, "recipe: "),
        ({"crop": 99}, "crop"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_parameter_is_named(client, parameters, words):
    with fails("INVALID_ARGUMENT", words):
        infer(client, "resize", [FILE], **parameters)


def test_a_preset_takes_no_recipe(client):
    with fails("INVALID_ARGUMENT", "only the model resize"):
        infer(client, "clip", [FILE], recipe="{}")


def test_what_cannot_be_honoured_is_refused_by_name(client):
    shared_input = InferInput("input", [1], "BYTES")
    shared_input.set_shared_memory("region", 100)
    shared_output = InferRequestedOutput("output")
    shared_output.set_shared_memory("region", 100)
    for words, given, options in [
        ("shared memory is not", [shared_input], {}),
        ("shared memory is not", inputs([FILE]), {"outputs": [shared_output]}),
        ("classification is not", inputs([FILE]), {"outputs": [InferRequestedOutput("output", 3)]}),
        ("sequences are not", inputs([FILE]), {"sequence_id": 7}),
        ("sequences are not", inputs([FILE]), {"sequence_id": "a", "sequence_start": True}),
        ("priorities are not", inputs([FILE]), {"priority": 1}),
    ]:
        with fails("INVALID_ARGUMENT", words):
            client.infer("clip", given, **options)
    with fails("UNIMPLEMENTED", "shared memory"):
        client.register_system_shared_memory("region", "/region", 100)
    with fails("UNIMPLEMENTED", "shared memory"):
        client.get_cuda_shared_memory_status()
    with fails("UNIMPLEMENTED"):
        client.load_model("clip")
