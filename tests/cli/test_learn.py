"""Real captures against claims and baselines, and the `learn` command."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from rngwatch.cli.app import app
from tests.noise import alarm_of, biased, learned, sticky
from tests.programs import rngwatch


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(
    ("name", "bits", "claim", "status"),
    [
        ("normal.bin", 8, 4, 0),
        ("normal.bin", 8, 7, 1),
        ("ringOsc-nist.bin", 1, 0.12, 0),
        ("ringOsc-nist.bin", 1, 0.5, 1),
        ("biased-random-bits.bin", 1, 0.017, 0),
        ("truerand_4bit.bin", 4, 4, 0),
    ],
)
def test_claims(captures, name, bits, claim, status):
    assert run("check", captures / name, "--bits", bits, "--min-entropy", claim).exit_code == status


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("infnoise_raw.bin", []),
        ("ringOsc-nist.bin", ["--bits", 1]),
        ("normal.bin", ["--bits", 8]),
        ("biased-random-bits.bin", ["--bits", 1]),
    ],
)
def test_one_half_passes_against_the_other(captures, tmp_path, name, options):
    data = (captures / name).read_bytes()
    first, second, baseline = (tmp_path / each for each in ("first", "second", "baseline"))
    first.write_bytes(data[: len(data) // 2])
    second.write_bytes(data[len(data) // 2 :])
    assert run("learn", first, "--output", baseline, *options).exit_code == 0
    checked = run("check", second, "--baseline", baseline, *options)
    assert checked.exit_code == 0
    assert "would have been caught" in checked.stdout


@pytest.mark.parametrize(
    ("name", "within"), [("infnoise_raw.bin", 5000), ("ringOsc-nist.bin", 150_000)]
)
def test_delays(captures, name, within):
    data = np.fromfile(captures / name, np.uint8)
    first, second = np.split(np.packbits(data) if data.max() == 1 else data, 2)
    baseline = learned(first.tobytes())
    for onset in (0, 20_003, 42_000):
        healthy, rest = second[:onset].tobytes(), second[onset : onset + 20_000]
        forced = rest | np.frombuffer(biased(8 * len(rest), 0.05, onset), np.uint8)
        assert 0 < alarm_of(baseline, healthy + forced.tobytes()).at_bit - 8 * onset <= within
        assert 0 < alarm_of(baseline, healthy + biased(9000, 0.5, onset)).at_bit - 8 * onset <= 2000


def test_too_few_bits_are_inconclusive_under_either(tmp_path):
    (tmp_path / "good").write_bytes(sticky(300_000, 0.84))
    (tmp_path / "short").write_bytes(sticky(8000, 0.84, 1))
    result = json.loads(run("learn", tmp_path / "good", "-o", tmp_path / "unit", "--json").stdout)
    assert result["entropy"] == pytest.approx(0.634, abs=0.01)
    for option in (["--baseline", tmp_path / "unit"], ["--min-entropy", 0.12]):
        assert run("check", tmp_path / "short", *option).exit_code == 3


def test_a_refusal_names_the_file_and_writes_nothing(tmp_path):
    good, bad = tmp_path / "good", tmp_path / "bad"
    good.write_bytes(sticky(800_000, 0.7))
    bad.write_bytes(sticky(800_000, 0.7, 1) * 2)
    done = rngwatch("learn", good, bad, "--output", tmp_path / "unit")
    assert done.returncode == 2
    assert "bad: cannot be a baseline, as it is replayed" in done.stderr
    assert not (tmp_path / "unit").exists()


def test_the_width_comes_from_the_baseline(tmp_path):
    samples, baseline = tmp_path / "samples", tmp_path / "unit"
    samples.write_bytes(np.unpackbits(np.frombuffer(sticky(300_000, 0.84), np.uint8)))
    run("learn", samples, "--bits", 1, "--output", baseline)
    assert "PASS (300,000 bits)" in run("check", samples, "--baseline", baseline).stdout
