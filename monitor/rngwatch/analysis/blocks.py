"""Stretches of a history, cut into the blocks that predictors tally."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeVar

from rngwatch.support.jit import Bytes

Counted = TypeVar("Counted")

SHORT_BLOCK, LONG_BLOCK = 32, 2048  # bytes


class Past(Protocol):
    """Some of a stream's bytes. That at position p is `data[p - origin]`, from `first` on."""

    data: Bytes
    origin: int
    first: int
    joins: list[int]


class Blocks:
    """`count` blocks of `size` bytes in a history. Sizes are multiples of 8, and may be 0."""

    __slots__ = ("_shared", "count", "data", "joins", "known", "position", "size", "start")

    def __init__(self, history: Past, position: int, size: int, count: int) -> None:
        self.data, self.joins = history.data, history.joins
        self.position = position  # in the stream
        self.start = position - history.origin  # in `data`
        self.known = position - history.first  # bytes of the stream that lie before, in `data`
        self.size = size
        self.count = count
        self._shared: dict[object, Any] = {}

    def shared(self, count: Callable[["Blocks"], Counted]) -> Counted:
        """`count(self)`, worked out once for all the predictors that need it."""
        if count not in self._shared:
            self._shared[count] = count(self)
        result: Counted = self._shared[count]
        return result


def cut(history: Past, start: int, stop: int, size: int, partial: bool) -> Iterator[Blocks]:
    """Yield the whole blocks between two positions and, if asked, one of the words left."""
    count, rest = divmod(stop - start, size)
    if count:
        yield Blocks(history, start, size, count)
    if partial:
        yield Blocks(history, stop - rest, rest & ~7, 1)
