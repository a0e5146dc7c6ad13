"""From keywords to a request: the steps that the clients and the in-process Resizer share."""

import io
import os
from collections.abc import Generator, Mapping
from typing import Any, TypeAlias, TypeVar

from halfpixel import _documents, _dtypes, _fields, _inputs, _results
from halfpixel._errors import Error, InvalidArgumentError, InvalidRecipeError, warn
from halfpixel._field_names import with_keywords
from halfpixel._inputs import Payload
from halfpixel._requests import Order
from halfpixel._results import Explanation
from halfpixel.v1 import resizer_pb2 as pb
from halfpixel.v1.recipe_pb2 import Recipe

T = TypeVar("T")
# Yields a unary method's name and its request, and is sent the response. Each subclass of Requester
# makes the calls in its own way.
Steps: TypeAlias = Generator[tuple[str, bytes], bytes, T]

_MAX_CACHED_IMPORTS = 16


class Requester:
    def __init__(self) -> None:
        self._presets: dict[str, Recipe] = {}
        self._imports: dict[bytes, pb.ImportRecipeResponse] = {}

    def _info(self) -> Steps[pb.GetServerInfoResponse]:
        return pb.GetServerInfoResponse.FromString((yield "GetServerInfo", b""))

    def _import(self, given: Mapping[str, Any], opset: int | None = None) -> Steps[Recipe]:
        source = given["recipe"]
        if isinstance(source, Recipe):
            if "node" in given or "processor_class" in given:
                raise InvalidRecipeError("node and processor_class do not apply to a Recipe")
            return source
        request = pb.ImportRecipeRequest(
            document=_documents.to_document(source, opset),
            node=given.get("node", ""),
            processor_class=given.get("processor_class", ""),
        ).SerializeToString()
        if (response := self._imports.get(request)) is None:
            response = pb.ImportRecipeResponse.FromString((yield "ImportRecipe", request))
            if len(self._imports) >= _MAX_CACHED_IMPORTS:
                self._imports.clear()
            self._imports[request] = response
            # A bare node is known to lack its operands.
            for warning in () if _documents.is_onnx_node(source) else response.warnings:
                warn(with_keywords(warning))
        recipe = Recipe()
        recipe.CopyFrom(response.recipe)  # The caller may change it.
        return recipe

    def _import_recipe(self, **fields: Any) -> Steps[Recipe]:
        return self._import(_fields.checked(fields) | {"recipe": fields["recipe"]})

    def _preset(self, name: str) -> Steps[Recipe]:
        presets = self._presets
        if name not in presets:
            info = yield from self._info()
            presets = self._presets = {preset.name: preset.recipe for preset in info.presets}
        if name not in presets:
            message = f'preset: unknown name "{name}"{_fields.advice(name, [*presets])}'
            raise InvalidRecipeError(message, reason="UNKNOWN_PRESET")
        return presets[name]

    def _order(self, fields: Mapping[str, Any]) -> Steps[Order]:
        """Wrong keywords raise here, before any step is taken."""
        given = _fields.checked(fields)
        return self._resolve(
            given, _fields.to_overrides(given), *_fields.to_boxes(given.get("box"))
        )

    def _resolve(
        self, given: Mapping[str, Any], overrides: Recipe, boxes: list[pb.Box], wants_list: bool
    ) -> Steps[Order]:
        item, base = (
            pb.Item(preset=given.get("preset"), flip=_fields.to_flip(given.get("flip", False))),
            Recipe(),
        )
        if "recipe" in given:
            base = yield from self._import(given, overrides.onnx.opset)
            item.recipe.CopyFrom(base)
        elif "preset" in given and _fields.depend_on_base(given, overrides):
            base = yield from self._preset(given["preset"])
        _fields.complete(overrides, given, base)
        item.overrides.CopyFrom(overrides)
        return Order(item, boxes, wants_list)

    def _explain(
        self, source: object, shape: Any, input_dtype: object, fields: Mapping[str, Any]
    ) -> Steps[Explanation]:
        if (source is None) == (shape is None):
            raise InvalidArgumentError("explain takes either an input or shape")
        order, source = (yield from self._order(fields)).for_input(source)
        if order.wants_list and not order.boxes:
            raise InvalidRecipeError("box: with no boxes there is nothing to explain")
        if shape is None:
            try:
                payload = _inputs.load(source, pixels=False)
            except Error as error:
                _inputs.name_in(error, _inputs.path_of(source))
                raise
        else:
            payload = Payload(memoryview(b""), _dtypes.tensor_info(input_dtype, tuple(shape)))
        request = pb.ExplainRequest(item=order.item(payload), data=bytes(payload.data))
        response = pb.ExplainResponse.FromString((yield "Explain", request.SerializeToString()))
        response.cost.memory_bytes += payload.omitted_bytes
        return _results.to_explanation(response)


def check_map(sources: object, errors: str) -> None:
    if isinstance(sources, str | bytes | bytearray | os.PathLike | io.BufferedIOBase):
        raise TypeError("map takes many inputs; resize takes one")
    if errors not in ("raise", "yield"):
        raise InvalidArgumentError(f'errors: {errors!r} is not "raise" or "yield"')
