"""The bytes of one call to an analysis, on their way into its history."""

from rngwatch.analysis.history import MARGIN, PAST_BYTES, SPAN_BYTES, History
from rngwatch.support.jit import Bytes

STRIDE_BYTES = 4 * SPAN_BYTES  # more would push the tallies out of the cache
LEAST_BEFORE = PAST_BYTES + PAST_BYTES // 2  # a block may begin before the span in which it ends


class Coming:
    """Bytes that follow a history. Predictors can read them in place, as they would a history."""

    __slots__ = ("data", "first", "joins", "origin", "stop")

    def __init__(self, data: Bytes, history: History) -> None:
        self.data, self.joins = data, history.joins
        self.origin = self.first = history.size
        self.stop = history.size + len(data)

    def between(self, start: int, stop: int) -> Bytes:
        return self.data[start - self.origin : stop - self.origin]

    def stride_from(self, start: int) -> range:
        """Return some whole spans, with as much around them as a history has. It may be none."""
        if start % SPAN_BYTES or start - self.first < LEAST_BEFORE:
            return range(0)
        last = self.stop - MARGIN
        return range(start, min(start + STRIDE_BYTES, last - last % SPAN_BYTES))
