"""Where alarms are sent. Nothing heavy may be imported here: `--help` reads it."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import field

from rngwatch.config.fields import Settings, setting
from rngwatch.config.units import parse_duration

REOPEN_WITHIN = 600.0
"""Seconds within which a fault that returns reopens its incident."""

Send = Callable[[bytes], Awaitable[None]]
"""Returns once the receiver has taken the notification. Raises Down, UserError or OSError."""


class Receiver:
    """A place that notifications are sent to. Equal settings compare equal."""

    @property
    def topic(self) -> str:
        """The MQTT topic that it publishes to; or empty."""
        return ""

    @property
    def gather_seconds(self) -> float:
        """The lull after which it takes all that waits, as one JSON array; 0 to take each alone."""
        return 0.0

    def claims(self) -> set[str]:
        """Return phrases for what no source may use."""
        return set()

    def check_files(self) -> None:
        """Raise UserError if a file that it needs only once it sends cannot be read."""

    def session(self) -> AbstractAsyncContextManager[Send]:
        """Return a session, which is open for as long as there is something to send."""
        raise NotImplementedError


class NotifyOptions(Settings):
    """The options of `run` that override the config's `notify` section."""

    webhook: str | None = setting(None, "POST each alarm as JSON to this URL.", secret=True)
    notify_mqtt: str | None = setting(
        None, "Publish each alarm as JSON to mqtt://HOST:PORT/TOPIC.", secret=True
    )
    json_logs: bool = setting(False, "Log one JSON object a line, with each alarm's fields.")


class NotifySettings(Settings):
    """The config's `notify` section."""

    json_logs: bool = setting(False, "Log one JSON object a line.")
    settle: float = setting(
        REOPEN_WITHIN, "How long a fault that came back must stay away.", parse_duration
    )
    receivers: Mapping[str, Receiver] = field(default_factory=dict)
    """The receivers, by a name that holds no secret: a label in logs, metrics and the state."""

    @property
    def topics(self) -> dict[str, Receiver]:
        """The receivers that publish to an MQTT topic."""
        return {name: each for name, each in self.receivers.items() if each.topic}
