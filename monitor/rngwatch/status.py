"""What the daemon tells its outputs, as plain values: events and snapshots. Times are Unix."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol

from rngwatch.analysis.alarms.alarm import Alarm, Change, Kind
from rngwatch.analysis.models.samples.summary import SampleSummary
from rngwatch.entropy.figures import EntropyFigures

TransportReason = Literal[
    "crash",
    "undecodable",
    "doubt",
    "overflow",
    "oversize",
    "lost",
    "repeat",
    "gap",
    "duplicate",
    "reordered",
    "restart",
    "wrap",
]
LOSSES: tuple[TransportReason, ...] = ("gap", "overflow", "oversize", "lost")
"""The events that each count as one lost message, even a loss of unknown size."""
DOUBTS: tuple[TransportReason, ...] = ("crash", "undecodable", "doubt", "repeat")
"""The events after which the bits that were judged may not be the generator's."""
RATE_TIMEOUTS = 10

Ending = Literal["reset", "retired", "forgotten"]
"""Ways in which an incident ends although its fault was not seen to go."""


@dataclass(frozen=True)
class Incident:
    """One fault of one stream, however often it comes and goes. Times are Unix seconds."""

    id: str
    stream: str
    alarm: Alarm
    onset: float
    opened: float
    cleared: float | None = None
    reopenings: int = 0
    earlier_spans: tuple[tuple[float, float], ...] = field(default=(), compare=False)
    """The latest stretches in which it was active and then cleared, in this run of the daemon."""
    reopened: float | None = field(default=None, compare=False)


@dataclass(frozen=True)
class IncidentEvent:
    change: Change | Ending
    incident: Incident
    time: float


State = Literal["alarm", "silent", "unchecked", "learning", "healthy"]
"""Worst first. `unchecked` has a transport alarm, a source that is down, or too few bits yet."""


@dataclass(frozen=True)
class Progress:
    """How far a stream's analysis has come. A reset begins it anew."""

    bits: int = 0
    judged_bits: int = 0
    exact_bits: int = 0
    ctw_hits: int = 0
    skipped_lines: int = 0
    learning: float | None = None
    assumed_format: str | None = None
    assumed_binary: bool = False
    last_search: float | None = None
    """When every family of scouts had last searched it: 0 if never, None if there are none."""
    drift: tuple[float, str] | None = None
    """From its baseline: the share of the way to a warning, and the words for it."""

    @property
    def coverage(self) -> float | None:
        """The share of the bits that the exact tree saw."""
        return self.exact_bits / self.bits if self.bits else None

    @property
    def ctw_hit_rate(self) -> float | None:
        return self.ctw_hits / self.exact_bits if self.exact_bits else None


@dataclass
class Timing:
    """A stream's totals of time, in seconds. A pause as long as its silence timeout is downtime."""

    downtime: float = 0.0  # in the pauses that have ended
    longest_wait: float = 0.0  # for its data, downtime apart
    uptime: float = 0.0
    timed_bits: int = 0  # those that came during the uptime
    lowest_rate: float | None = None  # in any stretch of RATE_TIMEOUTS silence timeouts
    stretch: tuple[float, int] = (0.0, 0)  # the uptime and bits at which the present one began
    uptime_error: float = 0.0  # either way, since data is noticed a little after it comes
    held_back: float = 0.0  # of the uptime, in which we made the sender wait

    @property
    def rate(self) -> float | None:
        return self.timed_bits / self.uptime if self.uptime else None

    def end_stretch_if_due(self, timeout: float) -> None:
        length = self.uptime - self.stretch[0]
        if length >= RATE_TIMEOUTS * timeout:
            self.note_rate((self.timed_bits - self.stretch[1]) / length)
            self.stretch = self.uptime, self.timed_bits

    def note_rate(self, rate: float) -> None:
        self.lowest_rate = rate if self.lowest_rate is None else min(rate, self.lowest_rate)


ShutReason = Literal[
    "alarm", "warning", "doubt", "learning", "unjudged", "taken", "source_down", "no_reader"
]
"""Why a gate passes nothing."""
WithheldReason = ShutReason | Literal["repeat", "unread", "recalled"]
"""Why bytes were not passed on. Only those `recalled` from the pipe count as forwarded too."""


