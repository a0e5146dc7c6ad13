from contextlib import ExitStack

import pytest
from tritonclient.grpc import InferenceServerClient


@pytest.fixture
def connect():
    """Gives Triton's client for a server. Each is a connection of its own."""
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.max_receive_message_length", -1)]
    with ExitStack() as stack:

        def open_client(server):
            client = InferenceServerClient(server.address, channel_args=options)
            stack.callback(client.close)
            stack.callback(client.stop_stream, cancel_requests=True)
            return client

        yield open_client


@pytest.fixture
def client(server):
    """With no options, as a user would make it."""
    with InferenceServerClient(server.address) as opened:
        yield opened
