"""Which streams make up the fleet and which were retired, so that a restart changes neither."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from rngwatch.support.text import encodable


class Member(NamedTuple):
    """A stream's entry. Its source and channel are empty if it never had a sender."""

    source: str = ""
    channel: str = ""
    device: str | None = None
    retired: bool = False
    named: bool = False
    """Whether it was retired although the config names it."""


class Roster:
    """The members by their streams' names. `save` stores one, or deletes it if given None."""

    def __init__(
        self, members: Mapping[str, Member], save: Callable[[str, Member | None], None]
    ) -> None:
        self.members: dict[str, Member] = {}
        self._save = save
        self._retired: dict[str, None] = {}  # oldest first
        self._devices: Counter[tuple[str, str]] = Counter()
        for name, member in members.items():
            self._index(name, member)

    def put(self, name: str, member: Member) -> None:
        if member != self.members.get(name):
            self._unindex(name)
            self._index(name, member)
            self._save(name, member)

    def discard(self, name: str) -> None:
        if self._unindex(name):
            self._save(name, None)

    def trim(self, most_retired: int) -> None:
        while len(self._retired) > most_retired:
            self.discard(next(iter(self._retired)))

    def is_retired(self, name: str) -> bool:
        return name in self._retired

    def has_devices(self, source: str, channel: str) -> bool:
        """Return whether any member, retired or not, gave a device id on this channel."""
        return (source, encodable(channel)) in self._devices

    def _index(self, name: str, member: Member) -> None:
        self.members[name] = member
        if member.retired:
            self._retired[name] = None
        if member.device:
            self._devices[member.source, encodable(member.channel)] += 1

    def _unindex(self, name: str) -> Member | None:
        member = self.members.pop(name, None)
        self._retired.pop(name, None)
        if member and member.device:
            channel = member.source, encodable(member.channel)
            self._devices[channel] -= 1
            if not self._devices[channel]:
                del self._devices[channel]
        return member
