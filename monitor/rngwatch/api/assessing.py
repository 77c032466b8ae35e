"""SP 800-90B assessments."""

from typing import Unpack

from rngwatch.api.options import (
    CommandSettings,
    FormatOptions,
    PathName,
    read_settings,
    refuse_unknown,
)
from rngwatch.batch.assess.assessor import assess_captures
from rngwatch.batch.assess.settings import AssessSettings
from rngwatch.batch.assess.text import AssessResult
from rngwatch.config.formats import FormatSettings
from rngwatch.config.labels import Labels
from rngwatch.formats.input import Data, OnProgress, members, name_of
from rngwatch.support.spelling import errors_in_keywords


class AssessOptions(FormatOptions, total=False):
    restart: Data | None
    alpha: float | str | None
    report: PathName | None
    lot: str | None
    station: str | None
    operator: str | None


@errors_in_keywords()
def assess(
    data: Data,
    *more: Data,
    name: str | None = None,
    progress: OnProgress | None = None,
    **options: Unpack[AssessOptions],
) -> AssessResult:
    """Return the SP 800-90B estimates of one or more captures, and the claim that all support.

    The keywords are the options of `rngwatch assess`, such as `bits`, `restart` and `alpha`. Bad
    input or a bad value raises UserError.

    >>> assess(bytes(1000), bits=8).claim
    0.0
    """
    refuse_unknown(options, AssessOptions)
    form, labels = read_settings(FormatSettings, options), read_settings(Labels, options)
    alpha = read_settings(AssessSettings, options).alpha
    inputs = _named([each for given in (data, *more) for each in members(given)], name)
    if not (report := read_settings(CommandSettings, options).report):
        return assess_captures(inputs, options.get("restart"), form, alpha, progress)
    from rngwatch.batch.assess.report import write_report  # slow to import
    from rngwatch.batch.report.folder import report_folder

    with report_folder(report, resumable=False) as folder:
        result = assess_captures(inputs, options.get("restart"), form, alpha, progress)
        write_report(result, form, labels, folder)
    return result


def _named(inputs: list[Data], name: str | None) -> list[tuple[Data, str | None]]:
    """Return each input with its name. Those that would share one, as arrays do, are numbered."""
    names = [name_of(data) if name is None else name for data in inputs]
    return [
        (data, f"{each} {place}" if names.count(each) > 1 else name)
        for place, (data, each) in enumerate(zip(inputs, names, strict=True), 1)
    ]
