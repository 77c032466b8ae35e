import pytest

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.batch.verdict import Reason, Result

BIASED = Reason.from_alarm(Alarm("quality", "warning", "bias", 1000, 0, "it is biased"))
LOSSY = Reason.from_alarm(Alarm("transport", "critical", "loss", 5, 0, "much was lost"))
SHORT = Reason("inconclusive", "too few bits")


def result(*reasons, **fields):
    return Result(stream="a\n", bits=2000, reasons=reasons, **fields)


@pytest.mark.parametrize(
    ("reasons", "verdict", "reason"),
    [
        ([], "pass", "No fault found."),
        ([LOSSY, SHORT], "inconclusive", "Much was lost. Too few bits."),
        ([SHORT, BIASED, BIASED], "fail", "It is biased."),
        ([Reason("fail", name) for name in "abcdef"], "fail", "A. B. C. D. And 2 more reasons."),
    ],
)
def test_the_verdict_follows_from_the_reasons(reasons, verdict, reason):
    assert (result(*reasons).verdict, result(*reasons).reason) == (verdict, reason)


def test_the_text_has_every_alarm_the_deciding_reasons_and_each_note_once():
    assert str(result(BIASED, LOSSY, SHORT, notes=["Read as hex."])).splitlines() == [
        "a\\n: FAIL (2,000 bits)",
        "  warning quality alarm at bit 1,000 (bias):",
        "    it is biased",
        "  critical transport alarm at bit 5 (loss):",
        "    much was lost",
        "  Read as hex.",
    ]
    assert str(result(SHORT, notes=["Too few bits."])).splitlines()[1:] == ["  Too few bits."]


@pytest.mark.parametrize(
    ("bias", "claim"), [(0.01, " A bias would have been caught 90% of the time."), (0.5, "")]
)
def test_a_pass_says_what_would_have_been_caught(bias, claim):
    passed = result(smallest_bias=bias, smallest_fault="A bias", catch_chance=0.9)
    assert str(passed).endswith("\n  No fault found." + claim)
