"""Neither the processor's vectors nor its cores change any result."""

import json
import os
import platform
import subprocess
import sys
from functools import cache

import pytest

from rngwatch.support import cores
from rngwatch.support.processor import REGISTER_BYTES
from tests.traces import traces

expected = cache(traces)


def test_the_traces_have_alarms_and_a_healthy_stream():
    assert [bool(events) for events, *_ in expected()] == [False] + [True] * (len(expected()) - 1)


def test_several_cores_come_to_the_same(monkeypatch):
    monkeypatch.setattr(cores, "usable_cores", lambda: 4)
    with cores.crew_for_all_cores() as crew:
        assert traces(crew) == expected()


@pytest.mark.parametrize(("level", "width"), [("x86-64-v3", 32), ("x86-64-v2", 16)])
def test_narrower_vectors_come_to_the_same(level, width, pytestconfig):
    if platform.machine() != "x86_64" or width >= REGISTER_BYTES:
        pytest.skip("this processor's own vectors are no wider")
    lesser = {
        "NUMBA_CPU_NAME": level,
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(pytestconfig.cache.mkdir(level)),
    }
    printed = subprocess.check_output(
        [sys.executable, "-m", "tests.traces"], env=os.environ | lesser, cwd=pytestconfig.rootpath
    )
    assert json.loads(printed) == expected()
