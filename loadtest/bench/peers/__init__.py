"""The libraries that halfpixel is compared with, each at its best."""

from bench.peers import (
    fast_image_resize,
    libvips,
    libyuv,
    onnxruntime,
    opencv,
    pic_scale,
    pillow,
    pytorch,
    zimg,
)
from bench.peers.entry import Peer
from bench.workloads import Library

# The libraries that pipelines commonly use.
COMMON: dict[str, Peer] = {
    "ONNX Runtime": onnxruntime.entries,
    "OpenCV": opencv.entries,
    "Pillow": pillow.entries,
    "PyTorch": pytorch.entries,
    "libvips": libvips.entries,
}
# The libraries made for the speed of resizing.
SPECIALISTS: dict[str, Peer] = {
    "pic-scale": pic_scale.entries,
    "fast_image_resize": fast_image_resize.entries,
    "Pillow-SIMD": pillow.simd_entries,
    "zimg": zimg.entries,
    "libyuv": libyuv.entries,
}
ALL = COMMON | SPECIALISTS

# The first entry of each gives the bytes that `like` promises.
IMITATED: dict[Library, str] = {"pillow": "Pillow", "opencv": "OpenCV", "torch": "PyTorch"}
