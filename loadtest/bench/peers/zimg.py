"""zimg, through ctypes, with a reused graph. It works on planes, so it is given planes."""

import ctypes
import functools
import weakref
from collections.abc import Iterator
from ctypes import byref, c_char, c_double, c_int, c_size_t, c_ssize_t, c_uint, c_void_p

import numpy as np

from bench.peers.entry import Entry
from bench.workloads import Array, Workload

API_VERSION = 0x0204
ALIGNMENT = 64
PIXEL_TYPES = {"u8": 0, "f32": 3}
FILTERS = {"nearest": 0, "linear": 1, "cubic": 2, "lanczos3": 5}
FULL_RANGE = 1
ANY_CPU = 2  # also allows AVX-512
WHOLE_PLANE = 0xFFFFFFFF


class _Format(ctypes.Structure):
    _fields_ = (
        *((name, c_uint) for name in ("version", "width", "height", "pixel_type")),
        ("subsampling_and_colour", c_int * 6),
        *((name, c_int) for name in ("depth", "pixel_range", "field_parity", "chroma_location")),
        *((name, c_double) for name in ("left", "top", "active_width", "active_height")),
        ("alpha", c_int),
    )


class _Parameters(ctypes.Structure):
    _fields_ = (
        ("version", c_uint),
        ("filter", c_int),
        ("filter_a", c_double),
        ("filter_b", c_double),
        ("chroma_filter", c_int),
        ("chroma_filter_a_and_b", c_double * 2),
        ("dither", c_int),
        ("cpu", c_int),
        ("peak_luminance", c_double),
        ("approximate_gamma", c_char),
    )


class _Plane(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("stride", c_ssize_t), ("mask", c_uint))


class _Buffer(ctypes.Structure):
    _fields_ = (("version", c_uint), ("planes", _Plane * 4))


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL("libzimg.so.2")
    library.zimg_filter_graph_build.restype = c_void_p
    library.zimg_filter_graph_process.argtypes = [c_void_p] * 8
    return library


def entries(w: Workload, data: Array) -> Iterator[Entry]:
    if w.finish != "none" or len(w.size_in) > 2 or w.shrinks_without_antialias:
        return
    # A signal's channels are the rows of one plane.
    planes = np.moveaxis(data, -1, 0) if w.source == "image" else data[0]
    planes = planes[None] if len(w.size_in) == 1 else planes
    size_out = (w.channels, *w.size_out)[-2:]
    source = _aligned(planes.shape, w)
    source[...] = planes
    target = _aligned((len(planes), *size_out), w)

    library, graph, size = _library(), _build(w, planes.shape[1:], size_out), c_size_t()
    library.zimg_filter_graph_get_tmp_size(graph, byref(size))
    scratch = _aligned((size.value,), w)
    calls = [
        (graph, byref(_buffer(a)), byref(_buffer(b)), scratch.ctypes.data, *[None] * 4)
        for a, b in zip(source, target, strict=True)
    ]

    def run() -> tuple[Array, ...]:
        for arguments in calls:
            library.zimg_filter_graph_process(*arguments)
        return target, source, scratch  # naming them here also keeps them alive

    def read(arrays: tuple[Array, ...]) -> Array:
        return np.moveaxis(arrays[0], 0, -1) if w.source == "image" else arrays[0]

    weakref.finalize(run, library.zimg_filter_graph_free, graph)
    yield Entry("zimg", run, read)


def _build(w: Workload, size_in: tuple[int, ...], size_out: tuple[int, ...]) -> c_void_p:
    source = _format(w, size_in)
    source.top, source.active_height = _active_span(w, size_in[0], size_out[0])
    source.left, source.active_width = _active_span(w, size_in[1], size_out[1])
    parameters = _Parameters()
    _library().zimg_graph_builder_params_default(byref(parameters), API_VERSION)
    parameters.filter, parameters.cpu = FILTERS[w.kernel], ANY_CPU
    if w.kernel == "cubic":
        parameters.filter_a, parameters.filter_b = 0, -w.cubic_a
    target = _format(w, size_out)
    graph = _library().zimg_filter_graph_build(byref(source), byref(target), byref(parameters))
    if not graph:
        raise RuntimeError(f"zimg cannot build a graph for {w.name}")
    return c_void_p(graph)


def _active_span(w: Workload, n_in: int, n_out: int) -> tuple[float, float]:
    """The start and length of the source region that puts zimg's samples on the workload's grid."""
    if w.coordinates == "align_corners":
        step = (n_in - 1) / (n_out - 1)
        return (1 - step) / 2, n_out * step
    if w.coordinates == "asymmetric":  # nearest, rounding down
        return (0.5 - n_in / 2) / n_out, n_in
    return 0, n_in


def _format(w: Workload, size: tuple[int, ...]) -> _Format:
    result = _Format()
    _library().zimg_image_format_default(byref(result), API_VERSION)
    result.height, result.width = size
    result.pixel_type, result.pixel_range = PIXEL_TYPES[w.type], FULL_RANGE
    return result


def _aligned(shape: tuple[int, ...], w: Workload) -> Array:
    """An array whose rows all start on an aligned address."""
    padded = (*shape[:-1], -(-shape[-1] // ALIGNMENT) * ALIGNMENT)
    size = int(np.prod(padded)) * w.dtype.itemsize
    raw = np.zeros(size + ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % ALIGNMENT
    return raw[start : start + size].view(w.dtype).reshape(padded)[..., : shape[-1]]


def _buffer(plane: Array) -> _Buffer:
    buffer = _Buffer(API_VERSION)
    buffer.planes[0] = _Plane(plane.ctypes.data, plane.strides[0], WHOLE_PLANE)
    return buffer
