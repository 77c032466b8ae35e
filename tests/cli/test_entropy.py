import json

import numpy as np
import pytest
from typer.testing import CliRunner

from rngwatch.cli.app import app
from tests.entropy.sources import bernoulli, binary_entropy
from tests.judging import fair_bytes
from tests.programs import rngwatch


def entropy(*arguments):
    return CliRunner().invoke(app, ["entropy", *map(str, arguments)])


def test_json_from_hex_on_standard_input():
    packed = bernoulli(np.random.default_rng(0), 0.3, 10**6)
    done = rngwatch("entropy", "-", "--json", stdin=packed.hex().encode())
    record = json.loads(done.stdout)
    assert (done.returncode, record["stream"], record["bits"]) == (0, "-", 10**6)
    nearest = record["nearest_neighbour"]
    assert 0.85 < nearest["low"] < nearest["value"] < nearest["high"] < 0.91
    assert record["ctw"]["value"] == pytest.approx(binary_entropy(0.3), abs=0.003)
    least = record["min_entropy"]
    assert 0.505 < least["low"] == least["value"] < -np.log2(0.7) < least["high"] < 0.525
    assert 0.99 < record["min_entropy"]["ideal"] < 1


def test_wide_samples_get_figures_per_sample(tmp_path):
    path = tmp_path / "samples"
    path.write_bytes(np.random.default_rng(0).integers(16, size=100_000, dtype=np.uint8).tobytes())
    record = json.loads(entropy(path, "--bits", 4, "--json").stdout)
    assert record["min_entropy"]["per_sample"] == pytest.approx(
        record["min_entropy"]["ideal_per_sample"], abs=0.03
    )
    assert record["min_entropy"]["high_per_sample"] == 4
    text = entropy(path, "--bits", 4).stdout
    assert all(words in text for words in ["per sample", "ideal", "SP 800-90B"])
    assert "--bits 4" in entropy(path).stdout


def test_a_stuck_device_gets_no_false_figure():
    record = json.loads(entropy("/dev/zero", "--limit", "1e6", "--json").stdout)
    assert record["bits"] == 10**6
    assert record["nearest_neighbour"]["value"] is None
    assert record["min_entropy"]["value"] == 0


def test_empty_is_inconclusive_and_a_missing_file_stops_no_other(tmp_path):
    (tmp_path / "empty").touch()
    assert entropy(tmp_path / "empty").exit_code == 3
    done = entropy(tmp_path / "missing", tmp_path / "empty")
    assert done.exit_code == 2
    assert "No such file" in done.stderr
    assert "too few bits" in done.stdout


def test_a_terminal_without_greek_letters(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = rngwatch("entropy", "-", stdin=fair_bytes(20_000))
    assert (done.returncode, "u03b2" in done.stdout) == (0, True)
