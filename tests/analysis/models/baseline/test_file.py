import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rngwatch.analysis.models.baseline.file import digest, from_text, load, save, to_text
from rngwatch.analysis.models.expectation import expectation
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.formats import FormatSettings
from rngwatch.support.errors import UserError
from tests.hardware import tone
from tests.noise import alarm_of, gaussian, learned, pack

# Learned from gaussian(125_000), with 8-bit samples. Never write it anew.
VERSION_1 = Path(__file__).with_name("version-1.baseline")


def test_version_1_still_opens_and_judges():
    baseline = load(VERSION_1)
    assert alarm_of(baseline, gaussian(200_000, seed=1)) is None
    assert alarm_of(baseline, gaussian(200_000, spread=15)) is not None


def test_a_baseline_is_small_and_the_same_when_read_back(tmp_path):
    baseline = learned(gaussian(50_000, 16, 900), width=16)
    save(baseline, tmp_path / "unit")
    assert [path.stat().st_size < 60_000 for path in tmp_path.iterdir()] == [True]
    assert digest(load(tmp_path / "unit")) == digest(baseline) != digest(load(VERSION_1))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again(encoding):
    text = json.dumps(json.loads(VERSION_1.read_text()), indent=2, sort_keys=True)
    assert digest(from_text(text.replace("\n", "\r\n").encode(encoding))) == digest(load(VERSION_1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "upgrade"),
        ({"format": "other"}, "not a baseline"),
        ({"tree": ""}, "damaged"),
        ({"tree": 7}, "damaged"),
        ({"sample_bits": 12}, "damaged"),
        ({"limits": {"ones": [0.5]}}, "damaged"),
    ],
)
def test_a_wrong_file_says_why(change, message):
    with pytest.raises(UserError, match=message):
        from_text(json.dumps(json.loads(VERSION_1.read_text()) | change))


def test_only_a_baseline_is_overwritten(tmp_path):
    baseline, path = load(VERSION_1), tmp_path / "file"
    path.write_bytes(b"\xff a capture")
    with pytest.raises(UserError, match="left alone"):
        save(baseline, path)
    assert path.read_bytes() == b"\xff a capture"
    path.write_text('{"format": "rngwatch baseline"}')
    save(baseline, path)
    assert path.read_text() == to_text(baseline)


def test_another_sample_width_is_an_error():
    settings = AnalysisSettings(baseline=VERSION_1)
    assert expectation(settings, FormatSettings())[1].bits == 8
    with pytest.raises(UserError, match="--bits 8"):
        expectation(settings, FormatSettings(bits=4))


def test_version_1_keeps_its_digest_and_its_limits_and_gains_a_floor():
    baseline = load(VERSION_1)
    assert (digest(baseline), to_text(baseline)) == ("a40cf62d96e0aa1c", VERSION_1.read_text())
    assert alarm_of(baseline, gaussian(400_000, spread=18.6)).severity == "warning"
    assert alarm_of(replace(baseline, drift=8), gaussian(400_000, spread=18.6)) is None
    dead = np.random.default_rng(0).normal(128 + 28 * tone(50_000, 7.3), 0.4)
    alarm = alarm_of(baseline, pack(dead, 8))
    assert (alarm.severity, "tone of period 7.3" in alarm.summary) == ("critical", True)


def test_under_version_1_a_stuck_bit_is_critical():
    samples = np.frombuffer(gaussian(20_000, seed=1), np.uint8) | 4
    alarm = alarm_of(load(VERSION_1), samples.tobytes())
    assert (alarm.severity, alarm.summary[:19]) == ("critical", "bit 2 is stuck at 1")
