"""MQTT: a stream for each topic."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from typing import ClassVar

from rngwatch.config.fields import setting
from rngwatch.config.notify import Send
from rngwatch.config.values import matching
from rngwatch.sources import topics
from rngwatch.sources.base import Intake
from rngwatch.sources.broker import BrokerSource
from rngwatch.sources.mqtt.client import MqttClient
from rngwatch.sources.mqtt.subscriber import Subscriber
from rngwatch.sources.retry import keep_trying
from rngwatch.support.errors import UserError

_SHARED_PREFIXES = ("$share/", "$queue/")


class MqttSource(BrokerSource):
    syntax: ClassVar[topics.FilterSyntax] = topics.MQTT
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

    async def connect(self, client: MqttClient) -> None:
        if self.user:
            client.paho.username_pw_set(self.user, self.read_password())
        if tls := self.client_tls():
            client.paho.tls_set_context(tls)
        await client.connect(self.url.host, self.port, self.keepalive)

    @asynccontextmanager
    async def publisher(self, client_id: str | None) -> AsyncIterator[Send]:
        client = MqttClient(client_id)
        await self.connect(client)
        with closing(client):
            yield partial(client.publish, self.topic, qos=self.qos)

    async def publish(self, messages: AsyncIterator[bytes]) -> None:
        self.require_one_topic()
        # The source's client_id would throw the daemon off the broker.
        async with self.publisher(client_id=None) as send:
            async for message in messages:
                await send(message)

    async def _consume(self, intake: Intake) -> None:
        await keep_trying(intake, Subscriber(self, intake).session)
