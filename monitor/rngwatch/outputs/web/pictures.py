"""Bias by lane and agreement by lag, each beside how far a fair source would stray."""

import math
from statistics import NormalDist

from rngwatch.analysis.blocks import LONG_BLOCK
from rngwatch.analysis.history import History
from rngwatch.analysis.profiles import profiles
from rngwatch.outputs.web.documents import Document

FAIR_CHANCE = 0.99
"""The chance that a fair picture's bars all lie within their margins. It raises no alarm."""
LONGEST_LAG = 2**16


def pictures(history: History) -> Document | None:
    """Return the pictures of a stream's latest bits, if there are enough. Any thread may ask."""
    found = profiles(history)
    if not found:
        return None
    bits = found.bits
    lanes = {
        width: _picture(dict(enumerate(shares)), [bits // width] * width)
        for width, shares in sorted(found.lanes.items())
    }
    # A lag has no trials until the block in which it reaches back into the bits that are kept.
    lags = {lag: share for lag, share in found.lags.items() if lag <= min(bits // 8, LONGEST_LAG)}
    trials = [max(bits - lag - 8 * LONG_BLOCK, 8 * LONG_BLOCK) for lag in lags]
    return {"bits": bits, "lanes": lanes, "lags": _picture(lags, trials)}


def _picture(shares: dict[int, float], trials: list[int]) -> Document:
    sigmas = NormalDist().inv_cdf(1 - (1 - FAIR_CHANCE) / (2 * len(shares)))
    return {
        "at": list(shares),
        "share": [round(share, 6) for share in shares.values()],
        "fair_margin": [round(sigmas / (2 * math.sqrt(count)), 6) for count in trials],
    }
