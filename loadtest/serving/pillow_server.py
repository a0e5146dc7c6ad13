"""The yardstick for images: Resize for `imagenet`, as one would serve it from Python.

Usage: pillow_server.py HOST:PORT FOLDER, where FOLDER has protoc's Python output.
"""

from __future__ import annotations

import importlib
import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import torch
from PIL import Image
from torchvision import transforms

IMAGENET = transforms.Compose(
    [
        transforms.Resize(256),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225], inplace=True),
    ]
)


def main(address: str, generated: str) -> None:
    sys.path.insert(0, generated)
    messages = importlib.import_module("halfpixel.v1.resizer_pb2")

    def resize(request: Any, _context: object) -> Any:
        tensor = IMAGENET(Image.open(io.BytesIO(request.data)).convert("RGB"))
        data = tensor.numpy().tobytes()
        info = {"dtype": "DATA_TYPE_FLOAT32", "shape": tensor.shape}
        output = {"format": "FORMAT_TENSOR", "tensor": info, "size_bytes": len(data)}
        return messages.ResizeResponse(result={"outputs": [output]}, data=[data])

    handler = grpc.unary_unary_rpc_method_handler(
        resize, messages.ResizeRequest.FromString, messages.ResizeResponse.SerializeToString
    )
    torch.set_num_threads(1)  # Its own threads would only spin beside the pool's.
    server = grpc.server(
        ThreadPoolExecutor(len(os.sched_getaffinity(0))),
        [grpc.method_handlers_generic_handler("halfpixel.v1.Resizer", {"Resize": handler})],
    )
    server.add_insecure_port(address)
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main(*sys.argv[1:])
