"""What `rngwatch simulate` makes. Nothing heavy may be imported here: `--help` reads it."""

from rngwatch.config.fields import SettingError, Settings, setting
from rngwatch.config.units import RATES, parse_bits, parse_bytes, parse_rate

DEFAULT_BITS = 8_000_000


class SimulationSettings(Settings):
    """The length, onset and pace of a simulated stream."""

    bits: int | None = setting(
        None,
        f"Length, in whole bytes. [default: {DEFAULT_BITS:,}; endless with --rate]",
        parse_bits,
    )
    endless: bool = setting(False, "Go on until stopped.")
    onset: int = setting(0, "The first faulty bit; those before it are fair.", parse_bits)
    seed: int | None = setting(
        None, "Give the same bits each time. [default: new bits]", between=(0, 2**128)
    )
    rate: float | None = setting(
        None, "Send at this rate, such as '1 Mbit/s'.", parse_rate, between=RATES
    )
    message_size: int | None = setting(
        None, "Bytes in each message or datagram.", parse_bytes, between=(1, 2**24)
    )

    def _check_together(self) -> None:
        if self.endless and self.bits is not None:
            raise SettingError("endless", "cannot be combined with --bits")
        if self.onset and self.length is not None and self.onset >= self.length:
            raise SettingError(
                "onset", f"lies past the stream's {self.length:,} bits; raise --bits"
            )

    @property
    def length(self) -> int | None:
        if self.bits is not None:
            return self.bits
        return None if self.endless or self.rate else DEFAULT_BITS
