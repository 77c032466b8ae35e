"""Where each of a stream's bytes went."""

from dataclasses import dataclass

from rngwatch.daemon.inbox import Item


@dataclass
class ByteCounters:
    """Bytes as they came, with any envelope. received = analysed + dropped + buffered."""

    received: int = 0
    analysed: int = 0
    dropped: int = 0
    buffered: int = 0
    messages: int = 0

    def accept(self, item: Item) -> None:
        self.received += item.size
        self.buffered += item.size
        self.messages += item.fingerprint is not None

    def refuse(self, size: int) -> None:
        self.received += size
        self.dropped += size

    def settle(self, items: list[Item], were_judged: bool) -> None:
        """Count items that have left the buffer."""
        for item in items:
            self.buffered -= item.size
            if were_judged and not item.is_skipped:
                self.analysed += item.size
            else:
                self.dropped += item.size
