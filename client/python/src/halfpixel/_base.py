"""What Client and AsyncClient share: their settings, and every step that is not I/O."""

import io
import os
from collections.abc import Generator, Mapping
from typing import Any, Generic, TypeAlias, TypeVar

from halfpixel import _documents, _dtypes, _fields, _inputs, _results
from halfpixel._errors import Error, InvalidArgumentError, InvalidRecipeError, warn
from halfpixel._inputs import Payload
from halfpixel._options import Options, absolute
from halfpixel._requests import Order, Request
from halfpixel._results import Explanation
from halfpixel.v1 import resizer_pb2 as pb
from halfpixel.v1.recipe_pb2 import Recipe

T = TypeVar("T")
ChannelT = TypeVar("ChannelT")
Path: TypeAlias = str | os.PathLike[str]
# Yields a unary method's name and its request, and is sent the response. Each client has a
# `_perform` that makes the calls in its own way.
Steps: TypeAlias = Generator[tuple[str, bytes], bytes, T]

MAX_IN_FLIGHT = 64
MAX_BYTES = 64 << 20
_MAX_CACHED_IMPORTS = 16


class BaseClient(Generic[ChannelT]):
    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        tls: bool = False,
        tls_ca: Path | None = None,
        tls_cert: Path | None = None,
        tls_key: Path | None = None,
        tls_server_name: str | None = None,
        token: str | None = None,
        token_file: Path | None = None,
        retry_timeout: float = 10,
        silence_timeout: float | None = 60,
    ) -> None:
        """Nothing is read or connected until the first call.

        Args:
            address: "HOST:PORT" or "unix:PATH". Calls are spread over all addresses of a name.
            tls: Use TLS with the default authorities. Each of the next four implies it.
            tls_ca: A PEM file of the authorities to trust.
            tls_cert: A PEM file of the client's chain, for mutual TLS.
            tls_key: Its key, unencrypted.
            tls_server_name: What the server's certificate must name. Default: the host.
            token: Sent with every call, and in the clear without TLS.
            token_file: A file whose first token is sent.
            retry_timeout: Seconds to go on trying while the server is unreachable or overloaded.
            silence_timeout: Seconds after which a server that does not even answer pings is lost.
                At least 2, or None to wait for ever.
        """
        self.__setstate__(
            Options(
                address=address,
                tls=bool(tls or tls_ca or tls_cert or tls_key or tls_server_name),
                tls_ca=absolute(tls_ca),
                tls_cert=absolute(tls_cert),
                tls_key=absolute(tls_key),
                tls_server_name=tls_server_name,
                token=token,
                token_file=absolute(token_file),
                retry_timeout=retry_timeout,
                silence_timeout=silence_timeout,
            )
        )

    @property
    def address(self) -> str:
        return self._options.address

    def __repr__(self) -> str:
        return f"halfpixel.{type(self).__name__}({self.address!r})"

    def __getstate__(self) -> Options:
        return self._options

    def __setstate__(self, options: Options) -> None:
        self._options = options
        self._channel: ChannelT | None = None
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
                warn(warning)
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
        item, base = pb.Item(preset=given.get("preset")), Recipe()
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


def deliver(
    request: Request, details: bool, errors: str = "raise", index: int | None = None
) -> Any:
    value = request.value(details)
    if isinstance(value, Error):
        value.index = index
        if errors == "raise" or value.reason == "UNKNOWN_PRESET":  # That is no item's fault.
            raise value
    return value
