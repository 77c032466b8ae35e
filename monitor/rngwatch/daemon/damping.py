"""How a fault that comes and goes is kept from flapping: it counts until its hold has run out."""

from collections.abc import Callable
from typing import Generic, TypeVar

Key = TypeVar("Key")


class Holds(Generic[Key]):
    """A hold for each fault. None runs out while its key is in `lasting`. Times are monotonic.

    >>> holds = Holds()
    >>> holds.start("gap", now=100)
    >>> [holds.expire(now, lambda key: 30) for now in (129, 130, 131)]
    [[], ['gap'], []]
    """

    def __init__(self) -> None:
        self.lasting: set[Key] = set()
        self._since: dict[Key, float] = {}

    def start(self, key: Key, now: float) -> None:
        self._since[key] = now

    def cancel(self, key: Key) -> None:
        self._since.pop(key, None)
        self.lasting.discard(key)

    def expire(self, now: float, seconds: Callable[[Key], float]) -> list[Key]:
        """End the holds that have run for their `seconds`, and return their keys."""
        if not self._since:
            return []
        over = [
            key
            for key, since in self._since.items()
            if key not in self.lasting and now >= since + seconds(key)
        ]
        for key in over:
            del self._since[key]
        return over
