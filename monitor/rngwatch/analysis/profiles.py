"""Pictures of a stream's latest bits that show a fault: bias by lane, and agreement by lag."""

import copy
from dataclasses import dataclass

from rngwatch.analysis.alarms.review import totals
from rngwatch.analysis.blocks import LONG_BLOCK
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS
from rngwatch.analysis.history import History
from rngwatch.analysis.predictors.lag import LAGS, Lag
from rngwatch.analysis.predictors.lane import Lane


@dataclass(frozen=True)
class Profiles:
    bits: int  # that the pictures cover
    lanes: dict[int, list[float]]  # word width: the share of ones at each position
    lags: dict[int, float]  # lag: the share of bits that equal the bit so far back


def profiles(history: History) -> Profiles | None:
    """Return the pictures, or None while the bits could be read off them. Any thread may ask."""
    history = copy.copy(history)  # if its bytes move on meanwhile, only the picture blurs
    start, stop = history.first, history.size - history.size % LONG_BLOCK
    if stop <= start:
        return None
    lane = Lane()
    by_lane, by_lag = totals([lane, Lag()], history, start, stop)
    lanes: dict[int, list[float]] = {}
    for column, (width, _) in enumerate(lane.lanes):
        excess, trials = by_lane[EXCESS, column], by_lane[TRIALS, column]
        lanes.setdefault(width, []).append(float(0.5 + excess / trials))
    lags = {
        lag: float(0.5 + excess / trials)
        for lag, (excess, trials) in zip(LAGS, by_lag.T, strict=False)
        if trials
    }
    return Profiles(8 * (stop - start), lanes, lags)
