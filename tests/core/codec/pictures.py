"""Pictures and image files made at test time, and what Pillow reads from them."""

import io
import struct
import zlib

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

# Odd, and taller than two of the decoder's bands.
HEIGHT, WIDTH = 75, 53

SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def samples(channels, dtype=np.uint8, height=HEIGHT, width=WIDTH):
    """Waves and some noise, different in each channel, over the type's range or 0..1."""
    y, x, c = np.indices((height, width, channels))
    noise = np.random.default_rng(channels).random(y.shape)
    unit = 0.45 + 0.45 * np.sin(x / (5 + c) + y / (11 - c) + c) + 0.1 * noise
    if np.issubdtype(dtype, np.floating):
        return unit.astype(dtype)
    return (unit * np.iinfo(dtype).max).astype(dtype)


def picture(mode, **size):
    """A Pillow image. "P+A" is a palette with transparent entries."""
    if mode in ("1", "P"):
        return picture("RGB", **size).convert(mode)
    if mode == "P+A":
        image = picture("P", **size)
        image.info["transparency"] = image.getpixel((0, 0))
        return image
    pixels = samples(Image.getmodebands(mode), **size)
    return Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes())


def save(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def exif(orientation):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    return tags


def opened(file):
    return Image.open(io.BytesIO(file))


def pillow(file, mode=None):
    """Pillow's upright pixels, as [H, W, C]."""
    image = ImageOps.exif_transpose(opened(file))
    return np.atleast_3d(np.asarray(image.convert(mode) if mode else image))


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def png_chunk(kind, payload):
    body = kind + payload
    return struct.pack(">I", len(payload)) + body + struct.pack(">I", zlib.crc32(body))


def png(*chunks, width=WIDTH, height=HEIGHT):
    """8-bit RGB: a header, and then these chunks and no others."""
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header) + b"".join(chunks)


def png_rows(pixels):
    return b"".join(b"\0" + row.tobytes() for row in pixels)


PNG_END = png_chunk(b"IEND", b"")


def interlaced_png(pixels):
    """8-bit RGB in Adam7's seven passes, which Pillow does not write."""
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    rows = [row for y, x, dy, dx in [*passes, (1, 0, 2, 1)] for row in pixels[y::dy, x::dx]]
    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 1)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = [(b"IHDR", header), (b"IDAT", data), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


def bmp(data, bits, *, width=WIDTH, height=HEIGHT, compression=0, table=b"", masks=()):
    """`table` follows a 40-byte header. `masks` go inside a 108-byte one."""
    extension = struct.pack("<4I52x", *masks) if masks else b""
    fields = (40 + len(extension), width, height, 1, bits, compression, len(data))
    header = struct.pack("<IiiHHII16x", *fields) + extension + table
    offset = 14 + len(header)
    return b"BM" + struct.pack("<I4xI", offset + len(data), offset) + header + data


def bmp_rows(pixels):
    return b"".join(row.tobytes() + bytes(-row.nbytes % 4) for row in pixels)


def run_length_bmp(bits):
    """Each row is a run and then a literal stretch. 8 or 4 bits."""
    indices = samples(1)[..., 0]
    literal = 16 * bits // 8
    rows = (
        bytes([WIDTH - 16, row[0], 0, 16]) + row[1 : 1 + literal].tobytes() + b"\0\0"
        for row in indices
    )
    table = np.random.default_rng(0).bytes(4 << bits)
    return bmp(b"".join(rows) + b"\0\1", bits, compression=1 if bits == 8 else 2, table=table)


def packed(text):
    """A text of 0 and 1 as bytes, filled up with zeros."""
    return np.packbits([int(bit) for bit in text]).tobytes()


def tiff(pixels, *, photometric=2, extras=(), planar=False, tile=0, order="<", tags=(), code=None):
    """With its directory first, in tiles or in strips of 8 rows.

    `code` makes the bytes of one of those from its samples. A tag of None is left out.
    """
    height, width, channels = pixels.shape
    rows, columns = (tile, tile) if tile else (8, width)
    stored = pixels.astype(pixels.dtype.newbyteorder(order))
    if tile:
        stored = np.pad(stored, [(0, -height % tile), (0, -width % tile), (0, 0)])
    chunks = [
        (code or np.ndarray.tobytes)(plane[y : y + rows, x : x + columns])
        for plane in (np.moveaxis(stored, 2, 0) if planar else [stored])
        for y in range(0, height, rows)
        for x in range(0, width, columns)
    ]
    data_offset = 2048 + 4 * len(dict(tags).get(320) or ())
    sizes = [len(chunk) for chunk in chunks]
    offsets = np.cumsum([data_offset, *sizes[:-1]]).tolist()
    fields = {
        256: [width],
        257: [height],
        258: [8 * pixels.itemsize] * channels,
        259: [1],
        262: [photometric],
        277: [channels],
        284: [2 if planar else 1],
        339: [1 + "uif".index(pixels.dtype.kind)] * channels,
        **({338: extras} if extras else {}),
        **({322: [tile], 323: [tile]} if tile else {278: [rows]}),
        **({324: offsets, 325: sizes} if tile else {273: offsets, 279: sizes}),
        **dict(tags),
    }
    fields = {tag: values for tag, values in fields.items() if values is not None}
    head = (b"II" if order == "<" else b"MM") + struct.pack(order + "HIH", 42, 8, len(fields))
    lists, lists_offset = b"", len(head) + 12 * len(fields) + 4
    for tag, values in sorted(fields.items()):
        value = values[0] if len(values) == 1 else lists_offset + len(lists)
        head += struct.pack(order + "HHII", tag, 4, len(values), value)
        lists += struct.pack(f"{order}{len(values)}I", *values)
    head += bytes(4) + lists
    assert len(head) <= data_offset
    return head.ljust(data_offset, b"\0") + b"".join(chunks)
