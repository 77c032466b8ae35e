"""What a source is, and what it may ask of the daemon. Sources know nothing of bits."""

import re
from collections.abc import AsyncIterator, Callable
from typing import ClassVar, Protocol

from rngwatch.config.fields import Settings, setting
from rngwatch.config.values import matching
from rngwatch.sources.url import Url
from rngwatch.support.errors import UserError


class Connection(Protocol):
    """One live sender of a byte stream."""

    async def send(self, data: bytes) -> None:
        """Hand over bytes, waiting while the stream's buffer is full. Safe to cancel."""

    def close(self) -> None:
        """Report that the sender is gone, so what comes next does not continue these bytes."""


class Intake(Protocol):
    """The daemon, as one source sees it. Every call is made on the event loop."""

    def connect(self, stream: str) -> Connection | None:
        """Claim a stream for one sender, or None if a limit refuses it (already counted).

        While another live sender holds the name, the new one gets a stream of its own.
        """

    def deliver(self, stream: str, payload: bytes, resent: bool = False) -> None:
        """Hand over one whole message; never waits.

        `resent` is the broker's word that it has sent the message before, perhaps to another run.
        """

    def is_forwarded(self, stream: str) -> bool:
        """Return whether the sender of this name feeds a gate's pipe."""

    def is_nearly_full(self) -> bool:
        """Return whether the last message's stream will soon drop some if the source goes on."""

    def lost(self, stream: str | None, reason: str) -> None:
        """Report data that went missing before it was handed over: a gap, and a `transport` alarm.

        None stands for all of this source's streams, when the transport cannot tell whose it
        was. `reason` is a phrase for the alarm's sentence.
        """

    def lost_among(self, concerns: Callable[[str], bool], reason: str) -> None:
        """Report a loss to those of this source's streams whose topic it `concerns`."""

    def lost_since_last_run(self, concerns: Callable[[str], bool], reason: str) -> None:
        """Report such a loss to those that an earlier run had, and this one has yet to hear."""

    async def drained(self) -> None:
        """Wait until all that this source has handed over has been judged."""

    def expect(self, stream: str) -> None:
        """Declare that a stream should speak, so its silence is an alarm even if it never does."""

    def refuse(self, reason: str) -> None:
        """Count and log something turned away. `reason` is a fixed word and a metric label."""

    def set_up(self, up: bool, reason: str = "") -> None:
        """Report whether the source is listening, connected or open. `reason` holds no secret."""


class Source(Settings):
    """A place that bytes come from. Its fields are its options, so equal entries compare equal."""

    redelivers: ClassVar[bool] = False
    """Whether the transport can deliver one message twice."""
    message_bytes: ClassVar[int] = 2**16
    sending_rate: ClassVar[float | None] = None
    """The usual size of the messages for `publish`, and their usual bits a second."""

    url: Url
    stream_name: str | None = setting(
        None, parse=matching(".{1,200}", "1 to 200 characters"), key="name"
    )

    @property
    def name(self) -> str:
        """Its URL without credentials: a label in logs and metrics."""
        return str(self.url)

    @property
    def own_stream(self) -> str | None:
        """The name of its one stream, or None if its senders or topics name them."""
        return self.stream_name

    @property
    def topic(self) -> str:
        """The MQTT filter that it subscribes to; or empty."""
        return ""

    @property
    def is_recording(self) -> bool:
        """Whether it gives the same bytes whenever it is opened, as a file does."""
        return False

    @property
    def outlives_daemon(self) -> bool:
        """Whether its broker gives the next run whatever this one has not acknowledged."""
        return False

    @property
    def loses_while_closed(self) -> bool:
        """Whether its devices send unasked, and nothing keeps that while it is not open."""
        return False

    @property
    def decode_advice(self) -> str:
        """What to check when its input does not decode, such as the baud rate; or empty."""
        return ""

    def feeds(self, stream: str) -> bool:
        """Return whether it may give a sender this name."""
        own = self.own_stream
        return bool(own and re.fullmatch(rf"{re.escape(own)}(#\d+)*", stream))

    def check(self) -> None:
        """Raise UserError if it cannot be read with this URL and these options. Opens nothing."""

    def check_files(self) -> None:
        """Raise UserError if a certificate or password that it names cannot be read."""

    def claims(self) -> set[str]:
        """Return phrases for what no second source may use."""
        return set()

    def clash(self, other: Url) -> str | None:
        """Return why it cannot run beside a source with that URL, beyond their claims."""
        return None

    async def run(self, intake: Intake) -> None:
        """Feed the intake until cancelled, recovering by itself. Returns if the input is finite.

        Raises UserError at once if it can never start, such as a listener whose port is taken.
        Once cancelled it may still await `drained`, to acknowledge what it has handed over.
        """
        raise NotImplementedError

    async def publish(self, messages: AsyncIterator[bytes]) -> None:
        """Send these as a device would, to a daemon that runs this source."""
        raise UserError("expected a file, or a tcp, tls, udp, unix, mqtt or nats URL")


def numbered(name: str, number: int) -> str:
    """Return the stream of the `number`th live sender that wants `name`."""
    return name if number == 1 else f"{name}#{number}"
