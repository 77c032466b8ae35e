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

    def settle(self, items: list[Item], dropped: int | None = None) -> None:
        """Count items that have left the buffer, with so many bytes `dropped`: by default all."""
        size = sum(item.size for item in items)
        dropped = size if dropped is None else dropped
        self.buffered -= size
        self.dropped += dropped
        self.analysed += size - dropped
