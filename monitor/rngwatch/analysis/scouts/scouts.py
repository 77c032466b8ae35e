"""Search the past, bet on the future: the detector that runs one stream's searches and bets."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from typing import Protocol

from rngwatch.analysis.finding import Finding
from rngwatch.analysis.history import PAST_BYTES, SPAN_BYTES, History
from rngwatch.analysis.scouts.bet import Bet, place_bet
from rngwatch.analysis.scouts.rule import BLOCK, MOST_BETS, Rule, Search, Stretch
from rngwatch.analysis.scouts.tape import Tape
from rngwatch.support.cores import ALONE, Crew

EAGERNESS = 256  # times more often than scheduled that searches run, given the time
_CALM = 64 * SPAN_BYTES  # without any finding, after which the next one starts the searches anew


@dataclass(frozen=True)
class Scout:
    """One search of `size` bytes. It runs at the position `first`, and then after gaps.

    Each gap is as long as the stream so far, within `least_gap` and `gap`.
    """

    family: str
    search: Search
    size: int
    first: int
    least_gap: float = math.inf
    gap: float = math.inf


class Allowance(Protocol):
    """What one stream's scouts may spend, where time and memory are shared with other streams."""

    def permits(self, opening: bool) -> bool:
        """Return whether a search may run now: one of the opening round, or else an extra one."""

    def spending(self) -> AbstractContextManager[object]:
        """Charge what runs within to the stream."""

    def lends_tape(self, wanted: bool) -> bool:
        """Return whether the stream may keep a long stretch, or give that right up."""

    def searched(self) -> None:
        """Note that every family has searched the stream, since this was last called."""


@dataclass(slots=True, eq=False)
class _Turn:
    """When a scout is next due on one stream."""

    scout: Scout
    due: float
    last: int = 0
    opening: bool = True
    missed_at: int = 0  # where the latest stretch began in which it found nothing


