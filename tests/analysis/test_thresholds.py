"""Each detector's own false alarms, counted where its bound is tight enough to break.

A family uses little of its allowance, since its CUSUMs fire together and the faint ones seldom. So
one CUSUM is counted alone, against its own part. Each test also shows that it can fail: with a
tenth of the budget, which is a threshold ten times too lax, the same allowance is exceeded.
"""

import math
from dataclasses import replace

import numpy as np
import pytest

from rngwatch.analysis.cusum import pyramid
from rngwatch.analysis.cusum.bank import GAIN, OFFSET, bank_for
from rngwatch.analysis.cusum.group import PredictorGroup
from rngwatch.analysis.cusum.tallies import EXCESS, TRIALS, WIDE
from rngwatch.analysis.finding import Finding
from rngwatch.analysis.models.claim.claim import PREDICTOR_SHARE, Claim
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.models.claim.rules import against_floor
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.predictors import match, shares, short_repeat
from rngwatch.analysis.predictors.ctw_exact import ExactTree
from rngwatch.analysis.predictors.follower import Follower
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.analysis.scouts.bet import Bet
from rngwatch.analysis.scouts.rule import BLOCK, MOST_BETS
from tests.analysis.predictors.test_every_predictor import tallies
from tests.analysis.scouts.rules import RULES
from tests.false_alarms import count_findings, detectors_of, predictors_of
from tests.judging import fair_bytes, stretch_of

BLOCKS, ALLOWED = 8192, 100
TALLIED = {
    "SignRuns": shares.SIGN_RUNS,
    "Follower": shares.FOLLOWER,
    "LongWords": shares.LONG_WORDS,
    "Lag": shares.LAG,
    "Lane": shares.LANE,
    "ShortWords": shares.SHORT_WORDS,
    "Context": shares.CONTEXT,
    "Parity": shares.PARITY,
    "ByteValue": shares.BYTE_VALUE,
    "BlockTrees": shares.BLOCK_TREES,
    "SampleValue": shares.SAMPLE_VALUE,
    "Spread": shares.SPREAD,
    "LineEnds": shares.LINE_ENDS,
    "ShortRepeat": shares.SHORT_REPEAT,
}


def fair(seed):
    return np.random.default_rng(seed).bytes


def from_letters(count):
    """Bytes with so few values that a guess of a whole word hits by chance."""

    def source(seed):
        rng = np.random.default_rng(seed)
        return lambda size: rng.integers(count, size=size, dtype=np.uint8).tobytes()

    return source


def shorten(predictor, chance):
    """Judge a predictor by a greater chance of a hit."""
    own, tally = predictor.columns, predictor.tally

    def shortened_tally(blocks):
        rows = tally(blocks)
        rows[:, EXCESS] += (own.chance - chance) * rows[:, TRIALS]
        return rows

    predictor.columns = replace(own, chance=np.full_like(own.chance, chance))
    predictor.tally = shortened_tally
    return predictor


def with_countable_hits(make, monkeypatch):
    """Return a maker and a source. Where chance hits are too rare, the guess is made shorter."""
    match type(make()).__name__:
        case "LongWords" | "StaleWord":  # a first run starts the cell, or follows a miss
            return lambda: shorten(make(), (1 + 12 * 4 / 5) / 5**4), from_letters(5)
        case "SwappedCopy":
            return lambda: shorten(make(), 1 / 2**4), from_letters(2)
        case "ShortRepeat":
            find = short_repeat._anchors

            def short_anchors(*where):
                anchors, changes = find(*where)
                return anchors, changes & np.uint64(0xFF << short_repeat.GUESS_BITS - 4)

            monkeypatch.setattr(short_repeat, "_anchors", short_anchors)  # 4 bits of each
            return lambda: shorten(make(), 2**-4), fair
    return make, fair


def leave_one_cusum(guesser, monkeypatch):
    """Silence all but one CUSUM of each new pyramid, and return its part of the columns' share.

    It is on the column with the most hits, and tuned to about 2 nats a block, where the proof
    gives away least; or to less if hits are few, so that its steps are finer.
    """
    columns, nats = guesser.columns, 0.75 if guesser.sporadic else 2
    column = int(np.argmax((columns.share > 0) * columns.trials * columns.chance))
    strength = min(round(math.log(columns.strongest / nats, 4)), columns.strengths - 1)

    def lone_bank(columns, block_bits):
        bank = bank_for(columns, block_bits)
        reads = bank.first_column[:, None] + np.arange(WIDE) % len(columns.share)
        rising = np.argwhere((reads == column) & (bank.constants[:, GAIN] > 0))
        vector, lane = rising[strength]
        constants = bank.constants.copy()
        constants[:, OFFSET] = 1e30
        constants[vector, OFFSET, lane] = bank.constants[vector, OFFSET, lane]
        return replace(bank, constants=constants)

    monkeypatch.setattr(pyramid, "bank_for", lone_bank)
    part = columns.share[column] / columns.share.sum() / (1 + columns.two_sided)
    return part * 0.1 * 0.9**strength


