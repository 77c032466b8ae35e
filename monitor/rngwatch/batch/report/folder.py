"""The folder that a report goes to. One run uses it at a time, and none overwrites a report."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rngwatch.batch.report.html import as_html
from rngwatch.batch.report.junit import as_junit
from rngwatch.batch.report.model import Report
from rngwatch.batch.report.records import as_csv, as_json
from rngwatch.support.errors import UserError
from rngwatch.support.files import lock_folder, write_whole

CHECKPOINT, PAGE, RECORD = "checkpoint.json", "report.html", "report.json"
# The JSON goes last, since it is what marks the report as finished.
_FORMS = {PAGE: as_html, "report.csv": as_csv, "junit.xml": as_junit, RECORD: as_json}


def write_report(report: Report, folder: Path) -> None:
    """Write each form of the report into a folder that `report_folder` holds."""
    for name, render in _FORMS.items():
        write_whole(folder / name, render(report))


@contextmanager
def report_folder(path: Path, *, resumable: bool) -> Iterator[Path]:
    """Lock the folder, and refuse now whatever would keep the report from being written later."""
    try:
        lock = lock_folder(path, f"{path}: another rngwatch is writing its report there")
    except FileExistsError:
        raise UserError(f"{path}: is a file; --report takes a folder") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    try:
        _require_room(path, resumable)
        yield path
    finally:
        os.close(lock)


def _require_room(path: Path, resumable: bool) -> None:
    if not os.access(path, os.W_OK):
        raise UserError(f"{path}: cannot be written to")
    if _is_finished(path / RECORD):
        raise UserError(
            f"{path}: holds a finished report, which is never overwritten; choose another folder"
        )
    if (path / CHECKPOINT).exists():
        if not resumable:
            raise UserError(f"{path}: holds an unfinished burn-in; choose another folder")
    elif taken := [name for name in _FORMS if (path / name).exists()]:
        raise UserError(f"{path / taken[0]}: exists, and is left alone; choose another folder")


def _is_finished(record: Path) -> bool:
    try:
        return json.loads(record.read_bytes())["finished"] is True
    except (OSError, ValueError, LookupError, TypeError):
        return False
