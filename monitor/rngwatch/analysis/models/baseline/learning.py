"""The model of a stream while its own baseline is being learned."""

from dataclasses import dataclass, replace

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.analysis.alarms.narration import Narration
from rngwatch.analysis.blocks import LONG_BLOCK
from rngwatch.analysis.cusum.power import Sensitivity
from rngwatch.analysis.finding import Detector, Effect, Finding, Nature
from rngwatch.analysis.history import SPAN_BYTES, History
from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.capture import Capture
from rngwatch.analysis.models.baseline.fitness import (
    LEAST_BITS,
    LEAST_MIN_ENTROPY,
    UnfitCaptureError,
)
from rngwatch.analysis.models.baseline.training import train
from rngwatch.analysis.models.claim.claim import Claim
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.predictors.ctw_exact import ExactTree
from rngwatch.analysis.predictors.repetition_count import STUCK
from rngwatch.analysis.predictors.shared_repeats import Owner, SharedRepeats
from rngwatch.analysis.scouts.scouts import Scouts
from rngwatch.config.fields import SettingError
from rngwatch.support.jit import Bytes

_FLAWS = {STUCK: "it is stuck", "match": "it is replayed"}
_EARLIER_ALARM = "an earlier alarm is still active"


def least_floor(sample_bits: int | None) -> Floor:
    """Return the lowest floor of any source that could be learned."""
    width = sample_bits or 1
    return Floor(LEAST_MIN_ENTROPY * width, width)


@dataclass(frozen=True)
class Learning:
    """The model of a stream whose first `bits` are to become its baseline.

    Without a claim it knows only the least min-entropy that could be learned: enough to see a
    source stick.
    """

    bits: int
    sample_bits: int | None = None
    claim: Claim | None = None
    drift: float | None = None

    def __post_init__(self) -> None:
        if self.bits < LEAST_BITS:
            raise SettingError("learn", f"expected at least {LEAST_BITS:,} bits, not {self.bits:,}")

    @property
    def size(self) -> int:
        """The number of bytes to learn from, in whole blocks."""
        return self.bits // 8 // LONG_BLOCK * LONG_BLOCK

    @property
    def counted_bits(self) -> int:
        return self.sample_bits or 1

    def applied(self, learned: Baseline) -> Baseline:
        """Return what was learned, with the settings that it is to be applied with."""
        return replace(learned, claim=self.claim, drift=self.drift)

    def detectors(self, owner: Owner, shared: SharedRepeats) -> list[Detector]:
        if self.claim:
            return self.claim.detectors(owner, shared)
        return least_floor(self.sample_bits).detectors(owner, shared)

    def exact_tree(self, depth: int, window: int) -> ExactTree:
        if self.claim:
            return self.claim.exact_tree(depth, window)
        return ExactTree(depth, window, judged=False)

    def scouts(self) -> Scouts:
        return self.claim.scouts() if self.claim else Scouts([])

    def block_sizes(self) -> set[int]:
        return set()

    def review(self, history: History, onset_bit: int, at_bit: int) -> list[Finding]:
        return self.claim.review(history, onset_bit, at_bit) if self.claim else []

    def narrate(self, history: History, start_bit: int, stop_bit: int) -> Narration | None:
        return self.claim.narrate(history, start_bit, stop_bit) if self.claim else None

    def advice(self, finding: Finding, onset_bit: int) -> str:
        return "; no baseline is learned from this start, so reset the stream once it is healthy"

    def surprise(self, message: bytes) -> float:
        return least_floor(self.sample_bits).surprise(len(message))

    def sensitivity(self, bits: int, budget: float, chance: float) -> Sensitivity:
        return Sensitivity(
            0.5, "Only stuck or replayed output", max(1, self.bits - bits), "a change"
        )


class Refusal:
    """A detector that keeps the alarm of a refused start from ever clearing.

    Learning is not tried again: a source that has failed for good is steady, and would be adopted.
    """

    def __init__(self, reason: str, at_bit: int) -> None:
        statement = f"the stream is not being checked, as its start is no baseline ({reason})"
        self._finding = Finding(
            "learning",
            "learning",
            statement,
            0,
            at_bit,
            1e9,
            Nature.EXACT_REPEAT,
            Effect.DETERMINED,
        )
        self._due_bit: int | None = at_bit

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        if self._due_bit is None or history.bits < self._due_bit:
            return []
        finding, self._due_bit = replace(self._finding, at_bit=self._due_bit), None
        return [finding]

    def restart(self, history: History, everything: bool) -> None:
        self._due_bit = history.bits + 1

    def suspicions(self, history: History) -> list[Finding]:
        return []

    def evidence(self) -> list[tuple[str, float]]:
        return []


class TrainingBuffer:
    """One stream's start, while it is being gathered."""

    def __init__(self, plan: Learning) -> None:
        self._plan = plan
        self._capture = Capture(plan.sample_bits)
        self._flaw: str | None = None
        self._end = plan.size

    @property
    def room(self) -> int:
        return self._end - self._capture.size

    @property
    def progress(self) -> float:
        return self._capture.size / self._plan.size

    def add(self, piece: Bytes, history: History) -> None:
        """Append up to `room` bytes, which have just entered the history."""
        self._capture.add(piece, joined=history.joins[-1:] == [self._capture.size])

    def spoil(self, alarm: Alarm | None) -> None:
        """Mark the start as unfit, for an alarm in it or else for one from an earlier run.

        It then ends with the span, so that chunking changes nothing.
        """
        flaw = _FLAWS.get(alarm.predictor, "it breaks its claim") if alarm else _EARLIER_ALARM
        self._flaw = self._flaw or flaw
        self._end = min(self._end, self._capture.size + -self._capture.size % SPAN_BYTES)

    def outcome(self) -> Baseline | Refusal:
        at_bit = 8 * self._capture.size
        if self._flaw:
            return Refusal(self._flaw, at_bit)
        try:
            return self._plan.applied(train([self._capture], self._plan.sample_bits))
        except UnfitCaptureError as error:
            return Refusal(str(error), at_bit)
