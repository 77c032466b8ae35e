"""What the user writes on a report. Nothing heavy may be imported here: `--help` reads it."""

from rngwatch.config.fields import Settings, setting


class Labels(Settings):
    """Free text that a report shows."""

    lot: str | None = setting(None, "The lot, for the report.")
    station: str | None = setting(None, "The test station, for the report.")
    operator: str | None = setting(None, "The operator, for the report.")
