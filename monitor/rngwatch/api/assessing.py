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
from rngwatch.formats.input import Data, OnProgress, named_members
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
    inputs = named_members((data, *more), name)
    if not (report := read_settings(CommandSettings, options).report):
        return assess_captures(inputs, options.get("restart"), form, alpha, progress)
    from rngwatch.batch.assess.report import write_report  # slow to import
    from rngwatch.batch.report.folder import report_folder

    with report_folder(report, resumable=False) as folder:
        result = assess_captures(inputs, options.get("restart"), form, alpha, progress)
        write_report(result, form, labels, folder)
    return result
