import base64
import json
from pathlib import Path

import numpy as np
import pytest

from rngwatch.batch.burnin.checkpoint import load, open_checkpoint, to_text
from rngwatch.batch.report.html import as_html
from rngwatch.batch.report.records import as_json
from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import stream
from rngwatch.support.errors import UserError
from tests.batch.burnin.bench import Bench, setup_for
from tests.judging import fair_bytes

VERSION_1 = Path(__file__).with_name("version-1.checkpoint")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "checkpoint.json"


def fair(seed, size=40_000):
    return np.random.default_rng(seed).bytes(size)


def test_alarms_time_and_bits_survive(path):
    bench = Bench(setup_for(for_=20))
    for second in range(11):
        bench.second(good=fair(second), bad=fair(100 + second) + bytes(99 * (second == 3)))
    bench = bench.resumed(path)
    for _ in range(15):
        bench.second()  # the units are slow to boot, and the clock waits for them
    for second in range(11, 22):
        assert not bench.tray.finished
        bench.second(good=fair(second), **{"bad": fair(100 + second)} if second > 17 else {})
    good, bad = map(bench.results().get, ("good", "bad"))
    assert (good.verdict, good.bits, good.downtime) == ("pass", 22 * 320_000, 0)
    assert (bad.verdict, [seen.alarm.kind for seen in bad.alarms]) == ("fail", ["quality"])
    assert good.figures.ent.bytes == 22 * 40_000
    assert len(bench.tray.stored.gaps) == 1


def test_a_unit_that_does_not_return_has_stalled(path):
    bench = Bench(setup_for(for_=20))
    for second in range(11):
        bench.second(a=fair(second), b=fair(100 + second))
    bench = bench.resumed(path)
    for second in range(11, 22):
        bench.second(a=fair(second))
    assert [unit.verdict for unit in bench.results().values()] == ["pass", "fail"]


@pytest.mark.parametrize("fault", ["bias-1e-2", "lag7-1e-2"])
def test_evidence_adds_up_over_sittings_that_are_each_too_short(path, fault):
    bench = Bench(setup_for(for_=20))
    for seed in range(8):
        bench = bench.resumed(path)
        bench.second(a=stream(fault, 2**16, seed=seed))
    assert bench.results()["a"].alarms[0].alarm.at_bit > 2**16


def test_evidence_of_another_tuning_is_dropped_and_the_stated_power_with_it(path):
    bench = Bench(setup_for(for_=1))
    bench.second(a=fair(1, 10**5))
    path.write_text(bench.checkpoint().replace('"tuning":"', '"tuning":"old '))
    bench = Bench(bench.setup, open_checkpoint(path, bench.setup.terms))
    bench.second(a=fair(2, 100))
    bench.second(a=fair(3, 100))
    assert "Too few bits" in bench.results()["a"].reason


def test_a_repeat_and_a_clone_are_seen_across_a_resume(path):
    bench = Bench(setup_for(for_=20))
    bench.second(reboots=fair(1), first=fair(2), good=fair(3))
    bench = bench.resumed(path)
    bench.second(reboots=fair(1)[10:], second=fair(2), good=fair(4))
    failed = {name for name, unit in bench.results().items() if unit.verdict == "fail"}
    assert failed == {"reboots", "first", "second"}


def test_fingerprints_wait_until_a_broker_cannot_resend_their_bytes(monkeypatch):
    bench = Bench(setup_for(for_=20))
    bench.second(a=fair(1))
    (unit,) = bench.tray.units
    settled = unit.settled_findings()
    assert (settled.starts, settled.pyramids, settled.weighed_bits) == ([], {}, 0)
    assert settled.bits == unit.findings().bits > 0
    monkeypatch.setattr("rngwatch.batch.burnin.unit.ACKNOWLEDGED_WITHIN", 0)
    assert unit.settled_findings().starts == unit.findings().starts != []


@pytest.mark.parametrize(("seconds", "is_seen"), [(1, False), (4, True)])
def test_only_the_last_sitting_judges_unfinished_blocks(seconds, is_seen):
    bench = Bench(setup_for(for_=3))
    for second in range(seconds):
        bench.second(a=fair_bytes(2048, second))
    analysis = bench.analyses["a"]
    assert not analysis.feed(stream(faults.echo(40, 0.6), 16_000), exact=False)
    assert bool(analysis.finish()) == is_seen


