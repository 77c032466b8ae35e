"""Real programs that the tests run, rngwatch among them."""

import os
import shutil
import socket
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from rngwatch.cli.app import app

RNGWATCH = [sys.executable, "-m", "rngwatch"]


def find_program(name, debian_package):
    """Its path. Without it the test is skipped, except in CI, where it fails."""
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if not path:
        advice = f"needs {name}: apt-get install {debian_package}"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)
    return path


def rngwatch(*arguments, stdin=b""):
    """Run the command to its end; the result's output is text."""
    done = subprocess.run([*RNGWATCH, *map(str, arguments)], input=stdin, capture_output=True)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def invoke(*arguments):
    """Run the command in this process, which spares its start-up. A refusal is raised."""
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
