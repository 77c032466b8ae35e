"""How a stream's bits are judged and measured. Nothing heavy may be imported here."""

from pathlib import Path

from rngwatch.config.fields import SettingError, Settings, setting
from rngwatch.config.units import parse_bits, parse_budget
from rngwatch.support.errors import UserError

DEFAULT_BUDGET = 1e18
DEFAULT_DRIFT = 2.0
LEAST_CLAIM = 0.001
MAX_DEPTH = 16
MAX_WINDOW = 2**24


class AnalysisSettings(Settings):
    """How one stream's bits are judged."""

    budget: float = setting(
        DEFAULT_BUDGET,
        "Healthy bits per false alarm, or a time at a rate: '100 years at 10 Mbit/s'.",
        parse_budget,
        between=(1e3, 1e60),
    )
    depth: int = setting(
        8, f"Context bits of the exact tree, 0 to {MAX_DEPTH}.", between=(0, MAX_DEPTH)
    )
    window: int = setting(2048, "Bits that the exact tree remembers.", between=(1, MAX_WINDOW))
    min_entropy: float | None = setting(
        None,
        "Expect raw noise with this min-entropy, in bits a sample, instead of fair bits.",
        between=(LEAST_CLAIM, 16),
    )
    baseline: Path | None = setting(
        None, "Expect raw noise like that which `rngwatch learn` wrote to this file."
    )
    learn: int | None = setting(
        None, "Learn a baseline from this many bits at the start of each stream.", parse_bits
    )
    drift: float | None = setting(
        None,
        "Percent by which a guess may hit more often than in the baseline without a warning;"
        f" {DEFAULT_DRIFT:g} if not given.",
        between=(0, 100),
    )

    def _check_together(self) -> None:
        if self.baseline is not None and self.learn is not None:
            raise SettingError("learn", "cannot be combined with baseline; choose one")


class EntropySettings(Settings):
    """How much of an input is measured."""

    limit: int | None = setting(
        None,
        "Stop after this many bits, or a size such as 16MiB; for a device.",
        parse_bits,
        between=(1, 1e18),
    )


def _parse_severity(text: object) -> str:
    if (severity := str(text).strip().lower()) not in ("warning", "critical"):
        raise UserError(f"expected warning or critical, not {text!r}")
    return severity


class VerdictSettings(Settings):
    """What fails a finite input."""

    fail_on: str = setting(
        "warning", "The least severe alarm that fails: warning or critical.", _parse_severity
    )
