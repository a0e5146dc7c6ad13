"""NumPy's element types and the protocol's."""

import functools
import importlib
from typing import Any

import numpy as np

from halfpixel._errors import InvalidInputError
from halfpixel._keywords import KEYWORDS
from halfpixel.v1 import tensor_pb2

# bfloat16 without ml_dtypes, and in a .npy file: two opaque bytes.
OPAQUE_BFLOAT16 = np.dtype("V2")

_NUMBERS: dict[str, int] = {
    value.name.removeprefix("DATA_TYPE_").lower(): value.number
    for value in tensor_pb2.DESCRIPTOR.enum_types_by_name["DataType"].values
    if value.name not in ("DATA_TYPE_UNSPECIFIED", "DATA_TYPE_STRING")
}
_NAMES = {number: name for name, number in _NUMBERS.items()}
# The types that NumPy has by itself, in the machine's byte order.
NATIVE_NUMBERS = {np.dtype(name): number for name, number in _NUMBERS.items() if name != "bfloat16"}


def name_of(dtype: object) -> str:
    """The name of a type that is given as a name, or as NumPy's or torch's object."""
    if isinstance(dtype, str):
        return KEYWORDS["dtype"].aliases.get(dtype, dtype)
    if isinstance(dtype, type):
        dtype = np.dtype(dtype)
    if isinstance(dtype, np.dtype):
        return "bfloat16" if dtype.name == OPAQUE_BFLOAT16.name and not dtype.names else dtype.name
    return str(dtype).removeprefix("torch.")


def tensor_info(dtype: object, shape: tuple[int, ...]) -> tensor_pb2.TensorInfo:
    name = name_of(dtype)
    if name not in _NUMBERS:
        raise InvalidInputError(f"the type {dtype} is not one of {', '.join(_NUMBERS)}")
    return tensor_pb2.TensorInfo(dtype=f"DATA_TYPE_{name.upper()}", shape=shape)


@functools.cache
def to_numpy(number: int) -> np.dtype[Any]:
    if _NAMES[number] != "bfloat16":
        return np.dtype(_NAMES[number])
    try:
        bfloat16: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError:
        return OPAQUE_BFLOAT16
    return bfloat16
