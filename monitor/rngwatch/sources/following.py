"""Reads a file as it grows, is renamed and is replaced, and no part of it twice."""

import asyncio
import os
from contextlib import aclosing
from io import FileIO

from rngwatch.sources.base import Intake
from rngwatch.sources.reading import Chunks, threaded
from rngwatch.sources.retry import Down, explain

_FOLLOW_SECONDS = 0.2
_MOST_FILES = 64


class Follower:
    """The files that have been at one path, each open at the place up to which it was read.

    While one is open, no new file can have its inode and be taken for it.
    """

    def __init__(self, path: str, intake: Intake) -> None:
        self._path, self._intake = path, intake
        self._files: list[FileIO] = []

    async def chunks(self, opened: FileIO, size: int) -> Chunks:
        """Yield what is new in the file that was just opened at the path. Ends only by raising."""
        file = self._resume(opened)
        while True:
            # Asked first, so that what was written just before a replacement is read too.
            is_replaced = self._is_replaced(file)
            if os.fstat(file.fileno()).st_size < file.tell():
                file.seek(0)
                raise Down("the file was cut short")
            async with aclosing(threaded(file.fileno(), size)) as chunks:
                async for chunk in chunks:
                    yield chunk
            if is_replaced:
                raise Down("the file was replaced")
            await asyncio.sleep(_FOLLOW_SECONDS)

    def close(self) -> None:
        while self._files:
            self._files.pop().close()

    def _resume(self, opened: FileIO) -> FileIO:
        known = (
            each for each in self._files if os.path.sameopenfile(each.fileno(), opened.fileno())
        )
        file = next(known, None) or FileIO(os.dup(opened.fileno()))
        others = [each for each in self._files if each is not file]
        # A deleted file cannot come back, and would keep its room on the disk.
        self._files = [each for each in others if os.fstat(each.fileno()).st_nlink][-_MOST_FILES:]
        for each in set(others) - set(self._files):
            each.close()
        self._files.append(file)
        return file

    def _is_replaced(self, file: FileIO) -> bool:
        """Return whether another file has the path. While none has, the source is down."""
        try:
            now = os.stat(self._path)  # noqa: PTH116
        except OSError as error:
            self._intake.set_up(False, explain(error))
            return False
        self._intake.set_up(True)
        return not os.path.samestat(now, os.fstat(file.fileno()))
