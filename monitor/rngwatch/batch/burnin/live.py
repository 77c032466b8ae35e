"""A run as the daemon's outputs see it."""

import asyncio
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rngwatch.batch.burnin import progress
from rngwatch.batch.burnin.results import labels_of_run
from rngwatch.batch.burnin.setup import Setup
from rngwatch.batch.burnin.tray import Tray
from rngwatch.batch.burnin.unit import Unit
from rngwatch.batch.report.folder import PAGE
from rngwatch.batch.report.settings import in_words
from rngwatch.status import Snapshot, Standing
from rngwatch.support.text import encodable

_PLAN = (
    *("for", "for_bits", "smallest_bias", "bits_needed", "false_failure"),
    *("min_rate", "max_loss", "max_downtime"),
)


class LiveRun:
    """The `BurnIn` of a run. docs/page.md describes its document."""

    def __init__(self, setup: Setup, tray: Tray, folder: Path) -> None:
        self.finished = tray.finished
        self._tray = tray
        self._has_ended = False
        settings = setup.shown_settings
        self._constants = {
            **asdict(labels_of_run(setup.labels, tray.stored.sittings)),
            "plan": [in_words(key, settings[key]) for key in _PLAN if key in settings],
            "report": encodable(str(folder / PAGE)),
        }

    def standing(self, name: str) -> Standing | None:
        unit = self._tray.named(name)
        return self._standing(unit) if unit else None

    async def conclude(self, last: Snapshot) -> None:
        self._tray.observe(last, 0)
        await asyncio.to_thread(self._tray.find_twins)
        self._has_ended = True

    def document(self) -> dict[str, Any]:
        tray = self._tray
        rows = progress.worst_first({unit: self._standing(unit) for unit in tray.units})
        if self._has_ended:
            phase = "finished" if self.finished else "interrupted"
        else:
            phase = "running" if tray.running else "waiting"
        return {
            **self._constants,
            "phase": phase,
            "elapsed": tray.elapsed,
            "left": progress.seconds_left(tray),
            "progress": 1 if self.finished else progress.run_progress(tray),
            "counts": Counter(standing.state for _, standing in rows),
            "units": [self._unit_document(*row) for row in rows],
        }

    def _standing(self, unit: Unit) -> Standing:
        if self._has_ended:
            return progress.final_standing(unit, self._tray, self.finished)
        return progress.standing_so_far(unit, self._tray)

    def _unit_document(self, unit: Unit, standing: Standing) -> dict[str, Any]:
        return {
            "name": unit.name,
            "serial": self._tray.listing.get(unit.record.listed_as or ""),
            **standing._asdict(),
            "bits": unit.bits,
            "rate": unit.record.timing.rate,
            "progress": progress.unit_progress(unit, self._tray),
        }
