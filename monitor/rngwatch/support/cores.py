"""The cores that this process may use, and jobs that are shared between them."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Result = TypeVar("Result")

_MOST_HELPERS = 3  # more would only wait for the interpreter


def usable_cores() -> int:
    """Return the number of cores that the process is not barred from, as by `taskset`."""
    if hasattr(os, "sched_getaffinity"):  # macOS has none
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Crew:
    """The calling thread and its helpers, if it has any."""

    def __init__(self, helpers: int = 0) -> None:
        self._helpers = helpers
        self._pool = ThreadPoolExecutor(helpers, "helper") if helpers else None

    def run(self, jobs: Sequence[Callable[[], Result]]) -> list[Result]:
        """Return the results of jobs that share nothing that changes.

        This thread starts from the first job and its helpers from the last. So if the same jobs
        come again, most find their data in the same core's cache.
        """
        if not self._pool:
            return [job() for job in jobs]
        waiting = deque(range(len(jobs)))
        results: dict[int, Result] = {}

        def take(next_index: Callable[[], int]) -> None:
            while True:
                try:
                    index = next_index()
                except IndexError:
                    return
                results[index] = jobs[index]()

        count = min(self._helpers, len(jobs) - 1)
        helpers = [self._pool.submit(take, waiting.pop) for _ in range(count)]
        try:
            take(waiting.popleft)
        finally:
            waiting.clear()
            errors = [helper.exception() for helper in helpers if not helper.cancel()]
        if error := next(filter(None, errors), None):
            raise error
        return [results[index] for index in range(len(jobs))]

    def dismiss(self) -> None:
        """End the helpers' threads, and work alone from now on."""
        if pool := self._pool:
            self._pool = None
            pool.shutdown()


ALONE = Crew()


@contextmanager
def crew_for_all_cores() -> Iterator[Crew]:
    crew = Crew(min(usable_cores() - 1, _MOST_HELPERS))
    try:
        yield crew
    finally:
        crew.dismiss()
