"""What the predictors of whole samples have in common."""

from collections.abc import Sequence

from rngwatch.analysis.models.claim.claimed import Claimed, Guess
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.models.samples.splitter import BLOCK_SAMPLES, SampleSplitter


class SampleGuesses(Claimed):
    def __init__(
        self, floor: Floor, guesses: list[Guess], share: float, chances: Sequence[float] = ()
    ) -> None:
        super().__init__(floor, guesses, share, BLOCK_SAMPLES, chances)
        self._unpack = SampleSplitter(floor.width)
        self.block_bytes = self._unpack.block_bytes
