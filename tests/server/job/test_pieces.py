"""A tensor that is read by rows from the transport's buffers gives what a whole one gives."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.client import item_messages
from support.proto import pb
from support.samples import noise, sized

PICTURES = {"uint8": noise(1200, 999, 3), "float32": noise(1200, 777).astype(np.float32)}


@pytest.mark.parametrize("pixels", PICTURES.values(), ids=PICTURES)
@pytest.mark.parametrize("cuts", [[], [0, 0, 100_003, 2_000_001], [100_003, 100_010], [-1]])
def test_chunks_may_end_anywhere(server, pixels, cuts):
    recipe = sized(pixels.shape[1] // 3, 400, filter="nearest_exact")
    [first] = item_messages("", pixels, recipe, chunk_bytes=pixels.nbytes)
    data, bounds = first.data, [0, *cuts, None]
    chunks = [data[begin:end] for begin, end in pairwise(bounds)]
    first.data = chunks[0]
    [answer] = server.stream([first, *(pb.ResizeStreamRequest(data=c) for c in chunks[1:])])
    assert_array_equal(answer.outputs, [pixels[1::3, 1::3]])


@pytest.mark.parametrize("pixels", PICTURES.values(), ids=PICTURES)
def test_one_box_matches_the_same_among_two(server, pixels):
    box = (101, 203, 700, 1100)
    [alone] = server.unary(pixels, sized(90, 70), boxes=[box]).outputs
    assert_array_equal(server.unary(pixels, sized(90, 70), boxes=[box] * 2).outputs, [alone] * 2)
