"""The keywords that describe a recipe. They are the command line's flags, and mean the same."""

import difflib
import functools
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from halfpixel import _dtypes
from halfpixel._errors import InvalidRecipeError, warn
from halfpixel._geometry import as_float64
from halfpixel.v1.recipe_pb2 import FORMAT_SAME, Recipe
from halfpixel.v1.resizer_pb2 import Box

Size: TypeAlias = int | str  # A square's side, or "WxH".


class ArrayFields(TypedDict, total=False):
    """The keywords that leave the output one array."""

    preset: str | None
    recipe: object  # A path, a document's bytes, a dict, a Recipe, or an ONNX model or node.
    node: str | None
    processor_class: str | None

    size: Size | None
    fit: Size | None
    short_side: int | None
    no_enlarge: bool | None
    filter: str | None
    like: str | None
    align_corners: bool | None

    sizes: ArrayLike | None
    scales: ArrayLike | None
    axes: ArrayLike | None
    roi: ArrayLike | None
    mode: str | None
    coordinate_transformation_mode: str | None
    nearest_mode: str | None
    cubic_coeff_a: float | None
    extrapolation_value: float | None
    keep_aspect_ratio_policy: str | None
    exclude_outside: bool | None
    opset: int | None

    antialias: bool | None
    no_antialias: bool | None
    precise: bool | None

    color: str | None
    background: str | int | Sequence[int] | None  # A name, "#rrggbb", a level, R, G, B, or "none".
    range: ArrayLike | None
    input_layout: str | None
    ignore_orientation: bool | None
    allow_truncated: bool | None
    fast_jpeg: bool | None

    flip: bool | None
    crop: Size | None
    pad: Size | None
    pad_value: ArrayLike | None
    rescale: float | str | None
    mean: ArrayLike | None
    std: ArrayLike | None
    dtype: object  # A name, or NumPy's or torch's type.
    layout: str | None


class Fields(ArrayFields, total=False):
    """The keywords of `resize`, `map` and `explain`. None is the same as leaving one out."""

    box: ArrayLike | None  # x0, y0, x1, y1; or a row of them for each output, which gives a list.
    format: str | None
    quality: int | None


def _integer(value: Any) -> int:
    if isinstance(value, bool):
        raise TypeError("it is not an integer")
    return int(value) if isinstance(value, str) else operator.index(value)


def _switch(value: Any) -> bool:
    if value not in (True, False):  # ONNX's attributes are 0 or 1.
        raise TypeError("it is not True or False")
    return bool(value)


def _float32(value: Any) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(value))


def _fraction(value: Any) -> float:
    if isinstance(value, str) and value.count("/") == 1:
        numerator, denominator = value.split("/")
        return float(numerator) / float(denominator)
    return float(value)


def _list_of(convert: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    def to_list(value: Any) -> list[Any]:
        entries = value.split(",") if isinstance(value, str) else np.ravel(value).tolist()
        return [convert(entry) for entry in entries]

    return to_list


def _size(value: Any) -> dict[str, int]:
    try:
        sides = re.split("[xX]", value, maxsplit=1) if isinstance(value, str) else [value]
        return {"width": _integer(sides[0]), "height": _integer(sides[-1])}
    except (TypeError, ValueError):
        raise ValueError('give "WxH", width first, or an integer for a square') from None


def _colour(value: Any) -> str:
    return value if isinstance(value, str) else ",".join(map(str, _list_of(_integer)(value)))


def _format(value: Any) -> Any:
    return {"npy": "tensor", "jpg": "jpeg", "tif": "tiff"}.get(value, value)


# Each keyword's field in a Recipe, and how its value is read. Enums are told by their field.
_KEYWORDS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "size": ("spatial.size", _size),
    "fit": ("spatial.fit", _size),
    "short_side": ("spatial.short_side", _integer),
    "no_enlarge": ("spatial.no_enlarge", _switch),
    "filter": ("spatial.filter", str),
    "like": ("spatial.like", str),
    "align_corners": ("spatial.align_corners", _switch),
    "sizes": ("onnx.sizes", _list_of(_integer)),
    "scales": ("onnx.scales", _list_of(_float32)),
    "axes": ("onnx.axes", _list_of(_integer)),
    "roi": ("onnx.roi", _list_of(_float32)),  # As a model stores it.
    "mode": ("onnx.mode", str),
    "coordinate_transformation_mode": ("onnx.coordinate_transformation_mode", str),
    "nearest_mode": ("onnx.nearest_mode", str),
    "cubic_coeff_a": ("onnx.cubic_coeff_a", _float32),
    "extrapolation_value": ("onnx.extrapolation_value", _float32),
    "keep_aspect_ratio_policy": ("onnx.keep_aspect_ratio_policy", str),
    "exclude_outside": ("onnx.exclude_outside", _switch),
    "opset": ("onnx.opset", _integer),
    "precise": ("precise", _switch),
    "color": ("decode.color", str),
    "background": ("decode.background", _colour),
    "range": ("decode.range", _list_of(float)),
    "ignore_orientation": ("decode.ignore_orientation", _switch),
    "allow_truncated": ("decode.allow_truncated", _switch),
    "fast_jpeg": ("decode.fast_jpeg", _switch),
    "crop": ("crop.size", _size),
    "pad": ("pad.size", _size),
    "pad_value": ("pad.value", _list_of(float)),
    "rescale": ("output.rescale", _fraction),
    "mean": ("output.mean", _list_of(float)),
    "std": ("output.std", _list_of(float)),
    "dtype": ("output.dtype", _dtypes.name_of),
    "layout": ("output.layout", str),
    "format": ("output.format", _format),
    "quality": ("output.quality", _integer),
}
_CONFLICTS = [
    ("preset", "recipe"),
    ("sizes", "scales"),
    ("size", "fit"),
    ("size", "short_side"),
    ("fit", "short_side"),
    ("antialias", "no_antialias"),
]


