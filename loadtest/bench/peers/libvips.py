"""libvips, with its operation cache off so that it does the work each time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyvips

from bench.finish import finisher
from bench.inputs import THUMBNAIL_QUALITY, decode_jpeg
from bench.peers.entry import Entry, pictures
from bench.workloads import Array, Workload


def entries(w: Workload, data: Array) -> Iterator[Entry]:
    # Only antialiased reductions use the same sampling grid as the other peers.
    factors = [n_in / n_out for n_in, n_out in zip(w.size_in, w.size_out, strict=True)]
    if not w.antialias or min(factors) < 1 or w.type in ("f16", "bf16"):
        return
    pyvips.cache_set_max(0)

    def reduce(image: Any) -> Any:
        return image.reduce(*factors[::-1], kernel=w.kernel, gap=0).numpy()

    if w.source != "jpeg":
        images = [pyvips.Image.new_from_array(picture) for picture in pictures(w, data)]
        yield Entry("libvips", lambda: [reduce(image) for image in images], np.stack)
        return
    file, finish = data.tobytes(), finisher(w)

    def thumbnail() -> Any:
        small = pyvips.Image.thumbnail_buffer(file, w.size_out[1])
        return small.jpegsave_buffer(Q=THUMBNAIL_QUALITY)

    def model_input() -> Array:
        return finish(reduce(pyvips.Image.jpegload_buffer(file, access="sequential")))

    if w.finish == "jpeg":
        yield Entry("libvips", thumbnail, decode_jpeg)
    else:
        yield Entry("libvips", model_input)
