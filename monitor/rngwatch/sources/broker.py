"""What the MQTT and NATS sources share: a filter, and a stream for each topic that it matches."""

from typing import ClassVar

from rngwatch.config.fields import setting
from rngwatch.config.units import SIZES, parse_bytes
from rngwatch.sources.base import Intake
from rngwatch.sources.security import LoginOptions
from rngwatch.sources.topics import FilterSyntax
from rngwatch.sources.url import Url
from rngwatch.support.errors import UserError


class BrokerSource(LoginOptions):
    redelivers: ClassVar[bool] = True
    syntax: ClassVar[FilterSyntax]
    default_ports: ClassVar[dict[str, int]]

    max_message: int = setting(16 * 2**20, parse=parse_bytes, between=SIZES)

    @property
    def port(self) -> int:
        return self.url.port or self.default_ports[self.url.scheme]

    @property
    def own_stream(self) -> str | None:
        return (
            None if self.syntax.has_wildcards(self.url.path) else self.stream_name or self.url.path
        )

    def feeds(self, stream: str) -> bool:
        if self.own_stream:
            return stream == self.own_stream
        return self.syntax.overlap(self.url.path, stream)

    def check(self) -> None:
        super().check()
        if not self.url.path:
            example = f"{self.url}/rng{self.syntax.separator}{self.syntax.rest}"
            raise UserError(f"expected a topic or filter after the broker, as in '{example}'")
        self.syntax.check(self.url.path)
        if self.stream_name and self.syntax.has_wildcards(self.url.path):
            raise UserError("name needs a single topic, since each topic is a stream of its own")

    def clash(self, other: Url) -> str | None:
        if (
            other.scheme in self.default_ports
            and self.url.machine == other.machine
            and self.port == (other.port or self.default_ports[other.scheme])
            and self.syntax.overlap(self.url.path, other.path)
        ):
            return "their filters overlap, so some messages would be judged twice"
        return None

    def require_one_topic(self) -> None:
        self.check()
        if self.syntax.has_wildcards(self.url.path):
            raise UserError("a message needs one topic, without wildcards")

    async def run(self, intake: Intake) -> None:
        if self.own_stream:
            intake.expect(self.own_stream)
        await self._consume(intake)

    def hand_over(self, intake: Intake, topic: str, payload: bytes, resent: bool = False) -> None:
        stream = self.stream_name or topic
        if len(payload) > self.max_message:
            intake.refuse("message_too_large")
            intake.lost(stream, f"a message was over the limit of {self.max_message:,} bytes")
        elif payload:
            intake.deliver(stream, payload, resent)

    async def _consume(self, intake: Intake) -> None:
        raise NotImplementedError
