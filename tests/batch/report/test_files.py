import json
import re
import subprocess

import pytest

from rngwatch.api.checking import Fleet, check
from rngwatch.api.measuring import learn
from rngwatch.simulation.catalogue import stream
from tests.programs import find_program, invoke, rngwatch


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    files = {"good": stream("fair", 4 * 10**6), "biased": stream("bias-1e-2", 3 * 10**6, 10**6, 1)}
    for name, data in (files | {"empty": b""}).items():
        (folder / name).write_bytes(data)
    inputs = [folder / name for name in (*files, "empty", "missing")]
    done = rngwatch("check", *inputs, "--json", "--report", folder, "--lot", "L 7")
    return folder, done, json.loads((folder / "report.json").read_text())


@pytest.mark.scouts
def test_the_report_agrees_with_the_result(checked):
    folder, done, report = checked
    verdicts = [unit["verdict"] for unit in report["units"]]
    assert verdicts == ["pass", "fail", "inconclusive", "inconclusive"]
    assert (report["lot"], done.returncode) == ("L 7", 2)
    plain = invoke("check", folder / "good", folder / "biased", "--json")
    assert done.stdout.startswith(plain.stdout)


def test_it_says_where_the_report_is(checked):
    folder, done, _ = checked
    assert done.stderr.endswith(f"The report is in {folder}/report.html\n")
    assert all(map(json.loads, done.stdout.splitlines()))


def test_the_page_has_charts_and_loads_nothing(checked):
    page = (checked[0] / "report.html").read_text()
    assert page.count("<svg") == 4
    assert "no certification" in page
    assert not re.search(r'src=|url\(|@import|href="[^#]|\bnan\b', page)


@pytest.mark.parametrize("model", ["min_entropy", "baseline"])
def test_a_report_on_raw_noise_has_no_fips_counts(checked, tmp_path, model):
    good = checked[0] / "good"
    check(good, report=tmp_path, **{model: learn(good) if model == "baseline" else 0.5})
    (unit,) = json.loads((tmp_path / "report.json").read_text())["units"]
    assert unit["ent"] and not unit["fips"]
    assert "FIPS" not in (tmp_path / "report.html").read_text()
    assert "FIPS" in (checked[0] / "report.html").read_text()


def test_the_classic_figures_are_those_of_ent_and_rngtest(checked):
    folder, _, report = checked
    unit, data = report["units"][1], (folder / "biased").read_bytes()

    def run(*command):
        done = subprocess.run(command, input=data, capture_output=True)
        return (done.stdout + done.stderr).decode()

    row = run(find_program("ent", "ent"), "-t").splitlines()[1].split(",")
    keys = "bytes", "entropy", "chi_square", "mean", "serial_correlation"
    theirs = [float(row[column]) for column in (1, 2, 3, 4, 6)]
    assert [unit["ent"][key] for key in keys] == pytest.approx(theirs, abs=1e-6)
    counts = run(find_program("rngtest", "rng-tools5"))
    passed, failed = (
        int(re.search(rf"2 {key}: (\d+)", counts)[1]) for key in ("successes", "failures")
    )
    assert failed
    assert (unit["fips"]["blocks"], unit["fips"]["failures"]) == (passed + failed, failed)


def test_the_first_of_two_clones_is_one_from_its_start():
    data, fleet = stream("fair", 4 * 10**6), Fleet()
    for name in "ab":
        fleet.check(data, name=name)
    assert [each.alarms[0].onset_bit < 50_000 for each in fleet.results] == [True, True]
