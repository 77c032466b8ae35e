"""The exact context tree, held against a claim for 1-bit samples."""

from rngwatch.analysis.blocks import SHORT_BLOCK
from rngwatch.analysis.models.claim.claimed import AgainstFloor, claimed_columns
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.ctw_exact import ExactTree


class ClaimedTree(AgainstFloor, ExactTree):
    def __init__(self, depth: int, window: int, floor: Floor) -> None:
        self.floor = floor
        self.columns = claimed_columns((floor.chance,), (True,), shares.EXACT_TREE, 8 * SHORT_BLOCK)
        super().__init__(depth, window)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        return "ctw", self.broken(column, rate, "with a context tree")
