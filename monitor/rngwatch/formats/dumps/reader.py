"""Joins a dump's lines by their addresses, into the bytes that were dumped."""

from functools import partial
from itertools import pairwise

import numpy as np

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.binary import describe_bytes
from rngwatch.formats.counts import DecodeCounts, SkipReason
from rngwatch.formats.dumps import scan
from rngwatch.formats.dumps.scan import Addresses, DumpLayout, Lengths
from rngwatch.formats.lines import Lines
from rngwatch.formats.reader import word_shape
from rngwatch.formats.words import Packed
from rngwatch.support.jit import Bytes, as_bytes

# A `*` may stand for any number of bytes. Far fewer fail, so the rest can be left as a gap.
_REPEATED_IN_FULL = 2**26
_REPEATED_LATER = 2**12
_REASONS = {
    scan.STAR: SkipReason.FOLDED,
    scan.OTHER_TEXT: SkipReason.OTHER_TEXT,
    scan.DAMAGED: SkipReason.WRONG_LENGTH,
    scan.BAD_CHECKSUM: SkipReason.BAD_CHECKSUM,
}


class DumpReader:
    """Reads a dump as the binary input that it shows. With no layout, it is Intel HEX.

    Each line is held until the next, whose address may show that it was padded or damaged.
    """

    provisional = False

    def __init__(
        self,
        layout: DumpLayout | None,
        ending: bytes,
        settings: FormatSettings,
        counts: DecodeCounts,
        line: int,
    ) -> None:
        self.shape = word_shape(settings, 8, little=True)
        self.description = describe_bytes(_name(layout), settings)
        self._layout, self._counts, self._line = layout, counts, line
        self._scan = (
            partial(scan.scan_dump, layout=layout)
            if layout
            else partial(scan.scan_intel_hex, base=np.zeros(1, np.uint64))
        )
        self._ending = ending
        self._lines = Lines(b"\n", scan.LONGEST_LINE)
        self._parts: list[Packed] = []
        self._held, self._held_line = b"", 0
        self._next: int | None = None  # the address that follows the held line
        self._repeats = False  # whether a `*` follows it
        self._unknown: int | None = None  # the first line of other text after it
        self._given = self._repeated = 0

    def feed(self, chunk: bytes) -> bytes:
        self._read(self._lines.feed(chunk.replace(self._ending, b"\n")))
        return self._take()

    def feed_messages(self, payloads: list[bytes]) -> bytes:
        return self.feed(b"".join(payload.rstrip() + b"\n" for payload in payloads))

    def gap(self) -> bytes:
        if self._lines.finish():
            self._lines.discard_line()
        return self.finish()

    def finish(self) -> bytes:
        if rest := self._lines.finish():
            self._read(rest + b"\n")
        self._release(None)
        self._next, self._given = None, self._given - self._given % self.shape.units
        return self._take()

    def _read(self, text: bytes) -> None:
        count = text.count(b"\n")
        if not count:
            return
        addresses, lengths = np.zeros(count, np.uint64), np.empty(count, np.int64)
        out = np.empty(4 * len(text) + 8, np.uint8)
        self._scan(text=as_bytes(text), addresses=addresses, lengths=lengths, out=out)
        kept = np.flatnonzero(lengths != scan.BLANK)
        if kept.size:
            self._join(kept + self._line, addresses[kept], lengths[kept], out)
        self._line += count

    def _join(self, lines: Lengths, addresses: Addresses, lengths: Lengths, data: Bytes) -> None:
        """Take each run of lines that follow on from each other at once."""
        sizes = np.maximum(lengths, 0)
        ends = np.cumsum(sizes)
        follows = (lengths[1:] > 0) & (lengths[:-1] > 0)
        if self._has_addresses:
            follows &= addresses[1:] == addresses[:-1] + sizes[:-1].astype(np.uint64)
        firsts = [0, *(np.flatnonzero(~follows) + 1).tolist(), lengths.size]
        for first, stop in pairwise(firsts):
            length, last = int(lengths[first]), stop - 1
            if length < 0:
                self._pass_over(length, int(lines[first]))
                continue
            self._release(int(addresses[first]) if self._has_addresses else None, not length)
            self._give(data[ends[first] - length : ends[last] - sizes[last]].data)
            self._held = data[ends[last] - sizes[last] : ends[last]].tobytes()
            self._held_line, self._next = int(lines[last]), int(addresses[last]) + len(self._held)
            self._counts.good += (stop - first) * (length > 0)
            if not self._layout:
                self._counts.promised = self._counts.good + 1

    @property
    def _has_addresses(self) -> bool:
        return not self._layout or self._layout.address_length > 0

    def _pass_over(self, kind: int, line: int) -> None:
        if kind == scan.END:
            self._counts.promised = 0
            return
        if kind == scan.STAR:
            self._repeats = True
            if self._has_addresses:
                return
        self._counts.skip(line, _REASONS[kind])
        if kind != scan.OTHER_TEXT:
            self._unknown = 0
        elif self._unknown is None:
            self._unknown = line

    def _release(self, address: int | None, is_end: bool = False) -> None:
        """Give out the held line, now that the address after it is known."""
        held, repeats, unknown = self._held, self._repeats, self._unknown
        self._held, self._repeats, self._unknown = b"", False, None
        if address is None or self._next is None:
            self._give(held * (1 + repeats))
            return
        ahead = address - self._next
        line_bytes = self._layout.line_bytes if self._layout else 0
        if is_end and -len(held) < ahead < 0:  # The last word was padded.
            held, ahead = held[:ahead], 0
        elif repeats and held and ahead > 0:
            count = min(ahead, max(_REPEATED_IN_FULL - self._repeated, _REPEATED_LATER))
            held = (held * (count // len(held) + 2))[: len(held) + count]
            self._repeated, ahead = self._repeated + count, ahead - count
        elif held and ahead == line_bytes - len(held) > 0:  # It has lost some of its words.
            self._counts.skip(self._held_line, SkipReason.TOO_SHORT)
            self._counts.good -= 1
            held = b""
        elif unknown and 0 < ahead <= (line_bytes or 255):  # That text was a line of the dump.
            self._counts.unread += 1
        self._give(held)
        if ahead:
            self._counts.jump(self._given // self.shape.units)

    def _give(self, data: Packed) -> None:
        self._parts.append(data)
        self._given += len(data)

    def _take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def _name(layout: DumpLayout | None) -> str:
    if not layout:
        return "Intel HEX"
    radix = {2: "a binary", 8: "an octal", 10: "a decimal", 16: "a hex"}[layout.radix]
    is_swapped = layout.little and layout.word_bytes > 1
    return f"{radix} dump" + f" of little-endian {8 * layout.word_bytes}-bit words" * is_swapped
