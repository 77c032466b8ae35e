import signal
import subprocess
import sys
import threading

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
def test_a_pool_changes_no_figure(monkeypatch, width):
    monkeypatch.setattr(threads, "usable_cores", lambda: 4)
    with threads.thread_pool() as pool:
        figures = []
        for each in None, pool:
            entropy = EntropyMeter(width, thorough=False, segment_bytes=8000, pool=each)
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


def test_an_error_on_a_thread_leaves_no_figure(monkeypatch):
    monkeypatch.setattr(NeighbourEstimate, "add", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rngwatch.entropy(NOISE[:2000])


ENDLESS_ESTIMATOR = """
import os, threading
from rngwatch.cli.app import main
from rngwatch.entropy.sp800_90b import estimators

estimators.count_tuples = lambda _: (os.write(1, b"busy"), threading.Event().wait())
main()
"""


def test_ctrl_c_waits_for_no_estimator(tmp_path):
    NOISE[:1000].tofile(path := tmp_path / "noise")
    command = [sys.executable, "-c", ENDLESS_ESTIMATOR, "assess", path, "--bits", "8"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.read(4) == b"busy"
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
