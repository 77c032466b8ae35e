"""Notifications as messages on an MQTT topic."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from rngwatch.config.fields import fields_by_key
from rngwatch.config.notify import Receiver, Send
from rngwatch.config.sections import refuse_unknown
from rngwatch.sources.catalogue import read_entry
from rngwatch.sources.mqtt.source import MqttSource
from rngwatch.support.errors import UserError

_KEYS = ["url", *(key for key in fields_by_key(MqttSource) if key != "max_message")]


@dataclass(frozen=True)
class MqttTopic(Receiver):
    """A topic to publish to. It takes the options of an MQTT source."""

    broker: MqttSource

    @property
    def topic(self) -> str:
        return self.broker.topic

    def claims(self) -> set[str]:
        return self.broker.claims()

    def check_files(self) -> None:
        self.broker.check_files()

    def session(self) -> AbstractAsyncContextManager[Send]:
        return self.broker.publisher(self.broker.client_id)


def read_topic(entry: dict[str, Any], folder: Path) -> MqttTopic:
    refuse_unknown(entry, _KEYS)
    if not str(entry.get("url")).strip().lower().startswith(("mqtt://", "mqtts://")):
        raise UserError("expected a URL such as mqtt://HOST:PORT/rngwatch/alarms")
    broker = cast(MqttSource, read_entry(entry, folder=folder)[0])
    if not broker.topic or broker.topic[0] == "$" or broker.syntax.has_wildcards(broker.topic):
        raise UserError("expected one topic, as in mqtt://HOST:PORT/rngwatch/alarms")
    if not broker.qos:
        raise UserError("qos: expected 1 or 2, since at 0 nothing confirms a delivery")
    broker.check()
    return MqttTopic(broker)
