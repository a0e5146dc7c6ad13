"""Float pictures with NaN and infinities, on the shapes where a library has zero weights."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def non_finite_cases(
    dtype: Any, channel_choices: Sequence[int], count: int = 300
) -> Iterator[tuple[NDArray[Any], tuple[int, int]]]:
    """Small hwc pictures, so that edges are common, with their target (width, height)."""
    rng = np.random.default_rng(3)

    def lengths() -> tuple[int, int]:
        unit = int(rng.integers(1, 13))
        if rng.integers(3) == 0:
            return unit, int(rng.integers(1, 150))
        source, target = rng.choice([1, 1, 2, 3, 5], 2).tolist()
        return unit * source, unit * target

    for _ in range(count):
        (height, new_height), (width, new_width) = lengths(), lengths()
        picture = (rng.random((height, width, rng.choice(channel_choices))) * 255).astype(dtype)
        places = rng.integers(picture.size, size=rng.integers(1, 4))
        picture.flat[places] = rng.choice([np.nan, np.inf, -np.inf], len(places))
        yield picture, (new_width, new_height)


def same_non_finite(a: NDArray[Any], b: NDArray[Any]) -> bool:
    """Whether NaN, infinity and minus infinity are each in the same places."""
    return all(np.array_equal(kind(a), kind(b)) for kind in (np.isnan, np.isposinf, np.isneginf))
