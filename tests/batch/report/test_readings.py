from dataclasses import replace

import numpy as np
import pytest

from rngwatch.batch.report import readings
from rngwatch.batch.report.figures import FigureMeter
from rngwatch.batch.report.model import UnitResult
from rngwatch.batch.report.next_steps import next_step
from rngwatch.batch.verdict import Reason


def by_title(unit):
    return {each.title: each for each in readings.readings(unit)}


def unit_of(data):
    meter = FigureMeter(None)
    meter.feed(data)
    return UnitResult(stream="a", bits=8 * len(data), reasons=[], figures=meter.figures(None))


def test_fair_bytes_leave_each_range_as_often_as_is_said(monkeypatch):
    monkeypatch.setattr(readings, "OUTSIDE", 0.2)
    rng = np.random.default_rng(0)
    found = [by_title(unit_of(rng.bytes(8000))) for _ in range(400)]
    for title in ("Byte entropy", "Chi-square", "Mean byte", "Serial correlation"):
        assert np.mean([each[title].is_outside for each in found]) == pytest.approx(0.2, abs=0.06)


def test_the_fips_test_that_failed_is_named(units):
    biased, healthy = (
        by_title(units[name])["FIPS 140-2 failures"] for name in ("biased", "slot-1")
    )
    assert (biased.is_outside, "monobit test" in biased.meaning) == (True, True)
    # 48 blocks expect 0.038 failures: more than one has a chance of 7e-4, more than two of 9e-6.
    assert (healthy.is_outside, healthy.healthy) == (False, "0 to 2")


def test_raw_noise_and_a_few_bytes_have_no_ranges(units):
    raw = replace(units["biased"], figures=replace(units["biased"].figures, is_raw=True, fips=None))
    for unit in raw, unit_of(b"ab"), unit_of(b"a"):
        assert not any(each.healthy or each.is_outside for each in readings.readings(unit))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("absent", "its power, its cable"),
        ("biased", "Do not use its output"),
        ("clone-1", "how both are seeded"),
        ("slot-2", "its clock"),
        ("stops", "another slot"),
    ],
)
def test_each_failure_has_its_next_step(tray_report, units, name, words):
    assert words in next_step(tray_report, units[name])


def test_a_unit_that_lacks_only_time_or_bits_is_told_so(tray_report):
    unit = UnitResult(stream="a", bits=8, reasons=[Reason("inconclusive", "")], more_bits_needed=9)
    assert next_step(tray_report, unit) == "Test it again with at least 17 bits."
    assert next_step(replace(tray_report, finished=False), unit) == "Resume the run."
