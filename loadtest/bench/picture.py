"""Draws docs/libraries.png: four results that are all called bilinear, and `like` matching each."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bench import paths, peers
from bench.contest import Contest
from bench.engine import Runner
from bench.workloads import Array, Library, Workload

SOURCE_SIDE, RESULT_SIDE, ZOOM = 430, 96, 2
TILE, GAP, CAPTION, TOP = RESULT_SIDE * ZOOM, 20, 46, 58
PAPER, INK, FAINT = (255, 255, 255), (27, 31, 36), (87, 96, 106)
BLUE, ORANGE, PALE_ORANGE, GREEN = (20, 70, 140), (194, 87, 26), (250, 205, 160), (26, 127, 55)


@dataclass(frozen=True)
class Column:
    title: str
    like: Library
    antialias: bool

    @property
    def flags(self) -> str:
        return f"--like {self.like}" + " --antialias" * (self.like == "torch" and self.antialias)


COLUMNS = (
    Column("Pillow", "pillow", True),
    Column("PyTorch, antialias=True", "torch", True),
    Column("OpenCV", "opencv", False),
    Column("PyTorch", "torch", False),
)


def draw(runner: Runner) -> None:
    """Raises WrongResult if halfpixel's bytes are not the library's."""
    source = _make_source()
    left = SOURCE_SIDE + 2 * GAP + 10
    rows = [TOP + i * (TILE + CAPTION) for i in range(3)]
    canvas = Image.new("RGB", (left + len(COLUMNS) * (TILE + GAP), rows[-1] + TILE + GAP), PAPER)
    canvas.paste(Image.fromarray(source), (GAP, TOP))
    _label(canvas, GAP, TOP, "The source", f"{SOURCE_SIDE} x {SOURCE_SIDE}")
    _explain(canvas, GAP, TOP + SOURCE_SIDE + GAP)

    results = [_resize(column, source, runner) for column in COLUMNS]
    for i, (column, (theirs, ours)) in enumerate(zip(COLUMNS, results, strict=True)):
        x = left + i * (TILE + GAP)
        _tile(canvas, x, rows[0], theirs)
        _label(canvas, x, rows[0], column.title, "bilinear")
        _tile(canvas, x, rows[1], ours)
        matches = f"halfpixel: {np.count_nonzero(ours != theirs)} bytes differ"
        _label(canvas, x, rows[1], column.flags, matches, GREEN)
        # Each is set against the one before it, and the first against the last.
        difference = np.abs(theirs.astype(int) - results[i - 1][0])
        _tile(canvas, x, rows[2], _shade(difference))
        note = f"{np.count_nonzero(difference):,} bytes, by up to {difference.max()}"
        _label(canvas, x, rows[2], f"Against {COLUMNS[i - 1].title.split('=')[0]}", note)
    canvas.save(paths.LIBRARIES_PICTURE, optimize=True)


def _make_source() -> Array:
    """A star, rings and hairlines, whose detail is finer than the result can hold."""
    y, x = np.mgrid[:SOURCE_SIDE, :SOURCE_SIDE] - (SOURCE_SIDE - 1) / 2
    radius, angle = np.hypot(x, y), np.arctan2(y, x)
    pixels = np.full((SOURCE_SIDE, SOURCE_SIDE, 3), PAPER, np.uint8)
    pixels[(radius > 200) & (((x + 0.5) % 12 == 0) | ((y + 0.5) % 12 == 0))] = INK
    pixels[(radius > 140) & (radius < 195) & (radius % 5 < 2.5)] = ORANGE
    pixels[(radius < 135) & (np.sin(40 * angle) > 0)] = BLUE
    return pixels


def _resize(column: Column, source: Array, runner: Runner) -> tuple[Array, Array]:
    """The library's result and halfpixel's."""
    sizes = (SOURCE_SIDE, SOURCE_SIDE), (RESULT_SIDE, RESULT_SIDE)
    w = Workload(
        column.title, "image", "u8", 3, *sizes, "linear", column.antialias, like=column.like
    )
    entry = next(peers.ALL[peers.IMITATED[column.like]](w, source))
    item = Contest(w, source).halfpixel(runner)
    return entry.read(entry.run()).reshape(w.shape_out), item.read(item.run())


def _shade(difference: Array) -> Array:
    shades: Array = np.array([PAPER, PALE_ORANGE, ORANGE], np.uint8)[difference.max(2).clip(0, 2)]
    return shades


def _tile(canvas: Image.Image, x: int, y: int, pixels: Array) -> None:
    canvas.paste(Image.fromarray(pixels.repeat(ZOOM, 0).repeat(ZOOM, 1)), (x, y))
    ImageDraw.Draw(canvas).rectangle((x - 1, y - 1, x + TILE, y + TILE), outline=FAINT)


def _label(
    canvas: Image.Image, x: int, y: int, title: str, note: str, colour: tuple[int, ...] = FAINT
) -> None:
    """Two lines that end just above `y`."""
    pen = ImageDraw.Draw(canvas)
    pen.text((x, y - 39), title, INK, ImageFont.load_default(16))
    pen.text((x, y - 19), note, colour, ImageFont.load_default(13))


def _explain(canvas: Image.Image, x: int, y: int) -> None:
    text = (
        f"Four bilinear resizes to {RESULT_SIDE} x {RESULT_SIDE}, shown at {ZOOM}x.\n"
        f"Each has {3 * RESULT_SIDE**2:,} bytes.\n\n"
        "Top: what each library returns.\n"
        "Middle: halfpixel, with --filter linear and these flags.\n"
        "Bottom: where the libraries disagree with each other.\n"
        "Pale pixels are 1 level apart, and dark ones more."
    )
    ImageDraw.Draw(canvas).multiline_text((x, y), text, INK, ImageFont.load_default(16), spacing=8)
