"""The inputs that a command's arguments stand for."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rngwatch.support.errors import UserError

if TYPE_CHECKING:
    from rngwatch.formats.input import Data


def inputs_of(files: Iterable[str]) -> Iterator[tuple["Data", str | None]]:
    """Yield each file, or each member of an archive, with the name to give it."""
    from rngwatch.formats.input import members  # slow to import

    for file in files:
        try:
            found = members(file)
        except UserError:
            found = [file]  # It fails again when it is read, and is reported as any other.
        yield from ((each, file if each is file else None) for each in found)