class Scouts:
    """Without an allowance, searches run at fixed positions, whatever the chunks.

    With one, the opening round may be put off, and extra searches run between scheduled ones.
    `adapt` fits each rule to what healthy means, or refuses it.
    """

    def __init__(
        self, scouts: Sequence[Scout], adapt: Callable[[Rule], Rule | None] = lambda rule: rule
    ) -> None:
        self.allowance: Allowance | None = None
        self.insists = False  # on its opening round, whatever the allowance says
        self._turns = [_Turn(scout, scout.first) for scout in scouts]
        self.families = dict.fromkeys((scout.family for scout in scouts), 0.0)
        self._waiting = set(self.families)  # those that have not searched since all had
        self._adapt = adapt
        self._bets: list[Bet] = []
        self._dropped: Bet | None = None  # the one that came nearest to an alarm
        self._tape: Tape | None = None
        self._keep = 0  # bytes on the tape
        self._position = 0
        self._alerted = self._followed_up = -math.inf
        self._fresh_starts: set[int] = set()
        self._is_behind = False  # with the opening round
        self._next_stop: float = 0
        self._next_chance: float = 0  # from where an allowance is worth asking

    def watch(
        self, history: History, budget: float, final: bool, crew: Crew = ALONE
    ) -> list[Finding]:
        findings, end = [], history.size - history.size % BLOCK
        while self._position < end:
            start, stop = self._position, int(min(end, self._next_stop))
            if self._tape:
                self._tape.extend(history.between(start, stop), self._keep)
            for bet in self._bets:
                is_new = not bet.has_had_a_finding
                findings += bet.run(history, self._tape, start, stop, budget)
                if is_new and bet.has_had_a_finding:
                    self._follow_up(stop + -stop % SPAN_BYTES)
            self._position = stop
            if stop == self._next_stop or self._has_a_chance():
                self._review_bets()
                self._search(history, crew)
                if stop in self._fresh_starts:
                    self._begin_anew()
                self._plan()
        return findings

    def replace(self, other: "Scouts") -> None:
        """Make the other's searches from here on, as on a new stream, and drop all bets."""
        self._turns = [_Turn(turn.scout, self._position + turn.due) for turn in other._turns]
        self.families, self._waiting, self._adapt = other.families, other._waiting, other._adapt
        self._bets, self._dropped = [], None
        self._plan()

    def alert(self, at_bit: int) -> None:
        """Search the bytes after another detector's finding, for a deeper cause of it."""
        position = max(self._position, at_bit // 8 + -(at_bit // 8) % BLOCK)
        if position - self._alerted >= _CALM:
            self._begin_anew_at(position)
        self._alerted = position

    def restart(self, history: History, everything: bool) -> None:
        """Rules are kept, so a fault that only a search can find stays found."""
        for bet in self._bets:
            if bet.pyramid.is_due_to_restart(everything):
                bet.pyramid.restart()

    def evidence(self) -> list[tuple[str, float]]:
        return [*self.families.items(), *((b.rule.family, b.pyramid.evidence) for b in self._bets)]

    def suspicions(self, history: History) -> list[Finding]:
        bets = filter(None, [self._dropped, *self._bets])
        return [
            bet.finding(each, history)
            for bet in bets
            for each in bet.pyramid.suspects(history.bits)
        ]

    def _has_a_chance(self) -> bool:
        if not self.allowance or self._position < self._next_chance:
            return False
        return self.allowance.permits(opening=False) or (
            self._is_behind and self.allowance.permits(opening=True)
        )

    def _follow_up(self, span_end: int) -> None:
        """Search anew after a bet's first finding, as another search may know the deeper cause."""
        if span_end - self._followed_up >= _CALM and span_end > SPAN_BYTES:
            self._followed_up = span_end
            self._begin_anew_at(span_end)

    def _begin_anew_at(self, position: int) -> None:
        self._fresh_starts.add(position)
        self._next_stop = min(self._next_stop, position)

    def _begin_anew(self) -> None:
        for turn in self._turns:
            due = self._position + turn.scout.size
            if turn.scout.size <= PAST_BYTES and turn.due > due:
                turn.due, turn.opening = due, True
        self._fresh_starts.remove(self._position)

    def _review_bets(self) -> None:
        for bet in [bet for bet in self._bets if not bet.is_kept(self._position)]:
            self._drop(bet)

    def _drop(self, bet: Bet) -> None:
        self._bets.remove(bet)
        if not self._dropped or bet.pyramid.margin > self._dropped.pyramid.margin:
            self._dropped = bet

    def _search(self, history: History, crew: Crew) -> None:
        ready = self._ready()
        stretch_of = cache(partial(self._stretch, history))
        if self.allowance:
            for turn in ready:
                self._search_if_allowed(turn, stretch_of, self.allowance)
            return
        stretches = [stretch_of(turn.scout.size) for turn in ready]
        found = crew.run([*map(partial, (turn.scout.search for turn in ready), stretches)])
        for turn, stretch, rule in zip(ready, stretches, found, strict=True):
            self._end_turn(turn, stretch, rule)

    def _search_if_allowed(
        self, turn: _Turn, stretch_of: Callable[[int], Stretch], allowance: Allowance
    ) -> None:
        is_due = turn.due <= self._position
        is_scheduled = is_due and (self.insists or not turn.opening)
        if is_scheduled or allowance.permits(turn.opening and is_due):
            with nullcontext() if is_scheduled else allowance.spending():
                stretch = stretch_of(turn.scout.size)
                self._end_turn(turn, stretch, turn.scout.search(stretch))

    def _stretch(self, history: History, size: int) -> Stretch:
        past = self._tape if self._tape and size > PAST_BYTES else history
        return Stretch(past, self._position, size)

    def _end_turn(self, turn: _Turn, stretch: Stretch, found: Rule | None) -> None:
        if found and (rule := self._adapt(found)):
            self._offer(rule, stretch, turn.missed_at)
        else:
            turn.missed_at = stretch.first
        gap = min(max(self._position, turn.scout.least_gap), turn.scout.gap)
        turn.last, turn.due, turn.opening = self._position, self._position + gap, False
        self._note(turn.scout.family)

    def _ready(self) -> list[_Turn]:
        """Return the turns that could run now: those that are due, and then the most overdue."""
        position = self._position
        taped = position - self._tape.first if self._tape else 0
        ready = [
            turn
            for turn in self._turns
            if self._wanted_at(turn) <= position and turn.scout.size <= max(PAST_BYTES, taped)
        ]
        extra = [turn for turn in ready if turn.due > position]
        extra.sort(key=lambda turn: (turn.last - position) / turn.scout.gap)
        return [turn for turn in ready if turn.due <= position] + extra

    def _wanted_at(self, turn: _Turn) -> float:
        if not self.allowance or turn.opening:
            return turn.due
        return min(turn.due, turn.last + max(turn.scout.gap / EAGERNESS, turn.scout.size))

    def _offer(self, rule: Rule, stretch: Stretch, missed_at: int) -> None:
        alike = next((bet for bet in self._bets if bet.rule.resembles(rule)), None)
        if (alike and alike.is_winning) or not (new := place_bet(rule, stretch, missed_at)):
            return
        if alike or len(self._bets) == MOST_BETS:
            weakest = alike or min(self._bets, key=lambda bet: (bet.is_winning, bet.promise))
            if weakest.is_winning and weakest.promise >= new.promise:
                return
            self._drop(weakest)
        self._bets.append(new)

    def _note(self, family: str) -> None:
        self._waiting.discard(family)
        if not self._waiting:
            self._waiting = set(self.families)
            if self.allowance:
                self.allowance.searched()

    def _plan(self) -> None:
        """Work out where to stop next, and what the tape must hold until then."""
        position = self._position
        stops: list[float] = [*self._fresh_starts, *(bet.review_at for bet in self._bets)]
        chances, sizes = [math.inf], [0]
        for turn in self._turns:
            stops.append(turn.due)
            chances.append(wanted := self._wanted_at(turn))
            if (size := turn.scout.size) > PAST_BYTES:
                stops.append(wanted - size)
                sizes.append(size if wanted - size <= position else 0)
        if self.allowance and not (self.allowance.lends_tape(max(sizes) > 0) or self.insists):
            sizes = [0]
        reaches = [bet.rule.reach for bet in self._bets if bet.rule.reach > PAST_BYTES]
        self._keep = max(sizes + reaches)
        self._tape = (self._tape or Tape(position)) if self._keep else None
        self._next_stop = min((stop for stop in stops if stop > position), default=math.inf)
        self._next_chance = min(chances)
        self._is_behind = any(turn.opening and turn.due <= position for turn in self._turns)
