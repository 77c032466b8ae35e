"""The checks that every predictor must pass, the scouts' rules included."""

from functools import cache, partial

import numpy as np
import pytest

from rngwatch.analysis.blocks import cut
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS
from rngwatch.analysis.history import SPAN_BYTES, History
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.predictors import ctw_blocks, shares
from rngwatch.analysis.predictors.context import Context
from rngwatch.analysis.predictors.follower import Follower
from rngwatch.analysis.predictors.lag import Lag
from rngwatch.analysis.predictors.lane import Lane
from rngwatch.analysis.predictors.line_ends import LineEnds
from rngwatch.analysis.predictors.parity import Parity
from rngwatch.analysis.predictors.short_repeat import ShortRepeat
from rngwatch.analysis.predictors.sign_runs import SignRuns
from rngwatch.analysis.predictors.spread import Spread
from rngwatch.analysis.predictors.value import ByteValue, SampleValue
from rngwatch.analysis.predictors.words import LongWords, ShortWords
from rngwatch.analysis.scouts.rule import OutrightRule, Rule
from rngwatch.analysis.scouts.xor import XorRule
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import stream
from rngwatch.support.jit import as_bytes
from tests.analysis.predictors import twins
from tests.analysis.scouts.rules import RULES
from tests.false_alarms import predictors_of
from tests.hard_cases import bits_reversed, swapped
from tests.judging import fair_bytes, random_pieces

PREDICTORS = {
    "sign and runs": (SignRuns, twins.sign_runs),
    "follower": (Follower, twins.following),
    "long words": (LongWords, twins.long_words),
    "short words": (ShortWords, twins.short_words),
    "lag": (Lag, twins.lags),
    "lane": (Lane, twins.lanes),
    "lane of 10": (partial(Lane, (10,)), twins.lanes),
    "lane of 13": (partial(Lane, (13,)), twins.lanes),
    "context": (Context, twins.contexts),
    "parity": (Parity, twins.parities),
    "byte value": (ByteValue, twins.values),
    "line ends": (LineEnds, twins.line_ends),
    "2-bit value": (partial(SampleValue, 2), twins.values),
    "7-bit value": (partial(SampleValue, 7), twins.values),
    "block trees": (ctw_blocks.BlockTrees, twins.block_trees),
    "spread": (Spread, twins.spreads),
    "short repeat": (ShortRepeat, twins.short_repeats),
    **RULES,
}
every_predictor = pytest.mark.parametrize(("make", "twin"), PREDICTORS.values(), ids=PREDICTORS)


def tallies(predictor, pieces):
    """[block, EXCESS | TRIALS, column] of a whole stream, its last short block included."""
    history, position, rows = History(), 0, []

    def tally_new(final):
        nonlocal position
        for blocks in cut(history, position, history.size, predictor.block_bytes, final):
            position += blocks.count * blocks.size
            rows.append(predictor.tally(blocks)[:, :, : len(predictor.columns.share)].copy())

    for piece in map(as_bytes, pieces):
        while len(piece):
            part, piece = piece[: history.room], piece[history.room :]
            history.append(part, 8 * len(part))
            tally_new(False)
    tally_new(not isinstance(predictor, Rule))  # a bet is judged on whole blocks alone
    return np.concatenate(rows) * (predictor.columns.share > 0)


@cache
def eventful(size):
    """Uneven bits with zero, all-ones and repeated words, and copies, at every alignment."""
    data = bytearray(stream(faults.markov([0.4, 0.55, 0.5, 0.65]), 8 * size))
    for turn, at in enumerate(range(9, size - 8, 37)):
        choices = bytes(4), b"\xff" * 5, data[at - 4 : at], data[at - 8 : at - 3], data[at - 2 : at]
        word = (*choices, data[at - 3 : at] * 2)[turn % 6]
        data[at : at + len(word)] = word
    disguises = np.copy, swapped(2), bits_reversed, swapped(8), np.invert
    for turn, at in enumerate(range(400, size - 64, 301)):
        words = np.frombuffer(data[at - 200 : at - 136], np.uint8).reshape(-1, 8)
        data[at : at + 64] = disguises[turn % 5](words).tobytes()
    return bytes(data)


