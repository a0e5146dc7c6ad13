"""A file whose pixels are all there is read, with a warning for what was dropped or assumed."""

import re
import struct
import zlib

import numpy as np
import pytest
from PIL import PngImagePlugin

from core.codec.pictures import (
    HEIGHT,
    PNG_END,
    WIDTH,
    assert_same,
    bmp,
    bmp_rows,
    exif,
    opened,
    packed,
    picture,
    pillow,
    png,
    png_chunk,
    png_rows,
    samples,
    save,
    tiff,
)

RGB = samples(3)
COLORS = np.random.default_rng(0).bytes(1024)


@pytest.mark.parametrize("width", range(1, 10))
@pytest.mark.parametrize("bits", [4, 8])
def test_bmp_runs_that_cover_the_rows_padding(codec, bits, width):
    indices = samples(1, height=6, width=width)[..., 0] >> (8 - bits)
    padded = np.pad(indices, [(0, 0), (0, -width % (32 // bits))])
    gain = 17 if bits == 4 else 1
    rows = (b"".join(bytes([1, index * gain]) for index in row) + b"\0\0" for row in padded[::-1])
    size = {"width": width, "height": 6}
    file = bmp(b"".join(rows) + b"\0\1", bits, compression=8 // bits, table=COLORS, **size)
    pixels, warnings = codec.read(file, color="indices")
    assert_same(pixels[..., 0], indices)
    assert not warnings


@pytest.mark.parametrize("width", range(1, 10))
@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_bmp_indices_of_any_width(codec, bits, width):
    indices = samples(1, height=6, width=width)[..., 0] >> (8 - bits)
    rows = (packed("".join(f"{index:0{bits}b}" for index in row)) for row in indices[::-1])
    data = bmp_rows([np.frombuffer(row, np.uint8) for row in rows])
    file = bmp(data, bits, table=COLORS, width=width, height=6)
    assert_same(codec.decode(file, color="indices")[..., 0], indices)


def test_bmp_runs_may_skip_pixels(codec):
    runs = b"\2\7" + b"\0\2\1\1" + b"\0\3\4\5\6\0" + b"\0\1"  # A run, a move, a literal, the end.
    file = bmp(runs, 8, compression=1, table=COLORS, width=6, height=-3)
    pixels, warnings = codec.read(file, color="indices")
    assert pixels[..., 0].tolist() == [[7, 7, 0, 0, 0, 0], [0, 0, 0, 4, 5, 6], [0] * 6]
    assert "last rows" in warnings


def spoiled(chunk):
    return chunk[:-1] + bytes([chunk[-1] ^ 1])


def idat(data):
    return png_chunk(b"IDAT", data)


STREAM = zlib.compress(png_rows(RGB))
NOTE = png_chunk(b"tEXt", b"Title\0text")
ODD_PNGS = {
    "damaged text": (png(spoiled(NOTE), idat(STREAM), PNG_END), "tEXt"),
    "damaged end": (png(idat(STREAM), spoiled(PNG_END)), ""),
    "no end": (png(idat(STREAM)), "no end"),
    "no last checksums": (png(idat(STREAM))[:-8], "checksum"),
    "no adler": (png(idat(STREAM[:-4]), PNG_END), "checksum"),
    "adler by itself": (png(idat(STREAM[:-4]), idat(STREAM[-4:]), PNG_END), ""),
    "split pixels": (png(idat(STREAM[:99]), NOTE, idat(b""), idat(STREAM[99:]), PNG_END), ""),
    "more rows": (png(idat(zlib.compress(png_rows(RGB) * 2)), PNG_END), "last row"),
    "bytes after the stream": (png(idat(STREAM + b"more"), PNG_END), "last row"),
    "unknown critical chunk": (png(png_chunk(b"WHAT", b"?"), idat(STREAM), PNG_END), "WHAT"),
}


@pytest.mark.parametrize("name", ODD_PNGS)
def test_png_oddities(codec, name):
    file, warning = ODD_PNGS[name]
    pixels, warnings = codec.read(file)
    assert_same(pixels, RGB)
    assert warning in warnings if warning else not warnings


def test_png_that_understates_its_window(codec):
    pixels = np.tile(RGB[:5], (15, 1, 1))  # Its matches reach 800 bytes back.
    file = png(idat(b"\x08\x1d" + zlib.compress(png_rows(pixels))[2:]), PNG_END)
    assert_same(codec.decode(file), pixels)


@pytest.mark.parametrize(
    "chunks",
    [
        [spoiled(idat(STREAM))],
        [idat(spoiled(STREAM))],
        [idat(STREAM[:-4]), idat(spoiled(STREAM[-4:]))],
        [spoiled(png_chunk(b"tRNS", bytes(6))), idat(STREAM)],
    ],
)
def test_a_wrong_checksum_of_png_pixels_is_damage(codec, chunks):
    file = png(*chunks, PNG_END)
    assert "allow_truncated" in codec.refusal(file).message
    assert_same(codec.decode(file, allow_truncated=True)[:-1, :, :3], RGB[:-1])


STRAY = np.random.default_rng(1).integers(0, 255, 700, np.uint8).tobytes()


@pytest.mark.parametrize("restarts", [0, 5])
@pytest.mark.parametrize("progressive", [False, True])
def test_stray_bytes_after_any_jpeg_scan_or_interval(codec, progressive, restarts):
    file = save(picture("RGB"), "JPEG", progressive=progressive, restart_marker_blocks=restarts)
    first_scan = file.index(b"\xff\xda")
    ends = [x.start() for x in re.finditer(rb"\xff[\xd1\xd9]", file) if x.start() > first_scan]
    for end in ends:
        pixels, warnings = codec.read(file[:end] + STRAY + file[end:])
        assert_same(pixels, pillow(file))
        assert "stray bytes" in warnings


def test_a_progressive_jpeg_may_lack_its_end_marker_but_no_scan(codec):
    file = save(picture("RGB"), "JPEG", progressive=True)
    assert_same(codec.decode(file[:-2]), pillow(file))
    assert "truncated" in codec.refusal(file[: file.rindex(b"\xff\xc4")]).message


@pytest.mark.parametrize("stated", [b"\0\0", b"\xff\xff"])
def test_a_jpeg_that_gives_its_height_after_the_scan(codec, stated):
    file = save(picture("RGB"), "JPEG")
    height = file.index(b"\xff\xc0") + 5
    lines = b"\xff\xdc\0\4" + struct.pack(">H", HEIGHT)
    late = file[:height] + stated + file[height + 2 : -2] + lines + file[-2:]
    assert_same(codec.decode(late), pillow(file))


def with_xmp(format, xmp, **options):
    if format == "TIFF":
        return save(picture("RGB"), format, tiffinfo={700: xmp, **dict(options.get("exif", {}))})
    if format == "PNG":
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add_itxt("XML:com.adobe.xmp", xmp, "en", "key", zip=b'"' in xmp)
    return save(picture("RGB"), format, xmp=xmp, **options)


@pytest.mark.parametrize("xmp", [b'<x tiff:Orientation="6"/>', b"<tiff:Orientation>8</tiff:O"])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_orientation_in_xmp_counts_without_one_in_exif(codec, format, xmp):
    file = with_xmp(format, xmp)
    assert pillow(file).shape == (WIDTH, HEIGHT, 3)
    assert_same(codec.decode(file), pillow(file))
    overruled = with_xmp(format, xmp, exif=exif(1))
    assert_same(codec.decode(overruled), codec.decode(file, ignore_orientation=True))
    assert_same(codec.decode(overruled), pillow(overruled))


TURN = exif(6).tobytes()
RAW_PROFILE = f"\nexif\n{len(TURN):8}\n{TURN[:9].hex()}\n{TURN[9:].hex()}\n".encode()


@pytest.mark.parametrize(
    "chunk",
    [
        png_chunk(b"tEXt", b"exif\0" + TURN),
        png_chunk(b"tEXt", b"Raw profile type exif\0" + RAW_PROFILE),
        png_chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(RAW_PROFILE)),
        png_chunk(b"iTXt", b"Raw profile type exif\0\0\0\0\0" + RAW_PROFILE),
        png_chunk(b"tEXt", b'XML:com.adobe.xmp\0tiff:Orientation="6"'),
    ],
    ids=range(5),
)
def test_orientation_in_png_text(codec, chunk):
    for file in (png(chunk, idat(STREAM), PNG_END), png(idat(STREAM), chunk, PNG_END)):
        assert_same(pillow(file), np.rot90(RGB, -1))
        assert_same(codec.decode(file), np.rot90(RGB, -1))


@pytest.mark.parametrize("format", ["TIFF", "GIF", "WEBP", "PNG"])
def test_further_frames_are_counted_in_a_warning(codec, server, format):
    more = [picture("RGB").rotate(angle) for angle in (20, 40)]
    file = save(picture("RGB"), format, save_all=True, append_images=more)
    pixels, warnings = codec.read(file, color="rgb")
    assert_same(pixels, pillow(file, "RGB"))
    assert re.fullmatch(r".* has 3 (pages|frames); only the first is read", warnings)
    assert list(server.explain(file, {}).result.warnings) == [warnings]
    assert not codec.read(save(picture("RGB"), format))[1]


def test_a_jpegs_frames_are_counted_but_not_its_previews_and_gain_maps(codec):
    first = picture("RGB")
    for more, warning in (
        ([first.resize((8, 6)), first.convert("L")], ""),
        ([first.copy(), first.copy()], "image: the JPEG has 3 frames; only the first is read"),
    ):
        file = save(first, "MPO", save_all=True, append_images=more)
        pixels, warnings = codec.read(file)
        assert_same(pixels, pillow(file, "RGB"))
        assert warnings == warning


def test_an_imagej_stack_with_one_directory_is_counted(codec):
    file = save(picture("RGB"), "TIFF", description="ImageJ=1.54f\nimages=3\nslices=3\n")
    pixels, warnings = codec.read(file + 2 * RGB.tobytes())
    assert_same(pixels, RGB)
    assert warnings == "image: the TIFF has 3 pages; only the first is read"


def test_a_tiffs_previews_are_neither_read_nor_counted(codec):
    def pages(preview_first):
        preview, page = picture("RGB", height=4, width=6), picture("RGB")
        first, second = (preview, page) if preview_first else (page, preview)
        second.encoderinfo = {"tiffinfo": {254: int(not preview_first)}}
        options = {"tiffinfo": {254: int(preview_first)}, "append_images": [second]}
        return codec.read(save(first, "TIFF", save_all=True, **options))

    for preview_first in (False, True):
        pixels, warnings = pages(preview_first)
        assert_same(pixels, RGB)
        assert "preview" in warnings if preview_first else not warnings


def test_a_missing_photometric_tag_is_implied_only_where_it_is_clear(codec):
    pixels, warnings = codec.read(tiff(RGB, tags={262: None}))
    assert_same(pixels, RGB)
    assert "photometric" in warnings
    fax = save(picture("1"), "TIFF", compression="group4").replace(b"\6\1\3\0", b"\7\1\3\0")
    pixels, warnings = codec.read(fax)
    assert_same(pixels, pillow(fax, "L"))
    assert "photometric" in warnings
    for channels in (1, 2, 4):
        assert "photometric" in codec.refusal(tiff(samples(channels), tags={262: None})).message


def test_bands_are_no_colours(codec):
    file = tiff(RGB, photometric=1, extras=[0, 0])
    assert_same(codec.decode(file), RGB)
    for color in ("rgb", "gray"):
        assert "3 bands" in codec.refusal(file, color=color).message


@pytest.mark.parametrize("extras", [[1, 0], [0, 1]])
def test_premultiplied_alpha_beside_a_band(codec, extras):
    premultiplied = np.asarray(picture("RGBA").convert("RGBa"))
    band = 3 + extras.index(0)
    file = tiff(np.insert(premultiplied, band, 7, axis=2), extras=extras)
    plain = tiff(premultiplied, extras=[1])
    assert_same(codec.decode(file), np.insert(pillow(plain), band, 7, axis=2))
    pixels, warnings = codec.read(file, color="rgb")
    assert_same(pixels, codec.decode(plain, color="rgb"))
    assert "bands" in warnings


def test_a_tiff_palette_with_alpha(codec):
    colors = (np.frombuffer(COLORS[:768], np.uint8).astype(int) * 257).tolist()
    file = tiff(samples(2), photometric=3, extras=[2], tags={320: colors})
    assert opened(file).mode == "PA"
    assert_same(codec.decode(file), pillow(file, "RGBA"))
    indices, warnings = codec.read(file, color="indices")
    assert_same(indices, samples(2)[..., :1])
    assert "alpha" in warnings


@pytest.mark.parametrize("deflates", [False, True])
@pytest.mark.parametrize("bits", [10, 12, 14])
def test_packed_tiff_samples_keep_their_values_or_fill_the_range(codec, bits, deflates):
    values = samples(1, np.uint16) >> (16 - bits)

    def code(chunk):
        rows = b"".join(packed("".join(f"{x:0{bits}b}" for x in row.flat)) for row in chunk)
        return zlib.compress(rows) if deflates else rows

    file = tiff(values, photometric=1, code=code, tags={258: [bits], 259: [8 if deflates else 1]})
    assert_same(codec.decode(file), values)
    top = 2**bits - 1
    assert np.abs(codec.decode(file, color="gray") - values / top * 255).max() <= 1
    ranged = codec.decode(file, color="gray", range=[0, top])
    assert np.abs(ranged - values / top * 255).max() <= 0.5


@pytest.mark.parametrize("layout", [{}, {"planar": True}, {"tile": 32, "order": ">"}])
def test_compressed_tiff_layouts_with_a_last_chunk_overstated(codec, layout):
    pixels = samples(3, np.uint16)
    last = []

    def code(chunk):
        last[:] = [zlib.compress(chunk.tobytes())]
        return last[0]

    file = tiff(pixels, code=code, tags={259: [8]}, **layout)
    assert_same(codec.decode(file), pixels)
    size = struct.pack(layout.get("order", "<") + "I", len(last[0]))
    head, _, tail = file[:2048].rpartition(size)
    assert_same(codec.decode(head + b"\0\1\1\0" + tail + file[2048:]), pixels)


@pytest.mark.parametrize("omitted", [{}, {258: None, 277: None}])
def test_old_style_jpeg_in_tiff(codec, omitted):
    jpeg = save(picture("RGB"), "JPEG", subsampling=0)
    scan = jpeg.index(b"\xff\xda") + 14
    tags = {259: [6], 273: [2048 + scan], 278: [HEIGHT], 279: [len(jpeg) - scan], 530: [1, 1]}
    tags |= {513: [2048], 514: [scan]}

    def make(tags):
        chunks = iter([jpeg])
        return tiff(RGB, photometric=6, code=lambda _: next(chunks, b""), tags=tags)

    expected = pillow(make(tags), "RGB")
    assert_same(codec.decode(make(tags | omitted)), expected)
    assert np.abs(expected - pillow(jpeg).astype(int)).max() <= 2


def test_subsampled_ycbcr_in_several_strips(codec):
    def code(chunk):  # Four samples of Y, then one of Cb and one of Cr, for each 2x2 pixels.
        blocks = chunk.reshape(4, 2, -1, 2, 3).swapaxes(1, 2).reshape(-1, 4, 3)
        return zlib.compress(np.hstack([blocks[..., 0], blocks[:, 0, 1:]]).tobytes())

    file = tiff(samples(3, height=40, width=20), photometric=6, code=code, tags={259: [8]})
    assert_same(codec.decode(file), pillow(file, "RGB"))


def test_a_tiff_palette_with_more_entries_than_its_depth(codec):
    colors = (np.frombuffer(COLORS[:768], np.uint8).astype(int) * 257).tolist()
    file = tiff(samples(1), photometric=3, tags={256: [2 * WIDTH], 258: [4], 320: colors})
    assert_same(codec.decode(file), pillow(file, "RGB"))


def test_a_tiff_of_one_large_strip(codec):
    image = picture("RGB").resize((2500, 2400), 0)
    file = save(image, "TIFF", compression="tiff_adobe_deflate", strip_size=1 << 30)
    assert len(opened(file).tag_v2[273]) == 1
    assert_same(codec.decode(file), np.asarray(image))


@pytest.mark.parametrize("compression", ["group3", "tiff_ccitt", "tiff_lzw"])
def test_tiff_with_its_bits_reversed(codec, compression):
    file = save(picture("1"), "TIFF", compression=compression, tiffinfo={266: 2})
    assert_same(codec.decode(file), pillow(file, "L"))


END_OF_LINE, WHITE_3, BLACK_2, WHITE_8 = "000000000001", "1000", "11", "10011"
STRIPE = WHITE_3 + BLACK_2 + WHITE_3


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        ([STRIPE, WHITE_8, STRIPE], "no end-of-line"),
        ([END_OF_LINE + x for x in (STRIPE, WHITE_3, STRIPE, "")], "too short"),
    ],
)
def test_a_fax_with_odd_lines(codec, lines, warning):
    blank = np.zeros((3, 8, 1), np.uint8)
    data = packed("".join(lines))
    file = tiff(blank, photometric=0, code=lambda _: data, tags={258: [1], 259: [3]})
    pixels, warnings = codec.read(file)
    stripe = [255] * 3 + [0] * 2 + [255] * 3
    assert pixels[..., 0].tolist() == [stripe, [255] * 8, stripe]
    assert warning in warnings
