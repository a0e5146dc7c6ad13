"""Details, geometry, boxes and explain."""

import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import halfpixel
from support.samples import encode, noise

MARK = (200, 120, 360, 280)


def marked():
    image = np.zeros((400, 600, 3), np.uint8)
    image[MARK[1] : MARK[3], MARK[0] : MARK[2]] = 255
    return image


def find_mark(plane):
    rows, columns = np.nonzero(plane > (plane.max() + plane.min()) / 2)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@pytest.mark.parametrize(
    "fields",
    [
        {"fit": 300, "pad": "320x300"},
        {"short_side": 200, "crop": 150},
        {"size": "150x800", "box": (100, 40, 500, 360)},
        {"sizes": [200, 300], "axes": [0, 1], "mode": "linear", "roi": [0, 1, 1, 0]}
        | {"coordinate_transformation_mode": "tf_crop_and_resize"},
    ],
    ids=["letterbox", "crop", "box", "mirror"],
)
def test_a_box_found_in_the_output_maps_back_to_where_it_was_drawn(client, fields):
    result = client.resize(marked(), details=True, layout="chw", **fields)
    geometry = result.geometry
    one_output_pixel = max(abs(geometry.x.scale), abs(geometry.y.scale))
    mapped = geometry.boxes_to_source(find_mark(result.data[0].astype(int)))
    assert_allclose(mapped, MARK, atol=one_output_pixel)


def test_mapping_takes_any_leading_axes_and_clips_only_boxes(client):
    geometry = client.explain(shape=(1, 3, 100, 200), fit=100, pad=100).geometry
    boxes = np.float64([[[0, 0, 100, 100], [10, 30, 20, 40]]])
    assert_array_equal(geometry.boxes_to_source(boxes), [[[0, 0, 200, 100], [20, 10, 40, 30]]])
    assert_array_equal(geometry.boxes_to_source(boxes[0, 0], clip=False), [0, -50, 200, 150])
    assert boxes[0, 0, 2] == 100
    assert_array_equal(geometry.points_to_source([[50, 0]]), [[100, -50]])
    assert geometry.boxes_to_source([]).shape == (0, 4)
    assert (geometry.y.content_begin, geometry.y.content_end) == (25, 75)
    with pytest.raises(ValueError, match="x0, y0, x1, y1"):
        geometry.boxes_to_source(np.zeros((3, 6)))
    with pytest.raises(ValueError, match="no height and width"):
        client.explain(shape=[5], scales=2).geometry.points_to_source([0, 0])


def test_rows_of_boxes_give_a_list(either):
    image = noise(900, 1000, 3)  # Outputs begin and end inside chunks.
    boxes = [(0, 0, 1000, 500), (5, 6, 7, 8), (1, 2, 999, 899)]
    outputs = either.resize(image, box=np.array(boxes))
    for output, (x0, y0, x1, y1) in zip(outputs, boxes, strict=True):
        assert_array_equal(output, image[y0:y1, x0:x1])
    assert_array_equal(either.resize(image, box=boxes[1]), outputs[1])
    [result] = either.resize(image, box=boxes[1:2], details=True)
    assert (result.geometry.x.offset, result.geometry.y.offset) == (5, 6)
    assert either.resize(image, box=[]) == either.resize(image, box=np.zeros((0, 4))) == []


def test_details(either):
    result = either.resize(encode(noise(56, 84, 3)), preset="qwen2-vl", details=True)
    assert isinstance(result, halfpixel.Result)
    assert (result.data.shape, result.geometry.patch_grid) == ((24, 1176), (1, 4, 6))
    assert result.backend in either.info().available_backends
    assert result.timings["total"] >= result.timings["decode"] > 0
    assert pickle.loads(pickle.dumps(result)).geometry == result.geometry


def test_explain_foretells_resize(either):
    file = encode(noise(30, 40, 3))
    explanation = either.explain(file, preset="yolo")
    result = either.resize(file, recipe=explanation.recipe, details=True)
    assert (explanation.input_shape, explanation.input_dtype) == ((30, 40, 3), np.uint8)
    assert (explanation.output_shape, explanation.output_dtype) == ((3, 640, 640), np.float32)
    assert (result.data.shape, result.geometry) == ((3, 640, 640), explanation.geometry)
    assert explanation.memory_bytes >= result.data.nbytes
    boxes = [(0, 0, 4, 2), (0, 0, 1, 3)]
    assert either.explain(file, box=boxes).output_shapes == ((2, 4, 3), (3, 1, 3))


@pytest.mark.parametrize("mode", ["RGB", "LA"])
def test_explain_takes_a_pillow_image_larger_than_a_message(client, start_server, mode):
    image = Image.new(mode, (2000, 1000))
    file = io.BytesIO()
    image.save(file, "TIFF" if mode == "RGB" else "PNG", compress_level=0)
    with halfpixel.Client(start_server("--max-message-bytes", "2MiB").address) as strict:
        assert strict.explain(image, fit=8) == client.explain(file.getvalue(), fit=8)
        with pytest.raises(halfpixel.ResourceExhaustedError, match="--max-message-bytes"):
            strict.explain(file.getvalue(), fit=8)


def test_explain_names_a_missing_file(client):
    with pytest.raises(FileNotFoundError, match=r"^gone\.jpg: "):
        client.explain("gone.jpg")


def test_explain_neither_packs_nor_sends_an_array(client):
    huge = np.broadcast_to(np.uint8(0), (1 << 20, 1 << 20))
    with pytest.raises(halfpixel.ResourceExhaustedError, match="max-input-bytes"):
        client.explain(huge, size=4)
    with pytest.raises(halfpixel.InvalidArgumentError, match="either an input or shape"):
        client.explain(size=4)
