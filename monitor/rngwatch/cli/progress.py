"""A progress bar, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rngwatch.formats.input import Input
from rngwatch.support.text import printable


@contextmanager
def reading_progress(source: Input) -> Iterator[Callable[[], None]]:
    """Gives a function to call whenever more of the input has been read."""
    if not sys.stderr.isatty():
        yield lambda: None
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
        task = bar.add_task(printable(source.name), total=source.size)
        yield lambda: bar.update(task, completed=source.read_bytes)
