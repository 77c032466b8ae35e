import io
import math
import re

import numpy as np
import pytest

from rngwatch.analysis.models.claim.claim import Claim
from rngwatch.analysis.models.expectation import expectation
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.analysis.stream import Analysis
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.fields import SettingError
from rngwatch.config.formats import FormatSettings
from tests.false_alarms import count_findings
from tests.noise import alarm_of, biased, events_of, gaussian, pack, sticky


def entropy_seen(alarm):
    return float(re.search(r"min-entropy is only ([\d.]+)", alarm.summary)[1])


def guessable(width, rule, chance, count=60_000):
    """Uniform samples, except that `rule` of those before gives each with this chance."""
    rng = np.random.default_rng(width)
    samples, follows = rng.integers(1 << width, size=count).tolist(), rng.random(count) < chance
    for index in np.flatnonzero(follows[64:]) + 64:
        samples[index] = rule(samples, index) % (1 << width)
    return pack(samples, width)


@pytest.mark.parametrize("width", [2, 3, 8, 12, 16])
@pytest.mark.parametrize(
    "rule",
    [
        lambda samples, at: 1,
        lambda samples, at: samples[at - 37],
        lambda samples, at: samples[at - 1] + 3,
        lambda samples, at: at // 10_000,
    ],
    ids=["value", "lag", "step", "drifting value"],
)
def test_guessable_samples_break_a_claim_that_is_too_high(width, rule):
    data = guessable(width, rule, 0.3)
    truth = -math.log2(0.3 + 0.7 / 2**width)
    alarm = alarm_of(Claim(truth + 0.3, width), data)
    assert alarm.severity == "critical"
    assert "min-entropy" in alarm.summary
    assert alarm_of(Claim(truth - 0.01, width), data) is None


