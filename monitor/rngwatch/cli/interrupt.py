"""Ctrl-C in a command that has threads at work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from rngwatch.cli.statuses import INTERRUPTED_STATUS


@contextmanager
def exiting_at_ctrl_c() -> Iterator[None]:
    """End the process at once. Python would wait for each thread's job, which may take long."""
    try:
        yield
    except KeyboardInterrupt:
        os._exit(INTERRUPTED_STATUS)
