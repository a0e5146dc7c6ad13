"""The pipeline, from native/module.cc. Every call releases the GIL, and raises halfpixel.Error."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

# The service's methods, from a request's bytes to its response's.
def GetServerInfo(request: bytes, /) -> bytes: ...
def Explain(request: bytes, /) -> bytes: ...
def ImportRecipe(request: bytes, /) -> bytes: ...

class Task:
    """An Item's recipe. `dtype` is a DataType, or 0 if `data` is an image file."""

    def __init__(self, item: bytes, /) -> None: ...
    def recipe(self) -> bytes:
        """The expanded Recipe."""
    def describe(self, data: object, dtype: int, shape: Sequence[int], /) -> bytes:
        """The Result for the whole input, from its header."""
    def run(
        self,
        data: object,
        dtype: int,
        shape: Sequence[int],
        boxes: Sequence[Sequence[float]],
        flip: bool,
        timeout: float | None,
        details: bool,
        /,
    ) -> tuple[list[bytes | tuple[NDArray[Any], int, list[int]]], bytes | None]:
        """The outputs: each a file, or a tensor's bytes, type and shape.

        Then a ResizeStreamResponse with the result, if there are warnings or `details` asks.
        """
