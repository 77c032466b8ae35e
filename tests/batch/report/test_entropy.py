import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from rngwatch.api.assessing import assess
from rngwatch.api.checking import check
from rngwatch.api.measuring import entropy, learn
from rngwatch.batch.report.entropy import Entropy, joined
from rngwatch.batch.report.pictures import pictures
from rngwatch.entropy.meter import EntropyMeter
from rngwatch.simulation.catalogue import stream


def reported(data, folder, **options):
    check(data, report=folder, **options)
    record = json.loads((folder / "report.json").read_text())
    return record, (folder / "report.html").read_text()


def measured(data, width=8):
    meter = EntropyMeter(width, thorough=False)
    meter.feed(data)
    return Entropy.of(meter.finish())


def noise(mean, spread, count, seed=0, dtype=np.uint8):
    return np.random.default_rng(seed).normal(mean, spread, count).astype(dtype)


def test_the_figures_of_raw_noise_are_those_of_the_entropy_command(tmp_path):
    usual = learn(noise(2000, 60, 300_000, dtype=np.uint16), bits=12)
    data = noise(2000, np.repeat([9, 60], [40_000, 120_000]), 160_000, 1, np.uint16)
    options = {"baseline": usual}
    record, page = reported(data, tmp_path, drift=7, **options)
    (unit,), theirs = record["units"], entropy(data, **options).to_dict()
    assert unit["entropy"]["bits"] == theirs["bits"] == 12 * len(data)
    for key in ("nearest_neighbour", "ctw", "min_entropy"):
        ours = unit["entropy"][key], unit["entropy"][f"{key}_per_sample"]
        assert ours == pytest.approx((theirs[key]["value"], theirs[key]["per_sample"]), abs=1e-6)
    assert unit["samples"] == theirs["samples"]
    assert unit["baseline_samples"] == theirs["baseline_samples"]
    least = theirs["min_entropy"]
    assert f"{least['low_per_sample']:.3f} to {least['high_per_sample']:.3f}" in page
    assert "a model of the source may give less" in page
    assert f"sample {unit['alarms'][0]['at_bit'] // 12:,}" in page
    assert page.count('<path class="samples"') == page.count('<path class="baseline"') == 3
    assert (record["settings"]["drift"], record["settings"].get("fail_on")) == ("7", None)
    with (tmp_path / "report.csv").open() as table:
        (row,) = csv.DictReader(table)
    assert float(row["entropy_min_entropy_per_sample"]) == pytest.approx(least["per_sample"])


def test_a_warning_that_was_let_pass_still_shows(tmp_path):
    data = stream("bias-1e-3", 3 * 10**7, seed=1)
    record, page = reported(data, tmp_path, fail_on="critical")
    (unit,) = record["units"]
    assert (unit["verdict"], record["settings"]["fail_on"]) == ("pass", "critical")
    assert unit["alarms"][0]["severity"] == "warning"
    assert unit["alarms"][0]["summary"] in page
    assert "allowed by --fail-on critical" in page


def test_an_assessment_shows_each_capture(tmp_path):
    assess(noise(99, 9, 3000), noise(99, 5, 3000), bits=8, report=tmp_path)
    assert (tmp_path / "report.html").read_text().count('<path class="samples"') == 6


def test_two_sittings_join_into_what_one_would_give():
    first, second = noise(60, 3, 30_000), noise(150, 20, 90_000, seed=1)
    one, other, whole = (
        measured(first),
        measured(second),
        measured(np.append(first, second)).samples,
    )
    both = joined(one, other)
    assert (both.bits, both.sittings, both.min_entropy) == (960_000, 2, one.min_entropy)
    assert both.min_entropy_high == one.min_entropy_high
    assert both.ctw == pytest.approx((one.ctw + 3 * other.ctw) / 4)
    for key in ("mean", "spread", "ones"):
        assert getattr(both.samples, key) == pytest.approx(getattr(whole, key), rel=1e-3)
    assert both.samples.correlation == pytest.approx(0, abs=0.02)  # a step in the mean is none
    held = joined(measured(first.repeat(2)), measured(second.repeat(2)))
    assert held.samples.correlation == pytest.approx(0.5, abs=0.02)
    values = both.samples.lowest + both.samples.bin_width * np.arange(len(both.samples.histogram))
    assert np.array(both.samples.histogram)[values < 78].sum() == pytest.approx(0.25, abs=1e-3)
    assert joined(other, replace(one, nearest_neighbour=None)).nearest_neighbour is None


def test_the_unforeseen_noise_is_of_the_whole_input():
    fading = noise(128, np.repeat([20, 2], [40_000, 360_000]), 400_000)
    samples = measured(fading).samples
    assert samples.noise == pytest.approx(samples.spread, rel=0.4)


def test_stuck_samples_can_be_drawn():
    for chart in pictures(measured(bytes(5000)).samples).values():
        assert chart.paths
        assert len(set(chart.across.ticks.values())) == len(chart.across.ticks)
