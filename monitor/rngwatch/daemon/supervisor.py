"""Runs each source as a task of its own, so that none can take another down."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rngwatch.daemon.intake import SourceIntake
from rngwatch.daemon.listeners import is_in_the_way, is_listener, try_out
from rngwatch.daemon.registry import StreamRegistry
from rngwatch.daemon.stream import Stream
from rngwatch.daemon.workers import Workers
from rngwatch.sources.base import Source
from rngwatch.support.errors import UserError, describe_crash

log = logging.getLogger(__name__)

START_SECONDS = 3.0
STOP_SECONDS = 10.0
RETRY_SECONDS = 5.0


@dataclass
class _Running:
    intake: SourceIntake
    task: asyncio.Task[None]


class Supervisor:
    def __init__(
        self,
        registry: StreamRegistry,
        workers: Workers,
        on_end: Callable[[list[Stream], bool], None],
    ) -> None:
        """`on_end` is told the streams of a finite source that ended, and whether all have."""
        self._registry = registry
        self._workers = workers
        self._on_end = on_end
        self._running: dict[str, _Running] = {}
        self._ended: set[SourceIntake] = set()
        self._failure: UserError | None = None
        self._stopped = False

    def intakes(self) -> list[SourceIntake]:
        return [running.intake for running in self._running.values()]

    def is_down(self, source: Source | None) -> bool:
        running = self._running.get(source.name) if source else None
        return bool(running and not running.intake.status().up)

    async def reload(
        self, sources: list[Source], prepare: Callable[[], None], apply: Callable[[], None]
    ) -> None:
        """Change to these sources, or raise UserError and go on with the present ones.

        Until each new listener has been tried and `prepare` has returned, a source is stopped only
        if it holds a new one's address. `apply` is called once all that leave have handed over
        their last bytes, and before the new ones start.
        """
        present = [intake.source for intake in self.intakes()]
        leaving = [each for each in self._running.values() if each.intake.source not in sources]
        trials = [
            (source, [each for each in leaving if is_in_the_way(each.intake.source, source)])
            for source in sources
            if is_listener(source) and source not in present
        ]
        paused: dict[str, _Running] = {}
        try:
            for listener, holders in sorted(trials, key=lambda trial: len(trial[1])):
                paused |= {each.intake.source.name: each for each in holders}
                await _cancel([each.task for each in holders])
                await try_out(listener)
            prepare()
            paused |= {each.intake.source.name: each for each in leaving if not each.task.done()}
            await _cancel([each.task for each in paused.values()])
            if self._stopped:
                raise UserError("the daemon is stopping")
            apply()
        except Exception:
            for each in () if self._stopped else paused.values():
                each.task = asyncio.create_task(self._run(each.intake))
                _report_closing(each.intake)
            raise
        await self.configure(sources)

    async def configure(self, sources: Iterable[Source]) -> None:
        """Start and stop sources, so that these run. Those that are unchanged are not disturbed."""
        wanted = {source.name: source for source in sources}
        stale = {
            name: self._running.pop(name)
            for name, running in list(self._running.items())
            if wanted.get(name) != running.intake.source
        }
        await _cancel([running.task for running in stale.values()])
        self._ended -= {running.intake for running in stale.values()}
        for name, source in wanted.items():
            if name not in self._running:
                if old := stale.get(name):
                    _report_closing(old.intake)
                intake = old.intake if old else SourceIntake(source, self._registry, self._workers)
                self._running[name] = _Running(intake, asyncio.create_task(self._run(intake)))
            self._running[name].intake.replace_source(source)

    async def started(self) -> None:
        """Wait a moment for each to be up or down. Raises UserError if one can never start."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(START_SECONDS):
                for intake in self.intakes():
                    await intake.reported.wait()
        if self._failure:
            raise self._failure

    async def stop(self) -> None:
        self._stopped = True
        await _cancel([running.task for running in self._running.values()])

    async def _run(self, intake: SourceIntake) -> None:
        while True:
            try:
                await intake.source.run(intake)
                break
            except UserError as error:
                self._failure = error
                intake.set_up(False, str(error))
            except Exception as error:
                log.error("%s crashed\n%s", intake.source.name, describe_crash(error))
                intake.set_up(False, "it crashed")
            await asyncio.sleep(RETRY_SECONDS)
        intake.reported.set()
        self._ended.add(intake)
        self._on_end(intake.streams(), len(self._ended) == len(self._running))


def _report_closing(intake: SourceIntake) -> None:
    if intake.source.loses_while_closed:
        intake.lost(None, "nothing kept what was sent while a reload opened the source anew")


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    if tasks := [task for task in tasks if task.cancel()]:
        await asyncio.wait(tasks, timeout=STOP_SECONDS)
