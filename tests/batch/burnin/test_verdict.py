import numpy as np
import pytest

from rngwatch.simulation.catalogue import stream
from tests.batch.burnin.bench import Bench, setup_for

pytestmark = pytest.mark.usefixtures("no_scouts")


@pytest.fixture
def fair():
    rng = np.random.default_rng(1)
    return lambda size=4000: rng.bytes(size)


def run(fair, speaks, listing=None, options=None, **plan):
    """For 20 seconds. `speaks` says by name in which seconds a unit is heard."""
    bench = Bench(setup_for(listing, options, **{"for_": 20} | plan))
    for second in range(21):
        bench.second(**{name: fair(8000) for name, when in speaks.items() if second in when})
    return bench.results()


def verdicts(results):
    return {name: unit.verdict for name, unit in results.items()}


ALWAYS = range(21)
POWER_CYCLED = [*range(6), *range(12, 21)]


def test_silent_stalled_and_late_units_never_pass(fair):
    speaks = {"good": ALWAYS, "stops": range(15), "pauses": POWER_CYCLED, "late": range(12, 21)}
    results = run(fair, speaks, {"good": "S1", "silent": "S2"})
    assert verdicts(results) == {
        "good": "pass",
        "stops": "fail",
        "pauses": "fail",
        "late": "inconclusive",
        "silent": "inconclusive",
    }
    assert [seen.alarm.kind for seen in results["stops"].alarms] == ["silence"]
    assert (results["good"].serial, results["good"].rate) == ("S1", 64_000)


def test_a_planned_power_cycle_is_no_stall_if_the_unit_returns(fair):
    speaks = {"good": ALWAYS, "cycled": POWER_CYCLED, "gone": range(15)}
    results = run(fair, speaks, max_downtime=8)
    assert verdicts(results) == {"good": "pass", "cycled": "pass", "gone": "inconclusive"}


def test_an_outage_of_the_whole_tray_is_not_pinned_on_the_units(fair):
    results = run(fair, {"a": POWER_CYCLED, "b": POWER_CYCLED, "dies": range(6)})
    assert verdicts(results) == {"a": "inconclusive", "b": "inconclusive", "dies": "fail"}


