"""One rule under the judge, from the block after its search until it is dropped."""

import math
from dataclasses import replace

import numpy as np

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.cusum.predictor import Score, explain, log_likelihood
from rngwatch.analysis.cusum.pyramid import Pyramid
from rngwatch.analysis.cusum.tallies import NARROW
from rngwatch.analysis.finding import Finding
from rngwatch.analysis.history import PAST_BYTES, SPAN_BYTES, History
from rngwatch.analysis.scouts.rule import BLOCK, Rule, Stretch
from rngwatch.analysis.scouts.tape import Tape

_LEAST_NATS = 6.0  # that a rule must make of the stretch that it was found in
_DIP = 12.0  # nats that a true rule loses only over bytes from before its fault
_WINNING = 1 / 8  # of the threshold: about 5 nats, where a true rule expects several times that
_LEAST_PATIENCE = 1 << 15  # bytes
_PATIENCES_AFTER_A_FINDING = 16  # longer than its alarm takes to clear
_LEAST_LIFE_AFTER_A_FINDING = 64 * SPAN_BYTES
_FIRST_BYTES = 8 * BLOCK  # after a restart; a gross fault is found in them, and the rule rests


class Bet:
    """A rule, its CUSUMs, and the position at which it must next show that it is winning."""

    def __init__(self, rule: Rule, stretch: Stretch, found: Finding) -> None:
        self.rule = rule
        self.promise = found.weight * found.size.divergence
        self.pyramid = Pyramid(rule.columns, 8 * BLOCK)
        self._found: Finding | None = found  # by the search, until the bet has borne it out
        self._patience = max(2 * stretch.size, _LEAST_PATIENCE)
        self._has_won = False
        self._placed_bit = 8 * (stretch.first + stretch.size)
        self.review_at = stretch.first + stretch.size + self._patience

    @property
    def is_winning(self) -> bool:
        return self._has_won or self.pyramid.evidence >= _WINNING

    @property
    def has_had_a_finding(self) -> bool:
        return self._found is None

    def run(
        self, history: History, tape: Tape | None, start: int, stop: int, budget: float
    ) -> list[Finding]:
        """Bet on the blocks between two positions. A rule that reaches far back needs the tape."""
        past = tape if tape and self.rule.reach > PAST_BYTES else history
        findings = []
        middle = min(stop, start + _FIRST_BYTES) if self._has_won else stop
        for first, last in (start, middle), (middle, stop):
            if first == last or (self.pyramid.crossed and not self.rule.learns):
                continue
            tally = self.rule.tally(Blocks(past, first, BLOCK, (last - first) // BLOCK))
            if self.pyramid.crossed:
                continue
            if score := self.pyramid.add(tally, 8 * first, 8 * last, math.log(budget), False):
                findings.append(self._win(score, history))
        return findings

    def is_kept(self, position: int) -> bool:
        """Return whether to go on, and if it is time to ask, give it another term."""
        if position < self.review_at:
            return True
        self._has_won, self.review_at = False, position + self._patience
        return self.is_winning

    def finding(self, score: Score, history: History) -> Finding:
        """Return what a score says. If it rose from the start, the search saw the fault too."""
        # A rule knows the details of its latest blocks alone, and a suspect score may be older.
        is_new = self.pyramid.crossed
        finding = self.rule.finding(score, history) if is_new else explain(self.rule, score)
        finding = replace(finding, scouted=True)
        idle_bits = score.onset_bit - self._placed_bit
        if not self._found or idle_bits > max(score.at_bit - score.onset_bit, 16 * BLOCK):
            return finding
        return replace(
            finding, onset_bit=self._found.onset_bit, earliest_bit=self._found.earliest_bit
        )

    def _win(self, score: Score, history: History) -> Finding:
        finding, self._found, self._has_won = self.finding(score, history), None, True
        life = max(_PATIENCES_AFTER_A_FINDING * self._patience, _LEAST_LIFE_AFTER_A_FINDING)
        self.review_at = score.at_bit // 8 + life
        return finding


def place_bet(rule: Rule, stretch: Stretch, missed_at: int = 0) -> Bet | None:
    """Return a bet on the rule, if it holds in the stretch; that also shows since when.

    The same search last found nothing in a stretch from `missed_at`, so the fault came later.
    This is no evidence, as the rule was made to fit these bytes, and none of it is judged.
    """
    blocks = stretch.blocks(rule.reach)
    sums = np.concatenate([np.zeros((1, 2, NARROW)), rule.tally(blocks)]).cumsum(
        axis=0, dtype=float
    )
    nats = rule.columns.nats(*sums[-1]) * (rule.columns.share > 0)
    column, stop_bit = int(nats.argmax()), 8 * (stretch.first + stretch.size)
    if nats[column] < _LEAST_NATS:
        return None
    excess, trials = sums[-1, :, column].tolist()
    score = Score(column, excess, trials, float(nats[column]), 8 * blocks.position, stop_bit)
    walk = log_likelihood(rule, score, sums[:, :, column])
    first = int(walk.argmin())
    began_within = walk[first] < -_DIP
    onset = blocks.position + first * BLOCK if began_within else stretch.first
    found = explain(rule, score)
    return Bet(
        rule,
        stretch,
        replace(
            found,
            onset_bit=8 * onset,
            earliest_bit=None if began_within or not onset else 8 * min(missed_at, onset),
        ),
    )
