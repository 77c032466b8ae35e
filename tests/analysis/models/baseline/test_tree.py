"""The kernels against slow twins."""

import numpy as np
import pytest

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.history import History
from rngwatch.analysis.models.baseline.code_length import code_length_tally
from rngwatch.analysis.models.baseline.tree import (
    CONTEXTS,
    DEPTH,
    MOST_COST,
    FrozenTree,
    count_places,
)
from rngwatch.support.jit import as_bytes
from tests.noise import sticky

DATA = as_bytes(sticky(8 * 390, 0.7))


def slow_count(period, counted):
    bits = "".join(f"{byte:08b}" for byte in DATA)
    grams = np.zeros((period, CONTEXTS, 2), int)
    for at in range(len(bits)):
        if at // 8 in counted:
            grams[at % period, int(bits[at - DEPTH : at], 2), int(bits[at])] += 1
    return grams


@pytest.mark.parametrize("period", [1, 5, 8, 12])
def test_counts_by_place(period):
    assert (count_places([(DATA[7:], 7)], period) == slow_count(period, range(9, 390))).all()


@pytest.mark.parametrize(("period", "skip"), [(1, 3), (5, 5), (8, 3), (12, 3), (16, 4)])
def test_code_length_leaves_out_what_follows_a_join(period, skip):
    tree = FrozenTree(np.random.default_rng(0).integers(-127, 128, (period, CONTEXTS), np.int8))
    history = History()
    history.append(DATA, 8 * len(DATA))
    history.joins += [31, 63, 64, 100]
    tally = code_length_tally(tree, Blocks(history, 32, 32, 4))
    for row, (cost, bits) in enumerate(tally[:, :, 0], 1):
        skipped = {join + step for join in history.joins for step in range(skip)}
        grams = slow_count(period, set(range(32 * row, 32 * row + 32)) - skipped)
        assert bits == grams.sum()
        assert MOST_COST * cost == pytest.approx(tree.cost(grams) * bits, abs=0.3)
        assert tally[row - 1, 0, 1] == round(tree.surprises(grams) * bits)


def test_min_entropy_is_that_of_the_likeliest_string():
    tree = FrozenTree.trained(count_places([(as_bytes(sticky(10**6, 0.8)), 0)], 1))
    assert tree.min_entropy() == pytest.approx(-np.log2(0.8), rel=0.05)


def test_a_pattern_that_came_once_leaves_no_trace():
    grams = count_places([(as_bytes(sticky(10**6, 0.99)), 0)], 1)
    marked = grams.copy()
    marked[0, 0b1010_0101_1010, 1] += 1
    before, after = (FrozenTree.trained(each).log_odds[0] for each in (grams, marked))
    assert after[0b1010_0101_1010] == after[0b0101_0101_1010]
    assert abs(before.astype(int) - after).max() <= 1
