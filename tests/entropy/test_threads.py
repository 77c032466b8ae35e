import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import rngwatch
from rngwatch.entropy import meter, threads
from rngwatch.entropy.contexts import ContextCounts
from rngwatch.entropy.meter import EntropyMeter
from rngwatch.entropy.nearest import NeighbourEstimate

NOISE = np.random.default_rng(0).normal(128, 9, 100_000).astype(np.uint8)
pytestmark = pytest.mark.usefixtures("no_scouts")


@pytest.mark.parametrize("width", [None, 8])
def test_threads_change_no_figure(monkeypatch, width):
    monkeypatch.setattr(threads, "usable_cores", lambda: 4)
    with threads.threaded_jobs() as jobs:
        figures = []
        for each in None, jobs:
            entropy = EntropyMeter(width, thorough=False, segment_bytes=8000, jobs=each)
            entropy.feed(NOISE)
            figures.append(entropy.finish())
    assert figures[0] == figures[1]
    assert figures[0].nearest_neighbour.value


@pytest.mark.parametrize("function", [rngwatch.entropy, rngwatch.assess])
def test_any_number_of_cores_gives_the_same_result(monkeypatch, function):
    monkeypatch.setattr(meter, "SEGMENT_BYTES", 8000)
    results = []
    for cores in 1, 4:
        monkeypatch.setattr(threads, "usable_cores", lambda cores=cores: cores)
        results.append(function(NOISE[:50_000], bits=8).to_dict())
    assert results[0] == results[1]


def test_entropy_works_on_two_jobs_at_once(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 2)
    both = threading.Barrier(2, timeout=30)
    for kind in NeighbourEstimate, ContextCounts:
        monkeypatch.setattr(kind, "add", lambda *all, add=kind.add: (both.wait(), add(*all)))
    assert rngwatch.entropy(NOISE).ctw.value


def test_a_slow_job_holds_up_the_reading():
    done = []
    with threads.threaded_jobs() as jobs:
        for place in range(40):
            jobs.start(lambda place=place: (time.sleep(0.001), done.append(place)), in_turn=True)
            assert place - len(done) < threads._MOST_JOBS
    assert done == list(range(40))


def test_an_error_on_a_thread_leaves_no_figure(monkeypatch):
    monkeypatch.setattr(NeighbourEstimate, "add", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rngwatch.entropy(NOISE[:2000])


ENDLESS_JOB = """
import os, threading
from rngwatch.cli.app import main
from rngwatch.analysis.models.claim.min_entropy import MinEntropyMeter

MinEntropyMeter.feed = lambda *_: (os.write(1, b"busy"), threading.Event().wait())
main()
"""


@pytest.mark.parametrize("name", ["assess", "entropy"])
def test_ctrl_c_waits_for_no_thread(tmp_path, name):
    NOISE[:1000].tofile(path := tmp_path / "noise")
    command = [sys.executable, "-c", ENDLESS_JOB, name, path, "--bits", "8"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.read(4) == b"busy"
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
