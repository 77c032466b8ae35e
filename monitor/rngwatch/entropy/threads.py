"""The threads that share the work on one input."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager

from rngwatch.support.cores import usable_cores

_MOST_THREADS = 4  # more would only add to the memory, since a quarter of the work is serial
_MOST_JOBS = 12  # that are not done; each holds on to its bytes


class Jobs:
    """Work that is handed to threads, or without any is done at once.

    A job's error is raised by a later call.
    """

    def __init__(self, pool: Executor | None = None, one_thread: Executor | None = None) -> None:
        self._pool, self._one_thread = pool, one_thread
        self._started: deque[Future[None]] = deque()

    def start(self, job: Callable[[], None], in_turn: bool = False) -> None:
        """Start a job. Those `in_turn` run one after another, and the others in any order."""
        if executor := self._one_thread if in_turn else self._pool:
            self._started.append(executor.submit(job))
            self.wait(all_but=_MOST_JOBS)
        else:
            job()

    def wait(self, all_but: int = 0) -> None:
        while len(self._started) > all_but:
            self._started.popleft().result()


@contextmanager
def threaded_jobs() -> Iterator[Jobs]:
    with thread_pool() as pool, thread_pool(1) as one_thread:
        yield Jobs(pool, one_thread)


@contextmanager
def thread_pool(most: int = _MOST_THREADS) -> Iterator[Executor]:
    """Yield a thread for each core. An error, such as Ctrl-C, does not wait for their jobs."""
    pool = ThreadPoolExecutor(min(usable_cores(), most))
    try:
        yield pool
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    pool.shutdown()
