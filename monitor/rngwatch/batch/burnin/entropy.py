"""A unit's entropy over all the sittings of its run."""

from dataclasses import replace

from rngwatch.batch.report.entropy import Entropy, joined
from rngwatch.entropy.figures import EntropyFigures
from rngwatch.entropy.running import RunningMeter
from rngwatch.formats.words import Packed


class RunEntropy:
    """The meter of this sitting, and the figures of the earlier ones."""

    def __init__(self, sample_bits: int | None, earlier: Entropy | None) -> None:
        self.hurried = False  # the unit's bits are waiting, and its verdict comes first
        self.has_sitting = False  # the earlier figures count this sitting, as after a reset
        self._sample_bits, self._earlier = sample_bits, earlier
        self._meter: RunningMeter | None = None
        self._latest: Entropy | None = None

    def feed(self, packed: Packed) -> None:
        self._meter = self._meter or RunningMeter(self._sample_bits)
        self._meter.hurried = self.hurried
        self._meter.feed(packed)

    def refresh(self) -> None:
        """Bring `so_far` up to date, which takes tens of milliseconds."""
        self._latest = self._part(self._meter.so_far()) if self._meter else None

    def so_far(self) -> Entropy | None:
        """Return the figures as of the last `refresh`. They say how many bits they cover."""
        return joined(self._earlier, self._latest)

    def finish(self) -> Entropy | None:
        """End the sitting, and return the figures of all."""
        if self._meter:
            self._meter.hurried = False
            self._earlier = joined(self._earlier, part := self._part(self._meter.finish()))
            self.has_sitting |= part is not None
            self._meter = self._latest = None
        return self._earlier

    def _part(self, figures: EntropyFigures | None) -> Entropy | None:
        part = Entropy.of(figures)
        return replace(part, sittings=0) if part and self.has_sitting else part
