import sys
from collections import Counter

import pytest

from rngwatch.daemon.recent import BRIEF_BITS, RecentMessages
from rngwatch.daemon.redelivery import FEW_BURSTS, Redeliveries, reach
from rngwatch.formats.sequence import FEW_REPEATS, MOST_DUPLICATES, REMEMBERED


def verdicts(messages, redelivers=True):
    """Count the verdicts on repeats. "broker" and "sender" stand for their reconnections."""
    redeliveries, found = Redeliveries(), Counter()
    for message in messages:
        if message in ("broker", "sender"):
            redeliveries.reconnect(by_broker=message == "broker")
        elif (verdict := redeliveries.classify(message, redelivers=redelivers)) == "new":
            redeliveries.recent.add(message)
        else:
            found[verdict] += 1
    return found


@pytest.mark.parametrize(
    ("entropy", "bits", "budget", "expected"),
    [
        (8, 8, 1e18, 0),
        (56, 56, 1e18, 0),
        (64, 64, 1e18, 81),
        (72, 72, 1e18, REMEMBERED),
        (32, 256, 1e18, 0),
        (64, 64, 1e30, 0),
        (8000, 8000, 1e42, 0),
        (0, 0, 1e3, 0),
    ],
)
def test_only_what_the_budget_can_pay_for_is_skipped(entropy, bits, budget, expected):
    assert reach(entropy, bits, budget) == expected


@pytest.mark.parametrize(("add", "most"), [("add", 200_000), ("add_briefly", 100_000)])
def test_memory_grows_with_use_and_is_bounded(add, most):
    recent, sizes = RecentMessages(), {}
    for message in range(1, 3 * REMEMBERED + 1):
        getattr(recent, add)(7 * message)
        sizes[message] = sum(map(sys.getsizeof, vars(recent).values()))
    assert sizes[10] < 10_000 < sizes[REMEMBERED] == sizes[3 * REMEMBERED] < most
    found = [recent.find(7 * message) for message in sizes]
    assert found == [n if n > 2 * REMEMBERED else None for n in sizes]


@pytest.mark.parametrize(("add", "compared"), [("add", 128), ("add_briefly", BRIEF_BITS)])
def test_each_bit_that_the_budget_counts_on_is_compared(add, compared):
    recent = RecentMessages()
    for message in range(REMEMBERED):  # so that the slot has been another kind's
        (recent.add_briefly if add == "add" else recent.add)(2**128 - 1 - message)
    number = getattr(recent, add)(0)
    found = [recent.find(1 << bit) for bit in range(128)]
    assert found == [None] * compared + [number] * (128 - compared)


def test_one_message_that_keeps_coming_is_a_replay():
    assert verdicts([1] * 100) == {"excused": MOST_DUPLICATES, "replay": 99 - MOST_DUPLICATES}
    assert verdicts([0, 1, *["sender", 1] * 9], redelivers=False)["replay"] == 9 - MOST_DUPLICATES


@pytest.mark.parametrize(("every", "replays"), [(100, False), (10, False), (8, True)])
def test_repeats_are_excused_up_to_a_tenth(every, replays):
    messages = [m for n in range(1, 20_000) for m in [n] * (1 + (n % every == 0))]
    assert ("replay" in verdicts(messages)) is replays


def test_the_first_few_are_excused_whatever_their_share():
    assert verdicts([n // 2 for n in range(200)])["excused"] == FEW_BURSTS
    assert verdicts([*range(200)] * 2)["excused"] == FEW_REPEATS


def test_a_reconnection_explains_each_message_once_and_only_soon():
    sent = [*range(3000)]
    assert verdicts([*sent, "broker", *sent]) == {"explained": 3000}
    assert verdicts([*sent, "broker", *sent, *sent])["explained"] == 3000
    assert "explained" not in verdicts([*sent, "broker", *range(3000, 3100), *sent])


def test_a_senders_own_reconnection_does_not_explain_a_repeated_boot():
    sent = [*range(1000)]
    assert verdicts([*sent, "sender", *sent[1:]], redelivers=False) == {"explained": 999}
    assert "replay" in verdicts([*sent, "sender", *sent], redelivers=False)
    assert verdicts([*sent, 999], redelivers=False) == {"replay": 1}
