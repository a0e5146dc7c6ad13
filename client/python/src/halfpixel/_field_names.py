"""The server names a recipe's fields by their paths. A caller knows them as keywords."""

import re

from halfpixel.v1.recipe_pb2 import Recipe

# A keyword is named after its field, except for these. None: the field has no keyword.
_KEYWORDS: dict[str, str | None] = {
    "boxes": "box",
    "crop.size": "crop",
    "pad.size": "pad",
    "pad.value": "pad_value",
    "spatial.detr.short_side": "short_side",
    "spatial.paddle_det.max_long_side": "fit",
    "spatial.paddle_det.min_short_side": "short_side",
    "spatial.sam": "fit",
    "spatial.thumbnail": "fit",
    "spatial.torchvision": "short_side",
    "spatial.yolo": "fit",
    "output.patches": None,
    "spatial.paddle_det": None,
    "spatial.qwen": None,
}
for _step in ("decode", "onnx", "spatial", "output"):
    for _field in Recipe.DESCRIPTOR.fields_by_name[_step].message_type.fields:
        _KEYWORDS.setdefault(f"{_step}.{_field.name}", _field.name)

# Quoted text is the caller's own, and matches only to be passed over.
_PATH = re.compile(r'"[^"]*"|^boxes\b|\b\w+(?:\.\w+)+')


def with_keywords(message: str) -> str:
    return _PATH.sub(lambda match: _KEYWORDS.get(match[0]) or match[0], message)
