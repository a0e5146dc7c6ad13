"""Turning what is given as `recipe=` into a document for the server's importers."""

import json
import mmap
import os
from collections.abc import Mapping
from typing import Any

from halfpixel import _wire
from halfpixel._errors import InvalidRecipeError
from halfpixel.v1.recipe_pb2 import Recipe

_DEFAULT_OPSET = 19
_RECIPE_VERSION = 2
_LARGEST_SENT_WHOLE = 1 << 20
_LARGEST_OPERAND = 1 << 12  # Far more than the scales, sizes or roi of a Resize take.

# The field numbers of onnx.proto that lead to tensors.
_TENSOR_PATHS = {
    "model": {7: "graph", 25: "function"},
    "graph": {1: "node", 5: "tensor", 15: "tensor"},
    "function": {7: "node"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "tensor"},
}


def is_onnx_node(recipe: object) -> bool:
    return _message_name(recipe) == "onnx.NodeProto"


def to_document(recipe: Any, opset: int | None) -> bytes:
    """`opset` is for a bare node, which does not know its own."""
    if isinstance(recipe, Mapping):
        return _to_json(recipe)
    if isinstance(recipe, str) and recipe.lstrip().startswith("{"):
        return recipe.encode()
    if isinstance(recipe, str | os.PathLike):
        return _read(recipe)
    if isinstance(recipe, bytes | bytearray | memoryview):
        return _shrink(memoryview(recipe))
    if is_onnx_node(recipe):
        return _model_of(recipe.SerializeToString(), opset or _DEFAULT_OPSET)
    if _message_name(recipe) == "onnx.ModelProto":
        return _shrink(memoryview(recipe.SerializeToString()))
    raise InvalidRecipeError(
        f"recipe: {type(recipe).__name__} is not a path, bytes, a dict, a Recipe, "
        "or an ONNX model or node"
    )


def _message_name(value: object) -> str | None:
    return getattr(getattr(value, "DESCRIPTOR", None), "full_name", None)


def _to_json(document: Mapping[str, Any]) -> bytes:
    # As for a Recipe message, no version means the newest. In a stored file it means the first.
    if set(document) <= set(Recipe.DESCRIPTOR.fields_by_name):
        document = {"version": _RECIPE_VERSION, **document}
    try:
        return json.dumps(dict(document), default=lambda array: array.tolist()).encode()
    except (AttributeError, TypeError, ValueError) as error:
        raise InvalidRecipeError(f"recipe: the dict cannot be written as JSON: {error}") from None


def _read(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size <= _LARGEST_SENT_WHOLE:
                return file.read()
            # Mapped, so that a model's weights are never read.
            return _shrink(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
    except OSError as error:
        raise InvalidRecipeError(f"recipe: {os.fsdecode(path)}: {error.strerror}") from error


def _model_of(node: bytes, opset: int) -> bytes:
    ir_version = _wire.integer(1, 9)
    graph = _wire.nested(7, _wire.nested(1, node))
    opset_import = _wire.nested(8, _wire.integer(2, max(opset, 0)))
    return ir_version + graph + opset_import


def _shrink(document: memoryview) -> bytes:
    """Leaves a large model's weights behind, so that it fits in a message."""
    if len(document) > _LARGEST_SENT_WHOLE:
        try:
            return _without_weights(document, "model")
        except (ValueError, RecursionError):
            pass  # Not a model. The server says what it is.
    return bytes(document)


def _without_weights(message: memoryview, kind: str) -> bytes:
    kept: list[bytes | memoryview] = []
    for field in _wire.fields(message):
        inner = _TENSOR_PATHS[kind].get(field.number)
        if inner is None or field.content is None or len(field.content) <= _LARGEST_OPERAND:
            kept.append(field.whole)
        elif inner != "tensor":
            kept.append(_wire.nested(field.number, _without_weights(field.content, inner)))
    return b"".join(kept)
