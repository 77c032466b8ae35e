"""The daemon's status as the API's JSON documents. docs/page.md describes each field."""

import math
from collections.abc import Container, Iterator
from dataclasses import asdict, replace
from typing import Any, get_args

from rngwatch.analysis.models.baseline.drift import drift_note
from rngwatch.daemon.timeline import Point
from rngwatch.status import (
    GateStatus,
    Incident,
    IncidentEvent,
    NoiseStatus,
    ShutReason,
    State,
    StreamStatus,
)

Document = dict[str, Any]

STATES: tuple[State, ...] = get_args(State)
_ESTIMATORS = ("nearest_neighbour", "ctw", "min_entropy")
KINDS_WORST_FIRST = ("quality", "silence", "transport")
_SEVERITIES_WORST_FIRST = ("critical", "warning")
_ENDED_SILENCES = {
    "timeout": "an earlier silence has ended",
    "no bits": "an earlier stretch of data without bits has ended",
    "rate": "an earlier stretch below the minimum rate has ended",
}
_Gravity = tuple[bool, int, int]
_NO_ALARM: _Gravity = True, len(_SEVERITIES_WORST_FIRST), 0
_WHY_SHUT: dict[ShutReason, str] = {
    "alarm": "a critical quality alarm is active",
    "warning": "a quality warning is active",
    "doubt": "the input may be misread",
    "learning": "there is no baseline to judge by yet",
    "unjudged": "its latest bytes have not been judged",
    "taken": "another stream has its pipe",
    "source_down": "its source is down",
    "no_reader": "nothing reads its pipe",
}


def worst_first(stream: StreamStatus) -> tuple[_Gravity, int, str]:
    """Return the key that sorts streams by their gravest alarm, and those without by state."""
    gravest = min((_gravity(each, stream.held) for each in stream.active), default=_NO_ALARM)
    if stream.standing and stream.standing.state == "failed":
        gravest = False, 0, 0
    return gravest, STATES.index(stream.state), stream.name


def labels(stream: StreamStatus) -> Iterator[str]:
    """Yield the words for a stream's state and alarms, by which it can be searched for."""
    yield stream.state
    yield from stream.standing.state.split() if stream.standing else ()
    for incident in stream.active:
        yield from alarm_labels(incident)


def alarm_labels(incident: Incident) -> Iterator[str]:
    alarm = incident.alarm
    yield from (alarm.kind, alarm.severity)
    if alarm.kind == "silence":
        yield from ("too", "slow") if alarm.predictor == "rate" else ("silent",)


def stream_summary(stream: StreamStatus) -> Document:
    active = sorted(stream.active, key=lambda incident: _gravity(incident, stream.held))
    alarms = [_alarm(incident, stream.held) for incident in active]
    return {
        "name": stream.name,
        "source": stream.source,
        "state": stream.state,
        "summary": alarms[0]["summary"] if alarms else _without_alarm(stream),
        "alarms": alarms,
        "standing": stream.standing and stream.standing._asdict(),
        "rate": _number(stream.rate),
        "bits": stream.progress.bits,
        "last_data": stream.last_data,
        "evidence": _number(max(stream.evidence.values(), default=None)),
        "entropy": stream.entropy
        and {name: _number(getattr(stream.entropy, name).value) for name in _ESTIMATORS},
        "coverage": _number(stream.progress.coverage),
        "learning": _number(stream.progress.learning),
        "gate": stream.gate and _gate(stream.gate),
        "noise": stream.noise and _noise(stream, stream.noise),
    }


def stream_detail(stream: StreamStatus) -> Document:
    samples = stream.entropy.samples if stream.entropy else None
    usual = stream.noise.baseline_samples if stream.noise else None
    return stream_summary(stream) | {
        "received_bytes": stream.received_bytes,
        "analysed_bytes": stream.analysed_bytes,
        "dropped_bytes": stream.dropped_bytes,
        "buffered_bytes": stream.buffered_bytes,
        "forwarded_bytes": stream.forwarded_bytes,
        "skipped_lines": stream.progress.skipped_lines,
        "assumed_format": stream.progress.assumed_format,
        "min_rate": stream.min_rate,
        "last_search": stream.progress.last_search,
        "ctw_hit_rate": _number(stream.progress.ctw_hit_rate),
        "transport_events": dict(stream.transport_events),
        "evidence_by_family": {name: _number(share) for name, share in stream.evidence.items()},
        "ideal_entropy": stream.entropy
        and {name: _number(getattr(stream.entropy, name).ideal) for name in _ESTIMATORS},
        "samples": samples and asdict(samples),
        "baseline_samples": usual and asdict(usual),
    }


