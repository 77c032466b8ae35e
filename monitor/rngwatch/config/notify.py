"""Where alarms are sent. Nothing heavy may be imported here: `--help` reads it."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

from rngwatch.config.fields import setting
from rngwatch.config.units import parse_duration

Send = Callable[[bytes], Awaitable[None]]
"""Returns once the receiver has taken the notification. Raises Down, UserError or OSError."""


class Receiver(Protocol):
    """A place that notifications are sent to. Equal settings compare equal."""

    @property
    def topic(self) -> str:
        """The MQTT topic that it publishes to; empty if it has none."""

    def session(self) -> AbstractAsyncContextManager[Send]:
        """Return a session, which is open for as long as there is something to send."""


@dataclass(frozen=True)
class NotifyOptions:
    """The options of `run` that override the config's `notify` section."""

    webhook: str | None = setting(None, "POST each alarm as JSON to this URL.")
    notify_mqtt: str | None = setting(None, "Publish each alarm as JSON to mqtt://HOST:PORT/TOPIC.")
    json_logs: bool = setting(False, "Log one JSON object a line, with each alarm's fields.")


@dataclass(frozen=True)
class NotifySettings:
    """The config's `notify` section."""

    json_logs: bool = setting(False, "Log one JSON object a line.")
    settle: float = setting(
        600.0, "How long a fault that came back must stay away.", parse_duration
    )
    receivers: Mapping[str, Receiver] = field(default_factory=dict)
    """By a name that holds no secret: their label in logs, metrics and the state."""

    @property
    def topics(self) -> dict[str, Receiver]:
        """The receivers that publish to an MQTT topic."""
        return {name: each for name, each in self.receivers.items() if each.topic}
