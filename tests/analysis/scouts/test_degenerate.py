"""No search or bet raises, warns or hangs on bytes that are far from random."""

import re

import numpy as np
import pytest

from rngwatch.analysis.models.claim.claim import Claim
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.stream import Analysis
from rngwatch.config.analysis import AnalysisSettings
from tests import degenerate

pytestmark = pytest.mark.filterwarnings("error")

CLAIMS = [Claim(0.9), Claim(0.001), Claim(1, 2), Claim(3, 3), Claim(7, 8), Claim(11, 13)]
CLAIMS += [Claim(16, 16), Claim(0.05, 16)]


def assert_judged_soundly(data, model):
    analysis = Analysis("test", AnalysisSettings(), model)
    events = analysis.feed(data, exact=False) + analysis.finish()
    for alarm in (event.alarm for event in events):
        assert 0 <= alarm.onset_bit <= alarm.at_bit <= 8 * len(data)
        assert not re.search(r"\b(nan|inf)\b", alarm.summary)
    assert all(0 <= share <= 1 for share in analysis.evidence().values())


@pytest.mark.parametrize("kind", degenerate.KINDS)
def test_the_opening_searches(kind):
    for seed, claim in enumerate(CLAIMS):
        data = kind(np.random.default_rng(seed), 2**16 + 3000)
        if seed < 3:
            assert_judged_soundly(data[: 10_000 if seed else None], Fair())
        assert_judged_soundly(data[:5000], claim)


@pytest.mark.parametrize("kind", [degenerate.constant, degenerate.counter, degenerate.sparse])
def test_the_longest_searches(kind):
    assert_judged_soundly(kind(np.random.default_rng(0), 2**20 + 3000), Fair())
