"""Adds to a finding what has become of the entropy, which decides whether it is critical."""

import math
from collections.abc import Mapping
from dataclasses import replace

from monitor.baseline.gauges import CODE_LENGTH, ONES, REPEATS
from monitor.baseline.limits import Limits
from monitor.baseline.tree import MOST_COST, FrozenTree, count_places, growing_cost
from monitor.claim.claim import SERIOUS_LOSS
from monitor.ctw.grams import Grams, shorten
from monitor.detection.finding import Finding
from monitor.detection.history import SPAN_BITS, History
from monitor.detection.panel import Panel

_WEIGHED_BYTES = 1 << 14  # at most
_WEIGH_EVERY = 16  # spans
_SURELY = 3  # standard errors: the stretch was picked for being unusual


def weighed(
    finding: Finding, history: History, tree: FrozenTree, limits: Mapping[str, Limits]
) -> Finding:
    stop = finding.at_bit // 8
    start = max(finding.onset_bit // 8, stop - _WEIGHED_BYTES, history.first)
    grams = count_places([(history.between(start, stop), start)], tree.period)
    if not grams.any():
        return finding
    # Each is an upper estimate: the frozen tree is better for few bits, a new one for many.
    entropy, code = min(tree.cost(grams), growing_cost(grams), 1), limits[CODE_LENGTH]
    critical = MOST_COST * min((1 - SERIOUS_LOSS) * code.usual, code.low)
    error = MOST_COST * math.sqrt(code.variance / grams.sum())
    figures = [f"entropy at most {entropy:.3f} bit a bit (was {MOST_COST * code.usual:.3f})"]
    figures += [
        f"{title} {rate:.1%} (was {limits[name].usual:.1%})"
        for name, title, rate in _simple_rates(grams)
        if name != finding.predictor
    ]
    # Only an exact repeat explains all of its bits, and so a stuck source is called stuck.
    whole = (finding.at_bit - finding.onset_bit) * math.log(2)
    return replace(
        finding,
        statement=f"{finding.statement}; {', '.join(figures)}",
        nats=finding.nats * whole / (abs(finding.nats) + whole),
        criticality=(critical - entropy) / error - _SURELY,
    )


def _simple_rates(grams: Grams) -> list[tuple[str, str, float]]:
    pairs = shorten(grams.sum(axis=0), 1) / grams.sum()
    return [(ONES, "ones", pairs[:, 1].sum()), (REPEATS, "repeated bits", pairs.trace())]


class WeighedPanel:
    """Weighing is slow, so a fault that is found in every span is weighed only now and then."""

    def __init__(self, panel: Panel, tree: FrozenTree, limits: Mapping[str, Limits]) -> None:
        self._panel, self._tree, self._limits = panel, tree, limits
        self._last_span = self._first_span = -2  # of an unbroken series with findings

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        findings = self._panel.watch(history, budget, final)
        if not findings:
            return []
        span = (history.bits - 1) // SPAN_BITS
        if span > self._last_span + 1:
            self._first_span = span
        self._last_span = span
        if (span - self._first_span) % _WEIGH_EVERY:
            return [replace(finding, nats=0) for finding in findings]
        return [weighed(finding, history, self._tree, self._limits) for finding in findings]

    def restart(self, history: History) -> None:
        self._panel.restart(history)

    def evidence(self) -> list[tuple[str, float]]:
        return self._panel.evidence()
