"""One connection to an MQTT broker: paho, driven by the event loop, and read in batches."""

import asyncio
import socket
import time
from collections.abc import Callable
from typing import Any, cast

import paho.mqtt.client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from rngwatch.sources.mqtt.flow import FlowControl
from rngwatch.sources.mqtt.internals import FastPaho, Message, Refused
from rngwatch.sources.retry import Down, explain
from rngwatch.sources.sockets import CONNECT_SECONDS

IN_FLIGHT = 20_000
"""Messages that an MQTT 5 broker may have on their way. Mosquitto's own 20 would cap the rate."""
_BATCH_MESSAGES = 200
# A trickle is left to gather. The batch must stay under the number of unacknowledged messages at
# which the broker stops sending, or the pause would cap the rate.
_LEAST_WINDOW = 20  # Mosquitto's
_TRICKLE_SHARE = 0.8
_TRICKLE_BYTES = 2**17
_GATHER_SECONDS = (0.002, 0.01)
_WAIT_SECONDS = 0.02
_TICK_SECONDS = 1.0
_LOST = "the connection to the broker was lost"
_CLOSED = "the broker closed the connection without accepting it"


class MqttClient:
    """A client that makes one request at a time. Its failures are Down or OSError."""

    def __init__(
        self,
        client_id: str | None,
        receive: Callable[[Message], None] = lambda message: None,
        max_message: int = 0,
        flow: FlowControl | None = None,
        version_5: bool = False,
        lasting: bool = False,
    ) -> None:
        """The broker keeps a `lasting` session's messages while the client is away."""
        options = {"protocol": paho.MQTTv5} if version_5 else {"clean_session": not lasting}
        self.paho = FastPaho(self._take, max_message, client_id=client_id, **options)
        self._loop = asyncio.get_running_loop()
        self._answers: asyncio.Queue[Any] = asyncio.Queue()
        self._receive = receive
        self._flow = flow
        self._messages = self._numbered = self._bytes = 0  # of the present batch
        self._window = _LEAST_WINDOW  # the most messages that have come without an acknowledgement
        self._must_wait = False
        self._lasting = lasting
        self._is_accepted = False
        self.on_session: Callable[[bool], None] = lambda resumed: None
        self.unanswered: Message | None = None
        """In a lasting session the latest message, until another comes or `answer_latest`."""

    async def connect(self, host: str, port: int, keepalive: int) -> None:
        client, properties = self.paho, None
        if client.protocol == paho.MQTTv5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.ReceiveMaximum = IN_FLIGHT
        connecting = self._loop.run_in_executor(
            None, lambda: client.connect(host, port, keepalive, properties=properties)
        )
        try:
            await asyncio.shield(connecting)
        except asyncio.CancelledError:
            connecting.add_done_callback(self._close_late)
            raise
        if not (sock := client.socket()):
            raise Down(_CLOSED)
        cast(socket.socket, sock).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        tell = self._answers.put_nowait
        client.on_connect = lambda _, __, flags, code, properties: self._accepted(flags, code)
        client.on_subscribe = lambda _, __, packet_id, codes, properties: tell(codes[0])
        client.on_publish = lambda *_: tell(None)
        client.on_socket_close = lambda _, __, sock: self._forget(sock)
        client.on_socket_register_write = lambda *_: None  # so that only `_write` writes
        self._loop.add_reader(sock.fileno(), self._read)
        self._tick()
        try:
            code = await self._answer()
            if code.is_failure:
                raise Refused(code)
        except BaseException:
            self.close()
            raise

    async def subscribe(self, topic: str, qos: int) -> None:
        self.paho.subscribe(topic, qos)
        # AWS IoT refuses QoS 2 by silence.
        silence = "the broker ignored the subscription" + "; try qos=1" * (qos == 2)
        if (await self._answer(silence)).is_failure:
            raise Down("the broker refused the subscription")

    async def publish(self, topic: str, payload: bytes, qos: int) -> None:
        self.paho.publish(topic, payload, qos)
        await self._answer()

    async def until_disconnected(self) -> None:
        """Wait for the connection's end, and raise Down."""
        while True:
            await self._answer(patient=True)

    def answer_latest(self) -> None:
        if self.unanswered and self.paho.socket():
            self.paho.answer(self.unanswered.qos, self.unanswered.packet_id)
            self.unanswered = None
            self.paho.acknowledge()
            self._write()

    def close(self) -> None:
        """Say goodbye and close, without waiting for a broker that may be dead."""
        self.paho.disconnect()
        self.paho.loop_write()
        if sock := self.paho.socket():  # it did not take the goodbye
            self._forget(sock)
            sock.close()
            self.paho.loop_write()  # fails, at which paho lets go of the socket

    def _accepted(self, flags: paho.ConnectFlags, code: Any) -> None:
        # At once: the session's queued messages may follow in the same read.
        if not code.is_failure:
            self._is_accepted = True
            self.on_session(bool(flags.session_present))
        self._answers.put_nowait(code)

    def _close_late(self, connecting: asyncio.Future[Any]) -> None:
        """Close what the thread connected after its caller had been cancelled."""
        if not connecting.exception():
            self.close()

    async def _answer(
        self, silence: str = "the broker did not answer", patient: bool = False
    ) -> Any:
        self._write()
        try:
            async with asyncio.timeout(None if patient else CONNECT_SECONDS):
                answer = await self._answers.get()
        except TimeoutError:
            raise Down(silence) from None
        if isinstance(answer, Down):
            raise answer
        return answer

    def _forget(self, sock: Any) -> None:
        if sock.fileno() >= 0:
            self._loop.remove_reader(sock.fileno())
            self._loop.remove_writer(sock.fileno())
        self._answers.put_nowait(Down(_LOST if self._is_accepted else _CLOSED))

    def _tick(self) -> None:
        """Send keep-alive pings, and notice a missing answer."""
        if self.paho.loop_misc() == paho.MQTT_ERR_SUCCESS:
            self._write()
            self._loop.call_later(_TICK_SECONDS, self._tick)

    def _write(self) -> None:
        self.paho.loop_write()
        if (sock := self.paho.socket()) and self.paho.want_write():
            self._loop.add_writer(sock.fileno(), self._write)
        elif sock:
            self._loop.remove_writer(sock.fileno())

    def _take(self, message: Message) -> bool:
        """Hand a message on, and return whether the batch has room for another."""
        self._messages += 1
        self._bytes += len(message.payload)
        if flow := self._flow if message.packet_id else None:
            flow.note(message.packet_id, message.resent)
        self._receive(message)
        if message.qos:
            self._numbered += 1
            due: Message | None = message
            if self._lasting:
                due, self.unanswered = self.unanswered, message
            if due:
                self.paho.answer(due.qos, due.packet_id)
        self._must_wait = bool(flow and flow.should_wait())
        return self._messages < _BATCH_MESSAGES and not self._must_wait

    def _read(self) -> None:
        """Read a batch if the daemon has room, and settle when to read the next."""
        self._must_wait = bool(self._must_wait and self._flow and self._flow.should_wait())
        self._messages = self._numbered = self._bytes = 0
        began = time.thread_time()
        if not self._must_wait:
            try:
                self.paho.loop_read()
            except Exception as error:
                self._answers.put_nowait(error if isinstance(error, Down) else Down(explain(error)))
                self.close()
                return
            self._window = max(self._window, self._numbered)
            self.paho.acknowledge()
            self._write()
        if not (sock := self.paho.socket()):
            return
        if (pause := self._pause(time.thread_time() - began)) is None:
            self._loop.add_reader(sock.fileno(), self._read)
        else:
            self._loop.remove_reader(sock.fileno())
            self._loop.call_later(pause, self._read)

    def _pause(self, cost: float) -> float | None:
        """Return the seconds until the next read, or None to wait for data."""
        if self._must_wait:
            return _WAIT_SECONDS
        if self._messages == _BATCH_MESSAGES:
            return cost  # Or a flood would hold the GIL, and keep the analysis from running.
        if self.paho.has_more:
            return 0
        if 0 < self._messages < _TRICKLE_SHARE * self._window and self._bytes < _TRICKLE_BYTES:
            # The pause grows only above 1,000 messages a second, and lets at least 10,000 through.
            shortest, longest = _GATHER_SECONDS
            return min(max(self._messages / 1000, shortest), self._window / 10_000, longest)
        return None
