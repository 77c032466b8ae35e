import math

import numpy as np
import pytest

from rngwatch.analysis.cusum.bank import COST, GAIN, OFFSET, tunings
from rngwatch.analysis.cusum.pyramid import Pyramid
from rngwatch.analysis.cusum.tallies import Columns
from rngwatch.analysis.models.fair import fair_predictors

BLOCK = 256


def slow_first_crossing(columns, hits, log_budget):
    """(end, column, onset) from the definition: one plain CUSUM after another."""
    crossings = []
    for strength, sides in enumerate(tunings(columns, BLOCK)[:8]):
        size = 4 ** max(0, strength - columns.strengths + 1)
        for side in sides:
            for column in np.flatnonzero(columns.share):
                chance = columns.chance[column]
                tuned = 1 / (1 + (1 / chance - 1) * math.exp(-side[GAIN, column]))
                total, onset = 0, 0
                for end in range(size, len(hits) + 1, size):
                    count = hits[end - size : end, column].sum()
                    total += count * math.log(tuned / chance)
                    total += (size * BLOCK - count) * math.log((1 - tuned) / (1 - chance))
                    if total <= 0:
                        total, onset = 0, end
                    if total >= (threshold := log_budget + side[OFFSET, column]):
                        crossings.append((end * BLOCK, -total / threshold, column, onset * BLOCK))
                        break
    end, _, column, onset = min(crossings)
    return end, column, onset


@pytest.mark.parametrize("width", [3, 40])
@pytest.mark.parametrize(("chance", "rate"), [(0.5, 0.7), (0.5, 0.48), (0.05, 0.062), (0.05, 0.01)])
def test_equals_plain_cusums_however_the_rows_arrive(width, chance, rate):
    columns, rng = Columns.of(0.1, np.ones(width), BLOCK, chance), np.random.default_rng(width)
    hits = rng.binomial(BLOCK, chance, (700, len(columns.share)))
    hits[150:, width - 2] = rng.binomial(BLOCK, rate, 550)
    tally = np.stack([hits - chance * BLOCK, np.full_like(hits, BLOCK)], 1).astype(np.float32)
    pyramid, start, score = Pyramid(columns, BLOCK), 0, None
    while not score:
        stop = min(start + int(rng.integers(1, 40)), len(tally))
        assert stop > start
        score = pyramid.add(tally[start:stop], start * BLOCK, stop * BLOCK, 30.0, False)
        start = stop
    assert (score.at_bit, score.column, score.onset_bit) == slow_first_crossing(columns, hits, 30)
    since = hits[score.onset_bit // BLOCK : score.at_bit // BLOCK, score.column]
    assert score.excess + chance * score.trials == pytest.approx(since.sum(), abs=0.1)


@pytest.mark.parametrize("predictor", fair_predictors(5), ids=lambda each: type(each).__name__)
def test_every_cusum_is_a_fair_bet_and_their_shares_fit(predictor):
    columns, block = predictor.columns, 8 * predictor.block_bytes
    constants, chance = tunings(columns, block), columns.chance
    gain, cost = constants[:, :, GAIN], constants[:, :, COST]
    payoff = chance * np.exp(gain * (1 - chance) - cost) + (1 - chance) * np.exp(
        -gain * chance - cost
    )
    assert payoff == pytest.approx(1, abs=1e-12)
    looks = block * 4.0 ** np.maximum(np.arange(len(constants)) - columns.strengths + 1, 0)
    spent = (np.exp(-constants[:, :, OFFSET]) / looks[:, None, None]).sum(axis=(0, 1))
    assert np.all(spent <= columns.share)
    assert np.all(spent >= 0.9 * columns.share)


@pytest.mark.parametrize("width", [3, 20])
@pytest.mark.parametrize("chance", [0.5, 0.001])
def test_the_state_is_the_same_row_by_row_as_in_bulk(width, chance):
    """One way coasts over most rows, and the other stows the high levels between them."""
    columns = Columns.of(0.1, np.ones(width), BLOCK, chance, two_sided=chance == 0.5, strengths=5)
    hits = np.random.default_rng(width).binomial(BLOCK, chance, (3000, len(columns.share)))
    hits[:1200] *= chance == 0.5
    tally = np.stack([hits - chance * BLOCK, np.full_like(hits, BLOCK)], 1).astype(np.float32)
    states = []
    for step in 1, 17, 1000:
        pyramid = Pyramid(columns, BLOCK)
        for start in range(0, len(tally), step):
            rows = tally[start : start + step]
            assert not pyramid.add(rows, start * BLOCK, (start + len(rows)) * BLOCK, 60.0, False)
        states.append((pyramid.evidence, pyramid.save()))
    assert states[0] == states[1] == states[2]
    assert states[0][1]["places"]
    assert np.any(states[0][1]["pending"][-1])
