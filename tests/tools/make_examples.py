"""Draws the pictures in examples/. Run it with the tests' Python: it needs NumPy and Pillow."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageDraw

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
OVERSAMPLING = 3  # Pillow draws shapes without antialiasing.

Color = tuple[int, int, int]


def gradient(width: int, height: int, top: Color, bottom: Color) -> Image.Image:
    column = np.linspace(top, bottom, height).round().astype(np.uint8)
    return Image.fromarray(np.repeat(column[:, None], width, axis=1))


def hills(width: int, height: int) -> Image.Image:
    """A low sun behind four ridges."""
    w, h = width * OVERSAMPLING, height * OVERSAMPLING
    picture = gradient(w, h, (40, 80, 160), (255, 190, 120))
    draw = ImageDraw.Draw(picture)
    draw.circle((0.68 * w, 0.45 * h), 0.12 * h, fill=(255, 240, 190))
    x = np.linspace(0, 1, 400)
    colors = [(130, 110, 150), (85, 90, 130), (50, 75, 100), (25, 55, 60)]
    for i, color in enumerate(colors):
        y = 0.54 + 0.11 * i + 0.05 * np.sin(7 * x + 2 * i) + 0.015 * np.sin(31 * x + 5 * i)
        draw.polygon([(0, h), *zip(x * w, y * h, strict=True), (w, h)], fill=color)
    return picture.reduce(OVERSAMPLING)


def lighthouse(width: int, height: int) -> Image.Image:
    """A striped tower by the sea: nobody can doubt which way is up."""
    w, h = width * OVERSAMPLING, height * OVERSAMPLING
    picture = gradient(w, h, (70, 130, 200), (220, 235, 245))
    draw = ImageDraw.Draw(picture)

    def section(top: float, bottom: float, upper: float, lower: float, color: Color) -> None:
        corners = [(-upper, top), (upper, top), (lower, bottom), (-lower, bottom)]
        draw.polygon([((0.5 + x) * w, y * h) for x, y in corners], fill=color)

    section(0.75, 1, 0.5, 0.5, (25, 85, 130))
    section(0.82, 1, 0.2, 0.42, (75, 70, 70))
    for i in range(6):
        color = (200, 45, 45) if i % 2 else (250, 250, 245)
        section(0.28 + 0.09 * i, 0.37 + 0.09 * i, 0.07 + 0.012 * i, 0.082 + 0.012 * i, color)
    section(0.2, 0.28, 0.055, 0.055, (255, 220, 90))
    section(0.27, 0.285, 0.1, 0.1, (45, 45, 55))
    section(0.13, 0.2, 0, 0.085, (45, 45, 55))
    return picture.reduce(OVERSAMPLING)


def star(side: int) -> Image.Image:
    """Spokes that alias unless they are filtered, over transparent green that must not bleed."""
    s = side * OVERSAMPLING
    picture = Image.new("RGBA", (s, s))
    draw = ImageDraw.Draw(picture)
    for angle in range(0, 360, 10):
        draw.pieslice((0.03 * s, 0.03 * s, 0.97 * s, 0.97 * s), angle, angle + 5, fill="white")
    alpha = np.asarray(picture.getchannel("A").reduce(OVERSAMPLING))
    color = np.where(alpha[..., None] > 0, (225, 70, 30), (0, 255, 0))
    return Image.fromarray(np.dstack([color, alpha]).astype(np.uint8))


def main() -> None:
    EXAMPLES.mkdir(exist_ok=True)
    hills(1200, 800).save(EXAMPLES / "hills.jpg", quality=85, optimize=True)
    # Stored on its side, as a phone held upright stores it.
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    sideways = lighthouse(600, 900).transpose(Image.Transpose.ROTATE_90)
    sideways.save(EXAMPLES / "lighthouse.jpg", quality=85, optimize=True, exif=exif)
    star(512).save(EXAMPLES / "star.png", optimize=True)


if __name__ == "__main__":
    main()
