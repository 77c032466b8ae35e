"""What a receiver of notifications is."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from rngwatch.sources.retry import Down

Send = Callable[[bytes], Awaitable[None]]
"""Returns once the receiver has taken the notification. Raises Down, UserError or OSError."""


class Rejected(Down):
    """The receiver works, and objects to this one notification."""


class Receiver(Protocol):
    """Equal settings compare equal."""

    def session(self) -> AbstractAsyncContextManager[Send]:
        """Open for as long as there is something to send."""
