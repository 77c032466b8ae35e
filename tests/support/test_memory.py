import subprocess
import sys

import psutil
import pytest

from rngwatch.support.memory import usable_memory

MIB = 2**20


@pytest.mark.parametrize(
    ("groups", "limits", "expected"),
    [
        (None, {}, None),
        ("0::/a/b", {"a/b/memory.max": "max"}, None),
        ("0::/", {"memory.max": 300 * MIB}, 300 * MIB),
        ("0::/a/b", {"a/b/memory.max": 500 * MIB, "a/memory.max": 200 * MIB}, 200 * MIB),
        ("0::/a", {"a/memory.max": "max", "a/memory.high": 90 * MIB}, 90 * MIB),
        ("4:memory:/outer/a\n0::/", {"memory/memory.limit_in_bytes": 100 * MIB}, 100 * MIB),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, None),
    ],
)
def test_the_lowest_limit_counts_or_else_the_machine(tmp_path, groups, limits, expected):
    files = {f"sys/fs/cgroup/{name}": value for name, value in limits.items()}
    for name, value in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    assert usable_memory(tmp_path) == (expected or psutil.virtual_memory().total)


def test_the_default_buffers_follow_the_memory():
    script = """
from rngwatch.support import memory
memory.usable_memory = lambda: 512 * 2**20
from rngwatch.config.daemon import Limits
print(Limits().stream_buffer >> 20, Limits().total_buffer >> 20)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"96", b"128"]
