"""An aiomqtt client that is cheap for each message.

aiomqtt wakes the loop for each packet and again for its acknowledgement, and makes two tasks for
each message taken from its unbounded queue. This subclass reads in batches and has no queue. It
overrides private hooks, which is one reason why the major version of aiomqtt is pinned.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import aiomqtt
import paho.mqtt.client as paho
from paho.mqtt.enums import MQTTErrorCode

from rngwatch.sources.mqtt.flow import Flow
from rngwatch.sources.mqtt.packets import ReadAhead, after_properties
from rngwatch.sources.retry import Down, explain

_PUBACK = b"\x40\2"
_BATCH_MESSAGES = 200
_BATCH_BYTES = 2**20
# A trickle is left to gather. The batch must stay under the 20 unacknowledged messages at which
# Mosquitto stops sending, or the pause would cap the rate.
_TRICKLE_MESSAGES = 16
_TRICKLE_BYTES = 2**16
_GATHER_SECONDS = 0.002
_WAIT_SECONDS = 0.02

# The libraries' log lines quote topics and exceptions; the source reports failures itself.
QUIET = logging.Logger("mqtt", logging.CRITICAL + 1)


@contextmanager
def as_down() -> Iterator[None]:
    try:
        yield
    except aiomqtt.MqttCodeError as error:
        raise Down(f"the broker said: {error.rc}") from None
    except aiomqtt.MqttError as error:
        cause = error.__context__
        raise Down(explain(cause) if cause else "the connection to the broker was lost") from None


class Subscriber(aiomqtt.Client):
    def __init__(
        self,
        receive: Callable[[str, bytes], None],
        max_message: int,
        flow: Flow | None = None,
        **options: Any,
    ) -> None:
        super().__init__(logger=QUIET, **options)
        self._client.disable_logger()
        self._ahead = ReadAhead(self._client, max_message)
        self._answers = bytearray()
        self._client._handle_publish = self._read_publish  # type: ignore[method-assign]
        self.session_resumed = False
        self._receive = receive
        self._flow = flow
        self._messages = self._bytes = 0
        self._reading = self._left = self._must_wait = False

    async def __aenter__(self) -> "Subscriber":
        try:
            await super().__aenter__()
        except BaseException:
            self._leave()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._leave()

    async def until_disconnected(self) -> None:
        await asyncio.wait([self._disconnected])
        raise Down("the connection to the broker was lost")

    def _leave(self) -> None:
        """Say goodbye and close, without waiting for a broker that may be dead."""
        self._left = True
        if self._client.socket():
            self._client.disconnect()
            self._client.loop_write()
            self._client._sock_close()
        if self._disconnected.done():
            self._disconnected.exception()  # or asyncio logs it as never retrieved

    def _on_connect(self, client: paho.Client, userdata: Any, flags: Any, *more: Any) -> None:
        self.session_resumed = flags.session_present
        super()._on_connect(client, userdata, flags, *more)

    def _read_publish(self) -> MQTTErrorCode:
        """In place of paho's reader, which copies a payload five times and builds large tables."""
        client = self._client
        flags, packet = client._in_packet["command"], client._in_packet["packet"]
        qos, packet_id = flags >> 1 & 3, 0
        if qos > 1:
            return paho.Client._handle_publish(client)
        topic_end = at = 2 + int.from_bytes(packet[:2])
        if qos:
            packet_id, at = int.from_bytes(packet[at : at + 2]), at + 2
        if client.protocol == paho.MQTTv5:
            at = after_properties(packet, at)
        payload = bytes(memoryview(packet)[at:])
        self._take(packet[2:topic_end], payload, packet_id, retained=bool(flags & 1))
        if qos:
            self._answers += _PUBACK + packet_id.to_bytes(2)
        return paho.MQTT_ERR_SUCCESS

    def _on_message(self, client: paho.Client, userdata: Any, message: paho.MQTTMessage) -> None:
        self._take(message._topic, bytes(message.payload), message.mid, message.retain)

    def _take(
        self, topic: bytes | bytearray, payload: bytes, packet_id: int, retained: bool
    ) -> None:
        self._messages += 1
        self._bytes += len(payload)
        if flow := self._flow if packet_id else None:
            flow.note(packet_id)
        # The broker replays a retained message at every subscription: old bits, seen before.
        if not retained:
            self._receive(topic.decode(errors="backslashreplace"), payload)
        self._must_wait = bool(flow and flow.should_wait())

    def _on_socket_open(self, client: paho.Client, userdata: Any, sock: Any) -> None:
        """Called in the thread that connects."""
        self._loop.call_soon_threadsafe(self._start)

    def _on_socket_register_write(self, client: paho.Client, userdata: Any, sock: Any) -> None:
        if not self._reading:
            self._loop.call_soon_threadsafe(self._write_when_possible)

    def _start(self) -> None:
        if self._left:
            self._leave()
        elif self._client.socket():
            self._misc_task = self._loop.create_task(self._misc_loop())
            self._watch()

    def _watch(self) -> None:
        if sock := self._client.socket():
            self._loop.add_reader(sock.fileno(), self._read)
            if self._ahead.has_more:
                self._loop.call_soon(self._read)

    def _resume(self) -> None:
        self._must_wait = bool(not self._left and self._flow and self._flow.should_wait())
        if self._must_wait:
            self._loop.call_later(_WAIT_SECONDS, self._resume)
        else:
            self._watch()

    def _write_when_possible(self) -> None:
        if (sock := self._client.socket()) and self._client.want_write():
            self._loop.add_writer(sock.fileno(), self._client.loop_write)

    def _read(self) -> None:
        if self._must_wait:
            return
        self._messages = self._bytes = 0
        self._reading = True
        try:
            self._read_batch()
            self._acknowledge()
            self._client.loop_write()
        except Exception as error:
            if not self._disconnected.done():
                self._disconnected.set_exception(error)
        finally:
            self._reading = False
        self._write_when_possible()
        sock = self._client.socket()
        if sock and self._must_wait:
            self._loop.remove_reader(sock.fileno())
            self._resume()
        elif self._ahead.has_more:
            self._loop.call_soon(self._read)
        elif sock and 0 < self._messages < _TRICKLE_MESSAGES and self._bytes < _TRICKLE_BYTES:
            self._loop.remove_reader(sock.fileno())
            self._loop.call_later(_GATHER_SECONDS, self._watch)

    def _read_batch(self) -> None:
        while self._client.socket():
            before = self._messages
            self._client.loop_read()
            is_full = self._messages >= _BATCH_MESSAGES or self._bytes >= _BATCH_BYTES
            if (
                is_full
                or self._must_wait
                or (self._messages == before and not self._ahead.has_more)
            ):
                return

    def _acknowledge(self) -> None:
        """A whole batch in one write."""
        if self._answers and self._client.socket():
            self._client._packet_queue(paho.PUBACK, bytes(self._answers), 0, 1)
        self._answers.clear()
