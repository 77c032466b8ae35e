"""rngwatch's own min-entropy of a capture, as `rngwatch entropy` gives it."""

from rngwatch.batch.assess.capture import Capture
from rngwatch.config.formats import MAX_SAMPLE_BITS
from rngwatch.entropy.meter import EntropyMeter
from rngwatch.entropy.sp800_90b.estimators import WIDEST_SAMPLE
from rngwatch.support.jit import Bytes


def own_min_entropy(capture: Capture, width: int) -> float:
    """Return bits a sample. Of a wide sample, the high bits may give the low ones away."""
    count, figures = len(capture.samples), []
    if width <= MAX_SAMPLE_BITS:
        figures.append(_min_entropy(capture.packed, count, width))
    if width > WIDEST_SAMPLE:
        figures.append(_min_entropy(capture.samples, count, WIDEST_SAMPLE))
    return min(figures)


def _min_entropy(packed: Bytes, count: int, width: int) -> float:
    meter = EntropyMeter(width, limit=count * width)
    meter.feed(packed)
    return width * (meter.finish().min_entropy.value or 0.0)
