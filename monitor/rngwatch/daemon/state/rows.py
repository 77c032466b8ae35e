"""Between the daemon's objects and the rows of the state file."""

import json
import os
from dataclasses import dataclass, field
from typing import get_args

from rngwatch.analysis.alarms.alarm import Alarm, Kind, Severity
from rngwatch.analysis.models.baseline.file import from_text
from rngwatch.analysis.predictors.boots import Start
from rngwatch.daemon.state.database import Row
from rngwatch.daemon.state.schema import Table
from rngwatch.status import Incident, IncidentEvent, Notification

KEY_NAME = "fingerprint key"
KEY_BYTES = 32


@dataclass
class Saved:
    """What an earlier run left. Lists have the oldest first."""

    key: bytes = field(default_factory=lambda: os.urandom(KEY_BYTES), repr=False)
    events: list[IncidentEvent] = field(default_factory=list)
    """The last of each incident."""
    baselines: dict[str, str] = field(default_factory=dict)
    starts: dict[str, tuple[Start, ...]] = field(default_factory=dict)
    undelivered: list[Notification] = field(default_factory=list)


def saved_from(tables: dict[Table, list[Row]]) -> Saved:
    """Raises ValueError or TypeError if a row makes no sense."""
    if not tables:
        return Saved()
    saved = Saved(
        events=[_event_from(row) for row in tables["incidents"]],
        baselines=dict(tables["baselines"]),
        starts={stream: _starts_from(text) for stream, text in tables["boots"]},
        undelivered=[Notification(*row) for row in tables["outbox"]],
    )
    saved.key = next((key for name, key in tables["secrets"] if name == KEY_NAME), saved.key)
    if not isinstance(saved.key, bytes) or len(saved.key) != KEY_BYTES:
        raise ValueError("not a key")
    for text in saved.baselines.values():
        from_text(text)
    return saved


def event_row(event: IncidentEvent) -> Row:
    incident = event.incident
    times = incident.onset, incident.opened, incident.cleared
    return (
        *(incident.id, incident.stream, *vars(incident.alarm).values()),
        *(*times, incident.reopenings, event.change, event.time),
    )


def starts_text(starts: tuple[Start, ...]) -> str:
    return json.dumps([[start.certain, start.fingerprints.hex()] for start in starts])


def _event_from(row: Row) -> IncidentEvent:
    id, stream, kind, severity, predictor, at_bit, onset_bit, summary = row[:8]
    onset, opened, cleared, reopenings, change, changed = row[8:]
    if kind not in get_args(Kind) or severity not in get_args(Severity):
        raise ValueError("not an alarm")
    alarm = Alarm(kind, severity, predictor, int(at_bit), int(onset_bit), summary)
    times = float(onset), float(opened), None if cleared is None else float(cleared)
    return IncidentEvent(
        change, Incident(id, stream, alarm, *times, int(reopenings)), float(changed)
    )


def _starts_from(text: str) -> tuple[Start, ...]:
    return tuple(Start(bool(certain), bytes.fromhex(marks)) for certain, marks in json.loads(text))
