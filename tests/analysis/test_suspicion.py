"""Evidence short of an alarm, in an input that has ended."""

import numpy as np
import pytest

import rngwatch
from rngwatch.analysis.cusum import suspicion
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import stream
from tests.judging import fair_analysis, fair_bytes


def repeating(bits, rate, seed):
    """Bits of which exactly that share repeat the one before."""
    changes = np.random.default_rng(seed).permutation(bits) >= rate * bits
    return np.packbits(np.bitwise_xor.accumulate(changes)).tobytes()


@pytest.mark.parametrize("seed", range(4))
def test_seven_standard_errors_do_not_pass_and_the_bits_asked_for_settle_it(seed):
    data = repeating(4_000_000, 0.5018, seed)
    result = rngwatch.check(data)
    assert (result.verdict, result.alarms) == ("inconclusive", [])
    assert "repeats" in str(result)
    assert 10**6 <= result.more_bits_needed <= 2 * 10**7
    more = repeating(result.more_bits_needed // 8 * 8, 0.5018, seed + 10)
    assert rngwatch.check(data + more).verdict == "fail"


@pytest.mark.parametrize(
    ("fault", "step", "words"),
    [
        (faults.bias(0), 1, "equal bits"),
        (faults.bias(0.6), 16, "biased"),
        (faults.echo(5, 0.6), 16, "bit 5 before"),
    ],
)
def test_a_growing_burst_is_suspected_before_it_fails(fault, step, words):
    burst, suspicions = stream(fault, 2**16), []
    for size in range(4 * step, len(burst), step):
        analysis = fair_analysis()
        data = fair_bytes(100) + b"\x55" + burst[:size] + b"\xaa" + fair_bytes(600, 1)
        if analysis.feed(data, exact=False) + analysis.finish():
            break
        suspicions.append(analysis.suspicion())
    assert suspicions[0] is None
    assert words in suspicions[-1].statement


def suspected(count):
    total = 0
    for seed in range(count):
        analysis = fair_analysis()
        analysis.feed(fair_bytes(500 + 17 * seed, seed), exact=False)
        analysis.finish()
        total += analysis.suspicion() is not None
    return total


def test_healthy_inputs_are_suspected_no_more_often_than_the_odds_allow(monkeypatch):
    assert suspected(20) == 0
    monkeypatch.setattr(suspicion, "ODDS", 4)
    assert 0 < suspected(150) <= 150 / 4
