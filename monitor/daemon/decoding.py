"""A live stream's decoder, and whether it is in trouble."""

from collections.abc import Callable

from monitor.errors import UserError
from monitor.formats.decoder import Decoder
from monitor.formats.settings import FormatSettings
from monitor.formats.tally import too_many_skipped
from monitor.formats.words import Packed

CLEAN_LINES = 40
LINES_A_STRETCH = 1000


class Decoding:
    """Input that does not decode gives no bits, and is told of by `trouble`."""

    def __init__(self, settings: FormatSettings) -> None:
        self.decoder = Decoder(settings)
        self._failure: str | None = None
        self._skipping: str | None = None
        self._counted = (0, 0, 0)

    def attempt(self, step: Callable[..., Packed], *data: bytes) -> Packed:
        """Call one of the decoder's methods."""
        try:
            packed = step(*data)
        except UserError as error:
            self._failure = str(error)
            return b""
        if packed:
            self._failure = None
        return packed

    def gap(self, cut: bool) -> Packed:
        """A cut costs the tokens on both sides: all there is, where each connection has one."""
        is_text = self.decoder.assumed and self.decoder.tally.unit != "sample"
        if is_text and not cut:
            return self.attempt(self.decoder.feed, b"\n")
        return self.attempt(self.decoder.gap)

    def finish(self) -> tuple[Packed, int, int]:
        try:
            return self.decoder.finish()
        except UserError as error:
            self._failure = str(error)
            return b"", 0, 0

    def trouble(self) -> str | None:
        """Skipped lines are judged a stretch at a time, so that a long clean run hides none."""
        tally = self.decoder.tally
        counts = (tally.good, tally.skipped, tally.damaged)
        good, skipped, damaged = (
            now - then for now, then in zip(counts, self._counted, strict=True)
        )
        if too_many_skipped(good, skipped, damaged):
            self._skipping, self._counted = tally.describe(), counts
        elif good + skipped >= LINES_A_STRETCH or (good >= CLEAN_LINES and not skipped):
            self._skipping, self._counted = None, counts
        return self._failure or self._skipping
