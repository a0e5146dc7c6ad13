import io
import json

import numpy as np
import pytest
from PIL import Image

from support.client import ServiceError


@pytest.fixture
def load(server):
    """Imports a document, given as bytes or as a value for JSON."""

    def load(document, **options):
        data = document if isinstance(document, bytes) else json.dumps(document).encode()
        return server.import_recipe(data, **options)

    return load


@pytest.fixture
def refusal():
    """The message with which a call is refused as an invalid argument."""

    def refusal(call, *args, **fields):
        with pytest.raises(ServiceError) as caught:
            call(*args, **fields)
        assert caught.value.code == "INVALID_ARGUMENT", caught.value
        return caught.value.message

    return refusal


@pytest.fixture
def noise():
    random = np.random.default_rng(3)
    return lambda *shape: random.integers(0, 256, shape, dtype=np.uint8)


@pytest.fixture
def png():
    def png(picture):
        file = io.BytesIO()
        image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
        image.save(file, "PNG", compress_level=0)
        return file.getvalue()

    return png
