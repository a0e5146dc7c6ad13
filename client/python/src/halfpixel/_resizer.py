"""Resizing in this process."""

from __future__ import annotations

import functools
import importlib
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from halfpixel import _dtypes, _fields, _inputs, _results
from halfpixel._errors import Error, InvalidArgumentError, UnavailableError
from halfpixel._inputs import Item
from halfpixel._keywords import Fields
from halfpixel._results import Explanation
from halfpixel._retry import checked_timeout
from halfpixel._steps import Requester, Steps, T, check_map
from halfpixel.v1 import resizer_pb2 as pb
from halfpixel.v1.recipe_pb2 import Recipe

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from halfpixel._native import Task

Corners = list[list[float]]


@functools.cache
def _native() -> Any:
    try:
        return importlib.import_module("halfpixel._native")
    except ModuleNotFoundError:
        raise UnavailableError(
            "only halfpixel's client is installed. To resize in this process, install the wheel, "
            "or pip install the top folder of the repository"
        ) from None


class _InProcess(Requester):
    def perform(self, steps: Steps[T]) -> T:
        try:
            method, request = next(steps)
            while True:
                method, request = steps.send(getattr(_native(), method)(request))
        except StopIteration as done:
            result: T = done.value
            return result


_pipeline = _InProcess()


class Loaded(NamedTuple):
    """An input as the pipeline takes it."""

    data: Any
    dtype: int  # 0 for an image file.
    shape: Sequence[int]
    path: str | None = None


def load(source: object, *, detach: bool = False) -> Loaded:
    """With `detach`, the caller may change the input once this returns."""
    if isinstance(source, Loaded):
        return source
    is_packed = type(source) is np.ndarray and source.flags.c_contiguous and not detach
    if is_packed and (dtype := _dtypes.NATIVE_NUMBERS.get(source.dtype)):  # type: ignore[attr-defined]
        return Loaded(source, dtype, source.shape)  # type: ignore[attr-defined]
    path = _inputs.path_of(source)
    try:
        payload = _inputs.load(source)
    except Error as error:
        _inputs.name_in(error, path)
        raise
    data = bytes(payload.data) if detach and payload.borrowed else payload.data
    tensor = payload.tensor or pb.Item().tensor
    return Loaded(data, tensor.dtype, tuple(tensor.shape), path)


def _corners(boxes: Iterable[pb.Box]) -> Corners:
    return [[box.x0, box.y0, box.x1, box.y1] for box in boxes]


def _value(output: Any) -> Any:
    if isinstance(output, bytes):
        return output
    data, dtype, shape = output
    return np.ndarray(shape, _dtypes.to_numpy(dtype), data)


class Resizer:
    """A recipe, prepared once and run in this process, on the calling thread.

    The keywords are those of `resize`. Threads may share a Resizer, and it survives a fork and
    pickles, so it serves as a dataset's transform.
    """

    def __init__(self, **fields: Unpack[Fields]) -> None:
        order = _pipeline.perform(_pipeline._order(fields))
        self._boxes, self._wants_list = _corners(order.boxes), order.wants_list
        self._flip = order.recipe.flip
        self._task: Task = _native().Task(order.recipe.SerializeToString())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_task": pb.Item(recipe=self.recipe).SerializeToString()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _task=_native().Task(state["_task"]))

    @property
    def recipe(self) -> Recipe:
        """The recipe, expanded. It can be given as `recipe=`."""
        return Recipe.FromString(self._task.recipe())

    def __call__(
        self,
        source: object,
        *,
        box: ArrayLike | None = None,
        flip: bool | None = None,
        details: bool = False,
        timeout: float | None = None,
    ) -> Any:
        """As `resize`. `box` and `flip` take the place of the Resizer's own."""
        if isinstance(source, Item):
            box = box if source.box is None else source.box
            flip = flip if source.flip is None else source.flip
            source = source.source
        boxes, wants_list = self._boxes, self._wants_list
        if box is not None:
            messages, wants_list = _fields.to_boxes(box)
            boxes = _corners(messages)
        if wants_list and not boxes:  # The pipeline would take it as the whole input.
            return []
        flip = self._flip if flip is None else _fields.to_flip(flip)
        data, dtype, shape, path = load(source)
        try:
            outputs, head = self._task.run(
                data, dtype, shape, boxes, flip, checked_timeout(timeout), bool(details)
            )
        except Error as error:
            _inputs.name_in(error, path)
            raise
        values = [_value(output) for output in outputs]
        if head is not None:
            response = pb.ResizeStreamResponse.FromString(head)
            values = _results.for_caller(response, values, details, path)
        return values if wants_list else values[0]

    def map(
        self,
        sources: Iterable[object],
        *,
        details: bool = False,
        errors: Literal["raise", "yield"] = "raise",
        threads: int | None = None,
        timeout: float | None = None,
    ) -> Generator[Any, None, None]:
        """Yields what a call would return for each input, in order.

        The work is spread over `threads`, by default one for each processor. With errors="yield", a
        failed item's Error comes in its place. `timeout` is each item's.
        """
        check_map(sources, errors)
        threads = len(os.sched_getaffinity(0)) if threads is None else threads
        if threads < 1:
            raise InvalidArgumentError(f"threads: {threads} is under 1")
        call = functools.partial(self, details=details, timeout=checked_timeout(timeout))
        return _in_order(_futures(call, sources, threads), errors)

    def picture_size(self, source: object) -> tuple[int, int]:
        """The upright width and height, from the header alone. Boxes refer to these."""
        data, dtype, shape, path = load(source)
        try:
            geometry = (
                pb.Result.FromString(self._task.describe(data, dtype, shape)).outputs[0].geometry
            )
        except Error as error:
            _inputs.name_in(error, path)
            raise
        if not geometry.HasField("width_axis"):
            raise InvalidArgumentError(f"the shape {list(shape)} has no height and width")
        axes = geometry.axes
        return axes[geometry.width_axis].source_length, axes[geometry.height_axis].source_length


