"""Adds to a finding what has become of the entropy, which decides whether it is critical."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from monitor.baseline.gauges import CODE_LENGTH, ONES, REPEATS
from monitor.baseline.limits import Limits
from monitor.baseline.tree import MOST_COST, FrozenTree, count_places, growing_cost
from monitor.claim.claim import SERIOUS_LOSS
from monitor.ctw.grams import Grams, shorten
from monitor.detection.finding import Finding
from monitor.detection.history import History
from monitor.detection.panel import Panel

_WEIGHED_BYTES = 1 << 14  # at most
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


@dataclass(frozen=True)
class WeighedPanel:
    panel: Panel
    tree: FrozenTree
    limits: Mapping[str, Limits]

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        findings = self.panel.watch(history, budget, final)
        return [weighed(finding, history, self.tree, self.limits) for finding in findings]

    def restart(self, history: History) -> None:
        self.panel.restart(history)

    def evidence(self) -> list[tuple[str, float]]:
        return self.panel.evidence()
