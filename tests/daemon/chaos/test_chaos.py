"""Random sequences of faults. `python -m tests.benchmarks.chaos SEED…` plays more of them."""

import pytest

from tests.daemon.chaos.play import play


@pytest.mark.timeout(900)
def test_each_byte_is_judged_or_alarmed_and_passes_the_gate_at_most_once():
    result = play(seed=1)
    assert not result.wrongs, f"{result}\n{result.log}"
    assert result.totals["passed"] and result.totals["unjudged"], result.totals
