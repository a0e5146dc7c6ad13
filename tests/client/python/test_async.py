"""What only AsyncClient has. The other files run with it too."""

import asyncio

import numpy as np
import pytest

import halfpixel
from support.samples import SLOW, noise

SLOW_FIELDS = {"size": 8, "filter": "lanczos3", "precise": True, "box": SLOW["boxes"]}


def run(loop, coroutine):
    return asyncio.run_coroutine_threadsafe(coroutine, loop).result(120)


async def collect(results):
    return [result async for result in results]


@pytest.mark.parametrize("method", ["resize", "map"])
def test_cancelling_stops_the_work_and_leaves_the_client_usable(loop, start_server, method):
    server = start_server()

    async def main():
        async with halfpixel.AsyncClient(server.address) as client:
            if method == "resize":
                task = asyncio.create_task(client.resize(SLOW["source"], **SLOW_FIELDS))
            else:
                task = asyncio.create_task(collect(client.map([SLOW["source"]], **SLOW_FIELDS)))
            await asyncio.to_thread(server.wait_for, "items_in_flight", 1)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            await asyncio.to_thread(server.wait_for, "items_in_flight", 0)
            assert server.metrics()['items_total{code="OK"}'] == 0
            assert (await client.resize(noise(4, 4), size=2)).shape == (2, 2)
        while len(asyncio.all_tasks()) > 1:
            await asyncio.sleep(0.01)

    run(loop, main())


def test_many_calls_at_once(loop, server):
    async def main():
        async with halfpixel.AsyncClient(server.address) as client:
            calls = (client.resize(np.full((3, 3), value), size=1) for value in range(100))
            return await asyncio.gather(*calls)

    assert [output[0, 0] for output in run(loop, main())] == list(range(100))


def test_results_come_while_the_source_waits(loop, server):
    async def main():
        queue = asyncio.Queue()

        async def sources():
            while (array := await queue.get()) is not None:
                yield array

        async with halfpixel.AsyncClient(server.address) as client:
            queue.put_nowait(np.ones((1, 1)))
            async for output in client.map(sources(), scales=[2, 1]):
                queue.put_nowait(output if len(output) < 16 else None)
        return output

    assert run(loop, main()).shape == (16, 1)


def test_a_source_that_is_cancelled_ends_the_map(loop, server):
    async def sources():
        download = asyncio.create_task(asyncio.Event().wait())
        download.cancel()
        yield await download

    async def main():
        async with halfpixel.AsyncClient(server.address) as client:
            with pytest.raises(asyncio.CancelledError):
                await collect(client.map(sources()))

    run(loop, main())


def test_one_client_serves_one_event_loop_after_another(run_python, server):
    script = """
        import asyncio, sys, halfpixel, numpy as np

        client = halfpixel.AsyncClient(sys.argv[1])
        for side in (2, 3):
            print(asyncio.run(client.resize(np.ones((9, 9)), size=side)).shape)
    """
    assert run_python(script, server.address) == ["(2, 2)", "(3, 3)"]


def test_a_cancellation_as_a_map_ends_is_not_lost(server):
    """Ctrl-C comes to asyncio.run's task as a cancellation."""

    async def work():
        async with halfpixel.AsyncClient(server.address) as client:
            async for _ in client.map([noise(2, 2)]):
                asyncio.current_task().cancel()
            await asyncio.sleep(0)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(work())
