import pytest

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.analysis.models.baseline.file import from_text, to_text
from rngwatch.analysis.models.expectation import expectation
from rngwatch.analysis.stream import Analysis
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.fields import SettingError
from rngwatch.config.formats import FormatSettings
from tests.noise import alarm_of, biased, events_of, sticky

pytestmark = pytest.mark.usefixtures("no_scouts")
SETTINGS = AnalysisSettings(learn=1 << 19)
LEARNING, _ = expectation(SETTINGS, FormatSettings())
GOOD = sticky(1 << 21, 0.84)


def test_a_stream_learns_its_baseline_and_is_then_judged_by_it():
    analysis = Analysis("noise", SETTINGS, LEARNING)
    assert analysis.feed(GOOD[:32_768]) == []
    assert (analysis.learning, analysis.judged_bits, analysis.baseline) == (0.5, 0, None)
    assert analysis.feed(GOOD[32_768:], exact=False) == []
    assert (analysis.learning, analysis.judged_bits) == (None, 1 << 21)
    assert analysis.feed(biased(4000, 0.5))[0].change == "opened"
    stored = from_text(to_text(analysis.baseline))
    assert alarm_of(stored, sticky(1 << 20, 0.84, 1)) is None
    assert alarm_of(stored, sticky(1 << 20, 0.75, 1)) is not None


def test_stuck_output_is_caught_meanwhile():
    analysis = Analysis("noise", SETTINGS, LEARNING)
    assert "stuck" in analysis.feed(GOOD[:1000] + bytes(1000))[0].alarm.summary
    assert analysis.learning < 0.1


@pytest.mark.parametrize(
    ("start", "reason"),
    [(bytes(2000), "stuck"), (GOOD[-9000:] * 2, "replayed"), (biased(200_000, 0.5), "not steady")],
    ids=["stuck", "replayed", "unsteady"],
)
def test_a_bad_start_is_never_adopted_and_its_alarm_never_clears(start, reason):
    analysis = Analysis("noise", SETTINGS, LEARNING)
    events = analysis.feed(start + sticky(1 << 24, 0.84, 1), exact=False)
    assert "cleared" not in [event.change for event in events]
    assert (analysis.baseline, analysis.learning, analysis.judged_bits) == (None, None, 0)
    assert analysis.alarm.severity == "critical"
    assert reason in analysis.alarm.summary


def test_nothing_is_learned_under_an_alarm_from_before_a_restart():
    analysis = Analysis("noise", SETTINGS, LEARNING)
    analysis.resume(Alarm("quality", "warning", "ones", 9000, 0, "the source has changed"))
    analysis.feed(GOOD, exact=False)
    assert analysis.baseline is None
    assert "an earlier alarm is still active" in analysis.alarm.summary


@pytest.mark.parametrize(
    "data", [GOOD[:70_000] + biased(80_000, 0.5), bytes(900) + GOOD], ids=["good", "bad"]
)
def test_any_chunks_give_the_same_events(data):
    assert events_of(LEARNING, data, 1001) == events_of(LEARNING, data) != []


def test_too_few_bits_to_learn_from_are_refused_at_once():
    with pytest.raises(SettingError, match="at least"):
        expectation(AnalysisSettings(learn=1000), FormatSettings())


@pytest.mark.parametrize(("message", "adopted"), [(8, True), (3, False)])
def test_gaps_while_learning_do_not_become_the_norm(message, adopted):
    analysis, elsewhere = Analysis("noise", SETTINGS, LEARNING), sticky(1 << 21, 0.84, 1)
    for start in range(0, 2 * LEARNING.size, 2 * message):
        analysis.feed(elsewhere[start : start + message], exact=False)
        analysis.gap()
    analysis.feed(GOOD, exact=False)
    assert (analysis.baseline is not None, analysis.alarm is None) == (adopted, adopted)


def test_a_claim_is_watched_while_a_stream_learns_and_after():
    settings = AnalysisSettings(learn=1 << 19, min_entropy=0.2)
    expect, _ = expectation(settings, FormatSettings())
    assert "(claimed 0.2)" in alarm_of(expect, sticky(50_000, 0.92)).summary
    alarm = alarm_of(expect, GOOD + sticky(1 << 21, 0.862, 1))
    assert (alarm.severity, alarm.at_bit > 8 * len(GOOD)) == ("warning", True)
    assert alarm_of(expect, GOOD + sticky(200_000, 0.9, 1)).severity == "critical"
