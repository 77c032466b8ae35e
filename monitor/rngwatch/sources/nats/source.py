"""NATS JetStream: a stream for each subject. The client library is an optional extra."""

import hashlib
import re
from collections.abc import AsyncIterator
from importlib.util import find_spec
from typing import ClassVar

from rngwatch.config.fields import setting
from rngwatch.config.units import SIZES, parse_bytes, parse_duration
from rngwatch.config.values import matching
from rngwatch.sources import topics
from rngwatch.sources.base import Intake
from rngwatch.sources.broker import BrokerSource
from rngwatch.sources.retry import keep_trying
from rngwatch.support.errors import UserError

OWN_PREFIX = "rngwatch-"


class NatsSource(BrokerSource):
    syntax: ClassVar[topics.FilterSyntax] = topics.NATS
    default_ports: ClassVar[dict[str, int]] = {"nats": 4222, "nats+tls": 4222}

    durable: str | None = setting(
        None, parse=matching("[A-Za-z0-9_-]{1,200}", "1 to 200 letters, digits, _ or -")
    )
    create: bool = setting(True)
    max_age: float = setting(120, parse=parse_duration, between=(0.1, 1e9))
    max_bytes: int = setting(256 * 2**20, parse=parse_bytes, between=SIZES)

    @property
    def own_name(self) -> str:
        """The name of the JetStream stream and the consumer that this source makes."""
        words = re.findall("[A-Za-z0-9]+", self.url.path[:40])
        return OWN_PREFIX + "-".join(
            [*words, hashlib.sha256(self.url.path.encode()).hexdigest()[:8]]
        )

    @property
    def outlives_daemon(self) -> bool:
        return True

    def check(self) -> None:
        super().check()
        if "" in self.url.path.split(".") or re.search(r"\s", self.url.path):
            raise UserError("a NATS subject has no spaces and no empty levels")
        if not find_spec("nats"):
            raise UserError("NATS needs an extra; in a checkout: pip install '.[nats]'")

    def claims(self) -> set[str]:
        server = f"{self.url.machine} port {self.port}"
        return {f"the consumer {self.durable} on {server}"} if self.durable else set()

    async def publish(self, messages: AsyncIterator[bytes]) -> None:
        self.require_one_topic()
        from rngwatch.sources.nats.client import publish

        await publish(self, messages)

    async def _consume(self, intake: Intake) -> None:
        from rngwatch.sources.nats.jetstream import Readers

        await keep_trying(intake, Readers(self, intake).session)
