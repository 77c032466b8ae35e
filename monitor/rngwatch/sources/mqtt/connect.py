"""Connecting to an MQTT broker, in the version of the protocol that loses least."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import aiomqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from rngwatch.sources.mqtt.client import Subscriber

IN_FLIGHT = 20_000
"""Messages that the broker may have on their way. Mosquitto's own 20 would cap the rate."""


@asynccontextmanager
async def connected(
    subscriber_with: Callable[..., Subscriber], options: dict[str, Any]
) -> AsyncIterator[Subscriber]:
    """MQTT 5 if the broker takes it, since only that lets a client ask for a wide window.

    A lasting session stays with 3.1.1 and the broker's narrow window. All that is in flight comes
    again after a reconnection, and a long run of repeats would be held against the generator.
    """
    async with AsyncExitStack() as stack:
        subscriber = None
        if options["clean_session"]:
            try:
                subscriber = await stack.enter_async_context(subscriber_with(**_version_5(options)))
            except aiomqtt.MqttError as error:
                if isinstance(error.__context__, ConnectionRefusedError):
                    raise
        yield subscriber or await stack.enter_async_context(subscriber_with(**options))


def _version_5(options: dict[str, Any]) -> dict[str, Any]:
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.ReceiveMaximum = IN_FLIGHT
    return options | {
        "protocol": aiomqtt.ProtocolVersion.V5,
        "clean_session": None,
        "properties": properties,
    }
