"""Publishes a simulated stream to the URL that a source reads."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import aclosing

import aiomqtt

from rngwatch.simulation.pieces import pieces
from rngwatch.sources.broker import BrokerSource
from rngwatch.sources.catalogue import parse_entry
from rngwatch.sources.model import SourceModel
from rngwatch.sources.mqtt.client import QUIET, as_down
from rngwatch.sources.mqtt.source import MqttSource
from rngwatch.sources.nats.source import NatsSource
from rngwatch.sources.reading import Chunks, paced, read_size
from rngwatch.sources.retry import Down, explain
from rngwatch.sources.sockets import CONNECT_SECONDS, resolve
from rngwatch.sources.tcp import TcpListener
from rngwatch.sources.udp import UdpListener
from rngwatch.sources.unix import UnixListener
from rngwatch.support.errors import UserError

MESSAGE_BYTES = 2**16
DATAGRAM_BYTES = 1024  # fits any path's MTU
DATAGRAM_RATE = 1e7  # nothing holds a UDP sender back
_LARGEST_DATAGRAM = 65_507


async def publish(url: str, chunks: Iterator[bytes], rate: float | None, size: int | None) -> None:
    target = parse_entry({"url": url})
    usual = MESSAGE_BYTES
    if isinstance(target, UdpListener):
        usual, rate = DATAGRAM_BYTES, rate or DATAGRAM_RATE
    messages = paced(pieces(chunks, size or min(usual, read_size(rate))), rate)
    try:
        async with aclosing(messages):
            await _send(target, messages, size)
    except (Down, OSError) as error:
        raise UserError(f"cannot send to {target.name}: {explain(error)}") from None


async def _send(target: SourceModel, messages: Chunks, size: int | None) -> None:
    url = target.url
    if not isinstance(target, TcpListener):
        target.check()
    if isinstance(target, BrokerSource) and target.syntax.has_wildcards(url.path):
        raise UserError("a message needs one topic, without wildcards")
    match target:
        case TcpListener():
            target.require_host_and_port()
            async with asyncio.timeout(CONNECT_SECONDS):
                _, writer = await asyncio.open_connection(
                    url.host, url.port, ssl=target.client_tls()
                )
            await _write(writer, messages)
        case UnixListener():
            await _write((await asyncio.open_unix_connection(url.path))[1], messages)
        case UdpListener():
            if size and size > _LARGEST_DATAGRAM:
                raise UserError(f"a datagram holds at most {_LARGEST_DATAGRAM:,} bytes")
            await _to_udp(target, messages)
        case MqttSource():
            await _to_mqtt(target, messages)
        case NatsSource():
            await _to_nats(target, messages)
        case _:
            raise UserError("expected a file, or a tcp, tls, udp, unix, mqtt or nats URL")


async def _write(writer: asyncio.StreamWriter, messages: Chunks) -> None:
    try:
        async for message in messages:
            writer.write(message)
            await writer.drain()
    finally:
        writer.close()
    await writer.wait_closed()


async def _to_udp(target: UdpListener, messages: Chunks) -> None:
    family, address = await resolve(target.url, socket.SOCK_DGRAM)
    with socket.socket(family, socket.SOCK_DGRAM) as sender:
        sender.connect(address)
        async for message in messages:
            sender.send(message)


async def _to_mqtt(target: MqttSource, messages: Chunks) -> None:
    # The source's client_id would throw the daemon off the broker.
    options = target.client_options()
    options.update(identifier=None, clean_session=True)
    no_delay = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
    with as_down():
        async with aiomqtt.Client(logger=QUIET, socket_options=no_delay, **options) as client:
            async for message in messages:
                await client.publish(target.url.path, message, target.qos)


async def _to_nats(target: NatsSource, messages: Chunks) -> None:
    from nats.js.errors import NoStreamResponseError

    from rngwatch.sources.nats.client import connected

    async with connected(target) as client:
        jetstream = client.jetstream()
        try:
            async for message in messages:
                await jetstream.publish(target.url.path, message)
        except NoStreamResponseError:
            raise Down("no JetStream stream holds this subject; start the daemon first") from None
