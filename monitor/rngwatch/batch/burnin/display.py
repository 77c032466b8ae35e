"""Progress on standard error: a live table on a terminal, and plain lines in a log."""

import logging
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from rngwatch.batch.burnin import progress
from rngwatch.batch.burnin.tray import Tray
from rngwatch.batch.report.wording import duration
from rngwatch.config.units import scaled
from rngwatch.outputs.logs import background_log
from rngwatch.status import UnitState
from rngwatch.support.text import counted, printable, quoted

log = logging.getLogger(__name__)

_STYLES: dict[UnitState, str] = {
    "failed": "bold red",
    "in doubt": "yellow",
    "unheard": "yellow",
    "running": "",
    "done": "green",
}
"""Worst first."""
_RATES_KNOWN_AFTER = 10.0
_LINES_A_RUN = 10
_LONGEST_BETWEEN_LINES = 600.0
_OTHER_LINES = 5


class Display:
    def __init__(self, tray: Tray, live: Live | None) -> None:
        self._tray, self._live = tray, live
        self._began = self._logged_at = tray.elapsed
        self._forecast_given = False

    def update(self) -> None:
        tray, seconds = self._tray, self._tray.plan.seconds
        known_after = min(_RATES_KNOWN_AFTER, (seconds or _RATES_KNOWN_AFTER) / 4)
        if not self._forecast_given and tray.elapsed - self._began >= known_after:
            self._forecast_given = self._forecast()
        if self._live:
            with suppress(OSError):  # the run outlives its terminal
                self._live.update(self._table(self._live.console.height), refresh=True)
            return
        between = min(seconds / _LINES_A_RUN if seconds else 10, _LONGEST_BETWEEN_LINES)
        if tray.elapsed - self._logged_at >= between:
            self._logged_at = tray.elapsed
            log.info(
                "%s",
                self._summary([progress.standing_so_far(unit, tray).state for unit in tray.units]),
            )

    def _forecast(self) -> bool:
        tray = self._tray
        waits = {
            unit.name: progress.seconds_needed(unit, tray) or 0
            for unit in tray.units
            if unit.record.timing.rate
        }
        if not waits:
            return False
        slowest = max(waits, key=waits.__getitem__)
        total = duration(tray.elapsed + waits[slowest])
        left = (tray.plan.seconds or 0) - tray.elapsed
        if not tray.plan.seconds:
            log.info("at these rates the run will take about %s", total)
        elif short := sum(wait > left for wait in waits.values()):
            log.warning(
                "at these rates the time will not be enough for %s; the slowest, %s, needs %s",
                *(counted(short, "unit"), quoted(slowest), total),
            )
        else:
            log.info("at these rates the time will be enough for every unit heard so far")
        return True

    def _summary(self, states: list[UnitState]) -> str:
        tray, counts = self._tray, Counter(states)
        if not tray.running:
            return "waiting for the first data"
        planned = f" of {duration(tray.plan.seconds)}" if tray.plan.seconds else ""
        tally = ", ".join(f"{counts[state]:,} {state}" for state in _STYLES if counts[state])
        bits = scaled(sum(unit.bits for unit in tray.units), "bit")
        return f"{duration(tray.elapsed)}{planned}, {bits} judged: {tally}"

    def _table(self, height: int) -> RenderableType:
        tray = self._tray
        rows = progress.worst_first(
            {unit: progress.standing_so_far(unit, tray) for unit in tray.units}
        )
        shown = rows[: max(1, height - _OTHER_LINES)]
        table = Table(box=None, pad_edge=False, expand=True)
        table.add_column("unit", no_wrap=True, max_width=30)
        table.add_column("state", no_wrap=True)
        for title in ("bits", "of needed", "rate", "evidence"):
            table.add_column(title, no_wrap=True, justify="right")
        table.add_column("", no_wrap=True, ratio=1)
        for unit, (state, reason) in shown:
            evidence = max(unit.status.evidence.values(), default=0) if unit.status else 0
            table.add_row(
                Text(printable(unit.name)),
                Text(state, _STYLES[state]),
                scaled(unit.bits, "bit"),
                f"{progress.unit_progress(unit, tray):.0%}",
                scaled(unit.status.rate if unit.status else 0, "bit/s"),
                f"{evidence:.0%}",
                Text(printable(reason)),
            )
        more = [Text(f"and {len(rows) - len(shown):,} more")] * (len(rows) > len(shown))
        summary = Text(self._summary([state for _, (state, _) in rows]), "bold")
        return Group(table, *more, summary, ProgressBar(1, progress.run_progress(tray)))


@contextmanager
def displaying(tray: Tray, json_logs: bool) -> Iterator[Display]:
    if json_logs or not sys.stderr.isatty():
        with background_log(lambda: json_logs):
            yield Display(tray, None)
        return
    terminal = sys.stderr
    console = Console(file=terminal)
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        # Live has put its own in the place of sys.stderr, which prints above the table.
        handlers = [h for h in logging.getLogger().handlers if isinstance(h, logging.StreamHandler)]
        streams = [handler.setStream(sys.stderr) for handler in handlers]
        try:
            yield Display(tray, live)
        finally:
            for handler, stream in zip(handlers, streams, strict=True):
                handler.setStream(stream or terminal)
