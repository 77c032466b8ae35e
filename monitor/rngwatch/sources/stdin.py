"""Standard input, to its end."""

import os
import stat

from rngwatch.config.fields import setting
from rngwatch.config.units import RATES, parse_rate
from rngwatch.sources.base import Intake, Source
from rngwatch.sources.reading import feed, paced, polled, read_size, threaded
from rngwatch.sources.retry import Down, explain
from rngwatch.support.errors import UserError

_FD = 0


class StandardInput(Source):
    rate: float | None = setting(None, parse=parse_rate, between=RATES)

    @property
    def name(self) -> str:
        return "stdin"

    @property
    def own_stream(self) -> str:
        return self.stream_name or self.name

    @property
    def is_recording(self) -> bool:
        return os.path.isfile(_FD)  # noqa: PTH113

    def claims(self) -> set[str]:
        return {"standard input"}

    async def run(self, intake: Intake) -> None:
        if os.isatty(_FD):
            raise UserError(
                "standard input is a terminal, which would alter the bytes; "
                "pipe them in, or give a serial port by its path"
            )
        stream = self.own_stream
        intake.expect(stream)
        intake.set_up(True)
        mode, size = os.fstat(_FD).st_mode, read_size(self.rate)
        can_poll = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
        chunks = polled(_FD, size=size) if can_poll else threaded(_FD, size)
        try:
            await feed(intake, stream, paced(chunks, self.rate))
        except (Down, OSError) as error:
            raise UserError(f"cannot read standard input: {explain(error)}") from None
