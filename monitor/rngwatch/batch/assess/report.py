"""`assess --report`: the assessment as a page and as JSON."""

import json
import time
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from rngwatch.batch.assess import wording
from rngwatch.batch.assess.result import Assessment
from rngwatch.batch.report.folder import PAGE, RECORD
from rngwatch.batch.report.html import render
from rngwatch.batch.report.model import utc
from rngwatch.batch.report.records import FORMAT, VERSION
from rngwatch.batch.report.wording import settings_text
from rngwatch.config.formats import FormatSettings
from rngwatch.config.labels import Labels
from rngwatch.support.files import write_whole


def write_report(
    assessment: Assessment, form: FormatSettings, labels: Labels, folder: Path
) -> None:
    """Write the report into a folder that `report_folder` holds."""
    ended, made_by = time.time(), version("rngwatch")
    settings = settings_text({**asdict(form), "alpha": wording.alpha_text(assessment.alpha)})
    record = {
        "format": FORMAT,
        "format_version": VERSION,
        "command": "assess",
        "version": made_by,
        "finished": True,
        **asdict(labels),
        "ended": utc(ended),
        "settings": settings,
        "caveats": [wording.CAVEAT],
        "claim": assessment.claim,
        "captures": assessment.to_dicts(),
    }
    shown = {"assessment": assessment, "ended": ended, "settings": settings, "wording": wording}
    write_whole(folder / PAGE, render("assessment.html", labels, made_by, **shown))
    write_whole(folder / RECORD, json.dumps(record, indent=2) + "\n")  # last: it marks the end
