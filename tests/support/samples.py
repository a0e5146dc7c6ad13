"""Inputs and recipes whose right answers follow from a rule."""

import io
from typing import Any

import numpy as np
from PIL import Image

# Nearest at twice the size repeats each element: see doubled().
DOUBLE = {"onnx": {"scales": [2, 2], "axes": [0, 1]}}


def doubled(array: Any) -> Any:
    return array.repeat(2, axis=0).repeat(2, axis=1)


def noise(*shape: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def encode(pixels: Any, file_format: str = "PNG", **options: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, file_format, **options)
    return file.getvalue()


def sized(width: int, height: int, **spatial: Any) -> dict[str, Any]:
    return {"spatial": {"size": {"width": width, "height": height}, **spatial}}


# Tens of billions of multiply-adds: far longer than any test lets it run.
SLOW_BOXES = 1000
SLOW = {
    "source": noise(2000, 2000),
    "recipe": {**sized(8, 8, filter="lanczos3"), "precise": True},
    "boxes": [(0, 0, 2000, 2000)] * SLOW_BOXES,
}
