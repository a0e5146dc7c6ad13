"""Messages name a recipe's fields by their paths or flags. A caller knows them as keywords."""

import re

from halfpixel._keywords import KEYWORDS

_NAMES: dict[str, str] = {}
for _name, _keyword in KEYWORDS.items():
    _paths = [_keyword.field.replace("resize.", _form) for _form in ("onnx.", "spatial.")]
    for _word in (*_paths, *_keyword.in_errors, "--" + _name.replace("_", "-")):
        _NAMES.setdefault(_word, _name)

# Quoted text is the caller's own, and matches only to be passed over. Elsewhere than at the start,
# "boxes" is a plain word.
_WORD = re.compile(r'"[^"]*"|\b\w+(?:\.\w+)+|^\w+|--[\w-]+')


def with_keywords(message: str) -> str:
    return _WORD.sub(lambda match: _NAMES.get(match[0], match[0]), message)
