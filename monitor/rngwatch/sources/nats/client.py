"""Connecting to NATS, and publishing as a device would."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import nats.errors
from nats.aio.client import Client
from nats.js.errors import APIError, NoStreamResponseError, ServiceUnavailableError

from rngwatch.sources.nats.source import NatsSource
from rngwatch.sources.retry import Down, explain
from rngwatch.sources.sockets import CONNECT_SECONDS

_CLOSE_SECONDS = 1.0


@asynccontextmanager
async def connected(source: NatsSource) -> AsyncIterator[Client]:
    """Yield one connection, whose failures become Down."""
    client, causes = Client(), list[Exception]()

    async def note(error: Exception) -> None:
        causes[:] = [error]

    password = source.read_password()
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            await client.connect(
                f"nats://{replace(source.url, port=source.port).address}",
                user=source.user if password else None,
                password=password if source.user else None,
                token=None if source.user and password else password or source.user,
                tls=source.client_tls(),
                error_cb=note,
                name="rngwatch",
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
            )
        yield client
    except nats.errors.Error as error:
        raise Down(_explain(error, causes)) from None
    finally:
        with suppress(nats.errors.Error, OSError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await client.close()


async def publish(source: NatsSource, messages: AsyncIterator[bytes]) -> None:
    async with connected(source) as client:
        jetstream = client.jetstream()
        try:
            async for message in messages:
                await jetstream.publish(source.url.path, message)
        except NoStreamResponseError:
            raise Down("no JetStream stream holds this subject; start the daemon first") from None


def _explain(error: Exception, causes: list[Exception]) -> str:
    """Return a phrase for the error. The library's own text may quote what it read."""
    if isinstance(error, ServiceUnavailableError) and not error.description:
        return "JetStream is not enabled on the server"
    if isinstance(error, APIError):
        return f"JetStream said: {error.description}"
    told = " ".join(map(str, [error, *causes])).lower()
    for problem in ("authorization violation", "permissions violation"):
        if problem in told:
            return f"the server said: {problem}"
    return explain(causes[0] if causes else error)
