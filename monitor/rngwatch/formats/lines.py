"""Whole lines out of chunks, in bounded memory."""

MAX_LINE = 16 * 2**20
OVERLONG = b"\0"  # stands in for a line that is over the limit


def line_ending(text: bytes) -> bytes:
    """Return what ends this text's lines: LF, unless nearly all end in a lone CR."""
    return b"\r" if text.count(b"\r") > 8 * text.count(b"\n") else b"\n"


class Lines:
    """Holds an unfinished line until its ending comes, or it passes the limit."""

    def __init__(self, ending: bytes, limit: int = MAX_LINE) -> None:
        self._held = bytearray()
        self._ending = ending
        self._limit = limit
        self._discarding = False

    def feed(self, chunk: bytes) -> bytes:
        """The lines that this chunk completes, with their endings."""
        step = self._limit  # no line that lies within one step can be too long
        return b"".join(self._take(chunk[at : at + step]) for at in range(0, len(chunk), step))

    def finish(self) -> bytes:
        """The last line, which has no ending."""
        rest = b"" if self._discarding else bytes(self._held)
        self._held.clear()
        self._discarding = False
        return rest

    def discard_line(self) -> None:
        """Drop all up to the next ending."""
        self._held.clear()
        self._discarding = True

    def _take(self, chunk: bytes) -> bytes:
        overlap = len(self._ending) - 1
        searched = max(0, len(self._held) - overlap)
        self._held += chunk
        first = self._held.find(self._ending, searched)
        overlong = (len(self._held) - overlap if first < 0 else first) > self._limit
        marker = OVERLONG if overlong and not self._discarding else b""
        self._discarding |= overlong
        if first < 0:
            if self._discarding:
                del self._held[: max(0, len(self._held) - overlap)]
            # Told at once, since the line may never end.
            return marker + self._ending if marker else b""
        start = first + len(self._ending) if self._discarding else 0
        end = self._held.rfind(self._ending) + len(self._ending)
        lines = bytes(memoryview(self._held)[start:end])
        del self._held[:end]
        self._discarding = False
        return marker + self._ending + lines if marker else lines
