import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from rngwatch.simulation.catalogue import stream
from tests.judging import fair_bytes
from tests.programs import RNGWATCH, invoke, rngwatch


def check(*arguments):
    done = invoke("check", "--json", *arguments)
    return done.exit_code, [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.scouts
def test_good_captures_pass(captures):
    names = "data.e", "data.sha1", "infnoise_whitened.bin", "truerand_8bit.bin"
    status, results = check(*(captures / name for name in names))
    assert (status, [result["verdict"] for result in results]) == (0, ["pass"] * 4)
    assert results[0]["bits"] == 1_004_882
    assert results[2]["ctw"]["bits"] == 2**22


@pytest.mark.parametrize(
    ("name", "options", "within", "words"),
    [
        ("infnoise_raw.bin", [], 2000, "--baseline"),
        ("ringOsc-nist.bin", ["--bits", 1], 500, "83.9%"),
        ("randdata_one_go", [], 8 * (11_936 + 32), "from byte 11,936 are a copy"),
    ],
)
@pytest.mark.scouts
def test_bad_captures_fail_early_with_one_alarm(captures, name, options, within, words):
    status, (result,) = check(captures / name, *options)
    (alarm,) = result["alarms"]
    assert (status, result["verdict"], alarm["severity"]) == (1, "fail", "critical")
    assert alarm["at_bit"] <= within
    assert words in alarm["summary"]


def test_standard_input_passes_and_says_what_it_would_have_caught():
    done = rngwatch(
        "check", "-", "--exact", "--depth", 3, "--window", 500, stdin=fair_bytes(600_000)
    )
    assert done.returncode == 0
    assert "PASS (4,800,000 bits)" in done.stdout
    assert "would have been caught" in done.stdout
    assert "of all bits (p = " in done.stdout


@pytest.mark.parametrize("size", [0, 50_000])
def test_too_few_bits_are_inconclusive(tmp_path, size):
    (tmp_path / "few").write_bytes(fair_bytes(size))
    status, (result,) = check(tmp_path / "few")
    assert (status, result["verdict"]) == (3, "inconclusive")
    assert 450_000 < result["more_bits_needed"] + 8 * size < 550_000


def test_an_unreadable_file_does_not_lose_the_others(tmp_path):
    (tmp_path / "bad\x1b[2J.bin").write_bytes(stream("lag7-1e-2", 2**20))
    done = rngwatch("check", tmp_path / "missing", tmp_path / "bad\x1b[2J.bin")
    assert done.returncode == 2
    assert "missing: No such file" in done.stderr
    assert "bad\\x1b[2J.bin: FAIL" in done.stdout


def test_two_files_with_the_same_bytes_both_fail_but_one_named_twice_passes(tmp_path):
    for name, seed in ("a", 1), ("b", 2), ("c", 1):
        (tmp_path / name).write_bytes(fair_bytes(100_000, seed))
    status, results = check(*(tmp_path / name for name in "abbc"))
    assert (status, [result["verdict"] for result in results]) == (1, ["fail", "pass", "fail"])


@pytest.mark.parametrize(
    ("option", "words"),
    [(["--depth", 17], "--depth: expected 0 to 16"), (["--budget", "lots"], "--budget: expected")],
)
def test_a_bad_option_is_named(option, words):
    done = rngwatch("check", "-", *option)
    assert done.returncode == 2
    assert words in done.stderr


def test_a_reader_that_has_gone_does_not_turn_a_pass_into_a_fail():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*RNGWATCH, "check", "-"], input=fair_bytes(70_000), stdout=writer)
    os.close(writer)
    assert done.returncode == 0


def test_closed_input_and_full_output_are_named(tmp_path):
    (tmp_path / "empty").touch()
    with Path("/dev/full").open("w") as full:
        command = ["sh", "-c", '"$@" <&-', "sh", *RNGWATCH, "check", "-", tmp_path / "empty"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert "standard input: Bad file descriptor" in done.stderr
    assert "cannot write standard output: No space left" in done.stderr


def test_ctrl_c_gives_the_results_so_far(tmp_path):
    (tmp_path / "stuck").write_bytes(bytes(100))
    command = [*RNGWATCH, "check", "--json", tmp_path / "stuck", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(fair_bytes(2**21))  # returns once nearly all has been read
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        stuck, cut_short = map(json.loads, process.stdout)
    assert (stuck["verdict"], cut_short["verdict"]) == ("fail", "inconclusive")
    assert cut_short["bits"] > 2**22
