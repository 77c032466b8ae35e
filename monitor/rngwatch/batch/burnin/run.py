"""Runs the daemon for as long as the plan says, with a checkpoint, and writes the report."""

import asyncio
import logging
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from rngwatch.batch.burnin.checkpoint import Checkpoint, open_checkpoint, to_text
from rngwatch.batch.burnin.display import Display, displaying
from rngwatch.batch.burnin.live import LiveRun
from rngwatch.batch.burnin.plan import CATCH_CHANCE
from rngwatch.batch.burnin.results import make_report
from rngwatch.batch.burnin.setup import Setup
from rngwatch.batch.burnin.tray import Tray
from rngwatch.batch.burnin.unit import Unit
from rngwatch.batch.report.figures import FigureMeter
from rngwatch.batch.report.folder import CHECKPOINT, PAGE, report_folder, write_report
from rngwatch.batch.report.model import Report
from rngwatch.batch.report.wording import duration, percent
from rngwatch.daemon.config import Config
from rngwatch.daemon.core import Daemon, Service
from rngwatch.daemon.warming import warm_up
from rngwatch.status import Incident
from rngwatch.support.errors import UserError
from rngwatch.support.files import write_whole

log = logging.getLogger(__name__)

TICK_SECONDS = 0.25
_UNITS_A_SECOND = 1000  # a larger tray is looked at less often
_LONGEST_TICK = 4  # usual ticks; if it was longer, the machine slept and nothing was watched
_CHECKPOINTS_A_RUN = 40
_CHECKPOINT_SECONDS = (0.5, 10.0)
_CHECKPOINT_CORE_SHARE = 0.1
_ENTROPY_CORE_SHARE = 0.02


def burn_in(setup: Setup, path: Path, serve: Service) -> Report:
    """Run or resume a burn-in, and return its report. `serve` runs the daemon, with its outputs."""
    with report_folder(path, resumable=True):
        stored = open_checkpoint(path / CHECKPOINT, setup.terms)
        stored.begin_sitting(setup.labels)
        tray = Tray(setup.config, setup.plan, setup.listing, stored)
        _announce(setup, tray)
        run = Run(setup, tray, path)
        if not tray.finished:
            _compile(setup.config)
            with displaying(tray, setup.config.notify.json_logs) as display:
                asyncio.run(run.watch(display, serve))
        report = make_report(setup, tray, run.live.finished)
        write_report(report, path)
        if report.finished:
            (path / CHECKPOINT).unlink(missing_ok=True)
        elif any(unit.spoke for unit in tray.units):
            log.warning("the run is unfinished; the same command resumes it")
        else:
            log.warning("no unit was heard")
        log.info("the report is in %s", path / PAGE)
        return report


