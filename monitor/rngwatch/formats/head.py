"""What has arrived of a stream before its format is known."""

from dataclasses import dataclass, field


@dataclass
class Head:
    """The chunks or messages from which a format is recognised."""

    parts: list[bytes | None] = field(default_factory=list)  # chunks or messages; None is a gap
    messages: bool = False
    held_bytes: int = 0
    first_line: int = 1

    def add(self, part: bytes) -> None:
        self.parts.append(part)
        self.held_bytes += len(part)

    def add_gap(self) -> None:
        if self.parts and self.parts[-1] is not None and not self.messages:
            self.parts.append(None)

    @property
    def size(self) -> int:
        """The size in bytes. Empty messages count too, so that a flood of them is bounded."""
        return max(self.held_bytes, len(self.parts)) if self.messages else self.held_bytes

    @property
    def raw(self) -> bytes:
        return b"".join(filter(None, self.parts))

    @property
    def later_half(self) -> bytes:
        """The half to recognise, since text may start with line noise, and binary with a banner."""
        return self.raw[self.held_bytes // 2 :]

    @property
    def text(self) -> bytes:
        """The bytes, with a line's end after each message and at each gap."""
        ending = b"\n" if self.messages else b""
        return b"".join(b"\n" if part is None else part + ending for part in self.parts)

    def drop(self, count: int) -> None:
        """Remove the first bytes of `text`."""
        self.first_line += self.text.count(b"\n", 0, count)
        dropped = 0
        for part in self.parts:
            length = 1 if part is None else len(part) + self.messages
            if length > count:
                self.parts[dropped] = part and part[count:]
                break
            count, dropped = count - length, dropped + 1
        del self.parts[:dropped]
        self.held_bytes = len(self.raw)