def test_it_holds_no_bits():
    bench, marker = Bench(setup_for(for_=20)), b"SECRETc0ffee1234SECRETc0"
    bench.second(a=marker + fair(1) + marker[::-1])
    text = bench.checkpoint()
    for data in (marker, marker[::-1]):
        forms = data.decode(), data.hex(), base64.b64encode(data).decode(), str(list(data))[1:-1]
        assert not any(form[:16].replace(" ", "") in text for form in forms)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"for_": 30}, "for was 20, and is now 30"),
        ({"for_": 20, "listing": {"b": None}}, "units was not set"),
        ({"for_": 20, "options": {"min_entropy": 0.5}}, "min_entropy"),
    ],
)
def test_other_units_or_settings_are_refused(path, other, words):
    bench = Bench(setup_for(for_=20))
    bench.second(a=fair(1))
    path.write_text(bench.checkpoint())
    with pytest.raises(UserError, match=words):
        open_checkpoint(path, setup_for(**other).terms)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"format": "rngwatch checkpoint", "version": 2}', "newer"),
        (VERSION_1.read_text()[:999], "damaged"),
        (json.dumps({"format": "rngwatch checkpoint", "version": 1, "terms": 7}), "damaged"),
    ],
    ids=["newer", "cut", "wrong type"],
)
def test_a_newer_or_damaged_one_is_refused(path, text, words):
    path.write_text(text)
    with pytest.raises(UserError, match=words):
        open_checkpoint(path, {})


def test_version_1_resumes():
    setup = setup_for(for_=20)
    bench = Bench(setup, open_checkpoint(VERSION_1, setup.terms))
    for second in range(20):
        bench.second(good=fair(second), stuck=fair(100 + second))
    results = bench.results()
    assert [unit.verdict for unit in results.values()] == ["pass", "fail"]
    assert results["good"].bits == 20 * 320_000 + 2 * 16_000


def test_a_slow_stretch_is_seen_across_a_resume(path):
    bench = Bench(setup_for(options={"min_rate": 8000, "silence_timeout": 2}, for_=70))
    for second in range(72):
        bench = bench.resumed(path) if second == 30 else bench
        bench.second(a=fair(second, 900 if 21 < second <= 43 else 4000))
    unit = bench.results()["a"]
    assert (unit.verdict, unit.rate > 8000) == ("fail", True)


def test_downtime_adds_up_over_sittings(path):
    bench = Bench(setup_for(for_=20, max_downtime=8))
    for sitting in range(2):
        bench = bench.resumed(path)
        for second in range(11):
            seed = 100 * sitting + second
            bench.second(a=fair(seed), **{} if 2 < second < 8 else {"b": fair(50 + seed)})
    unit = bench.results()["b"]
    assert (unit.verdict, unit.downtime, unit.rate) == ("fail", 12, 320_000)


def test_status_lines_after_a_resume_are_no_return(path):
    bench = Bench(setup_for(for_=20))
    bench.second(a=fair(0), b=fair(100))
    bench = bench.resumed(path)
    for second in range(1, 22):
        bench.second(a=fair(second), b=b"")
    assert [unit.verdict for unit in bench.results().values()] == ["pass", "fail"]


def test_all_that_version_1_holds_is_written_back():
    stored = json.loads(VERSION_1.read_text())
    written = json.loads(to_text(load(VERSION_1)))
    for unit in written["units"].values():  # the sample has none of these
        del unit["attendance"]["last_wait"], unit["attendance"]["longest_wait"]
        assert unit["attendance"].pop("uptime_error") == unit["attendance"].pop("held_back") == 0
        assert not unit["findings"].pop("entropy")
        assert not unit.pop("points_by_bit")
        for alarm, _ in unit["findings"]["alarms"]:
            assert not alarm.pop("causes")
    assert written["units"] == stored["units"]


def test_the_report_names_every_station_and_operator(path):
    crews = [("B2", "Ana"), ("B2", "Bo"), ("C1", "Ana")]
    setups = [setup_for(labels={"station": a, "operator": b}, for_=20) for a, b in crews]
    bench = Bench(setups[0], open_checkpoint(VERSION_1, setups[0].terms))
    for setup in setups[1:]:
        bench = bench.resumed(path, setup)
    record, page = json.loads(as_json(bench.report())), as_html(bench.report())
    assert (record["station"], record["operator"]) == ("B2, C1", "Ana, Bo")
    assert [tuple(each.values()) for each in record["sittings"]] == [(None, None), *crews]
    assert "Before it: station B2, operator Bo. After it: station C1, operator Ana." in page


@pytest.mark.parametrize("has_points_by_bit", [True, False])
def test_the_curves_of_an_earlier_sitting_keep_their_bits(path, has_points_by_bit):
    bench = Bench(setup_for(for_=20))
    for second in range(6):
        bench.second(a=fair(second, 1000))
    stored = json.loads(bench.checkpoint())
    if not has_points_by_bit:
        del stored["units"]["a"]["points_by_bit"]
    path.write_text(json.dumps(stored))
    bench = Bench(bench.setup, open_checkpoint(path, bench.setup.terms))
    bench.second(a=fair(9, 1000))
    assert [point.time for point in bench.results()["a"].points][-2:] == [48_000, 56_000]