class Run:
    def __init__(self, setup: Setup, tray: Tray, folder: Path) -> None:
        self.live = LiveRun(setup, tray, folder)
        self._setup, self._tray, self._folder = setup, tray, folder
        self._broker_resends = any(each.source.outlives_daemon for each in setup.config.sources)
        self._due = asyncio.Event()
        self._saving: asyncio.Task[None] | None = None

    async def watch(self, display: Display, serve: Service) -> None:
        """Watch the units until the run has finished, SIGINT or SIGTERM."""
        tray = self._tray
        keep_time = partial(self._keep_time, display=display)
        daemon = Daemon(
            self._expecting_units(),
            services=[keep_time, self._keep_saving, self._keep_measuring],
            analyst=tray.examine,
            burn_in=self.live,
        )
        daemon.restore(
            Incident(uuid.uuid4().hex, unit.name, alarm, when, when)
            for unit in tray.units
            for alarm, when in unit.quality_alarms[-1:]
        )
        await serve(daemon)
        tray.observe(await daemon.snapshot(), 0)
        if self._saving:
            await self._saving
        self._broker_resends = False  # it has had our acknowledgement of all that was judged
        await self._save()

    def _expecting_units(self) -> Config:
        """Return the config with each unit named, so that the outputs show missing ones too."""
        config = self._setup.config
        expected: dict[str, dict[str, object]] = {unit.name: {} for unit in self._tray.units}
        return replace(config, streams={**expected, **config.streams})

    async def _keep_time(self, daemon: Daemon, display: Display) -> None:
        await daemon.ready.wait()
        tray, then, alarms = self._tray, time.monotonic(), 0
        while daemon.ready.is_set():
            tick = max(TICK_SECONDS, len(tray.units) / _UNITS_A_SECOND)
            snapshot, now = await daemon.snapshot(), time.monotonic()
            for name in tray.observe(snapshot, min(now - then, _LONGEST_TICK * tick)):
                daemon.retire(name, quietly=True)
            then = now
            if alarms != (alarms := sum(len(unit.quality_alarms) for unit in tray.units)):
                self._due.set()
            display.update()
            if tray.finished or tray.deserted:
                self.live.finished = tray.finished
                daemon.stop()
                return
            await asyncio.sleep(tick)

    async def _keep_saving(self, _: Daemon) -> None:
        """Save the checkpoint at intervals, and as soon as there is a new alarm."""
        shortest, longest = _CHECKPOINT_SECONDS
        planned = self._tray.plan.seconds
        interval = min(max(planned / _CHECKPOINTS_A_RUN, shortest), longest) if planned else 2
        while True:
            self._due.clear()
            began = time.monotonic()
            # Shielded, so that a save that is under way at the end cannot overtake the last one.
            self._saving = asyncio.create_task(self._save())
            await asyncio.shield(self._saving)
            rest = (time.monotonic() - began) / _CHECKPOINT_CORE_SHARE
            with suppress(TimeoutError):
                await asyncio.wait_for(self._due.wait(), max(interval, min(rest, 6 * longest)))

    async def _keep_measuring(self, _: Daemon) -> None:
        """Renew each unit's entropy in turn for the checkpoint, which must not wait for them."""
        while True:
            await asyncio.sleep(TICK_SECONDS)
            for unit in self._tray.units:
                if unit.analysis:
                    cost = await asyncio.to_thread(unit.analysis.refresh_entropy)
                    await asyncio.sleep(cost / _ENTROPY_CORE_SHARE)

    async def _save(self) -> None:
        tray = self._tray
        checkpoint = replace(tray.stored, elapsed=tray.elapsed, units={})
        units = {unit.name: unit for unit in tray.units}
        for name, unit in units.items():
            checkpoint.units[name] = unit.frozen()
            await asyncio.sleep(0)
        try:
            await asyncio.to_thread(self._write, checkpoint, units)
        except UserError as error:
            log.error("the run goes on, but a crash now would lose some of it: %s", error)

    def _write(self, checkpoint: Checkpoint, units: dict[str, Unit]) -> None:
        for name, record in checkpoint.units.items():
            unit = units[name]
            record.findings = unit.settled_findings() if self._broker_resends else unit.findings()
        checkpoint.saved = time.time()
        write_whole(self._folder / CHECKPOINT, to_text(checkpoint), mode=0o600)


def _compile(config: Config) -> None:
    """Compile kernels before the sources open, or bits would pile up and spoil the rates."""
    FigureMeter(None).feed(bytes(2**13))
    if any(each.watch.min_rate for each in config.resolved.values()):
        warm_up(config.resolved.values())


def _announce(setup: Setup, tray: Tray) -> None:
    settings = setup.plan.settings
    if gaps := tray.stored.gaps:
        gap = duration(max(0, gaps[-1].resumed - gaps[-1].stopped))
        log.info("resuming %s into the run, after a gap of %s", duration(tray.elapsed), gap)
    bias = settings.smallest_bias
    log.info(
        "a pass takes %s bits from each unit: enough to catch %s with chance %g,"
        " while a good unit fails with a chance of at most %g",
        f"{setup.bits_needed:,}",
        f"a bias of {percent(bias)}" if bias else "a critical fault",
        *(CATCH_CHANCE, settings.false_failure),
    )
    if settings.for_bits and settings.for_bits < setup.bits_needed:
        log.warning("--for-bits is fewer than that, so no unit can pass")
