"""rngwatch as a process of its own that starts at once: forked from one that has its kernels.

A new interpreter takes seconds to import and load them. Some tests still start one, to cover that.
"""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from multiprocessing.connection import Connection

from rngwatch.analysis.models import fair
from rngwatch.analysis.models.claim import claim

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(["pytest", "tests.preloaded"])


class Forked:
    """As much of `subprocess.Popen` as the tests use, for a command that begins with Python.

    It has scouts only if the test's own process has them.
    """

    def __init__(self, command, stderr, stdout=None):
        self.stdout = None
        if stdout == subprocess.PIPE:
            out, into = os.pipe()
            self.stdout = os.fdopen(out, "rb")
        else:
            into = os.dup(stdout.fileno() if stdout else 1)
        # Only a Connection can carry a descriptor to the child.
        with Connection(into) as output, Connection(os.dup(stderr.fileno())) as errors:
            arguments = (
                [*map(str, command[1:])],
                dict(os.environ),
                bool(fair.SCOUTS),
                output,
                errors,
            )
            self._process = _SERVER.Process(target=_run, args=arguments, daemon=True)
            self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill
        self.terminate = self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("rngwatch", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def run_forked(*arguments):
    """Run rngwatch to its end; the result's output is text."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        process = Forked([sys.executable, "-m", "rngwatch", *arguments], stderr, stdout)
        try:
            status = process.wait()
        finally:
            process.kill()
        stdout.seek(0), stderr.seek(0)
        return subprocess.CompletedProcess(arguments, status, stdout.read(), stderr.read())


def _run(arguments, environment, has_scouts, *outputs):
    for number, output in enumerate(outputs, 1):
        with output:
            os.dup2(output.fileno(), number)
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not has_scouts:
        fair.SCOUTS = claim.SCOUTS = []
    is_module = arguments[0] == "-m"
    sys.argv = arguments[is_module:]
    (runpy.run_module if is_module else runpy.run_path)(sys.argv[0], run_name="__main__")
