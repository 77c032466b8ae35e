"""A snapshot in Prometheus's text format.

The lines are written here, with each stream's label escaped once. prometheus_client escapes and
sorts the labels of every sample, which at thousands of streams is most of a scrape's time.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from itertools import product
from typing import Generic, NamedTuple, TypeVar, get_args

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from rngwatch.analysis.alarms.alarm import Kind, Severity
from rngwatch.status import (
    ReceiverStatus,
    ShutReason,
    Snapshot,
    SourceStatus,
    State,
    StreamStatus,
    WriterStatus,
)

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Subject = TypeVar("Subject")
Samples = Sequence[str]
"""The ends of lines: each has a comma, its labels beyond its subject's, a brace and its value."""

_KINDS, _SEVERITIES, _STATES = get_args(Kind), get_args(Severity), get_args(State)
_SHUT_REASONS = get_args(ShutReason)
_ESTIMATORS = ("nearest_neighbour", "ctw", "min_entropy")
_NUMBERS = (int, float)
_VERSION = version("rngwatch")


class Metric(NamedTuple, Generic[Subject]):
    """A counter if its name ends in `_total`, else a gauge. None leaves the series out."""

    name: str
    help: str
    read: Callable[[Subject], Samples | float | None]


@cache
def _alarms_active(active: tuple[tuple[Kind, Severity], ...]) -> Samples:
    return [
        f',kind="{kind}",severity="{severity}"}} {int((kind, severity) in active)}\n'
        for kind, severity in product(_KINDS, _SEVERITIES)
    ]


def _entropies(stream: StreamStatus) -> Iterator[tuple[str, float]]:
    for estimator in _ESTIMATORS if stream.entropy else ():
        if (value := getattr(stream.entropy, estimator).value) is not None:
            yield estimator, float(value)


def _entropy_per_sample(stream: StreamStatus) -> Samples:
    if not stream.noise:
        return []
    return _by("estimator", ((by, _per_sample(stream, value)) for by, value in _entropies(stream)))


def _min_entropy_bounds(stream: StreamStatus) -> Samples:
    if not (stream.entropy and stream.noise):
        return []
    ends = {"low": stream.entropy.min_entropy.low, "high": stream.entropy.min_entropy.high}
    return _by("bound", ((end, _per_sample(stream, x)) for end, x in ends.items() if x is not None))


def _per_sample(stream: StreamStatus, per_bit: float) -> float:
    return round(float(per_bit) * (stream.noise.sample_bits if stream.noise else 1), 6)


def _by(label: str, values: Iterable[tuple[str, float]]) -> Samples:
    return [f',{label}="{key}"}} {value}\n' for key, value in values]


@cache
def _one_of(label: str, choices: tuple[str, ...], chosen: str | None) -> Samples:
    return _by(label, ((each, int(each == chosen)) for each in choices))


def _by_kind(counts: Mapping[Kind, int]) -> Samples:
    if not counts:
        return _one_of("kind", _KINDS, None)
    return _by("kind", ((kind, counts.get(kind, 0)) for kind in _KINDS))


