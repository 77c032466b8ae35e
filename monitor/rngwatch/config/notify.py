"""The options of `run` for notifications. Nothing heavy may be imported: `--help` reads them."""

from dataclasses import dataclass

from rngwatch.config.fields import setting


@dataclass(frozen=True)
class NotifyOptions:
    webhook: str | None = setting(None, "POST each alarm as JSON to this URL.")
    notify_mqtt: str | None = setting(None, "Publish each alarm as JSON to mqtt://HOST:PORT/TOPIC.")
    json_logs: bool = setting(False, "Log one JSON object a line, with each alarm's fields.")
