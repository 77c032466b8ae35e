"""A unit's entropy over all the sittings of its run."""

import math
import time

from rngwatch.batch.report.entropy import Entropy, joined
from rngwatch.entropy.running import RunningMeter
from rngwatch.formats.words import Packed

_FRESH_SECONDS = 60  # for which a checkpoint may repeat the figures, which are slow to make


class RunEntropy:
    """The meter of this sitting, and the figures of the earlier ones."""

    def __init__(self, sample_bits: int | None, earlier: Entropy | None) -> None:
        self.hurried = False  # the unit's bits are waiting, and its verdict comes first
        self._sample_bits, self._earlier = sample_bits, earlier
        self._meter: RunningMeter | None = None
        self._latest: Entropy | None = None
        self._made_at = -math.inf

    def feed(self, packed: Packed) -> None:
        self._meter = self._meter or RunningMeter(self._sample_bits)
        self._meter.hurried = self.hurried
        self._meter.feed(packed)

    def so_far(self) -> Entropy | None:
        """Return figures that may lag by a minute and a span, and say how many bits they cover."""
        now = time.monotonic()
        if self._meter and (not self._latest or now - self._made_at >= _FRESH_SECONDS):
            self._latest, self._made_at = Entropy.of(self._meter.so_far()), now
        return joined(self._earlier, self._latest)

    def finish(self) -> Entropy | None:
        """End the sitting, and return the figures of all."""
        if self._meter:
            self._meter.hurried = False
            self._earlier = joined(self._earlier, Entropy.of(self._meter.finish()))
            self._meter = self._latest = None
        return self._earlier
