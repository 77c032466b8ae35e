"""How much memory this process may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

# By the controller that /proc/self/cgroup names: none in version 2, and `memory` in version 1.
_LIMIT_FILES = {"": ("memory.max", "memory.high"), "memory": ("memory.limit_in_bytes",)}


def usable_memory(root: Path = Path("/")) -> int:
    """Return the machine's memory in bytes, or the lowest limit of a cgroup around this process."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for file in _limit_files(root):
        with suppress(OSError, ValueError):  # No limit is a missing file, or the word "max".
            sizes.append(int(file.read_text()))
    return min(sizes)


def _limit_files(root: Path) -> Iterator[Path]:
    try:
        lines = os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines()
    except OSError:
        return
    for line in lines:
        _, controller, group = line.split(":", 2)
        own = PurePosixPath(group.lstrip("/"))
        for name in _LIMIT_FILES.get(controller, ()):
            for folder in (own, *own.parents):
                yield root / "sys/fs/cgroup" / controller / folder / name
