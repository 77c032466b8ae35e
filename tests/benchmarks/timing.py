"""CPU time of rngwatch and of its peers, taken in the same run."""

import os
import subprocess
import time
from dataclasses import dataclass
from itertools import chain


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int


def run_timed(command, stdin=os.devnull):
    """What a whole command used, start-up included. `stdin` is a path."""
    with open(stdin, "rb") as source:  # noqa: PTH123
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=source,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1, 3):
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return Usage(
        used.ru_utime + used.ru_stime, time.perf_counter() - started, used.ru_maxrss * 1024
    )


def ent_rate(path):
    """Bytes per CPU second."""
    return path.stat().st_size / run_timed(["ent", path]).cpu_seconds


def rngtest_rate(path):
    """Bytes per CPU second."""
    return path.stat().st_size / run_timed(["rngtest"], stdin=path).cpu_seconds


def print_table(header, rows):
    """As Markdown, ready for the manual."""
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
