"""Settings, each declared once for options, YAML, URL queries and Python keywords alike.

Nothing heavy may be imported here: `--help` reads these declarations.
"""

from collections.abc import Callable, Collection
from dataclasses import Field, dataclass, field, fields
from typing import Any, dataclass_transform, get_args

from rngwatch.config.values import PARSERS
from rngwatch.support.errors import UserError


class SettingError(UserError):
    """A setting's value is wrong. Each interface spells `key` in its own way."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key = key
        self.problem = problem


def setting(
    default: Any,
    help: str = "",
    parse: Callable[[Any], Any] | None = None,
    *,
    between: tuple[float, float] | None = None,
    key: str = "",
    secret: bool = False,
) -> Any:
    """Return a field of a `Settings` class.

    `parse` takes text, a Python value or its own result; by default the field's type chooses it.
    `key` is what users call the field, if not by its name. A `secret` stays out of the repr.
    """
    metadata = {"help": help, "parse": parse, "between": between, "key": key}
    return field(default=default, repr=not secret, metadata=metadata)


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class Settings:
    """A frozen dataclass that parses and checks each `setting`, or raises SettingError.

    >>> class Retries(Settings):
    ...     count: int = setting(3, "How often to try.", between=(1, 9))
    >>> Retries(count="5")
    Retries(count=5)
    >>> Retries(count=0)
    Traceback (most recent call last):
    rngwatch.config.fields.SettingError: count: expected 1 to 9, not 0
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    def __post_init__(self) -> None:
        for each in fields_by_key(self).values():
            object.__setattr__(self, each.name, parsed(each, getattr(self, each.name)))
        self._check_together()

    def _check_together(self) -> None:
        """Raise SettingError if values that are each valid contradict each other."""


def fields_by_key(*groups: Any) -> dict[str, Field[Any]]:
    """Return the settings of these classes, by what users call them."""
    return {key_of(each): each for group in groups for each in fields(group) if each.metadata}


def key_of(setting: Field[Any]) -> str:
    return setting.metadata["key"] or setting.name


def type_of(setting: Field[Any]) -> Any:
    """Return the field's type, without its `| None`."""
    return (get_args(setting.type) or [setting.type])[0]


def parsed(setting: Field[Any], value: object) -> Any:
    """Return the value in the field's type and range, or raise SettingError."""
    if value is setting.default:
        return value
    key, parse = key_of(setting), setting.metadata["parse"] or PARSERS[type_of(setting)]
    is_several = isinstance(value, Collection) and not isinstance(value, str)
    if value is None or (is_several and not isinstance(setting.default, tuple)):
        raise SettingError(key, f"expected one value. {setting.metadata['help']}".strip())
    try:
        result = parse(value)
    except UserError as error:
        raise SettingError(key, str(error)) from None
    if between := setting.metadata["between"]:
        require_range(key, result, *between)
    return result


def require_range(key: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise SettingError(key, f"expected {low:,.10g} to {high:,.10g}, not {value:,.10g}")
