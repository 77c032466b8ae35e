"""Reads the config's `notify` section, and the options that override it."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from rngwatch.config.fields import SettingError
from rngwatch.config.notify import NotifySettings, Receiver
from rngwatch.config.sections import at, mapping, read_section
from rngwatch.outputs.notifications.apprise import read_apprise
from rngwatch.outputs.notifications.mqtt import read_topic
from rngwatch.outputs.notifications.webhook import read_webhook
from rngwatch.sources.base import Source
from rngwatch.support.errors import UserError

_NAME = re.compile(r"[\w. -]{1,64}")  # nothing that a metric's label would have to escape
_READERS: dict[str, Callable[[dict[str, Any], Path], Receiver]] = {
    "webhook": read_webhook,
    "mqtt": read_topic,
    "apprise": read_apprise,
}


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
    """Refuse a receiver that would feed a source, or throw it off its broker."""
    for (name, receiver), source in product(settings.topics.items(), sources):
        if source.topic == receiver.topic:
            raise UserError(f"notify: {name}: its topic is also watched, by {source.name}")
        if source.claims() & receiver.claims():
            raise UserError(f"notify: {name}: its client_id is also that of {source.name}")


def read_notify(section: object, folder: Path) -> NotifySettings:
    given = mapping(section)
    own = read_section(given, [NotifySettings], folder, _READERS)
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
    return NotifySettings(receivers=receivers, **own)