def run_out(fair, speaks, **options):
    """A run of 100 seconds, whose silence timeout is 20 by default, until it finishes."""
    bench = Bench(setup_for(options=options, for_=100))
    for second in range(300):
        bench.second(
            **{name: fair(400_000 // len(when)) for name, when in speaks.items() if second in when}
        )
        if bench.tray.finished:
            break
    return bench


@pytest.mark.parametrize("options", [{}, {"silence_timeout": 0}])
@pytest.mark.parametrize("others", [{}, {"good": range(300)}])
@pytest.mark.parametrize("last", [88, 99])
def test_a_unit_that_dies_just_before_the_end_does_not_pass(fair, last, others, options):
    bench = run_out(fair, {"dies": range(last + 1), **others}, **options)
    assert verdicts(bench.results()) == {"dies": "inconclusive"} | dict.fromkeys(others, "pass")
    assert "stalled" in bench.results()["dies"].reason.lower()
    assert bench.tray.elapsed == last + 20


def test_the_end_waits_for_a_slow_unit_and_holds_nothing_after_it_against_the_others(fair):
    bench = run_out(fair, {"slow": range(0, 300, 19), "switched off": range(101)})
    assert verdicts(bench.results()) == {"slow": "pass", "switched off": "pass"}
    assert bench.tray.elapsed == 114


def test_status_lines_after_the_end_do_not_show_that_a_unit_lived(fair):
    bench = Bench(setup_for(for_=20))
    for second in range(24):
        bench.second(a=fair(8000) if second < 20 else b"")
    assert (bench.tray.finished, verdicts(bench.results())) == (True, {"a": "inconclusive"})


def test_a_run_that_stops_while_it_waits_resumes_and_one_that_has_ended_does_not(fair, tmp_path):
    bench = Bench(setup_for(for_=20))
    for second in ALWAYS:
        bench.second(a=fair(8000), **{"b": fair(8000)} if second < 20 else {})
    bench = bench.resumed(tmp_path / "checkpoint.json")
    assert not bench.tray.finished
    bench.second(b=fair())
    bench = bench.resumed(tmp_path / "checkpoint.json")
    assert verdicts(bench.results()) == {"a": "pass", "b": "pass"}


@pytest.mark.parametrize(("resent", "verdict"), [(2, "pass"), (5, "fail")])
def test_a_replay_from_the_first_message_is_no_redelivery(fair, resent, verdict):
    bench = Bench(setup_for(for_=20))
    for second in ALWAYS:
        bench.events["a"] = {"duplicate": resent * (second > 5)}
        bench.second(**{} if second in (5, 6) else {"a": fair()})
    assert verdicts(bench.results()) == {"a": verdict}


def test_a_source_that_is_down_is_not_pinned_on_its_unit(fair):
    bench = Bench(setup_for(for_=20))
    for second in ALWAYS:
        bench.source_up = second in POWER_CYCLED
        bench.second(**{"a": fair(8000)} if bench.source_up else {})
    assert verdicts(bench.results()) == {"a": "inconclusive"}


def test_too_few_bits_and_too_low_a_rate(fair):
    short = run(fair, {"a": ALWAYS}, smallest_bias=0.001)["a"]
    assert (short.verdict, short.more_bits_needed > 10**7) == ("inconclusive", True)
    assert run(fair, {"a": ALWAYS}, options={"min_rate": 63e3})["a"].verdict == "pass"
    assert run(fair, {"a": ALWAYS}, options={"min_rate": 65e3})["a"].verdict == "fail"


@pytest.mark.parametrize(("allowed", "verdict"), [(0.001, "inconclusive"), (0.1, "pass")])
def test_loss_beyond_the_allowance_is_inconclusive(fair, allowed, verdict):
    bench = Bench(setup_for(for_=20, max_loss=allowed))
    bench.events["a"] = {"gap": 2, "duplicate": 50}
    for _ in ALWAYS:
        bench.second(a=fair())
    unit = bench.results()["a"]
    assert (unit.verdict, unit.loss) == (verdict, pytest.approx(2 / 23))


def test_a_fault_that_cleared_still_fails(fair):
    bench = Bench(setup_for(for_=2))
    for data in (fair(), stream("bias-5e-2", 40_000), fair(2**20)):
        bench.second(a=data)
    assert bench.analyses["a"].alarm is None
    unit = bench.results()["a"]
    assert (unit.verdict, "biased" in unit.reason) == ("fail", True)


def test_no_unit_passes_before_the_end(fair):
    bench = Bench(setup_for(for_=20))
    bench.second(good=fair(10**5), stuck=bytes(100))
    assert verdicts(bench.results()) == {"good": "inconclusive", "stuck": "fail"}


def test_a_run_of_so_many_bits_judges_those_and_does_not_wait_for_a_stalled_unit(fair):
    bench = Bench(setup_for({"a": None, "b": None}, for_bits=800_000))
    bench.second(a=fair(60_000), b=fair())
    bench.second(a=fair(60_000))
    for _ in range(59):
        assert not bench.tray.finished
        bench.second()
    results = bench.results()
    assert (verdicts(results), results["a"].bits) == ({"a": "pass", "b": "fail"}, 800_000)


def test_a_unit_may_be_listed_by_a_part_of_its_topic(fair):
    results = run(fair, {"tray/u1": ALWAYS, "tray/u11": ALWAYS}, {"u1": "A", "u11": "B", "u2": "C"})
    serials = {name: unit.serial for name, unit in results.items()}
    assert serials == {"tray/u1": "A", "tray/u11": "B", "u2": "C"}


def test_a_claim_is_held_to(fair):
    bench = Bench(setup_for(options={"min_entropy": 0.8, "silence_timeout": 2}, for_=1))
    for seed in range(2):
        bench.second(kept=stream("bias-5e-2", 10**6, seed=seed), broken=fair()[:8] + bytes(99))
    assert verdicts(bench.results()) == {"kept": "pass", "broken": "fail"}


def test_the_end_of_a_file_is_no_stall(fair):
    results = run(fair, {"live": ALWAYS, "a_file": range(10)})
    assert verdicts(results) == {"live": "pass", "a_file": "inconclusive"}
    assert "--for-bits" in results["a_file"].reason


def test_a_run_of_so_many_bits_does_not_wait_for_a_file_that_has_ended(fair):
    bench = Bench(setup_for({"a_file": None}, for_bits=10**6))
    bench.second(a_file=fair())
    assert not bench.tray.finished
    bench.analyses["a_file"].finish()
    assert bench.tray.finished
    assert "Too few bits" in bench.results()["a_file"].reason


@pytest.mark.parametrize(("back_at", "verdict"), [(9, "pass"), (14, "fail"), (99, "fail")])
def test_a_unit_is_timed_on_while_the_daemon_has_dropped_its_stream(fair, back_at, verdict):
    bench = Bench(setup_for(for_=20))
    for second in ALWAYS:
        if second == 8:
            del bench.timers["a"]
        bench.second(b=fair(), **{} if 8 <= second < back_at else {"a": fair()})
    results = bench.results()
    assert (verdicts(results), results["a"].rate) == ({"a": verdict, "b": "pass"}, 32_000)


def test_one_slow_stretch_fails_although_the_mean_is_enough(fair):
    bench = Bench(setup_for(options={"min_rate": 8000, "silence_timeout": 2}, for_=60))
    for second in range(61):
        bench.second(a=fair(900 if 20 < second <= 40 else 2000))
    unit = bench.results()["a"]
    assert (unit.verdict, unit.rate > 8000) == ("fail", True)


@pytest.mark.parametrize(("is_read", "verdict"), [(False, "pass"), (True, "fail")])
def test_after_a_reset_only_data_that_waits_for_a_worker_is_no_stall(fair, is_read, verdict):
    bench = Bench(setup_for(for_=20))
    for second in ALWAYS:
        if second == 8:
            del bench.timers["a"], bench.analyses["a"]
            bench.second(a=b"")
        bench.waiting = 1000
        if 8 <= second < 16:
            bench.received["a"] += 10 * is_read  # status lines
        bench.second(b=fair(), **{} if 8 <= second < 16 else {"a": fair(8000)})
    assert bench.results()["a"].verdict == verdict
