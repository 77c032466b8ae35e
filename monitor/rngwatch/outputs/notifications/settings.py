"""The config's `notify` section, and the options that override it."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rngwatch.config.fields import SettingError
from rngwatch.config.notify import NotifySettings as NotifySettings
from rngwatch.config.notify import Receiver
from rngwatch.config.sections import at, mapping, read_section, refuse_unknown
from rngwatch.outputs.notifications.mqtt import OPTIONS, MqttTopic
from rngwatch.outputs.notifications.webhook import Webhook
from rngwatch.sources.base import Source
from rngwatch.sources.catalogue import parse_entry
from rngwatch.sources.mqtt.source import MqttSource
from rngwatch.support.errors import UserError

_NAME = re.compile(r"[\w. -]{1,64}")  # nothing that a metric's label would have to escape


def overridden(settings: NotifySettings, options: Mapping[str, Any]) -> NotifySettings:
    """Return the settings under `run`'s options, which replace the first receiver of each sort."""
    receivers = dict(settings.receivers)
    for sort, key in ("webhook", "webhook"), ("mqtt", "notify_mqtt"):
        try:
            if options.get(key) is not None:
                receivers[sort] = _READERS[sort]({"url": options[key]}, Path())
        except UserError as error:
            raise SettingError(key, str(error)) from None
    json_logs = options.get("json_logs", settings.json_logs)
    return replace(settings, receivers=receivers, json_logs=json_logs)


def check_against(settings: NotifySettings, sources: Iterable[Source]) -> None:
    brokers = [source for source in sources if isinstance(source, MqttSource)]
    for name, each in settings.topics.items():
        assert isinstance(each, MqttTopic)
        for source in brokers:
            if source.url.path == each.topic:
                raise UserError(f"notify: {name}: its topic is also watched, by {source.name}")
            if source.claims() & each.broker.claims():
                raise UserError(f"notify: {name}: its client_id is also that of {source.name}")


def read_notify(section: object, folder: Path) -> NotifySettings:
    given = mapping(section)
    _refuse_unknown(given, [*_READERS, "json_logs", "settle"])
    receivers: dict[str, Receiver] = {}
    for sort, read in _READERS.items():
        value = given.get(sort) or []
        for number, item in enumerate(value if isinstance(value, list) else [value], 1):
            with at(f"{sort}: entry {number}" if isinstance(value, list) else sort):
                entry = {"url": item} if isinstance(item, str) else dict(mapping(item))
                name = entry.pop("name", sort if number == 1 else f"{sort}-{number}")
                if not isinstance(name, str) or not _NAME.fullmatch(name) or name in receivers:
                    raise UserError(
                        "name: expected letters, digits, spaces or . _ -, and no two alike"
                    )
                receivers[name] = read(entry, folder)
    scalars = {key: value for key, value in given.items() if key not in _READERS}
    return NotifySettings(receivers=receivers, **read_section(scalars, [NotifySettings], folder))


def _webhook(entry: dict[str, Any], folder: Path) -> Receiver:
    _refuse_unknown(entry, [*Webhook.model_fields, "name"])
    try:
        webhook = Webhook.model_validate(entry)
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(
            f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}"
        ) from None
    webhook = webhook.model_copy(update=_anchored(webhook, folder))
    webhook.check()
    return webhook


def _mqtt(entry: dict[str, Any], folder: Path) -> Receiver:
    _refuse_unknown(entry, [*OPTIONS, "name"])
    if not str(entry.get("url")).strip().lower().startswith(("mqtt://", "mqtts://")):
        raise UserError("expected a URL such as mqtt://HOST:PORT/rngwatch/alarms")
    broker = parse_entry(entry)
    assert isinstance(broker, MqttSource)
    topic = MqttTopic(broker.model_copy(update=_anchored(broker, folder)))
    topic.check()
    return topic


def _refuse_unknown(keys: Iterable[str], known: list[str]) -> None:
    """Without a space after its colon, YAML takes a value, perhaps a secret, into the key."""
    refuse_unknown(("".join(key.partition(":")[:2]) for key in keys), known)


def _anchored(fields: Iterable[tuple[str, object]], folder: Path) -> dict[str, Path]:
    return {key: folder / value for key, value in fields if isinstance(value, Path)}


_READERS: dict[str, Callable[[dict[str, Any], Path], Receiver]] = {
    "webhook": _webhook,
    "mqtt": _mqtt,
}
