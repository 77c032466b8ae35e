"""The min-entropy as one of the three figures, beside what fair samples would score."""

import math

import numpy as np
from scipy.special import bdtrik, entr

from rngwatch.analysis.models.claim.hit_rates import DOUBT, chance_bound
from rngwatch.analysis.models.claim.min_entropy import MinEntropy
from rngwatch.entropy.figures import Figure


def as_figure(found: MinEntropy, samples: int, width: int, guesses: int) -> Figure:
    """Return the figure in bits per bit, of so many samples that so many guesses were tried on."""
    ideal = _ideal(samples, width, guesses)
    value, ideal, low, high = (bits / width for bits in (found.value, ideal, found.low, found.high))
    return Figure(value, ideal, low, high, found.note)


def binary_entropy(chance: float) -> float:
    return float(entr(chance) + entr(1 - chance)) / math.log(2)


def most_entropy(min_entropy: float, width: int) -> float:
    """Return the most entropy, in bits per bit, of samples that can be guessed so well (Fano)."""
    rate = 2**-min_entropy
    return (binary_entropy(rate) + (1 - rate) * math.log2(2**width - 1)) / width


def _ideal(samples: int, width: int, guesses: int) -> float:
    """Return the median figure that the luckiest of the guesses gives fair samples."""
    # Beyond this many samples the binomial's quantile loses accuracy, and it is normal anyway.
    trials, chance = min(samples, 10**9), 2.0**-width
    luck = (bdtrik(0.5 ** (1 / guesses), trials, chance) + 0.5) / trials - chance
    rate = np.array([chance + luck * math.sqrt(trials / samples)])
    return -math.log2(chance_bound(rate, np.array([-math.log(DOUBT) / samples]), 1)[0])
