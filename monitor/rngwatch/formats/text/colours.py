"""Terminal escape codes, such as the colours of a log, which are no part of its text."""

import re

from rngwatch.formats.reader import FormatReader
from rngwatch.formats.words import Packed

_CODE = re.compile(rb"\x1b\[[0-9;?]{0,32}[A-Za-z]")
_UNFINISHED = re.compile(rb"\x1b(?:\[[0-9;?]{0,32})?\Z")


def uncoloured(text: bytes) -> bytes:
    return _CODE.sub(b"", text)


class Uncoloured:
    """A reader that sees its text without the codes."""

    def __init__(self, reader: FormatReader) -> None:
        self.shape, self.description = reader.shape, reader.description
        self.provisional = reader.provisional
        self._reader, self._held = reader, b""

    def feed(self, chunk: bytes) -> Packed:
        text = self._held + chunk
        unfinished = _UNFINISHED.search(text, max(0, len(text) - 34))
        self._held = unfinished[0] if unfinished else b""
        return self._reader.feed(uncoloured(text[: len(text) - len(self._held)]))

    def feed_messages(self, payloads: list[bytes]) -> Packed:
        return self._reader.feed_messages(list(map(uncoloured, payloads)))

    def gap(self) -> Packed:
        self._held = b""
        return self._reader.gap()

    def finish(self) -> Packed:
        self._held = b""
        return self._reader.finish()