def past_alarm(event: IncidentEvent, held: Container[str]) -> Document:
    ending = event.change if event.incident.cleared else None
    return _alarm(event.incident, held) | {"ending": ending}


def timeline_columns(points: list[Point]) -> Document:
    figures = {name: [_number(getattr(p, name)) for p in points] for name in Point._fields[1:]}
    return {"time": [round(point.time, 3) for point in points], **figures}


def _gravity(incident: Incident, held: Container[str]) -> _Gravity:
    """Return the key that sorts alarms worst first. Any fault that lasts is worse than one gone."""
    alarm = incident.alarm
    severity = _SEVERITIES_WORST_FIRST.index(alarm.severity)
    return incident.id in held, severity, KINDS_WORST_FIRST.index(alarm.kind)


def _alarm(incident: Incident, held: Container[str]) -> Document:
    alarm, is_held = incident.alarm, incident.id in held and incident.cleared is None
    if is_held and alarm.kind == "silence" and (ended := _ENDED_SILENCES.get(alarm.predictor)):
        alarm = replace(alarm, summary=f"{ended}, and its alarm is held in case it returns")
    return {
        "id": incident.id,
        "stream": incident.stream,
        **alarm.to_dict(),
        "onset": incident.onset,
        "opened": incident.opened,
        "cleared": incident.cleared,
        "reopenings": incident.reopenings,
        "held": is_held,
        "spans": [
            *incident.earlier_spans,
            (incident.reopened or incident.opened, incident.cleared),
        ],
    }


def _noise(stream: StreamStatus, noise: NoiseStatus) -> Document:
    def per_sample(per_bit: float | None) -> float | None:
        return _number(per_bit and per_bit * noise.sample_bits)

    entropy, (drift, words) = stream.entropy, stream.progress.drift or (None, "")
    return {
        "sample_bits": noise.sample_bits,
        "raw": not noise.is_fair,
        "entropy": entropy
        and {name: per_sample(getattr(entropy, name).value) for name in _ESTIMATORS},
        "min_entropy_low": entropy and per_sample(entropy.min_entropy.low),
        "min_entropy_high": entropy and per_sample(entropy.min_entropy.high),
        "floor": per_sample(noise.floor),
        "has_baseline": noise.has_baseline,
        "baseline_min_entropy": per_sample(noise.baseline_min_entropy),
        "drift": _number(drift and min(drift, 1)),
        "drift_note": drift_note(drift, words) if drift and stream.state != "alarm" else None,
    }


def _gate(gate: GateStatus) -> Document:
    return {
        "open": not gate.shut_for,
        "reason": gate.shut_for,
        "why": gate.shut_for and _WHY_SHUT[gate.shut_for],
        "withheld_bytes": sum(gate.withheld.values()),
        "withheld_by_reason": dict(gate.withheld),
        "waiting_bytes": gate.waiting_bytes,
    }


def _without_alarm(stream: StreamStatus) -> str:
    progress = stream.progress
    if stream.standing and stream.standing.reason:
        return f"{stream.standing.state} in the burn-in: {stream.standing.reason}"
    if stream.source_is_down:
        return "its source is down"
    if progress.learning is not None:
        return f"learning a baseline: {math.floor(100 * progress.learning)}% done"
    if stream.state == "unchecked":
        return "too few bits to judge yet" if stream.last_data else "waiting for its first data"
    if progress.coverage is not None and progress.coverage < 0.99:
        return f"no fault found; the exact tree saw {progress.coverage:.0%} of the bits"
    return "no fault found"


def _number(value: float | None) -> float | None:
    """Return the figure to six digits, more than any knows, or None for NaN, which JSON lacks."""
    return float(f"{value:.6g}") if value is not None and math.isfinite(value) else None
