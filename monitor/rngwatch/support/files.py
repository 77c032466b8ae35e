"""Writing a file that must not be lost, and keeping a folder to one process."""

import fcntl
import os
import select
from contextlib import suppress
from pathlib import Path

from rngwatch.support.errors import UserError


def write_whole(path: Path, content: str | bytes, mode: int = 0o666) -> None:
    """Replace a file, so that even after a power cut it is the old one or the new, never a part."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise UserError(f"{path}: {error.strerror}") from None


def lock_folder(path: Path, if_taken: str, mode: int = 0o777) -> int:
    """Make a folder if need be, lock it, and return the descriptor that holds the lock.

    The lock is on the folder itself, so it needs no space and goes with the process.
    Raises UserError with `if_taken` if another holds it, or OSError.
    """
    path.mkdir(mode, parents=True, exist_ok=True)
    lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        raise UserError(if_taken) from None
    return lock


def wait_until_readable(fd: int) -> None:
    """Block until a descriptor has data or has ended, whatever its mode."""
    watch = select.poll()
    watch.register(fd, select.POLLIN)
    watch.poll()
