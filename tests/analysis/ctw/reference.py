"""The CTW predictor straight from its definition, in exact fractions."""

from collections import Counter
from fractions import Fraction
from functools import cache
from math import comb


@cache
def estimate(zeros, ones):
    """Equation 5 multiplied out."""
    total = zeros + ones
    return Fraction(comb(2 * zeros, zeros) * comb(2 * ones, ones), comb(total, ones) * 4**total)


def weighted(grams, depth):
    """Equation 6. `grams` counts (context with the newest bit first, bit)."""
    own = estimate(*(sum(n for (_, bit), n in grams.items() if bit == b) for b in (0, 1)))
    if depth == 0 or not grams:
        return own
    zero, one = (
        weighted({(c[1:], bit): n for (c, bit), n in grams.items() if c[0] == older}, depth - 1)
        for older in (0, 1)
    )
    return (own + zero * one) / 2


def context_at(bits, position, depth):
    return tuple(int(bits[position - age]) if age <= position else 0 for age in range(1, depth + 1))


def grams_of(bits, positions, depth):
    return Counter((context_at(bits, at, depth), int(bits[at])) for at in positions)


def chance_of_one(grams, context):
    """Equation 8."""
    depth = len(context)
    return weighted(grams + Counter([(context, 1)]), depth) / weighted(grams, depth)


def hit_at(bits, position, depth, window=None):
    known = range(max(position - window, 0) if window else 0, position)
    chance = chance_of_one(grams_of(bits, known, depth), context_at(bits, position, depth))
    return int((chance > Fraction(1, 2)) == bits[position])
