import re
import subprocess
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from rngwatch.analysis.alarms.alarm import Alarm
from rngwatch.analysis.models.samples.summary import SampleSummary
from rngwatch.entropy.figures import EntropyFigures, Figure
from rngwatch.outputs.metrics import render_metrics, render_snapshot
from rngwatch.status import (
    GateStatus,
    Incident,
    NoiseStatus,
    Progress,
    ReceiverStatus,
    Snapshot,
    SourceStatus,
    StreamStatus,
    WriterStatus,
)
from tests.programs import find_program
from tests.running import Scrape

BIASED = Alarm("quality", "critical", "sign", 9000, 2000, "too many ones")
FAILING = StreamStatus(
    name="rng/a",
    source="mqtt://broker/rng/#",
    state="alarm",
    received_bytes=10**15 + 30,
    analysed_bytes=10**15,
    dropped_bytes=20,
    buffered_bytes=10,
    forwarded_bytes=250,
    progress=Progress(32_768, 32_768, 8192, 4608, 3),
    rate=1000.0,
    last_data=1_800_000_009.5,
    evidence={"sign_runs": 1.0, "lag": 0.25},
    entropy=EntropyFigures(32_768, None, Figure(None), Figure(0.99), Figure(0.86)),
    incidents=(Incident("id", "rng/a", BIASED, 1_800_000_002.0, 1_800_000_009.0),),
    alarm_counts={"quality": 1},
    transport_events={"duplicate": 2},
    reopening_counts={"quality": 3},
    gate=GateStatus("alarm", {"alarm": 3800, "repeat": 46}),
)
LEARNING = replace(
    FAILING,
    name='a "b"\\\n',
    state="learning",
    forwarded_bytes=None,
    gate=None,
    progress=Progress(learning=0.5),
    last_data=None,
    evidence={},
    entropy=None,
    incidents=(),
    alarm_counts={},
    reopening_counts={},
    transport_events={},
)
SUMS = SampleSummary(4096, False, 2047.5, 60.25, 59.0, 0.1, 1792, 8, [], [], [])
RAW = replace(
    LEARNING,
    name="raw",
    state="healthy",
    progress=Progress(drift=(0.25, "the noise fell")),
    entropy=EntropyFigures(49_152, 12, Figure(None), Figure(0.75), Figure(0.6, 1, 0.55, 0.7), SUMS),
    noise=NoiseStatus(12, floor=0.5),
)
SOURCE = SourceStatus("mqtt://broker/rng/#", True, "", {"name_too_long": 4})
SNAPSHOT = Snapshot(1_800_000_010.0, (FAILING, LEARNING), (SOURCE,), True, 5, 0)


def test_a_whole_scrape_equals_the_stored_one():
    text = render_snapshot(SNAPSHOT).replace(f'"{version("rngwatch")}"', '"VERSION"')
    assert text == Path(__file__).with_name("scrape.txt").read_text()


def test_raw_noise_has_its_figures_in_bits_a_sample():
    scrape = Scrape(render_snapshot(replace(SNAPSHOT, streams=(RAW,))))
    assert scrape.total("entropy_ratio", estimator="ctw") == 0.75
    assert scrape.total("entropy_per_sample", estimator="ctw") == 9
    assert scrape.total("entropy_per_sample", estimator="min_entropy") == 7.2
    assert scrape.total("min_entropy_bound_per_sample", bound="low") == 6.6
    assert scrape.total("min_entropy_bound_per_sample", bound="high") == 8.4
    names = "min_entropy_floor_per_sample drift_ratio sample_width sample_mean sample_spread"
    assert [*map(scrape.total, names.split())] == [6, 0.25, 12, 2047.5, 60.25]


def test_promtool_finds_no_fault():
    command = [find_program("promtool", "prometheus"), "check", "metrics"]
    scrape = render_metrics(replace(SNAPSHOT, streams=(*SNAPSHOT.streams, RAW)))
    done = subprocess.run(command, input=scrape, capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


def test_the_manual_lists_every_metric():
    manual = (Path(__file__).parents[2] / "docs/metrics.md").read_text()
    writer = WriterStatus("database", True, 0, 0)
    full = replace(SNAPSHOT, receivers=(ReceiverStatus("webhook"),), writers=(writer,))
    names = re.findall(r"# TYPE (\w+)", render_snapshot(full))
    assert set(names) == set(re.findall(r"^\| `(rngwatch_\w+)", manual, re.MULTILINE))
