"""A live stream's decoder, and whether it is in trouble."""

import operator
from collections import Counter
from collections.abc import Callable

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.binary import is_plain_text
from rngwatch.formats.counts import too_many_skipped
from rngwatch.formats.decoder import Decoder
from rngwatch.formats.words import Packed, join
from rngwatch.status import TransportReason
from rngwatch.support.errors import UserError

CLEAN_LINES = 40
LINES_A_STRETCH = 1000
TEXT_BYTES = 48
"""So many fair bytes are all text with a chance of under 2⁻⁶⁴."""


class Decoding:
    """A decoder that never raises: what does not decode gives no bits, and `trouble` says so."""

    def __init__(self, settings: FormatSettings) -> None:
        self.decoder = Decoder(settings)
        self.faults: Counter[TransportReason] = Counter()
        self._failure: str | None = None
        self._skipping: str | None = None
        self._is_fair = False  # as `doubt` was last told
        self._counted = (0, 0, 0)
        self._skipped_earlier = self._flaws = 0
        self._start: bytes | None = None
        """The text since a gap, while it is too short to tell whether the format has changed."""

    @property
    def skipped(self) -> int:
        return self._skipped_earlier + self.decoder.tally.skipped

    def feed(self, chunk: bytes) -> Packed:
        """Decode a chunk. Much text at the start of a connection has the format recognised anew."""
        if self._start is not None:
            chunk, self._start = self._start + chunk, None
            if is_plain_text(chunk[:TEXT_BYTES]):
                if len(chunk) < TEXT_BYTES:
                    self._start = chunk
                    return b""
                self._skipped_earlier, self._counted = self.skipped, (0, 0, 0)
                earlier, self._flaws = self.decoder, 0
                self.decoder = Decoder(earlier.settings, banners=earlier.banners)
                self.decoder.numbering.is_long = earlier.numbering.is_long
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
        # Such bits would raise an alarm against a healthy generator. `doubt` says why.
        is_withheld = packed and self.decoder.distortion and (self._is_fair or self.decoder.doubt)
        return b"" if is_withheld else packed

    def gap(self, cut: bool) -> Packed:
        """Return the last bits before a gap. Only a cut costs the tokens on both sides."""
        if self.decoder.is_text and not cut:
            return self.attempt(self.decoder.feed, b"\n")
        start = self._take_start()
        self._start = b"" if self.decoder.is_binary and not self.decoder.settings.format else None
        packed = self.attempt(self.decoder.gap)
        return join([start, packed]) if start else packed

    def finish(self) -> tuple[Packed, int, int]:
        start = self._take_start()
        try:
            packed, spare, spare_bits = self.decoder.finish()
        except UserError as error:
            self._failure = str(error)
            return start, 0, 0
        return join([start, packed]) if start else packed, spare, spare_bits

    def _take_start(self) -> Packed:
        start, self._start = self._start, None
        return self.attempt(self.decoder.feed, start) if start else b""

    def take_faults(self) -> dict[TransportReason, int]:
        """Return `faults` and those that the decoder has found on the way, and count anew."""
        tally = self.decoder.tally
        if not (self.faults or tally.slips or tally.sequence_faults):
            return {}
        self.faults.update(tally.sequence_faults, lost=tally.slips)
        faults, self.faults = +self.faults, Counter()
        tally.sequence_faults, tally.slips = Counter(), 0
        return faults

    def doubt(self, is_fair: bool) -> str | None:
        """Return why the input may be misread. Fair bytes that are all judged need no alignment."""
        self._is_fair = is_fair
        if self.decoder.may_be_misaligned and (self.decoder.settings.mask or not is_fair):
            return (
                "A break came in the middle of a sample, and no spare bits show where the later "
                "ones start: start the device afresh, and reset the stream."
            )
        return self.decoder.doubt or (self.decoder.distortion if is_fair else None)

    def trouble(self) -> str | None:
        """Return why the input does not decode, if so.

        One unread line is enough. Other skipped lines are judged a stretch at a time, so that a
        long clean run hides none.
        """
        tally = self.decoder.tally
        counts = tally.apart_from_numbers
        good, skipped, damaged = map(operator.sub, counts, self._counted)
        flaws, self._flaws = self._flaws, tally.unread + tally.damaged_numbers
        if self._flaws > flaws or too_many_skipped(good, skipped, damaged):
            self._skipping, self._counted = tally.describe(), counts
        elif good + skipped >= LINES_A_STRETCH or (good >= CLEAN_LINES and not skipped):
            self._skipping, self._counted = None, counts
        return self._failure or self._skipping
