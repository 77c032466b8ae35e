"""The entropy figures of a file, device or standard input."""

from monitor.entropy.figures import EntropyFigures
from monitor.entropy.meter import EntropyMeter
from monitor.formats.input import Input


def measure(source: Input, sample_bits: int | None, limit: int | None = None) -> EntropyFigures:
    """Of all of it, or of its first `limit` bits."""
    meter = EntropyMeter(sample_bits)
    for packed in source:
        if limit is not None:
            if limit <= 8 * len(packed):
                whole, spare_bits = divmod(limit, 8)
                meter.feed(packed[:whole])
                return meter.finish(packed[whole] if spare_bits else 0, spare_bits)
            limit -= 8 * len(packed)
        meter.feed(packed)
    return meter.finish(source.spare, min(source.spare_bits, limit or 7))
