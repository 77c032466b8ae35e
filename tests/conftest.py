import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def captures():
    """The folder of real captures, which are other people's data and are not shipped."""
    folder = os.environ.get("RNGWATCH_CAPTURES")
    if not folder:
        pytest.skip("set RNGWATCH_CAPTURES to the folder of real captures")
    return Path(folder)


@pytest.fixture
def no_scouts(monkeypatch):
    """For a test of something else on hundreds of streams, whose first searches would take long."""
    monkeypatch.setattr("rngwatch.analysis.models.fair.SCOUTS", [])
    monkeypatch.setattr("rngwatch.analysis.models.claim.claim.SCOUTS", [])
