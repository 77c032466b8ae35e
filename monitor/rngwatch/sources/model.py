"""What all sources share. Each is a frozen model of its options, so equal entries compare equal."""

from abc import abstractmethod
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, InstanceOf

from rngwatch.config.units import parse_bits, parse_bytes, parse_duration, parse_rate
from rngwatch.sources.base import Intake
from rngwatch.sources.url import Url
from rngwatch.support.errors import UserError

Bits = Annotated[int, BeforeValidator(parse_bits)]
Duration = Annotated[float, BeforeValidator(parse_duration)]
Size = Annotated[int, Field(gt=0), BeforeValidator(parse_bytes)]
Rate = Annotated[float, Field(gt=0), BeforeValidator(parse_rate)]
File = Annotated[Path, AfterValidator(Path.expanduser)]


class SourceModel(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    redelivers: ClassVar[bool] = False

    url: InstanceOf[Url]
    stream_name: str | None = Field(None, alias="name", min_length=1, max_length=200)

    @property
    def name(self) -> str:
        return str(self.url)

    @property
    def is_recording(self) -> bool:
        return False

    @property
    def outlives_daemon(self) -> bool:
        return False

    @property
    def decode_advice(self) -> str:
        return ""

    def check(self) -> None:
        """Raise UserError if the URL and options make no sense together. Opens nothing."""

    def claims(self) -> set[str]:
        """Phrases for what no second source may use."""
        return set()

    def clash(self, other: "SourceModel") -> str | None:
        """Why the two cannot run together, beyond their claims."""
        return None

    @abstractmethod
    async def run(self, intake: Intake) -> None: ...

    def require_host_and_port(self) -> None:
        url = self.url
        if not url.port or url.path or url.username is not None:
            raise UserError(f"expected {url.scheme}://HOST:PORT, with a port and no path or user")

    def require_path(self) -> None:
        if not self.url.path:
            raise UserError(f"expected a path after {self.url.scheme}://")
