"""The codecs, reached through a real server by recipes that resize nothing."""

import pytest

from support.client import ServiceError


class Codec:
    def __init__(self, server):
        self._server = server

    def decode(self, file, **decode):
        return self._server.resize(file, {"decode": decode})

    def read(self, file, **decode):
        """The pixels, and the warnings as one text."""
        answer = self._server.run(file, {"decode": decode})
        return answer.outputs[0], "\n".join(answer.result.warnings)

    def refusal(self, file, **decode):
        with pytest.raises(ServiceError) as raised:
            self.decode(file, **decode)
        return raised.value

    def encode(self, pixels, format, quality=None):
        return self._server.resize(pixels, {"output": {"format": format, "quality": quality}})

    def transcode(self, file, format, **decode):
        """The new file, and the warnings."""
        answer = self._server.run(file, {"decode": decode, "output": {"format": format}})
        return answer.outputs[0], list(answer.result.warnings)


@pytest.fixture
def codec(server):
    """Also fails the test if a library prints anything among the server's own log lines."""
    before = server.log
    yield Codec(server)
    printed = server.log.removeprefix(before).splitlines()
    assert [line for line in printed if not line.startswith('{"time":')] == []
