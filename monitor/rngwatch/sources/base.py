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

    def deliver(self, stream: str, payload: bytes) -> None:
        """Hand over one whole message; never waits."""

    def is_nearly_full(self) -> bool:
        """Whether the last message's stream will soon drop some, unless the source can wait."""

    def lost(self, stream: str | None, reason: str) -> None:
        """Data went missing before it was handed over: a gap, and a `transport` alarm.

        None stands for all of this source's streams, when the transport cannot tell whose it
        was. `reason` is a phrase for the alarm's sentence.
        """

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
    def is_recording(self) -> bool:
        """Whether it gives the same bytes whenever it is opened, as a file does."""

    @property
    def outlives_daemon(self) -> bool:
        """Whether its broker gives the next run whatever this one has not acknowledged."""

    @property
    def decode_advice(self) -> str:
        """What to check when its input does not decode, such as the baud rate; or empty."""

    async def run(self, intake: Intake) -> None:
        """Feed the intake until cancelled, recovering by itself. Returns if the input is finite.

        Raises UserError at once if it can never start, such as a listener whose port is taken.
        Once cancelled it may still await `drained`, to acknowledge what it has handed over.
        """


def numbered(name: str, number: int) -> str:
    """The stream of the `number`th live sender that wants `name`."""
    return name if number == 1 else f"{name}#{number}"
