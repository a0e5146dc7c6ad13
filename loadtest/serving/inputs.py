"""The files that the rows send, made on first use, each with its recipe flags."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from serving.processes import ROOT

Flags = list[object]


def _default_photos() -> list[Path]:
    data = Path(os.environ.get("HALFPIXEL_TEST_DATA", ROOT.parent / "shared"))
    photos = sorted(data.glob("images/photos/*_500x375.jpg"))
    return photos or sorted(ROOT.glob("examples/*.jpg"))


class Inputs:
    def __init__(self, folder: Path, photos: list[Path] | None = None) -> None:
        self._folder = folder
        self.photos = photos or _default_photos()

    def tensor(self, height: int, width: int) -> Path:
        path = self._folder / f"{width}x{height}.npy"
        np.save(path, np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8))
        return path

    def _jpeg(self, height: int, width: int) -> Path:
        path = self._folder / f"{width}x{height}.jpg"
        with Image.open(self.photos[0]) as photo:
            photo.convert("RGB").resize((width, height)).save(path, quality=90)
        return path

    @cached_property
    def k1(self) -> Flags:
        return [self.tensor(1080, 1920), "--size", "224x224", "--filter", "linear"]

    @cached_property
    def imagenet(self) -> Flags:
        return [*self.photos, "--preset", "imagenet"]

    @cached_property
    def small(self) -> Flags:
        return [self.tensor(16, 16), self._jpeg(32, 32), "--size", "8x8", "--format", "npy"]

    @cached_property
    def mixed_files(self) -> list[Path]:
        """From 12 KB to 48 MB of pixels."""
        tensors = [(64, 64), (480, 640), (1080, 1920), (2160, 3840), (4000, 4000)]
        jpegs = [(120, 160), (375, 500), (768, 1024), (1080, 1920), (3000, 4000)]
        pairs = zip(tensors, reversed(jpegs), strict=True)
        return [path for a, b in pairs for path in (self.tensor(*a), self._jpeg(*b))]

    @cached_property
    def mixed(self) -> Flags:
        return [*self.mixed_files, "--fit", "1024x1024", "--filter", "linear", "--format", "npy"]

    @cached_property
    def with_large_files(self) -> Flags:
        """The same, and three files of about 40 MB that are decoded whole."""
        pixels = np.random.default_rng(0).integers(0, 256, (3600, 3700, 3), dtype=np.uint8)
        files = [self._folder / f"large.{suffix}" for suffix in ("bmp", "png", "tif")]
        for file in files:
            Image.fromarray(pixels).save(file, compress_level=1)
        return [*files, *self.photos, *self.mixed]
