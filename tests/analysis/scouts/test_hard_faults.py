"""Each fault that needs a search is caught in time, and is given its one true cause."""

import re

import pytest

from tests.hard_cases import CASES, REGISTERS
from tests.judging import explained

QUICK = {name: case for name, case in CASES.items() if case.bits < 2**28}


@pytest.mark.parametrize("name", QUICK)
def test_it_is_caught_and_named(name):
    case = CASES[name]
    alarm = explained(case.fault, case.bits)
    assert [cause.predictor for cause in alarm.causes] == [case.predictor]
    assert alarm.onset_bit <= alarm.at_bit <= case.bits
    assert case.words in alarm.summary
    if re.match("linear|generator|disguised|short", case.predictor):
        assert alarm.severity == "critical"


@pytest.mark.parametrize("where", ["in the feedback", "over the output"])
@pytest.mark.parametrize("name", REGISTERS)
def test_a_dying_register_says_how_much_noise_is_left(name, where):
    alarm = explained(CASES[f"{name}, 5% {where}"].fault, 2**17)
    left = float(re.search(r"about (\S+) bit of noise", alarm.summary)[1])
    assert left == pytest.approx(0.286, abs=0.08)  # the entropy of 5% ones


@pytest.mark.parametrize("period", [2.61, 192, 19_200])
def test_a_tone_gives_its_period(period):
    (case,) = (case for name, case in CASES.items() if name.startswith(f"tone of {period:,} "))
    (cause,) = explained(case.fault, case.bits).causes
    assert cause.period_bits == pytest.approx(period, rel=0.02)
    assert f"{cause.period_bits:,.10g} bits" in cause.summary
