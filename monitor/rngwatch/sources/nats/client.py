"""Connecting to NATS, and setting up the JetStream stream and consumer of a source."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import nats.errors
from nats.aio.client import Client
from nats.js import JetStreamContext, api
from nats.js.errors import APIError, NoStreamResponseError, NotFoundError, ServiceUnavailableError

from rngwatch.sources.nats.source import OWN_PREFIX, NatsSource
from rngwatch.sources.retry import Down, explain
from rngwatch.sources.sockets import CONNECT_SECONDS

BATCH_MESSAGES = 2000
_CLOSE_SECONDS = 1.0
# Redelivery would come after newer messages, so it is never relied on: see `rewound_consumer`.
_ACK_WAIT_SECONDS = 24 * 3600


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


async def find_stream(jetstream: JetStreamContext, source: NatsSource) -> api.StreamInfo:
    """Return the stream that holds the source's subjects, made if there is none."""
    try:
        name = await jetstream.find_stream_name_by_subject(source.url.path)
    except NotFoundError:
        if not source.create:
            raise Down("no JetStream stream holds these subjects") from None
        # In memory and briefly: the bits may be someone's keys.
        return await jetstream.add_stream(
            name=source.own_name,
            subjects=[source.url.path],
            storage=api.StorageType.MEMORY,
            max_age=source.max_age,
            max_bytes=source.max_bytes,
        )
    if name.startswith(OWN_PREFIX) and name != source.own_name:
        raise Down(f"the filter overlaps that of the JetStream stream {name}; delete it if unused")
    stream = await jetstream.stream_info(name)
    if stream.config.retention != api.RetentionPolicy.LIMITS:
        raise Down(f"the JetStream stream {name} must have the retention policy 'limits'")
    return stream


async def rewound_consumer(
    jetstream: JetStreamContext, source: NatsSource, stream: api.StreamInfo, handed_over: int
) -> tuple[api.ConsumerInfo, int]:
    """Return the durable consumer, and the stream sequence after which it will deliver.

    One that has unacknowledged messages is made anew, which is how JetStream replays in order.
    """
    stream_name, durable = stream.config.name or "", source.durable or source.own_name
    try:
        consumer = await jetstream.consumer_info(stream_name, durable)
    except NotFoundError:
        position = handed_over or max(stream.state.first_seq - 1, 0)
    else:
        if consumer.config.filter_subject != source.url.path:
            raise Down(f"the consumer {durable} exists with another filter")
        if consumer.num_waiting:
            raise Down(f"another replica is reading the consumer {durable}")
        assert consumer.ack_floor and consumer.delivered
        floor = max(consumer.ack_floor.stream_seq, (consumer.config.opt_start_seq or 1) - 1)
        position = max(floor, handed_over)
        if consumer.delivered.consumer_seq == consumer.ack_floor.consumer_seq:
            return consumer, position
        await jetstream.delete_consumer(stream_name, durable)
    config = api.ConsumerConfig(
        durable_name=durable,
        filter_subject=source.url.path,
        deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE,
        opt_start_seq=position + 1,
        ack_policy=api.AckPolicy.ALL,
        ack_wait=_ACK_WAIT_SECONDS,
        max_ack_pending=2 * BATCH_MESSAGES,
    )
    return await jetstream.add_consumer(stream_name, config), position
