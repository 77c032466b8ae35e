"""The entropy at the place of a finding, which decides whether the finding is critical."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from rngwatch.analysis.blocks import Past
from rngwatch.analysis.ctw.grams import shorten
from rngwatch.analysis.cusum.group import PredictorGroup
from rngwatch.analysis.cusum.predictor import Predictor
from rngwatch.analysis.cusum.pyramid import Pyramid
from rngwatch.analysis.finding import Finding
from rngwatch.analysis.history import SPAN_BITS, SPAN_BYTES, History
from rngwatch.analysis.models.baseline.gauges import CODE_LENGTH, ONES, REPEATS
from rngwatch.analysis.models.baseline.ranges import HealthyRange
from rngwatch.analysis.models.baseline.tree import MOST_COST, FrozenTree, count_places, growing_cost
from rngwatch.analysis.models.claim.claim import SERIOUS_LOSS

_MEASURED_BYTES = 1 << 15  # at most
_SURELY = 3  # standard errors: the stretch was picked for being unusual


@dataclass(frozen=True)
class _Figures:
    """The entropy and rates of one stretch of raw bits, as phrases, and their criticality."""

    phrases: dict[str, str]  # by the gauge that would say the same
    criticality: float

    def added_to(self, finding: Finding, nats: float) -> Finding:
        phrases = [text for name, text in self.phrases.items() if name != finding.predictor]
        statement = f"{finding.statement}; {', '.join(phrases)}"
        return replace(finding, statement=statement, nats=nats, criticality=self.criticality)


@dataclass
class LossMeter:
    """A meter of one stream's loss of entropy against its baseline.

    The stream's groups ask about the same stretches, so the last answer is kept. They may ask from
    different threads, so it is kept in one piece with its stretch.
    """

    tree: FrozenTree
    limits: Mapping[str, HealthyRange]
    decides: bool  # whether a loss is critical; under a claim, only the claim decides
    _last: tuple[int, int, _Figures | None] | None = None

    def with_entropy(self, finding: Finding, history: History) -> Finding:
        figures = self.figures(history, finding.onset_bit // 8, finding.at_bit // 8)
        # Only an exact repeat explains all of its bits, and so a stuck source is called stuck.
        whole = (finding.at_bit - finding.onset_bit) * math.log(2)
        if not figures:
            return finding
        return figures.added_to(finding, finding.nats * whole / (abs(finding.nats) + whole))

    def figures(self, history: History, start: int, stop: int) -> _Figures | None:
        start = max(start, stop - _MEASURED_BYTES, history.first)
        last = self._last
        if not last or last[:2] != (start, stop):
            last = self._last = start, stop, self._measure(history, start, stop)
        return last[2]

    def _measure(self, history: History, start: int, stop: int) -> _Figures | None:
        grams = count_places([(history.between(start, stop), start)], self.tree.period)
        if not grams.any():
            return None
        # Each is an upper estimate: the frozen tree is better for few bits, a new one for many.
        entropy, code = min(self.tree.cost(grams), growing_cost(grams), 1), self.limits[CODE_LENGTH]
        pairs = shorten(grams.sum(axis=0), 1) / grams.sum()
        usual = MOST_COST * code.usual
        phrases = {
            "entropy": f"entropy at most {entropy:.3f} bit a bit (was {usual:.3f})",
            ONES: f"ones {pairs[:, 1].sum():.1%} (was {self.limits[ONES].usual:.1%})",
            REPEATS: f"repeated bits {pairs.trace():.1%} (was {self.limits[REPEATS].usual:.1%})",
        }
        critical = min((1 - SERIOUS_LOSS) * usual, MOST_COST * code.low)
        error = MOST_COST * math.sqrt(code.variance / grams.sum())
        return _Figures(
            phrases, (critical - entropy) / error - _SURELY if self.decides else -math.inf
        )


class MeteredGroup:
    """A predictor group whose findings also state the entropy, unless they are critical already.

    Measuring is slow. A fault that is found in span after span is measured only now and then, on
    the end of the span before, and its findings serve only to keep or escalate the alarm.
    """

    def __init__(self, group: PredictorGroup, meter: LossMeter) -> None:
        self._group, self._meter = group, meter
        self._interval = max(8, 2 * meter.tree.period)  # spans; each place has a tree to train
        self._last_span = -2  # that had findings
        self._lasting: _Figures | None = None

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        findings = self._group.watch(history, budget, final)
        changes = [each for each in findings if each.criticality < 0]
        return self._metered(changes, history) + [each for each in findings if each not in changes]

    def _metered(self, findings: list[Finding], history: History) -> list[Finding]:
        if not findings:
            return []
        span = (history.bits - 1) // SPAN_BITS
        if span > self._last_span + 1:
            self._lasting = None
        elif span > self._last_span and (not self._lasting or span % self._interval == 0):
            self._lasting = self._meter.figures(history, 0, span * SPAN_BYTES)
        self._last_span = span
        if self._lasting:
            return [self._lasting.added_to(finding, nats=0) for finding in findings]
        return [self._meter.with_entropy(finding, history) for finding in findings]

    def look_ahead(self, coming: Past, stride: range, budget: float) -> None:
        self._group.look_ahead(coming, stride, budget)

    def restart(self, history: History, everything: bool) -> None:
        self._group.restart(history, everything)

    def pyramids(self) -> list[tuple[Predictor, Pyramid]]:
        return self._group.pyramids()

    def suspicions(self, history: History) -> list[Finding]:
        return []  # the odds against a baseline are measured, and not that far

    def evidence(self) -> list[tuple[str, float]]:
        return self._group.evidence()
