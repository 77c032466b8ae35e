"""A plain path: a regular file, a character device, a named pipe or a serial port.

Which one is decided each time it is opened, since a device may be plugged in later.
"""

import asyncio
import os
import stat
from contextlib import aclosing
from pathlib import Path

from monitor.errors import UserError
from monitor.sources.base import Intake
from monitor.sources.pipe import read_pipe
from monitor.sources.reading import Chunks, feed, paced, read_size, threaded
from monitor.sources.retry import Down, keep_trying
from monitor.sources.serial import SerialPort, stable_path

_FOLLOW_SECONDS = 0.2


class PathSource(SerialPort):
    follow: bool = False

    @property
    def decode_advice(self) -> str:
        return super().decode_advice if Path(self.url.path).is_char_device() else ""

    def check(self) -> None:
        super().check()
        # os.path, because pathlib raises if a folder on the way cannot be read.
        if os.path.isdir(self.url.path):  # noqa: PTH112
            raise UserError(f"{self.url.path} is a folder")

    async def run(self, intake: Intake) -> None:
        path = stable_path(self.url.path)
        intake.expect(self.stream_name or path)
        await keep_trying(intake, lambda _: self._read_path(intake, path))

    async def _read_path(self, intake: Intake, path: str) -> None:
        stream = self.stream_name or path
        mode = os.stat(path).st_mode  # noqa: PTH116
        if stat.S_ISFIFO(mode):
            return await read_pipe(intake, stream, Path(path), self.rate)
        if stat.S_ISSOCK(mode):
            raise Down("it is a socket: use unix+connect:// to read from it")
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            if os.isatty(fd):
                return await self._read_port(intake, path)
            # /dev/hwrng cannot be polled, and some of its drivers give nothing unless waited for.
            os.set_blocking(fd, True)
            intake.set_up(True)
            follows = self.follow and stat.S_ISREG(mode)
            chunks = self._followed(fd) if follows else threaded(fd, read_size(self.rate))
            await feed(intake, stream, paced(chunks, self.rate))
        finally:
            os.close(fd)
        if stat.S_ISCHR(mode):
            raise Down("the device gave no more data")
        return None

    async def _followed(self, fd: int) -> Chunks:
        while True:
            async with aclosing(threaded(fd, read_size(self.rate))) as chunks:
                async for chunk in chunks:
                    yield chunk
            now = os.stat(self.url.path)  # noqa: PTH116
            if not os.path.samestat(now, os.fstat(fd)) or now.st_size < os.lseek(
                fd, 0, os.SEEK_CUR
            ):
                raise Down("the file was replaced or cut short")
            await asyncio.sleep(_FOLLOW_SECONDS)
