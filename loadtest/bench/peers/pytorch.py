"""PyTorch: the operators behind `interpolate`, into a reused output."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.finish import finisher
from bench.peers.entry import Entry
from bench.workloads import Array, Workload


def entries(w: Workload, data: Array) -> Iterator[Entry]:
    import torch  # takes seconds, so only when needed

    if not _supports(w):
        return
    torch.set_num_threads(1)
    rank = len(w.size_in)
    name = {"linear": ("linear", "bilinear", "trilinear")[rank - 1], "cubic": "bicubic"}
    operator = f"upsample_{name.get(w.kernel, w.kernel)}{rank}d"
    resize = getattr(torch.ops.aten, f"_{operator}_aa" if w.antialias else operator).out
    corners = () if w.kernel == "nearest" else (w.coordinates == "align_corners",)

    def view(a: Array) -> Any:
        """Images become channels-last NCHW, which selects the u8 AVX2 kernels."""
        if w.type == "bf16":
            tensor = torch.from_numpy(a.view(np.int16)).view(torch.bfloat16)
        else:
            tensor = torch.from_numpy(a)
        return tensor if w.source == "tensor" else tensor[None].permute(0, 3, 1, 2)

    out = np.empty(w.shape_out, w.dtype)
    target, finish = view(out), finisher(w)

    def run(source: Any) -> Array:
        resize(source, w.size_out, *corners, out=target)
        return finish(out)

    if w.source == "jpeg":
        from torchvision.io import decode_jpeg as decode

        file = torch.from_numpy(data)
        yield Entry("PyTorch", lambda: run(decode(file).permute(1, 2, 0)[None].permute(0, 3, 1, 2)))
    else:
        pixels = view(data)
        yield Entry("PyTorch", lambda: run(pixels))


def _supports(w: Workload) -> bool:
    if w.kernel == "lanczos3":
        return False
    if w.type == "u8":
        return len(w.size_in) == 2 or w.kernel == "nearest"
    return w.type == "f32" or (w.type in ("f16", "bf16") and not w.antialias)
