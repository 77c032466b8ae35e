import re
from dataclasses import replace

import pytest

from rngwatch.analysis.alarms.case import alarm_for
from rngwatch.analysis.predictors.boots import twin_finding
from rngwatch.batch.report.charts import entropy_chart, evidence_chart, rate_chart
from rngwatch.batch.report.drawing import BOTTOM, LEFT, RIGHT, TOP
from rngwatch.batch.report.model import SeenAlarm


def drawn(chart, style):
    """Return the points of each of a style's paths, in the axes' units."""
    paths = [path for name, path in chart.paths if name.split()[0] == style]
    return [
        [
            (
                (float(x) - LEFT) / (RIGHT - LEFT) * chart.across.high,
                (BOTTOM - float(y)) / (BOTTOM - TOP) * chart.up.high,
            )
            for x, y in re.findall(r"([\d.]+),([\d.]+)", path)
        ]
        for path in paths
    ]


def shaded(chart, style):
    (path,) = (path for name, path in chart.paths if name == style)
    edges = re.match(r"M([\d.]+) \d+H([\d.]+)", path).groups()
    return [(float(x) - LEFT) / (RIGHT - LEFT) * chart.across.high for x in edges]


@pytest.mark.parametrize(("name", "silent"), [("pauses", (20, 30)), ("stops", (45, 60))])
def test_no_line_goes_through_a_silence(tray_report, units, name, silent):
    chart = rate_chart(tray_report, units[name])
    assert shaded(chart, "silent") == pytest.approx(silent, abs=0.1)
    lines = drawn(chart, "rate")
    assert all(line[-1][0] < silent[0] + 0.1 or line[0][0] > silent[1] - 0.1 for line in lines)
    assert [rate for _, rate in lines[0]] == pytest.approx([16_000] * len(lines[0]), rel=0.01)


@pytest.mark.parametrize(("name", "slow"), [("slot-2", (0, 60)), ("slot-3", (20, 40))])
def test_a_slow_unit_is_marked_from_when_it_was_slow(tray_report, units, name, slow):
    chart = rate_chart(tray_report, units[name])
    start, end = shaded(chart, "fault")
    assert (start, end) == pytest.approx(slow, abs=1.1)  # a message takes a second
    assert dict(chart.paths)["alarm"].startswith(f"M{chart.x(start):g} ")
    assert "fault" not in dict(evidence_chart(units[name]).paths)


def test_a_fault_is_shaded_from_the_bit_that_its_sentence_gives(units):
    unit = units["biased"]
    onset = int(re.search(r"since about bit ([\d,]+)", unit.reason)[1].replace(",", ""))
    for chart in evidence_chart(unit), entropy_chart(unit):
        assert shaded(chart, "fault") == pytest.approx([onset, unit.bits], abs=500)
    assert evidence_chart(unit).across.ticks[400_000] == "400 k"
    assert evidence_chart(replace(unit, counted_bits=8)).across.ticks[400_000] == "50 k"


def test_a_clone_never_looks_healthy(units):
    healthy = units["slot-1"]
    twin = replace(healthy, alarms=[SeenAlarm(alarm_for(twin_finding("other", healthy.bits)))])
    assert max(value for _, value in drawn(evidence_chart(healthy), "evidence")[0]) < 0.9
    for unit in twin, units["clone-1"], units["clone-2"]:
        (line,) = drawn(evidence_chart(unit), "evidence")
        assert {value for bit, value in line if bit > 20_000} == {1}
        assert shaded(evidence_chart(unit), "fault")[0] < 20_000
