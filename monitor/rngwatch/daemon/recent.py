"""The fingerprints of a stream's latest messages, in memory that grows with use."""

from array import array

from rngwatch.formats.sequence import REMEMBERED

FINGERPRINT_BITS = 128
_CHAIN_BITS = 10
BRIEF_BITS = _CHAIN_BITS + 64
"""Of a fingerprint, those that are always compared. The chain that it lies in tells the lowest."""
_CHAINS, _WORD = 2**_CHAIN_BITS, 2**64


class RecentMessages:
    """A ring with hash chains, at ten bytes for a brief fingerprint. Messages are numbered from 1.

    >>> recent = RecentMessages()
    >>> recent.add(77), recent.add(5, reach=1), recent.add_briefly(6)
    (1, 2, 3)
    >>> recent.find(77), recent.find(5), recent.find(6)
    (1, None, 3)
    """

    def __init__(self) -> None:
        self.latest = 0
        self._heads: array[int] | None = None
        self._middles, self._links = array("Q"), array("H")
        # These reach only as far as the last slot that has needed them.
        self._tops, self._reaches, self._skips = array("Q"), array("H"), array("B")

    def add_briefly(self, fingerprint: int) -> int:
        """Return the number of a new message, which is known by `BRIEF_BITS` of its fingerprint."""
        heads = self._heads = self._heads or array("Q", bytes(8 * _CHAINS))
        slot, chain = self.latest % REMEMBERED, fingerprint % _CHAINS
        self.latest += 1
        _put(self._middles, slot, (fingerprint >> _CHAIN_BITS) % _WORD)
        _put(self._links, slot, min(self.latest - heads[chain], REMEMBERED))
        heads[chain] = self.latest
        for column in self._reaches, self._skips:
            if slot < len(column):
                column[slot] = 0
        return self.latest

    def add(self, fingerprint: int, reach: int = REMEMBERED) -> int:
        """Return the number of a new message, which can be found for the next `reach` ≥ 1."""
        slot = self.latest % REMEMBERED
        self.add_briefly(fingerprint)
        _put(self._tops, slot, fingerprint >> BRIEF_BITS)
        _put(self._reaches, slot, reach)
        return self.latest

    def find(self, fingerprint: int) -> int | None:
        number = self._heads[fingerprint % _CHAINS] if self._heads else 0
        middle = (fingerprint >> _CHAIN_BITS) % _WORD
        while number and (age := self.latest - number) < REMEMBERED:
            slot = (number - 1) % REMEMBERED
            if self._middles[slot] == middle:
                if not (reach := _get(self._reaches, slot)):
                    return number
                if self._tops[slot] == fingerprint >> BRIEF_BITS:
                    return number if age < reach else None
            number -= self._links[slot]
        return None

    def count_skip(self, number: int) -> int:
        """Count that a message has come again, and return how often it has, up to 255."""
        slot = (number - 1) % REMEMBERED
        _put(self._skips, slot, min(255, _get(self._skips, slot) + 1))
        return self._skips[slot]


def _put(column: "array[int]", slot: int, value: int) -> None:
    if slot >= len(column):
        column.frombytes(bytes((slot + 1 - len(column)) * column.itemsize))
    column[slot] = value


def _get(column: "array[int]", slot: int) -> int:
    return column[slot] if slot < len(column) else 0
