import pytest

from rngwatch.analysis.scouts.schedule import KIB, SCOUTS


@pytest.fixture
def short_scouts(monkeypatch):
    """Leaves out the searches for the faintest faults, which take most of a megabyte's time."""
    short = [scout for scout in SCOUTS if scout.size < 256 * KIB]
    monkeypatch.setattr("rngwatch.analysis.models.fair.SCOUTS", short)
