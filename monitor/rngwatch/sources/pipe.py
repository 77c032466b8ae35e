"""Named pipes, whose writers come and go."""

import os
from pathlib import Path

from rngwatch.sources.base import Intake
from rngwatch.sources.reading import feed, paced, polled, read_size
from rngwatch.sources.retry import Down


async def read_pipe(intake: Intake, stream: str, path: Path, rate: float | None) -> None:
    """Read a pipe, taking each writer's end as a gap. Returns only if the pipe has no name."""

    def require_same_pipe() -> None:
        if not os.path.samestat(path.stat(), os.fstat(fd)):
            raise Down("the pipe was replaced")

    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        intake.set_up(True)
        while True:
            await feed(intake, stream, paced(polled(fd, require_same_pipe, read_size(rate)), rate))
            if _is_anonymous(path):
                return
            # Open before closing: a writer that finds no reader, even for an instant, is killed.
            require_same_pipe()
            ended, fd = fd, os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            os.close(ended)
    finally:
        os.close(fd)


def _is_anonymous(path: Path) -> bool:
    """Return whether no second writer can come, as to the /dev/fd/63 of a shell's `<(command)`."""
    return not path.resolve().exists()
