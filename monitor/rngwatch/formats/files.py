"""Reading an open file to its true end, whether or not it blocks."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from rngwatch.support.errors import UserError
from rngwatch.support.files import wait_until_readable

READ_BYTES = 2**18  # more would push the predictors out of the cache
NOT_TEXT = "is open in text mode, which changes binary data; open it with 'rb'"


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | str | None: ...


def read_chunk(file: Readable) -> bytes | str:
    """Return the next chunk, which is empty only at the end, however long a pause lasts."""
    if getattr(file, "closed", False):
        raise UserError("is closed")
    fd = _descriptor(file)
    try:
        with _blocking(None if isinstance(file, io.RawIOBase) else fd):
            while (chunk := file.read(READ_BYTES)) is None and fd is not None:
                wait_until_readable(fd)
    except UnicodeError:
        raise UserError(NOT_TEXT) from None
    except UserError:
        raise
    except Exception as error:  # each decompressor has its own, and some quote the data
        reason = getattr(error, "strerror", None) or f"cannot be read ({type(error).__name__})"
        raise UserError(reason) from None
    if chunk is None:
        raise UserError("does not block, so its end cannot be told from a pause")
    return chunk


def _descriptor(file: Any) -> int | None:
    try:
        fd: int = file.fileno()
        os.fstat(fd)
    except (AttributeError, OSError, TypeError, ValueError):
        return None
    return fd


@contextmanager
def _blocking(fd: int | None) -> Iterator[None]:
    """Make a descriptor block for a while: a text file or a decompressor takes a pause for the end.

    Its mode is shared with whoever else holds it, so it is put back.
    """
    if fd is None or os.get_blocking(fd):
        yield
        return
    os.set_blocking(fd, True)
    try:
        yield
    finally:
        with suppress(OSError):  # Some files close themselves at their end.
            os.set_blocking(fd, False)
