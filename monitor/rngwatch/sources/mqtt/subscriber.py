"""A subscription across its connections, and what may have been lost between them.

A resumed session proves only that the broker has queued messages of QoS 1 and 2. It has not queued
those of QoS 0, and cannot know whether an earlier run judged what it acknowledged. So a run leaves
its latest message unacknowledged until all is judged. If it is killed before then, the next run
begins with a resent message.
"""

import asyncio
from contextlib import closing
from typing import TYPE_CHECKING

from rngwatch.sources.base import Intake
from rngwatch.sources.losses import LateLoss
from rngwatch.sources.mqtt.client import MqttClient
from rngwatch.sources.mqtt.flow import FlowControl
from rngwatch.sources.mqtt.internals import Message, Refused
from rngwatch.sources.retry import Down

if TYPE_CHECKING:
    from rngwatch.sources.mqtt.source import MqttSource

_LULL_SECONDS = 0.02
_MOST_TOPICS = 2**17
_MISSED = "the broker kept nothing that was published while rngwatch was disconnected"
_UNQUEUED = "the broker does not keep what is published at QoS 0 while rngwatch is disconnected"
_UNFINISHED = "rngwatch stopped with messages on their way, and may not have judged them all"


class Subscriber:
    """What one run knows of its subscription."""

    def __init__(self, source: "MqttSource", intake: Intake) -> None:
        self._source = source
        self._intake = intake
        self._flow = FlowControl(intake)
        self._unqueued, self._unfinished = LateLoss(intake), LateLoss(intake)
        self._at_qos_0: set[str] = set()
        self._is_first = True
        self._unanswered: Message | None = None
        self._arrived = asyncio.Event()

    async def session(self, _: Intake) -> None:
        """Read on one connection, until it fails."""
        with closing(client := await self._connect()):
            answering = asyncio.create_task(self._answer_once_judged(client))
            try:
                # Every time: a broker that restarted has forgotten us.
                await client.subscribe(self._source.topic, self._source.qos)
                self._intake.set_up(True)
                await client.until_disconnected()
            except asyncio.CancelledError:
                client.answer_latest()  # A daemon that stops judges all that it holds.
                raise
            finally:
                answering.cancel()
                self._unanswered = client.unanswered or self._unanswered

    async def _connect(self) -> MqttClient:
        """Connect in MQTT 5 if the broker takes it, since only that can ask for a wide window.

        A lasting session stays with 3.1.1. It keeps the subscriptions of earlier filters, and on
        MQTT 5 a message would come once for each that it matches.
        """
        if self._source.client_id:
            return await self._connect_with(lasting=True)
        try:
            return await self._connect_with(version_5=True)
        except Down as error:
            first = error
        try:
            return await self._connect_with()
        except (Down, OSError) as second:
            # A broker that has said why it refuses may ignore the next attempt.
            is_first_clearer = isinstance(first, Refused) and not isinstance(second, Refused)
            raise (first if is_first_clearer else second) from None

    async def _connect_with(self, **options: bool) -> MqttClient:
        source = self._source
        client = MqttClient(source.client_id, self._take, source.max_message, self._flow, **options)
        client.on_session = self._begin
        try:
            await source.connect(client)
        except Down:
            self._flow.miss_answer()
            raise
        return client

    def _begin(self, resumed: bool) -> None:
        self._flow.reconnect(resumed)
        if not resumed:
            self._unanswered = None
        if resumed:
            self._unqueued.begin(_UNQUEUED)
        if resumed and self._source.qos:
            for stream in self._at_qos_0:
                self._unqueued.tell(stream)
        else:
            self._intake.lost(None, _MISSED)

    def _take(self, message: Message) -> None:
        if message.qos:
            self._arrived.set()
            if self._is_first and message.resent:
                self._unfinished.begin(_UNFINISHED)
            self._is_first = False
            if self._unanswered and self._is_unanswered_again(message):
                return
        # The broker replays a retained message at every subscription: old bits, seen before.
        if message.retained:
            return
        self._source.hand_over(self._intake, message.topic, message.payload, message.resent)
        if self._source.client_id and message.payload:
            stream = self._source.stream_name or message.topic
            self._unfinished.tell(stream)
            if not message.qos:
                self._unqueued.tell(stream)
                if len(self._at_qos_0) < _MOST_TOPICS:
                    self._at_qos_0.add(stream)

    def _is_unanswered_again(self, message: Message) -> bool:
        """Return whether this is the message that the last connection left unacknowledged.

        No other can have its packet id meanwhile, and it comes before any that is new.
        """
        assert self._unanswered
        is_again = message == self._unanswered._replace(resent=True)
        if is_again or not message.resent:
            self._unanswered = None
        return is_again

    async def _answer_once_judged(self, client: MqttClient) -> None:
        while self._source.client_id:
            await self._arrived.wait()
            self._arrived.clear()
            await asyncio.sleep(_LULL_SECONDS)
            if not self._arrived.is_set():
                await self._intake.drained()
            if not self._arrived.is_set():
                client.answer_latest()
