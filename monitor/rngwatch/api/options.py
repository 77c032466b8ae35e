"""The API's keywords: the commands' options, by the same names and with the same values."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from rngwatch.analysis.models.expectation import expectation
from rngwatch.batch.check import Checker
from rngwatch.batch.learn import LearnedBaseline
from rngwatch.config.analysis import AnalysisSettings, VerdictSettings
from rngwatch.config.fields import Settings, fields_by_key, setting
from rngwatch.config.formats import MAX_SAMPLE_BITS, FormatSettings

Group = TypeVar("Group", bound=Settings)
PathName = str | os.PathLike[str]


class FormatOptions(TypedDict, total=False):
    """How an input is decoded. None stands for the default, here and below."""

    format: str | None
    bits: int | None
    mask: bool
    shift: int | None
    range: str | None
    word_bits: int | None
    bit_order: str | None
    byte_order: str | None
    leading_zeros: str | None
    column: int | str | None
    field: str | None
    device_field: str | None
    sequence_field: str | None


class EntropyOptions(FormatOptions, total=False):
    limit: float | str | None
    baseline: PathName | LearnedBaseline | None


class LearnOptions(FormatOptions, total=False):
    limit: float | str | None
    force: bool
    output: PathName | None


class WatchOptions(FormatOptions, total=False):
    budget: float | str | None
    depth: int | None
    window: int | None
    min_entropy: float | None
    baseline: PathName | LearnedBaseline | None
    drift: float | None
    fail_on: str | None
    exact: bool


class CheckOptions(WatchOptions, total=False):
    report: PathName | None
    lot: str | None
    station: str | None
    operator: str | None


class CommandSettings(Settings):
    """The options that only one command has, and no config file."""

    exact: bool = setting(False)
    force: bool = setting(False)
    report: Path | None = setting(None)
    output: Path | None = setting(None)


def refuse_unknown(options: Mapping[str, object], offered: Any) -> None:
    """Raise what Python would, if these keywords were in the signature."""
    for key in options.keys() - offered.__optional_keys__:
        known = ", ".join(sorted(offered.__optional_keys__))
        raise TypeError(f"unexpected keyword argument {key!r}; expected one of {known}")


def read_settings(group: type[Group], options: Mapping[str, object]) -> Group:
    """Return the settings of this group that the keywords give."""
    given = {key: options.get(key) for key in fields_by_key(group)}
    return group(**{key: value for key, value in given.items() if value is not None})


def make_checker(options: Mapping[str, object]) -> tuple[Checker, FormatSettings]:
    """Return the checker that the keywords ask for, and how its input is read."""
    learned = given if isinstance(given := options.get("baseline"), LearnedBaseline) else None
    if learned:
        options = {**options, "baseline": learned.path or "baseline"}
    settings, own = (
        read_settings(AnalysisSettings, options),
        read_settings(CommandSettings, options),
    )
    form = read_settings(FormatSettings, options)
    if settings.min_entropy and not (form.bits or settings.baseline):
        # The width may come with each input, so only the widest can be tried now.
        expect = expectation(settings, replace(form, bits=MAX_SAMPLE_BITS))[0]
    else:
        expect, form = expectation(settings, form, learned.model if learned else None)
    return Checker(
        settings, expect, own.exact, read_settings(VerdictSettings, options).fail_on
    ), form
