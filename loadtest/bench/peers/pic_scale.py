"""pic-scale, with a reused plan. Its Python binding takes and returns Pillow images."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pic_scale

from bench.peers import pillow
from bench.peers.entry import Entry, pictures
from bench.workloads import Array, Workload

FILTERS = {
    "nearest": "NEAREST",
    "linear": "BILINEAR",
    "cubic": "CATMULL_ROM",
    "lanczos3": "LANCZOS",
}
MODES = {("u8", 1): "L", ("u8", 3): "RGB", ("u8", 4): "RGBA", ("f32", 1): "F"}


class _PackedImage:
    """As much of a Pillow image as the binding reads, without the cost of packing its pixels."""

    def __init__(self, mode: str, pixels: Array) -> None:
        self.mode, self.size, self._bytes = mode, pixels.shape[1::-1], pixels.tobytes()

    def tobytes(self) -> bytes:
        return self._bytes


def entries(w: Workload, data: Array) -> Iterator[Entry]:
    mode = MODES.get((w.type, 1 if w.source == "tensor" else w.channels))
    if not pillow.resamples_as_pillow(w) or not mode:
        return

    def make_plan(size: tuple[int, ...]) -> Any:
        flag = getattr(pic_scale.Resampling, FILTERS[w.kernel])
        return pic_scale.Plan(size, w.size_out[::-1], flag, mode, premultiply_alpha=False)

    if w.source == "jpeg":
        file = data.tobytes()
        plan = make_plan(pillow.open_file(file, w).size)
        yield pillow.file_entry("pic-scale", w, lambda: plan.resize(pillow.open_file(file, w)))
        return
    plan = make_plan(w.size_in[::-1])
    images = [_PackedImage(mode, picture) for picture in pictures(w, data)]
    convention = pillow.convention(w)
    yield Entry("pic-scale", lambda: [plan.resize(i) for i in images], np.stack, convention)
