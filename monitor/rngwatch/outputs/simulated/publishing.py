"""Publishes a simulated stream to the URL that a source reads."""

from collections.abc import Iterator
from contextlib import aclosing

from rngwatch.simulation.pieces import pieces
from rngwatch.sources.catalogue import read_entry
from rngwatch.sources.reading import paced, read_size
from rngwatch.sources.retry import Down, explain
from rngwatch.support.errors import UserError


async def publish(url: str, chunks: Iterator[bytes], rate: float | None, size: int | None) -> None:
    target, _ = read_entry({"url": url})
    rate = rate or target.sending_rate
    messages = paced(pieces(chunks, size or min(target.message_bytes, read_size(rate))), rate)
    try:
        async with aclosing(messages):
            await target.publish(messages)
    except (Down, OSError) as error:
        raise UserError(f"cannot send to {target.name}: {explain(error)}") from None
