"""Where `rngwatch simulate` sends its bytes: a file, standard output or a source's URL."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import aclosing, suppress
from typing import BinaryIO

from rngwatch.simulation.pieces import pieces
from rngwatch.sources.reading import paced, read_size
from rngwatch.sources.retry import Down, explain
from rngwatch.support.errors import UserError


def write(path: str, chunks: Iterator[bytes], rate: float | None) -> None:
    """Write to a file, or `-`. A reader that has had enough ends the stream quietly."""
    standard = path == "-"
    try:
        with (
            suppress(BrokenPipeError),
            open(sys.stdout.fileno() if standard else path, "wb", closefd=not standard) as file,
        ):
            if standard and file.isatty():
                raise UserError("these are binary data: pipe them to a command, or give --output")
            if rate:
                asyncio.run(_write_paced(file, chunks, rate))
            else:
                file.writelines(chunks)
    except OSError as error:
        where = "standard output" if standard else path
        raise UserError(f"cannot write {where}: {error.strerror}") from None


async def _write_paced(file: BinaryIO, chunks: Iterator[bytes], rate: float) -> None:
    async for piece in paced(pieces(chunks, read_size(rate)), rate):
        file.write(piece)
        file.flush()


async def publish(url: str, chunks: Iterator[bytes], rate: float | None, size: int | None) -> None:
    """Send to the URL that a source reads."""
    from rngwatch.sources.catalogue import read_entry  # slow to import, and a file needs none

    target, _ = read_entry({"url": url})
    rate = rate or target.sending_rate
    messages = paced(pieces(chunks, size or min(target.message_bytes, read_size(rate))), rate)
    try:
        async with aclosing(messages):
            await target.publish(messages)
    except (Down, OSError) as error:
        raise UserError(f"cannot send to {target.name}: {explain(error)}") from None
