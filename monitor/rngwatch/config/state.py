"""Where the state is kept. Nothing heavy may be imported here: `--help` reads it."""

from dataclasses import dataclass
from pathlib import Path

from rngwatch.config.fields import SettingError, require_range, setting
from rngwatch.config.units import parse_bytes

MOST_KEPT_BYTES = 2**20


@dataclass(frozen=True)
class StateSettings:
    state: Path | None = setting(  # noqa: RUF009
        None, "Keep alarms, baselines and undelivered notifications in this folder."
    )
    keep_bytes: int | None = setting(
        None,
        "Save this many raw bytes on each side of a quality alarm, in the state folder.",
        parse_bytes,
    )

    def __post_init__(self) -> None:
        require_range("keep_bytes", self.keep_bytes, 0, MOST_KEPT_BYTES)

    def check(self) -> None:
        """Once the file and the options are merged, since each may give one of the two."""
        if self.keep_bytes and not self.state:
            raise SettingError("keep_bytes", "needs a state folder to keep them in")
