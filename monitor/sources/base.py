"""What a source is, and what it may ask of the daemon. Sources know nothing of bits."""

from typing import Protocol


class Connection(Protocol):
    """One live sender of a byte stream."""

    async def send(self, data: bytes) -> None:
        """Hand over bytes, waiting while the stream's buffer is full. Safe to cancel."""

    def close(self) -> None:
        """The sender is gone. Whatever comes next on this stream does not continue these bytes."""


class Intake(Protocol):
    """The daemon, as one source sees it. Every call is made on the event loop."""

    def connect(self, stream: str) -> Connection | None:
        """Claim a stream for one sender, or None if a limit refuses it (already counted).

        While another live sender holds the name, the new one gets a stream of its own.
        """

    def deliver(self, stream: str, payload: bytes, sequence: int | None = None) -> None:
        """Hand over one whole message; never waits. `sequence` is the transport's own count."""

    async def drained(self) -> None:
        """Wait until all that this source has handed over has been judged."""

    def expect(self, stream: str) -> None:
        """This stream should speak, so its silence is an alarm even if it never does."""

    def refuse(self, reason: str) -> None:
        """Count and log something turned away. `reason` is a fixed word and a metric label."""

    def set_up(self, up: bool, reason: str = "") -> None:
        """Whether the source is listening, connected or open. `reason` holds no data or secret."""


class Source(Protocol):
    @property
    def name(self) -> str:
        """Its URL without credentials: a label in logs and metrics."""

    @property
    def redelivers(self) -> bool:
        """Whether the transport can deliver one message twice."""

    @property
    def decode_advice(self) -> str:
        """What to check when its input does not decode, such as the baud rate; or empty."""

    async def run(self, intake: Intake) -> None:
        """Feed the intake until cancelled, recovering by itself. Returns if the input is finite."""
