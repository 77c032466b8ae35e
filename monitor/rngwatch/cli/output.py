"""What a command prints."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rngwatch.cli.options import flag
from rngwatch.config.fields import SettingError
from rngwatch.support.errors import UserError
from rngwatch.support.text import printable


def show(text: str) -> None:
    """Print a result. A reader that has gone, as `head` does, must not change the exit status."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except OSError as error:
        # Or Python would fail again at exit, on what is left in the buffer.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise UserError(f"cannot write standard output: {error.strerror}") from None


def show_result(result: Any, as_json: bool) -> None:
    """Print what the API returned."""
    show(json.dumps(result.to_dict()) if as_json else str(result))


def complain(error: UserError) -> None:
    """Print an error about one input, while the others go on."""
    message = error.command_message
    if isinstance(error, SettingError):
        message = f"{flag(error.key)}: {error.problem}"
    print(f"rngwatch: {printable(message)}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int | None], None] | None]:
    """Yield what the API takes as `progress`."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda name, done, total: bar.update(
            task, description=printable(name), completed=done, total=total
        )


def show_report_path(folder: Path) -> None:
    print(f"The report is in {printable(str(folder / 'report.html'))}", file=sys.stderr)
