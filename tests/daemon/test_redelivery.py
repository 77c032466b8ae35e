import pytest

from rngwatch.daemon.redelivery import BURSTS, SKIPS_A_MESSAGE, Redeliveries, too_long_for_chance


def skipped(messages, seconds_apart=0):
    redeliveries, excused = Redeliveries(0), []
    for index, message in enumerate(messages):
        if redeliveries.excuse(message, index * seconds_apart):
            excused.append(message)
        else:
            redeliveries.remember(message)
    return excused


@pytest.mark.parametrize(
    ("entropy", "bits", "budget", "expected"),
    [
        (8, 8, 1e18, False),
        (56, 56, 1e18, False),
        (64, 64, 1e18, True),
        (32, 256, 1e18, False),
        (64, 64, 1e30, False),
        (0, 0, 1e3, False),
    ],
)
def test_only_what_the_budget_can_pay_for_is_skipped(entropy, bits, budget, expected):
    assert too_long_for_chance(entropy, bits, budget) is expected


def test_a_burst_of_earlier_messages_is_skipped_whole():
    assert skipped([*range(50), *range(30, 60)]) == list(range(30, 50))


def test_one_message_that_keeps_coming_goes_through():
    assert len(skipped([1] * 100, seconds_apart=600)) == SKIPS_A_MESSAGE


def test_frequent_repeats_go_through_and_rare_ones_do_not():
    each_twice = [n // 2 for n in range(200)]
    assert len(skipped(each_twice)) == BURSTS
    assert len(skipped(each_twice, seconds_apart=60)) == 100
