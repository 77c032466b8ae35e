"""A command's standard output."""

import asyncio
import os
import re
import shlex
import signal
from contextlib import suppress
from subprocess import DEVNULL

from rngwatch.config.fields import setting
from rngwatch.config.units import RATES, parse_rate
from rngwatch.sources.base import Intake, Source
from rngwatch.sources.reading import feed, paced, polled, read_size
from rngwatch.sources.retry import FIRST_DELAY, Down, keep_trying
from rngwatch.support.errors import UserError

_SHELL_OPERATOR = re.compile(r"[|&;]+|\d?[<>].*")
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)
_EXIT_SECONDS = 1.0


class Command(Source):
    shell: bool = setting(False)
    once: bool = setting(False)
    rate: float | None = setting(None, parse=parse_rate, between=RATES)

    @property
    def name(self) -> str:
        """The program alone: arguments and variables may hold credentials."""
        words = (word for word in shlex.split(self.url.path) if not _ASSIGNMENT.fullmatch(word))
        label = f"?name={self.stream_name}" if self.stream_name else ""
        return f"exec:{next(words, '')}{label}"

    @property
    def own_stream(self) -> str:
        return self.stream_name or self.name

    def check(self) -> None:
        try:
            words = shlex.split(self.url.path)
        except ValueError:
            raise UserError("the command has a quotation mark that is never closed") from None
        if not words:
            raise UserError("expected a command after exec:")
        if not self.shell and (
            _ASSIGNMENT.fullmatch(words[0]) or any(map(_SHELL_OPERATOR.fullmatch, self._unquoted()))
        ):
            raise UserError("a pipe, redirection or variable in a command needs shell=true")

    async def run(self, intake: Intake) -> None:
        intake.expect(self.own_stream)
        await keep_trying(intake, self._repeat)

    def _unquoted(self) -> list[str]:
        return re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", "_", self.url.path).split()

    async def _repeat(self, intake: Intake) -> None:
        while True:
            if status := await self._run_once(intake):
                how = f"exited with status {status}" if status > 0 else f"got signal {-status}"
                if not self.once:
                    raise Down(f"the command {how}")
                intake.set_up(False, f"the command {how}")
            if self.once:
                return
            await asyncio.sleep(FIRST_DELAY)

    async def _run_once(self, intake: Intake) -> int:
        words = ["/bin/sh", "-c", self.url.path] if self.shell else shlex.split(self.url.path)
        output, child_end = os.pipe()
        try:
            try:
                # Its error output is discarded, since it could quote the bits.
                process = await asyncio.create_subprocess_exec(
                    *words, stdin=DEVNULL, stdout=child_end, stderr=DEVNULL, start_new_session=True
                )
            finally:
                os.close(child_end)
            try:
                intake.set_up(True)
                chunks = paced(polled(output, size=read_size(self.rate)), self.rate)
                await feed(intake, self.own_stream, chunks)
                await _wait_briefly(process)
            finally:
                await _stop(process)
            return await process.wait()
        finally:
            os.close(output)


async def _wait_briefly(process: asyncio.subprocess.Process) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_EXIT_SECONDS):
            await process.wait()


async def _stop(process: asyncio.subprocess.Process) -> None:
    """End the command and all that it started."""
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, ending)
        await _wait_briefly(process)
