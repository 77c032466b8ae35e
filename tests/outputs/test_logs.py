import json
import logging
import os
import subprocess
import sys

from rngwatch.outputs import logs


def test_a_reader_that_stalls_costs_lines_and_is_told_so(monkeypatch):
    monkeypatch.setattr(logs, "BACKLOG", 10)
    reading, writing = os.pipe()
    logger = logging.Logger("test")
    logger.addHandler(handler := logs.BackgroundLog(writing, None, lambda: True))
    for _ in range(100):
        logger.warning("two\nlines %s", "x" * 100_000)  # each more than the pipe holds
    with os.fdopen(reading) as pipe:
        assert json.loads(pipe.readline())["message"].startswith("two\nlines")
        for _ in range(3):
            pipe.readline()
        logger.error("the last")
        lines = iter(lambda: json.loads(pipe.readline())["message"], "the last")
        assert any("lines of this log were dropped" in line for line in list(lines))
    handler.finish()
    os.close(writing)


def test_a_reader_that_stalls_does_not_keep_the_program_from_ending():
    program = """
import logging
from rngwatch.outputs import logs
logs.FLUSH_SECONDS = 0.1
with logs.background_log(lambda: False):
    logging.error("x" * 2**20)
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as process:
        assert process.wait(60) == 0
        assert process.stderr.read(3) == b"xxx"
