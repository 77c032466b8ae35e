import subprocess
import sys

import pytest

from rngwatch.support.kernel_cache import source_digest


@pytest.mark.parametrize(
    ("line", "follows"),
    [
        ("from rngwatch.parts.middle import VALUE", True),
        ("from rngwatch.parts import middle", True),
        ("from rngwatch.parts import other, middle as renamed", True),
        ("from rngwatch.parts import (\n    other,\n    middle,\n)", True),
        ("import rngwatch.parts.middle", True),
        ("from rngwatch.parts import other", False),
    ],
)
def test_the_digest_follows_each_form_of_import(tmp_path, line, follows):
    digests = set()
    for value in "12":
        parts = tmp_path / value / "rngwatch/parts"
        parts.mkdir(parents=True)
        (parts / "kernel.py").write_text(line)
        (parts / "other.py").touch()
        (parts / "middle.py").write_text("from rngwatch.parts import kernel, shares")
        (parts / "shares.py").write_text(f"SHARE = {value}")
        digests.add(source_digest(parts / "kernel.py", tmp_path / value))
    assert (len(digests) == 2) == follows


SCRIPT = """
import logging
from rngwatch.support.jit import kernel

logging.basicConfig(level=logging.INFO)

@kernel
def double(x):
    return 2 * x

assert double(4) == 8
"""


@pytest.mark.parametrize(
    ("variables", "cached"),
    [
        ({}, True),
        ({"NUMBA_CACHE_DIR": "/dev/null/none"}, False),
        ({"NUMBA_CACHE_LOCATOR_CLASSES": "InTreeCacheLocator"}, False),
    ],
)
def test_a_kernel_compiles_once_if_it_can_be_kept(tmp_path, monkeypatch, variables, cached):
    (tmp_path / "script.py").write_text(SCRIPT)
    for name, value in {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}.items():
        monkeypatch.setenv(name, value)
    command = [sys.executable, tmp_path / "script.py"]
    logs = [subprocess.run(command, capture_output=True, check=True).stderr for _ in range(2)]
    assert [log.count(b"compiling") for log in logs] == [1, 0 if cached else 1]
    assert len(list(tmp_path.glob("cache/*/*/*.nbi"))) == cached
