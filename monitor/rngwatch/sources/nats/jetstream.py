"""Reads a JetStream consumer: pull a batch, have it judged, acknowledge it."""

import asyncio
import json
from contextlib import suppress
from datetime import datetime

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import api

from rngwatch.sources.base import Intake
from rngwatch.sources.nats.client import BATCH_MESSAGES, connected, find_stream, rewound_consumer
from rngwatch.sources.nats.source import NatsSource
from rngwatch.sources.retry import Down, stop_if_cancelled

_BATCH_BYTES = 4 * 2**20
_HEADER_ALLOWANCE = 2**16
_PULL_SECONDS = 0.2
_ANSWER_SECONDS = 3.0
_LAST_ACK_SECONDS = 2.0
_EXPIRED = "messages expired from JetStream before they were read"


class Puller:
    """A consumer's pull requests. nats-py's `fetch` cannot bound a batch in bytes."""

    def __init__(self, client: Client, consumer: api.ConsumerInfo) -> None:
        self._client = client
        self._subject = f"$JS.API.CONSUMER.MSG.NEXT.{consumer.stream_name}.{consumer.name}"
        self._inbox = client.new_inbox()
        self._max_bytes = max(_BATCH_BYTES, client.max_payload + _HEADER_ALLOWANCE)
        self._deliveries = consumer.delivered.consumer_seq if consumer.delivered else 0
        self._messages: list[Msg] = []
        self._ended = asyncio.Event()

    async def subscribe(self) -> None:
        await self._client.subscribe(self._inbox, cb=self._receive)

    async def pull(self) -> list[tuple[int, Msg]]:
        """Return the next messages, each with its stream sequence."""
        request = {
            "batch": BATCH_MESSAGES,
            "max_bytes": self._max_bytes,
            "expires": int(_PULL_SECONDS * 1e9),
        }
        self._ended.clear()
        await self._client.publish(self._subject, json.dumps(request).encode(), self._inbox)
        with suppress(TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                await self._ended.wait()
        messages, self._messages = self._messages, []
        if not messages and not self._ended.is_set():
            raise Down("the server stopped answering")
        batch = []
        for message in messages:
            sequence = message.metadata.sequence
            self._deliveries += 1
            if sequence.consumer != self._deliveries:
                raise Down("another replica is reading the same consumer")
            batch.append((sequence.stream, message))
        return batch

    async def _receive(self, message: Msg) -> None:
        # A status, which has no reply subject, ends any pull that is not filled.
        if message.reply:
            self._messages.append(message)
        if not message.reply or len(self._messages) >= BATCH_MESSAGES:
            self._ended.set()


class DurableConsumer:
    """A source's place in its stream, kept across connections so that nothing comes twice."""

    def __init__(self, source: NatsSource) -> None:
        self._source = source
        self._stream_created: datetime | None = None
        self._position = 0  # no message of ours up to this stream sequence is still to come

    async def session(self, intake: Intake) -> None:
        async with connected(self._source) as client:
            jetstream = client.jetstream(timeout=_ANSWER_SECONDS)
            stream = await find_stream(jetstream, self._source)
            if self._stream_created and stream.created != self._stream_created:
                intake.lost(None, "the server lost its JetStream stream, with any unread messages")
                self._position = 0
            self._stream_created = stream.created
            consumer, self._position = await rewound_consumer(
                jetstream, self._source, stream, self._position
            )
            puller = Puller(client, consumer)
            await puller.subscribe()
            intake.set_up(True)
            while True:
                stop_if_cancelled()
                batch = await puller.pull()
                before, stream = stream, await jetstream.stream_info(consumer.stream_name)
                if stream.created != before.created:
                    raise Down("the JetStream stream was replaced")
                self._hand_over(intake, batch, stream.state.first_seq)
                if batch:
                    await _acknowledge(intake, batch[-1][1])
                if not batch or not batch[-1][1].metadata.num_pending:
                    self._caught_up(intake, before.state.last_seq, stream.state.first_seq)

    def _hand_over(self, intake: Intake, batch: list[tuple[int, Msg]], oldest_held: int) -> None:
        # After a restart the daemon knows no stream yet, so a loss is told to each by name.
        told: set[str] | None = None
        for sequence, message in batch:
            if sequence <= self._position:
                continue
            if self._has_lost(sequence, oldest_held):
                intake.lost(None, _EXPIRED)
                told = set()
            if told is not None and message.subject not in told:
                told.add(message.subject)
                intake.lost(self._source.stream_name or message.subject, _EXPIRED)
            self._source.hand_over(intake, message.subject, message.data)
            self._position = sequence

    def _caught_up(self, intake: Intake, newest: int, oldest_held: int) -> None:
        """Move past other replicas' messages, so that their expiry is not taken for a loss."""
        if self._has_lost(newest + 1, oldest_held):
            intake.lost(None, _EXPIRED)
        self._position = max(self._position, newest)

    def _has_lost(self, sequence: int, oldest_held: int) -> bool:
        """Return whether messages before `sequence` expired unread.

        The sequence counts all subjects, so a jump is a loss only if what it skips is gone.
        """
        return min(sequence, oldest_held) > self._position + 1


async def _acknowledge(intake: Intake, last: Msg) -> None:
    """Acknowledge all up to `last` once it is judged, also when the daemon is stopping."""

    async def once_judged() -> None:
        await intake.drained()
        await last.ack_sync(_ANSWER_SECONDS)

    try:
        await once_judged()
    except asyncio.CancelledError:
        with suppress(nats.errors.Error, OSError):
            async with asyncio.timeout(_LAST_ACK_SECONDS):
                await once_judged()
        raise
