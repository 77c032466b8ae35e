"""Text that starts with a byte-order mark, as Windows saves it."""

import codecs

_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
MARKS = tuple(_ENCODINGS)
_EXAMINED = 256


def _encoding(start: bytes) -> str | None:
    """Return the mark's encoding if text follows. One binary stream in 32,768 starts with one."""
    for mark, encoding in _ENCODINGS.items():
        if start.startswith(mark):
            text = start[:_EXAMINED].decode(encoding, "replace")
            plain = sum(" " <= character <= "~" or character in "\t\r\n" for character in text)
            return encoding if 2 * plain >= len(text) else None
    return None


def unmarked(message: bytes) -> bytes:
    encoding = _encoding(message)
    return message.decode(encoding, "replace").encode() if encoding else message


class Unmarker:
    """Passes a stream through, as UTF-8 without the mark if it has one."""

    def __init__(self) -> None:
        self._held = b""
        self._decided = False
        self._decoder: codecs.IncrementalDecoder | None = None

    def feed(self, chunk: bytes, final: bool = False) -> bytes:
        if not self._decided:
            chunk, self._held = self._held + chunk, b""
            marked = any(mark.startswith(chunk[: len(mark)]) for mark in MARKS)
            if marked and len(chunk) < _EXAMINED and not (final and chunk):
                self._held = chunk
                return b""
            self._decided = True
            if encoding := _encoding(chunk):
                self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        return self._decoder.decode(chunk, final).encode() if self._decoder else chunk
