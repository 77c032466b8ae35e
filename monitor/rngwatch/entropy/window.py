"""The entropy figures of a live stream's latest bits."""

from rngwatch.analysis.ctw.grams import Packed
from rngwatch.entropy.figures import EntropyFigures
from rngwatch.entropy.meter import EntropyMeter
from rngwatch.entropy.nearest import LEAST_BITS
from rngwatch.support.jit import as_bytes

WINDOW_BYTES = 128 << 10
# A deeper tree costs more than all the rest, and a window has few bits for each of its contexts.
_MOST_DEPTH = 12
_BYTES_A_CONTEXT = 32


class EntropyWindow:
    """A stream's latest bytes, kept for estimating their entropy.

    One thread may call `feed` while another calls `estimate`.
    """

    def __init__(self, sample_bits: int | None) -> None:
        self._sample_bits = sample_bits
        self._latest = bytearray()

    def feed(self, packed: Packed) -> None:
        fresh = as_bytes(packed).data
        excess = max(len(self._latest) + len(fresh) - WINDOW_BYTES, 0)
        excess += -excess % (self._sample_bits or 1)  # the window always starts at a sample
        if excess > len(self._latest):
            self._latest = bytearray(fresh[excess - len(self._latest) :])
        else:
            del self._latest[:excess]
            self._latest += fresh

    def estimate(self) -> EntropyFigures | None:
        """Return the window's figures, or None until about a kilobyte has come."""
        latest = bytes(self._latest)
        if 8 * len(latest) < LEAST_BITS:
            return None
        depth = min((len(latest) // _BYTES_A_CONTEXT).bit_length(), _MOST_DEPTH)
        meter = EntropyMeter(self._sample_bits, depth, thorough=False)
        meter.feed(latest)
        return meter.finish()
