"""A plain path: a regular file, a character device, a named pipe or a serial port.

Which one is decided each time it is opened, since a device may be plugged in later.
"""

import asyncio
import os
import stat
from contextlib import closing
from io import FileIO
from pathlib import Path

from rngwatch.config.fields import setting
from rngwatch.formats.containers.kinds import READ, by_suffix
from rngwatch.sources.base import Intake
from rngwatch.sources.following import Follower
from rngwatch.sources.reading import Chunks, feed, paced, polled, read_size, threaded
from rngwatch.sources.retry import Down, explain, keep_trying
from rngwatch.sources.serial import SerialPort, stable_path
from rngwatch.support.errors import UserError


class PathSource(SerialPort):
    follow: bool = setting(False)

    @property
    def decode_advice(self) -> str:
        return super().decode_advice if Path(self.url.path).is_char_device() else ""

    @property
    def is_recording(self) -> bool:
        return os.path.isfile(self.url.path)  # noqa: PTH113

    def check(self) -> None:
        super().check()
        # os.path, because pathlib raises if a folder on the way cannot be read.
        if os.path.isdir(self.url.path):  # noqa: PTH112
            raise UserError(f"{self.url.path} is a folder")
        if kind := by_suffix(self.url.path)[0]:
            advice = "give it to `rngwatch check`" if kind in READ else kind.advice
            raise UserError(
                f"{self.url.path} is in the {kind.name} format, which the daemon does not read;"
                f" {advice}"
            )

    async def run(self, intake: Intake) -> None:
        path = stable_path(self.url.path)
        intake.expect(self.stream_name or path)
        with closing(Follower(path, intake)) as follower:
            await keep_trying(intake, lambda _: self._read_path(intake, path, follower))

    async def _read_path(self, intake: Intake, path: str, follower: Follower) -> None:
        stream = self.stream_name or path
        mode = os.stat(path).st_mode  # noqa: PTH116
        if stat.S_ISFIFO(mode):
            return await _read_pipe(intake, stream, Path(path), self.rate)
        if stat.S_ISSOCK(mode):
            raise Down("it is a socket: use unix+connect:// to read from it")
        with await asyncio.to_thread(_open, path) as file:
            if file.isatty():
                return await self._read_port(intake, path)
            # /dev/hwrng cannot be polled, and some of its drivers give nothing unless waited for.
            os.set_blocking(file.fileno(), True)
            intake.set_up(True)
            if stat.S_ISCHR(mode):
                await feed(intake, stream, paced(self._chunks(file), self.rate))
                raise Down("the device gave no more data")
            if self.follow:
                chunks = follower.chunks(file, read_size(self.rate))
                return await feed(intake, stream, paced(chunks, self.rate))
            try:
                return await feed(intake, stream, paced(self._chunks(file), self.rate))
            except OSError as error:
                # Reading it again from the start would look like a generator that repeats itself.
                return intake.set_up(False, explain(error))

    def _chunks(self, file: FileIO) -> Chunks:
        return threaded(file.fileno(), read_size(self.rate))


def _open(path: str) -> FileIO:
    """Open it without waiting for a modem's carrier, or taking a terminal as our own."""
    return FileIO(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY))


async def _read_pipe(intake: Intake, stream: str, path: Path, rate: float | None) -> None:
    """Read a pipe, taking each writer's end as a gap. Returns only if the pipe has no name."""

    def require_same_pipe() -> None:
        if not os.path.samestat(path.stat(), os.fstat(fd)):
            raise Down("the pipe was replaced")

    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        intake.set_up(True)
        while True:
            await feed(intake, stream, paced(polled(fd, require_same_pipe, read_size(rate)), rate))
            if _is_anonymous(path):
                return
            # Open before closing: a writer that finds no reader, even for an instant, is killed.
            require_same_pipe()
            ended, fd = fd, os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            os.close(ended)
    finally:
        os.close(fd)


def _is_anonymous(path: Path) -> bool:
    """Return whether no second writer can come, as to the /dev/fd/63 of a shell's `<(command)`."""
    return not path.resolve().exists()