def _suggest(word: str, known: Sequence[str]) -> str:
    closest = difflib.get_close_matches(word.lower(), known, n=1)
    return f'; did you mean "{closest[0]}"?' if closest else "."


def advice(word: str, known: Sequence[str]) -> str:
    """The end of a message about a word that is not known."""
    return f"{_suggest(word, known)} Known: {', '.join(known)}"


def _enum_number(enum: Any, word: str) -> int:
    unspecified, *values = enum.values
    prefix = unspecified.name.removesuffix("UNSPECIFIED")
    numbers: dict[str, int] = {v.name.removeprefix(prefix).lower(): v.number for v in values}
    if enum.name == "Library":  # LIBRARY_PILLOW_12 is "pillow@12".
        numbers = {name.replace("_", "@"): number for name, number in numbers.items()}
    if word not in numbers:
        raise ValueError(f"unknown value{advice(word, [*numbers])}")
    return numbers[word]


def _assign(recipe: Recipe, path: str, value: Any) -> None:
    *steps, name = path.split(".")
    message: Any = functools.reduce(getattr, steps, recipe)
    if enum := message.DESCRIPTOR.fields_by_name[name].enum_type:
        value = _enum_number(enum, value)
    message.MergeFrom(type(message)(**{name: value}))


def _set(recipe: Recipe, name: str, given: Any, path: str, read: Callable[[Any], Any]) -> None:
    try:
        _assign(recipe, path, read(given))
    except (TypeError, ValueError, ArithmeticError) as error:
        raise InvalidRecipeError(f"{name}={given!r}: {error}") from None


def _first_in(step: str, fields: Mapping[str, Any]) -> str | None:
    names = (name for name in fields if name in _KEYWORDS)
    return next((name for name in names if _KEYWORDS[name][0].startswith(step)), None)


def checked(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that are not None, if they are known and go together."""
    for name in fields.keys() - Fields.__annotations__.keys():
        raise TypeError(f'unknown keyword "{name}"{_suggest(name, [*Fields.__annotations__])}')
    given = {name: value for name, value in fields.items() if value is not None}
    for one, other in _CONFLICTS:
        if one in given and other in given:
            raise InvalidRecipeError(f"{one} and {other} cannot be used together")
    for name in ("node", "processor_class"):
        if name in given and "recipe" not in given:
            raise InvalidRecipeError(f"{name} needs recipe")
    if not isinstance(preset := given.get("preset", ""), str):
        raise InvalidRecipeError(f"preset={preset!r}: it is not a name; a document goes in recipe")
    onnx, spatial = _first_in("onnx.", given), _first_in("spatial.", given)
    if onnx and spatial:
        raise InvalidRecipeError(
            f"{onnx} belongs to the ONNX resize and {spatial} to the spatial one; "
            "they cannot be used together"
        )
    return given


def to_overrides(given: Mapping[str, Any]) -> Recipe:
    """What the keywords say by themselves. `complete` adds the rest."""
    overrides = Recipe()
    for name, value in given.items():
        if name in _KEYWORDS:
            _set(overrides, name, value, *_KEYWORDS[name])
    return overrides


def depend_on_base(given: Mapping[str, Any], overrides: Recipe) -> bool:
    """Whether `complete` has to know the preset or the recipe."""
    dependent = given.keys() & {"antialias", "no_antialias", "input_layout", "quality"}
    return bool(dependent or overrides.WhichOneof("resize"))


def complete(overrides: Recipe, given: Mapping[str, Any], base: Recipe) -> None:
    """Adds what depends on the base."""
    own, inherited = overrides.WhichOneof("resize"), base.WhichOneof("resize")
    if own and inherited and own != inherited:
        keywords = "sizes or scales" if inherited == "onnx" else "size"
        warn(
            f"the {own} keywords replace the recipe's whole {inherited} resize, its sampling "
            f"included; {keywords} would change only the size"
        )
    # Both forms of resize have these fields.
    if "input_layout" in given:
        path = f"{own or inherited or 'spatial'}.input_layout"
        _set(overrides, "input_layout", given["input_layout"], path, str)
    for name, read in (("antialias", _switch), ("no_antialias", lambda off: not _switch(off))):
        if name not in given or (name == "no_antialias" and given[name] is False):
            continue
        if not (own or inherited):
            raise InvalidRecipeError(f"{name} needs a resize, such as size or sizes")
        _set(overrides, name, given[name], f"{own or inherited}.antialias", read)
    if "quality" in given and not (overrides.output.format or base.output.format):
        overrides.output.format = FORMAT_SAME


def to_flip(flip: Any) -> bool:
    try:
        return _switch(flip)
    except (TypeError, ValueError):
        raise InvalidRecipeError(f"flip={flip!r}: it is not True or False") from None


def to_boxes(box: Any) -> tuple[list[Box], bool]:
    """The boxes, and whether they were given as rows and so ask for a list of outputs."""
    if box is None:
        return [], False
    problem = InvalidRecipeError("box: give four numbers x0, y0, x1, y1, or rows of them")
    try:
        corners = as_float64(box.split(",") if isinstance(box, str) else box)
    except (TypeError, ValueError):
        raise problem from None
    if corners.shape not in ((0,), (4,)) and corners.shape[1:] != (4,):
        raise problem
    rows = corners.reshape(-1, 4).tolist()
    return [Box(x0=x0, y0=y0, x1=x1, y1=y1) for x0, y0, x1, y1 in rows], corners.shape != (4,)
