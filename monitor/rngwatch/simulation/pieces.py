"""Simulated bytes for the event loop."""

import asyncio
from collections.abc import AsyncGenerator, Iterator


async def pieces(chunks: Iterator[bytes], size: int) -> AsyncGenerator[bytes, None]:
    """Pieces of `size` bytes, but for the last. A thread makes them, since it may compile."""
    held = bytearray()

    def refill() -> None:
        while len(held) < size and (chunk := next(chunks, None)):
            held.extend(chunk)

    while True:
        if len(held) < size:
            await asyncio.to_thread(refill)
        if not held:
            return
        yield bytes(memoryview(held)[:size])
        del held[:size]
