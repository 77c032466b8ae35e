"""Follows whichever of sign and runs has lately led: catches hum, and faults that switch."""

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.blocks import SHORT_BLOCK, Blocks
from rngwatch.analysis.cusum.predictor import Predictor, how_often
from rngwatch.analysis.cusum.tallies import NARROW, NARROW_ROW, Columns, Tally, scratch_tally
from rngwatch.analysis.finding import Nature
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.sign_runs import RUNS, SIGN, sign_runs_tally
from rngwatch.support.jit import kernel
from rngwatch.support.simd import absolute, lane, load, select, splat, store

# Each column remembers about this many blocks, with fading weights. Two follow the sign alone,
# since a second candidate is only noise where the bias drifts.
MEMORY = np.array([4, 12, 3, 8])
HEEDS_RUNS = np.array([0, 0, 1, 1], np.float32)
FADE = (1 - 1 / MEMORY).astype(np.float32)
# It abstains until a lead is as large as is usual on fair bits: one standard deviation.
LEAST_LEAD = np.sqrt(2 * SHORT_BLOCK / (1 - FADE**2)).astype(np.float32)
_RULES = np.stack([FADE, HEEDS_RUNS, LEAST_LEAD])


class Follower(Predictor):
    family = "follower"
    block_bytes = SHORT_BLOCK
    nature = Nature.LEARNED_RULE
    columns = Columns.of(
        shares.FOLLOWER, [1, 1, 1, 1], 8 * SHORT_BLOCK, two_sided=False, strongest=12, strengths=5
    )

    def __init__(self) -> None:
        self._leads = np.zeros((2, NARROW), np.float32)

    def tally(self, blocks: Blocks) -> Tally:
        tally = scratch_tally(blocks.count, NARROW)
        _follow(blocks.shared(sign_runs_tally), _RULES, self._leads, tally)
        return tally

    def forget(self) -> None:
        self._leads.fill(0)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        what = "bias or correlation" if HEEDS_RUNS[column] else "bias"
        return "follower", (
            f"the {what} swings back and forth, as with hum: when the last"
            f" {8 * SHORT_BLOCK * MEMORY[column]:,} bits lean one way, the next follow them"
            f" {how_often(rate)}"
        )


@kernel
def _follow(
    sign_runs: Tally, rules: NDArray[np.float32], leads: NDArray[np.float32], tally: Tally
) -> None:
    fade, heeds_runs = load(rules, 0, NARROW), load(rules, NARROW, NARROW)
    least_lead, zero = load(rules, NARROW_ROW, NARROW), splat(np.float32(0), NARROW)
    sign_lead, runs_lead = load(leads, 0, NARROW), load(leads, NARROW, NARROW)
    for row in range(len(tally)):
        block = load(sign_runs, NARROW_ROW * row, NARROW_ROW)
        sign, runs = splat(lane(block, SIGN), NARROW), splat(lane(block, RUNS), NARROW)
        trials = splat(lane(block, NARROW), NARROW)
        by_runs = absolute(runs_lead) > absolute(sign_lead)
        lead, excess = select(by_runs, runs_lead, sign_lead), select(by_runs, runs, sign)
        excess = select(lead > zero, excess, zero - excess)
        guessing = absolute(lead) > least_lead
        store(tally, NARROW_ROW * row, select(guessing, excess, zero))
        store(tally, NARROW_ROW * row + NARROW, select(guessing, trials, zero))
        sign_lead, runs_lead = sign_lead * fade + sign, runs_lead * fade + runs * heeds_runs
    store(leads, 0, sign_lead)
    store(leads, NARROW, runs_lead)
