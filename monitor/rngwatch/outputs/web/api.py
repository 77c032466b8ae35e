"""The JSON API under /api/v1/."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from operator import attrgetter
from urllib.parse import parse_qsl

from aiohttp import web

from rngwatch.analysis.models.baseline.file import to_text
from rngwatch.daemon.core import Daemon
from rngwatch.daemon.timeline import Point
from rngwatch.outputs.web import documents
from rngwatch.outputs.web.access import refusal
from rngwatch.outputs.web.documents import KINDS_WORST_FIRST, STATES, Document
from rngwatch.outputs.web.notices import notices
from rngwatch.outputs.web.pictures import pictures
from rngwatch.outputs.web.search import search
from rngwatch.status import Snapshot, StreamStatus
from rngwatch.support.text import encodable, quoted

PREFIX = "/api/v1"
HISTORY_SHOWN = 100
REUSE_SECONDS_A_STREAM = 1 / 1000
"""How long a snapshot is reused, so that any number of pages cost the loop the same."""

_LONGEST_WAIT = 20.0  # less than a proxy's patience
_ITEMS_A_BREATH = 50
_VERDICT_STAYS = "its verdict in the burn-in stays, and a failed unit still fails"
_VERSION = version("rngwatch")


class Api:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._taking = asyncio.Lock()
        self._writing = asyncio.Lock()
        self._snapshot: Snapshot | None = None
        self._reusable_until = 0.0
        self._ended = asyncio.Event()
        self._awaited_until = 0.0

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get(f"{PREFIX}/status", self._status),
            web.get(f"{PREFIX}/stream", self._stream),
            web.get(f"{PREFIX}/alarms", self._alarms),
            web.get(f"{PREFIX}/baseline", self._baseline),
            web.get(f"{PREFIX}/burn-in", self._burn_in),
            web.post(f"{PREFIX}/reset", partial(self._act, act=self._daemon.reset)),
            web.post(f"{PREFIX}/retire", partial(self._act, act=self._daemon.retire)),
        ]

    async def end(self, _: web.Application) -> None:
        """Give a burn-in's result to those who wait for it, before the listener closes."""
        if self._daemon.burn_in and time.monotonic() < self._awaited_until:
            await self._daemon.burn_in.conclude(await self._daemon.snapshot())
        self._ended.set()

    async def _status(self, request: web.Request) -> web.Response:
        query = _query(request, "search", "state", "limit")
        state, limit = _choice(query, "state", STATES), _limit(query)
        snapshot = await self._recent_snapshot()
        streams = [stream for stream in snapshot.streams if state in (None, stream.state)]
        matching = await asyncio.to_thread(
            search, query.get("search", ""), streams, attrgetter("name"), documents.labels
        )
        head = {
            "version": _VERSION,
            "time": snapshot.time,
            "ready": self._daemon.ready.is_set(),
            "burn_in": bool(self._daemon.burn_in),
            "notices": [notice._asdict() for notice in notices(snapshot)],
            "counts": dict.fromkeys(STATES, 0) | Counter(s.state for s in snapshot.streams),
            "matching": len(matching),
            "sources": [asdict(source) for source in snapshot.sources],
        }
        summaries = map(documents.stream_summary, matching[:limit])
        return await self._long_answer(head, "streams", summaries)

    async def _stream(self, request: web.Request) -> web.Response:
        daemon, stream = self._daemon, self._named(_query(request, "name").get("name"))
        now = time.time()
        points = [point for point in daemon.timelines.points(stream.name) if point.time < now]
        points.append(Point.of(stream, now))
        past = daemon.history.latest(stream.name)
        document = documents.stream_detail(stream) | {
            "time": now,
            "history": [documents.past_alarm(event, stream.held) for event in past[:HISTORY_SHOWN]],
            "history_count": len(past),
            "timeline": documents.timeline_columns(points),
        }
        # The bits of raw samples are far from fair in every lane, and at every whole sample's lag.
        is_raw = stream.noise and stream.noise.sample_bits > 1 and not stream.noise.is_fair
        latest = None if is_raw else daemon.latest_bits(stream.name)
        document["pictures"] = latest and await asyncio.to_thread(pictures, latest)
        return _answer(json.dumps(document))

    async def _alarms(self, request: web.Request) -> web.Response:
        query = _query(request, "name", "search", "kind", "limit")
        kind, limit = _choice(query, "kind", KINDS_WORST_FIRST), _limit(query)
        held = {id for stream in (await self._recent_snapshot()).streams for id in stream.held}
        found = await asyncio.to_thread(
            search,
            query.get("search", ""),
            self._daemon.history.latest(query.get("name")),
            attrgetter("incident.stream"),
            lambda event: documents.alarm_labels(event.incident),
        )
        counts = Counter(event.incident.alarm.kind for event in found)
        matching = [event for event in found if kind in (None, event.incident.alarm.kind)]
        head = {
            "time": time.time(),
            "counts": dict.fromkeys(KINDS_WORST_FIRST, 0) | counts,
            "matching": len(matching),
        }
        alarms = (documents.past_alarm(event, held) for event in matching[:limit])
        return await self._long_answer(head, "alarms", alarms)

    async def _baseline(self, request: web.Request) -> web.Response:
        name = self._named(_query(request, "name").get("name")).name
        if not (baseline := self._daemon.baseline(name)):
            problem = (
                f"stream {quoted(name)} has no baseline; with `learn` it has one once it is learned"
            )
            raise _error(web.HTTPNotFound, problem)
        return _answer(to_text(baseline))

    async def _burn_in(self, request: web.Request) -> web.Response:
        waits = _choice(_query(request, "wait"), "wait", ("end",))
        if not (burn_in := self._daemon.burn_in):
            raise _error(web.HTTPNotFound, "this daemon runs no burn-in")
        if waits:
            self._awaited_until = time.monotonic() + _LONGEST_WAIT
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ended.wait(), _LONGEST_WAIT)
        head = burn_in.document()
        return await self._long_answer(head, "units", head.pop("units"))

    async def _act(self, request: web.Request, act: Callable[[str, str], None]) -> web.Response:
        if reason := refusal(request, self._daemon.config.daemon):
            raise _error(web.HTTPForbidden, reason)
        # No form can send this type, and another site's script must first ask, in vain.
        if request.content_type != "application/json":
            raise _error(web.HTTPUnsupportedMediaType, "expected Content-Type: application/json")
        try:
            body = json.loads(await request.read())
        except (ValueError, RecursionError):
            raise _error(web.HTTPBadRequest, 'expected JSON such as {"name": "a"}') from None
        async with self._taking:  # or a snapshot under way would bring the stream back
            name = self._named(body.get("name") if isinstance(body, dict) else None).name
            act(name, f"the operator at {request.remote}")
            self._snapshot = None
        note = {"note": _VERDICT_STAYS} if self._daemon.burn_in else {}
        return _answer(json.dumps({"name": name, **note}))

    def _named(self, name: object) -> StreamStatus:
        if not isinstance(name, str):
            raise _error(web.HTTPBadRequest, "name: expected the name of a stream")
        if stream := self._daemon.status(name) or self._daemon.status(encodable(name)):
            return stream
        raise _error(web.HTTPNotFound, f"there is no stream {quoted(name)}")

    async def _recent_snapshot(self) -> Snapshot:
        """Return a snapshot that may be reused, with its streams worst first."""
        async with self._taking:
            if not self._snapshot or time.monotonic() >= self._reusable_until:
                snapshot = await self._daemon.snapshot()
                streams = tuple(sorted(snapshot.streams, key=documents.worst_first))
                self._snapshot = replace(snapshot, streams=streams)
                self._reusable_until = time.monotonic() + len(streams) * REUSE_SECONDS_A_STREAM
            return self._snapshot

    async def _long_answer(
        self, head: Document, key: str, items: Iterable[Document]
    ) -> web.Response:
        """Return JSON, written a few items and one answer at a time, so that intake goes on."""
        written = []
        async with self._writing:
            for item in items:
                written.append(json.dumps(item))
                if len(written) % _ITEMS_A_BREATH == 0:
                    await asyncio.sleep(0)
        return _answer(f'{json.dumps(head)[:-1]}, "{key}": [{", ".join(written)}]}}')


