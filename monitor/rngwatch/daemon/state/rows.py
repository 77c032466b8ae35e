"""The daemon's objects as rows of the state file. A bad row raises ValueError or TypeError."""

import json
from dataclasses import replace
from typing import get_args

from rngwatch.analysis.alarms.alarm import Alarm, Cause, Kind, Severity
from rngwatch.analysis.predictors.boots import Start
from rngwatch.analysis.predictors.checksums import CHECKSUM_BYTES
from rngwatch.daemon.state.database import Row
from rngwatch.daemon.state.roster import Member
from rngwatch.status import Incident, IncidentEvent


def event_row(event: IncidentEvent) -> Row:
    incident = event.incident
    *alarm, causes = incident.alarm.to_dict().values()
    times = incident.onset, incident.opened, incident.cleared
    return (
        *(incident.id, incident.stream, *alarm),
        *(*times, incident.reopenings, event.change, event.time, json.dumps(causes)),
    )


def starts_text(starts: tuple[Start, ...]) -> str:
    return json.dumps([[certain, marks.hex(), sums.hex()] for certain, marks, sums in starts])


def event_from(row: Row) -> IncidentEvent:
    id, stream, kind, severity, predictor, at_bit, onset_bit, summary = row[:8]
    onset, opened, cleared, reopenings, change, changed, causes = row[8:]
    if kind not in get_args(Kind) or severity not in get_args(Severity):
        raise ValueError("not an alarm")
    alarm = Alarm(kind, severity, predictor, int(at_bit), int(onset_bit), summary)
    alarm = replace(alarm, causes=tuple(Cause(**cause) for cause in json.loads(causes)))
    times = float(onset), float(opened), None if cleared is None else float(cleared)
    return IncidentEvent(
        change, Incident(id, stream, alarm, *times, int(reopenings)), float(changed)
    )


def member_from(row: Row) -> Member:
    _, source, channel, device, retired, named = row
    are_text = all(isinstance(text, str) for text in (*row[:3], device or ""))
    if not are_text or not {retired, named} <= {0, 1}:
        raise ValueError("not a member")
    return Member(source, channel, device, bool(retired), bool(named))


def starts_from(text: str) -> tuple[Start, ...]:
    """Return a stream's starts. Those from version 1 have no checksums."""
    rows = json.loads(text)
    starts = tuple(Start(bool(certain), *map(bytes.fromhex, rest)) for certain, *rest in rows)
    if any(len(start.checksums) % CHECKSUM_BYTES for start in starts):
        raise ValueError("not a checksum")
    return starts
