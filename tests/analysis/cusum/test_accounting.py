"""The proof's sums, from the real banks.

A CUSUM with blocks of b bits has ⌈N/b⌉ starting blocks in N bits, each of which reaches its
threshold ln B + offset with a chance of at most e^−offset / B.
"""

import numpy as np
import pytest

from rngwatch.analysis.cusum.bank import COST, GAIN, OFFSET, bank_for
from rngwatch.analysis.cusum.cusum import FAN_IN
from rngwatch.analysis.cusum.pyramid import Pyramid
from rngwatch.analysis.cusum.tallies import WIDE
from rngwatch.analysis.models.claim.claim import Claim
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.sign_runs import SignRuns
from rngwatch.analysis.scouts.rule import BLOCK, MOST_BETS
from tests.analysis.scouts.rules import RULES
from tests.false_alarms import predictors_of

SHORTEST = 2**14  # bits; a shorter stream counts as that long
MODELS = [Fair(width) for width in (None, *range(2, 17))]
MODELS += [Claim(part * width, width) for width in (1, 2, 5, 8, 16) for part in (0.01, 0.5, 1)]
# These count only whole windows and guesses, so their bounds hold at any length.
UNTALLIED = shares.HEALTH + shares.MATCH + shares.REDELIVERY + shares.BOOTS + shares.SCOUTS


def banks_of(model):
    pairs = [(each.columns, 8 * each.block_bytes) for each in predictors_of(model)]
    return [*pairs, (model.exact_tree(8, 2048).columns, 256)]


def levels_in_use(blocks):
    return (blocks.bit_length() + 1) // 2


def chances_by_level(columns, block_bits):
    """B times the chance that one starting block of each level leads to an alarm."""
    bank = bank_for(columns, block_bits)
    by_vector = np.exp(-bank.constants[:, OFFSET].astype(float)).sum(axis=1)
    return np.add.reduceat(by_vector, bank.bounds[:-1]).tolist()


def spent(columns, block_bits, lengths):
    """The chance of an alarm in a stream of each length, as a share of N / B."""
    chances = chances_by_level(columns, block_bits)
    return np.array(
        [
            sum(
                -(-bits // (block_bits * FAN_IN**level)) * chance / bits
                for level, chance in enumerate(chances[: levels_in_use(bits // block_bits + 1)])
            )
            for bits in lengths
        ]
    )


def worst_lengths(block_bits, shortest):
    """The share falls as N grows, but for where a starting block or a level is added."""
    sizes = [block_bits * FAN_IN**level for level in range(30)]
    lengths = {shortest, *(size - block_bits for size in sizes)}
    lengths |= {count * size + 1 for size in sizes for count in range(1, 2 * FAN_IN)}
    return sorted(bits for bits in lengths if bits >= shortest)


@pytest.mark.parametrize("blocks", [1, 3, 4, 15, 16, 63, 64, 1023, 1024])
def test_a_level_comes_into_use_with_its_first_block(blocks):
    pyramid = Pyramid(SignRuns.columns, 256)
    pyramid.add(np.zeros((blocks, 2, 4), np.float32), 0, 256 * blocks, 40.0, True)
    assert len(pyramid.save()["pending"]) == levels_in_use(blocks)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_stream_keeps_to_the_budget(model):
    banks = banks_of(model)
    lengths = sorted({bits for _, size in banks for bits in worst_lengths(size, SHORTEST)})
    total = UNTALLIED + sum(spent(*bank, lengths) for bank in banks)
    assert 0.8 < total.max() <= 1


@pytest.mark.parametrize("model", [Fair(16), Fair(5), Claim(0.5), Claim(3, 5)], ids=str)
def test_each_predictor_keeps_to_its_share_from_two_blocks_on(model):
    for columns, block_bits in banks_of(model):
        lengths = worst_lengths(block_bits, 2 * block_bits)
        assert 0.9 < spent(columns, block_bits, lengths).max() / columns.share.sum() <= 1


@pytest.mark.parametrize("name", RULES)
def test_a_bet_keeps_to_its_part_of_the_scouts_share_at_every_block(name):
    """So the bound holds however often bets are replaced: no block starts more than `MOST_BETS`."""
    (chance,) = chances_by_level(RULES[name][0]().columns, 8 * BLOCK)
    assert 0.5 < MOST_BETS * chance / (8 * BLOCK) / shares.SCOUTS <= 1


def test_every_cusum_is_a_fair_bet():
    """On a trial that hits with the chance p₀, the likelihood ratio has a mean of 1."""
    banks = [bank for model in (Fair(5), Fair(16), *MODELS[-15:]) for bank in banks_of(model)]
    for columns, block_bits in banks + [(make().columns, 8 * BLOCK) for make, _ in RULES.values()]:
        bank = bank_for(columns, block_bits)
        chance = columns.chance[bank.first_column[:, None] + np.arange(WIDE) % len(columns.share)]
        gain, cost = (bank.constants[:, part].astype(np.longdouble) for part in (GAIN, COST))
        fair_cost = np.log1p(chance * np.expm1(gain)) - chance * gain
        assert np.allclose(cost, fair_cost, rtol=1e-4, atol=0)
        assert columns.two_sided or gain.min() >= 0  # then a smaller chance only lowers the mean
