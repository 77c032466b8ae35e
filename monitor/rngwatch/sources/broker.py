"""What the MQTT and NATS sources share: a filter, and a stream for each topic that it matches."""

from abc import abstractmethod
from typing import ClassVar

from rngwatch.sources.base import Intake
from rngwatch.sources.model import Size, SourceModel
from rngwatch.sources.security import LoginOptions
from rngwatch.sources.topics import Syntax
from rngwatch.support.errors import UserError


class BrokerSource(LoginOptions):
    redelivers: ClassVar[bool] = True
    syntax: ClassVar[Syntax]
    default_ports: ClassVar[dict[str, int]]

    max_message: Size = 16 * 2**20

    @property
    def port(self) -> int:
        return self.url.port or self.default_ports[self.url.scheme]

    def check(self) -> None:
        super().check()
        if not self.url.path:
            example = f"{self.url}/rng{self.syntax.separator}{self.syntax.rest}"
            raise UserError(f"expected a topic or filter after the broker, as in '{example}'")
        self.syntax.check(self.url.path)
        if self.stream_name and self.syntax.has_wildcards(self.url.path):
            raise UserError("name needs a single topic, since each topic is a stream of its own")

    def clash(self, other: SourceModel) -> str | None:
        if (
            isinstance(other, type(self))
            and (self.url.machine, self.port) == (other.url.machine, other.port)
            and self.syntax.overlap(self.url.path, other.url.path)
        ):
            return "their filters overlap, so some messages would be judged twice"
        return None

    async def run(self, intake: Intake) -> None:
        if not self.syntax.has_wildcards(self.url.path):
            intake.expect(self.stream_name or self.url.path)
        await self._consume(intake)

    def hand_over(self, intake: Intake, topic: str, payload: bytes) -> None:
        stream = self.stream_name or topic
        if len(payload) > self.max_message:
            intake.refuse("message_too_large")
            intake.lost(stream, f"a message was over the limit of {self.max_message:,} bytes")
        elif payload:
            intake.deliver(stream, payload)

    @abstractmethod
    async def _consume(self, intake: Intake) -> None: ...
