import pytest

from rngwatch.formats.sequence import SequenceTracker


def remarks(numbers, payloads=None):
    """All but the messages that simply came next. Equal numbers carry equal payloads by default."""
    tracker = SequenceTracker()
    arrivals = map(tracker.classify, numbers, payloads or numbers)
    return [(a.step, a.missing) for a in arrivals if a.step != "next" or a.missing]


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ([7, 8, 9], []),
        ([1, 2, 6, 7], [("next", 3)]),
        ([1, 2, 2, 3], [("duplicate", 0)]),
        ([1, 2, 3, 4, 2, 3, 4, 5], [("duplicate", 0)] * 3),
        ([0, 1] * 5, [("duplicate", 0)] * 6 + [("restart", 0)]),
        ([1, 2, 4, 3, 5], [("next", 1), ("reordered", 0)]),
        ([1, 0, 2], [("reordered", 0)]),
        ([1, 3, 2, 2], [("next", 1), ("reordered", 0), ("duplicate", 0)]),
        ([254, 255, 0, 1], [("wrap", 0)]),
        ([65_535, 0], [("wrap", 0)]),
        ([2**32 - 2, 1], [("wrap", 2)]),
        ([255, 0, 255, 1], [("wrap", 0), ("duplicate", 0)]),
        ([254, 0, 255, 1], [("wrap", 1), ("reordered", 0)]),
        ([255, 256, 257], []),
        ([n % 256 for n in range(600)], [("wrap", 0)] * 2),
        ([5000, 5001, 0, 1], [("restart", 0)]),
        ([5000, 5001, 17, 18], [("restart", 0)]),
        ([20, 21, 0, 1], [("restart", 0)]),
        ([*range(100), *range(100)], [("duplicate", 0)] * 100),
        ([*range(200), *range(200)], [("duplicate", 0)] * 128 + [("restart", 0)]),
        ([*range(9000), *range(1000, 9001)], [("duplicate", 0)] * 8000),
        ([*range(9000), *range(500, 9001)], [("restart", 0)]),
        ([*range(240), *range(9)], [("duplicate", 0)] * 9),
        (
            [n % 2**16 for n in (*range(65_000, 66_000), *range(65_200, 66_001))],
            [("wrap", 0)] + [("duplicate", 0)] * 800,
        ),
    ],
)
def test_steps_are_told_apart(numbers, expected):
    assert remarks(numbers) == expected


def test_an_early_restart_is_known_by_its_new_payloads():
    assert remarks([0, 1, 2, 0, 1, 2], range(6)) == [("restart", 0)]


@pytest.mark.parametrize("first", [100, 250, 400], ids=["late", "like a wrap", "like a restart"])
def test_a_resend_from_before_the_first_message_still_meets_its_duplicates(first):
    tracker, had = SequenceTracker(), range(first, first + 4)
    for number in had:
        tracker.classify(number, number)
    steps = {number: tracker.classify(number, number).step for number in range(2, first + 9)}
    assert [number for number, step in steps.items() if step == "duplicate"] == [*had]


@pytest.mark.parametrize("odd", [[234], [123], [14], [9234], [12345678], [134, 125], [234, 235]])
def test_odd_numbers_between_two_that_agree_are_damage(odd):
    tracker = SequenceTracker()
    numbers = [*range(1234), *odd, *range(1234 + len(odd), 1240)]
    arrivals = list(map(tracker.classify, numbers, range(1240)))
    assert not any(each.faults for each in arrivals)
    assert sum(each.is_odd for each in arrivals) == len(odd)


@pytest.mark.parametrize(("number", "remark"), [(34, ("restart", 0)), (9234, ("next", 8000))])
def test_an_odd_number_that_the_next_ones_follow_was_meant(number, remark):
    numbers = [*range(1234), *range(number, number + 5)]
    assert remarks(numbers, range(len(numbers))) == [remark]
