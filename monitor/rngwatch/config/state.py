"""Where the state is kept. Nothing heavy may be imported here: `--help` reads it."""

from pathlib import Path

from rngwatch.config.fields import SettingError, Settings, setting
from rngwatch.config.units import parse_bytes

MOST_KEPT_BYTES = 2**20


class StateSettings(Settings):
    """What outlasts a restart, and where it is kept."""

    state: Path | None = setting(
        None, "Keep alarms, baselines and undelivered notifications in this folder."
    )
    keep_bytes: int | None = setting(
        None,
        "Save this many raw bytes on each side of a quality alarm, in the state folder.",
        parse_bytes,
        between=(0, MOST_KEPT_BYTES),
    )

    def check(self) -> None:
        """Check the two together, once file and options are merged: each may give one."""
        if self.keep_bytes and not self.state:
            raise SettingError("keep_bytes", "needs a state folder to keep them in")
