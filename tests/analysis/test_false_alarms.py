"""The guarantee, at budgets small enough to see alarms: at most N / B of them in N fair bits."""

from collections import Counter

import pytest

from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from tests.false_alarms import SHARE_OF, count_alone
from tests.judging import fair_analysis, fair_bytes


@pytest.mark.parametrize("family", SHARE_OF)
def test_each_family_alone_keeps_to_its_share(family):
    bits = 2**23 if family == "ctw" else 2**26
    allowed = 30 if family == "ctw" else 200
    alarms = count_alone(family, bits, bits * SHARE_OF[family] / allowed)
    assert alarms <= allowed


def test_the_count_can_see_alarms():
    assert count_alone("sign_runs", 2**26, 2**26 * shares.SIGN_RUNS / 200) > 5


@pytest.mark.usefixtures("no_scouts")
def test_many_streams_share_one_budget():
    shared, streams, bits, budget = SharedRepeats(), 200, 2**19, 2e6
    changes = Counter()
    for seed in range(streams):
        analysis = fair_analysis(f"stream {seed}", shared, budget=budget)
        events = analysis.feed(fair_bytes(bits // 8, seed), exact=seed < 20) + analysis.finish()
        changes.update(event.change for event in events)
    assert 0 < changes["opened"] <= streams * bits / budget
