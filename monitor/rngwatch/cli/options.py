"""From settings dataclasses to a command's options, and from those to keywords."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from rngwatch.config.fields import type_of

ConfigFile = Annotated[
    Path | None, typer.Option("--config", "-c", help="A YAML file; options override it.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON, one line for each result.")]
_METAVARS = {int: "<int>", float: "<float>", Path: "<path>"}


def flag(key: str) -> str:
    return "--" + key.rstrip("_").replace("_", "-")


def with_settings(
    **omitted: tuple[str, ...],
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command one option for each field of each parameter that is a settings dataclass.

    A keyword names such a parameter, and the fields of it that the command does not offer.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(command).parameters.values()
        groups: dict[str, Any] = {
            p.name: p.annotation for p in own if dataclasses.is_dataclass(p.annotation)
        }
        offered = {
            name: [f for f in dataclasses.fields(group) if f.name not in omitted.get(name, ())]
            for name, group in groups.items()
        }

        @functools.wraps(command)
        def run(**values: Any) -> None:
            for name, group in groups.items():
                values[name] = group(**{f.name: values.pop(f.name) for f in offered[name]})
            command(**values)

        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in own if p.name not in groups]
        parameters += [_option(field) for fields in offered.values() for field in fields]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate


def _option(field: dataclasses.Field[Any]) -> inspect.Parameter:
    """Return an option that leaves its text for the setting to parse."""
    kind, default = type_of(field), field.default
    metavar = None if field.metadata["parse"] else _METAVARS.get(kind)
    if kind is not bool:
        kind = str | None
        default = f"{default:g}" if isinstance(default, float) else default
    option = typer.Option(flag(field.name), help=field.metadata["help"], metavar=metavar)
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[kind, option],
    )


def keywords(*groups: Any) -> dict[str, Any]:
    """Return those fields of the settings dataclasses that have a value, for the Python API."""
    values = {key: value for group in groups for key, value in vars(group).items()}
    return {key: value for key, value in values.items() if value is not None}


def typed_options(context: typer.Context, *groups: object) -> dict[str, object]:
    """Return only the options that the user gave, since a default must not override the file."""
    return {
        key: value
        for group in groups
        for key, value in vars(group).items()
        if (source := context.get_parameter_source(key)) and source.name != "DEFAULT"
    }
