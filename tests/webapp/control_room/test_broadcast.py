import asyncio
from contextlib import AsyncExitStack, aclosing

import pytest
from django.db import connection

from tests.ledgers import hear, started
from webapp.control_room.broadcast import Broadcast


async def until(stream, wanted):
    async for events in stream:
        if wanted in events:
            return events
    raise AssertionError("the stream ended")


def fire_and_count_listeners(facility):
    hear(facility, 4242, "pulse")
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'LISTEN intershot%%'")
        [count] = cursor.fetchone()
    connection.close()
    return count


@pytest.mark.django_db(transaction=True)
def test_screens_share_one_listen_and_get_only_what_changed(tmp_path):
    broadcast = Broadcast(started(tmp_path))

    async def watch():
        async with AsyncExitStack() as stack:
            streams = [await stack.enter_async_context(aclosing(broadcast.stream())) for _ in range(20)]
            for stream in streams:
                assert b'"id": "health"' in await until(stream, b"event: beat")
            assert await asyncio.to_thread(fire_and_count_listeners, broadcast.facility) == 1
            for stream in streams:
                assert b'"id": "health"' not in await until(stream, b"shot-4242")
            return broadcast._thread

    thread = asyncio.run(watch())
    thread.join()
    assert broadcast.screens == 0