def _for_another_thread(source: object, detach: bool) -> object:
    """Only a path is left unread: Pillow images and open files are not thread-safe."""
    if isinstance(source, Item):
        return Item(_for_another_thread(source.source, detach), source.box, source.flip)
    return source if _inputs.path_of(source) else load(source, detach=detach)


def _futures(
    call: Any, sources: Iterable[object], threads: int
) -> Generator[Future[Any], None, None]:
    """Starts a few calls ahead of the one that it yields."""
    # An iterator may fill one buffer again for each input. A list cannot.
    may_reuse = not isinstance(sources, list | tuple | np.ndarray)
    started: deque[Future[Any]] = deque()
    pool = ThreadPoolExecutor(threads, "halfpixel")
    try:
        try:
            for source in sources:
                try:
                    started.append(pool.submit(call, _for_another_thread(source, may_reuse)))
                except Error as error:
                    started.append(Future())
                    started[-1].set_exception(error)
                if len(started) > 2 * threads:
                    yield started.popleft()
        except Exception:  # The source's own is raised in its place, after the items before it.
            yield from started
            raise
        yield from started
    finally:
        pool.shutdown(cancel_futures=True)


def _in_order(
    futures: Generator[Future[Any], None, None], errors: str
) -> Generator[Any, None, None]:
    try:
        for index, future in enumerate(futures):
            try:
                value = future.result()
            except Error as error:
                error.index = index
                if errors == "raise":
                    raise
                value = error
            yield value
    finally:
        futures.close()


@functools.lru_cache(maxsize=32, typed=True)
def _cached_resizer(**fields: Any) -> Resizer:
    return Resizer(**fields)


def resize(
    source: object,
    *,
    details: bool = False,
    timeout: float | None = None,
    **fields: Unpack[Fields],
) -> Any:
    """Resizes an array, a tensor, a Pillow image, or an image file's bytes or path.

    It is Client.resize without a server: the keywords, the results and the errors are the same.
    """
    box, flip = fields.pop("box", None), fields.pop("flip", None)
    # A recipe's file, or a list, may have changed since the last call.
    is_fixed = "recipe" not in fields and all(type(v) in _FIXED_TYPES for v in fields.values())
    prepare: Callable[..., Resizer] = _cached_resizer if is_fixed else Resizer
    return prepare(**fields)(source, box=box, flip=flip, details=details, timeout=timeout)


_FIXED_TYPES = {str, int, float, bool, type(None)}


def explain(
    source: object = None,
    *,
    shape: Sequence[int] | None = None,
    input_dtype: object = "float32",
    **fields: Unpack[Fields],
) -> Explanation:
    """What `resize` would do to an input, or to a tensor of this `shape` and `input_dtype`."""
    return _pipeline.perform(_pipeline._explain(source, shape, input_dtype, fields))
