import numpy as np
import pytest

from rngwatch.batch.burnin.display import Display
from rngwatch.batch.burnin.live import LiveRun
from rngwatch.status import Standing
from tests.batch.burnin.bench import Bench, setup_for

pytestmark = pytest.mark.usefixtures("no_scouts")


def document(bench, tmp_path):
    return LiveRun(bench.setup, bench.tray, tmp_path).document()


@pytest.mark.parametrize(
    ("plan", "left", "done"),
    [
        ({"for_": 20}, 15, 0.25),
        ({"for_bits": 800_000}, 94, 0.06),
        ({"for_bits": 800_000, "for_": 20}, 15, 0.25),
    ],
)
def test_the_time_left_is_the_plans_or_the_slowest_good_units(tmp_path, plan, left, done):
    bench, rng = Bench(setup_for({"absent": "S1"}, **plan)), np.random.default_rng(1)
    assert document(bench, tmp_path)["phase"] == "waiting"
    for _ in range(6):
        bench.second(quick=rng.bytes(4000), slow=rng.bytes(1000), stuck=bytes(100))
    run = document(bench, tmp_path)
    assert (run["phase"], run["left"], run["progress"]) == ("running", left, pytest.approx(done))
    assert [(unit["name"], unit["serial"], unit["state"]) for unit in run["units"]] == [
        ("stuck", None, "failed"),
        ("absent", "S1", "unheard"),
        ("quick", None, "running"),
        ("slow", None, "running"),
    ]


@pytest.mark.parametrize(
    ("standing", "state"), [("failed", "alarm"), ("in doubt", "unchecked"), ("running", "healthy")]
)
def test_a_stream_reads_no_better_than_its_verdict(standing, state):
    bench = Bench(setup_for(for_=20))
    bench.second(a=b"x")
    assert bench.tray.named("a").status.with_standing(Standing(standing)).state == state


@pytest.mark.parametrize(("size", "words"), [(10_000, "will be enough"), (100, "slowest, 'a'")])
def test_the_log_says_early_whether_the_time_will_do(caplog, size, words):
    bench, rng = Bench(setup_for(for_=20)), np.random.default_rng(1)
    display = Display(bench.tray, None)
    with caplog.at_level("INFO", "rngwatch"):
        for _ in range(6):
            bench.second(a=rng.bytes(size))
            display.update()
    assert words in caplog.text


def test_a_resumed_run_names_all_its_stations_and_operators(tmp_path):
    first, second = (setup_for(labels={"station": x, "operator": x * 2}, for_=20) for x in "AB")
    bench = Bench(first)
    bench.second(a=b"x")
    run = document(bench.resumed(tmp_path / "checkpoint.json", second), tmp_path)
    assert (run["station"], run["operator"]) == ("A, B", "AA, BB")


@pytest.mark.parametrize(
    ("options", "words"),
    [({}, "%, which is critical"), ({"min_entropy": 0.5}, "a min-entropy of 0.4")],
)
def test_the_plan_gives_a_figure_for_what_a_pass_rules_out(tmp_path, options, words):
    plan = dict(document(Bench(setup_for(options=options, for_=20)), tmp_path)["plan"])
    assert words in plan["Smallest bias or fault that a pass rules out"]
