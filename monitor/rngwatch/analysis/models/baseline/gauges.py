"""The rates that a baseline records, and the counters that measure them in the raw bits."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import numpy as np

from rngwatch.analysis.blocks import LONG_BLOCK, SHORT_BLOCK, Blocks
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, Floats, Tally
from rngwatch.analysis.finding import Nature
from rngwatch.analysis.models.baseline.code_length import COST, SURPRISES, code_length_tally
from rngwatch.analysis.models.baseline.tree import MOST_COST, FrozenTree
from rngwatch.analysis.predictors.context import Context
from rngwatch.analysis.predictors.lag import LAGS, Lag
from rngwatch.analysis.predictors.lane import USUAL_WIDTHS, Lane
from rngwatch.analysis.predictors.sign_runs import RUNS, SIGN, SignRuns
from rngwatch.analysis.predictors.value import ByteValue

CODE_LENGTH, SURPRISING, ONES, REPEATS = "code length", "surprises", "ones", "runs"
LOW_TAIL, HIGH_TAIL = "low values", "high values"
LONGEST_LAG = 1024
_DEEPEST_CONTEXT = 5


class Leeway(Enum):
    """Which way a gauge's rate may go far, since the source is no easier to guess for it."""

    TO_CHANCE = auto()  # toward what fair bits give
    LAG = auto()  # the same, and up to what other lags give
    RARE_VALUE = auto()  # down, and up to the commonest value
    CODE_LENGTH = auto()  # up
    SURPRISES = auto()  # either way
    STEPS = auto()  # down
    RANGE = auto()  # down, and up to the density of the fullest range
    TAIL = auto()  # down, and far up


@dataclass(frozen=True)
class Gauge:
    name: str  # in alarms, and in the baseline's file
    column: int  # of its counter's tally
    wording: str  # with {} for the rate
    chance: float = 0.5  # from which the tally's excess is counted
    coverage: float = 1  # trials a bit
    reach: int = 0  # trials that one join can spoil
    leeway: Leeway = Leeway.TO_CHANCE
    values: int = 1  # that count as a hit

    def says(self, rate: float, usual: float, where: str = "the baseline") -> str:
        scale, unit = (MOST_COST, "") if self.name == CODE_LENGTH else (100, "%")
        shown = (round(scale * min(max(each, 0), 1), 4) for each in (rate, usual))
        now, then = (f"{each:#.3g}".rstrip(".") + unit for each in shown)
        return self.wording.format(now) + f" ({then} in {where})"


@dataclass(frozen=True)
class Counter:
    family: str
    count: Callable[[Blocks], Tally]  # takes blocks of any size, and remembers nothing
    block_bytes: int
    gauges: list[Gauge]
    nature: Nature = Nature.FIXED_RULE  # less for those that a plain bias moves too

    def hits_and_trials(self, blocks: Blocks) -> tuple[Floats, Floats]:
        """Return both by [block, gauge]."""
        return self._by_gauge(self.count(blocks))

    def totals(self, blocks: Blocks) -> tuple[Floats, Floats]:
        """Return each gauge's hits and trials over all the blocks."""
        return self._by_gauge(self.count(blocks).sum(axis=0, dtype=float))

    def _by_gauge(self, tally: Tally | Floats) -> tuple[Floats, Floats]:
        chosen = tally[..., [gauge.column for gauge in self.gauges]].astype(float)
        excess, trials = chosen[..., EXCESS, :], chosen[..., TRIALS, :]
        return excess + np.array([gauge.chance for gauge in self.gauges]) * trials, trials


def bit_counters(tree: FrozenTree) -> list[Counter]:
    needs = "the baseline's context tree needs {} bits to encode a bit"
    cost = Gauge(CODE_LENGTH, COST, needs, 0, leeway=Leeway.CODE_LENGTH)
    rare = Gauge(
        SURPRISING,
        SURPRISES,
        "{} of the bits complete a pattern that the baseline finds unlikely",
        0,
        leeway=Leeway.SURPRISES,
    )
    sign = Gauge(ONES, SIGN, "the share of ones is {}")
    runs = Gauge(REPEATS, RUNS, "each bit repeats the bit before it {} of the time", reach=1)
    lags = [
        Gauge(
            f"lag {lag}",
            column,
            f"each bit repeats the bit {lag} before it {{}} of the time",
            reach=lag,
            leeway=Leeway.LAG,
        )
        for column, lag in enumerate(LAGS)
        if 1 < lag <= LONGEST_LAG
    ]
    values = [
        Gauge(
            f"value 0x{value:02X}",
            value,
            f"a byte is 0x{value:02X} {{}} of the time",
            1 / 256,
            1 / 8,
            leeway=Leeway.RARE_VALUE,
        )
        for value in range(256)
    ]
    contexts = [
        Gauge(
            f"context {pattern}",
            int(f"1{pattern}", 2),
            f"the bit after the pattern {pattern} is a one {{}} of the time",
            coverage=2**-depth,
            reach=depth,
        )
        for depth in range(1, _DEEPEST_CONTEXT + 1)
        for pattern in (f"{value:0{depth}b}" for value in range(1 << depth))
    ]
    return [
        Counter(
            "ctw_frozen",
            partial(code_length_tally, tree),
            SHORT_BLOCK,
            [cost, rare],
            Nature.LEARNED_RULE,
        ),
        Counter("sign_runs", SignRuns().tally, SHORT_BLOCK, [sign, runs]),
        Counter("lag", Lag().tally, LONG_BLOCK, lags, Nature.LEARNED_RULE),
        Counter("value", ByteValue().tally, LONG_BLOCK, values, Nature.LEARNED_RULE),
        Counter("context", Context().tally, LONG_BLOCK, contexts, Nature.LEARNED_RULE),
        _lanes(tree.period if tree.period > 1 else 8),
    ]


def _lanes(width: int) -> Counter:
    """Return the counter of a sample's or a byte's lanes; a gap would shift any others."""
    lane = Lane(USUAL_WIDTHS if width in USUAL_WIDTHS else (width,))
    gauges = [
        Gauge(
            f"lane {place} of {width}",
            lane.lanes.index((width, place)),
            f"position {place} of each {width}-bit word (0 comes first) is a one {{}} of the time",
            coverage=1 / width,
        )
        for place in range(width)
    ]
    return Counter("lane", lane.tally, LONG_BLOCK, gauges)
