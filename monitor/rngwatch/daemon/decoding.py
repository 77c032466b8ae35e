"""A live stream's decoder, and whether it is in trouble."""

from collections import Counter
from collections.abc import Callable

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.binary import is_plain_text
from rngwatch.formats.counts import too_many_skipped
from rngwatch.formats.decoder import Decoder
from rngwatch.formats.sequence import SequenceFault
from rngwatch.formats.words import Packed
from rngwatch.support.errors import UserError

CLEAN_LINES = 40
LINES_A_STRETCH = 1000
TEXT_BYTES = 48
"""So many fair bytes are all text with a chance of under 2⁻⁶⁴."""


class Decoding:
    """A decoder that never raises: what does not decode gives no bits, and `trouble` says so."""

    def __init__(self, settings: FormatSettings) -> None:
        self.decoder = Decoder(settings)
        self._failure: str | None = None
        self._skipping: str | None = None
        self._counted = (0, 0, 0)
        self._skipped_earlier = 0
        self._after_gap = False

    @property
    def skipped(self) -> int:
        return self._skipped_earlier + self.decoder.tally.skipped

    def feed(self, chunk: bytes) -> Packed:
        """Decode a chunk. Text that starts a new connection is no binary data."""
        if self._after_gap and self.decoder.is_binary and not self.decoder.settings.format:
            start = chunk[:TEXT_BYTES]
            if len(start) == TEXT_BYTES and start.isascii() and is_plain_text(start):
                self._skipped_earlier, self._counted = self.skipped, (0, 0, 0)
                earlier, self.decoder = self.decoder, Decoder(self.decoder.settings)
                self.decoder.numbering.is_long = earlier.numbering.is_long
        self._after_gap = False
        return self.attempt(self.decoder.feed, chunk)

    def attempt(self, step: Callable[..., Packed], *arguments: object) -> Packed:
        """Call one of the decoder's methods, and keep its error for `trouble`."""
        try:
            packed = step(*arguments)
        except UserError as error:
            self._failure = str(error)
            return b""
        if packed:
            self._failure = None
        return packed

    def gap(self, cut: bool) -> Packed:
        """Return the last bits before a gap. Only a cut costs the tokens on both sides."""
        self._after_gap = True
        if self.decoder.is_text and not cut:
            return self.attempt(self.decoder.feed, b"\n")
        return self.attempt(self.decoder.gap)

    def finish(self) -> tuple[Packed, int, int]:
        try:
            return self.decoder.finish()
        except UserError as error:
            self._failure = str(error)
            return b"", 0, 0

    def take_sequence_faults(self) -> Counter[SequenceFault]:
        """Return the faults in the numbers of records within documents, since the last call."""
        tally = self.decoder.tally
        faults, tally.sequence_faults = tally.sequence_faults, Counter()
        return faults

    def trouble(self) -> str | None:
        """Return why the input does not decode, if so.

        Skipped lines are judged a stretch at a time, so that a long clean run hides none.
        """
        tally = self.decoder.tally
        counts = tally.apart_from_numbers
        good, skipped, damaged = (
            now - then for now, then in zip(counts, self._counted, strict=True)
        )
        if too_many_skipped(good, skipped, damaged):
            self._skipping, self._counted = tally.describe(), counts
        elif good + skipped >= LINES_A_STRETCH or (good >= CLEAN_LINES and not skipped):
            self._skipping, self._counted = None, counts
        return self._failure or self._skipping
