import json

import pytest
from typer.testing import CliRunner

from rngwatch.cli.app import app
from tests.entropy.sp800_90b.sources import fair
from tests.programs import rngwatch


def command(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)])


def test_from_a_real_capture_to_a_claim_that_it_passes(captures):
    path = captures / "ringOsc-nist.bin"
    done = command("assess", path, "--bits", 1, "--restart", path, "--alpha", "2^-20", "--json")
    record = json.loads(done.stdout)
    assert (done.exit_code, record["samples"], record["claim"]) == (0, 10**6, 0.126)
    assert record["estimators"]["collision"] == {
        "literal": pytest.approx(0.126446, abs=1e-6),
        "bitstring": None,
    }
    assert record["cutoffs"]["repetition_count"] == 160 and record["cutoffs"]["window"] == 1024
    assert record["restart"]["passed"] is True
    assert command("check", path, *record["run_options"].split()).exit_code == 0


def test_captures_stand_side_by_side_with_the_lowest_marked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fair(10_000, 4).tofile("cold")
    hot = fair(10_000, 4, seed=1) | 1
    hot.tofile("hot\x1b")
    text = command("assess", "cold", "hot\x1b", "--bits", 4).stdout
    rows = {line[:27].strip(): line[27:].split() for line in text.splitlines()}
    assert "\x1b" not in text and ["cold", "hot\\x1b"] in map(str.split, text.splitlines())
    assert len(rows["Lag"]) == 4 and rows["Markov"][::2] == ["-", "-"]
    assert text.count(" *") == 3  # one for each capture, and the legend's
    lines = command("assess", "cold", "hot\x1b", "--bits", 4, "--json").stdout.splitlines()
    assert [json.loads(line)["stream"] for line in lines] == ["cold", "hot\x1b"]


def test_a_stuck_source_gets_no_claim():
    done = rngwatch("assess", "-", "--bits", 8, "--json", stdin=bytes(5000))
    record = json.loads(done.stdout)
    assert (done.returncode, record["claim"], record["cutoffs"]) == (1, 0, None)


def test_one_unreadable_capture_leaves_no_claim(tmp_path):
    fair(10_000, 8).tofile(tmp_path / "good")
    done = rngwatch("assess", tmp_path / "good", tmp_path / "missing", "--bits", 8)
    assert done.returncode == 2 and not done.stdout
