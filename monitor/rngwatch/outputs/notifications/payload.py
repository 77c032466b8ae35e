"""What a notification says. docs/notifications.md describes each field."""

import socket
from datetime import UTC, datetime

from rngwatch.outputs.notifications.chat import inert
from rngwatch.status import IncidentEvent

VERSION = 1
_HOST = socket.gethostname()


def payload(event: IncidentEvent) -> dict[str, object]:
    incident, alarm = event.incident, event.incident.alarm
    text = (
        f"{incident.stream}: {alarm.kind} alarm {event.change} ({alarm.severity}): {alarm.summary}"
    )
    return {
        "version": VERSION,
        "id": f"{incident.id}-{incident.reopenings}-{event.change}",
        "event": event.change,
        "time": timestamp(event.time),
        "host": _HOST,
        "incident": incident.id,
        "active": incident.cleared is None,
        "stream": incident.stream,
        **alarm.to_dict(),
        "onset": timestamp(incident.onset),
        "opened": timestamp(incident.opened),
        "cleared": None if incident.cleared is None else timestamp(incident.cleared),
        "reopenings": incident.reopenings,
        "text": inert(text),
    }


def timestamp(unix: float) -> str:
    """Return the time as RFC 3339, in UTC."""
    return datetime.fromtimestamp(unix, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
