"""Predictors that read the same blocks, each under its own pyramid."""

import math
from collections.abc import Iterator, Sequence

from rngwatch.analysis.blocks import LONG_BLOCK, Blocks, Past, cut
from rngwatch.analysis.cusum.predictor import Predictor, Score, explain
from rngwatch.analysis.cusum.pyramid import Pyramid
from rngwatch.analysis.finding import Finding
from rngwatch.analysis.history import History

_SOON_BYTES = 4 * LONG_BLOCK


class PredictorGroup:
    """It judges each span as that comes into the history, unless it has looked ahead.

    Looking ahead changes no result. A pyramid stops where it crosses, and its finding is held back
    until the history gets there. A restart leaves nothing of what came before, so the predictor
    simply goes on from the history's end.
    """

    def __init__(self, predictors: Sequence[Predictor], start: int = 0) -> None:
        self._size = predictors[0].block_bytes
        self._members = [(each, Pyramid(each.columns, 8 * self._size)) for each in predictors]
        self._position = start - start % self._size
        self._ahead_to: dict[Pyramid, int] = {}
        self._held: dict[Pyramid, Score] = {}
        self._all_had_crossed = False

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        findings = []
        log_budget = math.log(budget)
        for blocks in self._new_blocks(history, final):
            start_bit = 8 * self._position
            self._position += blocks.count * blocks.size
            last = blocks.size < self._size
            for predictor, pyramid in self._members:
                if blocks.position < self._ahead_to.get(pyramid, 0):
                    score = self._release(pyramid, history)
                elif pyramid.crossed:
                    if predictor.learns:
                        predictor.tally(blocks)
                    continue
                else:
                    tally = predictor.tally(blocks)
                    score = pyramid.add(tally, start_bit, 8 * self._position, log_budget, last)
                if score:
                    findings.append(predictor.finding(score, history))
        return findings

    def look_ahead(self, coming: Past, stride: range, budget: float) -> None:
        """Judge the blocks that end in a stride. Meanwhile a thread may `watch` those before."""
        start = stride.start - stride.start % self._size
        for blocks in cut(coming, start, stride.stop, self._size, partial=False):
            stop = start + blocks.count * blocks.size
            for predictor, pyramid in self._members:
                if predictor.learns or pyramid.crossed:
                    continue
                self._ahead_to[pyramid] = stop
                tally = predictor.tally(blocks)
                if score := pyramid.add(tally, 8 * start, 8 * stop, math.log(budget), False):
                    self._held[pyramid] = score

    def restart(self, history: History, everything: bool) -> None:
        self._all_had_crossed = all(pyramid.crossed for _, pyramid in self._members)
        for predictor, pyramid in self._members:
            if pyramid.is_due_to_restart(everything) and (everything or pyramid not in self._held):
                predictor.forget()
                pyramid.restart()
                self._ahead_to.pop(pyramid, None)
                self._held.pop(pyramid, None)

    def suspicions(self, history: History) -> list[Finding]:
        return [
            explain(predictor, score)
            for predictor, pyramid in self._members
            for score in pyramid.suspects(history.bits)
        ]

    def pyramids(self) -> list[tuple[Predictor, Pyramid]]:
        return self._members

    def evidence(self) -> list[tuple[str, float]]:
        return [(predictor.family, pyramid.evidence) for predictor, pyramid in self._members]

    def _new_blocks(self, history: History, final: bool) -> Iterator[Blocks]:
        if self._all_had_crossed:  # If they soon do again, the rest need not be tallied.
            self._all_had_crossed, soon = False, min(self._position + _SOON_BYTES, history.size)
            yield from cut(history, self._position, soon, self._size, partial=False)
        yield from cut(history, self._position, history.size, self._size, final)

    def _release(self, pyramid: Pyramid, history: History) -> Score | None:
        score = self._held.get(pyramid)
        return self._held.pop(pyramid) if score and score.at_bit <= history.bits else None


def groups(predictors: Sequence[Predictor], start: int = 0) -> list[PredictorGroup]:
    sizes = sorted({predictor.block_bytes for predictor in predictors})
    return [
        PredictorGroup([each for each in predictors if each.block_bytes == size], start)
        for size in sizes
    ]