def assert_tight(make, source, bits, share, allowed=ALLOWED, most=ALLOWED, step=2048):
    budget = bits * share / allowed
    count, lax = (
        count_findings([make()], source(seed), bits, each, step)
        for seed, each in enumerate([budget, budget / 10])
    )
    assert count <= most
    assert lax > most, "the test could not see a lax threshold"


def assert_cusum_tight(make, judged, share, monkeypatch):
    make, source = with_countable_hits(make, monkeypatch)
    size, part = make().block_bytes, leave_one_cusum(make(), monkeypatch)
    blocks = BLOCKS
    if make().family == "follower":  # a block in which it abstains is no new start
        active = np.mean(tallies(Follower(), [fair_bytes(2**20)])[:, TRIALS, 0] > 0)
        blocks, part = int(BLOCKS / active), part * active
    assert_tight(lambda: judged(make()), source, 8 * size * blocks, share * part, step=2 * size)


class LastingBet:
    """A detector with one bet, which it never drops."""

    def __init__(self, rule):
        self._bet = Bet(rule, stretch_of(b""), Finding("", "", "", 0, 0, 0))
        self._position = 0

    def watch(self, history, budget, final):
        start, self._position = self._position, history.size - history.size % BLOCK
        return self._bet.run(history, None, start, self._position, budget)

    def restart(self, history, everything):
        self._bet.pyramid.restart()


def alone(predictor):
    return PredictorGroup([predictor])


KINDS = {type(each).__name__: type(each) for each in predictors_of(Fair(4))}


@pytest.mark.parametrize("name", KINDS)
def test_a_predictor(name, monkeypatch):
    arguments = [4] * (name == "SampleValue")
    assert_cusum_tight(lambda: KINDS[name](*arguments), alone, TALLIED[name], monkeypatch)


@pytest.mark.parametrize(("width", "index"), [(1, 0), (1, 1), (1, 2), (1, 3), (4, 0), (4, 1)])
def test_a_predictor_under_a_claim_that_is_just_true(width, index, monkeypatch):
    predictors = Claim(width, width).predictors
    share = PREDICTOR_SHARE / len(predictors())
    assert_cusum_tight(lambda: predictors()[index], alone, share, monkeypatch)


@pytest.mark.parametrize(
    "name",
    [
        *("echo", "far parity", "register in lanes", "tone", "line", "whole frame", "stale word"),
        *("musl", "swapped pairs", "CRC-32C", "claimed echo"),
    ],
)
def test_a_bet(name, monkeypatch):
    assert_cusum_tight(RULES[name][0], LastingBet, shares.SCOUTS / MOST_BETS, monkeypatch)


@pytest.mark.parametrize("name", ["musl", "far parity"])
def test_a_bet_under_a_claim_for_wider_samples(name, monkeypatch):
    def make():
        return against_floor(Floor(2, 2), RULES[name][0]())

    assert_cusum_tight(make, LastingBet, shares.SCOUTS / MOST_BETS, monkeypatch)


def test_the_exact_tree(monkeypatch):
    share = shares.EXACT_TREE * leave_one_cusum(ExactTree, monkeypatch)
    assert_tight(lambda: ExactTree(8, 2048), fair, 256 * BLOCKS, share, step=64)


@pytest.mark.parametrize("index", range(4))
def test_a_health_test(index):
    """Its bound is exact, so it may use all of its allowance, and the count needs room to vary."""

    def make():
        health = [each for each in detectors_of(Fair(2)) if each.evidence()[0][0] == "health"]
        assert len(health) == 4
        return health[index]

    assert_tight(make, fair, 2**24, shares.HEALTH / 4, allowed=100, most=150, step=512)


def greatest_budget_for_one_hit():
    return max(each for each in np.geomspace(1e3, 1e22, 4000) if match.hits_needed(each) == 1)


def test_match_with_a_guess_of_two_bytes(monkeypatch):
    """Anchors are as close as they can be, and of each guess only two bytes are in doubt."""
    monkeypatch.setattr(match, "_HIT_NATS", 2 * math.log(255))
    rng, bits, shared = np.random.default_rng(0), 2**28, SharedRepeats()
    frames = np.zeros((bits // 40 + 1, 5), np.uint8)
    frames[:, 0], frames[:, 1] = 255, rng.integers(255, size=len(frames), dtype=np.uint8)
    pieces = iter(frames.ravel()[: bits // 8].reshape(-1, 8192))
    budget, detector = greatest_budget_for_one_hit(), match.Match(shared.join("test"), shared)
    count = count_findings([detector], lambda _: next(pieces), bits, budget, 8192)
    allowed = bits * shares.MATCH / budget
    assert allowed / 10 < count <= allowed  # a lax threshold would let one hit do for longer


def test_match_with_its_whole_guess():
    chance_a_bit = 2 / 40 * 256.0**-match.FairAnchors.guess_bytes  # two guesses in 5 bytes
    assert 0.98 < chance_a_bit * greatest_budget_for_one_hit() / shares.MATCH <= 1
