"""The predictors for fair bits, held against a claim for 1-bit samples.

Where one abstains it is given half a hit, as if it tossed a coin. So it cannot pick its moments,
and since p₀ is at least ½, its bet stays fair.
"""

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.predictor import Predictor
from rngwatch.analysis.cusum.tallies import Tally
from rngwatch.analysis.models.claim.claimed import Claimed
from rngwatch.analysis.models.claim.tally_map import TallyMap
from rngwatch.analysis.predictors.ctw_blocks import DEPTHS, BlockTrees
from rngwatch.analysis.predictors.follower import MEMORY, Follower
from rngwatch.analysis.predictors.lag import LAGS, Lag
from rngwatch.analysis.predictors.sign_runs import RUNS, SIGN, SignRuns

# A column of the fair predictor; 1, or −1 to guess the opposite; a name; what is guessed.
Guess = tuple[int, int, str, str]


class BitGuesses(Claimed):
    def __init__(
        self, fair: Predictor, guesses: list[Guess], min_entropy: float, share: float
    ) -> None:
        words = [(name, guess) for _, _, name, guess in guesses]
        super().__init__(min_entropy, words, share, 8 * fair.block_bytes)
        self._fair = fair
        self.family, self.block_bytes = fair.family, fair.block_bytes
        self.nature = fair.nature
        self._map = TallyMap(
            [guess[0] for guess in guesses],
            len(self.columns.share),
            excess_per_excess=[guess[1] for guess in guesses],
            excess_per_bit=0.5 - 2**-min_entropy,
            trials_per_bit=1,
        )

    def tally(self, blocks: Blocks) -> Tally:
        return self._map(self._fair.tally(blocks), blocks)

    def forget(self) -> None:
        self._fair.forget()


def bit_predictors(min_entropy: float, share: float) -> list[Predictor]:
    simplest = [(SIGN, 1, "sign", "1"), (SIGN, -1, "sign", "0")]
    simplest += _both_ways(RUNS, "runs", "the last bit")
    lags = [
        guess
        for column, lag in enumerate(LAGS)
        if lag > 1
        for guess in _both_ways(column, f"lag {lag}", f"the bit {lag} before")
    ]
    followers = [
        (column, 1, "follower", "whatever the latest bits lean to") for column in range(len(MEMORY))
    ]
    trees = [
        (column, 1, f"ctw depth {depth}", f"with a context tree, from the last {depth} bits,")
        for column, depth in enumerate(DEPTHS)
    ]
    families = [
        (SignRuns(), simplest),
        (Follower(), followers),
        (Lag(), lags),
        (BlockTrees(), trees),
    ]
    return [BitGuesses(*family, min_entropy, share / len(families)) for family in families]


def _both_ways(column: int, name: str, guess: str) -> list[Guess]:
    return [(column, 1, name, guess), (column, -1, name, f"the opposite of {guess}")]
