"""Predictors that read the same blocks, each under its own pyramid."""

import math
from collections.abc import Sequence

from rngwatch.analysis.blocks import cut
from rngwatch.analysis.cusum.predictor import Predictor, explain
from rngwatch.analysis.cusum.pyramid import Pyramid
from rngwatch.analysis.finding import Finding
from rngwatch.analysis.history import History


class PredictorGroup:
    def __init__(self, predictors: Sequence[Predictor], start: int = 0) -> None:
        self._size = predictors[0].block_bytes
        self._members = [(each, Pyramid(each.columns, 8 * self._size)) for each in predictors]
        self._position = start - start % self._size

    def watch(self, history: History, budget: float, final: bool) -> list[Finding]:
        findings = []
        log_budget = math.log(budget)
        for blocks in cut(history, self._position, history.size, self._size, final):
            start_bit = 8 * self._position
            self._position += blocks.count * blocks.size
            last = blocks.size < self._size
            for predictor, pyramid in self._members:
                if pyramid.crossed:
                    if predictor.learns:
                        predictor.tally(blocks)
                    continue
                tally = predictor.tally(blocks)
                if score := pyramid.add(tally, start_bit, 8 * self._position, log_budget, last):
                    findings.append(predictor.finding(score, history))
        return findings

    def restart(self, history: History, everything: bool) -> None:
        for predictor, pyramid in self._members:
            if pyramid.is_due_to_restart(everything):
                predictor.forget()
                pyramid.restart()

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


def groups(predictors: Sequence[Predictor], start: int = 0) -> list[PredictorGroup]:
    sizes = sorted({predictor.block_bytes for predictor in predictors})
    return [
        PredictorGroup([each for each in predictors if each.block_bytes == size], start)
        for size in sizes
    ]
