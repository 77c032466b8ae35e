"""Which CUSUMs watch a predictor's columns, and the threshold that the budget gives each.

A CUSUM tuned to the hit chance q adds hits × ln(q/p₀) + misses × ln((1−q)/(1−p₀)), which is
gain × excess − cost × trials. docs/method.md has the argument for the thresholds.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rngwatch.analysis.cusum.tallies import NARROW, WIDE, Columns, Floats

GAIN, COST, OFFSET = 0, 1, 2
_STRENGTH_DECAY = (
    0.9  # strength r has 0.1 × 0.9ʳ of its column's share, so all strengths have less than 1
)
_NEVER = 1e30


@dataclass(frozen=True)
class CusumBank:
    """CUSUMs in vectors of `WIDE`. Lane i reads the column `first_column + i % width`."""

    constants: NDArray[
        np.float32
    ]  # [vector, GAIN | COST | OFFSET, lane]; threshold = ln B + offset
    first_column: NDArray[np.int64]
    bounds: NDArray[np.int64]  # the vectors of a level are bounds[level] to bounds[level + 1]


@lru_cache(maxsize=64)  # each learned baseline has columns of its own
def bank_for(columns: Columns, block_bits: int) -> CusumBank:
    constants = tunings(columns, block_bits)
    levels = [_as_vectors(np.concatenate(constants[: columns.strengths]))]
    levels += [_as_vectors(strength) for strength in constants[columns.strengths :]]
    return CusumBank(
        np.concatenate([vectors for vectors, _ in levels]).astype(np.float32, order="C"),
        np.concatenate([first for _, first in levels]),
        np.cumsum([0] + [len(first) for _, first in levels]),
    )


def tunings(columns: Columns, block_bits: int) -> Floats:
    """Return the CUSUMs' constants as [strength, side, GAIN | COST | OFFSET, column]."""
    sides = (1, -1) if columns.two_sided else (1,)
    strength = np.arange(columns.strengths - 1 + columns.levels)[:, None]
    level = np.maximum(strength - (columns.strengths - 1), 0)
    divergence = columns.strongest / 4.0**strength / columns.trials
    used = columns.share > 0
    share = (
        np.where(used, columns.share, 1)
        / len(sides)
        * (1 - _STRENGTH_DECAY)
        * _STRENGTH_DECAY**strength
    )
    offset = np.where(used, -np.log(block_bits * 4.0**level * share), _NEVER)
    by_side = []
    for side in sides:
        gain, cost = np.zeros_like(divergence), np.zeros_like(divergence)
        for chance in set(columns.chance.tolist()):
            alike = used & (columns.chance == chance)
            gain[:, alike], cost[:, alike] = tuning(chance, side, divergence[:, alike])
        by_side.append(np.stack([gain, cost, offset], axis=1))
    return np.stack(by_side, axis=1)


def _cost(chance: Floats | float, gain: Floats) -> Floats:
    """ln E exp(gain × excess) of one healthy trial: taking it off makes a fair bet."""
    return np.log1p(chance * np.expm1(gain)) - chance * gain


def tuning(chance: float, side: int, divergence: Floats) -> tuple[Floats, Floats]:
    """Return the gain and cost of the q that is `divergence` nats from p₀, or nearly certain."""
    odds_against = (1 - chance) / chance if side > 0 else chance / (1 - chance)
    gains = side * np.geomspace(1e-10, np.log(200 * max(odds_against, 1)), 400)
    excess = chance * (1 - chance) * np.expm1(gains) / (1 + chance * np.expm1(gains))
    divergences = gains * excess - _cost(chance, gains)
    size: Floats = np.exp(np.interp(np.log(divergence), np.log(divergences), np.log(abs(gains))))
    return side * size, _cost(chance, side * size)


def _as_vectors(cusums: Floats) -> tuple[Floats, NDArray[np.int64]]:
    """Pack [CUSUM, constant, column] into vectors, those that read the same columns together."""
    count, _, width = cusums.shape
    if width == NARROW:
        idle = np.zeros((-count % (WIDE // NARROW), 3, NARROW))
        idle[:, OFFSET] = _NEVER
        grouped = np.concatenate([cusums, idle]).reshape(-1, WIDE // NARROW, 3, NARROW)
        return grouped.transpose(0, 2, 1, 3).reshape(-1, 3, WIDE), np.zeros(len(grouped), np.int64)
    vectors = cusums.reshape(count, 3, -1, WIDE).transpose(2, 0, 1, 3).reshape(-1, 3, WIDE)
    return vectors, np.arange(0, width, WIDE).repeat(count)
