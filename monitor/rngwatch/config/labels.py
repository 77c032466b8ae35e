"""What the user writes on a report. Nothing heavy may be imported here: `--help` reads it."""

from dataclasses import dataclass

from rngwatch.config.fields import setting


@dataclass(frozen=True)
class Labels:
    lot: str | None = setting(None, "The lot, for the report.")
    station: str | None = setting(None, "The test station, for the report.")
    operator: str | None = setting(None, "The operator, for the report.")
