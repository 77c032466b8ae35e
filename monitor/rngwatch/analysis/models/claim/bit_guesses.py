"""The predictors for fair bits, held against a claim for 1-bit samples.

Where one abstains it is given half a hit, as if it tossed a coin. So it cannot pick its moments,
and since p₀ is at least ½, its bet stays fair.
"""

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.predictor import Predictor
from rngwatch.analysis.cusum.tallies import Tally
from rngwatch.analysis.models.claim.claimed import Claimed, Guess
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.models.claim.places import PLACES, Places
from rngwatch.analysis.models.claim.tally_map import TallyMap
from rngwatch.analysis.predictors.ctw_blocks import DEPTHS, BlockTrees
from rngwatch.analysis.predictors.follower import MEMORY, Follower
from rngwatch.analysis.predictors.lag import LAGS, Lag
from rngwatch.analysis.predictors.sign_runs import RUNS, SIGN, SignRuns

# A column of the fair predictor; 1, or −1 to guess the opposite; a name; what is guessed.
BitGuess = tuple[int, int, str, str]


class BitGuesses(Claimed):
    def __init__(
        self, fair: Predictor, guesses: list[BitGuess], floor: Floor, share: float
    ) -> None:
        words = [Guess(name, guess) for _, _, name, guess in guesses]
        super().__init__(floor, words, share, 8 * fair.block_bytes)
        self._fair = fair
        self.family, self.block_bytes = fair.family, fair.block_bytes
        self.nature = fair.nature
        self._map = TallyMap(
            [guess[0] for guess in guesses],
            len(self.columns.share),
            excess_per_excess=[guess[1] for guess in guesses],
            excess_per_bit=0.5 - floor.chance,
            trials_per_bit=1,
        )

    def tally(self, blocks: Blocks) -> Tally:
        return self._map(self._fair.tally(blocks), blocks)

    def forget(self) -> None:
        self._fair.forget()


def bit_predictors(floor: Floor, share: float) -> list[Claimed]:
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
    places = [(column, 1, *words) for column, words in enumerate(PLACES)]
    families = [
        (SignRuns(), simplest),
        (Follower(), followers),
        (Lag(), lags),
        (BlockTrees(), trees),
        (Places(), places),
    ]
    return [BitGuesses(*family, floor, share / len(families)) for family in families]


def _both_ways(column: int, name: str, guess: str) -> list[BitGuess]:
    return [(column, 1, name, guess), (column, -1, name, f"the opposite of {guess}")]
