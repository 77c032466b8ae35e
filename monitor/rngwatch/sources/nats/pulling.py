"""A consumer's messages, in batches that are bounded in bytes, which nats-py's `fetch` is not."""

import asyncio
import base64
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

import nats.errors
from nats.aio.msg import Msg

from rngwatch.sources.nats import api
from rngwatch.sources.nats.api import Json
from rngwatch.sources.nats.consumer import BATCH_MESSAGES, Consumer
from rngwatch.sources.retry import Down

_BATCH_BYTES = 4 * 2**20
_HEADER_ALLOWANCE = 2**16
_PULL_SECONDS = 0.2
_GRACE_SECONDS = 0.3
_MOST_UNANSWERED = 4
"""The server may drop a pull without a word if it expires just as a message comes."""
_FULL = "409 Message Size Exceeds MaxBytes"
_ORDINARY_ENDS = ("404 ", "408 ", _FULL)


class Delivery(NamedTuple):
    sequence: int
    """Its place in the JetStream stream."""
    subject: str
    payload: bytes
    ack_subject: str
    redelivered: bool = False


class Puller:
    """The pulls of one consumer. After any failure it is of no more use."""

    def __init__(self, consumer: Consumer, info: Json) -> None:
        self.deliveries: int = info["delivered"]["consumer_seq"]
        self._consumer = consumer
        self._client = consumer.client
        self._inbox = self._client.new_inbox()
        self._messages: list[Msg] = []
        self._status = ""
        self._wanted = self._unanswered = 0
        self._ended = asyncio.Event()

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        # A batch bounds what waits. Past its own limit of bytes, the library would drop messages.
        subscription = await self._client.subscribe(
            self._inbox, cb=self._receive, pending_bytes_limit=2**31
        )
        try:
            yield
        finally:
            with suppress(nats.errors.Error):
                await subscription.unsubscribe()

    async def pull(self, config: Json) -> list[Delivery]:
        """Return the next messages, within the limits that the consumer's `config` sets."""

        def within(wish: float, *limits: str) -> int:
            return int(min([wish, *(config[key] for key in limits if config.get(key, 0) > 0)]))

        most_bytes = max(_BATCH_BYTES, self._client.max_payload + _HEADER_ALLOWANCE)
        request = {
            "batch": within(BATCH_MESSAGES, "max_batch", "max_ack_pending"),
            "max_bytes": within(most_bytes, "max_bytes"),
            "expires": within(_PULL_SECONDS * 1e9, "max_expires"),
        }
        self._wanted, self._status = request["batch"], ""
        self._ended.clear()
        subject = f"$JS.API.CONSUMER.MSG.NEXT.{self._consumer.stream}.{self._consumer.name}"
        await self._client.publish(subject, json.dumps(request).encode(), self._inbox)
        with suppress(TimeoutError):
            async with asyncio.timeout(_PULL_SECONDS + _GRACE_SECONDS):
                await self._ended.wait()
        messages, self._messages = self._messages, []
        if self._status and not self._status.startswith(_ORDINARY_ENDS):
            raise Down(f"JetStream ended a pull with: {self._status}")
        if not messages and self._status == _FULL:
            raise Down(f"a message is over the max_bytes of the consumer {self._consumer.name}")
        self._unanswered = 0 if messages or self._status else self._unanswered + 1
        if self._unanswered > _MOST_UNANSWERED:
            raise Down(f"the consumer {self._consumer.name} does not answer")
        return [self._in_turn(message) for message in messages]

    def _in_turn(self, message: Msg) -> Delivery:
        metadata = message.metadata
        self.deliveries += 1
        if metadata.sequence.consumer != self.deliveries:
            raise Down(f"the consumer {self._consumer.name} delivered messages elsewhere")
        sequence, again = metadata.sequence.stream, metadata.num_delivered > 1
        return Delivery(sequence, message.subject, message.data, message.reply, again)

    async def _receive(self, message: Msg) -> None:
        # A status, which has no reply subject, ends any pull that is not filled.
        if message.reply:
            self._messages.append(message)
        else:
            headers = message.headers or {}
            self._status = f"{headers.get('Status')} {headers.get('Description', '')}"
            # This one follows a full batch, and so may come during the next pull.
            if self._status == "409 Batch Completed":
                self._status = ""
                return
        if not message.reply or len(self._messages) >= self._wanted:
            self._ended.set()


async def read_again(consumer: Consumer, info: Json, after: int) -> list[Delivery]:
    """Return a batch of the messages past `after` that the consumer has already delivered.

    They are read from the stream, in order. The consumer would resend them after newer ones.
    """
    batch, size, delivered = list[Delivery](), 0, info["delivered"]
    request = f"STREAM.MSG.GET.{consumer.stream}"
    subjects = consumer.subjects
    while after < delivered["stream_seq"] and size < _BATCH_BYTES and len(batch) < BATCH_MESSAGES:
        found = await api.look_up(
            consumer.client, request, api.NO_MESSAGE, seq=after + 1, next_by_subj=subjects
        )
        if not found or (after := found["message"]["seq"]) > delivered["stream_seq"]:
            break
        payload = base64.b64decode(found["message"].get("data", ""))
        # The fields: the delivery count, both sequences, the time, and how many messages wait.
        fields = f"1.{after}.{delivered['consumer_seq']}.0.0"
        ack_subject = f"$JS.ACK.{consumer.stream}.{consumer.name}.{fields}"
        batch.append(Delivery(after, found["message"]["subject"], payload, ack_subject))
        size += len(payload)
    return batch
