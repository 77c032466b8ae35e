"""Where a stream's bytes wait for a worker, bounded in bytes."""

import asyncio
from collections import deque
from dataclasses import dataclass

from rngwatch.config.daemon import Limits
from rngwatch.daemon.recent import RecentMessages

ITEM_OVERHEAD = 128
"""What Python needs to hold one item. Without it, tiny messages would escape the limits."""
SENDER_HIGH_WATER = 4 * 2**20
SMALL_BACKLOG = 64 * 2**10


@dataclass(slots=True, eq=False)
class Item:
    """A chunk of a byte stream, a whole message, or with no size the end of what came before."""

    data: bytes
    size: int
    """Bytes as received, with any envelope."""
    fingerprint: int | None = None
    """Only a message has one."""
    sequence: int | None = None
    resent: bool = False
    """Whether its broker says that it has sent it before."""
    copied: bool = False
    """Whether another source has brought the same message under the same name."""
    seconds: float | None = None
    """Since the stream's data before it came, or None if it may have piled up on its way."""
    pause: float = 0.0
    """The seconds before it in which we listened and nothing came."""
    came_at: float = 0.0
    bits: int = 0
    """Those that it held, once a worker has decoded it."""
    is_skipped: bool = False
    """Whether a worker has put it down to the transport, as a repeat."""


BREAK = Item(b"", 0)
END = Item(b"", 0)
"""A break that cuts no token of text."""
BOOT, PAUSE = Item(b"", 0), Item(b"", 0)
"""The generator has started anew, or may have. Like BREAK, they are told by identity."""
RECONNECTED = Item(b"", 0)
"""The source has a new connection to its broker, which may now send messages again."""


class Memory:
    """What all inboxes hold together."""

    def __init__(self, limits: Limits) -> None:
        self.held = 0
        self.configure(limits)

    def configure(self, limits: Limits) -> None:
        self.limits = limits
        self.spare = min(limits.message_size, limits.stream_buffer // 4, limits.total_buffer // 4)
        """An inbox with less room than this is nearly full."""


class Inbox:
    """One stream's waiting items. They count against the limits from `put` until `release`."""

    def __init__(self, memory: Memory) -> None:
        self.items: deque[Item] = deque()
        self.held = 0
        self.recent = RecentMessages()
        """The messages that it was the first to get, if the daemon has several sources."""
        self._memory = memory
        self._released = asyncio.Event()

    def has_room(self, size: int) -> bool:
        limits, size = self._memory.limits, size + ITEM_OVERHEAD
        # The last quarter is kept for streams that hold little, so a flood drops only its own.
        share = 1.0 if self.held < SMALL_BACKLOG else 0.75
        return (
            self.held + size <= limits.stream_buffer
            and self._memory.held + size <= limits.total_buffer * share
        )

    @property
    def is_nearly_full(self) -> bool:
        return bool(self.held) and not self.has_room(self._memory.spare)

    def put(self, item: Item) -> None:
        self.items.append(item)
        self._count(item.size + ITEM_OVERHEAD)

    def take(self, limit: int) -> tuple[list[Item], int]:
        """Remove and return the oldest items, until they weigh `limit`, and their weight."""
        items, weight = [], 0
        while self.items and weight < limit:
            items.append(item := self.items.popleft())
            weight += item.size + ITEM_OVERHEAD
        return items, weight

    def release(self, weight: int) -> None:
        self._count(-weight)
        self._released.set()

    async def wait_for_room(self) -> None:
        """Wait until the inbox can take more: back-pressure, for senders that can wait."""
        while self.held > SENDER_HIGH_WATER or (self.held and not self.has_room(0)):
            await self._next_release()

    async def wait_until_empty(self) -> None:
        while self.held:
            await self._next_release()

    async def _next_release(self) -> None:
        self._released.clear()
        await self._released.wait()

    def _count(self, weight: int) -> None:
        self.held += weight
        self._memory.held += weight
