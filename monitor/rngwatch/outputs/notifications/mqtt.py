"""Notifications as messages on an MQTT topic."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from rngwatch.config.notify import Send
from rngwatch.sources.mqtt.client import Subscriber, as_down
from rngwatch.sources.mqtt.source import MqttSource
from rngwatch.support.errors import UserError

OPTIONS = [
    *("url", "qos", "client_id", "keepalive"),
    *("username", "password_file", "password_env", "ca_file", "cert_file", "key_file"),
]
"""Those of an MQTT source that mean something to a publisher."""


@dataclass(frozen=True)
class MqttTopic:
    broker: MqttSource

    @property
    def topic(self) -> str:
        return self.broker.url.path

    def check(self) -> None:
        if not self.topic or self.topic[0] == "$" or self.broker.syntax.has_wildcards(self.topic):
            raise UserError("expected one topic, as in mqtt://HOST:PORT/rngwatch/alarms")
        if not self.broker.qos:
            raise UserError("qos: expected 1 or 2, since at 0 nothing confirms a delivery")
        self.broker.check()

    @asynccontextmanager
    async def session(self) -> AsyncIterator[Send]:
        options = {**self.broker.client_options(), "clean_session": True}
        with as_down():
            # It subscribes to nothing. Unlike a plain client, it leaves a dead broker at once.
            async with Subscriber(lambda topic, payload: None, 0, **options) as client:
                yield partial(client.publish, self.topic, qos=self.broker.qos)
