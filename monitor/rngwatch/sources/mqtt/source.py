"""MQTT: a stream for each topic."""

import socket
from collections.abc import AsyncIterator
from functools import partial
from typing import Any, ClassVar

import aiomqtt

from rngwatch.config.fields import setting
from rngwatch.config.values import matching
from rngwatch.sources import topics
from rngwatch.sources.base import Intake
from rngwatch.sources.broker import BrokerSource
from rngwatch.sources.mqtt.client import QUIET, Subscriber, as_down
from rngwatch.sources.mqtt.connect import connected
from rngwatch.sources.mqtt.flow import Flow
from rngwatch.sources.retry import Down, keep_trying, stop_if_cancelled
from rngwatch.support.errors import UserError

_SHARED_PREFIXES = ("$share/", "$queue/")
_MISSED = "the broker kept nothing that was published while rngwatch was disconnected"


class MqttSource(BrokerSource):
    syntax: ClassVar[topics.Syntax] = topics.MQTT
    default_ports: ClassVar[dict[str, int]] = {"mqtt": 1883, "mqtts": 8883}

    qos: int = setting(1, between=(0, 2))
    client_id: str | None = setting(None, parse=matching(".+", "some text"))
    keepalive: int = setting(15, between=(1, 65_535))

    @property
    def topic(self) -> str:
        return self.url.path

    @property
    def outlives_daemon(self) -> bool:
        return bool(self.client_id)

    def check(self) -> None:
        super().check()
        if self.url.path.startswith(_SHARED_PREFIXES):
            raise UserError(
                "a shared subscription deals one device's messages out among its members, "
                "so none sees the whole stream; give each replica its own topics instead"
            )
        if self.has_password and not self.user:
            raise UserError("an MQTT password needs a username")

    def claims(self) -> set[str]:
        broker = f"{self.url.machine} port {self.port}"
        return {f"the client_id {self.client_id} on {broker}"} if self.client_id else set()

    def client_options(self) -> dict[str, Any]:
        """For `aiomqtt.Client`."""
        return {
            "hostname": self.url.host,
            "port": self.port,
            "username": self.user,
            "password": self.read_password(),
            "tls_context": self.client_tls(),
            "keepalive": self.keepalive,
            "identifier": self.client_id,
            # With a fixed id, the broker keeps messages for us while we are away.
            "clean_session": not self.client_id,
        }

    async def publish(self, messages: AsyncIterator[bytes]) -> None:
        self.require_one_topic()
        # The source's client_id would throw the daemon off the broker.
        options = self.client_options()
        options.update(identifier=None, clean_session=True)
        no_delay = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
        with as_down():
            async with aiomqtt.Client(logger=QUIET, socket_options=no_delay, **options) as client:
                async for message in messages:
                    await client.publish(self.topic, message, self.qos)

    async def _consume(self, intake: Intake) -> None:
        await keep_trying(intake, self._session)

    async def _session(self, intake: Intake) -> None:
        receive = partial(self.hand_over, intake)
        subscriber_with = partial(Subscriber, receive, self.max_message, Flow(intake))
        with as_down():
            async with connected(subscriber_with, self.client_options()) as subscriber:
                # Every time: a broker that restarted has forgotten us.
                (granted,) = await subscriber.subscribe(self.url.path, self.qos)
                if getattr(granted, "is_failure", False):
                    raise Down("the broker refused the subscription")
                stop_if_cancelled()
                if not (subscriber.session_resumed and self.qos):
                    intake.lost(None, _MISSED)
                intake.set_up(True)
                await subscriber.until_disconnected()
