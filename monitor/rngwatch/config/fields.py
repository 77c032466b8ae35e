"""Settings, each declared once for the command line and the config file alike.

Nothing heavy may be imported here: `--help` reads these declarations.
"""

from collections.abc import Callable
from dataclasses import field
from typing import Any

from rngwatch.support.errors import UserError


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
