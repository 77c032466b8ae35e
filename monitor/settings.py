"""Settings, each declared once for the command line and the config file alike.

Nothing heavy may be imported here: `--help` reads these declarations.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from monitor.errors import UserError
from monitor.units import parse_bits, parse_budget

DEFAULT_BUDGET = 1e18
MAX_DEPTH = 16
MAX_WINDOW = 2**24


def setting(default: Any, help: str, parse: Callable[[object], Any] | None = None) -> Any:
    """A dataclass field that is both an option and a config key; `parse` reads typed text."""
    return field(default=default, metadata={"help": help, "parse": parse})


class SettingError(UserError):
    """A setting's value is wrong. Each interface spells `key` in its own way."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key = key
        self.problem = problem


def require_range(key: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise SettingError(key, f"expected {low:,.10g} to {high:,.10g}, not {value:,.10g}")


@dataclass(frozen=True)
class AnalysisSettings:
    """How one stream's bits are judged."""

    budget: float = setting(
        DEFAULT_BUDGET,
        "Healthy bits per false alarm, or a time at a rate: '100 years at 10 Mbit/s'.",
        parse_budget,
    )
    depth: int = setting(8, f"Context bits of the exact tree, 0 to {MAX_DEPTH}.")
    window: int = setting(2048, "Bits that the exact tree remembers.")
    min_entropy: float | None = setting(
        None, "Expect raw noise with this min-entropy, in bits a sample, instead of fair bits."
    )
    baseline: Path | None = setting(  # noqa: RUF009
        None, "Expect raw noise like that which `rngwatch learn` wrote to this file."
    )
    learn: int | None = setting(
        None, "Learn a baseline from this many bits at the start of each stream.", parse_bits
    )

    def __post_init__(self) -> None:
        require_range("budget", self.budget, 1e3, 1e60)
        require_range("depth", self.depth, 0, MAX_DEPTH)
        require_range("window", self.window, 1, MAX_WINDOW)
        require_range("min_entropy", self.min_entropy, 0.001, 16)
        given = [
            key for key in ("min_entropy", "baseline", "learn") if getattr(self, key) is not None
        ]
        if len(given) > 1:
            raise SettingError(given[1], f"cannot be combined with {given[0]}; choose one")