@dataclass(frozen=True)
class GateStatus:
    shut_for: ShutReason | None
    withheld: Mapping[WithheldReason, int]
    waiting_bytes: int = 0
    """Those that wait for their block to end, or for the reader."""


@dataclass(frozen=True)
class NoiseStatus:
    """What a stream of samples or of raw noise is held to. Entropies are in bits a bit."""

    sample_bits: int
    floor: float | None = None
    has_baseline: bool = False
    baseline_min_entropy: float | None = None
    baseline_samples: SampleSummary | None = None
    is_fair: bool = False
    """Whether the samples are to be fair, and so are no raw noise."""


UnitState = Literal["failed", "in doubt", "inconclusive", "unheard", "running", "done", "passed"]
"""Worst first. Only a burn-in that has ended has units that are `inconclusive` or `passed`."""


class Standing(NamedTuple):
    """A unit's verdict so far in a burn-in."""

    state: UnitState
    reason: str = ""


class BurnIn(Protocol):
    """The burn-in that a daemon serves, as its outputs see it."""

    def standing(self, name: str) -> Standing | None: ...

    def document(self) -> dict[str, Any]:
        """Return its plan, its progress and its units, as JSON."""

    async def conclude(self, last: "Snapshot") -> None:
        """Make the verdicts final, given the status of the daemon once it has stopped."""


@dataclass(frozen=True)
class StreamStatus:
    name: str
    source: str | None
    state: State
    received_bytes: int
    analysed_bytes: int
    dropped_bytes: int
    buffered_bytes: int
    forwarded_bytes: int | None
    progress: Progress
    rate: float
    """Decoded bits a second, over the last few seconds."""
    last_data: float | None
    evidence: Mapping[str, float]
    entropy: EntropyFigures | None
    incidents: tuple[Incident, ...]
    """The newest of each kind, active or cleared."""
    alarm_counts: Mapping[Kind, int]
    transport_events: Mapping[TransportReason, int]
    received_messages: int = 0
    first_data: float | None = None
    """When `timing` began. A reset begins it anew."""
    timing: Timing = field(default_factory=Timing)
    silent_for: float = 0.0
    """Seconds of the pause that has not ended yet."""
    last_bits: float | None = None
    """When the latest data came that has been decoded, and held bits."""
    reopening_counts: Mapping[Kind, int] = field(default_factory=dict)
    source_is_down: bool = False
    gate: GateStatus | None = None
    noise: NoiseStatus | None = None
    held: tuple[str, ...] = ()
    """The ids of the active incidents whose fault has gone, and that only wait out their hold."""
    standing: Standing | None = None
    min_rate: float | None = None

    def with_standing(self, standing: Standing | None) -> "StreamStatus":
        """Return the status in a state no better than the verdict, which outlasts alarms."""
        state = self.state
        if standing and standing.state == "failed" and state != "silent":
            state = "alarm"
        elif standing and standing.state == "in doubt" and state == "healthy":
            state = "unchecked"
        return replace(self, state=state, standing=standing)

    @property
    def active(self) -> list[Incident]:
        return [incident for incident in self.incidents if incident.cleared is None]


@dataclass(frozen=True)
class SourceStatus:
    name: str
    up: bool
    reason: str
    refused: Mapping[str, int]


class Notification(NamedTuple):
    number: int
    """Rises from each to the next, over all receivers."""
    receiver: str
    body: str


class Journal(Protocol):
    """Keeps undelivered notifications across a restart. Neither method waits."""

    def keep(self, notification: Notification) -> None: ...

    def discard(self, notification: Notification) -> None: ...


@dataclass
class ReceiverStatus:
    name: str
    up: bool = True
    """Whether the last attempt, if any, succeeded."""
    queued: int = 0
    sent: int = 0
    failures: int = 0
    dropped: int = 0


@dataclass(frozen=True)
class WriterStatus:
    name: str
    up: bool
    pending: int
    failures: int


@dataclass(frozen=True)
class Snapshot:
    time: float
    streams: tuple[StreamStatus, ...]
    sources: tuple[SourceStatus, ...]
    reload_succeeded: bool
    forgotten_streams: int
    lost_events: int
    receivers: tuple[ReceiverStatus, ...] = ()
    writers: tuple[WriterStatus, ...] = ()
    reload_refusal: str = ""
    """Why the last reload did not succeed. It holds no secret."""
