"""The fingerprints of a stream's latest messages, in memory that grows with use."""

from array import array

from rngwatch.formats.sequence import REMEMBERED

FINGERPRINT_BITS = 128
_SIZE = FINGERPRINT_BITS // 8
_CHAINS = 1024


class RecentMessages:
    """A ring with hash chains, at a fifth of a dict's size. Messages are numbered from 1.

    >>> recent = RecentMessages()
    >>> recent.add(77), recent.add(5, reach=1), recent.add(6)
    (1, 2, 3)
    >>> recent.find(77), recent.find(5)
    (1, None)
    """

    def __init__(self) -> None:
        self.latest = 0
        self._fingerprints = bytearray()
        self._reaches, self._links, self._skips = array("H"), array("H"), bytearray()
        self._heads: array[int] | None = None

    def add(self, fingerprint: int, reach: int = REMEMBERED) -> int:
        """Return the number of a new message, which can be found for the next `reach` messages."""
        heads = self._heads = self._heads or array("Q", bytes(8 * _CHAINS))
        slot, chain = self.latest % REMEMBERED, fingerprint % _CHAINS
        self.latest += 1
        if slot == len(self._links):
            self._reaches.append(0)
            self._links.append(0)
            self._skips.append(0)
        self._fingerprints[slot * _SIZE : (slot + 1) * _SIZE] = fingerprint.to_bytes(_SIZE)
        self._reaches[slot], self._skips[slot] = reach, 0
        self._links[slot] = min(self.latest - heads[chain], REMEMBERED)
        heads[chain] = self.latest
        return self.latest

    def find(self, fingerprint: int) -> int | None:
        number = self._heads[fingerprint % _CHAINS] if self._heads else 0
        wanted, oldest = fingerprint.to_bytes(_SIZE), max(0, self.latest - REMEMBERED)
        while number > oldest:
            slot = (number - 1) % REMEMBERED
            if self._fingerprints.startswith(wanted, slot * _SIZE):
                return number if self.latest - number < self._reaches[slot] else None
            number -= self._links[slot]
        return None

    def count_skip(self, number: int) -> int:
        """Count that a message has come again, and return how often it has, up to 255."""
        slot = (number - 1) % REMEMBERED
        self._skips[slot] = min(255, self._skips[slot] + 1)
        return self._skips[slot]
