"""rngwatch's own figures of a capture, as `rngwatch entropy` gives them."""

from rngwatch.analysis.models.claim.min_entropy import MinEntropyMeter
from rngwatch.analysis.models.samples.splitter import samples_of
from rngwatch.analysis.models.samples.summary import SampleSummary, SampleSums
from rngwatch.batch.assess.capture import Capture
from rngwatch.config.formats import MAX_SAMPLE_BITS
from rngwatch.entropy.sp800_90b.estimators import WIDEST_SAMPLE
from rngwatch.support.jit import Bytes


def own_figures(capture: Capture, width: int) -> tuple[float, SampleSummary | None]:
    """Return the min-entropy in bits a sample, and the summary of the samples.

    Of a wide sample, the high bits may give the low ones away, so both are measured.
    """
    readings = {}
    if width > WIDEST_SAMPLE:
        readings[WIDEST_SAMPLE] = capture.samples
    if width <= MAX_SAMPLE_BITS:
        readings[width] = capture.packed[: len(capture.samples) * width // 8]
    least = min(_min_entropy(packed, bits) for bits, packed in readings.items())
    if (widest := max(readings)) == 1:
        return least, None
    sums = SampleSums(widest)
    sums.add(samples_of(readings[widest], widest))
    return least, sums.summary()


def _min_entropy(packed: Bytes, width: int) -> float:
    meter = MinEntropyMeter(width)
    meter.feed(packed)
    return meter.finish().value