def assert_equals_twin(predictor, twin, data, rows):
    """Returns the hits that were compared."""
    tally, size = tallies(predictor, [data]), 8 * predictor.block_bytes
    bits = np.unpackbits(as_bytes(data))[: len(data) // 8 * 64]
    all_hits = 0
    for row in sorted({row % len(tally) for row in rows}):
        start = row * size
        scores = twin(predictor, bits, start, min(start + size, len(bits)))
        for column in np.flatnonzero(predictor.columns.share):
            excess, trials = tally[row, :, column]
            hits = excess + predictor.columns.chance[column] * trials
            assert (hits, trials) == pytest.approx(scores[column], abs=1e-3), (row, column)
            all_hits += scores[column][0]
    return all_hits


def kinds_of(base):
    """The product's classes that derive from one. The models import all that a stream can use."""
    kinds = {kind for kind in base.__subclasses__() if kind.__module__.startswith("rngwatch")}
    return kinds.union(*map(kinds_of, kinds))


def test_the_table_has_every_kind_of_predictor():
    tested = {type(make()) for make, _ in PREDICTORS.values()}
    assert {type(predictor) for predictor in predictors_of(Fair(10))} == tested - kinds_of(Rule)


def test_the_table_has_every_kind_of_rule():
    bases = {OutrightRule, XorRule}
    assert {type(make()) for make, _ in RULES.values()} == kinds_of(Rule) - bases


@pytest.mark.parametrize("sample_bits", [None, 1, 5, 8, 16])
def test_shares_stay_within_the_budget(sample_bits):
    tallied = sum(predictor.columns.share.sum() for predictor in predictors_of(Fair(sample_bits)))
    others = shares.EXACT_TREE + shares.MATCH + shares.HEALTH + shares.REDELIVERY + shares.BOOTS
    others += shares.SCOUTS + shares.BANNERS
    assert 0.95 < tallied + others < 1 + 1e-12


@every_predictor
def test_equals_its_twin(make, twin):
    blocks = 70 if make().block_bytes < 2048 else 3
    rows = range(-blocks - 1, 0)
    if make is ctw_blocks.BlockTrees:  # each abstains until its first refresh
        blocks += max(ctw_blocks.REFRESH_BLOCKS)
    data = eventful(blocks * make().block_bytes + make().block_bytes * 3 // 4 + 13)
    hits = assert_equals_twin(make(), twin, data, rows)
    assert hits


@pytest.mark.parametrize(
    "name",
    [
        *("lag", "lane", "lane of 13", "7-bit value", "block trees", "spread", "opposite echo"),
        *("register in order 63", "slow tone", "line of zeros", "frame", "claimed 13-bit samples"),
    ],
)
def test_equals_its_twin_once_the_history_has_moved_on(name):
    make, twin = PREDICTORS[name]
    assert_equals_twin(make(), twin, eventful(5 * SPAN_BYTES + 1000), [9, 63, 64, 65, 257, -1])


@every_predictor
def test_any_chunking_gives_the_same_tallies(make, twin):
    data = eventful(3 * SPAN_BYTES + 777)
    assert np.array_equal(tallies(make(), [data]), tallies(make(), random_pieces(data, 1)))


@every_predictor
def test_hits_on_fair_bits_are_as_chance_allows(make, twin):
    predictor = make()
    used = predictor.columns.share > 0
    blocks = 11_000 / predictor.columns.trials[used].min()
    data = fair_bytes(max(2**22, int(blocks * predictor.block_bytes)))
    totals = tallies(predictor, [data]).sum(axis=0, dtype=float)
    assert totals[TRIALS, used].min() > 10_000
    assert predictor.columns.nats(totals[EXCESS], totals[TRIALS]).max() < 15


@every_predictor
def test_a_guess_does_not_see_what_it_guesses(make, twin):
    """Whatever came before, a blind guesser gains nothing on a fresh block, and a peeker does."""
    size, tries = make().block_bytes, 300
    past = eventful(9 * size)
    fresh = np.array([tallies(make(), [past + fair_bytes(size, seed)])[9] for seed in range(tries)])
    excess, trials = fresh.sum(axis=0, dtype=float)
    assert trials.any()
    assert make().columns.nats(excess, trials).max() < 15


@every_predictor
def test_later_bits_change_no_tally(make, twin):
    past = eventful(9 * make().block_bytes)
    one, other = (tallies(make(), [past + fair_bytes(600, seed)])[:9] for seed in (1, 2))
    assert np.array_equal(one, other)
