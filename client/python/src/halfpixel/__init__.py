"""The client of halfpixel-server, which resizes images and tensors exactly.

with halfpixel.Client("127.0.0.1:50051") as client:
    tensor = client.resize("photo.jpg", preset="imagenet")
"""

from halfpixel._async_client import AsyncClient
from halfpixel._client import Client
from halfpixel._errors import (
    DeadlineExceededError,
    Error,
    ForkError,
    InputWarning,
    InvalidArgumentError,
    InvalidInputError,
    InvalidRecipeError,
    RecipeWarning,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
)
from halfpixel._fields import Fields
from halfpixel._geometry import Axis, Geometry
from halfpixel._inputs import Item
from halfpixel._local import local
from halfpixel._results import Explanation, Result

__version__ = "0.1.0"

__all__ = [
    "AsyncClient",
    "Axis",
    "Client",
    "DeadlineExceededError",
    "Error",
    "Explanation",
    "Fields",
    "ForkError",
    "Geometry",
    "InputWarning",
    "InvalidArgumentError",
    "InvalidInputError",
    "InvalidRecipeError",
    "Item",
    "RecipeWarning",
    "ResourceExhaustedError",
    "Result",
    "UnauthenticatedError",
    "UnavailableError",
    "local",
]
