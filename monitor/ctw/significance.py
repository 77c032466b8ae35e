"""The paper's own test: are the tree's hits too many for fair coin flips?"""

from scipy.special import betainc


def hits_p_value(hits: int, guesses: int) -> float:
    """The exact binomial chance of so many hits or more."""
    return float(betainc(hits, guesses - hits + 1, 0.5)) if hits else 1.0
