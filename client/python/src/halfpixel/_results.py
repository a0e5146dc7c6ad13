"""What calls return, and how an answer is put together from its messages."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfpixel import _dtypes, _geometry
from halfpixel._errors import InputWarning, bad_answer, warn
from halfpixel._field_names import with_keywords
from halfpixel._geometry import Geometry
from halfpixel.v1 import resizer_pb2 as pb
from halfpixel.v1.recipe_pb2 import FORMAT_TENSOR, Recipe


@dataclass(frozen=True, eq=False)
class Result:
    """An output, with what is known about it."""

    data: Any  # An array, or the bytes of an image file.
    geometry: Geometry
    backend: str
    warnings: tuple[str, ...]
    timings: dict[str, float]  # The item's seconds: "total", and each stage's.


@dataclass(frozen=True)
class Explanation:
    """What `resize` would do."""

    recipe: Recipe  # Expanded. It can be given as `recipe=`.
    input_shape: tuple[int, ...]
    input_dtype: np.dtype[Any]
    output_shapes: tuple[tuple[int, ...], ...]  # One for each box, or just one.
    output_dtype: np.dtype[Any]
    geometries: tuple[Geometry, ...]
    backend: str
    warnings: tuple[str, ...]
    memory_bytes: int
    multiply_adds: int

    @property
    def output_shape(self) -> tuple[int, ...]:
        """The first output's."""
        return self.output_shapes[0]

    @property
    def geometry(self) -> Geometry:
        """The first output's."""
        return self.geometries[0]


def to_explanation(response: pb.ExplainResponse) -> Explanation:
    outputs = response.result.outputs
    return Explanation(
        recipe=response.recipe,
        input_shape=tuple(response.input.shape),
        input_dtype=_dtypes.to_numpy(response.input.dtype),
        output_shapes=tuple(tuple(output.tensor.shape) for output in outputs),
        output_dtype=_dtypes.to_numpy(outputs[0].tensor.dtype),
        geometries=tuple(_geometry.from_proto(output.geometry) for output in outputs),
        backend=response.result.backend,
        warnings=tuple(map(with_keywords, response.result.warnings)),
        memory_bytes=response.cost.memory_bytes,
        multiply_adds=response.cost.multiply_adds,
    )


class _Output:
    """Receives bytes straight into the aligned, writable array that the caller will own."""

    def __init__(self, info: pb.OutputInfo) -> None:
        self.room = info.size_bytes
        self._file = io.BytesIO()
        self._array = None
        if info.format == FORMAT_TENSOR:
            self._array = np.empty(tuple(info.tensor.shape), _dtypes.to_numpy(info.tensor.dtype))
            if self._array.nbytes != info.size_bytes:
                raise bad_answer("has a size that does not match its shape")

    def take(self, data: memoryview) -> memoryview:
        """Returns what belongs to later outputs."""
        piece = data[: self.room]
        if self._array is None:
            self._file.write(piece)
        elif piece:
            flat = self._array.reshape(-1).view(np.uint8).data
            flat[len(flat) - self.room :][: len(piece)] = piece
        self.room -= len(piece)
        return data[len(piece) :]

    @property
    def data(self) -> Any:
        return self._file.getvalue() if self._array is None else self._array


class Answer:
    """An item's outputs, while they arrive and afterwards."""

    def __init__(self, head: pb.ResizeStreamResponse) -> None:
        self._head = head
        self._outputs = [_Output(info) for info in head.result.outputs]
        self._filling = 0
        self.size = sum(output.room for output in self._outputs)

    @property
    def complete(self) -> bool:
        return not any(output.room for output in self._outputs)

    def append(self, data: memoryview) -> None:
        while data:
            if self._filling == len(self._outputs):
                raise bad_answer("is too long")
            data = self._outputs[self._filling].take(data)
            self._filling += bool(data)

    def values(self, details: bool, path: str | None) -> list[Any]:
        return for_caller(self._head, [output.data for output in self._outputs], details, path)


def for_caller(
    head: pb.ResizeStreamResponse, outputs: list[Any], details: bool, path: str | None
) -> list[Any]:
    """With `details`, Results, which hold the warnings. Otherwise `outputs`, after warning."""
    warnings = tuple(map(with_keywords, head.result.warnings))
    if not details:
        for warning in warnings:
            warn(f"{path}: {warning}" if path else warning, InputWarning)
        return outputs
    timings = {
        field.name: duration.ToNanoseconds() / 1e9 for field, duration in head.timings.ListFields()
    }
    return [
        Result(output, _geometry.from_proto(info.geometry), head.result.backend, warnings, timings)
        for output, info in zip(outputs, head.result.outputs, strict=True)
    ]
