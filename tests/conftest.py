import gc
import os
import signal
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

WITH_SCOUTS = "monitor/", "tests/analysis/", "tests/entropy/", "tests/batch/burnin/"
"""Elsewhere an analysis in this process has scouts only under the mark `scouts`."""
SLOWEST = [
    "analysis/test_machines",
    "analysis/test_alarms",
    "analysis/test_delays",
    "cli/test_burn_in",
    "cli/test_run",
    "outputs/web/test_page",
    "daemon/test_faults",
    "analysis/test_bounds",
    "daemon/chaos/test_chaos",
    "daemon/test_replicas",
    "deploy/test_wheel",
    "deploy/test_stack",
]


@pytest.fixture(scope="session")
def captures():
    """The folder of real captures, which are other people's data and are not shipped."""
    folder = os.environ.get("RNGWATCH_CAPTURES")
    if not folder:
        pytest.skip("set RNGWATCH_CAPTURES to the folder of real captures")
    return Path(folder)


@pytest.fixture
def no_scouts():
    """For a test in WITH_SCOUTS that is about something else."""
    with scouts_left_out():
        yield


@contextmanager
def scouts_left_out():
    with (
        patch("rngwatch.analysis.models.fair.SCOUTS", []),
        patch("rngwatch.analysis.models.claim.claim.SCOUTS", []),
    ):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Leave out the scouts, whose first searches take longer than most tests.

    A hook, unlike a fixture, also covers the fixtures that a module shares.
    """
    has_scouts = item.nodeid.startswith(WITH_SCOUTS) or item.get_closest_marker("scouts")
    with nullcontext() if has_scouts else scouts_left_out():
        return (yield)


@pytest.fixture(scope="session", autouse=True)
def _warm_once():
    """Kernels stay loaded, so only the first daemon of each kind need run a trial analysis."""
    from rngwatch.analysis.models import fair
    from rngwatch.daemon import warming

    warm, warmed = warming._warm_analysis, set()

    def once(settings, noise):
        kind = type(settings.expect), settings.analysis, settings.form, bool(fair.SCOUTS)
        if kind not in warmed:
            warm(settings, noise)
            warmed.add(kind)

    with patch.object(warming, "_warm_analysis", once):
        yield


def pytest_collection_modifyitems(items):
    """Start the slowest files first, so that no worker is left with one at the end."""
    places = {f"tests/{name}.py": place for place, name in enumerate(SLOWEST)}
    items.sort(key=lambda item: places.get(item.nodeid.partition("::")[0], len(places)))


def pytest_collection_finish():
    gc.freeze()  # Each full collection would walk through all the tests and their imports.
