"""A durable consumer, and the claim by which one replica at a time reads it.

The claim is a note in the consumer's description. A reader hands over a batch only if the note is
still its own after the pull. So whoever claims the consumer next sees that batch as delivered, and
marks it as resent. That holds however the two are timed, and so no consumer is ever deleted.
"""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from rngwatch.sources.nats import api
from rngwatch.sources.nats.api import Json
from rngwatch.sources.retry import Down
from rngwatch.sources.topics import NATS

BATCH_MESSAGES = 2000
# Redelivery would come after newer messages, so it is never relied on.
_ACK_WAIT_SECONDS = 24 * 3600
_PROBE_SECONDS = 3.0
_NOTE = re.compile(r" ?\[rngwatch ([0-9a-f]+) judged (\d+) resent (\d+)\]")


class Taken(Exception):
    """Another replica reads the consumer."""

    def __init__(self, name: str) -> None:
        super().__init__(f"another replica is reading the consumer {name}")


@dataclass(frozen=True)
class Claim:
    """What a reader leaves with the server for the next. The numbers are stream sequences."""

    reader: str
    judged: int
    """All up to here was judged or reported lost."""
    resent: int
    """Any message up to here may have been read through an earlier consumer."""

    def __str__(self) -> str:
        return f"[rngwatch {self.reader} judged {self.judged} resent {self.resent}]"


def claim_in(info: Json) -> Claim | None:
    note = _NOTE.search(info["config"].get("description", ""))
    return Claim(note[1], int(note[2]), int(note[3])) if note else None


def subjects_in(stream: Json) -> list[str]:
    """Return filters for all the subjects that a JetStream stream's messages may have."""
    config = stream["config"]
    has_others = any(map(config.get, ("mirror", "sources", "subject_transform")))
    return [">"] if has_others else config.get("subjects") or [">"]


async def answer_probes(client: Client, reader: str) -> None:
    """Tell other replicas that this reader is alive, for as long as the connection lasts."""

    async def answer(probe: Msg) -> None:
        if probe.reply:
            await client.publish(probe.reply)

    await client.subscribe(f"_INBOX.{reader}", cb=answer)


class Consumer:
    """The requests about one durable consumer, on one connection."""

    def __init__(self, client: Client, stream: str, name: str, subjects: str) -> None:
        self.client = client
        self.stream = stream
        self.name = name
        self.subjects = subjects

    async def info(self) -> Json | None:
        """Return its state, or None if there is none. Raises Down if it cannot serve."""
        request = f"CONSUMER.INFO.{self.stream}.{self.name}"
        info = await api.look_up(self.client, request, api.NO_CONSUMER)
        if info and (flaw := await self._flaw(info)):
            raise Down(f"the consumer {self.name} of the JetStream stream {self.stream} {flaw}")
        return info

    async def require_free(self, reader: str) -> None:
        """Raise Taken if anyone but `reader` is reading it."""
        if not (info := await self.info()):
            return
        claim = claim_in(info)
        if claim and claim.reader == reader:
            return
        if claim:
            with suppress(nats.errors.NoRespondersError, nats.errors.TimeoutError):
                await self.client.request(f"_INBOX.{claim.reader}", timeout=_PROBE_SECONDS)
                raise Taken(self.name)
        # A reader that left no claim, or that we may not ask, shows by its pulls.
        if not claim and info["num_ack_pending"]:
            await asyncio.sleep(_PROBE_SECONDS / 3)
        later = await self.info() or info
        has_moved = later["delivered"]["consumer_seq"] != info["delivered"]["consumer_seq"]
        if later["num_waiting"] or has_moved or claim_in(later) != claim:
            raise Taken(self.name)

    async def create(self, claim: Claim) -> Json:
        """Return a new consumer, which delivers what follows `claim.judged`."""
        config = {
            "durable_name": self.name,
            "filter_subject": self.subjects,
            "deliver_policy": "by_start_sequence",
            "opt_start_seq": claim.judged + 1,
            "ack_policy": "all",
            "ack_wait": _ACK_WAIT_SECONDS * 10**9,
            "max_ack_pending": 2 * BATCH_MESSAGES,
        }
        # Without the first, the server fills in its own limit. The second is for 2.9, which takes
        # no filter that overlaps a stream's subjects only in part: the reader must then filter.
        dispensable = {
            api.TOO_MANY_PENDING: "max_ack_pending",
            api.FILTER_NOT_SUBSET: "filter_subject",
        }
        while True:
            try:
                return await self.write(config, claim)
            except api.Refusal as refusal:
                if refusal.code not in dispensable:
                    raise
                del config[dispensable.pop(refusal.code)]

    async def write(self, config: Json, claim: Claim) -> Json:
        """Put a claim in the description, and return the consumer's state just after."""
        others = _NOTE.sub("", config.get("description", ""))
        return await api.ask(
            self.client,
            f"CONSUMER.DURABLE.CREATE.{self.stream}.{self.name}",
            stream_name=self.stream,
            config=config | {"description": f"{others} {claim}".lstrip()},
        )

    async def _delivers_ours(self, filters: list[str]) -> bool:
        """Return whether these filters select the same of the stream's subjects as ours does."""
        if filters == [self.subjects]:
            return True
        held = subjects_in(await api.ask(self.client, f"STREAM.INFO.{self.stream}"))
        ours, theirs = _selected(held, [self.subjects]), _selected(held, filters)
        return _covers(ours, theirs) and _covers(theirs, ours)

    async def _flaw(self, info: Json) -> str | None:
        config = info["config"]
        filters = config.get("filter_subjects") or [config.get("filter_subject") or ">"]
        is_unfiltered = filters == [">"] and claim_in(info)  # see `create`
        if not (is_unfiltered or await self._delivers_ours(filters)):
            theirs = "no filter" if filters == [">"] else f"the filter {', '.join(filters)}"
            return f"has {theirs}, and so delivers other messages than {self.subjects}"
        flaws = {
            "must be a pull consumer": config.get("deliver_subject"),
            "must have the ack policy 'all' or 'explicit'": config["ack_policy"] == "none",
            "must have the replay policy 'instant'": config["replay_policy"] != "instant",
            "delivers only headers": config.get("headers_only"),
            "is paused": info.get("paused"),
        }
        return next((flaw for flaw, applies in flaws.items() if applies), None)


def _selected(held: list[str], filters: list[str]) -> list[str]:
    return [NATS.common(*pair) for pair in product(held, filters) if NATS.overlap(*pair)]


def _covers(wide: list[str], narrow: list[str]) -> bool:
    return all(any(NATS.covers(each, part) for each in wide) for part in narrow)
