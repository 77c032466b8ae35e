"""What the proof needs of the scouts: searches see only the past, and bets only the future."""

from collections import Counter
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.pyramid import Pyramid
from rngwatch.analysis.cusum.tallies import EXCESS
from rngwatch.analysis.history import SPAN_BYTES, History
from rngwatch.analysis.models.claim.claim import Claim
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.scouts import scouts
from rngwatch.analysis.scouts.echo import Echo
from rngwatch.analysis.scouts.rule import BLOCK, MOST_BETS
from rngwatch.analysis.scouts.schedule import SCOUTS
from rngwatch.analysis.scouts.scouts import Scout, Scouts
from rngwatch.analysis.scouts.swapped import SwappedCopy
from rngwatch.analysis.scouts.xor import Relation
from rngwatch.analysis.stream import Analysis
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.simulation.catalogue import stream
from rngwatch.support.jit import as_bytes
from tests.hard_cases import CASES, swapped
from tests.judging import Eager, fair_bytes, history_of, random_pieces


def watch(detector, pieces, budget=1e18):
    history, findings = History(), []
    for piece in map(as_bytes, pieces):
        while len(piece):
            part, piece = piece[: history.room], piece[history.room :]
            history.append(part, 8 * len(part))
            findings += detector.watch(history, budget, False)
    return findings + detector.watch(history, budget, True)


@pytest.mark.parametrize("allowance", [None, Eager()], ids=["scheduled", "eager"])
def test_a_search_is_given_the_bytes_before_its_position_and_no_others(allowance):
    data, sizes = fair_bytes(11 * SPAN_BYTES), set()

    def search(stretch):
        position = detector._position
        margin = bytes(stretch.start)
        assert stretch.first + stretch.size == position
        assert stretch.data.tobytes() == margin + data[position - stretch.size : position] + margin
        sizes.add(stretch.size)

    detector = Scouts([replace(scout, search=search) for scout in SCOUTS])
    detector.allowance = allowance
    watch(detector, random_pieces(data, 0))
    assert sizes == {scout.size for scout in SCOUTS}


@pytest.fixture
def judged(monkeypatch):
    """For each bet: the bit at which its search ran, and the ranges of bits it is judged on."""
    bets, place_bet, add = {}, scouts.place_bet, Pyramid.add

    def noting_place_bet(rule, stretch, missed_at):
        if bet := place_bet(rule, stretch, missed_at):
            assert not bet.pyramid.save()["seen"]
            bets[bet.pyramid] = 8 * (stretch.first + stretch.size), []
        return bet

    def noting_add(pyramid, tally, start_bit, end_bit, *rest):
        assert 8 * BLOCK * len(tally) == end_bit - start_bit
        bets[pyramid][1].append((start_bit, end_bit))
        return add(pyramid, tally, start_bit, end_bit, *rest)

    monkeypatch.setattr(scouts, "place_bet", noting_place_bet)
    monkeypatch.setattr(Pyramid, "add", noting_add)
    return bets.values()


def test_bets_are_judged_on_later_blocks_once_each_and_few_at_a_time(judged):
    """Every search offers a new rule, which fits the bytes that it saw."""
    lags = count(1)
    often = Scout("echo", lambda _: Echo(Relation((next(lags),))), 1024, 1024, 512, 512)
    lopsided = np.packbits(np.random.default_rng(0).random(2**20) < 0.3).tobytes()
    watch(Scouts([often]), random_pieces(lopsided, 1), budget=1e300)
    at_once = Counter()
    for placed_at, ranges in judged:
        blocks = [bit for start, end in ranges for bit in range(start, end, 8 * BLOCK)]
        assert blocks == [placed_at + 8 * BLOCK * index for index in range(len(blocks))]
        at_once.update(blocks)
    assert len(judged) > 2 * MOST_BETS
    assert max(at_once.values()) == MOST_BETS


@pytest.mark.parametrize("size", [2048, 2 * SPAN_BYTES], ids=["from the history", "from the tape"])
def test_what_a_search_saw_is_no_evidence(size, judged):
    data = stream(CASES["echo at 333, 90.0%"].fault, 8 * size)
    scout = Scout("echo", lambda _: Echo(Relation((333,))), size, size)
    assert not watch(Scouts([scout]), [data + fair_bytes(8192)])
    assert len(judged) == 1
    assert watch(Scouts([scout]), [data + data[:8192]])


@pytest.mark.parametrize("offset", range(8))
def test_a_swapped_copy_scores_nothing_for_a_word_that_began_before_the_block(offset):
    words = np.frombuffer(fair_bytes(504), np.uint8).reshape(-1, 8)
    copy = swapped(8)(words).tobytes()
    past = (bytes(16 + offset) + words.tobytes() + copy)[:1024]
    history, rule = history_of(past + fair_bytes(BLOCK, 1)), SwappedCopy(56, offset)
    *_, last, fresh = rule.tally(Blocks(history, 0, BLOCK, 5))[:, EXCESS, 0]
    assert last > 29
    assert fresh < 0


def chunkings(data):
    return (
        [data],
        random_pieces(data, 1),
        [data[at : at + 2501] for at in range(0, len(data), 2501)],
    )


def judge(pieces, model, **settings):
    analysis = Analysis("test", AnalysisSettings(**settings), model)
    events = [event for piece in pieces for event in analysis.feed(piece, exact=False)]
    return events + analysis.finish(), analysis


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("LFSR 40, 3%, in little-endian words", Fair()),
        ("Twister", Fair()),
        ("musl, 2 bytes a call", Fair()),
        ("echo at 5001, 53.0%", Fair()),
        ("wandering tone", Fair()),
        ("lane 50 of 100, 70%", Fair()),
        ("counting byte 1 of 200", Fair()),
        ("a stale word now and then", Fair()),
        ("copies, swapped in 32 bits", Fair()),
        ("copies, shifted", Fair()),
        ("words from 2^20 seeds", Fair()),
        ("balanced", Fair()),
        ("tone of 7,000.5 bits, ±30%", Claim(0.9)),
        ("LFSR 127, dead", Claim(3, 5)),
        ("glibc, 1 byte a call", Claim(7, 8)),
    ],
    ids=str,
)
def test_any_chunking_gives_the_same_events(name, model):
    """The fault comes, goes, and comes again."""
    faulty = stream(CASES[name].fault, 8 * 3 * SPAN_BYTES)
    data = faulty[:-50_000] + fair_bytes(SPAN_BYTES + 777) + faulty[-50_000:]
    whole, *others = (judge(pieces, model)[0] for pieces in chunkings(data))
    assert whole
    assert others == [whole, whole]


@pytest.mark.parametrize("seed", range(4))
def test_any_chunking_gives_the_same_suspicion(seed):
    data = stream(CASES["wandering tone"].fault, 300_000, seed=seed) + fair_bytes(10_000)
    outcomes = [judge(pieces, Fair(), budget=1e60) for pieces in chunkings(data)]
    assert not any(events for events, _ in outcomes)
    (suspicion,) = {analysis.suspicion() for _, analysis in outcomes}
    assert "a tone" in suspicion.statement
