"""Every kind of fault is caught soon and named rightly. The benchmark has the exact figures."""

import statistics

import numpy as np
import pytest

from rngwatch.analysis.cusum.predictor import CRITICAL_BIAS
from rngwatch.analysis.predictors.sign_runs import bias_power
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import stream
from tests.divergences import CATALOGUE, OTHERS, limit
from tests.judging import alarms_of, fair_bytes, first_alarm

ONSET = 192 * 1001
CASES = CATALOGUE | OTHERS


@pytest.mark.parametrize("name", CASES)
def test_a_fault_is_caught_near_its_limit_and_named(name, request):
    fault, divergence, predictor = CASES[name]
    alarms = [first_alarm(fault, ONSET, 0)]
    if alarms[0].predictor == predictor != "tone":  # the scouts neither hindered nor are needed
        request.getfixturevalue("no_scouts")
    alarms += [first_alarm(fault, ONSET, seed) for seed in range(1, 5)]
    delay = statistics.median(alarm.at_bit - ONSET for alarm in alarms)
    least = limit(divergence)
    assert delay <= (4 * least if name in CATALOGUE else max(4 * least, least + 32_768))
    assert statistics.mode(alarm.predictor for alarm in alarms) == predictor
    if not predictor.startswith("zero"):
        assert statistics.median(abs(alarm.onset_bit - ONSET) for alarm in alarms) < delay / 4


@pytest.mark.parametrize("byte", [0x00, 0xFF, 0x55, 0xA7])
def test_a_stuck_source_is_caught_within_128_bits(byte):
    (alarm,) = alarms_of(fair_bytes(1001) + bytes([byte]) * 400_000)
    assert alarm.at_bit - 8008 <= 128
    assert alarm.severity == "critical"
    assert "stuck" in alarm.summary


def test_a_replay_is_caught_within_1024_bits():
    assert first_alarm("replay-4k", ONSET, 0).at_bit - (ONSET + 8 * 4096) <= 1024


@pytest.mark.usefixtures("no_scouts")
def test_zero_words_are_caught_by_the_fifth():
    late = 0
    for seed in range(100):
        data = stream("zero-words", 2**20, 2**15, seed)
        fifth = 32 * (np.flatnonzero(np.frombuffer(data, np.uint32) == 0)[4] + 1)
        late += alarms_of(data[: fifth // 8 + 32])[0].at_bit > fifth
    assert late <= 2


@pytest.mark.parametrize("offset", [1, 2, 3])
def test_zero_words_are_caught_whichever_byte_the_stream_starts_at(offset):
    (alarm,) = alarms_of(stream("zero-words", 2**19)[offset:])
    assert alarm.predictor == "zero word"


def test_a_declared_width_has_lanes_and_values_of_its_own():
    (lane,) = alarms_of(stream(faults.lanes(10, {7: 0.56}), 2**19), sample_bits=10)
    samples = np.random.default_rng(0).integers(2**10, size=200_000)
    samples[samples == 512] = 511
    (value,) = alarms_of(np.packbits(samples[:, None] >> np.arange(10)[::-1] & 1), sample_bits=10)
    assert (lane.predictor, value.predictor) == ("lane 7 of 10", "value 512")


def test_the_last_partial_block_is_judged():
    healthy = fair_bytes(3 * 2048)
    (alarm,) = alarms_of(healthy + stream(faults.echo(37, 0.75), 4000))
    assert alarm.predictor == "lag 37"


@pytest.mark.usefixtures("no_scouts")
def test_a_bias_is_caught_as_often_as_a_pass_claims():
    power = bias_power(1e18, 0.9)
    bits = power.bits_needed(CRITICAL_BIAS)
    assert 450_000 < bits < 550_000
    assert power.smallest_bias(bits) == pytest.approx(CRITICAL_BIAS, rel=1e-4)
    biased = faults.bias(0.5 - CRITICAL_BIAS)
    assert sum(bool(alarms_of(stream(biased, bits, seed=seed))) for seed in range(100)) >= 85
