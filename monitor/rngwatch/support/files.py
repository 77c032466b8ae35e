"""Writing a file that must not be lost."""

import os
from contextlib import suppress
from pathlib import Path

from rngwatch.support.errors import UserError


def write_whole(path: Path, text: str, mode: int = 0o666) -> None:
    """Even after a power cut, the file is the old one or the new one, never a part."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(text.encode())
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