def _query(request: web.Request, *known: str) -> dict[str, str]:
    """Return the query. aiohttp's own reading loses the bytes of a name that is not UTF-8."""
    query = dict(parse_qsl(request.rel_url.raw_query_string, errors="surrogateescape"))
    if unknown := sorted(query.keys() - known):
        problem = f"unknown parameter {unknown[0]!r}; expected {', '.join(known)}"
        raise _error(web.HTTPBadRequest, problem)
    return query


def _choice(query: dict[str, str], key: str, choices: tuple[str, ...]) -> str | None:
    if key in query and query[key] not in choices:
        raise _error(web.HTTPBadRequest, f"{key}: expected one of {', '.join(choices)}")
    return query.get(key)


def _limit(query: dict[str, str]) -> int | None:
    text = query.get("limit")
    if text and not (text.isdecimal() and len(text) < 10):
        raise _error(web.HTTPBadRequest, "limit: expected a whole number of up to 9 digits")
    return int(text) if text else None


def _answer(text: str) -> web.Response:
    response = web.Response(text=text, content_type="application/json", zlib_executor_size=2**15)
    response.enable_compression()
    return response


def _error(kind: type[web.HTTPError], message: str) -> web.HTTPError:
    return kind(text=json.dumps({"error": message}), content_type="application/json")
