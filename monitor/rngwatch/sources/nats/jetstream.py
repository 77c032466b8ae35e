"""Keeps a reader on every JetStream stream that holds some of a source's subjects."""

import asyncio
import secrets
from functools import partial

from nats.aio.client import Client

from rngwatch.sources.base import Intake
from rngwatch.sources.nats import api
from rngwatch.sources.nats.client import connected
from rngwatch.sources.nats.consumer import Consumer, Taken, answer_probes
from rngwatch.sources.nats.reader import StreamReader
from rngwatch.sources.nats.source import NatsSource
from rngwatch.sources.retry import Down, stop_if_cancelled

_SURVEY_SECONDS = 1.0


class Readers:
    """A source's readers. It is up while all work, and one that fails does not stop the rest."""

    def __init__(self, source: NatsSource, intake: Intake) -> None:
        self._source = source
        self._intake = intake
        self._identity = secrets.token_hex(12)
        self._readers: dict[str, StreamReader] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._wanted: set[str] = set()
        self._working: set[str] = set()

    async def session(self, _: Intake) -> None:
        """Read on one connection, until it fails or another replica has a consumer."""
        async with connected(self._source) as client:
            await answer_probes(client, self._identity)
            try:
                while True:
                    stop_if_cancelled()
                    await self._survey(client)
                    await self._wait()
            except Taken as taken:
                raise Down(str(taken)) from None
            finally:
                await self._stop(list(self._tasks))

    async def _survey(self, client: Client) -> None:
        """Start a reader on each stream that has none, and end those whose stream is gone."""
        names = await self._stream_names(client)
        for name in self._wanted.difference(names):
            await self._stop([name])
            self._readers[name].forget_stream()
        names = names or [await self._create_stream(client)]
        self._wanted = set(names)
        durable, free = self._source.durable or self._source.own_name, []
        # All are asked before any is claimed, or two replicas could end up with some each.
        for name in names:
            if name not in self._readers:
                self._readers[name] = StreamReader(self._source, self._intake, self._identity)
            if name not in self._tasks:
                consumer = Consumer(client, name, durable, self._source.url.path)
                try:
                    await consumer.require_free(self._identity)
                    free.append(consumer)
                except Down as down:
                    self._fail(name, down)
        for consumer in free:
            self._tasks[consumer.stream] = asyncio.create_task(self._read(consumer))

    async def _read(self, consumer: Consumer) -> None:
        name = consumer.stream
        try:
            await self._readers[name].read(consumer, partial(self._note_working, name))
        except Down as down:
            self._fail(name, down)

    async def _wait(self) -> None:
        """Wait until the next survey is due. Raises what concerns more than one stream."""
        if self._tasks:
            await asyncio.wait(
                self._tasks.values(), timeout=_SURVEY_SECONDS, return_when=asyncio.FIRST_EXCEPTION
            )
        for name, task in list(self._tasks.items()):
            if task.done():
                self._tasks.pop(name).result()
        if not self._tasks:
            await asyncio.sleep(_SURVEY_SECONDS / 2)

    async def _stop(self, names: list[str]) -> None:
        tasks = [self._tasks.pop(name) for name in names if name in self._tasks]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._working &= self._tasks.keys()

    def _note_working(self, name: str) -> None:
        self._working.add(name)
        if self._working >= self._wanted:
            self._intake.set_up(True)

    def _fail(self, name: str, down: Down) -> None:
        self._working.discard(name)
        # Only one stream's reason, or several would take turns in the log.
        if name == min(self._wanted - self._working, default=name):
            self._intake.set_up(False, str(down))

    async def _stream_names(self, client: Client) -> list[str]:
        names: list[str] = []
        while True:
            page = await api.ask(
                client, "STREAM.NAMES", subject=self._source.url.path, offset=len(names)
            )
            names += page["streams"] or []
            if not page["streams"] or len(names) >= page["total"]:
                return names

    async def _create_stream(self, client: Client) -> str:
        source = self._source
        if not source.create:
            raise Down("no JetStream stream holds these subjects")
        # In memory and briefly: the bits may be someone's keys.
        await api.ask(
            client,
            f"STREAM.CREATE.{source.own_name}",
            name=source.own_name,
            subjects=[source.url.path],
            storage="memory",
            max_age=int(source.max_age * 1e9),
            max_bytes=source.max_bytes,
        )
        return source.own_name
