"""How many cores this process may use."""

import os


def usable_cores() -> int:
    """Return the number of cores that the process is not barred from, as by `taskset`."""
    if hasattr(os, "sched_getaffinity"):  # macOS has none
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
