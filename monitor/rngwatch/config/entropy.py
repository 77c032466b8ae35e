"""How much of an input is measured. Nothing heavy may be imported here."""

from rngwatch.config.fields import Settings, setting
from rngwatch.config.units import parse_bits


class EntropySettings(Settings):
    limit: int | None = setting(
        None,
        "Stop after this many bits, or a size such as 16MiB; for a device.",
        parse_bits,
        between=(1, 1e18),
    )
