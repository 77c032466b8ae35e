"""The exact context tree, held against a claim for 1-bit samples."""

import math

from rngwatch.analysis.blocks import SHORT_BLOCK
from rngwatch.analysis.cusum.predictor import Score
from rngwatch.analysis.models.claim.claimed import broken_claim, claimed_columns
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.ctw_exact import ExactTree


class ClaimedTree(ExactTree):
    def __init__(self, depth: int, window: int, min_entropy: float) -> None:
        self._min_entropy = min_entropy
        self.columns = claimed_columns(min_entropy, 1, shares.EXACT_TREE, 8 * SHORT_BLOCK)
        super().__init__(depth, window)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        return "ctw", broken_claim("with a context tree", rate, self._min_entropy)

    def criticality(self, score: Score) -> float:
        return math.inf
