"""rngwatch's own figures of a capture, as `rngwatch entropy` gives them."""

from rngwatch.analysis.models.samples.summary import SampleSummary
from rngwatch.batch.assess.capture import Capture
from rngwatch.config.formats import MAX_SAMPLE_BITS
from rngwatch.entropy.figures import EntropyFigures
from rngwatch.entropy.meter import EntropyMeter
from rngwatch.entropy.sp800_90b.estimators import WIDEST_SAMPLE
from rngwatch.support.jit import Bytes


def own_figures(capture: Capture, width: int) -> tuple[float, SampleSummary | None]:
    """Return the min-entropy in bits a sample, and the summary of the samples.

    Of a wide sample, the high bits may give the low ones away, so both are measured.
    """
    count, found = len(capture.samples), {}
    if width <= MAX_SAMPLE_BITS:
        found[width] = _figures(capture.packed, count, width)
    if width > WIDEST_SAMPLE:
        found[WIDEST_SAMPLE] = _figures(capture.samples, count, WIDEST_SAMPLE)
    least = min(bits * (each.min_entropy.value or 0.0) for bits, each in found.items())
    return least, found[max(found)].samples


def _figures(packed: Bytes, count: int, width: int) -> EntropyFigures:
    meter = EntropyMeter(width, limit=count * width)
    meter.feed(packed)
    return meter.finish()
