"""The cores that this process may use, and work that is shared between them."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_HELPERS = 3  # more would only wait for the interpreter


class Mapper(Protocol):
    def __call__(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]: ...


def usable_cores() -> int:
    """Return the number of cores that the process is not barred from, as by `taskset`."""
    if hasattr(os, "sched_getaffinity"):  # macOS has none
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_turn(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return the result for each item, worked out on this thread."""
    return [work(item) for item in items]


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Do as `in_turn` on several cores, for items that share nothing that changes.

    This thread starts from the first item and its helpers from the last. So if the same items come
    again, most find their data in the same core's cache.
    """
    waiting = deque(range(len(items)))
    results: dict[int, Result] = {}

    def take(next_index: Callable[[], int]) -> None:
        while True:
            try:
                index = next_index()
            except IndexError:
                return
            results[index] = work(items[index])

    count = min(usable_cores() - 1, len(items) - 1, _MOST_HELPERS)
    helpers = [_pool(os.getpid()).submit(take, waiting.pop) for _ in range(count)]
    try:
        take(waiting.popleft)
    finally:
        waiting.clear()
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    if error := next(filter(None, errors), None):
        raise error
    return [results[index] for index in range(len(items))]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return the process's own pool: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(_MOST_HELPERS, "helper")
