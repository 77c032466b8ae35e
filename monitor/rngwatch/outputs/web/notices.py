"""What is wrong with the daemon itself rather than with one stream, in words."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from rngwatch.status import Snapshot


class Notice(NamedTuple):
    kind: Literal["source", "state", "receiver", "reload", "refused"]
    title: str
    text: str


def notices(snapshot: Snapshot) -> Iterator[Notice]:
    for writer in snapshot.writers:
        if not writer.up:
            yield Notice("state", "State not saved", f"{writer.name}: the log says why")
    for receiver in snapshot.receivers:
        if not receiver.up:
            text = f"{receiver.name}: {receiver.queued:,} queued"
            yield Notice("receiver", "Receiver down", text)
    if not snapshot.reload_succeeded:
        text = f"the old config runs on: {snapshot.reload_refusal}"
        yield Notice("reload", "Reload refused", text)
    for source in snapshot.sources:
        if not source.up:
            yield Notice("source", "Source down", f"{source.name}: {source.reason}")
    for source in snapshot.sources:
        for reason, count in source.refused.items():
            text = f"{source.name}: {reason.replace('_', ' ')} ({count:,} so far)"
            yield Notice("refused", "Input refused", text)
