"""A simulated device, for demonstrations and trials without hardware or a broker."""

from rngwatch.config.fields import setting
from rngwatch.config.units import RATES, parse_bits, parse_rate
from rngwatch.sources.base import Intake, Source
from rngwatch.sources.reading import feed, paced, read_size


class Simulated(Source):
    rate: float = setting(1e6, parse=parse_rate, between=RATES)
    onset: int = setting(0, parse=parse_bits)
    length: int | None = setting(None, parse=parse_bits)
    seed: int | None = setting(None, between=(0, 2**128))

    @property
    def name(self) -> str:
        return str(self.url) + (f"?name={self.stream_name}" if self.stream_name else "")

    @property
    def own_stream(self) -> str:
        return self.stream_name or self.url.path

    @property
    def is_recording(self) -> bool:
        return self.seed is not None

    def check(self) -> None:
        # Imported late, here and below: no other source needs numba.
        from rngwatch.simulation.catalogue import fault_named

        fault_named(self.url.path)

    async def run(self, intake: Intake) -> None:
        from rngwatch.simulation.catalogue import chunks
        from rngwatch.simulation.pieces import pieces

        stream = self.own_stream
        intake.expect(stream)
        intake.set_up(True)
        bits = chunks(self.url.path, self.length, self.onset, self.seed)
        await feed(intake, stream, paced(pieces(bits, read_size(self.rate)), self.rate))
