"""The daemon: sources feed streams, workers judge them, sinks hear of incidents."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from rngwatch.analysis.history import History
from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.config.daemon import STANDARD_OUTPUT
from rngwatch.daemon.allowance import ExactAllowance
from rngwatch.daemon.config import Config
from rngwatch.daemon.entropy_refresh import refresh_entropy
from rngwatch.daemon.events import EventQueue, Sink
from rngwatch.daemon.history import AlarmHistory
from rngwatch.daemon.pipeline import Analyst, SharedParts, plain_analysis
from rngwatch.daemon.registry import StreamRegistry
from rngwatch.daemon.search_allowance import SearchAllowance
from rngwatch.daemon.state.store import Store
from rngwatch.daemon.stream import Stream
from rngwatch.daemon.supervisor import Supervisor
from rngwatch.daemon.timeline import Timelines
from rngwatch.daemon.warming import warm_up
from rngwatch.daemon.workers import Workers
from rngwatch.status import BurnIn, Incident, Snapshot, StreamStatus
from rngwatch.support.errors import UserError
from rngwatch.support.text import quoted

log = logging.getLogger(__name__)

Service = Callable[["Daemon"], Awaitable[None]]
"""Work that is done with a daemon."""

TICK_SECONDS = 0.25
PLAN_SECONDS = 1.0
LULL_SECONDS = 0.1
_MOST_LULLS = 5
_STREAMS_A_BREATH = 100


class Daemon:
    """The watch over all streams. Make it, and call every method, on the event loop.

    `services` run beside it until they are cancelled. If one raises, so does `run`.
    """

    def __init__(
        self,
        config: Config,
        *,
        services: Iterable[Service] = (),
        analyst: Analyst = plain_analysis,
        burn_in: BurnIn | None = None,
    ) -> None:
        self.burn_in = burn_in
        self.ready = asyncio.Event()
        self.reload_refusal: str | None = None
        """Why the last reload was refused, if it was."""
        self.timelines = Timelines()
        self._services = list(services)
        self._stopping = asyncio.Event()
        self._lingers = self._waits_for_readers = False
        self.store = Store(config)
        self.history = AlarmHistory(self.store.events)
        self._events = EventQueue([self.store, self.history])
        self._allowance = ExactAllowance(_exact_rate(config))
        self._searches = SearchAllowance(config.daemon.search_share)
        shared = SharedParts(SharedRepeats(), self._allowance, self._searches, analyst)
        self._registry = StreamRegistry(config, shared, self.store, self._events.publish)
        self._registry.recall()
        self._registry.prepare(config)
        self._registry.configure(config)
        self.restore(e.incident for e in self.store.events if e.incident.cleared is None)
        self._workers = Workers()
        self._sources = Supervisor(self._registry, self._workers, self._on_end_of_input)

    @property
    def config(self) -> Config:
        return self._registry.config

    def subscribe(self, sink: Sink) -> None:
        """Add a sink, before `run`."""
        self._events.sinks.append(sink)

    async def run(self) -> None:
        """Watch until `stop`, and then judge all that is held."""
        try:
            async with asyncio.TaskGroup() as group:
                chores = [self._events.run(), refresh_entropy(self._registry.streams)]
                chores += [self._serve(service) for service in self._services]
                tasks = [group.create_task(chore) for chore in chores]
                await self._start()
                tasks.append(group.create_task(self._keep_time()))
                tasks.append(group.create_task(self.timelines.keep(self.snapshot)))
                await self._stopping.wait()
                self.ready.clear()
                await self._wind_down()
                for task in tasks:
                    task.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            await self._sources.stop()
            self._workers.close()
            for outlet in self._registry.outlets.values():
                outlet.close()
            for sink in reversed(self._events.sinks):  # the others write to the store
                await sink.close()

    def stop(self) -> None:
        self._waits_for_readers = False
        self._stopping.set()

    def stop_after_arrivals(self) -> None:
        """Stop after a moment: what was just sent may still be in a socket or at the broker."""
        self._lingers = True
        self.stop()

    async def reload(self, config: Config) -> None:
        """Apply a config, or raise UserError and change nothing. Unchanged streams carry on."""
        if config.state != self.config.state:
            raise UserError("state: another folder, or a change of keep_bytes, needs a restart")
        await self._sources.reload(
            [entry.source for entry in config.sources],
            partial(self._registry.prepare, config),
            partial(self._configure, config),
        )

    def restore(self, incidents: Iterable[Incident]) -> None:
        """Before `run`: carry on the incidents that were active when an earlier run ended."""
        for incident in incidents:
            self._registry.placeholder(incident.stream).restore(incident)

    def reset(self, name: str, by: str = "the operator") -> None:
        """Judge a stream afresh, as after a swap of the device. Its incidents end."""
        self._stream(name).wipe("reset")
        log.info("stream %s: reset by %s", quoted(name), by)

    def retire(self, name: str, by: str = "the operator", *, quietly: bool = False) -> None:
        """Stop watching a stream, in later runs too. If it sends again, it is a new one."""
        self._registry.retire(self._stream(name))
        if not quietly:
            log.info("stream %s: retired by %s", quoted(name), by)

    def status(self, name: str) -> StreamStatus | None:
        stream = self._registry.streams.get(name)
        return self._status_of(stream) if stream and not stream.is_dormant else None

    def latest_bits(self, name: str) -> History | None:
        """Return a stream's latest bits, to draw statistics from. They must reach no one."""
        analysis = self._stream(name).pipeline.analysis
        return analysis.history if analysis else None

    def baseline(self, name: str) -> Baseline | None:
        stream = self._stream(name)
        return stream.record.baseline_for(stream.settings.expect)

    async def snapshot(self) -> Snapshot:
        """Return the status of everything. Streams are in order of name, each self-consistent."""
        streams = []
        for index, (_, stream) in enumerate(sorted(self._registry.streams.items()), 1):
            if not stream.is_dormant:
                streams.append(self._status_of(stream))
            if index % _STREAMS_A_BREATH == 0:
                await asyncio.sleep(0)
        return Snapshot(
            time.time(),
            tuple(streams),
            tuple(intake.status() for intake in self._sources.intakes()),
            self.reload_refusal is None,
            self._registry.forgotten,
            self._events.lost,
            tuple(each for sink in self._events.sinks for each in sink.receivers()),
            tuple(self.store.writers()),
            self.reload_refusal or "",
        )

    def _configure(self, config: Config) -> None:
        self._registry.configure(config)
        for sink in self._events.sinks:
            sink.configure(config)
        self._allowance.rate = _exact_rate(config)
        self._searches.share = config.daemon.search_share

    def _status_of(self, stream: Stream) -> StreamStatus:
        status = stream.status(self._sources.is_down(stream.source))
        return status.with_standing(self.burn_in.standing(stream.name)) if self.burn_in else status

    def _stream(self, name: str) -> Stream:
        stream = self._registry.streams.get(name)
        if not stream or stream.is_dormant:
            raise UserError(f"there is no stream {quoted(name)}")
        return stream

    async def _serve(self, service: Service) -> None:
        await service(self)

    async def _start(self) -> None:
        """Open the sources, and then warm up, so that what they bring meanwhile is not lost."""
        self.store.mark_running(True)
        await self._sources.configure(entry.source for entry in self.config.sources)
        await self._sources.started()
        self._registry.report_absence(self.store.was_killed)
        await self._workers.start(partial(warm_up, list(self.config.resolved.values())))
        for stream in self._registry.streams.values():
            stream.health.pace.begin(time.monotonic())
        self.ready.set()

    async def _keep_time(self) -> None:
        planned = now = time.monotonic()
        while True:
            streams = list(self._registry.streams.values())
            # With thousands of streams, each is looked at about once a second.
            interval = min(1.0, max(TICK_SECONDS, len(streams) / 2000))
            await asyncio.sleep(interval)
            now = self._tick(due=now + interval)
            if now - planned >= PLAN_SECONDS:
                planned = now
                self._allowance.plan(stream.pipeline.share for stream in streams)
                for intake in self._sources.intakes():
                    intake.tidy()

    def _tick(self, due: float = math.inf) -> float:
        """Do what time has made due, and return the time. A late tick means that we stood still."""
        now = time.monotonic()
        for stream in self._registry.streams.values():
            if now - due > TICK_SECONDS:
                stream.health.pace.excuse(now - due, now)
            stream.tick(now)
            if stream.has_work:
                self._workers.wake(stream)
        self._registry.tick(now)
        for sink in self._events.sinks:
            sink.tick(now)
        return now

    def _on_end_of_input(self, streams: list[Stream], all_ended: bool) -> None:
        self._finish(streams)
        # In a shell pipeline, the reader waits for the end of our output.
        if all_ended and STANDARD_OUTPUT in self._registry.outlets and not self._stopping.is_set():
            self.stop()
            self._waits_for_readers = True

    def _finish(self, streams: Iterable[Stream]) -> None:
        for stream in streams:
            stream.finish()
            if stream.has_work:
                self._workers.wake(stream)

    async def _linger(self) -> None:
        """Wait until the sources bring nothing for a moment, or plainly will go on."""
        before = None
        for _ in range(_MOST_LULLS):
            received = sum(stream.counters.received for stream in self._registry.streams.values())
            if received == before:
                return
            before = received
            await asyncio.sleep(LULL_SECONDS)

    async def _wind_down(self) -> None:
        if self._lingers:
            await self._linger()
        await self._sources.stop()
        self._finish(self._registry.streams.values())
        await self._workers.idle()
        self._finish(self._registry.streams.values())  # Those last bytes may have shown a clone.
        await self._workers.idle()
        self.store.mark_running(False)
        outlets = self._registry.outlets.values()
        await asyncio.gather(
            self._events.flush(), *(each.flush(lambda: self._waits_for_readers) for each in outlets)
        )
        for stream in self._registry.streams.values():
            if stream.gate:
                stream.gate.withhold_waiting()
            stream.log_withheld()


def _exact_rate(config: Config) -> float | None:
    return None if config.daemon.exact else config.daemon.exact_rate
