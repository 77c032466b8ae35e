"""From a path to the inputs in it: each suffix is one wrapper to take off."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from rngwatch.formats.containers import kinds
from rngwatch.formats.containers.archives import tar_entries, zip_entries
from rngwatch.formats.containers.kinds import Kind
from rngwatch.formats.containers.streams import (
    Opener,
    decompressed,
    naming_damage,
    open_path,
    opener,
)
from rngwatch.support.errors import UserError

MOST_MEMBERS = 10_000
MOST_WRAPPERS = 6

_ENTRIES = {kinds.ZIP: zip_entries, kinds.TAR: tar_entries}
_LITTER = re.compile(r"(^|/)(__MACOSX/|\._|\.DS_Store$|Thumbs\.db$)")
_PICKLED_BYTES = re.compile(rb"\x80[\3-\5]B(....)", re.DOTALL)


@dataclass(frozen=True)
class Member:
    """One input in a compressed file or an archive, or an array or a sound in a file."""

    name: str
    open: Opener
    size: int | None
    path: str  # of the outermost file
    wrappers: int = 0  # that were taken off
    kind: Kind | None = None  # of what is left, if that is not plain bytes

    def __repr__(self) -> str:
        return f"<Member {self.name!r}>"


def unpack(path: str) -> list[Member] | None:
    """Return the inputs at a path, unless it is a plain file. It may go on into an archive."""
    file = path
    if not os.path.lexists(path):
        file = next((str(each) for each in Path(path).parents if os.path.isfile(each)), path)  # noqa: PTH113
    if "\0" in file or not kinds.by_suffix(file)[0]:
        return None
    if stat.S_ISDIR((status := Path(file).stat()).st_mode):
        return None
    whole = Member(file, partial(open_path, file), status.st_size or None, file)
    found = list(islice(_unwrapped(whole, file), MOST_MEMBERS + 1))
    if len(found) > MOST_MEMBERS:
        raise UserError(f"holds over {MOST_MEMBERS:,} files; unpack it first")
    if not found:
        raise UserError("holds no files")
    if file == path:
        return found
    wanted = str(Path(path))
    names = (wanted, wanted + kinds.NPY.suffix)
    if chosen := [
        each for each in found if each.name in names or each.name.startswith(wanted + "/")
    ]:
        return chosen
    raise UserError(f"is not in the archive, which holds {listing(found)}")


def listing(members: list[Member]) -> str:
    names = ", ".join(member.name for member in members[:5])
    return names + f" and {len(members) - 5:,} more" * (len(members) > 5)


def is_pickled_bytes(start: bytes | memoryview, size: int | None) -> bool:
    """Whether a file is one large pickled string, whose signature needs its length to be sure."""
    found = _PICKLED_BYTES.match(bytes(start[:7]))
    return bool(found and size and 0 < size - found.end() - int.from_bytes(found[1], "little") < 4)


def _unwrapped(member: Member, name: str) -> Iterator[Member]:
    """Yield the inputs in a member, given what is left of its name."""
    kind, inner_name = kinds.by_suffix(name)
    if kind not in (kinds.GZIP, kinds.BZIP2, kinds.XZ, *_ENTRIES):
        yield replace(member, kind=kind)
        return
    if member.wrappers == MOST_WRAPPERS:
        raise UserError(f"has over {MOST_WRAPPERS} wrappers, one in another")
    inner = replace(member, wrappers=member.wrappers + 1)
    if kind not in _ENTRIES:
        open_inner = opener(kind, partial(decompressed, kind, member.open))
        yield from _unwrapped(replace(inner, open=open_inner, size=None), inner_name)
        return
    with naming_damage(kind):
        for entry in _ENTRIES[kind](member.open()):
            if not _LITTER.search(entry.name):
                path = f"{member.name}/{entry.name.removeprefix('./')}"
                file = replace(inner, name=path, open=entry.open, size=entry.size)
                yield from _unwrapped(file, entry.name)
