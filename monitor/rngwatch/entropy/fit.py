"""Fitting β to a source. Each k estimates the same number, so a better β makes them agree."""

import numpy as np
from scipy.special import chdtri

from rngwatch.entropy.metric import CELLS, FAIR_BETA, Floats, beta_for, bonuses
from rngwatch.entropy.neighbours import RANKS, Counts, inverse_entropies, strings_in

# How far λ is expected to lie from the closed form. It settles what the few k leave open.
_PRIOR = 0.1
# A spread that chance exceeds more often than this is noise, and a fit would only follow it.
_SIGNIFICANCE = 1e-3


def spread(tally: Counts, beta: Floats, errors: Floats) -> float:
    """Return the χ² of the η about their mean; `errors` are their standard errors."""
    return float(np.sum(_residuals(inverse_entropies(tally, beta), errors) ** 2))


def fit_beta(tally: Counts, errors: Floats) -> Floats:
    """Return the β near the closed form with the least spread.

    η is linear in λ, so this is a ridge regression.
    """
    shares = tally[:, : CELLS - 1] / strings_in(tally)  # the last cell's λ is always 0
    slopes = -np.diff(shares.T) * np.arange(1, RANKS) * np.log(2)
    design = _residuals(slopes, errors)
    target = _residuals(inverse_entropies(tally, FAIR_BETA), errors)
    change = np.linalg.solve(design @ design.T + np.eye(CELLS - 1) / _PRIOR**2, -design @ target)
    bonus = bonuses(FAIR_BETA) + np.append(change, 0)
    return beta_for(np.minimum.accumulate(bonus.clip(0, 1)))


def choose_beta(tally: Counts, errors: Floats) -> Floats:
    """Return the closed form, or a fit if the η disagree and the fit halves their spread."""
    before = spread(tally, FAIR_BETA, errors)
    if before <= chdtri(len(errors) - 1, _SIGNIFICANCE):
        return FAIR_BETA
    fitted = fit_beta(tally, errors)
    return fitted if spread(tally, fitted, errors) <= before / 2 else FAIR_BETA


def _residuals(eta: Floats, errors: Floats) -> Floats:
    mean = np.average(eta, axis=-1, weights=errors**-2.0, keepdims=True)
    residuals: Floats = (eta - mean) / errors
    return residuals