STREAM_METRICS: list[Metric[StreamStatus]] = [
    Metric("received_bytes_total", "Bytes that arrived.", lambda s: s.received_bytes),
    Metric(
        "analysed_bytes_total", "Received bytes that were analysed.", lambda s: s.analysed_bytes
    ),
    Metric("dropped_bytes_total", "Received bytes that were not.", lambda s: s.dropped_bytes),
    Metric("buffered_bytes", "Received bytes that still wait.", lambda s: s.buffered_bytes),
    Metric("decoded_bytes_total", "Bytes of decoded output.", lambda s: s.progress.bits // 8),
    Metric(
        "exact_bytes_total",
        "Decoded bytes that the exact tree saw.",
        lambda s: s.progress.exact_bits // 8,
    ),
    Metric(
        "exact_coverage_ratio",
        "Share of the output that the exact tree saw.",
        lambda s: s.progress.coverage,
    ),
    Metric(
        "forwarded_bytes_total",
        "Decoded bytes that the gate passed on.",
        lambda s: s.forwarded_bytes,
    ),
    Metric(
        "withheld_bytes_total",
        "Decoded bytes that the gate kept back.",
        lambda s: _by("reason", s.gate.withheld.items()) if s.gate else None,
    ),
    Metric(
        "gate_open",
        "1 while the gate passes bytes on.",
        lambda s: int(not s.gate.shut_for) if s.gate else None,
    ),
    Metric(
        "gate_shut",
        "1 for the reason that the gate is shut for.",
        lambda s: _one_of("reason", _SHUT_REASONS, s.gate.shut_for) if s.gate else None,
    ),
    Metric(
        "gate_waiting_bytes",
        "Decoded bytes that wait for their block to end, or for the reader.",
        lambda s: s.gate.waiting_bytes if s.gate else None,
    ),
    Metric(
        "skipped_lines_total",
        "Lines, messages or samples that did not decode.",
        lambda s: s.progress.skipped_lines,
    ),
    Metric(
        "transport_events_total",
        "What went wrong on the way.",
        lambda s: _by("reason", s.transport_events.items()),
    ),
    Metric(
        "last_data_timestamp_seconds",
        "When data last came; 0 if never.",
        lambda s: s.last_data or 0,
    ),
    Metric(
        "last_search_timestamp_seconds",
        "When all the scouts had last searched the stream; 0 if never.",
        lambda s: s.progress.last_search,
    ),
    Metric(
        "stream_state",
        "1 for the state that the stream is in.",
        lambda s: _one_of("state", _STATES, s.state),
    ),
    Metric(
        "learning_progress_ratio",
        "How much of a baseline has been learned.",
        lambda s: s.progress.learning,
    ),
    Metric(
        "alarm_active",
        "1 while an alarm is active.",
        lambda s: _alarms_active(tuple((i.alarm.kind, i.alarm.severity) for i in s.active)),
    ),
    Metric(
        "alarms_total",
        "Alarms that were opened.",
        lambda s: _by_kind(s.alarm_counts),
    ),
    Metric(
        "alarm_reopenings_total",
        "Times that an alarm came back after it had cleared.",
        lambda s: _by_kind(s.reopening_counts),
    ),
    Metric(
        "alarm_onset_timestamp_seconds",
        "When an active alarm's fault began.",
        lambda s: _by("kind", [(i.alarm.kind, i.onset) for i in s.active]),
    ),
    Metric(
        "alarm_onset_position",
        "The decoded bit, from 0, at which an active alarm's fault began.",
        lambda s: _by("kind", [(i.alarm.kind, i.alarm.onset_bit) for i in s.active]),
    ),
    Metric(
        "evidence_ratio",
        "A predictor family's evidence as a share of its threshold.",
        lambda s: _by("family", [(key, round(float(v), 4)) for key, v in s.evidence.items()]),
    ),
    Metric(
        "ctw_hit_ratio",
        "Share of the exact tree's guesses that were right.",
        lambda s: s.progress.ctw_hit_rate,
    ),
    Metric(
        "entropy_ratio",
        "Entropy of the latest output, where 1 is full entropy.",
        lambda s: _by("estimator", _entropies(s)) if s.entropy else None,
    ),
    Metric("sample_width", "Bits in a sample.", lambda s: s.noise.sample_bits if s.noise else None),
    Metric(
        "entropy_per_sample", "Entropy of the latest output, in bits a sample.", _entropy_per_sample
    ),
    Metric(
        "min_entropy_bound_per_sample",
        "The ends of the min-entropy's 95% interval, in bits a sample.",
        _min_entropy_bounds,
    ),
    Metric(
        "min_entropy_floor_per_sample",
        "The min-entropy under which the alarm is critical, in bits a sample.",
        lambda s: _per_sample(s, s.noise.floor) if s.noise and s.noise.floor else None,
    ),
    Metric(
        "drift_ratio",
        "Drift from the baseline, as a share of the way to a warning.",
        lambda s: round(min(s.progress.drift[0], 1), 4) if s.progress.drift else None,
    ),
    Metric(
        "sample_mean",
        "Mean of the latest samples, in counts of their converter.",
        lambda s: s.entropy.samples.mean if s.entropy and s.entropy.samples else None,
    ),
    Metric(
        "sample_spread",
        "Standard deviation of the latest samples, in counts of their converter.",
        lambda s: s.entropy.samples.spread if s.entropy and s.entropy.samples else None,
    ),
]
SOURCE_METRICS: list[Metric[SourceStatus]] = [
    Metric("source_up", "1 while the source is listening, connected or open.", lambda s: int(s.up)),
    Metric("refused_total", "What was turned away.", lambda s: _by("reason", s.refused.items())),
]
RECEIVER_METRICS: list[Metric[ReceiverStatus]] = [
    Metric("receiver_up", "0 if the last delivery failed.", lambda r: int(r.up)),
    Metric("notifications_queued", "Notifications that wait.", lambda r: r.queued),
    Metric("notifications_sent_total", "Notifications delivered.", lambda r: r.sent),
    Metric("notifications_dropped_total", "Notifications given up.", lambda r: r.dropped),
    Metric("notification_failures_total", "Deliveries that failed.", lambda r: r.failures),
]
STATE_METRICS: list[Metric[WriterStatus]] = [
    Metric("state_up", "0 while the state cannot be saved.", lambda w: int(w.up)),
    Metric("state_unsaved_changes", "Changes that wait to be written.", lambda w: w.pending),
    Metric("state_write_failures_total", "Writes that failed.", lambda w: w.failures),
]
DAEMON_METRICS: list[Metric[Snapshot]] = [
    Metric("build_info", "The version.", lambda _: _by("version", [(_VERSION, 1)])),
    Metric("streams", "Streams that are being watched.", lambda s: len(s.streams)),
    Metric(
        "streams_forgotten_total",
        "Streams that left and were forgotten.",
        lambda s: s.forgotten_streams,
    ),
    Metric(
        "lost_events_total", "Alarm events that an output failed to take.", lambda s: s.lost_events
    ),
    Metric(
        "config_last_reload_successful",
        "0 if the last reload was refused.",
        lambda s: int(s.reload_succeeded),
    ),
]


def render_metrics(snapshot: Snapshot) -> bytes:
    """Return a scrape, with the process's own CPU time, memory and files. Any thread may ask."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    return render_snapshot(snapshot).encode(errors="backslashreplace") + generate_latest(registry)


def render_snapshot(snapshot: Snapshot) -> str:
    streams = [(f'stream="{_escaped(each.name)}"', each) for each in snapshot.streams]
    sources = [(f'source="{_escaped(each.name)}"', each) for each in snapshot.sources]
    receivers = [(f'receiver="{each.name}"', each) for each in snapshot.receivers]
    writers = [(f'part="{each.name}"', each) for each in snapshot.writers]
    return "".join(
        [
            *_lines(DAEMON_METRICS, [("", snapshot)]),
            *_lines(SOURCE_METRICS, sources),
            *_lines(RECEIVER_METRICS if receivers else [], receivers),
            *_lines(STATE_METRICS if writers else [], writers),
            *_lines(STREAM_METRICS, streams),
        ]
    )


def _lines(metrics: list[Metric[Subject]], subjects: list[tuple[str, Subject]]) -> Iterator[str]:
    for metric in metrics:
        name = f"rngwatch_{metric.name}"
        kind = "counter" if name.endswith("_total") else "gauge"
        yield f"# HELP {name} {metric.help}\n# TYPE {name} {kind}\n"
        read = metric.read
        for own, subject in subjects:
            if (value := read(subject)) is None:
                continue
            if isinstance(value, _NUMBERS):
                yield f"{name}{{{own}}} {value}\n" if own else f"{name} {value}\n"
            elif not own:
                yield from (f"{name}{{{end[1:]}" for end in value)
            elif value:
                start = f"{name}{{{own}"
                yield start + start.join(value)


def _escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
