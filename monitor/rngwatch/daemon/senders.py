"""Who feeds a stream, and who does so once the config has other sources."""

from collections.abc import Mapping
from typing import NamedTuple

from rngwatch.sources.base import Source
from rngwatch.support.text import encodable


class Sender(NamedTuple):
    """Who feeds a stream. No stream has two."""

    source: str
    channel: str
    """The source's own name for it: a topic, an address or a path."""
    device: str | None = None

    @property
    def name(self) -> str:
        return encodable(self.device or self.channel)


def successors(
    senders: Mapping[str, Sender],
    sources: Mapping[str, Source],
    earlier: Mapping[str, Source | None],
) -> dict[str, Sender | None]:
    """Return the new sender of each stream that loses its own, or None if it gets no other.

    A stream follows its channel, whatever the URL. `senders` goes by the streams' names, and
    `earlier` holds the sources of the last config, or None where only the name is known.
    """
    # A source that goes on as it was takes over only the stream that it names.
    heirs = [each for name, each in sources.items() if each.own_stream or name not in earlier]
    heirs.sort(key=lambda source: not source.own_stream)
    taken = set(senders.values())
    changes: dict[str, Sender | None] = {}
    for name, sender in senders.items():
        source, before = sources.get(sender.source), earlier.get(sender.source)
        if source and source.feeds(sender.channel):
            continue
        choices = [sender._replace(source=h.name) for h in heirs if h.feeds(sender.channel)]
        if source and not source.stream_name and not (before and before.stream_name):
            choices.append(sender)  # Such as a port, whose by-id name goes with its device.
        if source and sender.device:  # A device's name is its own, whatever its channel's.
            choices.append(sender._replace(channel=source.own_stream or sender.channel))
        successor = next((each for each in choices if each == sender or each not in taken), None)
        if successor != sender:
            changes[name] = successor
        if successor:
            taken.add(successor)
    return changes
