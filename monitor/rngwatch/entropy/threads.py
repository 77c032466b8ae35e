"""The threads that share the work on one input."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from rngwatch.support.cores import usable_cores

MOST_THREADS = 4  # more would only add to the memory, since a quarter of the work is serial


@contextmanager
def thread_pool() -> Iterator[Executor]:
    """Yield a thread for each core. An error, such as Ctrl-C, does not wait for their jobs."""
    pool = ThreadPoolExecutor(min(usable_cores(), MOST_THREADS))
    try:
        yield pool
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    pool.shutdown()
