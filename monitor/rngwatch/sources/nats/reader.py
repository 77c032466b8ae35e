"""Reads one JetStream stream: pull a batch, have it judged, acknowledge it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import nats.errors

from rngwatch.sources.base import Intake
from rngwatch.sources.losses import LateLoss
from rngwatch.sources.nats import api
from rngwatch.sources.nats.api import Json
from rngwatch.sources.nats.consumer import Claim, Consumer, Taken, claim_in, subjects_in
from rngwatch.sources.nats.pulling import Delivery, Puller, read_again
from rngwatch.sources.nats.source import OWN_PREFIX, NatsSource
from rngwatch.sources.retry import Down, stop_if_cancelled

_SETTLE_SECONDS = 0.1
"""Replicas that start together both claim. This lets the last claim land before either is up."""
_PARTING_SECONDS = 2.0
_EXPIRED = "messages expired or were deleted from JetStream before they were read"
_STREAM_LOST = "the server lost its JetStream stream, with any unread messages"
_PLACE_LOST = "the JetStream stream or its consumer is new, so messages may have been lost"


class StreamReader:
    """A source's place in one stream, kept across connections so that nothing comes twice.

    Places are stream sequences, which count the messages of all subjects.
    """

    def __init__(self, source: NatsSource, intake: Intake, reader: str) -> None:
        self._source = source
        self._intake = intake
        self._reader = reader
        self._late_loss = LateLoss(intake)
        self._stream: Json = {}
        self._subjects: set[str] = set()  # all that it has had, as their messages stay
        self._position = 0  # no message of ours up to here is still to come
        self._resent = 0  # another run may have had any message up to here
        self._has_claimed = False

    async def read(self, consumer: Consumer, on_batch: Callable[[], None]) -> None:
        """Read until something fails. `on_batch` is called whenever the consumer proves to work."""
        await self._look_at_stream(consumer)
        info = await self._claim(consumer)
        try:
            await self._read_unacknowledged(consumer, info, on_batch)
            await self._read_new(consumer, info, on_batch)
        except asyncio.CancelledError:
            with suppress(nats.errors.Error, OSError, Down, Taken):
                async with asyncio.timeout(_PARTING_SECONDS):
                    await self._part(consumer)
            raise

    def forget_stream(self) -> None:
        """Report the stream as lost, if one had been seen."""
        if self._stream:
            self._lose(_STREAM_LOST)
        self._stream, self._position, self._resent, self._has_claimed = {}, 0, 0, False

    async def _look_at_stream(self, consumer: Consumer) -> None:
        name = consumer.stream
        if name.startswith(OWN_PREFIX) and name != self._source.own_name:
            raise Down(
                f"the filter overlaps that of the JetStream stream {name}; delete it if unused"
            )
        stream = await api.ask(consumer.client, f"STREAM.INFO.{name}")
        if stream["config"]["retention"] != "limits":
            raise Down(f"the JetStream stream {name} must have the retention policy 'limits'")
        if self._stream and (
            stream["created"] != self._stream["created"]
            or stream["state"]["last_seq"] < self._position
        ):
            self.forget_stream()
            raise Down(f"the JetStream stream {name} was replaced")
        self._stream = stream
        self._subjects.update(subjects_in(stream))

    async def _claim(self, consumer: Consumer) -> Json:
        """Make the consumer ours, take up its place, and return its state."""
        info = await consumer.info()
        earlier = claim_in(info) if info else None
        if info and earlier and earlier.reader == self._reader and self._has_claimed:
            return info
        self._has_claimed = False
        await self._look_at_stream(consumer)
        is_new = not (earlier or (info and info["delivered"]["consumer_seq"]))
        if is_new and not self._position:
            self._intake.lost_since_last_run(self._may_hold, _PLACE_LOST)
        if info:
            self._position = max(self._position, self._acknowledged(info, earlier))
            self._resent = max(self._resent, earlier.resent if earlier else 0)
            info = await consumer.write(info["config"], self._own_claim())
        else:
            # Nothing tells what was read through a consumer that has been deleted.
            self._position = self._position or max(self._oldest_held - 1, 0)
            self._resent = self._stream["state"]["last_seq"]
            info = await consumer.create(self._own_claim())
        if info["delivered"]["consumer_seq"]:
            self._resent = max(self._resent, info["delivered"]["stream_seq"])
        self._has_claimed = True
        await asyncio.sleep(_SETTLE_SECONDS)
        return info

    def _acknowledged(self, info: Json, earlier: Claim | None) -> int:
        """Return the place up to which earlier readers have judged."""
        floor: int = info["ack_floor"]["stream_seq"]
        if earlier:
            # The server also raises the floor past messages that expire or are purged.
            return max(earlier.judged, floor if floor >= self._oldest_held else 0)
        if not info["delivered"]["consumer_seq"]:
            start = info["config"].get("opt_start_seq")
            return int(start - 1 if start else info["delivered"]["stream_seq"])
        return int(max(floor, info["config"].get("opt_start_seq", 1) - 1))

    def _own_claim(self) -> Claim:
        return Claim(self._reader, self._position, self._resent)

    async def _still_ours(self, consumer: Consumer) -> Json:
        """Return the consumer's state, if nobody has deleted or claimed it."""
        if not (info := await consumer.info()):
            raise Down(f"the consumer {consumer.name} was deleted")
        if not (claim := claim_in(info)):
            raise Down(f"the consumer {consumer.name} was replaced")
        if claim.reader != self._reader:
            raise Taken(consumer.name)
        return info

    async def _read_unacknowledged(
        self, consumer: Consumer, info: Json, on_batch: Callable[[], None]
    ) -> None:
        """Read what went to a reader or a connection that ended before it had acknowledged."""
        after = min(self._position, info["ack_floor"]["stream_seq"])
        if not info["num_ack_pending"]:
            after = self._position
        while batch := await read_again(consumer, info, after):
            await self._still_ours(consumer)
            await self._look_at_stream(consumer)
            on_batch()
            await self._judge(consumer, info, batch)
            after = batch[-1].sequence

    async def _read_new(self, consumer: Consumer, info: Json, on_batch: Callable[[], None]) -> None:
        puller, stalls = Puller(consumer, info), 0
        async with puller.listening():
            while True:
                stop_if_cancelled()
                newest = self._stream["state"]["last_seq"]
                batch = await puller.pull(info["config"])
                info = await self._still_ours(consumer)
                await self._look_at_stream(consumer)
                is_in_step = info["delivered"]["consumer_seq"] == puller.deliveries
                is_full = info["num_ack_pending"] >= info["config"].get("max_ack_pending", 0) > 0
                # Once is no proof: the messages may be on their way.
                stalls = stalls + 1 if not batch and (is_full or not is_in_step) else 0
                if stalls > 1:
                    raise Down(f"the consumer {consumer.name} delivered messages elsewhere")
                on_batch()
                await self._judge(consumer, info, batch)
                # The server's own count says that nothing is left, never the way a pull ended.
                if is_in_step and not info["num_pending"]:
                    self._check_jump(newest + 1)
                    self._position = max(self._position, newest)

    async def _judge(self, consumer: Consumer, info: Json, batch: list[Delivery]) -> None:
        """Hand over what is new, and acknowledge all once it is judged, also when stopping."""
        covers, subjects = self._source.syntax.covers, self._source.url.path
        is_filtered = info["config"].get("filter_subject") == subjects
        for message in batch:
            if message.sequence > self._position:
                self._check_jump(message.sequence)
                if is_filtered or covers(subjects, message.subject):
                    self._hand_over(message)
                self._position = message.sequence
        if info["config"]["ack_policy"] == "all":
            batch = sorted(batch)[-1:]
        if not batch:
            return
        try:
            await self._acknowledge(consumer, batch)
        except asyncio.CancelledError:
            with suppress(nats.errors.Error, OSError):
                async with asyncio.timeout(_PARTING_SECONDS):
                    await self._acknowledge(consumer, batch)
            raise

    async def _acknowledge(self, consumer: Consumer, batch: list[Delivery]) -> None:
        await self._intake.drained()
        for message in batch[:-1]:
            await consumer.client.publish(message.ack_subject)
        await consumer.client.request(batch[-1].ack_subject, timeout=api.ANSWER_SECONDS)

    async def _part(self, consumer: Consumer) -> None:
        """Leave our place in the claim, so that what expires behind it is no loss to the next."""
        await self._intake.drained()
        info = await self._still_ours(consumer)
        await consumer.write(info["config"], self._own_claim())

    def _hand_over(self, message: Delivery) -> None:
        resent = message.redelivered or message.sequence <= self._resent
        self._source.hand_over(self._intake, message.subject, message.payload, resent)
        if message.payload:
            self._late_loss.tell(self._source.stream_name or message.subject)

    def _check_jump(self, sequence: int) -> None:
        """Report a loss if any of our messages before `sequence` is gone unread.

        In a stream that has other subjects too, a jump is a loss only if what it skips is gone.
        """
        if sequence <= self._position + 1:
            return
        covers, subjects = self._source.syntax.covers, self._stream["config"].get("subjects", ())
        is_all_ours = all(covers(self._source.url.path, each) for each in subjects)
        if is_all_ours or self._oldest_held > self._position + 1:
            self._lose(_EXPIRED)

    def _lose(self, reason: str) -> None:
        self._intake.lost_among(self._may_hold, reason)
        self._late_loss.begin(reason)

    def _may_hold(self, stream: str) -> bool:
        """Return whether the messages of one of the source's streams may be in this one."""
        subject = self._source.url.path if self._source.stream_name else stream
        return any(self._source.syntax.overlap(each, subject) for each in self._subjects)

    @property
    def _oldest_held(self) -> int:
        return int(self._stream["state"]["first_seq"])
