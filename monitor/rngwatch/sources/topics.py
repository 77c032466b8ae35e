"""Wildcard filters, as MQTT topics and NATS subjects have them."""

from dataclasses import dataclass
from itertools import zip_longest

from rngwatch.support.errors import UserError


@dataclass(frozen=True)
class FilterSyntax:
    """How one protocol writes a filter's levels and wildcards."""

    separator: str
    one: str  # stands for one level
    rest: str  # stands for all further levels
    rest_may_be_empty: bool
    reserved: tuple[str, ...] = ()  # how topics begin that a leading wildcard does not match

    def check(self, pattern: str) -> None:
        levels = pattern.split(self.separator)
        mixed = any(
            len(level) > 1 and (self.one in level or self.rest in level) for level in levels
        )
        if mixed or self.rest in levels[:-1]:
            raise UserError(
                f"in a filter, {self.one} and {self.rest} each stand for a whole level, "
                f"and {self.rest} comes last"
            )

    def has_wildcards(self, pattern: str) -> bool:
        return self.one in pattern or self.rest in pattern

    def overlap(self, first: str, second: str) -> bool:
        """Return whether some topic matches both."""
        if first.startswith(self.reserved) != second.startswith(self.reserved):
            return False
        for pair in zip_longest(first.split(self.separator), second.split(self.separator)):
            if self.rest in pair:
                return self.rest_may_be_empty or None not in pair
            if None in pair or (pair[0] != pair[1] and self.one not in pair):
                return False
        return True

    def covers(self, wide: str, narrow: str) -> bool:
        """Return whether every topic that matches `narrow` matches `wide`."""
        if not self.overlap(wide, narrow):
            return False
        for ours, theirs in zip_longest(wide.split(self.separator), narrow.split(self.separator)):
            if ours == self.rest:
                return self.rest_may_be_empty or theirs is not None
            if theirs in (None, self.rest) or ours not in (theirs, self.one):
                return False
        return True

    def common(self, first: str, second: str) -> str:
        """Return the filter for the topics that match both of two filters that overlap.

        >>> NATS.common("rng.*.1", "*.a.>")
        'rng.a.1'
        """
        ours, theirs = first.split(self.separator), second.split(self.separator)
        levels = []
        for index, pair in enumerate(zip(ours, theirs, strict=False)):
            if self.rest in pair:
                levels += (theirs if pair[0] == self.rest else ours)[index:]
                break
            levels.append(pair[1] if pair[0] == self.one else pair[0])
        return self.separator.join(levels)


MQTT = FilterSyntax("/", "+", "#", rest_may_be_empty=True, reserved=("$",))  # MQTT 5, 4.7.2
NATS = FilterSyntax(".", "*", ">", rest_may_be_empty=False)
