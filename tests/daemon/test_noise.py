"""Raw noise, from a live source to the gate, the outputs and a saved baseline."""

import json
import re

import numpy as np
import pytest

from rngwatch.analysis.models.baseline.file import digest, load, save
from rngwatch.support.errors import UserError
from tests.cli.test_status import command
from tests.daemon.state.test_store import write_sample
from tests.daemon.test_gate import open_reader, read_all
from tests.noise import gaussian, learned, pack
from tests.outputs.web.fleet import adc
from tests.outputs.web.test_api import get
from tests.running import daemon_running


async def test_the_gate_stays_open_through_drift_and_shuts_when_half_the_noise_goes(tmp_path):
    save(learned(gaussian(2**18, 12, 60), width=12), tmp_path / "adc.baseline")
    config = "streams: {a: {baseline: adc.baseline, format: binary, forward: pipe}}"  # no `bits`
    async with daemon_running(config, tmp_path) as running:
        reader = open_reader(tmp_path)
        running.intake.deliver("a", adc(2**19, spread=58.5, seed=1))
        status = await running.until("a", lambda s: s.entropy and not s.buffered_bytes)
        assert (status.state, status.gate.shut_for) == ("healthy", None)
        assert status.noise.sample_bits == 12 and (passed := read_all(reader))
        scrape = await running.scrape()
        assert 0 < scrape.total("drift_ratio") < 1
        assert scrape.total("sample_spread") == pytest.approx(58.5, rel=0.02)
        truth = np.log2(60 * np.sqrt(2 * np.pi))
        assert scrape.total("min_entropy_floor_per_sample") == pytest.approx(truth - 0.5, abs=0.15)
        text = (await command("status", "--url", running.url)).stdout
        assert "/sample" in text and re.search(r"no fault found.* \| Drift, ", text)
        text = (await command("status", "a", "--url", running.url)).stdout
        assert "of the way to a warning" in text and "bits a sample" in text

        running.intake.deliver("a", adc(2**16, spread=30, seed=2))
        status = await running.until("a")
        assert status.gate.shut_for == "alarm"
        assert "the noise fell from 60 to 3" in status.active[0].alarm.summary
        healthy = pack(np.frombuffer(adc(2**19, spread=58.5, seed=1), "<u2"), 12)
        assert healthy.startswith(passed + read_all(reader))
        assert (await get(running, "stream?name=a"))["noise"]["drift_note"] is None


async def test_sums_never_show_or_grow_by_so_few_samples_as_to_give_them_away():
    async with daemon_running("defaults: {bits: 12, format: binary, min_entropy: 4}") as running:
        counts = []
        for seed, count in enumerate([2000, 100, 2, 1900, 200]):
            running.intake.deliver("a", adc(count, seed=seed))
            await running.until("a")
            samples = running.daemon._stream("a").pipeline.estimate_entropy().samples
            counts.append(samples and samples.count)
    assert counts == [None, 2048, 2048, 2048, 4096]


async def test_a_learned_baseline_is_saved_even_after_a_restart_and_judges_files(tmp_path):
    config = "state: state\ndefaults: {bits: 12, format: binary, learn: 1e6}"
    saved, capture = tmp_path / "a.baseline", tmp_path / "capture.bin"
    async with daemon_running(config, tmp_path) as running:
        line = "save-baseline", "a", "--url", running.url, "--output"
        running.intake.deliver("a", adc(2**16))
        await running.until("a")
        with pytest.raises(UserError, match="'a' has no baseline"):
            await command(*line, saved)
        running.intake.deliver("a", adc(2**15, seed=1))
        await running.until("a")
        assert (await command(*line, saved)).exit_code == 0
        capture.write_bytes(b"a capture")
        with pytest.raises(UserError, match="is not a baseline, so it is left alone"):
            await command(*line, capture)
    first = digest(load(saved))
    async with daemon_running(config, tmp_path) as running:
        assert running.daemon.status("a").noise.has_baseline
        again = await command("save-baseline", "a", "--url", running.url, "--output", saved)
        assert first in again.stdout
    for spread, verdict in (60, "pass"), (30, "fail"):
        capture.write_bytes(adc(2**19, spread=spread, seed=2))
        done = await command("check", capture, "--baseline", saved, "--json")
        assert json.loads(done.stdout)["verdict"] == verdict


async def test_a_baseline_that_release_0_1_0_learned_still_judges_and_can_be_saved(tmp_path):
    write_sample(tmp_path, 1)
    config = "state: .\nstreams: {rng/2: {bits: 8, format: binary, learn: 1e6}}"
    async with daemon_running(config, tmp_path) as running:
        running.intake.deliver("rng/2", gaussian(2**14, spread=2))
        status = await running.until("rng/2", lambda s: s.entropy and not s.buffered_bytes)
        assert status.progress.learning is None and status.progress.judged_bits
        assert "baseline" in status.active[0].alarm.summary
        stream = await get(running, "stream?name=rng/2")
        assert stream["samples"] and stream["noise"]["floor"]
        assert (stream["baseline_samples"], stream["noise"]["baseline_min_entropy"]) == (None, None)
        assert (await get(running, "baseline?name=rng/2"))["version"] == 1