@pytest.mark.parametrize(("width", "order"), [(4, 1), (8, 1), (4, 2), (6, 2), (12, 1)])
def test_what_follows_a_context_is_learned(width, order):
    table = np.random.default_rng(0).permutation(1 << width).tolist()
    data = guessable(
        width, lambda samples, at: table[samples[at - order] ^ samples[at - 1] // 2], 0.3, 300_000
    )
    alarm = alarm_of(Claim(2.3, width), data)
    assert alarm.predictor.startswith("markov")


def test_the_context_trees_guess_single_bits():
    data = guessable(1, lambda bits, at: bits[at - 2] ^ bits[at - 5] & bits[at - 3], 0.6, 1_200_000)
    assert alarm_of(Claim(0.5), data).predictor.startswith("ctw depth")
    alarm = Analysis("noise", AnalysisSettings(), Claim(0.5)).feed(data[:2000])[0].alarm
    assert (alarm.predictor, alarm.severity) == ("ctw", "critical")
    assert 0.3 < entropy_seen(alarm) < 0.45


@pytest.mark.parametrize(
    ("data", "width", "truth"),
    [
        (biased(4_000_000, 0.3), 1, -math.log2(0.7)),
        (sticky(4_000_000, 0.84), 1, -math.log2(0.84)),
        (gaussian(2_000_000, spread=3), 8, -math.log2(math.erf(1 / 3 / math.sqrt(2)) / 2)),
    ],
    ids=["biased", "sticky", "gaussian"],
)
def test_a_claim_two_percent_too_high_is_caught_and_a_true_one_holds(data, width, truth):
    assert entropy_seen(alarm_of(Claim(1.02 * truth, width), data)) == pytest.approx(
        truth, rel=0.02
    )
    assert alarm_of(Claim(truth, width), data) is None


@pytest.mark.parametrize(
    ("claim", "data"),
    [
        (Claim(1), biased(1 << 22, 0.5)),
        (Claim(-math.log2(0.8)), biased(1 << 22, 0.2)),
        (Claim(4, 4), biased(1 << 22, 0.5)),
        (Claim(-8 * math.log2(0.8), 8), biased(1 << 22, 0.2)),
    ],
    ids=["fair bits", "biased bits", "uniform samples", "skewed samples"],
)
def test_a_source_exactly_at_its_claim_stays_within_the_budget(claim, data):
    def findings(budget):
        shared = SharedRepeats()
        detectors = [*claim.detectors(shared.join(""), shared), claim.exact_tree(8, 2048)]
        return count_findings(detectors, io.BytesIO(data).read, 8 * len(data), budget)

    assert findings(1e3) > 0
    assert findings(1e5) <= 8 * len(data) / 1e5


def test_an_easy_moment_does_not_break_an_average():
    """One position in eight is dead, which costs no more than the claim allows on average."""
    data = (np.frombuffer(biased(1 << 21, 0.5), np.uint8) & 0xFE).tobytes()
    assert alarm_of(Claim(0.7), data) is None


@pytest.mark.parametrize(
    ("claim", "data"),
    [
        (Claim(0.02), biased(800_000, 0.02)),
        (Claim(0.12), sticky(800_000, 0.84)),
        (Claim(4, 8), gaussian(100_000)),
        (Claim(4, 12), gaussian(80_000, 12)),
    ],
    ids=["biased", "sticky", "bytes", "12 bits"],
)
class TestRepeats:
    def test_stuck(self, claim, data):
        alarm = alarm_of(claim, data[:6000] + bytes(3000))
        assert (alarm.severity, alarm.onset_bit) == ("critical", pytest.approx(48_000, abs=600))
        assert "stuck" in alarm.summary

    def test_replayed(self, claim, data):
        assert "a copy of" in alarm_of(claim, data[:9000] + data[3003:6000]).summary
        assert alarm_of(claim, data + data[:12_000]).predictor == "match"

    def test_cloned(self, claim, data):
        shared = SharedRepeats()
        one, other = (Analysis(name, AnalysisSettings(), claim, shared) for name in "ab")
        assert one.feed(data, exact=False) == []
        assert "clone" in other.feed(data[3003:], exact=False)[0].alarm.summary

    def test_any_chunks_give_the_same_events(self, claim, data):
        data = data + data[60_000:70_000] + bytes(40_000) + data
        assert events_of(claim, data, 997) == events_of(claim, data) != []


def test_low_entropy_noise_gives_no_false_match():
    assert alarm_of(Claim(0.014), biased(1 << 24, 0.01)) is None


def test_the_exact_tree_counts_its_hits_but_raises_no_alarm():
    analysis = Analysis("noise", AnalysisSettings(), Claim(0.12))
    assert analysis.feed(sticky(100_000, 0.84)) == []
    assert analysis.ctw_hits / analysis.exact_bits == pytest.approx(0.84, abs=0.01)


@pytest.mark.parametrize("width", [1, 5, 16])
def test_the_shares_of_the_budget_leave_room_for_the_rest(width):
    predictors = Claim(0.5, width).predictors()
    assert sum(each.columns.share.sum() for each in predictors) < 0.9


@pytest.mark.parametrize("claim", [Claim(0.001), Claim(0.001, 16), Claim(16, 16), Claim(1)])
def test_the_extreme_claims_catch_a_stuck_source(claim):
    assert alarm_of(claim, biased(1 << 18, 0.5) + bytes(1 << 20)).at_bit > 1 << 18


def test_a_claim_above_the_width_names_the_option():
    with pytest.raises(SettingError, match="--bits"):
        expectation(AnalysisSettings(min_entropy=4), FormatSettings())
    with pytest.raises(SettingError, match="1 to 16"):
        expectation(AnalysisSettings(min_entropy=0.5), FormatSettings(bits=24))


def test_surprise_counts_whole_samples_only():
    assert Claim(0.5).surprise(bytes(4)) == pytest.approx(16 * math.log(2))
    assert Claim(6, 12).surprise(bytes(3)) == pytest.approx(6 * math.log(2))


def test_the_fault_that_a_pass_names_is_caught():
    reach = Claim(0.5).sensitivity(200_000, 1e18, 0.9)
    streams = (biased(200_000, 2**-0.5 + reach.smallest_bias, seed) for seed in range(20))
    assert sum(alarm_of(Claim(0.5), data) is not None for data in streams) >= 16
